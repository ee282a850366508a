"""A job and its arms' edits as the worker's arrays: see `inside/langspan_hooks.py`."""

import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.torch import load_file, save_file

from langspan.edit import PHASES, Edit
from langspan.models import adapters
from langspan.models.core.work import Job, TokenRequest

# Under a dense gate every token pays for every column. This many hold 12 of the paper's arms, which is more
# than a batch of its grid has at once. Under a sparse gate it pays only for those that act on it.
DENSE_COLUMNS, SPARSE_COLUMNS = 128, 512

BlockEdits = Mapping[int, Edit]


@dataclass(frozen=True)
class Layout:
    """The blocks that vLLM hooks, how many columns each has, and how many `adapters` of what `rank` a batch
    may have. It is fixed when vLLM starts."""

    blocks: frozenset[int] = frozenset()
    columns: int = 0
    adapters: int = 0
    rank: int = 0

    @classmethod
    def of(cls, arms: Iterable[BlockEdits], most: int) -> "Layout":
        """Room for all these arms at once if `most` columns allow it, and always for the widest."""
        arms = list(arms)
        widths = [slot_columns(arm) for arm in arms]
        columns = max([min(sum(widths), most), *widths])
        return cls(frozenset(block for arm in arms for block in arm), -(-columns // 8) * 8)

    def holds(self, arm: BlockEdits) -> bool:
        return self.blocks >= arm.keys() and slot_columns(arm) <= self.columns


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


def write_job(job: Job, requests: Sequence[TokenRequest], second: int, file: Path) -> str:
    """Store what the workers look up by a request's index, with the hooks' `second` and any script mask."""
    arrays: dict[str, Any] = {
        "second": second,
        "arms": [request.arm for request in requests],
        "seeds": [request.seed for request in requests],
        "prompt_lengths": [len(job.prompts[request.prompt]) for request in requests],
    }
    if job.mask:
        arrays |= vars(job.mask)
        arrays["states"] = [job.mask.after(request.output) for request in requests]
        arrays["lengths"] = [len(job.prompts[request.prompt]) + len(request.output) for request in requests]
    np.savez(file, allow_pickle=False, **arrays)
    return str(file)


def write_zero_adapter(like: Path, folder: Path) -> str:
    """A LoRA that changes nothing. Given none, vLLM 0.32's CPU build takes another request's adapter."""
    folder.mkdir()
    shutil.copy(like / adapters.CONFIG, folder)
    weights = load_file(like / adapters.WEIGHTS)
    save_file({name: 0 * weight for name, weight in weights.items()}, folder / adapters.WEIGHTS)
    return str(folder)
