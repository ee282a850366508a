from snakemake.utils import min_version

min_version("9.20")


# No `configfile:` here: Snakemake would merge it into every other study. common.smk falls back on the demo.
include: "workflow/rules/common.smk"
include: "workflow/rules/inputs.smk"
include: "workflow/rules/activations.smk"
include: "workflow/rules/capture.smk"
include: "workflow/rules/probes.smk"
include: "workflow/rules/edits.smk"
include: "workflow/rules/responses.smk"
include: "workflow/rules/statistics.smk"
include: "workflow/rules/outputs.smk"


rule all:
    """The paper's tables and figures, the report, and every analysis that needs no further generation."""
    default_target: True
    input:
        tables(extended=False),
        figures(),
        rules.report.output,


rule extended:
    """Also the matched controls and the per-language search. The report then includes them."""
    input:
        rules.all.input,
        tables(extended=True),
        rules.extension.output,
