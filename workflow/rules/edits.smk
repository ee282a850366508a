rule edits:
    """A family's edits and their energies, at a share of the edited blocks."""
    input:
        record=lambda wildcards: record(fitted_model(wildcards)),
        corpus=corpus("fit"),
        dumps=lambda wildcards: dumps("fit", fitted_model(wildcards)),
        recheck=recheck("edits"),
    output:
        arrays=f"{OUT}/edits/{{family}}/{{part}}.safetensors",
        energies=f"{OUT}/edits/{{family}}/{{part}}.parquet",
    log:
        f"{LOGS}/edits/{{family}}/{{part}}.log",
    wildcard_constraints:
        family=families(lambda experiment: experiment.edits),
    conda:
        ENV
    threads: LAYER_THREADS
    resources:
        **resources(lambda wildcards: costs.layers(study, fitted_model(wildcards))),
    params:
        settings=lambda w: as_data(EXPERIMENTS[w.family].edits[int(w.part)]),
        store=FOLDERS["edits"],
    script:
        "../scripts/edits.py"


rule schedule:
    """Each arm's strengths in each language: a cell's dose, a control's match in energy, or a pair to try."""
    input:
        energies=lambda wildcards: energies(wildcards.family),
        recheck=recheck("schedule"),
    output:
        schedule=schedule("{family}"),
    log:
        f"{LOGS}/schedule/{{family}}.log",
    wildcard_constraints:
        family=families(lambda experiment: experiment.schedule),
    localrule: True
    conda:
        ENV
    params:
        settings=lambda wildcards: as_data(EXPERIMENTS[wildcards.family].schedule),
        store=FOLDERS["edits"],
    script:
        "../scripts/schedule.py"


rule export_edit:
    """One cell's edits in one language, as `langspan.load_edits` reads them."""
    input:
        record(study.grid.model),
        schedule("grid"),
        cells=edit_files("grid"),
        recheck=recheck("export_edit"),
    output:
        edits=f"{OUT}/edits/export/{{cell}}/{{language}}.safetensors",
    log:
        f"{LOGS}/export_edit/{{cell}}/{{language}}.log",
    wildcard_constraints:
        cell=one_of(cell.name for cell in CELLS),
    localrule: True
    conda:
        ENV
    params:
        settings=lambda wildcards: as_data(EXPERIMENTS["grid"].groups[0].with_arms([wildcards.cell])),
        code=code_of("export_edit"),
    script:
        "../scripts/export_edit.py"
