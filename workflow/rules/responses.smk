rule edited_responses:
    """Greedy responses in one language under every arm of a family, edited in prefill only."""
    input:
        record=shard_record,
        corpus=expand(rules.corpus.output.rows, role="eval"),
        examples=rules.examples.output.rows,
        edits=edit_files,
        schedule=f"{OUT}/edits/{{family}}/schedule.parquet",
    output:
        rows=f"{OUT}/responses/{{family}}/{{shard}}.parquet",
    log:
        f"{LOGS}/responses/{{family}}/{{shard}}.log",
    wildcard_constraints:
        family="grid|controls|search",
    conda:
        ENV
    threads: MODEL_THREADS
    resources:
        **resources(generation_cost),
    params:
        shard=lambda wildcards: asdict(shard_of(wildcards)),
        words=shard_words,
        options=shard_options,
        bands=list(study.grid.bands),
    script:
        "../scripts/edited_responses.py"


rule prompted_responses:
    """One run's unedited responses under every prompt condition."""
    input:
        record=shard_record,
        corpus=expand(rules.corpus.output.rows, role="eval"),
        examples=rules.examples.output.rows,
    output:
        rows=f"{OUT}/responses/{{family}}/{{shard}}.parquet",
    log:
        f"{LOGS}/responses/{{family}}/{{shard}}.log",
    wildcard_constraints:
        family="conditions",
    conda:
        ENV
    threads: MODEL_THREADS
    resources:
        **resources(generation_cost),
    params:
        shard=lambda wildcards: asdict(shard_of(wildcards)),
        words=shard_words,
        options=shard_options,
        server=shard_server,
    script:
        "../scripts/prompted_responses.py"


rule scores:
    """A family's responses, scored by both rules."""
    input:
        responses=lambda wildcards: responses(wildcards.family),
    output:
        paper=scores("{family}")[0],
        robust=scores("{family}", rule="robust")[0],
    log:
        f"{LOGS}/scores/{{family}}.log",
    conda:
        ENV
    threads: 8
    resources:
        **resources(costs.Cost(mem_mb=16000, minutes=60)),
    params:
        languages={code: language.model_dump(mode="json") for code, language in study.language_table.items()},
        code=code_digest("scoring"),
    script:
        "../scripts/scores.py"
