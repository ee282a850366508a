"""What a target's model jobs will cost in tokens, time and disk, before any is queued. No weights load."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product
from typing import Literal

from joblib import cpu_count

from langspan.bookkeeping.planned import NotAtHand, StoredWork
from langspan.cluster import costs
from langspan.cluster.costs import Cost, Throughput
from langspan.data.prompts import problem_ids
from langspan.methods.experiment import experiments, neuron_fit, vector_languages
from langspan.methods.scanning import scans
from langspan.models import checkpoints
from langspan.models.options import ModelOptions
from langspan.stages.activations import dump_prompts
from langspan.stages.inputs import Inputs
from langspan.study.experiment import Experiment
from langspan.study.schema import Study
from langspan.study.settings import DumpSettings, Shard
from langspan.terminal import progress_bar
from langspan.words import counted

EXPERIMENTS = {"all": ("grid", "conditions"), "extended": ("grid", "controls", "search", "conditions")}
NEAR = 32  # tokens from the limit within which a prompt is tokenised whole


@dataclass(frozen=True)
class Lengths:
    """`shared` of the `total` prompt tokens are worked examples that an earlier prompt has too.

    They are `counted` by the model's tokeniser, or else assumed.
    """

    total: int
    shared: int = 0
    overlong: tuple[str, ...] = ()
    counted: bool = False


class Ruler:
    """Measures prompts in a model's tokens, in one thinking mode. Tokeniser or corpus may be `NotAtHand`."""

    def __init__(self, study: Study, model: str, thinking: bool | None) -> None:
        own = study.models[model]
        if own.server or not checkpoints.sizes_at_hand(own.path, own.revision):
            raise NotAtHand(model)
        from langspan.models.tokenizer import ChatTokenizer  # slow to import, and often not needed

        prompting = own.model_dump(include={"path", "revision", "chat_template", "reasoning_marks"})
        self.chat = ChatTokenizer(ModelOptions(thinking=thinking, local_files_only=True, **prompting))
        self._label, self._length = own.label, cache(lambda prompt: len(self.chat.encode(prompt)))

    def dump(self, settings: DumpSettings, inputs: Inputs) -> Lengths:
        """The lengths of the zero-shot prompts whose activations are stored."""
        total, overlong, ids = 0, [], problem_ids(inputs.rows(settings.role))
        for language, texts in dump_prompts(settings, inputs).items():
            for id_, length in zip(ids, map(self._length, texts), strict=True):
                total += length
                if length > self.chat.context:
                    overlong.append(self._fault(f"{settings.role} corpus", language, id_, length, 0))
        return Lengths(total, 0, tuple(overlong), counted=True)

    def shard(self, shard: Shard, inputs: Inputs) -> Lengths:
        """The lengths of a generation job's prompts.

        The worked examples are tokenised once, and not with each problem, unless a prompt is near the limit.
        """
        new = shard.decoding.max_new_tokens
        room, ids = self.chat.context - new, problem_ids(inputs.rows("eval"))
        prompt = inputs.prompts(shard.words).prompt
        total, shared, overlong = 0, 0, []
        for condition, language in product(shard.conditions, shard.languages):
            whole, bare = (self._length(prompt(condition, language, 0, n)) for n in (shard.examples, 0))
            shared += (whole - bare) * (len(shard.problems) - 1)
            for i in shard.problems:
                length = whole - bare + self._length(prompt(condition, language, i, 0))
                if abs(length - room) < NEAR:
                    length = self._length(prompt(condition, language, i, shard.examples))
                total += length
                if length > room:
                    place = f"run {shard.run}, {condition}" if shard.run else shard.family
                    overlong.append(self._fault(place, language, ids[i], length, new))
        arms = shard.answering_arms
        return Lengths(total * arms, shared * arms, tuple(overlong), counted=True)

    def _fault(self, where: str, language: str, problem: str, length: int, new: int) -> str:
        sizes = f"{length:,} tokens" + (f" + {new:,} new" if new else "")
        return f"{self._label}, {where}, {language}, problem {problem}: {sizes} > {self.chat.context:,}"


class CpuThroughput(Throughput):
    """What `Throughput` says of a GPU, for this machine's cores."""

    SOURCE = "a rough guess for these cores; `--device cuda` plans for a GPU"
    DEVICE = counted(cpu_count(), "CPU core")
    DTYPE = "float32"
    FLOOR = 0

    prefill: float = 6 * cpu_count()
    decode: float = 4 * cpu_count()
    start: float = 60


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


class Plan:
    """The `jobs` behind a target, and their time on a device of this throughput."""

    def __init__(self, study: Study, throughput: Throughput, target: str = "all") -> None:
        self.study, self.throughput, self.target = study, throughput, target
        self._ruler, self._stored = cache(partial(Ruler, study)), StoredWork(study)
        self.jobs: list[Job] = list(progress_bar(self._jobs(), "Counting tokens", unit=" jobs", leave=False))
        self.overlong = list(dict.fromkeys(fault for job in self.jobs for fault in job.prompts.overlong))
        self.loaded_models = sorted({job.model for job in self.jobs if not job.cost.remote})

    def hours(self, job: Job) -> float:
        """Without vLLM's start. Each of a job's GPUs counts, and someone else's server does not."""
        return 0 if job.cost.remote else job.cost.model_minutes(self.throughput) * job.cost.gpus / 60

    def start_hours(self, job: Job) -> float:
        return job.cost.start_minutes(self.throughput) * job.cost.gpus / 60

    def _jobs(self) -> Iterator[Job]:
        study, offered = self.study, experiments(self.study)
        for model in study.local_models if self.target in ("all", "extended", "representation") else ():
            yield self._dump(model, "fit", study.languages)
            yield self._dump(model, "eval", study.languages)
        if self.target == "methods":
            yield from self._fitting(offered["methods"])
        for name in filter(offered.get, EXPERIMENTS.get(self.target, [self.target])):
            for shard in offered[name].shards:
                stage = f"round {shard.round + 1}" if len(offered[name].rounds) > 1 else name
                done = min(1, sum(self._stored.generated(shard)) / max(shard.generations, 1))
                yield self._generation(shard, f"run {shard.run}" if shard.run else stage, done)

    def _fitting(self, own: Experiment) -> Iterator[Job]:
        """What `methods` runs before its arms answer. A scan is counted at the largest that it can be."""
        study = self.study
        languages = study.languages if own.edits else vector_languages(study, own)
        if languages and study.asked_methods.grouped:  # several models use the study's whole dumps
            languages = study.languages
        for model in study.asked_methods.models if languages else ():
            yield self._dump(model, "fit", languages)
        if fit := neuron_fit(own):
            like = self._dump(fit.model.name, "fit", study.languages)  # it reads the same problems
            yield replace(like, stage="neurons", done=self._stored.has_neurons(fit), stored_bytes=0)
        for scan in scans(study, own).values():
            blocks = costs.shape(study, scan.shards[0].model.name).layers
            done = self._stored.has_scan(scan.arm, scan.first_round(blocks))
            yield self._generation(scan.largest(blocks), f"scan {scan.arm}", done)

    def _dump(self, model: str, role: Literal["fit", "eval"], languages: list[str]) -> Job:
        """A template that opens `<think>` doubles what is stored, since the token before it is kept too."""
        study = self.study
        settings = study.dump_settings(model, role, languages)
        cost, shape = costs.activations(study, model, role, len(languages)), costs.shape(study, model)
        prompts, positions = Lengths(cost.prefill_tokens), 1
        with suppress(NotAtHand):
            ruler = self._ruler(model, settings.model.thinking)
            positions = 2 if ruler.chat.opens_reasoning("") else 1
            prompts = ruler.dump(settings, self._stored.inputs)
        vectors = positions * len(languages) * getattr(study.corpora, role).problems * shape.layers
        size = vectors * shape.width * costs.number_bytes(study, model, self.throughput.DTYPE)
        cost = replace(cost, prefill_tokens=prompts.total)
        return Job("activations", model, cost, prompts, self._stored.dumped(settings), stored_bytes=size)

    def _generation(self, shard: Shard, stage: str, done: float) -> Job:
        prompts = Lengths(*costs.prompt_tokens(shard))
        with suppress(NotAtHand):
            prompts = self._ruler(shard.model.name, shard.model.thinking).shard(shard, self._stored.inputs)
        cost = costs.generation(self.study, shard, (prompts.total, prompts.shared))
        return Job(stage, shard.model.name, cost, prompts, done, shard.generations)
