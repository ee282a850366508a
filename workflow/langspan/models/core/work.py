"""What an engine is asked to do: requests in tokens, the arms that they are under, and their job."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import torch
from more_itertools import constrained_batches
from torch import Tensor

from langspan.data.generation import ADAPTER_FILES, Decoding, Neurons
from langspan.edit import DECODE, PREFILL, AnyEdit, Edit, Edits, FunctionEdit, check_edits, edited
from langspan.errors import InputError
from langspan.storage.digests import files_digest

Tokens = tuple[int, ...]
Steps = Iterator[list["TokenRequest"]]  # an engine at work: the requests that each step has finished
batched = partial(constrained_batches, strict=False)  # an item over the limit is a batch of its own


@dataclass(frozen=True, order=True)
class Arm:
    """An arm's edits as the engines use them: checked, compared by content, applied to tensors.

    `prefill` and `decode` have a digest per block, empty where it is unedited. Two arms compute the same
    prefill up to the first block whose digests differ. Sorting arms therefore puts each beside the one with
    which it shares the most work. Arms with different adapters share none.
    """

    adapter_digest: str = field(default="", kw_only=True)
    prefill: tuple[str, ...]
    decode: tuple[str, ...]
    edits: Mapping[int, AnyEdit] = field(compare=False)
    adapter: Path | None = field(default=None, compare=False)
    _on_device: dict[int, list[Tensor]] = field(default_factory=dict, compare=False, init=False)

    def fork(self, other: "Arm") -> int:
        """The first block whose output the two arms edit differently in prefill; else the last block.

        It is -1 if their adapters differ.
        """
        if self.adapter_digest != other.adapter_digest:
            return -1
        pairs = enumerate(zip(self.prefill, other.prefill, strict=True))
        return next((block for block, (mine, theirs) in pairs if mine != theirs), len(self.prefill) - 1)

    def at_block(self, block: int, phase: str, hidden: Tensor, strength: Tensor | None = None) -> Tensor:
        """The block's output (..., width) after its edit, if it has one in this phase, done in float32.

        `strength` (rows, 1) replaces an `Edit`'s own, row by row.
        """
        edit = self.edits.get(block)
        if not (edit and edit.acts_in(phase)):
            return hidden
        h = hidden.float()
        if isinstance(edit, FunctionEdit):
            return _through_function(edit, h).to(hidden.dtype)
        tensors = self._on_device.get(block) or [h.new_tensor(array) for array in edit.arrays]
        if phase == DECODE:  # every step needs them. Those of a whole grid's prefill could fill the device.
            self._on_device[block] = tensors
        a, b, centre, vector = (tensor.to(h.device) for tensor in tensors)
        result = edited(h, a, b, centre, vector, edit.strength if strength is None else strength)
        return result.to(hidden.dtype)

    def by_position(self, block: int, hidden: Tensor, prompt: int) -> Tensor:
        """`at_block` for (..., tokens, width) whose first `prompt` tokens are the prompt's."""
        if prompt >= hidden.shape[-2] or block not in self.edits:
            return self.at_block(block, PREFILL, hidden)
        if prompt <= 0:
            return self.at_block(block, DECODE, hidden)
        parts = zip((PREFILL, DECODE), hidden.tensor_split([prompt], dim=-2), strict=True)
        return torch.cat([self.at_block(block, phase, part) for phase, part in parts], dim=-2)


def checked_arm(name: str, edits: Edits, layers: int, width: int, adapter: Path | None = None) -> Arm:
    """The arm of these edits, less those of strength 0. `name` starts a message on one that does not fit."""
    active = {k: edit for k, edit in check_edits(edits, layers, width, name).items() if edit.strength != 0}
    digests = {
        k: edit.digest if isinstance(edit, Edit) else f"function {id(edit.function)} {edit.strength!r}"
        for k, edit in active.items()
    }
    prefill, decode = (
        tuple(digests[k] if k in active and active[k].acts_in(phase) else "" for k in range(layers))
        for phase in (PREFILL, DECODE)
    )
    content = files_digest(adapter, ADAPTER_FILES) if adapter else ""
    return Arm(prefill, decode, active, adapter, adapter_digest=content)


def _through_function(edit: FunctionEdit, h: Tensor) -> Tensor:
    result = edit.function(h.clone())  # it may work in place
    if getattr(result, "shape", None) != h.shape:
        found = tuple(result.shape) if hasattr(result, "shape") else type(result).__name__
        raise InputError(
            f"A function as an edit must return a tensor of shape {tuple(h.shape)}, not {found}."
        )
    return torch.lerp(h, torch.as_tensor(result).to(h), edit.strength)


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


def digest_of(parts: Iterable[object]) -> str:
    """The hash by which saved progress knows some prompts, or an arm."""
    return hashlib.sha256("".join(map(str, parts)).encode()).hexdigest()
