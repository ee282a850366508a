# Included only where the config has a `methods` block.

from langspan.study import scans
from langspan.study.arms.neurons import neuron_fit

METHODS = study.methods
ROUNDS = methods.rounds(study)
CANDIDATES = methods.candidates(study)
VECTOR_LANGUAGES = methods.vector_languages(study)
# Vectors share the study's `fit` dumps, unless they need only some languages and nothing else needs the rest.
OWN_DUMPS = VECTOR_LANGUAGES not in ([], study.languages) and not method_cells(study)
VECTOR_FOLDER = f"{OUT}/methods/activations" if OWN_DUMPS else f"{OUT}/activations/{METHODS.model}/fit"
VECTOR_DUMPS = [f"{VECTOR_FOLDER}/{language}.safetensors" for language in VECTOR_LANGUAGES]
METHOD_MODELS = list(dict.fromkeys([METHODS.model, *(candidate.arm.model for candidate in CANDIDATES)]))
PLACES = {"parts": len(PARTS), "dumps": VECTOR_FOLDER}
NEURONS = f"{OUT}/methods/neurons.safetensors"
SCANNED = scans.scanned_arms(study)


def scan_file(arm, suffix="parquet"):
    return f"{OUT}/methods/scans/{arm}.{suffix}"


def fitted_files(arms, languages):
    """What these candidates' edits are made from."""
    own = [candidate for candidate in CANDIDATES if candidate.name in arms]
    vectors = VECTOR_DUMPS if any(candidate.arm.vector for candidate in own) else []
    edits = [*edit_files("methods"), schedule("methods")] if any(candidate.cell for candidate in own) else []
    edits += [scan_file(candidate.name) for candidate in own if candidate.arm.scans]
    edits += [NEURONS] if any(candidate.arm.neurons for candidate in own) else []
    loaded = {c.arm.edits_path(code) for c in own if c.arm.edits for code in languages}
    fitted = [corpus("fit"), *vectors, *edits] if vectors or edits else []
    return fitted + sorted(map(os.path.expanduser, loaded))


def round_before(wildcards):
    index = shard_of(wildcards).round
    return [f"{OUT}/methods/rounds/{index}.json"] if index else []


def earlier_shards(wildcards):
    return [shard for shard in shards_in("methods") if shard.round < int(wildcards.round)]


@refusing
def candidate_settings(wildcards):
    return list(map(as_data, methods.first_round_settings(study)))


if OWN_DUMPS:

    rule method_activations:
        """The `fit` dumps of only the languages that the vectors are fitted on."""
        input:
            record(METHODS.model),
            corpus("fit"),
            recheck=recheck("method_activations"),
        output:
            dumps=VECTOR_DUMPS,
        log:
            f"{LOGS}/method_activations.log",
        conda:
            ENV
        threads: MODEL_THREADS
        resources:
            **dump_resources("method_activations", METHODS.model, "fit", VECTOR_LANGUAGES, VECTOR_DUMPS),
        params:
            settings=as_data(settings.dump_settings(study, METHODS.model, "fit", VECTOR_LANGUAGES)),
            store=FOLDERS["activations"],
            compute=compute_for(lambda wildcards: METHODS.model),
        script:
            "../scripts/activations.py"


def neurons_are_stored(wildcards):
    return DONE.has_neurons(neuron_fit(study)) and not forced_since("method_neurons", NEURONS)


rule method_neurons:
    """How often each MLP neuron is active in each language of the `fit` corpus, and its mean."""
    input:
        record(METHODS.model),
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
            lambda wildcards: costs.activations(study, METHODS.model, "fit", len(study.languages)),
            neurons_are_stored,
        ),
    params:
        settings=verbatim(as_data(neuron_fit(study))),
        store=FOLDERS["edits"],
        compute=compute_for(lambda wildcards: METHODS.model),
    script:
        "../scripts/method_neurons.py"


def scan_shard(wildcards):
    return scans.scan_shard(study, wildcards.arm, costs.shape(study, METHODS.model).layers)


def scan_is_stored(wildcards):
    forced = forced_since("method_scan", "method_activations", "activations", scan_file(wildcards.arm))
    first = scans.first_settings(study, wildcards.arm, costs.shape(study, METHODS.model).layers)
    return not forced and DONE.has_scan(wildcards.arm, first)


rule method_scan:
    """The block and strength of a vector, from its responses to choosing problems."""
    input:
        record(METHODS.model),
        [corpus(name) for name in ("fit", "eval", "examples")],
        lambda wildcards: vllm_for(scan_shard(wildcards)),
        dumps=VECTOR_DUMPS,
        recheck=recheck("method_scan"),
    output:
        rows=scan_file("{arm}"),
        table=scan_file("{arm}", "csv"),
    log:
        f"{LOGS}/method_scan/{{arm}}.log",
    wildcard_constraints:
        arm=one_of(SCANNED),
    conda:
        ENV
    threads: MODEL_THREADS
    resources:
        **model_resources(lambda wildcards: costs.generation(study, scan_shard(wildcards)), scan_is_stored),
    params:
        shards=lambda wildcards: list(map(as_data, scans.scan_settings(study, wildcards.arm))),
        search=lambda wildcards: {
            "strengths": METHODS.arms[wildcards.arm].strengths,
            "objective": METHODS.objective,
            "scoring": SCORING | {"rule": METHODS.rule},
        },
        dumps=VECTOR_FOLDER,
        compute=compute_for(lambda wildcards: METHODS.model),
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
        fitted=lambda wildcards: fitted_files(shard_of(wildcards).arms, shard_of(wildcards).languages),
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
        places=PLACES,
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
        round=one_of(range(1, len(ROUNDS))),
    localrule: True
    conda:
        ENV
    params:
        step=lambda wildcards: asdict(ROUNDS[int(wildcards.round)]),
        choice={"names": [candidate.name for candidate in CANDIDATES], "objective": METHODS.objective},
        scoring=SCORING | {"rule": METHODS.rule},
        shards=reading(earlier_shards),
        libraries=versions(SCORING_LIBRARIES),
        code=code_of("method_round"),
    script:
        "../scripts/method_round.py"


CHOICE = {
    "parts": asdict(methods.problem_split(study)),
    "described": [[candidate.name, candidate.curve, candidate.strength] for candidate in CANDIDATES],
    "objective": METHODS.objective,
    "truncation_gap": study.statistics.truncation_gap,
}


def history_settings(wildcards):
    sides = {"parts": CHOICE["parts"], "held_out": METHODS.held_out, "seed": METHODS.seed}
    return sides | {"jobs": candidate_settings(wildcards)}


rule method_tables:
    """Every arm on the choosing problems, the winner's held-out test, and its edits if it has any."""
    input:
        scores=scores("methods", rule=METHODS.rule),
        responses=responses("methods"),
        corpus=corpus("eval"),
        records=[record(model) for model in METHOD_MODELS],
        fitted=lambda wildcards: fitted_files([c.name for c in CANDIDATES], METHODS.languages),
        recheck=recheck("method_tables"),
    output:
        arms=f"{OUT}/methods/arms.csv",
        confirmation=f"{OUT}/methods/confirmation.csv",
        held_out=f"{OUT}/methods/held_out.parquet",
        best=f"{OUT}/methods/best/winner.txt",  # not the folder, which Snakemake would empty
    log:
        f"{LOGS}/method_tables.log",
    conda:
        ENV
    resources:
        **resources(costs.layers(study, METHODS.model)),
    params:
        choice=CHOICE,
        split=history_settings,
        scored_by=METHODS.rule,
        shards=candidate_settings,
        places=PLACES,
        code=code_of("method_tables"),
    script:
        "../scripts/method_tables.py"


rule method_report:
    """The verdict, the figure against strength, and the comparison of the arms, in one file."""
    input:
        scores=scores("methods", rule=METHODS.rule),
        responses=responses("methods"),
        scans=list(map(scan_file, SCANNED)),
        corpora=[corpus("eval"), corpus("examples")],
        records=[record(model) for model in METHOD_MODELS],
        recheck=recheck("method_report"),
    output:
        page=f"{OUT}/methods/report.html",
        findings=f"{OUT}/methods/findings.txt",
    log:
        f"{LOGS}/method_report.log",
    localrule: True
    conda:
        ENV
    params:
        choice=CHOICE,
        split=history_settings,
        shards=candidate_settings,
        descriptions=verbatim(methods.descriptions(study)),
        cautions=verbatim(methods.cautions(study)),
        config=study.model_dump(mode="json"),
        labels={model: LABELS[model] for model in METHOD_MODELS},
        code=code_of("method_report"),
    script:
        "../scripts/method_report.py"


rule methods:
    """Your own methods against the baseline: the winner is chosen, then tested on held-out problems."""
    input:
        rules.method_tables.output,
        rules.method_report.output,
        [scan_file(arm, "csv") for arm in SCANNED],
