"""Writes a dump (one language's file of activations) from its batches, holding one layer of one at a time."""

import json
import struct
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from langspan.storage import Arrays, PathLike, atomic, stamp, write_arrays
from langspan.storage.activations import LAST
from langspan.storage.progress import Progress

_TYPE_NAMES = {"float32": "F32", "bfloat16": "BF16"}  # safetensors'


class Dump:
    """A dump in the making. Each batch is a small dump of its own in `progress`, where a retry finds it.

    In bfloat16 a result depends on its batch. So the token `budget` is saved too: a retry then cuts the very
    same batches, whatever memory it finds.
    """

    def __init__(self, progress: Progress, positions: Sequence[str]) -> None:
        self._progress, self._positions = progress, positions
        self.rows, self.budget = 0, progress.load("budget")
        self._pieces: list[Arrays] = []
        while self._next_piece().exists():
            self._take_piece()

    def add(self, outputs: Tensor, budget: int) -> None:
        """Keep the next batch: (prompts, positions, layers, width)."""
        array = outputs.float().numpy()
        if outputs.dtype == torch.bfloat16:
            import ml_dtypes  # slow to load

            array = array.astype(ml_dtypes.bfloat16)
        blocks = range(array.shape[2])
        named = {f"{p}/{k}": array[:, i, k] for i, p in enumerate(self._positions) for k in blocks}
        self._progress.save("budget", budget)
        write_arrays(named, self._next_piece(), {})
        self._take_piece()

    def write(self, path: PathLike, made_by: Mapping[str, Any]) -> None:
        """Concatenate the pieces' rows. safetensors' own writer would need the whole dump in memory."""
        names, row = list(self._pieces[0]), self._pieces[0][f"{LAST}/0"][0]
        dtype, shape, size = _TYPE_NAMES[row.dtype.name], [self.rows, len(row)], self.rows * row.nbytes
        entries = {
            name: {"dtype": dtype, "shape": shape, "data_offsets": [i * size, (i + 1) * size]}
            for i, name in enumerate(names)
        }
        header = json.dumps({"__metadata__": stamp(made_by), **entries}).encode()
        header += b" " * (-len(header) % 8)
        with atomic(path) as scratch, scratch.open("wb") as target:
            target.write(struct.pack("<Q", len(header)) + header)
            for name in names:
                for piece in self._pieces:
                    target.write(piece[name].tobytes())

    def _next_piece(self) -> Path:
        return self._progress.folder / f"from-{self.rows}.safetensors"

    def _take_piece(self) -> None:
        self._pieces.append(Arrays(self._next_piece()))
        self.rows += len(self._pieces[-1][f"{LAST}/0"])
