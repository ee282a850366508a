"""What `langspan doctor` measures on a device: the fast engine's check, and a model's rates."""

import copy
import time
from collections.abc import Iterator
from random import Random
from typing import Any, NamedTuple

import numpy as np
import torch
from transformers import AutoModelForCausalLM

from langspan.data.generation import Decoding
from langspan.edit import Edit
from langspan.models.core import devices
from langspan.models.core.session import Session
from langspan.models.core.work import Job, TokenRequest, Tokens, checked_arm
from langspan.models.engines.fast.blocks import obstacle
from langspan.models.engines.fast.check import checked_fast_engine

BLOCKS, VOCABULARY, INNER_WIDTH = 3, 2048, 256  # of the stand-in that parity is checked on
TIMED = {"cpu": (64, 64, 32), "cuda": (256, 1024, 256)}  # the most requests; their prompts' and new tokens


class Rates(NamedTuple):
    """Tokens a second, for so many requests with prompts of so many tokens."""

    prefill: float
    decode: float
    requests: int
    prompt_tokens: int


def machine(device: str | None) -> Iterator[str]:
    """Lines on the driver, torch and the device. Stops if a GPU was asked for and there is none."""
    place = torch.device(devices.resolve(device, None)[0])
    yield devices.driver_and_build()
    if place.type == "cuda":
        yield f"Device: {devices.describe(place)}, {torch.cuda.mem_get_info(place)[1] / 1e9:.0f} GB"
    else:
        yield f"Device: cpu, {torch.get_num_threads()} thread(s)"


def parity(config: Any, device: str | None, dtype: str | None, *, must_be_fast: bool) -> tuple[bool, str]:
    """Whether the fast engine passes on a few random blocks with this model's width, heads and rotation."""
    with torch.device("meta"):
        if reason := obstacle(AutoModelForCausalLM.from_config(config)):
            return not must_be_fast, f"takes the plain engine: {reason}"
    place, number_type = devices.resolve(device, dtype)
    sizes = f"{config.num_attention_heads} heads of width {devices.head_width(config)}"
    types = {str(own).removeprefix("torch."): own for own in (torch.float32, number_type)}
    for name, checked in types.items():
        engine = checked_fast_engine(_stand_in(config, place, checked), _random_tokens(24, VOCABULARY, 0))
        if isinstance(engine, str):
            return False, f"{sizes}: in {name}, {engine}"
    return True, f"{sizes}: the self-check passes in {' and '.join(types)}, with and without edits"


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
    return network.eval().requires_grad_(False)


def _random_tokens(count: int, vocabulary: int, seed: int) -> Tokens:
    return tuple(Random(seed).choices(range(vocabulary), k=count))


def rates(session: Session) -> Rates:
    """Time as full a batch as a job's: prompts that share nothing, under an edit, with no end token."""
    most, length, steps = TIMED["cpu" if session.ran_on()["device"] == "cpu" else "cuda"]
    length = min(length, session.tokenizer.context - steps - 1)
    count = max(1, min(most, int(0.9 * session.budget()) // (length + steps)))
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
