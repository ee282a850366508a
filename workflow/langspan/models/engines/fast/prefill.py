"""Prefill, one block at a time for all tokens, so that arms share every block that they agree on.

Prompts lie end to end, their shared prefix once, with no padding, and pass through a block in chunks.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import accumulate, pairwise
from math import ceil
from typing import NamedTuple

import torch
from torch import Tensor

from langspan.models.core.work import Arm, Tokens, batched
from langspan.models.engines.fast.attention import Attended, additive_mask, attend, fold, merge, unfold
from langspan.models.engines.fast.blocks import Blocks

CHUNK_TOKENS = {"cpu": 768, "cuda": 8192}  # enough for full-rate products; on a CPU, few enough for its cache


class _Sequences:
    """Sequences from `start` on that attend in one call: each to itself, and to the first `past` tokens."""

    def __init__(self, start: int, lengths: Sequence[int], past: int, device: torch.device) -> None:
        self.start, self.stop, self.past = start, start + sum(lengths), past
        self._rows, self._padded = len(lengths), None
        if len(set(lengths)) > 1:  # padding on the right needs no mask: causal attention never sees it
            columns, sizes = torch.arange(max(lengths)), torch.tensor(lengths)[:, None]
            self._padded = (sizes.cumsum(dim=0) - sizes + columns % sizes).flatten().to(device)
            self._real = (columns < sizes).flatten().nonzero()[:, 0].to(device)

    def attention(self, q: Tensor, k: Tensor, v: Tensor, cache: Tensor, scale: float) -> Tensor:
        """q, k and v are these sequences'; `cache` (2, K, tokens, D) has all. Gives (tokens, K, G, D)."""
        heads = k.shape[1]
        k, v = (self._batched(x.repeat_interleave(q.shape[1] // heads, dim=1)) for x in (k, v))
        out, lse = (self._packed(x, heads) for x in attend(self._batched(q), k, v, scale, causal=True))
        if not self.past:
            return out
        past = attend(fold(q, heads), cache[:1, :, : self.past], cache[1:, :, : self.past], scale)
        return merge(Attended(out, lse), unfold(past, len(q)))

    def _batched(self, x: Tensor) -> Tensor:
        x = x if self._padded is None else x.index_select(0, self._padded)
        return x.unflatten(0, (self._rows, -1)).transpose(1, 2)

    def _packed(self, x: Tensor, heads: int) -> Tensor:
        x = x.transpose(1, 2).flatten(0, 1)
        return (x if self._padded is None else x.index_select(0, self._real)).unflatten(1, (heads, -1))


class _Chunk:
    """The tokens that pass through a block together. A pick is (a sequence's start, a token of it)."""

    def __init__(self, parts: list[_Sequences], picks: list[tuple[int, int]], device: torch.device) -> None:
        self.parts, self.start, self.stop = parts, parts[0].start, parts[-1].stop
        self._picks = torch.tensor(picks, dtype=torch.long, device=device).reshape(-1, 2)
        self.picked = self._picks[:, 1] - self.start

    def attention(self, q: Tensor, k: Tensor, v: Tensor, cache: Tensor, scale: float) -> Tensor:
        outs = []
        for part in self.parts:
            at = slice(part.start - self.start, part.stop - self.start)
            outs.append(part.attention(q[at], k[at], v[at], cache, scale))
        return outs[0] if len(outs) == 1 else torch.cat(outs)

    def picked_attention(self, cache: Tensor, q: Tensor, _k: Tensor, _v: Tensor, scale: float) -> Tensor:
        """Attention for the picked tokens alone, once the chunk's keys and values are stored."""
        part, heads = self.parts[-1], cache.shape[1]
        columns = torch.arange(part.start, part.stop, device=q.device)
        visible = (self._picks[:, :1] <= columns) & (columns <= self._picks[:, 1:])
        mask = additive_mask(visible.repeat_interleave(q.shape[1] // heads, dim=0), q.dtype)
        folded, own = fold(q, heads), cache[:, :, part.start : part.stop]
        result = unfold(attend(folded, own[:1], own[1:], scale, mask[None, None]), len(q))
        if not part.past:
            return result.out
        past = attend(folded, cache[:1, :, : part.past], cache[1:, :, : part.past], scale)
        return merge(result, unfold(past, len(q)))


class Prefilled(NamedTuple):
    """The prompts after some blocks under `arm`. Nothing here is written to again, so arms can share it.

    Per block, `caches` has the keys and values (2, K, tokens, D), and `prefix_cache` a copy of the prefix's
    keys and of its values (1, K, prefix, D), which outlive them. `hidden` is the last block's output
    by chunk, not yet edited.
    """

    arm: Arm
    hidden: list[Tensor]
    caches: list[Tensor]
    prefix_cache: list[tuple[Tensor, Tensor]]


class _Stored(Exception):
    """Leaves a block once its keys and values are stored."""


class Prefill:
    """Reads prompts that share `prefix` tokens. `picks` index each one's wanted tokens, which lie past it."""

    def __init__(
        self,
        blocks: Blocks,
        prompts: Sequence[Tokens],
        prefix: int,
        picks: Sequence[Sequence[int]],
        budget: int,
        max_rows: int | None = None,
    ) -> None:
        self._blocks, self._prefix, device = blocks, prefix, blocks.device
        self._tokens, self._positions = list(prompts[0][:prefix]), list(range(prefix))
        for prompt in prompts:
            self._tokens += prompt[prefix:]
            self._positions += range(prefix, len(prompt))
        lengths = [len(prompt) - prefix for prompt in prompts]
        self.starts = list(accumulate(lengths[:-1], initial=prefix))

        chunk_tokens = min(CHUNK_TOKENS[device.type], max(budget // 4, 16))
        pieces = ceil(prefix / chunk_tokens)
        cuts = [prefix * i // pieces for i in range(pieces + 1)] if prefix else []
        head = [_Sequences(start, [stop - start], start, device) for start, stop in pairwise(cuts)]
        sizes = [part.stop - part.start for part in head] + lengths
        self._chunks = []
        for run in batched(range(len(sizes)), chunk_tokens, max_rows, sizes.__getitem__):
            parts = [head[i] for i in run if i < pieces]
            rows = [i - pieces for i in run if i >= pieces]
            if rows:
                parts.append(_Sequences(self.starts[rows[0]], [lengths[i] for i in rows], prefix, device))
            picked = [(self.starts[i], self.starts[i] + pick - prefix) for i in rows for pick in picks[i]]
            self._chunks.append(_Chunk(parts, picked, device))
        self._rotations = {chunk: self._embed(chunk)[1] for chunk in self._chunks}
        self._forks: list[Prefilled] = []

    def activations(self) -> Tensor:
        """Unedited block outputs at the picked tokens: (picks, layers, width). Keeps no keys or values."""
        hidden, outputs = [self._embed(chunk)[0] for chunk in self._chunks], []
        for block in range(len(self._blocks) - 1):
            hidden = self._block(block, hidden)[0]
            outputs.append(torch.cat([h[c.picked] for h, c in zip(hidden, self._chunks, strict=True)]))
        return torch.stack([*outputs, *self._block(len(self._blocks) - 1, hidden)[0]], dim=1)

    def run(self, arm: Arm, later: Sequence[Arm] = (), output_start: int | None = None) -> Prefilled:
        """The result after the last block, whose `hidden` is one tensor: the picked tokens'.

        It keeps what the `later` arms share with this one, so in sorted order no block is computed twice.
        The tokens from `output_start` on were generated, so they take the edits of decoding.
        """
        while self._forks and self._forks[-1].arm.fork(arm) < len(self._forks[-1].caches) - 1:
            self._forks.pop()
        if self._forks:
            _, hidden, caches, prefix_cache = self._forks[-1]
        else:
            hidden, caches, prefix_cache = [self._embed(chunk)[0] for chunk in self._chunks], [], []
        forks, prompt = set(map(arm.fork, later)), output_start or len(self._tokens)
        for block in range(len(caches), len(self._blocks)):
            chunks = zip(self._chunks, hidden, strict=True)
            inputs = [arm.by_position(block - 1, h, prompt - chunk.start) for chunk, h in chunks]
            hidden, cache = self._block(block, inputs)
            prefix = cache[:, :, : self._prefix].clone()
            caches, prefix_cache = [*caches, cache], [*prefix_cache, (prefix[:1], prefix[1:])]
            if block in forks:
                self._forks.append(Prefilled(arm, hidden, caches, prefix_cache))
        return Prefilled(arm, hidden, caches, prefix_cache)

    def _embed(self, chunk: _Chunk) -> tuple[Tensor, Tensor]:
        part = slice(chunk.start, chunk.stop)
        return self._blocks.embed(self._tokens[part], self._positions[part])

    def _block(self, block: int, hidden: list[Tensor]) -> tuple[list[Tensor], Tensor]:
        """The block's output and cache. The last block's output is needed at the picks only."""
        last = block == len(self._blocks) - 1
        cache = torch.empty(0)

        def attention(chunk: _Chunk, q: Tensor, k: Tensor, v: Tensor, scale: float) -> Tensor:
            nonlocal cache
            if chunk.start == 0:
                cache = k.new_empty(2, k.shape[1], len(self._tokens), k.shape[2])
            cache[0, :, chunk.start : chunk.stop] = k.transpose(0, 1)
            cache[1, :, chunk.start : chunk.stop] = v.transpose(0, 1)
            if last:
                raise _Stored
            return chunk.attention(q, k, v, cache, scale)

        outputs = []
        for chunk, h in zip(self._chunks, hidden, strict=True):
            rotation = self._rotations[chunk]
            with suppress(_Stored):
                outputs.append(self._blocks.run(block, h, rotation, partial(attention, chunk)))
            if last and len(picked := chunk.picked):
                picked_attention = partial(chunk.picked_attention, cache)
                outputs.append(self._blocks.run(block, h[picked], rotation[:, picked], picked_attention))
        return [torch.cat(outputs)] if last else outputs, cache
