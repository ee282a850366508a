"""A model with its tokeniser: turns requests into tokens for an engine, and its output into responses."""

import time
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from more_itertools import map_reduce
from transformers.utils import find_adapter_config_file

from langspan.data.generation import Decoding, Messages, Prefix, Prompt, Request, Response
from langspan.edit import Edits
from langspan.errors import InputError, log
from langspan.models import adapters, checkpoints
from langspan.models.backend import Arms, Backend, Finished, edits_of
from langspan.models.core.script_mask import script_mask
from langspan.models.core.work import Arm, Job, Steps, TokenRequest, checked_arm, digest_of
from langspan.models.options import ModelOptions
from langspan.models.tokenizer import ChatTokenizer
from langspan.storage import PathLike
from langspan.storage.digests import digest
from langspan.storage.progress import Progress
from langspan.terminal import progress_bar

SAVE_SECONDS = 60.0  # between two snapshots of a job's tokens
# It has no estimate of the time left: many responses end at once.
BAR = "Generating: {l_bar}{bar}| {n_fmt}/{total_fmt} [{elapsed}, {postfix[0]} tokens]"


class Session(Backend):
    """What all engines share. The weights are to be loaded from `path`, with the folder `adapter` on top."""

    engine_name: str
    device_name: str
    dtype: torch.dtype
    identity: dict[str, Any]  # the model's part of the key of saved progress, which releases have stored

    def __init__(self, options: ModelOptions) -> None:
        self.options, self.tokenizer = options, ChatTokenizer(options)
        config = self.tokenizer.config.get_text_config()
        self.layers: int = config.num_hidden_layers
        self.width: int = config.hidden_size
        self.path = options.path
        if find_adapter_config_file(self.path, **options.source):
            log.warning("The model %s runs with the adapter that lies beside its weights.", self.path)
            self.path = str(self.folder)
        offline = options.local_files_only
        self.adapter = checkpoints.find_adapter(Path(self.path), options.adapter, offline=offline)

    @cached_property
    def folder(self) -> Path:
        """The model's own folder, or that of its download."""
        return checkpoints.located(self.path, self.options.revision, offline=self.options.local_files_only)

    def ran_on(self) -> dict[str, str]:
        dtype = str(self.dtype).removeprefix("torch.")
        return {"device": self.device_name, "dtype": dtype, "engine": self.engine_name}

    def file_states(self, folder: Path) -> list[tuple[str, int, int]]:
        """The name, size and time of each file of the model in `folder`, and of its adapter."""
        patterns = ("config.json", "*.safetensors", "*.bin")
        files = sorted(file for pattern in patterns for file in folder.glob(pattern))
        files += [self.adapter / name for name in adapters.FILES] if self.adapter else []
        return [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]

    @abstractmethod
    def steps(self, job: Job, requests: Sequence[TokenRequest]) -> Steps:
        """Continue each unfinished request. At every chance, yields those just finished: often none."""

    @abstractmethod
    def activations(self, prompts: Sequence[Prompt]) -> np.ndarray:
        """Each block's output at the last prompt token: float32 (prompts, layers, width)."""

    @abstractmethod
    def budget(self) -> int:
        """The most tokens that the KV cache may hold."""

    def generate(
        self,
        requests: Sequence[Request],
        arms: Arms,
        decoding: Decoding,
        progress_folder: PathLike | None,
        *,
        max_rows: int | None = None,
    ) -> Iterator[Finished]:
        """Requests that must give the same tokens are generated once."""
        tokenizer, asked = self.tokenizer, dict.fromkeys((r.arm, r.adapter) for r in requests)
        named = {(name, adapter): self._arm(name, edits_of(name, arms), adapter) for name, adapter in asked}
        encoded = tokenizer.encode_all(requests, decoding.max_new_tokens)

        prompts, distinct_arms = sorted(set(encoded)), sorted(set(named.values()))
        prompt_index = {tokens: i for i, tokens in enumerate(prompts)}
        arm_index = {name: distinct_arms.index(arm) for name, arm in named.items()}
        opens_reasoning = cache(tokenizer.opens_reasoning)

        def key(i: int) -> tuple[int, int, int]:
            seed = 0 if decoding.greedy else requests[i].seed
            return prompt_index[encoded[i]], arm_index[requests[i].arm, requests[i].adapter], seed

        @cache
        def response(done: TokenRequest, prefix: Prefix | None, messages: Messages) -> Response:
            tokens = [*tokenizer.encode_prefix(prefix, messages), *done.output]
            truncated = len(done.output) == decoding.max_new_tokens
            return tokenizer.response(tokens, truncated, opens_reasoning(messages))

        def count_tokens(tokens: int) -> None:
            bar.postfix[0] += tokens
            bar.update(0)

        whole = Job(prompts, distinct_arms, decoding, tokenizer.end_tokens, max_rows, count_tokens)
        # The requests of one script and one set of neurons are a job of their own.
        parts = map_reduce(range(len(requests)), lambda i: (requests[i].script, requests[i].neurons))
        with progress_bar(total=len(requests), bar_format=BAR, postfix=[0], miniters=0) as bar:
            for (script, neurons), indices in parts.items():
                job = replace(whole, neurons=neurons)
                if script:
                    mask = script_mask(script, tokenizer.spellings(), tokenizer.control_tokens())
                    job = replace(job, mask=mask)
                askers = {TokenRequest(*own): same for own, same in sorted(map_reduce(indices, key).items())}
                queue = list(askers)
                # A snapshot may hold finished ones, and memory may run out just before one is yielded.
                steps: Steps = chain([queue], self.steps(job, queue), [queue])
                if progress_folder is not None:
                    part = digest(script and asdict(script), neurons) if script or neurons else ""
                    settings = [self.identity, asdict(decoding), sorted(tokenizer.end_tokens), max_rows]
                    progress = Progress(Path(progress_folder, part), settings)
                    steps = _with_snapshots(steps, job, queue, progress)
                for step in steps:
                    finished = [(i, done) for done in step if done.finished for i in askers.pop(done, ())]
                    if finished:
                        bar.update(len(finished))
                        yield [
                            (i, response(done, requests[i].prefix, requests[i].messages))
                            for i, done in finished
                        ]

    def _arm(self, name: str, edits: Edits, adapter: str | None) -> Arm:
        """The arm of these edits and this adapter, once both are known to fit."""
        folder = Path(adapter).absolute() if adapter else None
        if folder and self.adapter:
            raise InputError(f"The model has the adapter {self.adapter}, so no arm can add {adapter}.")
        if folder:
            adapters.check_as_an_arm(folder, self.folder)
        return checked_arm(f"Arm {name!r}", edits, self.layers, self.width, folder)


def _with_snapshots(steps: Steps, job: Job, queue: Sequence[TokenRequest], progress: Progress) -> Steps:
    """Start from the last snapshot of every request's tokens, and take a new one now and then.

    Starting unfinished requests again would give only the long responses a second draw in bfloat16.
    """
    prompts = [digest_of([tokens]) for tokens in job.prompts]
    arms = [digest_of([(arm.prefill, arm.decode), arm.adapter_digest]) for arm in job.arms]
    named = {f"{prompts[r.prompt][:24]} {arms[r.arm][:24]} {r.seed}": r for r in queue}
    for name, (output, finished) in (progress.load("tokens") or {}).items():
        if name in named:
            named[name].output, named[name].finished = output, finished

    def save() -> float:
        progress.save("tokens", {name: (r.output, r.finished) for name, r in named.items()})
        return time.monotonic()

    saved = time.monotonic()
    for step in steps:
        if time.monotonic() - saved >= SAVE_SECONDS:
            saved = save()
        yield step
    save()
