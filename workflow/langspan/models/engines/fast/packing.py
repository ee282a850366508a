"""Lays prompts out for chunked prefill: end to end, their shared prefix once, with no padding."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from math import ceil

import torch
from torch import Tensor

from langspan.models.core.work import Tokens, batched
from langspan.models.engines.fast.attention import Attended, additive_mask, attend, fold, merge, unfold


class _Sequences:
    """Sequences from `start` on that attend in one call: each to itself, and to the first `past` tokens."""

    def __init__(self, start: int, lengths: Sequence[int], past: int, device: torch.device) -> None:
        self.start, self.stop, self.past = start, start + sum(lengths), past
        self.starts = list(accumulate(lengths[:-1], initial=start))
        self._rows, self._padded = len(lengths), None
        if len(set(lengths)) > 1:  # padding on the right needs no mask: causal attention never sees it
            columns, sizes = torch.arange(max(lengths)), torch.tensor(lengths)[:, None]
            self._padded = (torch.tensor(self.starts)[:, None] - start + columns % sizes).flatten().to(device)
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


class Chunk:
    """The tokens that pass through a block together. A pick is (a sequence's start, a token of it)."""

    def __init__(self, parts: list[_Sequences], picks: list[tuple[int, int]], device: torch.device) -> None:
        self.parts, self.start, self.stop = parts, parts[0].start, parts[-1].stop
        self._picks = torch.tensor(picks, dtype=torch.long, device=device).reshape(-1, 2)
        self.picked = self._picks[:, 1] - self.start

    def store(self, k: Tensor, v: Tensor, cache: Tensor) -> None:
        cache[0, :, self.start : self.stop] = k.transpose(0, 1)
        cache[1, :, self.start : self.stop] = v.transpose(0, 1)

    def attention(self, q: Tensor, k: Tensor, v: Tensor, cache: Tensor, scale: float) -> Tensor:
        outs = []
        for part in self.parts:
            at = slice(part.start - self.start, part.stop - self.start)
            outs.append(part.attention(q[at], k[at], v[at], cache, scale))
        return outs[0] if len(outs) == 1 else torch.cat(outs)

    def picked_attention(self, q: Tensor, cache: Tensor, scale: float) -> Tensor:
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


class PackedPrompts:
    """Prompts that share `prefix` tokens, cut into chunks. `picks` index each one's wanted tokens past it."""

    def __init__(
        self,
        prompts: Sequence[Tokens],
        prefix: int,
        picks: Sequence[Sequence[int]],
        chunk_tokens: int,
        max_rows: int | None,
        device: torch.device,
    ) -> None:
        self.prefix = prefix
        self.lengths = [len(prompt) - prefix for prompt in prompts]
        self.starts = list(accumulate(self.lengths[:-1], initial=prefix))
        self.tokens = [*prompts[0][:prefix], *(token for prompt in prompts for token in prompt[prefix:])]
        self.positions = [*range(prefix), *(i for prompt in prompts for i in range(prefix, len(prompt)))]

        pieces = ceil(prefix / chunk_tokens)
        cuts = [prefix * i // pieces for i in range(pieces + 1)] if prefix else []
        head = [_Sequences(start, [stop - start], start, device) for start, stop in pairwise(cuts)]
        sizes = [part.stop - part.start for part in head] + self.lengths
        self.chunks = []
        for run in batched(range(len(sizes)), sizes.__getitem__, chunk_tokens, max_rows):
            parts = [head[i] for i in run if i < pieces]
            rows = [i - pieces for i in run if i >= pieces]
            if rows:
                parts.append(
                    _Sequences(self.starts[rows[0]], [self.lengths[i] for i in rows], prefix, device)
                )
            picked = [(self.starts[i], self.starts[i] + pick - prefix) for i in rows for pick in picks[i]]
            self.chunks.append(Chunk(parts, picked, device))
