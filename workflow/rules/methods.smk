# Included only where the config has a `methods` block.

from langspan.methods.experiment import neuron_fit, vector_languages
from langspan.methods.scanning import scans
from langspan.study.arms.arm import cautions, descriptions

METHODS, OWN = study.methods, EXPERIMENTS["methods"]
MODEL = METHODS.models[0]  # the only one, for the rules that choose or that fit on one model
VECTOR_LANGUAGES = vector_languages(study, OWN)
# Vectors share the study's `fit` dumps, unless they need only some languages and nothing else needs the rest.
OWN_DUMPS = VECTOR_LANGUAGES not in ([], study.languages) and not OWN.edits and not METHODS.grouped
METHOD_MODELS = list(dict.fromkeys(group.model.name for group in OWN.groups))
NEURONS = f"{OUT}/methods/neurons.safetensors"
SCANS = scans(study, OWN)
DECIDING = METHODS.model_dump(include={"objective", "combine"})
METHOD_SCORING = SCORING | {"rule": METHODS.rule}


def places(model):
    """Where a model's edits are fitted from."""
    folder = f"{OUT}/methods/activations" if OWN_DUMPS else f"{OUT}/activations/{model}/fit"
    return {"cells": edit_files("methods") if OWN.edits else [], "dumps": folder}


def vector_dumps(model):
    return [f"{places(model)['dumps']}/{language}.safetensors" for language in VECTOR_LANGUAGES]


def scan_file(arm, suffix="parquet"):
    return f"{OUT}/methods/scans/{arm}.{suffix}"


def fitted_files(*shards):
    """What these jobs' edits are made from."""
    files, loaded = [], []
    for name, arm in (named for shard in shards for named in shard.arms.items()):
        if arm.cell:
            files += [*edit_files("methods"), schedule("methods")]
        elif arm.neurons:
            files.append(NEURONS)
        elif arm.fit:
            files += vector_dumps(arm.fit.model.name) + ([scan_file(name)] if arm.scans else [])
        elif arm.file:
            loaded.append(os.path.expanduser(arm.file))
    return list(dict.fromkeys([corpus("fit"), *files, *loaded] if files else loaded))


def round_before(wildcards):
    index = shard_of(wildcards).round
    return [f"{OUT}/methods/rounds/{index}.json"] if index else []


def earlier_shards(wildcards):
    return [shard for shard in shards_in("methods") if shard.round < int(wildcards.round)]


if OWN_DUMPS:

    rule method_activations:
        """The `fit` dumps of only the languages that the vectors are fitted on."""
        input:
            record(MODEL),
            corpus("fit"),
            recheck=recheck("method_activations"),
        output:
            dumps=vector_dumps(MODEL),
        log:
            f"{LOGS}/method_activations.log",
        conda:
            ENV
        threads: MODEL_THREADS
        resources:
            **dump_resources("method_activations", MODEL, "fit", VECTOR_LANGUAGES, vector_dumps(MODEL)),
        params:
            settings=as_data(study.dump_settings(MODEL, "fit", VECTOR_LANGUAGES)),
            store=FOLDERS["activations"],
            compute=compute_for(lambda wildcards: MODEL),
        script:
            "../scripts/activations.py"


def neurons_are_stored(wildcards):
    return STORED.has_neurons(neuron_fit(OWN)) and not forced_since("method_neurons", NEURONS)


rule method_neurons:
    """How often each MLP neuron is active in each language of the `fit` corpus, and its mean."""
    input:
        record(MODEL),
        corpus("fit"),
        recheck=recheck("method_neurons"),
    output:
        NEURONS,
    log:
        f"{LOGS}/method_neurons.log",
    conda:
        ENV
    threads: MODEL_THREADS
    resources:
        **model_resources(
            lambda wildcards: costs.activations(study, MODEL, "fit", len(study.languages)),
            neurons_are_stored,
        ),
    params:
        settings=lambda wildcards: as_data(neuron_fit(OWN)),
        store=FOLDERS["edits"],
        compute=compute_for(lambda wildcards: MODEL),
    script:
        "../scripts/method_neurons.py"


def scan_shard(wildcards):
    return SCANS[wildcards.arm].largest(costs.shape(study, MODEL).layers)


def scan_is_stored(wildcards):
    forced = forced_since("method_scan", "method_activations", "activations", scan_file(wildcards.arm))
    first = SCANS[wildcards.arm].first_round(costs.shape(study, MODEL).layers)
    return not forced and STORED.has_scan(wildcards.arm, first)


rule method_scan:
    """The block and strength of a vector, from its responses to choosing problems."""
    input:
        record(MODEL),
        [corpus(name) for name in ("fit", "eval", "examples")],
        lambda wildcards: vllm_for(scan_shard(wildcards)),
        dumps=vector_dumps(MODEL),
        recheck=recheck("method_scan"),
    output:
        rows=scan_file("{arm}"),
        table=scan_file("{arm}", "csv"),
    log:
        f"{LOGS}/method_scan/{{arm}}.log",
    wildcard_constraints:
        arm=one_of(SCANS),
    conda:
        ENV
    threads: MODEL_THREADS
    resources:
        **model_resources(lambda wildcards: costs.generation(study, scan_shard(wildcards)), scan_is_stored),
    params:
        scan=lambda wildcards: as_data(SCANS[wildcards.arm]),
        choice=DECIDING,
        scoring=METHOD_SCORING,
        dumps=places(MODEL)["dumps"],
        compute=compute_for(lambda wildcards: MODEL),
        libraries=versions(SCORING_LIBRARIES),
        code=code_of("method_scan"),
    script:
        "../scripts/method_scan.py"


rule method_responses:
    """One round's responses of one model in one language, under the arms that still answer."""
    input:
        shard_inputs,
        round_before,
        needed_vllm,
        fitted=lambda wildcards: fitted_files(shard_of(wildcards)),
        recheck=recheck("method_responses"),
    output:
        rows=f"{OUT}/responses/{{family}}/{{shard}}.parquet",
    log:
        f"{LOGS}/responses/{{family}}/{{shard}}.log",
    wildcard_constraints:
        family="methods",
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
        places=lambda wildcards: places(shard_of(wildcards).model.name),
    script:
        "../scripts/responses.py"


rule method_round:
    """Halving: which conditions answer in a round, from the scores so far."""
    input:
        responses=lambda wildcards: map(shard_file, earlier_shards(wildcards)),
        corpus=corpus("eval"),
        recheck=recheck("method_round"),
    output:
        names=f"{OUT}/methods/rounds/{{round}}.json",
    log:
        f"{LOGS}/method_round/{{round}}.log",
    wildcard_constraints:
        round=one_of(range(1, len(OWN.rounds))),
    localrule: True
    conda:
        ENV
    params:
        step=lambda wildcards: asdict(OWN.rounds[int(wildcards.round)]),
        arms=[trial.name for trial in OWN.trials],
        choice=DECIDING,
        scoring=METHOD_SCORING,
        shards=reading(earlier_shards),
        libraries=versions(SCORING_LIBRARIES),
        code=code_of("method_round"),
    script:
        "../scripts/method_round.py"


VERDICT = {
    "confirmation": f"{OUT}/methods/confirmation.csv",
    "held_out": f"{OUT}/methods/held_out.parquet",
    "best": f"{OUT}/methods/best/winner.txt",  # not the folder, which Snakemake would empty
}


rule method_report:
    """The comparison of the arms. With problems held out, also the winner's test and its edits."""
    input:
        scores=scores("methods", rule=METHODS.rule),
        responses=responses("methods"),
        scans=list(map(scan_file, SCANS)),
        corpora=[corpus("eval"), corpus("examples")],
        records=[record(model) for model in METHOD_MODELS],
        fitted=lambda wildcards: fitted_files(*OWN.groups) if METHODS.held_out else [],
        recheck=recheck("method_report"),
    output:
        **(VERDICT if METHODS.held_out else {}),
        arms=f"{OUT}/methods/arms.csv",
        page=f"{OUT}/methods/report.html",
        findings=f"{OUT}/methods/findings.txt",
    log:
        f"{LOGS}/method_report.log",
    localrule: not METHODS.held_out
    conda:
        ENV
    resources:
        **resources(costs.layers(study, MODEL)),
    params:
        choice=DECIDING | {"truncation_gap": study.statistics.truncation_gap},
        trials=[[trial.name, trial.curve, trial.strength] for trial in OWN.trials],
        split={"sides": study.sides, "held_out": METHODS.held_out, "seed": METHODS.seed},
        scored_by=METHODS.rule,
        shards=prompt_settings("methods"),
        places=places(MODEL),
        descriptions=verbatim(descriptions(study)),
        cautions=verbatim(cautions(study)),
        config=verbatim(WHOLE_CONFIG),
        labels={model: LABELS[model] for model in METHOD_MODELS},
        code=code_of("method_report"),
    script:
        "../scripts/method_report.py"


rule methods:
    """Your own methods against the baseline: the winner is chosen, then tested on held-out problems."""
    input:
        rules.method_report.output,
        [scan_file(arm, "csv") for arm in SCANS],
