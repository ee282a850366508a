"""What an engine is asked to do, in tokens, and the interface of both engines."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Protocol, TypeVar

from torch import Tensor

from langspan.data.generation import Decoding, Neurons
from langspan.models.core.arms import Arm
from langspan.models.core.script_mask import TokenMask

Tokens = tuple[int, ...]
T = TypeVar("T")


@dataclass(eq=False)
class TokenRequest:
    """A request as an engine sees it. `prompt` and `arm` index the job's; `output` grows as it runs."""

    prompt: int
    arm: int
    seed: int
    output: list[int] = field(default_factory=list)  # without the end token
    finished: bool = False

    def stream(self) -> Random:
        """Its random stream, past the one draw that each token so far has taken."""
        stream = Random(self.seed)
        for _ in self.output:
            stream.random()
        return stream


@dataclass(frozen=True)
class Job:
    """What the requests of one call share: distinct prompts, distinct sorted arms and the settings."""

    prompts: Sequence[Tokens]
    arms: Sequence[Arm]
    decoding: Decoding
    end_tokens: frozenset[int]
    max_rows: int | None = None
    count_tokens: Callable[[int], None] = lambda _: None  # is told of new tokens, for a progress bar
    mask: TokenMask | None = None
    neurons: Neurons = ()

    @property
    def needs_hooks(self) -> str | None:
        """Why only the plain engine can run it, if that is so."""
        if any(arm.has_function for arm in self.arms):
            return "an edit is a Python function"
        return "an arm sets MLP neurons" if self.neurons else None


class Engine(Protocol):
    name: str

    def generate(
        self, job: Job, requests: Sequence[TokenRequest], budget: int
    ) -> Iterator[list[TokenRequest]]:
        """Fill in each request's `output`. Yields those just finished, which may be none, at every chance."""

    def activations(self, prompts: Sequence[Tokens], picks: Sequence[Sequence[int]], budget: int) -> Tensor:
        """Block outputs at the picked token indices: (prompts, picks, layers, width), on the CPU."""


def batched(
    items: Iterable[T], size: Callable[[T], int], limit: int, most: int | None = None
) -> list[list[T]]:
    """Consecutive batches of up to `most` items whose sizes sum to at most `limit`, or of a larger one."""
    result: list[list[T]] = []
    total = 0
    for item in items:
        total += size(item)
        if not result or total > limit or len(result[-1]) == most:
            result.append([])
            total = size(item)
        result[-1].append(item)
    return result


def digest_of(rows: Iterable[Sequence[int]]) -> str:
    """A hash of rows of integers, such as prompts' tokens."""
    digest = hashlib.sha256()
    for row in rows:
        digest.update(repr(tuple(row)).encode())
    return digest.hexdigest()
