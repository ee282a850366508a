rule download:
    """One pinned corpus file, checked against its git blob id."""
    output:
        file=update("resources/downloads/{corpus}/{file}"),  # so that a whole file is not fetched again
    log:
        f"{LOGS}/download/{{corpus}}/{{file}}.log",
    localrule: True
    conda:
        ENV
    script:
        "../scripts/download.py"


rule corpus:
    """The aligned problems of the corpus to fit on, or of the one to evaluate on."""
    input:
        files=lambda wildcards: source_files(wildcards.role),
        recheck=recheck("corpus"),
    output:
        rows=f"{OUT}/corpora/{{role}}.parquet",
    log:
        f"{LOGS}/corpus/{{role}}.log",
    localrule: True
    conda:
        ENV
    params:
        corpus=lambda wildcards: study.corpus_settings(wildcards.role),
        languages=study.languages,
        content=corpus_content("{role}"),
    script:
        "../scripts/corpus.py"


rule examples:
    """The worked examples."""
    input:
        files=lambda wildcards: source_files("eval", True),
        recheck=recheck("examples"),
    output:
        rows=f"{OUT}/corpora/examples.parquet",
    log:
        f"{LOGS}/examples.log",
    localrule: True
    conda:
        ENV
    params:
        source=verbatim(study.corpora.eval.source),
        languages=study.languages,
        content=corpus_content("examples"),
    script:
        "../scripts/examples.py"


rule fetch_model:
    """Fetch the weights, or ask a chat API what it serves, and record the revision that every later job uses."""
    input:
        recheck=recheck("fetch_model"),
    output:
        record=f"{OUT}/models/{{model}}.json",
    log:
        f"{LOGS}/fetch_model/{{model}}.log",
    priority: 1  # so that a faulty model is found early
    localrule: True
    conda:
        ENV
    params:
        checkpoint=lambda wildcards: checkpoint_settings(study, wildcards.model),
        chat_template=lambda wildcards: study.models[wildcards.model].chat_template,
        files=model_files,
        server=model_server,
        urls=lambda wildcards, threads: CHAT_URLS,
        arms=lambda wildcards, threads: arm_extents(study, wildcards.model),  # reruns nothing: see `compute_for`
    script:
        "../scripts/fetch_model.py"
