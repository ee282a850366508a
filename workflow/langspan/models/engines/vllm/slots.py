"""A job as the driver's message, and its edits as the worker's arrays: see `inside/langspan_hooks.py`."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
from safetensors.torch import load_file, save_file

from langspan.edit import PHASES, Edit
from langspan.models import adapters
from langspan.models.core.script_mask import state_after
from langspan.models.core.work import Job, TokenRequest, Tokens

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
    def of(cls, arms: Sequence[BlockEdits], most: int) -> "Layout":
        """Room for all these arms at once if `most` columns allow it, and always for the widest."""
        widths = [slot_columns(arm) for arm in arms]
        columns = max([min(sum(widths), most), *widths])
        return cls(frozenset(block for arm in arms for block in arm), -(-columns // 8) * 8)

    def holds(self, arm: BlockEdits) -> bool:
        return self.blocks >= arm.keys() and slot_columns(arm) <= self.columns


def slot_phases(arm: BlockEdits) -> list[str]:
    """The phase of each of an arm's columns. All blocks share one gate, so each phase needs its own."""
    columns = dict.fromkeys(PHASES, 0)
    for edit in arm.values():
        columns[edit.phase] = max(columns[edit.phase], edit.a.shape[1] + bool(edit.vector.any()), 1)
    return [phase for phase, count in columns.items() for _ in range(count)]


def slot_columns(arm: BlockEdits) -> int:
    return len(slot_phases(arm))


def slot_arrays(arm: BlockEdits) -> dict[str, np.ndarray]:
    """`down`, `bias` and `up` of each block, and `acts`: whether a column acts in prefill, and in decoding.

    The centre goes into the bias. The vector has a column of its own, whose bias is 1.
    """
    phases = slot_phases(arm)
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


def write_job(job: Job, requests: Sequence[TokenRequest], second: int, folder: Path) -> dict[str, Any]:
    """The driver's message. What the workers need goes into `folder`, which must be new: a file for each
    edited arm, and one with the hooks' `second`, any script mask, and what they look up by request."""
    arms = [cast(BlockEdits, arm.edits) for arm in job.arms]
    for index, arm in enumerate(arms):
        if arm:
            np.savez(folder / f"{index}.npz", allow_pickle=False, **slot_arrays(arm))
    arrays: dict[str, Any] = {
        "arms": [request.arm for request in requests],
        "seeds": [request.seed for request in requests],
        "prompt_lengths": [len(job.prompts[request.prompt]) for request in requests],
    }
    if job.mask is not None:
        arrays["mask"] = job.mask
        arrays["states"] = [state_after(job.mask, request.output) for request in requests]
        arrays["lengths"] = [len(job.prompts[request.prompt]) + len(request.output) for request in requests]
    np.savez(folder / "job.npz", allow_pickle=False, second=second, **arrays)

    sampling = asdict(job.decoding) | {"stop_token_ids": sorted(job.end_tokens)}
    if job.watched:
        sampling |= {"logprob_token_ids": job.watched, "logprobs": len(job.watched)}
        sampling["allowed_token_ids"] = job.prompts[0][-1:]
    depths = prefix_depths(job.prompts)
    return {
        "folder": str(folder),
        "prompts": job.prompts,
        # Requests share a prefix cache only if they have the same salt.
        "requests": [vars(r) | {"salt": f"{folder.name} {r.arm} {depths[r.prompt]}"} for r in requests],
        "columns": list(map(slot_columns, arms)),
        "sampling": sampling,
        "max_rows": job.max_rows,
    }


def prefix_depths(prompts: Sequence[Tokens]) -> list[int]:
    """For each prompt, how many of the others it starts with.

    A token is edited by whether it lies in the prompt. Where one prompt starts with another, the same tokens
    can be prompt for one request and response for another, so the two must not share cached keys.
    """
    depths: dict[Tokens, int] = {}
    chain: list[Tokens] = []
    for prompt in sorted(prompts):
        while chain and prompt[: len(chain[-1])] != chain[-1]:
            chain.pop()
        depths[prompt] = len(chain)
        chain.append(prompt)
    return [depths[prompt] for prompt in prompts]


def write_zero_adapter(like: Path, folder: Path) -> str:
    """A LoRA that changes nothing. Given none, vLLM 0.32's CPU build takes another request's adapter."""
    folder.mkdir()
    shutil.copy(like / adapters.CONFIG, folder)
    weights = load_file(like / adapters.WEIGHTS)
    save_file({name: 0 * weight for name, weight in weights.items()}, folder / adapters.WEIGHTS)
    return str(folder)
