"""The forward hook that edits a block's output inside vLLM.

A hooked block changes its output h by `((h @ down.T + bias) * gate) @ up`. Each loaded arm holds some of the
columns of the inner product: its *slot*. `gate` has a row for each token of the batch, which is 1 in
the columns that act on that token.

Many blocks return a pair. In some architectures h is its first part, and in others the sum of both. So h is
the first plus `second` times the other, and the proof finds out whether `second` is 0 or 1.

With a dense gate the hook has only tensor operations on fixed buffers, so torch.compile traces it and a CUDA
graph replays it. With a sparse one, for eager steps on a CPU, a token pays only for its own columns.
"""

from typing import Any

import torch
from torch import Tensor


def edit_output(block: Any, _inputs: Any, output: Any) -> Any:
    if isinstance(output, Tensor):
        return _edited(block, output, output.float())
    first, *others = output
    whole = first.float()
    if others and isinstance(others[0], Tensor) and others[0].shape == first.shape:
        whole = torch.addcmul(whole, block.edit_second, others[0])
    return _edited(block, first, whole), *others


def _edited(block: Any, part: Tensor, whole: Tensor) -> Tensor:
    """`part` with the change of `whole`. A model that vLLM takes from transformers has a batch axis."""
    gate, whole = block.edit_gate, whole.flatten(end_dim=-2)
    if gate.layout == torch.sparse_csr:
        weights = torch.sparse.sampled_addmm(gate, whole, block.edit_down.T, beta=0)
        weights.values().add_(block.edit_bias[gate.col_indices()])
    else:
        weights = (whole @ block.edit_down.T + block.edit_bias) * gate[: whole.shape[0]]
    return (part + (weights @ block.edit_up).view_as(part)).to(part.dtype)
