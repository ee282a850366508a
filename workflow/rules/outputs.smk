COMPARED = study.statistics.model_dump(include={"rule", "truncation_gap"})


rule table:
    """One table, as CSV, Markdown and LaTeX."""
    input:
        unpack(lambda wildcards: frames(TABLES[wildcards.table].sources)),
        recheck=recheck("table"),
    output:
        **{suffix: f"{OUT}/tables/{{table}}.{suffix}" for suffix in ("csv", "md", "tex")},
    log:
        f"{LOGS}/table/{{table}}.log",
    wildcard_constraints:
        table="|".join(TABLES),
    localrule: True
    conda:
        ENV
    params:
        context=CONTEXT,
        code=code_of("table"),
    script:
        "../scripts/table.py"


rule figure:
    """One figure, as PDF and PNG."""
    input:
        unpack(lambda wildcards: frames(FIGURES[wildcards.figure].sources)),
        recheck=recheck("figure"),
    output:
        **{suffix: f"{OUT}/figures/{{figure}}.{suffix}" for suffix in ("pdf", "png")},
    log:
        f"{LOGS}/figure/{{figure}}.log",
    wildcard_constraints:
        figure="|".join(FIGURES),
    localrule: True
    conda:
        ENV
    params:
        context=CONTEXT,
        code=code_of("figure"),
    script:
        "../scripts/figure.py"


rule representation_report:
    """The claims on capture and the probes, with their tables and figures, in one file."""
    input:
        frames=frames_of(lambda spec: spec.representation),
        figures=figures(lambda spec: spec.representation),
        records=[record(model) for model in study.local_models],
        recheck=recheck("representation_report"),
    output:
        page=f"{OUT}/representation/report.html",
        findings=f"{OUT}/representation/findings.txt",
    log:
        f"{LOGS}/representation_report.log",
    localrule: True
    conda:
        ENV
    params:
        context=CONTEXT,
        config=study.model_dump(mode="json"),
        labels=LOCAL_LABELS,
        code=code_of("report"),
    script:
        "../scripts/report.py"


rule conditions_report:
    """Each run's prompt conditions against its native prompts. It needs no weights and fits nothing."""
    input:
        responses=responses("conditions"),
        scores=scores("conditions", rule=RULE),
        corpora=[corpus("eval"), corpus("examples")],
        recheck=recheck("conditions_report"),
    output:
        page=f"{OUT}/conditions/report.html",
        table=f"{OUT}/conditions/comparison.csv",
        findings=f"{OUT}/conditions/findings.txt",
    log:
        f"{LOGS}/conditions_report.log",
    localrule: True
    conda:
        ENV
    params:
        runs=RUNS,
        task=TASK,
        statistics=COMPARED,
        shards=prompt_settings("conditions"),
        code=code_of("conditions_report"),
    script:
        "../scripts/conditions_report.py"


if TASK != "none":

    rule report:
        """The claims, every table and figure, and a browser of responses, in one file."""
        input:
            frames=report_frames,
            further=lambda wildcards: responses("controls", "search") if report_is_extended() else [],
            figures=figures(lambda spec: True),
            responses=responses("grid", "conditions"),
            scores=scores("grid", "conditions", rule=RULE),
            corpora=[corpus("eval"), corpus("examples")],
            records=[record(model) for model in study.models],
            recheck=recheck("report"),
        output:
            page=f"{OUT}/report.html",
            findings=f"{OUT}/findings.txt",
        log:
            f"{LOGS}/report.log",
        localrule: True
        conda:
            ENV
        params:
            context=CONTEXT,
            config=study.model_dump(mode="json"),
            labels=LABELS,
            runs=RUNS,
            shards=prompt_settings("grid", "conditions"),
            code=code_of("report"),
        script:
            "../scripts/report.py"

else:

    rule fidelity_report:
        """Open prompts have no accuracy, so the grid and each run get a comparison of fidelity alone."""
        input:
            responses=responses("grid", "conditions"),
            scores=scores("grid", "conditions", rule=RULE),
            corpora=[corpus("eval"), corpus("examples")],
            recheck=recheck("fidelity_report"),
        output:
            page=f"{OUT}/report.html",
            runs=[
                f"{OUT}/fidelity/{name}-seed{seed}.html"
                for name, run in study.conditions.runs.items()
                for seed in run.seeds
            ],
            table=f"{OUT}/tables/fidelity.csv",
            findings=f"{OUT}/findings.txt",
        log:
            f"{LOGS}/fidelity_report.log",
        localrule: True
        conda:
            ENV
        params:
            runs=RUNS,
            statistics=COMPARED,
            shards=prompt_settings("grid", "conditions"),
            code=code_of("fidelity_report"),
        script:
            "../scripts/fidelity_report.py"
