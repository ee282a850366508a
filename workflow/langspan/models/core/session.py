"""A model with its tokeniser: turns requests into tokens for an engine, and its output into responses."""

import hashlib
import time
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from langspan.data.generation import Decoding, Messages, Neurons, Prefix, Prompt, Request, Response, Script
from langspan.errors import InputError
from langspan.models.adapters import check_as_an_arm
from langspan.models.backend import Arms, Backend, Finished, asked_arms
from langspan.models.core.arms import Arm, checked_arm
from langspan.models.core.loading import find_adapter, local_folder
from langspan.models.core.script_mask import script_mask
from langspan.models.core.work import Job, TokenRequest, digest_of
from langspan.models.options import ModelOptions
from langspan.models.tokenizer import ChatTokenizer
from langspan.storage import PathLike
from langspan.storage.digests import digest
from langspan.storage.progress import Progress
from langspan.terminal import progress_bar

SAVE_SECONDS = 60.0  # between two snapshots of a job's tokens
Askers = dict[tuple[int, int, int], list[int]]  # a prompt, an arm and a seed → the requests that ask for them
BAR = "{l_bar}{bar}| {n_fmt}/{total_fmt} [{elapsed}{postfix}]"  # no estimate: many responses end at once


class Session(Backend):
    """What all engines share. The weights are to be loaded from `path`, with the folder `adapter` on top."""

    engine_name: str

    def __init__(self, options: ModelOptions) -> None:
        self.options, self.tokenizer = options, ChatTokenizer(options)
        config = self.tokenizer.config.get_text_config()
        self.layers: int = config.num_hidden_layers
        self.width: int = config.hidden_size
        self.path, self.adapter = find_adapter(options.path, options.source, options.adapter)

    @abstractmethod
    def steps(self, job: Job, requests: Sequence[TokenRequest]) -> Iterator[list[TokenRequest]]:
        """Continue each request's `output`. Yields those finished, which may be none, at every chance."""

    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """The model's part of what a job's result depends on."""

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
        if max_rows is not None and max_rows < 1:
            raise InputError(f"max_rows must be at least 1, not {max_rows}.")
        tokenizer = self.tokenizer
        named = self._checked_arms(requests, arms)
        if any(arm.has_function for arm in named.values()):
            progress_folder = None  # a function has no digest by which another process would know it
        encoded = tokenizer.encode_all(requests, decoding.max_new_tokens)

        prompts, distinct_arms = sorted(set(encoded)), sorted(set(named.values()))
        prompt_index = {tokens: i for i, tokens in enumerate(prompts)}
        arm_index = {name: distinct_arms.index(arm) for name, arm in named.items()}
        # The requests of one script and one set of neurons are a job of their own.
        parts: dict[tuple[Script | None, Neurons], Askers] = defaultdict(lambda: defaultdict(list))
        for i, (request, tokens) in enumerate(zip(requests, encoded, strict=True)):
            seed = 0 if decoding.greedy else request.seed
            key = prompt_index[tokens], arm_index[request.arm, request.adapter], seed
            parts[request.script, request.neurons][key].append(i)
        opens_reasoning = cache(tokenizer.opens_reasoning)

        @cache
        def response(done: TokenRequest, prefix: Prefix | None, messages: Messages) -> Response:
            tokens = [*tokenizer.encode_prefix(prefix, messages), *done.output]
            truncated = len(done.output) == decoding.max_new_tokens
            return tokenizer.response(tokens, truncated, opens_reasoning(messages))

        written, total = 0, sum(map(len, parts.values()))

        def count_tokens(tokens: int) -> None:
            nonlocal written
            written += tokens
            bar.set_postfix_str(f"{written} tokens", refresh=False)
            bar.update(0)

        whole = Job(prompts, distinct_arms, decoding, tokenizer.end_tokens, max_rows, count_tokens)
        with progress_bar(total=total, desc="Generating", bar_format=BAR, miniters=0) as bar:
            for (script, neurons), askers in parts.items():
                job = replace(whole, neurons=neurons)
                if script:
                    job = replace(
                        job, mask=script_mask(script, tokenizer.spellings(), tokenizer.control_tokens())
                    )
                queue = [TokenRequest(*key) for key in sorted(askers)]
                steps = self.steps(job, queue)
                if progress_folder is not None:
                    settings = [self.settings(), asdict(decoding), sorted(tokenizer.end_tokens), max_rows]
                    own = digest(script and asdict(script), neurons) if script or neurons else ""
                    steps = _with_snapshots(steps, job, queue, Progress(Path(progress_folder, own), settings))
                for finished in filter(None, steps):
                    bar.update(len(finished))
                    yield [
                        (i, response(done, requests[i].prefix, requests[i].messages))
                        for done in finished
                        for i in askers[done.prompt, done.arm, done.seed]
                    ]

    def _checked_arms(self, requests: Sequence[Request], arms: Arms) -> dict[tuple[str, str | None], Arm]:
        """The arms that the requests ask for, by name and adapter."""
        edits, folders = asked_arms(requests, arms), {}
        for adapter in dict.fromkeys(request.adapter for request in requests if request.adapter):
            if self.adapter:
                raise InputError(f"The model has the adapter {self.adapter}, so no arm can add {adapter}.")
            folders[adapter] = Path(adapter).absolute()
            check_as_an_arm(folders[adapter], local_folder(self.path, self.options.source))
        return {
            (name, adapter): checked_arm(
                f"Arm {name!r}", edits[name], self.layers, self.width, folders[adapter] if adapter else None
            )
            for name, adapter in dict.fromkeys((request.arm, request.adapter) for request in requests)
        }


def _with_snapshots(
    steps: Iterator[list[TokenRequest]], job: Job, queue: Sequence[TokenRequest], progress: Progress
) -> Iterator[list[TokenRequest]]:
    """Start from the last snapshot of every request's tokens, and take a new one now and then.

    Starting unfinished requests again would give only the long responses a second draw in bfloat16.
    """
    prompts = [digest_of([tokens]) for tokens in job.prompts]
    spelt = (f"{arm.prefill, arm.decode}{arm.adapter_digest}" for arm in job.arms)
    arms = [hashlib.sha256(text.encode()).hexdigest() for text in spelt]
    named = {f"{prompts[r.prompt][:24]} {arms[r.arm][:24]} {r.seed}": r for r in queue}
    for name, (output, finished) in (progress.load("tokens") or {}).items():
        if name in named:
            named[name].output, named[name].finished = output, finished

    def save() -> float:
        progress.save(
            "tokens", {n: (r.output, r.finished) for n, r in named.items() if r.output or r.finished}
        )
        return time.monotonic()

    saved = time.monotonic()
    for step in steps:
        if time.monotonic() - saved >= SAVE_SECONDS:
            saved = save()
        yield step
    save()
