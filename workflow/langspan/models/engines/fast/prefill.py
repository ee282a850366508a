"""Prefill, one block at a time for all tokens, so that arms share every block that they agree on."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from langspan.models.core.arms import Arm, Editor
from langspan.models.engines.fast.blocks import Blocks
from langspan.models.engines.fast.packing import Chunk, PackedPrompts


class Prefilled(NamedTuple):
    """Packed prompts after some blocks under `arm`. Nothing here is written to again, so arms can share it.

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
    """The prefill of packed prompts under `arms`. In sorted order, no shared block is computed twice."""

    def __init__(self, blocks: Blocks, packed: PackedPrompts, arms: Sequence[Arm] = ()) -> None:
        self.packed, self._blocks, self._arms = packed, blocks, arms
        self._forks: list[Prefilled] = []
        self._rotations = {chunk: self._embed(chunk)[1] for chunk in packed.chunks}

    def activations(self) -> Tensor:
        """Unedited block outputs at the picked tokens: (picks, layers, width). Keeps no keys or values."""
        hidden, outputs = [self._embed(chunk)[0] for chunk in self.packed.chunks], []
        for block in range(len(self._blocks) - 1):
            hidden = self._block(block, hidden)[0]
            outputs.append(torch.cat([h[c.picked] for h, c in zip(hidden, self.packed.chunks, strict=True)]))
        return torch.stack([*outputs, *self._block(len(self._blocks) - 1, hidden)[0]], dim=1)

    def run(self, arm: Arm, output_start: int | None = None) -> Prefilled:
        """The result after the last block, whose `hidden` is one tensor: the picked tokens'.

        The tokens from `output_start` on were generated, so they take the edits of decoding.
        """
        editor, prompt = Editor(), output_start or len(self.packed.tokens)
        while self._forks and self._forks[-1].arm.fork(arm) < len(self._forks[-1].caches) - 1:
            self._forks.pop()
        if self._forks:
            _, hidden, caches, prefix_cache = self._forks[-1]
        else:
            hidden, caches, prefix_cache = [self._embed(chunk)[0] for chunk in self.packed.chunks], [], []
        forks = {arm.fork(other) for other in self._arms if other > arm}
        for block in range(len(caches), len(self._blocks)):
            chunks = zip(self.packed.chunks, hidden, strict=True)
            inputs = [editor.by_position(arm, block - 1, h, prompt - chunk.start) for chunk, h in chunks]
            hidden, cache = self._block(block, inputs)
            prefix = cache[:, :, : self.packed.prefix].clone()
            caches, prefix_cache = [*caches, cache], [*prefix_cache, (prefix[:1], prefix[1:])]
            if block in forks:
                self._forks.append(Prefilled(arm, hidden, caches, prefix_cache))
        return Prefilled(arm, hidden, caches, prefix_cache)

    def _embed(self, chunk: Chunk) -> tuple[Tensor, Tensor]:
        part = slice(chunk.start, chunk.stop)
        return self._blocks.embed(self.packed.tokens[part], self.packed.positions[part])

    def _block(self, block: int, hidden: list[Tensor]) -> tuple[list[Tensor], Tensor]:
        """The block's output and cache. The last block's output is needed at the picks only."""
        last = block == len(self._blocks) - 1
        cache = torch.empty(0)

        def attention(chunk: Chunk, q: Tensor, k: Tensor, v: Tensor, scale: float) -> Tensor:
            nonlocal cache
            if chunk.start == 0:
                cache = k.new_empty(2, k.shape[1], len(self.packed.tokens), k.shape[2])
            chunk.store(k, v, cache)
            if last:
                raise _Stored
            return chunk.attention(q, k, v, cache, scale)

        def picked_attention(chunk: Chunk, q: Tensor, _k: Tensor, _v: Tensor, scale: float) -> Tensor:
            return chunk.picked_attention(q, cache, scale)

        outputs = []
        for chunk, h in zip(self.packed.chunks, hidden, strict=True):
            rotation = self._rotations[chunk]
            with suppress(_Stored):
                outputs.append(self._blocks.run(block, h, rotation, partial(attention, chunk)))
            if last and len(picked := chunk.picked):
                rotation = rotation[:, picked]
                outputs.append(self._blocks.run(block, h[picked], rotation, partial(picked_attention, chunk)))
        return [torch.cat(outputs)] if last else outputs, cache
