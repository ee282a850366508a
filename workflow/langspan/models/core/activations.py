"""Reads each block's output for many prompts: into memory, or into files that survive a killed job."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from langspan.data.generation import Prompt, Request
from langspan.errors import InputError
from langspan.models.core.dumps import join_pieces, write_piece
from langspan.models.core.resume import Batch, run_batches
from langspan.models.core.session import Session
from langspan.models.core.work import batched, digest_of
from langspan.storage import PathLike
from langspan.storage.activations import BEFORE_THINK, LAST
from langspan.storage.progress import Progress
from langspan.terminal import progress_bar

DUMP_PROMPTS = 256  # a dump holds the activations of this many prompts at most
_bar = partial(progress_bar, smoothing=0)


def activations(session: Session, prompts: Sequence[Prompt]) -> np.ndarray:
    """float32 (prompts, layers, width) at the last prompt token, in memory."""
    reader = _Reader(session, prompts, "Prompt", [LAST])
    result = np.empty((len(prompts), session.layers, session.width), dtype=np.float32)
    with _bar(total=len(prompts), desc="Activations", unit="prompt") as bar:
        for batch, outputs in run_batches(range(len(prompts)), reader.batches, session.budget()):
            result[batch] = outputs[:, 0].float().numpy()
            bar.update(len(batch))
    return result


def dump_activations(
    session: Session,
    prompts: Mapping[str, Sequence[str]],
    paths: Mapping[str, PathLike],
    progress_folder: PathLike,
    made_by: Mapping[str, Any],
) -> None:
    """Write each language's dump, in the format of `storage.activations`."""
    readers = {}
    for language, texts in prompts.items():
        if not texts:
            raise InputError(f"There are no prompts in {language} to dump activations of.")
        positions = [LAST, BEFORE_THINK] if session.tokenizer.opens_reasoning(texts[0]) else [LAST]
        readers[language] = _Reader(session, texts, f"Language {language}, problem", positions)

    with _bar(total=sum(map(len, prompts.values())), desc="Activations", unit="prompt") as bar:
        for language, reader in readers.items():
            settings = {"model": session.settings(), "prompts": reader.digest, "positions": reader.positions}
            progress = Progress(Path(progress_folder) / language, settings)
            plan = partial(reader.stored_batches, progress.folder)
            pieces = []
            for batch, name in run_batches(range(len(reader.texts)), plan, session.budget(), progress):
                pieces.append(progress.folder / name)
                bar.update(len(batch))
            join_pieces(pieces, paths[language], made_by)


class _Reader:
    """Cuts prompts into consecutive batches and reads their activations. It keeps only their lengths."""

    def __init__(self, session: Session, texts: Sequence[Prompt], label: str, positions: list[str]) -> None:
        self._session, self._label, self.texts, self.positions = session, label, texts, positions
        self._lengths: list[int] = []
        self.digest = digest_of(self._measured())
        if not all(0 < length <= session.tokenizer.context for length in self._lengths):
            requests = [Request(text, label=f"{label} {i}") for i, text in enumerate(texts)]
            session.tokenizer.check_fits(requests, 0)

    def _measured(self) -> Iterator[list[int]]:
        for tokens in map(self._session.tokenizer.encode, self.texts):
            self._lengths.append(len(tokens))
            yield tokens

    def batches(self, pending: Sequence[int], budget: int) -> Iterator[Batch]:
        for batch in batched(pending, self._lengths.__getitem__, budget // 4, DUMP_PROMPTS):
            yield Batch(batch, partial(self._read, batch, budget))

    def stored_batches(self, folder: Path, pending: Sequence[int], budget: int) -> Iterator[Batch]:
        """The same batches, each written to a file in `folder` whose name is its result."""

        def store(batch: Batch) -> str:
            name = f"from-{batch.items[0]}.safetensors"
            write_piece(batch.run(), self.positions, folder / name)
            return name

        return (Batch(batch.items, partial(store, batch)) for batch in self.batches(pending, budget))

    def _read(self, batch: Sequence[int], budget: int) -> Tensor:
        tokenizer = self._session.tokenizer
        picks = [
            [
                self._lengths[i] - 1 if p == LAST else tokenizer.before_think(self.texts[i])
                for p in self.positions
            ]
            for i in batch
        ]
        prompts = [tuple(tokenizer.encode(self.texts[i])) for i in batch]
        outputs = self._session.engine.activations(prompts, picks, budget)
        for i, output in zip(batch, outputs, strict=True):
            if not output.isfinite().all():
                raise InputError(f"{self._label} {i}: the activations of {tokenizer.path} are not finite.")
        return outputs
