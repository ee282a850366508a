"""The check that the fast engine must pass on this device, with this model, before it is used."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from langspan.data.generation import Decoding
from langspan.errors import InputError
from langspan.models.core import proof
from langspan.models.core.memory import head_width, out_of_memory
from langspan.models.core.work import Job, TokenRequest
from langspan.models.engines.fast.attention import MASKED, TILE, additive_mask, attend, attend_in_tiles
from langspan.models.engines.fast.blocks import obstacle
from langspan.models.engines.fast.engine import FastEngine
from langspan.models.engines.fast.kv_cache import Scheduled

_KERNEL_ERROR = {torch.float32: 1e-3, torch.bfloat16: 2e-2}  # that rounding explains in one attention call
NO_LIMIT = 2**30  # as a budget of tokens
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


def _logit_fault(engine: FastEngine, network: Any, sample: Sequence[int]) -> str | None:
    """The proof. A longer prompt shares its batch, so that it has a shared prefix and padding too."""
    expected = proof.reference(network, sample, [(len(engine.blocks) - 1) // 2])
    job = Job([tuple(sample), (*sample[:-4], *sample)], expected.arms, Decoding(proof.STEPS), frozenset())
    proven, beside = ([TokenRequest(prompt, arm, 0) for arm in range(len(job.arms))] for prompt in (0, 1))
    seen = defaultdict(list)

    def follow(logits: Tensor, rows: Sequence[Scheduled]) -> list[int]:
        for row, watched in zip(rows, logits[:, expected.watched].tolist(), strict=True):
            seen[row.request].append(watched)
        return [sample[-1]] * len(rows)

    list(engine.generate(job, proven + beside, NO_LIMIT, follow))
    return expected.fault(np.array([seen[request] for request in proven]))


def _near(found: Tensor, expected: Tensor, limit: float) -> bool:
    return bool((found.float() - expected.float()).norm() <= limit * expected.float().norm())
