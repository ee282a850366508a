"""Stored activations, read one layer at a time.

A dump is one safetensors file per model, corpus and language. The tensor `<position>/<block>` is
(problems, width), in the model's dtype. Every dump has the position `last`, the final prompt token;
where the template opens a reasoning block it also has `before_think`, the token before that prefix.
"""

from collections.abc import Sequence

import numpy as np

from langspan.storage import Arrays, PathLike

LAST, BEFORE_THINK = "last", "before_think"


class Activations:
    """The dumps of one model on one parallel corpus, a file per language."""

    def __init__(self, paths: Sequence[PathLike]) -> None:
        self._files = [Arrays(path) for path in paths]
        self.positions = [p for p in (LAST, BEFORE_THINK) if f"{p}/0" in self._files[0]]
        self.layers = len(self._files[0]) // len(self.positions)

    def layer(self, block: int, position: str = LAST) -> np.ndarray:
        """float32 (languages, problems, width)."""
        return np.stack([file[f"{position}/{block}"] for file in self._files], dtype=np.float32)

    def depth(self, block: int) -> float:
        return block / max(self.layers - 1, 1)
