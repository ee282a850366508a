rule depth_probes:
    """Clean, frozen and retrained probes at a share of the layers."""
    input:
        dumps=dumps("eval"),
        bases=rules.subspaces.output.bases,
        recheck=recheck("depth_probes"),
    output:
        rows=f"{OUT}/probes/{{model}}/depth{{part}}.parquet",
    log:
        f"{LOGS}/depth_probes/{{model}}/{{part}}.log",
    conda:
        ENV
    threads: LAYER_THREADS
    resources:
        **resources(layers_cost),
    params:
        parts=len(PARTS),
        probes={"rank": study.rank, "folds": study.probes.folds},
        code=code_of("depth_probes"),
    script:
        "../scripts/depth_probes.py"


rule designated_probes:
    """The rank and strength sweeps at the designated layer, and the chance reference."""
    input:
        dumps=dumps("eval"),
        bases=expand(rules.subspaces.output.bases, part=PARTS, allow_missing=True),
        minima=rules.minimum.output.rows,
        recheck=recheck("designated_probes"),
    output:
        rows=f"{OUT}/probes/{{model}}/designated.parquet",
    log:
        f"{LOGS}/designated_probes/{{model}}.log",
    conda:
        ENV
    threads: DESIGNATED_THREADS
    resources:
        **resources(layers_cost),
    params:
        probes=rules.depth_probes.params.probes,
        sweeps={
            "ranks": study.capture.ranks,
            **study.probes.model_dump(include={"strengths", "shuffles", "seed"}),
        },
        code=code_of("designated_probes"),
    script:
        "../scripts/designated_probes.py"


rule containment:
    """Removals fitted on either corpus, and repeated removal, at the designated layer."""
    input:
        probed=dumps("eval"),
        other=dumps("fit"),
        minima=rules.minimum.output.rows,
        recheck=recheck("containment"),
    output:
        rows=f"{OUT}/probes/{{model}}/containment.parquet",
    log:
        f"{LOGS}/containment/{{model}}.log",
    conda:
        ENV
    threads: DESIGNATED_THREADS
    resources:
        **resources(layers_cost),
    params:
        settings={"rounds": study.probes.inlp_rounds} | study.probes.model_dump(include={"folds", "seed"}),
        code=code_of("containment"),
    script:
        "../scripts/containment.py"


rule probe_frames:
    """The probes, and the comparison of positions, over all models."""
    input:
        depth=expand(rules.depth_probes.output.rows, model=study.local_models, part=PARTS),
        designated=expand(rules.designated_probes.output.rows, model=study.local_models),
        minima=frame("minima"),
        recheck=recheck("probe_frames"),
    output:
        **frames(["probes", "position"]),
    log:
        f"{LOGS}/probe_frames.log",
    localrule: True
    conda:
        ENV
    params:
        labels=LOCAL_LABELS,
        code=code_of("probe_frames"),
    script:
        "../scripts/probe_frames.py"


rule containment_frame:
    """Containment over all models."""
    input:
        rows=expand(rules.containment.output.rows, model=study.local_models),
        recheck=recheck("containment_frame"),
    output:
        rows=frame("containment"),
    log:
        f"{LOGS}/containment_frame.log",
    localrule: True
    conda:
        ENV
    params:
        labels=LOCAL_LABELS,
        code=code_of("containment_frame"),
    script:
        "../scripts/containment_frame.py"


rule boundary:
    """The boundary check, for the models whose template opens a reasoning block."""
    input:
        dumps=expand(dumps("eval"), model=study.local_models),
        recheck=recheck("boundary"),
    output:
        rows=frame("boundary"),
    log:
        f"{LOGS}/boundary.log",
    localrule: True
    conda:
        ENV
    params:
        labels=LOCAL_LABELS,
        languages=study.languages,
        problems=study.probes.boundary_problems,
        code=code_of("boundary"),
    script:
        "../scripts/boundary.py"
