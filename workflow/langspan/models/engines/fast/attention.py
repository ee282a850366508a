"""Fused attention over part of the keys, and the exact merge of two parts by their log-sum-exp.

Shapes: H query heads, K key-value heads, G = H / K, D the head's width.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

MASKED = -1e30  # finite, so that a kernel's tile of nothing but padding gives no NaN
ALIGNMENT = 16  # CUDA kernels want a mask's rows this many elements apart
TILE = 1024

# What a block calls: q (tokens, H, D), keys and values (tokens, K, D), the scale → the output (tokens, ...)
Attention = Callable[[Tensor, Tensor, Tensor, float], Tensor]


class Attended(NamedTuple):
    """The output (..., D) over some keys, and the log-sum-exp (...) of their scores."""

    out: Tensor
    lse: Tensor


def attend(
    q: Tensor, k: Tensor, v: Tensor, scale: float, mask: Tensor | None = None, causal: bool = False
) -> Attended:
    """All are (batch, heads, tokens, D). These are SDPA's kernels; SDPA discards the log-sum-exp."""
    aten = torch.ops.aten
    if q.device.type == "cpu":
        out, lse = aten._scaled_dot_product_flash_attention_for_cpu.default(
            q, k, v, 0.0, causal, attn_mask=mask, scale=scale
        )
    elif mask is None and q.dtype == torch.bfloat16 and _has_flash(q.device):
        out, lse, *_ = aten._scaled_dot_product_flash_attention.default(q, k, v, 0.0, causal, scale=scale)
    else:
        bias = None if mask is None else mask.expand(*q.shape[:3], k.shape[2])
        out, lse, *_ = aten._scaled_dot_product_efficient_attention.default(
            q, k, v, bias, True, 0.0, causal, scale=scale
        )
        lse = lse[..., : q.shape[2]]  # this kernel pads it
    return Attended(out, lse)


def attend_in_tiles(q: Tensor, k: Tensor, v: Tensor, scale: float, mask: Tensor) -> Attended:
    """`attend` for few queries and over `TILE` keys, as in flash decoding. `mask` is (batch, 1, 1, keys).

    Each tile of keys is given to the kernel as a head of its own, so that all tiles run side by side.
    """
    batch, heads, keys = k.shape[:3]
    tiles = (keys - 1) // TILE
    cut = tiles * TILE

    def tiled(x: Tensor) -> Tensor:
        return x[:, :, :cut].flatten(0, 1).unflatten(1, (tiles, TILE))

    queries = q.flatten(0, 1)[:, None].repeat(1, tiles, 1, 1)
    masks = mask[..., :cut].repeat(1, heads, 1, 1).view(batch * heads, tiles, 1, TILE)
    parts = attend(queries, tiled(k), tiled(v), scale, masks)
    rest = attend(q, k[:, :, cut:], v[:, :, cut:], scale, mask[..., cut:])
    out, lse = (
        torch.cat([part.unflatten(0, (batch, heads)), last[:, :, None]], dim=2)
        for part, last in zip(parts, rest, strict=True)
    )
    return Attended((out * lse.softmax(dim=2)[..., None]).sum(dim=2).to(q.dtype), lse.logsumexp(dim=2))


def _has_flash(device: torch.device) -> bool:
    return device.type == "cuda" and torch.cuda.get_device_capability(device) >= (8, 0)


def additive_mask(visible: Tensor, dtype: torch.dtype) -> Tensor:
    """0 where `visible` (..., keys) is true, in aligned storage."""
    keys = visible.shape[-1]
    mask = torch.zeros(*visible.shape[:-1], keys + -keys % ALIGNMENT, dtype=dtype, device=visible.device)
    return mask[..., :keys].masked_fill_(~visible, MASKED)


def fold(q: Tensor, kv_heads: int) -> Tensor:
    """(tokens, H, D) → (1, K, tokens · G, D): the heads that share keys read them once, as more queries."""
    return q.unflatten(1, (kv_heads, -1)).transpose(0, 1).flatten(1, 2)[None]


def unfold(folded: Attended, tokens: int) -> Attended:
    """Back to (tokens, K, G, D) and (tokens, K, G)."""
    out, lse = (x[0].unflatten(1, (tokens, -1)).transpose(0, 1) for x in folded)
    return Attended(out, lse)


def merge(one: Attended, other: Attended) -> Tensor:
    """What attention over both sets of keys gives."""
    share = torch.sigmoid(other.lse - one.lse)[..., None]
    return torch.lerp(one.out.float(), other.out.float(), share).to(one.out.dtype)
