rule activations:
    """Every block's output at the end of each zero-shot prompt, a file per language."""
    input:
        record=rules.fetch_model.output.record,
        corpus=rules.corpus.output.rows,
    output:
        dumps=dumps("{role}"),
    log:
        f"{LOGS}/activations/{{model}}/{{role}}.log",
    conda:
        ENV
    threads: MODEL_THREADS
    resources:
        **resources(activations_cost),
    params:
        words=study.words(study.languages),
        options=lambda wildcards: model_options(wildcards.model, study.models[wildcards.model].thinking),
    script:
        "../scripts/activations.py"


rule boundary:
    """The boundary check, for the models whose template opens a reasoning block."""
    input:
        dumps=expand(dumps("eval"), model=study.models),
    output:
        rows=frame("boundary"),
    log:
        f"{LOGS}/boundary.log",
    localrule: True
    conda:
        ENV
    params:
        labels=LABELS,
        languages=study.languages,
        problems=study.probes.boundary_problems,
        code=code_digest("stages/probes.py"),
    script:
        "../scripts/boundary.py"
