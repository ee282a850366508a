"""The model jobs of one target, with their tokens, time and disk."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Literal

from langspan.bookkeeping.planned import NotAtHand
from langspan.bookkeeping.stored_work import StoredWork
from langspan.cluster import costs
from langspan.cluster.costs import Cost, Throughput
from langspan.cluster.plan.lengths import Lengths, Ruler
from langspan.methods.experiment import experiments, methods
from langspan.methods.scanning import Scan, scans
from langspan.study.experiment import Experiment
from langspan.study.schema import Study
from langspan.study.settings import Fit, Shard, Vector
from langspan.terminal import progress_bar

Target = Literal["all", "extended", "representation", "conditions", "methods"]
Role = Literal["fit", "eval"]
ROLES: tuple[Role, ...] = ("fit", "eval")
EXPERIMENTS = {
    "all": ("grid", "conditions"),
    "extended": ("grid", "controls", "search", "conditions"),
    "representation": (),
    "conditions": ("conditions",),
    "methods": ("methods",),
}


@dataclass(frozen=True)
class Job:
    """A job that runs a model. `done` is the share of its work that the store has already."""

    stage: str
    model: str
    cost: Cost
    prompts: Lengths
    done: float
    generations: int = 0
    stored_bytes: int = 0  # of activations


@dataclass(frozen=True)
class Plan:
    study: Study
    target: Target
    throughput: Throughput
    jobs: list[Job]

    @property
    def overlong(self) -> list[str]:
        """The prompts that leave no room for their response in the model's context."""
        return list(dict.fromkeys(fault for job in self.jobs for fault in job.prompts.overlong))

    @property
    def models(self) -> list[str]:
        """Those whose weights the jobs load."""
        return sorted({job.model for job in self.jobs if not job.cost.remote})

    def hours(self, job: Job) -> float:
        """Without vLLM's start. Each of a job's GPUs counts, and someone else's server does not."""
        return 0 if job.cost.remote else job.cost.model_minutes(self.throughput) * job.cost.gpus / 60

    def start_hours(self, job: Job) -> float:
        return job.cost.start_minutes(self.throughput) * job.cost.gpus / 60


def make_plan(study: Study, throughput: Throughput, target: Target = "all") -> Plan:
    steps = list(_Planner(study, throughput).steps(target))
    jobs = [step() for step in progress_bar(steps, "Counting tokens", leave=False)]
    return Plan(study, target, throughput, jobs)


class _Planner:
    def __init__(self, study: Study, throughput: Throughput) -> None:
        self._study, self._throughput = study, throughput
        self._ruler = cache(partial(Ruler.at_hand, study))
        self._stored = StoredWork(study)

    def steps(self, target: Target) -> Iterator[Callable[[], Job]]:
        study = self._study
        for model in study.local_models if target in ("all", "extended", "representation") else ():
            yield from (partial(self.dump, model, role, study.languages) for role in ROLES)
        if target == "methods":
            yield from self._fitting(methods(study))
        for own in (own for name, own in experiments(study).items() if name in EXPERIMENTS[target]):
            yield from (partial(self.generation, own, shard) for shard in own.shards)

    def _fitting(self, own: Experiment) -> Iterator[Callable[[], Job]]:
        """What `methods` runs before its arms answer."""
        vectors = [arm.fit for arm in own.arms if arm.fit and isinstance(arm.edits, Vector)]
        fits = [*vectors, *(job.fit for job in own.edits)]
        languages = [code for code in self._study.languages if any(code in fit.languages for fit in fits)]
        if self._study.asked_methods.grouped:  # several models use the study's whole dumps
            languages = self._study.languages
        for model in dict.fromkeys(fit.model.name for fit in fits):
            yield partial(self.dump, model, "fit", languages)
        if fit := next((arm.fit for arm in own.arms if arm.neurons), None):
            yield partial(self.neurons, fit)
        yield from (partial(self.scan, scan) for scan in scans(self._study, own).values())

    def dump(self, model: str, role: Role, languages: list[str]) -> Job:
        """A template that opens `<think>` doubles what is stored, since the token before it is kept too."""
        study = self._study
        settings = study.dump_settings(model, role, languages)
        cost, shape = costs.activations(study, model, role, len(languages)), costs.shape(study, model)
        prompts = Lengths(cost.prefill_tokens)
        if ruler := self._ruler(model, settings.model.thinking):
            with suppress(NotAtHand):
                prompts = ruler.dump(settings, self._stored.inputs)
        positions = 2 if ruler and ruler.opens_reasoning else 1
        vectors = positions * len(languages) * getattr(study.corpora, role).problems * shape.layers
        size = vectors * shape.width * costs.number_bytes(study, model, self._throughput.DTYPE)
        cost = replace(cost, prefill_tokens=prompts.total)
        return Job("activations", model, cost, prompts, self._stored.dumped(settings), stored_bytes=size)

    def neurons(self, fit: Fit) -> Job:
        """The job that counts neurons. It reads the same problems as the one for `fit`'s activations."""
        like = self.dump(fit.model.name, "fit", self._study.languages)
        return replace(like, stage="neurons", done=self._stored.has_neurons(fit), stored_bytes=0)

    def scan(self, scan: Scan) -> Job:
        """The job that scans for an arm's block, at the largest that it can be."""
        blocks = costs.shape(self._study, scan.shards[0].model.name).layers
        done = self._stored.has_scan(scan.arm, scan.first_round(blocks))
        return self._generation(scan.largest(blocks), f"scan {scan.arm}", done)

    def generation(self, experiment: Experiment, shard: Shard) -> Job:
        done = min(1, sum(self._stored.generated(shard)) / max(shard.generations, 1))
        stage = f"round {shard.round + 1}" if len(experiment.rounds) > 1 else experiment.name
        return self._generation(shard, f"run {shard.run}" if shard.run else stage, done)

    def _generation(self, shard: Shard, stage: str, done: float) -> Job:
        prompts = Lengths(*costs.prompt_tokens(shard))
        if ruler := self._ruler(shard.model.name, shard.model.thinking):
            with suppress(NotAtHand):
                prompts = ruler.shard(shard, self._stored.inputs)
        cost = costs.generation(self._study, shard, (prompts.total, prompts.shared))
        return Job(stage, shard.model.name, cost, prompts, done, shard.generations)
