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

_TYPE_NAMES = {"float32": "F32", "bfloat16": "BF16"}  # safetensors'


def write_piece(outputs: Tensor, positions: Sequence[str], path: Path) -> None:
    """Store (prompts, positions, layers, width) as a small dump of its own."""
    if outputs.dtype == torch.bfloat16:
        import ml_dtypes  # slow to load

        array = outputs.view(torch.int16).numpy().view(ml_dtypes.bfloat16)
    else:
        array = outputs.numpy()
    blocks = range(array.shape[2])
    write_arrays({f"{p}/{k}": array[:, i, k] for i, p in enumerate(positions) for k in blocks}, path, {})


def piece_rows(piece: Path) -> int:
    return len(Arrays(piece)[f"{LAST}/0"])


def join_pieces(pieces: Sequence[Path], path: PathLike, made_by: Mapping[str, Any]) -> None:
    """Concatenate the pieces' rows. safetensors' own writer would need the whole dump in memory."""
    sources = [Arrays(piece) for piece in pieces]
    names, rows, first = list(sources[0]), sum(map(piece_rows, pieces)), sources[0][f"{LAST}/0"]
    width, dtype = first.shape[1], _TYPE_NAMES[first.dtype.name]
    size = rows * width * first.itemsize
    entries = {
        name: {"dtype": dtype, "shape": [rows, width], "data_offsets": [i * size, (i + 1) * size]}
        for i, name in enumerate(names)
    }
    header = json.dumps({"__metadata__": stamp(made_by), **entries}).encode()
    header += b" " * (-len(header) % 8)
    with atomic(path) as scratch, scratch.open("wb") as target:
        target.write(struct.pack("<Q", len(header)) + header)
        for name in names:
            for stored in sources:
                target.write(stored[name].tobytes())
