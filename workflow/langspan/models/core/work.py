"""What an engine is asked to do, in tokens."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from langspan.data.generation import Decoding, Neurons
from langspan.edit import FunctionEdit
from langspan.models.core.arms import Arm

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
    logits: list[list[float]] = field(default_factory=list)  # of the job's `watched` tokens, step by step


@dataclass(frozen=True)
class Job:
    """What the requests of one call share: distinct prompts, distinct sorted arms and the settings.

    With `watched` tokens it is a proof: no token is chosen, and each request repeats its prompt's last.
    """

    prompts: Sequence[Tokens]
    arms: Sequence[Arm]
    decoding: Decoding
    end_tokens: frozenset[int]
    max_rows: int | None = None
    count_tokens: Callable[[int], None] = lambda _: None  # is told of new tokens, for a progress bar
    mask: np.ndarray | None = None  # a `script_mask`
    neurons: Neurons = ()
    watched: Sequence[int] = ()

    @property
    def needs_hooks(self) -> str | None:
        """Why only the plain engine can run it, if that is so."""
        if any(isinstance(edit, FunctionEdit) for arm in self.arms for edit in arm.edits.values()):
            return "an edit is a Python function"
        return "an arm sets MLP neurons" if self.neurons else None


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
