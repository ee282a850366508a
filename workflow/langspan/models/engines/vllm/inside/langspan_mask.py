"""A vLLM logits processor for `script_mask.TokenMask`, whose arrays a request names by their file."""

from functools import cache, lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor
from vllm.v1.sample.logits_processor import AdapterLogitsProcessor


class Mask:
    def __init__(self, file: str) -> None:
        with np.load(file) as stored:
            bounds = stored["starts"][1:-1]
            self.tokens, self.targets = (np.split(stored[name], bounds) for name in ("tokens", "targets"))
        self.banned = cache(self._banned)

    def _banned(self, state: int, width: int, device: torch.device) -> Tensor:
        banned = np.ones(width, bool)
        banned[self.tokens[state]] = False
        return torch.from_numpy(banned).to(device)


load_mask = lru_cache(maxsize=1)(Mask)  # a job has one


class MaskProcessor(AdapterLogitsProcessor):
    def is_argmax_invariant(self) -> bool:
        return False

    def new_req_logits_processor(self, params: Any) -> Any:
        if not (asked := (params.extra_args or {}).get("mask")):
            return None
        mask, state, read = load_mask(asked["file"]), asked["state"], 0

        def masked(output: list[int], logits: Tensor) -> Tensor:
            nonlocal state, read
            for token in output[read:]:
                state = int(mask.targets[state][np.searchsorted(mask.tokens[state], token)])
            read = len(output)
            return logits.masked_fill_(mask.banned(state, len(logits), logits.device), -torch.inf)

        return masked
