from snakemake.utils import min_version

min_version("9.20")


# No `configfile:` here: Snakemake would merge it into every other study. common.smk falls back on the demo.
include: "workflow/rules/common.smk"
include: "workflow/rules/store.smk"
include: "workflow/rules/jobs.smk"
include: "workflow/rules/inputs.smk"
include: "workflow/rules/activations.smk"
include: "workflow/rules/capture.smk"
include: "workflow/rules/probes.smk"
include: "workflow/rules/edits.smk"
include: "workflow/rules/servers.smk"
include: "workflow/rules/responses.smk"
include: "workflow/rules/statistics.smk"
include: "workflow/rules/outputs.smk"


if study.methods:

    include: "workflow/rules/methods.smk"

else:

    rule methods:
        """Your own methods. The config has none."""
        input:
            refusing(lambda wildcards: study.asked_methods),


rule representation:
    """Capture, the probes and their report. It generates nothing and needs no answers."""
    input:
        tables(lambda spec: spec.representation),
        figures(lambda spec: spec.representation),
        rules.representation_report.output,


rule conditions:
    """The prompt conditions alone, with their tables and a comparison. A chat API can run them."""
    input:
        tables(lambda spec: spec.sources == ("conditions",)) if GRADED else [],
        rules.conditions_report.output,


rule all:
    """The paper's tables and figures, the report, and every analysis that needs no further generation."""
    default_target: True
    input:
        tables(lambda spec: not spec.extended) if GRADED else rules.representation.input,
        figures(lambda spec: True) if GRADED else [],
        edit_files("grid"),
        f"{OUT}/report.html",


rule extended:
    """Also the matched controls and the per-language search. The report then includes them."""
    input:
        rules.all.input,
        tables(lambda spec: spec.extended and offered(spec)),


rule everything:
    """All that this config can make. `langspan clean` asks Snakemake about it."""
    input:
        every_output,
