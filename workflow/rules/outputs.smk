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


WHOLE_STUDY = {"context": CONTEXT, "config": verbatim(WHOLE_CONFIG)}
REPORTS = {
    # The claims on capture and the probes, with their tables and figures.
    "representation_report": {
        "input": {
            "frames": frames_of(lambda spec: spec.representation),
            "figures": figures(lambda spec: spec.representation),
            "records": [record(model) for model in study.local_models],
        },
        "folder": f"{OUT}/representation",
        "params": {**WHOLE_STUDY, "labels": LOCAL_LABELS},
    },
    # Each run's prompt conditions against its native prompts. It needs no weights and fits nothing.
    "conditions_report": {
        "input": answers("conditions"),
        "folder": f"{OUT}/conditions",
        "output": {"table": f"{OUT}/conditions/comparison.csv"},
        "params": {
            "runs": RUNS,
            "task": TASK,
            "statistics": COMPARED,
            "shards": prompt_settings("conditions"),
        },
    },
}
if GRADED:
    # The claims, every table and figure, and a browser of responses.
    REPORTS["report"] = {
        "input": {
            "responses": lambda wildcards: responses(*browsed()),
            "scores": lambda wildcards: scores(*browsed(), rule=RULE),
            "rescored": scores("grid", "conditions", rule=OTHER_RULE),
            "corpora": [corpus("eval"), corpus("examples")],
            "frames": report_frames,
            "further": lambda wildcards: responses("search") if report_is_extended() else [],
            "figures": figures(lambda spec: True),
            "records": [record(model) for model in study.models],
        },
        "folder": OUT,
        "params": {
            **WHOLE_STUDY,
            "labels": LABELS,
            "runs": RUNS,
            "shards": prompt_settings("grid", "conditions", "controls"),
        },
    }
else:
    # Open prompts have no accuracy, so the grid and each run get a comparison of fidelity alone.
    REPORTS["fidelity_report"] = {
        "input": answers("grid", "conditions"),
        "folder": OUT,
        "output": {
            "runs": [
                f"{OUT}/fidelity/{name}-seed{seed}.html"
                for name, run in study.conditions.runs.items()
                for seed in run.seeds
            ],
            "table": f"{OUT}/tables/fidelity.csv",
        },
        "params": {"runs": RUNS, "statistics": COMPARED, "shards": prompt_settings("grid", "conditions")},
    }

for report_name, page in REPORTS.items():

    rule:
        """A report in one file, and its findings as text."""
        name:
            report_name
        input:
            **page["input"],
            recheck=recheck(report_name),
        output:
            **page.get("output", {}),
            page=f"{page['folder']}/report.html",
            findings=f"{page['folder']}/findings.txt",
        log:
            f"{LOGS}/{report_name}.log",
        localrule: True
        conda:
            ENV
        params:
            **page["params"],
            code=code_of("report"),
        script:
            "../scripts/report.py"
