rule activations:
    """Every block's output at the end of each zero-shot prompt, a file per language."""
    input:
        record("{model}"),
        corpus("{role}"),
        recheck=recheck("activations"),
    output:
        dumps=dumps("{role}"),
    log:
        f"{LOGS}/activations/{{model}}/{{role}}.log",
    conda:
        ENV
    threads: MODEL_THREADS
    resources:
        **dump_resources("activations", "{model}", "{role}", study.languages, dumps("{role}")),
    params:
        settings=lambda w: as_data(study.dump_settings(w.model, w.role, study.languages)),
        store=FOLDERS["activations"],
        compute=compute_for(lambda wildcards: wildcards.model),
    script:
        "../scripts/activations.py"
