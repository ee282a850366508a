# What a job reads and is told, as functions of its wildcards.

from contextlib import suppress
from functools import cache

from langspan.models.engines.vllm.environment import find_environment
from langspan.stages import servers
from langspan.stages.checks import check_vllm, vllm_folder
from langspan.stages.models import folder_digests
from langspan.stages.scores import how_to_read
from langspan.study.server import VLLM_ENVIRONMENT

VLLM = f"{VLLM_ENVIRONMENT}/bin/vllm"
CHAT_URLS = {name: model.server.url for name, model in study.models.items() if model.server}


def corpus_content(name):
    return refusing(lambda wildcards: STORED.inputs.content(name.format(**wildcards)))


@refusing
def model_files(wildcards):
    """What tells another model under the same settings: a folder's digest, or what a chat API serves."""
    model = study.models[wildcards.model]
    if model.server:
        return chat_revision(wildcards.model)
    return folder_digests(STORED.results, wildcards.model, model.path, model.adapter)


@cache
def chat_revision(model):
    """What a chat API serves now. A server that cannot be asked is left to its job to report."""
    with suppress(InputError):
        server = asked_once(study.models[model].server)
        now = servers.current_chat_record(STORED.results, model, server, CHAT_URLS)
        return [now["revision"], now["served"]]


@cache
def run_serves(run):
    """As `chat_revision`, for a completions server at a `url`."""
    own = study.conditions.runs[run]
    if own.server and own.server.url and not own.server.shares_responses and workflow.is_main_process:
        with suppress(InputError):
            return servers.now_serving(STORED.results, asked_once(own.server), study.models[own.model].path)


def asked_once(server):
    return server.model_copy(update={"retries": 0})


def compute_for(model):
    """How the job of a model, which is a function of the wildcards, computes.

    A change reruns nothing: Snakemake does not compare a parameter that depends on `threads`.
    """

    def compute(wildcards, threads):
        jobs = 1 if on_cluster() else study.compute.model_jobs
        side_by_side = [jobs, max(own.gpus for own in study.models.values())]
        return compute_settings() | {
            "gpus": study.models[model(wildcards)].gpus,
            "side_by_side": side_by_side,
        }

    return compute


def fitted_model(wildcards):
    return EXPERIMENTS[wildcards.family].edits[0].fit.model.name


def needed_vllm(wildcards):
    return vllm_for(shard_of(wildcards))


@refusing
def vllm_for(shard):
    """vLLM's program, if the job starts it from the workflow's environment, and from no other."""
    if vllm_folder(study, shard) != VLLM_ENVIRONMENT:
        return []
    if os.path.exists(VLLM):
        return [ancient(VLLM)]
    return [] if find_environment() else [VLLM]


def shard_of(wildcards):
    return SHARDS[wildcards.family, wildcards.shard]


def shard_inputs(wildcards):
    if "answers" in study.lacks:
        refuse(study.lacks["answers"])
    return [record(shard_of(wildcards).model.name), corpus("eval"), corpus("examples")]


def shard_settings(wildcards):
    return as_data(shard_of(wildcards))


def shard_server(wildcards, threads):
    """The settings of a generation job's server. It takes `threads` for the reason in `compute_for`."""
    server = study.server_of(shard_of(wildcards).model.name, shard_of(wildcards).run)
    return server and server.model_dump(mode="json")


def model_server(wildcards, threads):
    server = study.models[wildcards.model].server
    return server and server.model_dump(mode="json")


shard_compute = compute_for(lambda wildcards: shard_of(wildcards).model.name)


def check_engines():
    """Before anything is queued, refuse a vLLM that cannot start. A job that finds all its responses needs none."""
    for shard in (
        shard_of(job.wildcards) for job in workflow.dag.needrun_jobs() if job.wildcards.get("shard")
    ):
        try:
            check_vllm(study, shard, compute_settings()["device"], on_node=not on_cluster())
        except InputError:
            if not responses_are_stored(shard):
                raise


def generation_resources():
    return model_resources(
        lambda wildcards: costs.generation(study, shard_of(wildcards)),
        lambda wildcards: responses_are_stored(shard_of(wildcards)),
    )


def reading(shards):
    """How each file of responses is scored. `shards` is a function of the wildcards."""
    return lambda wildcards: {shard_file(shard): how_to_read(shard) for shard in shards(wildcards)}


def frames_of(wanted):
    return sorted({frame(name) for spec in filter(wanted, EXHIBITS) for name in spec.sources})


@refusing
@cache
def report_is_extended():
    """What `extended` has generated stays in the report for as long as the store has all of it."""
    begin()
    further = shards_in("controls", "search")
    return "extended" in targets() or (CONTROLS and all(map(responses_are_stored, further)))


def report_frames(wildcards):
    extended = report_is_extended()
    return frames_of(lambda spec: offered(spec) if extended else not spec.extended)


def prompt_settings(*names):
    """A parameter that describes every arm of these experiments."""
    return lambda wildcards: [as_data(group) for name in names for group in EXPERIMENTS[name].groups]


def every_output(wildcards):
    own = list(rules.methods.input) if study.methods else []
    own += [] if "answers" in study.lacks else rules.conditions.input
    if study.lacks.keys() & {"fit", "weights"}:
        return own
    exports = expand(rules.export_edit.output, cell=[cell.name for cell in CELLS], language=study.languages)
    if "answers" in study.lacks:
        return [*rules.representation.input, *exports]
    whole = rules.extended if CONTROLS and GRADED else rules.all
    return [*own, *rules.representation.input, *whole.input, *exports]
