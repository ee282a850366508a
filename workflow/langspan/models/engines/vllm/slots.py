"""An arm's edits as columns of the worker's buffers: see `inside/langspan_hooks.py`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from langspan.edit import PHASES, Edit
from langspan.errors import InputError

# Under a dense gate every token pays for every column. This many hold 12 of the paper's arms, which is more
# than a batch of its grid has at once. Under a sparse gate it pays only for those that act on it.
DENSE_COLUMNS, SPARSE_COLUMNS = 128, 512

# Where vLLM's block of each architecture has its output: in the `sum` of the pair that it returns, in the
# `first` of that pair, or in its one `tensor`. Each is held to transformers in tests/models/vllm.
OUTPUTS = {
    **dict.fromkeys(["gemma3_text", "glm4", "llama", "qwen2", "qwen3"], "sum"),
    "granite": "tensor",
    "granitemoehybrid": "first",
}

BlockEdits = Mapping[int, Edit]


@dataclass(frozen=True)
class Layout:
    """The blocks that vLLM hooks, and how many columns each has. It is fixed when vLLM starts."""

    blocks: frozenset[int] = frozenset()
    columns: int = 0

    @classmethod
    def of(cls, arms: Iterable[BlockEdits], most: int) -> "Layout":
        """Room for all these arms at once if `most` columns allow it, and always for the widest."""
        arms = list(arms)
        widths = [slot_columns(arm) for arm in arms]
        columns = max([min(sum(widths), most), *widths])
        return cls(frozenset(block for arm in arms for block in arm), -(-columns // 8) * 8)

    def holds(self, arm: BlockEdits) -> bool:
        return self.blocks >= arm.keys() and slot_columns(arm) <= self.columns

    def for_worker(self, model_type: str) -> dict[str, Any]:
        if self.blocks and model_type not in OUTPUTS:
            raise InputError(
                f"vLLM cannot edit a model of type {model_type}: langspan knows the blocks of "
                f"{', '.join(sorted(OUTPUTS))}. Choose the engine auto."
            )
        return {"blocks": sorted(self.blocks), "columns": self.columns, "output": OUTPUTS.get(model_type)}


def _columns_by_phase(arm: BlockEdits) -> dict[str, int]:
    """All blocks share one gate, so edits of different phases need different columns."""
    columns = dict.fromkeys(PHASES, 0)
    for edit in arm.values():
        needed = max(edit.a.shape[1] + bool(edit.vector.any()), 1)
        columns[edit.phase] = max(columns[edit.phase], needed)
    return columns


def slot_columns(arm: BlockEdits) -> int:
    return sum(_columns_by_phase(arm).values())


def slot_arrays(arm: BlockEdits) -> dict[str, np.ndarray]:
    """`down`, `bias` and `up` of each block, and `acts`: whether a column acts in prefill, and in decoding.

    The centre goes into the bias. The vector has a column of its own, whose bias is 1.
    """
    phases = [phase for phase, count in _columns_by_phase(arm).items() for _ in range(count)]
    arrays = {"acts": np.array([PHASES[phase] for phase in phases]).T}
    for block, edit in arm.items():
        first = phases.index(edit.phase)
        end = first + edit.a.shape[1]
        down, up = np.zeros((2, len(phases), edit.width), np.float32)
        bias = np.zeros(len(phases), np.float32)
        down[first:end], bias[first:end] = edit.b.T, -edit.centre @ edit.b
        up[first:end] = -edit.strength * edit.a.T
        if edit.vector.any():
            bias[end], up[end] = 1, edit.strength * edit.vector
        arrays |= {f"down{block}": down, f"bias{block}": bias, f"up{block}": up}
    return arrays


def write_slot(arm: BlockEdits, file: Path) -> dict[str, Any]:
    """Store the arm's arrays for the workers, and return its entry in a job."""
    if arm:
        np.savez(file, allow_pickle=False, **slot_arrays(arm))
    return {"file": str(file), "columns": slot_columns(arm)}
