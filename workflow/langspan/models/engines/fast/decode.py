"""A decoding step for requests of any arms and prefixes, which share every matrix product."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import cast

import torch
from more_itertools import map_reduce
from torch import Tensor

from langspan.edit import DECODE, Edit
from langspan.models.core.work import Arm
from langspan.models.engines.fast.attention import Attended, attend, fold, merge, unfold
from langspan.models.engines.fast.blocks import Blocks
from langspan.models.engines.fast.kv_cache import KVCache


class DecodeStep:
    """One decoding step for all running requests. Rebuilt when a request joins or ends."""

    def __init__(self, blocks: Blocks, caches: Sequence[KVCache], arms: Sequence[Arm]) -> None:
        self._blocks, self._caches = blocks, list(caches)
        self.requests = [r for cache in caches for r in cache.requests]
        self._sizes = [len(cache.requests) for cache in caches]
        rows_of = map_reduce(range(len(self.requests)), lambda row: self.requests[row].request.arm)
        self._edits = [list(_edits_at(block, arms, rows_of, blocks.device)) for block in range(len(blocks))]

        # In this order, the requests that read the same prefix cache are neighbours at every block.
        order = sorted(range(len(self.requests)), key=lambda i: self.requests[i].prefill_key)
        self._order = None if order == sorted(order) else torch.tensor(order, device=blocks.device)
        self._undo = None if self._order is None else self._order.argsort()
        self._readers: list[list[tuple[int, Tensor, Tensor]]] = []
        for block in range(len(blocks)):
            prefixes = (self.requests[i].prefix_cache[block] for i in order)
            same = [list(run) for _, run in groupby(prefixes, id)]
            self._readers.append([(len(run), *run[0]) for run in same])

    def logits(self) -> Tensor:
        """Feed each request its newest token, for which the KV caches have opened a column."""
        hidden, rotation = self._blocks.embed(
            [r.request.output[-1] for r in self.requests], [r.prefix + r.cached - 1 for r in self.requests]
        )
        for block in range(len(self._blocks)):
            hidden = self._blocks.run(block, hidden, rotation, partial(self._attention, block))
            for arm, rows, strengths in self._edits[block]:
                hidden[rows] = arm.at_block(block, DECODE, hidden[rows], strengths)
        return self._blocks.logits(hidden)

    def _attention(self, block: int, q: Tensor, k: Tensor, v: Tensor, scale: float) -> Tensor:
        rows, heads, width = k.shape
        grouped = q.contiguous().view(rows, heads, -1, width).split_with_sizes(self._sizes)
        kv = torch.stack((k, v)).split_with_sizes(self._sizes, dim=1)
        own = [c.attention(block, grouped[i], kv[i], scale) for i, c in enumerate(self._caches)]

        readers = self._readers[block]
        folded = fold(_rows(q, self._order), heads)
        queries = folded.split_with_sizes([count * grouped[0].shape[2] for count, _, _ in readers], dim=2)
        parts = [
            attend(part, keys, values, scale) if keys.shape[2] else _nothing(part)
            for part, (_, keys, values) in zip(queries, readers, strict=True)
        ]
        out, lse = (_rows(x, self._undo) for x in unfold(_joined(parts, 2), rows))
        return merge(_joined(own, 0), Attended(out, lse))


def _edits_at(
    block: int, arms: Sequence[Arm], rows_of: Mapping[int, list[int]], device: torch.device
) -> Iterator[tuple[Arm, Tensor, Tensor]]:
    """An arm for each of the block's edits of decoding, with its rows and their strengths at any scale."""
    # A function as an edit takes the plain engine.
    edits = {arm: cast(Edit, arms[arm].edits[block]) for arm in rows_of if arms[arm].decode[block]}
    by_arrays = map_reduce(edits, lambda arm: tuple(map(id, edits[arm].arrays)))
    for alike in by_arrays.values():
        rows = [row for arm in alike for row in rows_of[arm]]
        strengths = [[float(edits[arm].strength)] for arm in alike for _ in rows_of[arm]]
        yield arms[alike[0]], torch.tensor(rows, device=device), torch.tensor(strengths, device=device)


def _rows(x: Tensor, order: Tensor | None) -> Tensor:
    return x if order is None else x.index_select(0, order)


def _nothing(q: Tensor) -> Attended:
    """Attention to an empty prefix, which has no share in a merge."""
    return Attended(torch.zeros_like(q), q.new_full(q.shape[:-1], -torch.inf, dtype=torch.float32))


def _joined(parts: list[Attended], dim: int) -> Attended:
    if len(parts) == 1:
        return parts[0]
    outs, lses = zip(*parts, strict=True)
    return Attended(torch.cat(outs, dim), torch.cat(lses, dim))
