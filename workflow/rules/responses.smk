rule edited_responses:
    """Greedy responses in one language under every arm of a family, edited in prefill only."""
    input:
        shard_inputs,
        corpus("fit"),
        needed_vllm,
        fitted=lambda wildcards: [*edit_files(wildcards.family), schedule(wildcards.family)],
        recheck=recheck("edited_responses"),
    output:
        rows=f"{OUT}/responses/{{family}}/{{shard}}.parquet",
    log:
        f"{LOGS}/responses/{{family}}/{{shard}}.log",
    wildcard_constraints:
        family=families(lambda experiment: experiment.generated_by == "edited_responses"),
    conda:
        ENV
    threads: MODEL_THREADS
    resources:
        **generation_resources(),
    params:
        settings=shard_settings,
        store=FOLDERS["responses"],
        compute=shard_compute,
        places=lambda wildcards: {"cells": edit_files(wildcards.family)},
    script:
        "../scripts/responses.py"


rule prompted_responses:
    """One run's unedited responses under every prompt condition."""
    input:
        shard_inputs,
        needed_vllm,
        recheck=recheck("prompted_responses"),
    output:
        rows=f"{OUT}/responses/{{family}}/{{shard}}.parquet",
    log:
        f"{LOGS}/responses/{{family}}/{{shard}}.log",
    wildcard_constraints:
        family=families(lambda experiment: experiment.generated_by == "prompted_responses"),
    conda:
        ENV
    threads: MODEL_THREADS
    resources:
        **generation_resources(),
    params:
        settings=shard_settings,
        store=FOLDERS["responses"],
        compute=shard_compute,
        server=shard_server,
        serves=lambda wildcards: run_serves(shard_of(wildcards).run),
    script:
        "../scripts/responses.py"


rule scores:
    """A family's responses, scored by both rules. A reader settles the doubts of the rule that is in use."""
    input:
        responses=lambda wildcards: responses(wildcards.family),
        corpus=corpus("eval"),
        recheck=recheck("scores"),
    output:
        paper=scores("{family}")[0],
        robust=scores("{family}", rule="robust")[0],
    log:
        f"{LOGS}/scores/{{family}}.log",
    wildcard_constraints:
        family=families(lambda experiment: experiment.shards),
    conda:
        ENV
    threads: 8
    resources:
        **resources(costs.Cost(mem_mb=16000, minutes=60)),
    params:
        scoring=SCORING,
        read_again=lambda wildcards: EXPERIMENTS[wildcards.family].scored_by,
        shards=reading(lambda wildcards: shards_in(wildcards.family)),
        libraries=versions(SCORING_LIBRARIES),
        code=code_of("scores"),
    script:
        "../scripts/scores.py"
