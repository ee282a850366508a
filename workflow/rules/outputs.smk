COMPARED = study.statistics.model_dump(include={"rule", "truncation_gap"})

for group, specs in exhibit_jobs(TABLES).items():

    rule:
        """Tables, each as CSV, Markdown and LaTeX."""
        name:
            f"tables_{group}"
        input:
            frames=frames_of(lambda spec: spec in specs),
            recheck=recheck(f"tables_{group}"),
        output:
            **{suffix: exhibit_files(specs, [suffix]) for suffix in SUFFIXES["table"]},
        log:
            f"{LOGS}/tables/{group}.log",
        localrule: True
        conda:
            ENV
        params:
            context=CONTEXT,
            code=code_of("table"),
        script:
            "../scripts/table.py"


for group, specs in exhibit_jobs(FIGURES).items():

    rule:
        """Figures, each as PDF and PNG."""
        name:
            f"figures_{group}"
        input:
            frames=frames_of(lambda spec: spec in specs),
            recheck=recheck(f"figures_{group}"),
        output:
            **{suffix: exhibit_files(specs, [suffix]) for suffix in SUFFIXES["figure"]},
        log:
            f"{LOGS}/figures/{group}.log",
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
