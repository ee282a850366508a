"""A study's jobs and disk, added up."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Literal

from langspan.bookkeeping.planned import NotAtHand
from langspan.bookkeeping.stored_work import StoredWork
from langspan.cluster import costs
from langspan.cluster.costs import Cost, Throughput
from langspan.cluster.plan.lengths import Lengths, Ruler
from langspan.methods.experiment import experiments, neuron_fit, vector_languages
from langspan.methods.scanning import Scan, scans
from langspan.study.experiment import Experiment
from langspan.study.schema import Study
from langspan.study.settings import Fit, Shard
from langspan.terminal import progress_bar

Role = Literal["fit", "eval"]
ROLES: tuple[Role, ...] = ("fit", "eval")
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
    for own in experiments(study).values():
        if own.trials and (dumped := study.languages if own.edits else vector_languages(study, own)):
            steps.append(partial(planner.dump, own.target, study.asked_methods.model, "fit", dumped))
        if fit := neuron_fit(own):
            steps.append(partial(planner.neurons, own, fit))
        steps += [partial(planner.scan, own, scan) for scan in scans(study, own).values()]
        if local or not own.schedule:
            steps += [partial(planner.generation, own, shard) for shard in own.shards]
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
    if any(job.start_hours for job in jobs):
        disk["vLLM and its cache"] = (costs.VLLM_BYTES, costs.VLLM_BYTES)
    unknown = [model for model in local if costs.known_shape(study, model) is None]
    return Plan(study.study, throughput, jobs, cpu_jobs, disk, unknown)


class _Planner:
    def __init__(self, study: Study, throughput: Throughput) -> None:
        self._study, self._throughput = study, throughput
        self._ruler = cache(partial(Ruler.at_hand, study))
        self._stored = StoredWork(study)

    def dump(self, target: str, model: str, role: Role, languages: list[str]) -> Job:
        settings, lengths = self._study.dump_settings(model, role, languages), None
        cost = costs.activations(self._study, model, role, len(languages))
        if ruler := self._ruler(model, settings.model.thinking):
            with suppress(NotAtHand):
                lengths = ruler.dump(settings, self._stored.inputs)
                cost = replace(cost, prefill_tokens=lengths.total)
        return self._job("activations", target, cost, lengths, self._stored.dumped(settings))

    def neurons(self, experiment: Experiment, fit: Fit) -> Job:
        """The job that counts neurons. It reads the same problems as the one for `fit`'s activations."""
        like = self.dump(experiment.target, fit.model.name, "fit", self._study.languages)
        return replace(like, stage="neurons", done=self._stored.has_neurons(fit))

    def scan(self, experiment: Experiment, scan: Scan) -> Job:
        """The job that scans for an arm's block, at the largest that it can be."""
        blocks = costs.shape(self._study, scan.shards[0].model.name).layers
        done = self._stored.has_scan(scan.arm, scan.first_round(blocks))
        return self._generation(experiment, scan.largest(blocks), f"scan {scan.arm}", done)

    def generation(self, experiment: Experiment, shard: Shard) -> Job:
        done = min(1, sum(self._stored.generated(shard)) / max(shard.generations, 1))
        stage = f"round {shard.round + 1}" if experiment.trials else experiment.name
        return self._generation(experiment, shard, f"run {shard.run}" if shard.run else stage, done)

    def _generation(self, experiment: Experiment, shard: Shard, stage: str, done: float) -> Job:
        where = experiment.name if experiment.trials else "grid"  # the controls and search share its prompts
        lengths = None
        if ruler := self._ruler(shard.model.name, shard.model.thinking):
            with suppress(NotAtHand):
                lengths = ruler.shard(shard, self._stored.inputs, where)
        tokens = (lengths.total, lengths.shared) if lengths else costs.prompt_tokens(shard)
        job = self._job(stage, experiment.target, costs.generation(self._study, shard, tokens), lengths, done)
        return replace(job, generations=shard.generations, prompt_tokens=tokens[0])

    def _job(self, stage: str, target: str, cost: Cost, lengths: Lengths | None, done: float) -> Job:
        return Job(
            stage=stage,
            target=target,
            generations=0,
            prompt_tokens=cost.prefill_tokens,
            new_tokens=cost.decode_tokens,
            gpu_hours=cost.gpu_minutes(self._throughput) * cost.gpus / 60,
            start_hours=cost.start_minutes(self._throughput) * cost.gpus / 60,
            gpus=cost.gpus,
            counted=bool(lengths),
            overlong=lengths.overlong if lengths else (),
            done=done,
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
