"""A model that is loaded in this process: on the fast engine where that applies, and else on the plain."""

import json
import struct
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from langspan.data.generation import Prompt, Request
from langspan.errors import InputError, log
from langspan.models.core import devices
from langspan.models.core.loading import load_network
from langspan.models.core.neurons import neuron_statistics
from langspan.models.core.session import Session
from langspan.models.core.work import Job, Steps, TokenRequest, batched, digest_of
from langspan.models.engines.fast.check import checked_fast_engine
from langspan.models.engines.fast.engine import FastEngine
from langspan.models.engines.plain import PlainEngine
from langspan.models.options import ModelOptions
from langspan.storage import Arrays, PathLike, atomic, stamp, versions, write_arrays
from langspan.storage.activations import BEFORE_THINK, LAST
from langspan.storage.progress import Progress
from langspan.terminal import progress_bar

SAMPLE = "What is the sum of twelve and thirty, and what is half of that?"  # for the fast engine's check
DUMP_PROMPTS = 256  # a batch holds the activations of this many prompts at most
_TYPE_NAMES = {"float32": "F32", "bfloat16": "BF16"}  # safetensors'
Read = tuple[Sequence[int], Tensor, int]  # a batch's indices, its outputs, and the budget that it fitted
activations_bar = partial(progress_bar, desc="Activations", unit="prompt", smoothing=0)


class LocalSession(Session):
    """Generates under any edits, and reads activations. Any engine but `fast` and `plain` means `auto`."""

    def __init__(self, options: ModelOptions) -> None:
        super().__init__(options)
        device, self.dtype = devices.resolve(options.device, options.dtype, options.gpus)
        self.network = load_network(self.path, options.source, device, self.dtype, self.adapter)
        self.device_name = devices.describe(self.network.device)
        self.engine: PlainEngine | FastEngine = PlainEngine(self.network)
        if options.engine != "plain":
            fast = checked_fast_engine(self.network, self.tokenizer.encode(SAMPLE)[:24])
            self.engine = self._fall_back(fast) if isinstance(fast, str) else fast
        self.engine_name = self.engine.name
        place, threads = self.network.device, torch.get_num_threads()
        self.identity = {
            "path": self.path,
            "revision": options.revision,
            "commit": getattr(self.network.config, "_commit_hash", None),
            "files": self.file_states(Path(self.path)),
            "dtype": str(self.dtype),
            "device": torch.cuda.get_device_capability(place) if place.type == "cuda" else threads,
            "batch_tokens": options.batch_tokens,
            "engine": self.engine_name,
            "versions": versions(),
        }

    def _fall_back(self, reason: str) -> PlainEngine:
        """The plain engine, with a warning that gives the reason; an error if the fast one was demanded."""
        if self.options.engine == "fast":
            raise InputError(
                f"{self.options.path} cannot run on the fast engine: {reason}. "
                "Choose the engine auto to allow the plain, slower one."
            )
        log.warning("%s takes the plain, slower path: %s.", self.options.path, reason)
        return PlainEngine(self.network)

    def steps(self, job: Job, requests: Sequence[TokenRequest]) -> Steps:
        """If memory runs out, it goes on from the tokens so far with half the budget."""
        engine = self.engine
        if engine.name != "plain" and job.needs_hooks:
            engine = self._fall_back(job.needs_hooks)

        def go_on(budget: int) -> Steps:
            return engine.generate(job, [request for request in requests if not request.finished], budget)

        return devices.within_memory(go_on, self.budget())

    def budget(self) -> int:
        network = self.network
        return self.options.batch_tokens or devices.token_budget(network.config, self.dtype, network.device)

    def activations(self, prompts: Sequence[Prompt]) -> np.ndarray:
        result = np.empty((len(prompts), self.layers, self.width), dtype=np.float32)
        with activations_bar(total=len(prompts)) as bar:
            for batch, outputs, _ in self._read(_labelled(prompts, "Prompt"), [LAST]):
                result[list(batch)] = outputs[:, 0].float().numpy()
                bar.update(len(batch))
        return result

    def dump_activations(
        self,
        prompts: Mapping[str, Sequence[str]],
        paths: Mapping[str, PathLike],
        progress_folder: PathLike,
        made_by: Mapping[str, Any],
    ) -> None:
        """Write a dump of each language's `prompts` to its path. A second call resumes a killed one."""
        asked = {code: _labelled(texts, f"Language {code}, problem") for code, texts in prompts.items()}
        # All are tokenised first, so that no prompt is refused after hours of work.
        digests = {code: digest_of(self.tokenizer.encode_all(own, 0)) for code, own in asked.items()}
        with activations_bar(total=sum(map(len, prompts.values()))) as bar:
            for code, requests in asked.items():
                thinks = self.tokenizer.opens_reasoning(prompts[code][0])
                positions = [LAST, BEFORE_THINK] if thinks else [LAST]
                settings = {"model": self.identity, "prompts": digests[code], "positions": positions}
                dump = _Dump(Progress(Path(progress_folder, code), settings), positions)
                bar.update(dump.rows)
                for batch, outputs, budget in self._read(requests[dump.rows :], positions, dump.budget):
                    dump.add(outputs, budget)
                    bar.update(len(batch))
                dump.write(paths[code], made_by)

    def _read(
        self, requests: Sequence[Request], positions: Sequence[str], budget: int | None = None
    ) -> Iterator[Read]:
        """Block outputs at these positions, for consecutive batches of the requests' prompts."""
        prompts, done = self.tokenizer.encode_all(requests, 0), 0

        def pick(i: int, position: str) -> int:
            if position == BEFORE_THINK:
                return self.tokenizer.before_think(requests[i].prompt)
            return len(prompts[i]) - 1

        def go_on(budget: int) -> Iterator[Read]:
            nonlocal done
            rest = range(done, len(prompts))
            for batch in batched(rest, budget // 4 or 1, DUMP_PROMPTS, lambda i: len(prompts[i])):
                picks = [[pick(i, position) for position in positions] for i in batch]
                outputs = self.engine.activations([prompts[i] for i in batch], picks, budget)
                for i, output in zip(batch, outputs, strict=True):
                    if not output.isfinite().all():
                        raise InputError(f"{requests[i].label}: the model's activations are not finite.")
                done += len(batch)
                yield batch, outputs, budget

        return devices.within_memory(go_on, budget or self.budget())

    def neuron_statistics(self, texts: Sequence[str]) -> np.ndarray:
        """How often each MLP neuron is above 0 on these bare texts, and its mean: (2, blocks, neurons)."""
        tokens = [self.tokenizer.encode_text(text)[: self.tokenizer.context] for text in texts]
        return neuron_statistics(self.network, tokens)


class _Dump:
    """Writes a dump (one language's file of activations) from batches, holding one layer of one at a time.

    Each batch is a small dump of its own in `progress`, where a retry finds it. In bfloat16 a result depends
    on its batch. So the token `budget` is saved too: a retry then cuts the very same batches, whatever memory
    it finds.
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


def _labelled(prompts: Sequence[Prompt], label: str) -> list[Request]:
    return [Request(prompt, label=f"{label} {i}") for i, prompt in enumerate(prompts)]
