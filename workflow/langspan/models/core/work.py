"""What an engine is asked to do, in tokens."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from more_itertools import constrained_batches

from langspan.data.generation import Decoding, Neurons
from langspan.edit import FunctionEdit
from langspan.models.core.arms import Arm

Tokens = tuple[int, ...]
batched = partial(constrained_batches, strict=False)  # an item over the limit is a batch of its own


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


def digest_of(prompts: Iterable[Tokens]) -> str:
    """The hash by which saved progress knows these prompts."""
    return hashlib.sha256("".join(map(repr, prompts)).encode()).hexdigest()
