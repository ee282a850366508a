"""The check that the fast engine must pass on this device, with this model, before it is used."""

from collections.abc import Sequence
from functools import partial
from random import Random
from typing import Any

import torch
from torch import Tensor

from langspan.data.generation import Decoding
from langspan.edit import DECODE, shift
from langspan.models.core.arms import Editor, checked_arm
from langspan.models.core.hooks import hooked
from langspan.models.core.memory import head_width, out_of_memory
from langspan.models.core.work import Job, TokenRequest
from langspan.models.engines.fast.attention import MASKED, TILE, additive_mask, attend, attend_in_tiles
from langspan.models.engines.fast.blocks import obstacle
from langspan.models.engines.fast.engine import FastEngine

# Relative errors that rounding explains, in one attention call and in a whole network's logits.
_KERNEL_ERROR = {torch.float32: 1e-3, torch.bfloat16: 2e-2}
_LOGIT_ERROR = {torch.float32: 1e-2, torch.bfloat16: 0.25}
_KEYS, _PADDING = 581, 530  # the kernels read up to 512 keys at a time, so a whole tile is masked
_LONG = 2 * TILE  # so many more of both make a long KV cache


def checked_fast_engine(network: Any, sample: Sequence[int]) -> FastEngine | str:
    """The fast engine, or the reason why it cannot be used. `sample` is a short prompt's tokens."""
    if reason := obstacle(network):
        return reason
    try:
        engine = FastEngine(network)
        fault = kernel_fault(network.device, network.dtype, head_width(network.config.get_text_config()))
        return fault or _logit_fault(engine, network, sample) or engine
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
    cases: dict[str, tuple[Any, Tensor, int, Tensor]] = {
        "a shared prefix": (attend, short, 37, columns[:_KEYS] >= 0),
        "causal attention": (
            partial(attend, causal=True),
            short,
            _KEYS,
            columns[:_KEYS] <= columns[:_KEYS, None],
        ),
        "a padded KV cache": (attend, short, 7, padded[..., _LONG:]),
        "a long KV cache": (attend_in_tiles, long, 7, padded),
    }
    for name, (kernel, (q, k, v), queries, visible) in cases.items():
        q = q[:, :, :queries]
        scores = (q.float() @ k.float().mT * scale).masked_fill(~visible, MASKED)
        out, lse = kernel(q, k, v, scale, additive_mask(visible, dtype) if visible.ndim == 4 else None)
        limit = _KERNEL_ERROR[dtype]
        if not (
            _near(out, scores.softmax(-1) @ v.float(), limit) and _near(lse, scores.logsumexp(-1), limit)
        ):
            return f"fused attention on {device} is wrong for {name} with heads of width {width}"
    return None


@torch.inference_mode()
def _logit_fault(engine: FastEngine, network: Any, sample: Sequence[int]) -> str | None:
    """Prefill two cuts of the sample under an edit and decode one step; the network reads it whole."""
    layers, budget = len(engine.blocks), 16 * len(sample)
    block = (layers - 1) // 2
    typical = engine.activations([tuple(sample)], [[len(sample) - 1]], budget)[0, 0, block].float()
    if not typical.isfinite().all():
        return "its activations are not finite on a test prompt"
    vector = torch.randn(len(typical), generator=torch.Generator().manual_seed(0))
    edit = shift(vector * (typical.norm() / vector.norm() / 2), phase="all")
    arm, editor = checked_arm("The self-check", {block: edit}, layers, len(typical)), Editor()

    seen: list[Tensor] = []
    ends = [len(sample) - 4, len(sample) - 2]

    def follow(logits: Tensor, _: Sequence[Random]) -> list[int]:
        seen.append(logits)
        return [sample[end] for end in ends]

    job = Job([tuple(sample[:end]) for end in ends], [arm], Decoding(2), frozenset())
    list(engine.generate(job, [TokenRequest(0, 0, 0), TokenRequest(1, 0, 0)], budget, follow))
    with hooked(network, lambda k, hidden: editor.at_block(arm, k, DECODE, hidden)):
        whole = network(torch.tensor([sample], device=network.device), use_cache=False, logits_to_keep=5)
    if _near(torch.cat(seen), whole.logits[0, [0, 2, 1, 3]], _LOGIT_ERROR[network.dtype]):
        return None
    return "the fast engine's logits differ from the model's own on a test prompt"


def _near(found: Tensor, expected: Tensor, limit: float) -> bool:
    return bool((found.float() - expected.float()).norm() <= limit * expected.float().norm())
