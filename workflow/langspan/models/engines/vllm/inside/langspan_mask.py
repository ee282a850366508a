"""Applies a `script_mask.TokenMask` to a whole batch. The host never waits for a token."""

from collections.abc import Mapping

import torch
from torch import Tensor

BANNED = -1


class Mask:
    """`job` has the mask's arrays, and each request's `states` after its first `lengths` tokens."""

    def __init__(self, job: Mapping[str, Tensor], vocabulary: int) -> None:
        counts = job["starts"].diff()
        self._targets = counts.new_full((len(counts), vocabulary), BANNED, dtype=torch.int16)
        self._targets[torch.repeat_interleave(counts), job["tokens"]] = job["targets"].short()
        self._states, self._lengths = job["states"], job["lengths"]
        self._batch = self._states[:0]

    def follow(self, requests: Tensor, positions: Tensor, tokens: Tensor) -> None:
        """Take in each request's last token of this step, unless a preempted one reads it a second time."""
        states, lengths = self._states[requests], self._lengths[requests]
        is_new = positions >= lengths
        self._batch = torch.where(is_new, self._targets[states, tokens], states)
        self._states[requests], self._lengths[requests] = self._batch, lengths + is_new

    def apply(self, logits: Tensor) -> Tensor:
        return logits.masked_fill(self._targets[self._batch] == BANNED, -torch.inf)
