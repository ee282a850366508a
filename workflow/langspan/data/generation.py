"""What is asked of a model and what comes back, for every backend."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from langspan.errors import InputError

BASELINE = "baseline"
ADAPTER_FILES = ("adapter_config.json", "adapter_model.safetensors")  # as PEFT saves them
ROLES = ("system", "user", "assistant")

Prompt = str | Sequence[Mapping[str, str]]  # one user turn, or messages with a `role` and a `content`
Messages = tuple[tuple[str, str], ...]  # the same, as (role, content) pairs that can be hashed
Neurons = tuple[tuple[int, int, float], ...]  # a block, a neuron of its MLP, and the value that it is held at


def messages_of(prompt: Prompt | Messages, label: str = "A prompt") -> Messages:
    """A prompt in its one hashable form. `label` starts the message on a malformed one."""
    if isinstance(prompt, str):
        return (("user", prompt),)
    messages: list[Any] = list(prompt) if isinstance(prompt, Sequence) else []
    pairs: tuple[Any, ...] = tuple(
        (m.get("role"), m.get("content")) if isinstance(m, Mapping) else m for m in messages
    )
    if not pairs or not all(
        isinstance(pair, tuple) and len(pair) == 2 and pair[0] in ROLES and isinstance(pair[1], str)
        for pair in pairs
    ):
        raise InputError(
            f"{label} must be a user turn's text, or a list of messages that each have a `role` "
            f"({', '.join(ROLES)}) and a text as `content`; it is {prompt!r:.80}"
        )
    return pairs


@dataclass(frozen=True)
class Decoding:
    """Every setting that shapes a response. Temperature 0 is greedy; `top_k` 0 keeps all tokens."""

    max_new_tokens: int
    temperature: float = 0.0
    top_p: float = 1.0
    top_k: int = 0

    def __post_init__(self) -> None:
        limits = "max_new_tokens >= 1, temperature >= 0, 0 < top_p <= 1 and top_k >= 0"
        sampling = self.temperature >= 0 and 0 < self.top_p <= 1 and self.top_k >= 0
        if not (self.max_new_tokens >= 1 and sampling):
            raise InputError(f"{self}: needs {limits}.")

    @property
    def greedy(self) -> bool:
        return self.temperature == 0


@dataclass(frozen=True)
class Prefix:
    """The text that a response is made to open with. Without a `part`, it stands where the model starts."""

    text: str
    part: Literal["reasoning", "response"] | None = None


@dataclass(frozen=True)
class Script:
    """The Unicode scripts whose letters may be written. `lone_letters` also allows an `x` or a `B`."""

    names: tuple[str, ...]
    lone_letters: bool = False


@dataclass(frozen=True)
class Request:
    """One prompt under one arm's edits. `seed` fixes its random stream; `label` names it in errors.

    A `prefix` is part of the response, and does not count towards the token limit.
    """

    prompt: Prompt
    arm: str = BASELINE
    seed: int = 0
    label: str = ""
    system: str | None = None
    prefix: Prefix | None = None
    script: Script | None = None
    neurons: Neurons = ()
    adapter: str | None = None  # the folder of a LoRA adapter to answer with, on the one loaded model

    @property
    def messages(self) -> Messages:
        """The whole conversation, the `system` prompt first."""
        messages = messages_of(self.prompt, self.label or "A prompt")
        return messages if self.system is None else (("system", self.system), *messages)


@dataclass(frozen=True)
class Response:
    """What a model wrote. `reasoning_open`: the prompt left a block of reasoning open.

    `reasoning_tokens`, which include the marks, and `reply_tokens` divide `token_ids` between them. Some
    servers give no `token_ids`; the two counts are then those of the text, tokenised again.

    `missing` says why there is no response at all: the server `filtered` it, or gave back nothing (`null`).
    """

    text: str
    token_ids: tuple[int, ...]
    truncated: bool
    reasoning_open: bool = False
    reasoning_tokens: int | None = None
    reply_tokens: int | None = None
    missing: str | None = None


def stream_seed(*identity: object) -> int:
    """A 31-bit seed (every server accepts that) that depends on `identity` and on nothing else."""
    digest = hashlib.sha256("\0".join(map(str, identity)).encode()).digest()
    return int.from_bytes(digest[:4]) >> 1
