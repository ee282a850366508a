"""A study's jobs and disk, added up."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import cycle, islice

from langspan.bookkeeping.done import Done
from langspan.cluster import costs
from langspan.cluster.costs import Throughput
from langspan.cluster.plan.lengths import Corpus, Role, Ruler
from langspan.config import Study
from langspan.study.arms.neurons import neuron_fit
from langspan.study.methods import job_settings, method_shards, vector_languages
from langspan.study.scans import first_settings, scan_shard, scanned_arms
from langspan.study.settings import dump_settings
from langspan.study.shards import Shard, method_cells, shards
from langspan.terminal import progress_bar

ROLES: tuple[Role, ...] = ("fit", "eval")
TARGETS = {"controls": "extended", "search": "extended", "methods": "methods"}  # by family; else `all`
RESPONSE_BYTES = 4  # of a generated token's text


@dataclass(frozen=True)
class Job:
    """A job that runs a model. Its prompt tokens are `counted` by the model's tokeniser, or else assumed.

    `target` is the first that needs it. `done` is the share of its work that the store has already.
    """

    stage: str
    target: str
    generations: int
    prompt_tokens: int
    new_tokens: int
    gpu_hours: float
    counted: bool
    overlong: tuple[str, ...] = ()
    done: float = 0
    gpus: int = 1
    start_hours: float = 0  # of vLLM, beside `gpu_hours`; both count each of the `gpus`


@dataclass(frozen=True)
class Plan:
    """`disk` is in bytes, from least to most. `cpu_jobs` are those of `all` that are sent to a cluster."""

    study: str
    throughput: Throughput
    jobs: list[Job]
    cpu_jobs: int
    disk: dict[str, tuple[int, int]]
    unknown_shapes: list[str]

    @property
    def overlong(self) -> list[str]:
        """The prompts that leave no room for their response in the model's context."""
        return list(dict.fromkeys(fault for job in self.jobs for fault in job.overlong))


def make_plan(study: Study, throughput: Throughput) -> Plan:
    planner = _Planner(study, throughput)
    roles = [role for role in ROLES if role not in study.lacks]
    local = study.local_models
    steps = [partial(planner.dump, "all", m, role, study.languages) for m in local for role in roles]
    steps += [partial(planner.generation, shard) for shard in shards(study) if local or shard.run]
    if study.methods:
        if dumped := study.languages if method_cells(study) else vector_languages(study):
            steps.append(partial(planner.dump, "methods", study.methods.model, "fit", dumped))
        if any(arm.neurons for arm in study.methods.arms.values()):
            steps.append(partial(planner.neurons, study.methods.model))
        steps += [partial(planner.scan, study.methods.model, name) for name in scanned_arms(study)]
        steps += [partial(planner.generation, shard) for shard in method_shards(study)]
    jobs = [step() for step in progress_bar(steps, "Counting tokens", leave=False)]
    # A share of the layers each: subspaces, capture and depth probes per model, and the grid's edits.
    # Then each model's designated layer and containment, and the scores of the grid and of the conditions.
    cpu_jobs = (3 * len(local) + 1) * study.compute.layer_jobs + 2 * len(local) + 2 if local else 1

    prompts = len(study.languages) * (study.corpora.fit.problems + study.corpora.eval.problems)
    top = max(study.capture.ranks)
    directions = 2 * (3 * top + min(top, len(study.languages) - 1))  # two fits of four subspaces
    weights = sum(2 * costs.shape(study, model).parameters for model in local)
    responses = RESPONSE_BYTES * sum(job.new_tokens for job in jobs)
    disk = {
        "activations": planner.stored(lambda model: prompts * costs.number_bytes(study, model)),
        "subspaces": planner.stored(lambda model: directions * 4),
        "responses": (responses, responses),
        "weights": (weights, weights),
    }
    unknown = [model for model in local if costs.known_shape(study, model) is None]
    return Plan(study.study, throughput, jobs, cpu_jobs, disk, unknown)


class _Planner:
    def __init__(self, study: Study, throughput: Throughput) -> None:
        self._study, self._throughput = study, throughput
        self._corpus = cache(partial(Corpus.at_hand, study))
        self._ruler = cache(partial(Ruler.at_hand, study))
        self._done = Done(study)

    def dump(self, target: str, model: str, role: Role, languages: list[str]) -> Job:
        cost = costs.activations(self._study, model, role, len(languages))
        ruler = self._ruler(model, self._study.models[model].thinking)
        lengths = ruler.dump(corpus, languages) if ruler and (corpus := self._corpus(role)) else None
        if lengths:
            cost = replace(cost, prefill_tokens=lengths.total)
        hours = cost.gpu_minutes(self._throughput) * cost.gpus / 60
        overlong = lengths.overlong if lengths else ()
        done = self._done.dumped(dump_settings(self._study, model, role, languages))
        return Job(
            "activations", target, 0, cost.prefill_tokens, 0, hours, bool(lengths), overlong, done, cost.gpus
        )

    def neurons(self, model: str) -> Job:
        """The job that counts neurons. It reads the same problems as the one for `fit`'s activations."""
        done = self._done.has_neurons(neuron_fit(self._study))
        return replace(self.dump("methods", model, "fit", self._study.languages), stage="neurons", done=done)

    def scan(self, model: str, name: str) -> Job:
        """The job that scans for an arm's block, at the largest that it can be."""
        blocks = costs.shape(self._study, model).layers
        shard, first = scan_shard(self._study, name, blocks), first_settings(self._study, name, blocks)
        problems = list(islice(cycle(first[0].problems), shard.stop))
        done = self._done.has_scan(name, first)
        return replace(self._generation(shard, problems), stage=f"scan {name}", done=done)

    def generation(self, shard: Shard) -> Job:
        settings = job_settings(self._study, shard)
        done = min(1, sum(self._done.generated(settings)) / max(shard.generations, 1))
        return replace(self._generation(shard, settings.problems), done=done)

    def _generation(self, shard: Shard, problems: Sequence[int]) -> Job:
        ruler = self._ruler(shard.model, shard.thinking)
        own = shard.family == "methods"
        corpus = self._corpus("eval")
        lengths = ruler.shard(corpus, shard, problems) if ruler and corpus else None
        tokens = (lengths.total, lengths.shared) if lengths else costs.prompt_tokens(shard)
        cost = costs.generation(self._study, shard, tokens)
        return Job(
            stage=f"round {shard.round + 1}" if own else f"run {shard.run}" if shard.run else shard.family,
            target=TARGETS.get(shard.family, "all"),
            generations=shard.generations,
            prompt_tokens=tokens[0],
            new_tokens=shard.expected_tokens,
            gpu_hours=cost.gpu_minutes(self._throughput) * cost.gpus / 60,
            gpus=cost.gpus,
            start_hours=cost.start_minutes(self._throughput) * cost.gpus / 60,
            counted=bool(lengths),
            overlong=lengths.overlong if lengths else (),
        )

    def stored(self, per_coordinate: Callable[[str], int]) -> tuple[int, int]:
        """The activations' size in bytes, at least and at most. A template with `<think>` doubles it."""
        least = most = 0
        for model in self._study.local_models:
            shape = costs.shape(self._study, model)
            ruler = self._ruler(model, self._study.models[model].thinking)
            size = per_coordinate(model) * shape.layers * shape.width
            least += size * (2 if ruler and ruler.opens_reasoning else 1)
            most += size * (1 if ruler and not ruler.opens_reasoning else 2)
        return least, most
