"""The check that the fast engine must pass on this device, with this model, before it is used."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from langspan.errors import InputError
from langspan.models.core import proof
from langspan.models.core.devices import head_width, out_of_memory
from langspan.models.engines.fast.attention import MASKED, TILE, additive_mask, attend, attend_in_tiles
from langspan.models.engines.fast.blocks import obstacle
from langspan.models.engines.fast.engine import FastEngine

_KERNEL_ERROR = {torch.float32: 1e-3, torch.bfloat16: 2e-2}  # that rounding explains in one attention call
NO_LIMIT = 2**30  # as a budget of tokens
_KEYS, _PADDING = 581, 530  # the kernels read up to 512 keys at a time, so a whole tile is masked
_LONG = 2 * TILE  # so many more of both make a long KV cache


def checked_fast_engine(network: Any, sample: Sequence[int]) -> FastEngine | str:
    """The fast engine, or the reason why it cannot be used. `sample` is a short prompt's tokens."""
    if reason := obstacle(network):
        return reason
    try:
        engine, config = FastEngine(network), network.config.get_text_config()
        if fault := kernel_fault(network.device, network.dtype, head_width(config)):
            return fault
        expected = proof.reference(network, sample, [(len(engine.blocks) - 1) // 2])
        longer = (*sample[:-4], *sample)  # in the same batch, it brings a shared prefix and padding
        return expected.fault(expected.read(partial(engine.generate, budget=NO_LIMIT), longer)) or engine
    except InputError as error:  # the proof's edits are made from the model's activations
        return f"its activations are not finite on a test prompt ({error})"
    except (RuntimeError, TypeError, AttributeError) as error:  # a kernel or a signature is missing
        if out_of_memory(error):
            raise
        return f"the fast engine fails with this PyTorch and transformers ({error})"


@torch.inference_mode()
def kernel_fault(device: torch.device, dtype: torch.dtype, width: int) -> str | None:
    """Compare fused attention with the textbook formula, on heads of this width, as each caller uses it."""
    numbers = torch.randn(3, 2, 2, _LONG + _KEYS, width, generator=torch.Generator().manual_seed(0))
    long = numbers.to(device, dtype)
    short, scale = long[..., _LONG:, :], width**-0.5
    columns = torch.arange(_LONG + _KEYS, device=device)
    padded = (columns >= columns[[0, _LONG + _PADDING]][:, None])[:, None, None]
    earlier = columns[:_KEYS] <= columns[:_KEYS, None]
    cases: dict[str, tuple[Any, Tensor, int, Tensor]] = {
        "a shared prefix": (attend, short, 37, columns[:_KEYS] >= 0),
        "causal attention": (partial(attend, causal=True), short, _KEYS, earlier),
        "a padded KV cache": (attend, short, 7, padded[..., _LONG:]),
        "a long KV cache": (attend_in_tiles, long, 7, padded),
    }
    for name, (kernel, (q, k, v), queries, visible) in cases.items():
        q = q[:, :, :queries]
        scores = (q.float() @ k.float().mT * scale).masked_fill(~visible, MASKED)
        found = kernel(q, k, v, scale, additive_mask(visible, dtype) if visible.ndim == 4 else None)
        for part, expected in zip(found, (scores.softmax(-1) @ v.float(), scores.logsumexp(-1)), strict=True):
            if not torch.dist(part.float(), expected) <= _KERNEL_ERROR[dtype] * expected.norm():
                return f"fused attention on {device} is wrong for {name} with heads of width {width}"
    return None
