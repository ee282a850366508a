"""An arm's edits as the engines use them: checked, compared by content, applied to tensors."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import Tensor

from langspan.edit import DECODE, PREFILL, AnyEdit, Edit, Edits, FunctionEdit, check_edits, edited
from langspan.errors import InputError
from langspan.models import adapters, checkpoints


@dataclass(frozen=True, order=True)
class Arm:
    """The edits of one arm. `prefill` and `decode` have a digest per block, empty where it is unedited.

    Two arms compute the same prefill up to the first block whose digests differ. Sorting arms therefore puts
    each beside the one with which it shares the most work. Arms with different adapters share none.
    """

    adapter_digest: str = field(default="", kw_only=True)
    prefill: tuple[str, ...]
    decode: tuple[str, ...]
    edits: Mapping[int, AnyEdit] = field(compare=False)
    adapter: Path | None = field(default=None, compare=False)

    @property
    def has_function(self) -> bool:
        return any(isinstance(edit, FunctionEdit) for edit in self.edits.values())

    def fork(self, other: "Arm") -> int:
        """The first block whose output the two arms edit differently in prefill; else the last block.

        It is -1 if their adapters differ.
        """
        if self.adapter_digest != other.adapter_digest:
            return -1
        pairs = enumerate(zip(self.prefill, other.prefill, strict=True))
        return next((block for block, (mine, theirs) in pairs if mine != theirs), len(self.prefill) - 1)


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
    content = checkpoints.files_digest(adapter, adapters.FILES) if adapter else ""
    return Arm(prefill, decode, active, adapter, adapter_digest=content)


class Editor:
    """Applies edits to tensors, in float32. It copies each of their arrays to a device once."""

    def __init__(self) -> None:
        self._copies: dict[tuple[int, torch.device], tuple[object, Tensor]] = {}

    def at_block(self, arm: Arm, block: int, phase: str, hidden: Tensor) -> Tensor:
        """The block's output (..., width) after the arm's edit, if it has one there in this phase."""
        edit = arm.edits.get(block)
        return self.apply(edit, hidden) if edit and edit.acts_in(phase) else hidden

    def by_position(self, arm: Arm, block: int, hidden: Tensor, prompt: int) -> Tensor:
        """`at_block` for (..., tokens, width) whose first `prompt` tokens are the prompt's."""
        if prompt >= hidden.shape[-2] or block not in arm.edits:
            return self.at_block(arm, block, PREFILL, hidden)
        if prompt <= 0:
            return self.at_block(arm, block, DECODE, hidden)
        parts = zip((PREFILL, DECODE), hidden.tensor_split([prompt], dim=-2), strict=True)
        return torch.cat([self.at_block(arm, block, phase, part) for phase, part in parts], dim=-2)

    def apply(self, edit: AnyEdit, hidden: Tensor, strength: Tensor | None = None) -> Tensor:
        """`strength` (rows, 1) replaces an `Edit`'s own, row by row."""
        h = hidden.float()
        if isinstance(edit, FunctionEdit):
            return _through_function(edit, h).to(hidden.dtype)
        a, b, centre, vector = (self._copy(array, h.device) for array in edit.arrays)
        return edited(h, a, b, centre, vector, edit.strength if strength is None else strength).to(
            hidden.dtype
        )

    def _copy(self, array: object, device: torch.device) -> Tensor:
        key = id(array), device  # the array is kept with its copy, so no other can take its id
        if key not in self._copies:
            self._copies[key] = array, torch.tensor(array, dtype=torch.float32, device=device)
        return self._copies[key][1]


def _through_function(edit: FunctionEdit, h: Tensor) -> Tensor:
    result = edit.function(h.clone())  # it may work in place
    if getattr(result, "shape", None) != h.shape:
        found = tuple(result.shape) if hasattr(result, "shape") else type(result).__name__
        raise InputError(
            f"A function as an edit must return a tensor of shape {tuple(h.shape)}, not {found}."
        )
    return torch.lerp(h, torch.as_tensor(result).to(h), edit.strength)
