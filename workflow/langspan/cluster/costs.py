"""What a job is expected to need, from the config alone. It sizes requests and plans, never a result."""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import ClassVar, Literal

from pydantic import Field

from langspan.models import checkpoints
from langspan.stages.checks import vllm_folder
from langspan.storage.models import stored_records
from langspan.study.fields import Section
from langspan.study.schema import Shape, Study
from langspan.study.settings import Shard

REFERENCE = Shape(layers=28, width=3584, parameters=7_600_000_000)  # Qwen2.5-7B
REFERENCE_LAYER = 11 * 7500 * REFERENCE.width  # numbers in one layer of the paper's fit corpus
LAYER_MINUTES = 10  # of CPU work on such a layer
# Assumed where no tokeniser is at hand: means over the paper's languages.
PROBLEM_TOKENS, EXAMPLE_TOKENS = 200, 250
VLLM_WORKER_MB = 8000  # assumed, on the host: a process for each GPU, and its compiler
VLLM_BYTES = 12 * 10**9  # assumed: its environment, and what it compiles


class Throughput(Section):
    """Tokens a second for a 7.6B model on one GPU, in batches, and the seconds that vLLM takes to `start`.

    The defaults are guesses for an A100.
    """

    SOURCE: ClassVar[str] = "`throughput` in profiles/slurm/site.yaml; its defaults are guesses for an A100"
    DEVICE: ClassVar[str] = "GPUs, whose times are added up"
    DTYPE: ClassVar[str] = "bfloat16"
    FLOOR: ClassVar[float] = 0.25  # below this share of the reference, overheads set a GPU's speed

    prefill: float = Field(8000, gt=0)
    decode: float = Field(650, gt=0)
    start: float = Field(180, ge=0)


@dataclass(frozen=True)
class Cost:
    """What one job needs: `minutes` on CPUs, and tokens for a model to read and write.

    `scale` is the model's size relative to the 7.6B of `Throughput`. A job that wants a `gpu` asks for `gpus`
    of them. `vllm` says whether the job starts vLLM, and `remote` whether it only waits for a server.
    """

    mem_mb: float
    minutes: float = 0
    gpu: bool = False
    prefill_tokens: int = 0
    decode_tokens: int = 0
    scale: float = 1
    gpus: int = 1
    vllm: bool = False
    remote: bool = False

    def model_minutes(self, throughput: Throughput) -> float:
        """The model's time, without its start. Only vLLM keeps several GPUs busy at once."""
        seconds = self.prefill_tokens / throughput.prefill + self.decode_tokens / throughput.decode
        return seconds * max(self.scale / (self.gpus if self.vllm else 1), throughput.FLOOR) / 60

    def start_minutes(self, throughput: Throughput) -> float:
        """A start is mostly two loads of the weights: vLLM's, and the proof's."""
        return throughput.start / 60 * max(self.scale, 1) if self.vllm else 0


LIGHT = Cost(mem_mb=4000, minutes=20)
LOOK_UP = Cost(mem_mb=16000, minutes=20)  # a model job that finds all its results in the store


def known_shape(study: Study, model: str) -> Shape | None:
    """The model's `shape` setting, else what its files say if they are here, else what they last said."""
    settings = study.models[model]
    if settings.server or settings.shape:
        return settings.shape
    recorded = (own for own in stored_records(study.results, model) if own["path"] == settings.path)
    sizes = _sizes_on_disk(settings.path, settings.revision) or next(recorded, {})
    return Shape(**{name: sizes[name] for name in Shape.model_fields}) if "layers" in sizes else None


_sizes_on_disk = cache(checkpoints.sizes_at_hand)


def shape(study: Study, model: str) -> Shape:
    return known_shape(study, model) or REFERENCE


def number_bytes(study: Study, model: str, default: str = Throughput.DTYPE) -> int:
    """The size of one weight or one stored activation."""
    return 4 if (study.models[model].dtype or default) == "float32" else 2


def _model_job(study: Study, model: str, prefill_tokens: int, decode_tokens: int) -> Cost:
    parameters = shape(study, model).parameters
    mem_mb = 6000 + 1.25 * parameters * number_bytes(study, model) / 1e6  # the weights pass through the host
    gpu = study.compute.device != "cpu"
    scale = parameters / REFERENCE.parameters
    return Cost(mem_mb, 0, gpu, prefill_tokens, decode_tokens, scale, study.models[model].gpus)


def activations(study: Study, model: str, corpus: Literal["fit", "eval"], languages: int) -> Cost:
    """The cost of computing one corpus's activations in so many languages."""
    return _model_job(study, model, languages * getattr(study.corpora, corpus).problems * PROBLEM_TOKENS, 0)


def prompt_tokens(shard: Shard) -> tuple[int, int]:
    """A guess at a job's prompt tokens: in all, and those that repeat an earlier prompt's examples."""
    examples = shard.examples * EXAMPLE_TOKENS
    first_prompts = shard.answering_arms * len(shard.conditions) * len(shard.languages)
    prompts = first_prompts * len(shard.problems)  # a problem's samples share one
    return prompts * (examples + PROBLEM_TOKENS), (prompts - first_prompts) * examples


def generation(study: Study, shard: Shard, tokens: tuple[int, int] | None = None) -> Cost:
    """The cost of a generation job. `tokens` replaces the guess of `prompt_tokens`.

    Only the `plain` engine pays again for worked examples that it has read before.
    """
    total, shared = tokens or prompt_tokens(shard)
    engine = shard.engine or study.compute.engine
    prefill = total if engine == "plain" else total - shared
    cost = _model_job(study, shard.model.name, prefill, shard.expected_tokens)
    server = study.server_of(shard.model.name, shard.run)
    if server and server.url:
        return replace(cost, mem_mb=LIGHT.mem_mb, gpu=False, gpus=1, remote=True)
    if vllm_folder(study, shard):
        return replace(cost, mem_mb=cost.mem_mb + VLLM_WORKER_MB * cost.gpus, vllm=True)
    return cost


def layers(study: Study, model: str) -> Cost:
    """A CPU job that works through one of `layer_jobs` shares of the layers, one layer at a time."""
    size = shape(study, model)
    count = math.ceil(size.layers / study.compute.layer_jobs)
    problems = max(study.corpora.fit.problems, study.corpora.eval.problems)
    numbers = len(study.languages) * problems * size.width
    mem_mb = LIGHT.mem_mb + (6 * 4 * numbers + 8 * 8 * size.width**2) / 1e6  # copies of a layer; covariances
    return Cost(mem_mb, LIGHT.minutes + count * LAYER_MINUTES * numbers / REFERENCE_LAYER)
