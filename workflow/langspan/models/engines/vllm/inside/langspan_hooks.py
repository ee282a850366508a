"""The forward hooks that edit a block's output inside vLLM.

A hooked block changes its output h by `((h @ down.T + bias) * gate) @ up`. Each loaded arm holds some of the
columns of the inner product: its *slot*. `gate` has a row for each token of the batch, which is 1 in
the columns that act on that token.

With a dense gate the hook has only tensor operations on fixed buffers, so torch.compile traces it and a CUDA
graph replays it. With a sparse one, for eager steps on a CPU, a token pays only for its own columns.
"""

from typing import Any

import torch
from torch import Tensor


def _edited(block: Any, hidden: Tensor, whole: Tensor) -> Tensor:
    gate = block.edit_gate
    if gate.layout == torch.sparse_csr:
        weights = torch.sparse.sampled_addmm(gate, whole, block.edit_down.T, beta=0)
        weights.values().add_(block.edit_bias[gate.col_indices()])
        return torch.addmm(hidden.float(), weights, block.edit_up).to(hidden.dtype)
    weights = (whole @ block.edit_down.T + block.edit_bias) * gate[: whole.shape[0]]
    return (hidden + weights @ block.edit_up).to(hidden.dtype)


def _edit_sum(block: Any, _inputs: Any, output: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
    hidden, residual = output
    return _edited(block, hidden, hidden.float() + residual.float()), residual


def _edit_first(block: Any, _inputs: Any, output: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
    return _edited(block, output[0], output[0].float()), output[1]


def _edit_tensor(block: Any, _inputs: Any, output: Tensor) -> Tensor:
    return _edited(block, output, output.float())


HOOKS = {"sum": _edit_sum, "first": _edit_first, "tensor": _edit_tensor}  # by where a block's output is
