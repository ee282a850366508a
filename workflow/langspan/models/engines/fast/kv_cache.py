"""The KV cache of running requests' own tokens: those after the prefix that they share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from langspan.models.core.work import TokenRequest
from langspan.models.engines.fast.attention import Attended, additive_mask, attend, attend_in_tiles

GROWTH = 128  # a KV cache grows by this many tokens a request at a time
# A CUDA kernel walks one head's keys in order, so a few long requests would leave most of the GPU idle.
# From this many keys on, `attend_in_tiles` is used. A CPU has too few cores to gain by it.
TILED_FROM = {"cpu": torch.inf, "cuda": 4096}


@dataclass(eq=False)
class Scheduled:
    """A request in the scheduler: prompt `member` of prefix group `group`, and where its tokens are.

    Its prompt has `own` tokens after `prefix` shared ones. `cached` of its own tokens, the output's
    included, are in a KV cache, and at most `limit` ever will be. `prefix_cache` has, per block, the
    prefix's keys and values.
    """

    request: TokenRequest
    group: int
    member: int
    prefix: int
    own: int
    limit: int
    cached: int = 0
    prefix_cache: Sequence[tuple[Tensor, Tensor]] = ()

    @property
    def prefill_key(self) -> tuple[int, int]:
        """Requests with the same key are prefilled together, and read the same prefix cache."""
        return self.group, self.request.arm


def by_length(requests: list[Scheduled], call_tokens: float) -> list[list[Scheduled]]:
    """Split requests, each part in their order, wherever that saves more padding than `call_tokens`."""
    lengths = sorted(r.cached for r in requests)
    saving, cut = max(((i + 1) * (lengths[-1] - length), length) for i, length in enumerate(lengths))
    if saving <= call_tokens:
        return [requests]
    short, long = [r for r in requests if r.cached <= cut], [r for r in requests if r.cached > cut]
    return by_length(short, call_tokens) + by_length(long, call_tokens)


class KVCache:
    """Keys and values of requests of like length, which attend in one call.

    Each block has a tensor (2, slots, K, capacity, D). It is filled up to column `width`, and padded on
    the left so that all requests write the same column.
    """

    def __init__(self, requests: list[Scheduled]) -> None:
        self.requests, self.slots = requests, len(requests)
        self.width, self.capacity = self.longest(), self.next_capacity()
        self._tensors: list[Tensor] = []
        self._mask: Tensor | None = None

    def longest(self) -> int:
        return max(r.cached for r in self.requests)

    def next_capacity(self) -> int:
        return self.longest() + min(GROWTH, max(r.limit - r.cached for r in self.requests))

    def fill(self, starts: Mapping[Scheduled, int], prefilled: Sequence[Tensor]) -> None:
        """Copy in the tokens of those requests, neighbours here, that have `starts` in a prefill's cache."""
        slots = [slot for slot, r in enumerate(self.requests) if r in starts]
        if not slots:
            return
        extents = [(starts[self.requests[i]], self.requests[i].cached) for i in slots]
        first, length = torch.tensor(extents).T[..., None]
        offsets = (length - torch.arange(self.width, 0, -1)).clamp(min=0)  # padding repeats the first token
        index = (first + offsets).flatten().to(prefilled[0].device)
        if not self._tensors:
            self._tensors = [
                x.new_empty(2, self.slots, x.shape[1], self.capacity, x.shape[3]) for x in prefilled
            ]
        for target, source in zip(self._tensors, prefilled, strict=True):
            rows = source.index_select(2, index).unflatten(2, (len(slots), -1)).transpose(1, 2)
            target[:, slots[0] : slots[-1] + 1, :, : self.width] = rows

    def keep(self, staying: Sequence[bool]) -> None:
        """Drop requests. The last ones move into the gaps, so that few are copied."""
        count = sum(staying)
        if count == len(self.requests):
            return
        gaps = [i for i in range(count) if not staying[i]]
        movers = [i for i in range(count, len(self.requests)) if staying[i]]
        for gap, mover in zip(gaps, movers, strict=True):
            self.requests[gap] = self.requests[mover]
        del self.requests[count:]
        if gaps and self._tensors:
            to, source = torch.tensor([gaps, movers], device=self._tensors[0].device)
            for tensor in self._tensors:
                tensor[:, to, :, : self.width] = tensor[:, source, :, : self.width]
        self._mask = None

    def resize(self, *others: "KVCache") -> None:
        """Free the slots of requests that left, make room for the next tokens, and take `others` in."""
        sources = [(c._tensors, len(c.requests), c.width - c.longest(), c.width) for c in (self, *others)]
        self.requests = [r for cache in (self, *others) for r in cache.requests]
        self.slots, self.width, self.capacity = len(self.requests), self.longest(), self.next_capacity()
        for block, old in enumerate(self._tensors):
            new, slot = old.new_empty(2, self.slots, old.shape[2], self.capacity, old.shape[4]), 0
            for tensors, count, start, stop in sources:
                rows, padding = new[:, slot : slot + count], self.width - (stop - start)
                rows[:, :, :, :padding] = 0  # masked, but it must be finite
                rows[:, :, :, padding : self.width] = tensors[block][:, :count, :, start:stop]
                tensors[block], slot = new, slot + count  # frees the old one now
        self._mask = None

    def advance(self) -> None:
        """Open the next column."""
        self.width += 1
        for r in self.requests:
            r.cached += 1

    def attention(self, block: int, q: Tensor, kv: Tensor, scale: float) -> Attended:
        """Store the new token's `kv` (2, rows, K, D), and attend with `q` (rows, K, G, D) to own tokens."""
        if self._mask is None:
            starts = torch.tensor([self.width - r.cached for r in self.requests], device=q.device)
            visible = torch.arange(self.capacity, device=q.device) >= starts[:, None, None, None]
            self._mask = additive_mask(visible, q.dtype)
        cache = self._tensors[block].narrow(1, 0, len(self.requests)).narrow(3, 0, self.width)
        cache.select(3, -1).copy_(kv)
        keys, values = cache.unbind()
        kernel = attend if self.width < TILED_FROM[q.device.type] else attend_in_tiles
        return kernel(q, keys, values, scale, self._mask.narrow(3, 0, self.width))
