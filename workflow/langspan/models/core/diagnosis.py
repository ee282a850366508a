"""What `langspan doctor` measures on a device: the engines' parity, and a model's rates."""

import copy
import time
from collections.abc import Iterator
from random import Random
from typing import Any, NamedTuple

import numpy as np
import torch
from transformers import AutoModelForCausalLM, GenerationConfig

from langspan.data.generation import Decoding
from langspan.edit import Edit, shift
from langspan.models.core import devices
from langspan.models.core.arms import checked_arm
from langspan.models.core.generation import Loaded
from langspan.models.core.memory import head_width
from langspan.models.core.selection import checked_fast_engine
from langspan.models.core.work import Engine, Job, TokenRequest, Tokens
from langspan.models.engines.fast.blocks import obstacle
from langspan.models.engines.plain import PlainEngine

BLOCKS, VOCABULARY, INNER_WIDTH = 3, 2048, 256  # of the stand-in that parity is checked on
TIMED = {"cpu": (64, 64, 32), "cuda": (256, 1024, 256)}  # the most requests; their prompts' and new tokens
NO_LIMIT = 2**30


class Finding(NamedTuple):
    passed: bool
    text: str


class Rates(NamedTuple):
    """Tokens a second, for so many requests with prompts of so many tokens."""

    prefill: float
    decode: float
    requests: int
    prompt_tokens: int


def machine(device: str | None) -> Iterator[str]:
    """Lines on the driver, torch and the device. Stops if a GPU was asked for and there is none."""
    place = torch.device(devices.resolve(device, None)[0])
    build = f"CUDA {torch.version.cuda}" if torch.version.cuda else "the CPU only"
    yield f"NVIDIA driver: {devices.driver_version() or 'none'}"
    yield f"torch: {torch.__version__}, built for {build}"
    if place.type == "cuda":
        yield f"Device: {devices.describe(place)}, {torch.cuda.mem_get_info(place)[1] / 1e9:.0f} GB"
    else:
        yield f"Device: cpu, {torch.get_num_threads()} thread(s)"


def parity(config: Any, device: str | None, dtype: str | None, *, must_be_fast: bool) -> Finding:
    """Compare the engines on a few random blocks with this model's width, heads and rotary embedding."""
    with torch.device("meta"):
        if reason := obstacle(AutoModelForCausalLM.from_config(config)):
            return Finding(not must_be_fast, f"takes the plain engine: {reason}")
    place, number_type = devices.resolve(device, dtype)
    sizes = f"{config.num_attention_heads} heads of width {head_width(config)}"
    for checked in dict.fromkeys([number_type, torch.float32]):
        network = _stand_in(config, place, checked)
        engine = checked_fast_engine(network, _random_tokens(24, VOCABULARY, 0))
        if isinstance(engine, str):
            return Finding(False, f"{sizes}: in {checked}, {engine}")
    assert not isinstance(engine, str)
    job = _edited_job(engine, config.hidden_size)
    found, expected = _outputs(engine, job), _outputs(PlainEngine(network), job)
    same = sum(a == b for a, b in zip(found, expected, strict=True))
    return Finding(
        same == len(found),
        f"{sizes}: the self-check passes in {str(number_type).removeprefix('torch.')}; in float32, {same} of "
        f"{len(found)} responses, with and without edits, have the plain engine's tokens",
    )


def _stand_in(config: Any, device: str, dtype: torch.dtype) -> Any:
    small = copy.deepcopy(config)
    small.num_hidden_layers, small.vocab_size, small.tie_word_embeddings = BLOCKS, VOCABULARY, False
    small.pad_token_id = small.bos_token_id = small.eos_token_id = None
    if getattr(small, "layer_types", None):
        small.layer_types = small.layer_types[:BLOCKS]
    for name in ("intermediate_size", "moe_intermediate_size", "shared_intermediate_size"):
        if hasattr(small, name):
            setattr(small, name, INNER_WIDTH)
    torch.manual_seed(0)
    with torch.device(device):
        network = AutoModelForCausalLM.from_config(small, dtype=dtype)
    network.generation_config = GenerationConfig()
    return network.eval().requires_grad_(False)


def _edited_job(engine: Engine, width: int) -> Job:
    """Prompts of different lengths after one prefix: unedited, projected in prefill, and steered."""
    prompts = [_random_tokens(100, VOCABULARY, 0) + _random_tokens(n, VOCABULARY, n) for n in (3, 40, 150)]
    typical = engine.activations(prompts[:1], [[100]], NO_LIMIT)[0, 0, 1].std().item()
    rng = np.random.default_rng(0)
    basis = np.linalg.qr(rng.normal(size=(width, width // 8)))[0]
    edits = [{}, {0: Edit(basis, basis, np.zeros(width), 2.0)}, {1: shift(rng.normal(0, typical, width))}]
    arms = sorted(checked_arm("The doctor", arm, BLOCKS, width) for arm in edits)
    return Job(prompts, arms, Decoding(8), frozenset())


def _outputs(engine: Engine, job: Job) -> list[list[int]]:
    requests = [TokenRequest(p, arm, 0) for p in range(len(job.prompts)) for arm in range(len(job.arms))]
    for _ in engine.generate(job, requests, NO_LIMIT):
        pass
    return [request.output for request in requests]


def _random_tokens(count: int, vocabulary: int, seed: int) -> Tokens:
    return tuple(Random(seed).choices(range(vocabulary), k=count))


def rates(session: Loaded, device: str, budget: int) -> Rates:
    """Time as full a batch as a job's: prompts that share nothing, under an edit, with no end token.

    `device` is `cpu` or `cuda`, and `budget` the tokens that the KV cache holds.
    """
    most, length, steps = TIMED[device]
    length = min(length, session.tokenizer.context - steps - 1)
    count = max(1, min(most, int(0.9 * budget) // (length + steps)))
    vocabulary = session.tokenizer.config.get_text_config().vocab_size
    prompts = [_random_tokens(length, vocabulary, seed) for seed in range(count)]
    basis = np.eye(session.width, 1)
    edits = {block: Edit(basis, basis, np.zeros(session.width), 0.3) for block in range(session.layers)[1:]}
    arms = [checked_arm("The doctor", edits, session.layers, session.width)]

    def run(job: Job) -> None:
        list(session.steps(job, [TokenRequest(prompt, 0, 0) for prompt in range(len(job.prompts))]))

    run(Job(prompts[:2], arms, Decoding(3), frozenset()))  # warms up
    start, times, written = time.perf_counter(), [], []

    def note(tokens: int) -> None:
        if tokens:  # they have reached the host, so the device's work on them is done
            times.append(time.perf_counter())
            written.append(tokens)

    run(Job(prompts, arms, Decoding(steps), frozenset(), count, note))
    full = int(np.argmax(written))  # the first step at which the whole batch writes: its prompts are read
    decode = sum(written[full + 1 :]) / (times[-1] - times[full])
    return Rates(written[full] * length / (times[full] - start), decode, written[full], length)
