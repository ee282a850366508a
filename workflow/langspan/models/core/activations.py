"""Reads each block's output for many prompts: into memory, or into a file by steps that survive a kill."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from langspan.data.generation import Prompt, Request
from langspan.errors import InputError
from langspan.models.core.dumps import join_pieces, piece_rows, write_piece
from langspan.models.core.memory import halved, unless_out_of_memory
from langspan.models.core.session import Session
from langspan.models.core.work import Engine, batched, digest_of
from langspan.storage import PathLike
from langspan.storage.activations import BEFORE_THINK, LAST
from langspan.storage.progress import Progress
from langspan.terminal import progress_bar

DUMP_PROMPTS = 256  # a batch holds the activations of this many prompts at most
activations_bar = partial(progress_bar, desc="Activations", unit="prompt", smoothing=0)


class ActivationReader:
    """Reads prompts in consecutive batches under a token budget. Of their tokens it keeps only the count."""

    def __init__(
        self, session: Session, engine: Engine, budget: int, texts: Sequence[Prompt], label: str
    ) -> None:
        self._session, self._tokenizer, self._engine = session, session.tokenizer, engine
        self._budget, self._texts, self._label = budget, texts, label
        self._lengths: list[int] = []
        self._digest = digest_of(self._measured())
        if not all(0 < length <= self._tokenizer.context for length in self._lengths):  # say which
            self._tokenizer.encode_all([Request(t, label=f"{label} {i}") for i, t in enumerate(texts)], 0)

    def _measured(self) -> Iterator[list[int]]:
        for tokens in map(self._tokenizer.encode, self._texts):
            self._lengths.append(len(tokens))
            yield tokens

    def last_tokens(self) -> np.ndarray:
        """float32 (prompts, layers, width) at the last prompt token."""
        result = np.empty((len(self._texts), self._session.layers, self._session.width), dtype=np.float32)
        with activations_bar(total=len(result)) as bar:
            done = 0
            while done < len(result):
                outputs = self._batch_from(done, [LAST])[:, 0]
                result[done : done + len(outputs)] = outputs.float().numpy()
                done += len(outputs)
                bar.update(len(outputs))
        return result

    def dump(
        self, path: PathLike, folder: Path, made_by: Mapping[str, Any], count: Callable[[int], Any]
    ) -> None:
        """Write a file of `storage.activations`. Each batch is kept in `folder`, and told to `count`.

        In bfloat16 a result depends on its batch. So the budget is saved too: a retry then cuts the very
        same batches, whatever memory it finds.
        """
        positions = [LAST, BEFORE_THINK] if self._tokenizer.opens_reasoning(self._texts[0]) else [LAST]
        settings = {"model": self._session.settings(), "prompts": self._digest, "positions": positions}
        progress = Progress(folder, settings)
        self._budget = progress.load("budget") or self._budget
        pieces, done = [], 0
        while done < len(self._texts):
            piece = progress.folder / f"from-{done}.safetensors"
            if not piece.exists():
                outputs = self._batch_from(done, positions)
                progress.save("budget", self._budget)
                write_piece(outputs, positions, piece)
            pieces.append(piece)
            done += (rows := piece_rows(piece))
            count(rows)
        join_pieces(pieces, path, made_by)

    def _batch_from(self, first: int, positions: Sequence[str]) -> Tensor:
        """The outputs for as many prompts as fit. If memory runs out, the budget is halved for good."""
        ahead = range(first, len(self._texts))[:DUMP_PROMPTS]
        while True:
            with unless_out_of_memory():
                return self._read(batched(ahead, self._lengths.__getitem__, self._budget // 4)[0], positions)
            self._budget = halved(self._budget)

    def _read(self, batch: Sequence[int], positions: Sequence[str]) -> Tensor:
        def pick(i: int, position: str) -> int:
            return self._lengths[i] - 1 if position == LAST else self._tokenizer.before_think(self._texts[i])

        prompts = [tuple(self._tokenizer.encode(self._texts[i])) for i in batch]
        picks = [[pick(i, position) for position in positions] for i in batch]
        outputs = self._engine.activations(prompts, picks, self._budget)
        for i, output in zip(batch, outputs, strict=True):
            if not output.isfinite().all():
                path = self._tokenizer.path
                raise InputError(f"{self._label} {i}: the activations of {path} are not finite.")
        return outputs
