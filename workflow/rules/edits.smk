rule edits:
    """A family's edits and their energies, at a share of the edited blocks."""
    input:
        dumps=dumps("fit", study.grid.model),
        corpus=rules.subspaces.input.corpus,
    output:
        arrays=f"{OUT}/edits/{{family}}/{{part}}.safetensors",
        energies=f"{OUT}/edits/{{family}}/{{part}}.parquet",
    log:
        f"{LOGS}/edits/{{family}}/{{part}}.log",
    wildcard_constraints:
        family="grid|controls",
    conda:
        ENV
    threads: LAYER_THREADS
    resources:
        **resources(costs.layers(study, study.grid.model)),
    params:
        edits=distinct_edits,
        languages=study.languages,
        settings={"parts": len(PARTS)} | study.grid.model_dump(mode="json", include={"bands", "shrinkage"}),
    script:
        "../scripts/edits.py"


rule grid_schedule:
    """Dose calibration: each cell's strengths in each language."""
    input:
        energies=expand(rules.edits.output.energies, family="grid", part=PARTS),
    output:
        schedule=f"{OUT}/edits/grid/schedule.parquet",
    log:
        f"{LOGS}/grid_schedule.log",
    localrule: True
    conda:
        ENV
    params:
        cells=[asdict(cell) for cell in CELLS],
        strength=study.grid.strength,
    script:
        "../scripts/grid_schedule.py"


rule controls_schedule:
    """The strengths at which each control matches its grid cell in energy."""
    input:
        energies=expand(rules.edits.output.energies, family=["grid", "controls"], part=PARTS),
    output:
        schedule=f"{OUT}/edits/controls/schedule.parquet",
    log:
        f"{LOGS}/controls_schedule.log",
    localrule: True
    conda:
        ENV
    params:
        matches=[[asdict(cell) for cell in pair] for pair in CONTROLS.items()],
        strength=study.grid.strength,
    script:
        "../scripts/controls_schedule.py"


rule search_schedule:
    """The pairs of strengths that the per-language search tries."""
    output:
        schedule=f"{OUT}/edits/search/schedule.parquet",
    log:
        f"{LOGS}/search_schedule.log",
    localrule: True
    conda:
        ENV
    params:
        search={"strengths": study.grid.search, "rank": study.rank, "languages": study.languages},
    script:
        "../scripts/search_schedule.py"


rule export_edit:
    """One cell's edits in one language, as `langspan.load_edits` reads them."""
    input:
        record=expand(rules.fetch_model.output.record, model=study.grid.model),
        edits=expand(rules.edits.output.arrays, family="grid", part=PARTS),
        schedule=rules.grid_schedule.output.schedule,
    output:
        edits=f"{OUT}/edits/export/{{cell}}/{{language}}.safetensors",
    log:
        f"{LOGS}/export_edit/{{cell}}/{{language}}.log",
    localrule: True
    conda:
        ENV
    params:
        bands=list(study.grid.bands),
    script:
        "../scripts/export_edit.py"
