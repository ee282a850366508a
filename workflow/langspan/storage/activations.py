"""Stored activations, read one layer at a time, and a model's store of them, which nothing leaves.

A *dump* is one safetensors file per model, corpus and language. The tensor `<position>/<block>` is
(problems, width), in the model's dtype. Every dump has the position `last`, the final prompt token;
where the template opens a reasoning block it also has `before_think`, the token before that prefix.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from langspan.storage import Arrays, PathLike, write_arrays, write_text
from langspan.storage.digests import digest
from langspan.storage.provenance import made_from
from langspan.storage.store import damaged

LAST, BEFORE_THINK = "last", "before_think"


class Activations:
    """The dumps of one model on one parallel corpus, a file per language.

    Give `prompts`, by language, where translations can be identical (a bare formula). Their activations
    differ by the rounding of their batches, and would pass for a translation vector: they are made equal.
    """

    def __init__(self, paths: Sequence[PathLike], prompts: Iterable[Sequence[str]] = ()) -> None:
        self._twins = [
            (language, problem, texts.index(text))
            for problem, texts in enumerate(zip(*prompts, strict=True))
            for language, text in enumerate(texts)
            if texts.index(text) != language
        ]
        self._files = [Arrays(path) for path in paths]
        self.positions = [p for p in (LAST, BEFORE_THINK) if f"{p}/0" in self._files[0]]
        self.layers = len(self._files[0]) // len(self.positions)

    def layer(self, block: int, position: str = LAST) -> np.ndarray:
        """float32 (languages, problems, width)."""
        layer = np.stack([file[f"{position}/{block}"] for file in self._files], dtype=np.float32)
        for language, problem, first in self._twins:
            layer[language, problem] = layer[first, problem]
        return layer

    def share(self, part: int, parts: int) -> list[tuple[str, int]]:
        """The (position, block) pairs that fall to one of `parts` jobs."""
        return [(position, block) for position in self.positions for block in range(part, self.layers, parts)]

    def depth(self, block: int) -> float:
        return block / max(self.layers - 1, 1)


class DumpStore:
    """A folder of dumps. A study's `activations/` holds hard links to them, so they take no further disk."""

    def __init__(self, store: Path, folder: str) -> None:
        self.folder, self._folder = folder, store / folder

    def path(self, prompts: Sequence[str]) -> Path:
        """Where the dump of exactly these prompts belongs."""
        return self._folder / f"{digest(prompts)}.safetensors"

    def place(self, prompts: Sequence[str]) -> dict[str, Any]:
        """For an output's record: where that is within the store, and what the dump's rows are."""
        return {"file": f"{self.folder}/{self.path(prompts).name}", "prompts": list(map(digest, prompts))}

    def expect(self, prompts: Sequence[str]) -> Path:
        """`path`, with a note of the rows' prompts beside it. The dump counts from the moment it is there."""
        write_text(json.dumps(list(map(digest, prompts))), self.path(prompts).with_suffix(".json"))
        return self.path(prompts)

    def _rows(self) -> dict[str, tuple[Path, int]]:
        """A prompt's digest → the newest dump that has it, and its row there."""
        dumps = sorted(self._folder.glob("[!.]*.safetensors"), key=lambda file: file.stat().st_mtime_ns)
        return {
            prompt: (dump, row)
            for dump in dumps
            if (note := dump.with_suffix(".json")).exists() and not (damaged(dump) or damaged(note))
            for row, prompt in enumerate(json.loads(note.read_bytes()))
        }

    def missing(self, prompts: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
        """For each language, the prompts that no dump has."""
        rows = self._rows()
        absent = {code: [text for text in own if digest(text) not in rows] for code, own in prompts.items()}
        return {code: texts for code, texts in absent.items() if texts}

    def gather(self, prompts: Sequence[str], made_by: Mapping[str, Any]) -> Path:
        """The dump of exactly these prompts, put together from the rows of others if it is not there."""
        if not self.path(prompts).exists():
            rows = self._rows()
            places = [rows[digest(prompt)] for prompt in prompts]
            dumps = {path: Arrays(path) for path in dict.fromkeys(path for path, _ in places)}
            arrays = {}
            for name in dumps[places[0][0]]:
                read = {path: dump[name] for path, dump in dumps.items()}
                arrays[name] = np.stack([read[path][row] for path, row in places])  # in the widest dtype
            write_arrays(arrays, self.expect(prompts), made_from({**made_by, "ran": []}, dumps))
        return self.path(prompts)
