"""A model that is loaded in this process: on the fast engine where that applies, and else on the plain."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from langspan.data.generation import Prompt
from langspan.errors import InputError
from langspan.models.core import devices
from langspan.models.core.activations import ActivationReader, activations_bar
from langspan.models.core.loading import identity, load_network
from langspan.models.core.memory import halved, token_budget, unless_out_of_memory
from langspan.models.core.neurons import neuron_statistics
from langspan.models.core.session import Session
from langspan.models.core.work import Engine, Job, TokenRequest
from langspan.models.engines.fast.check import checked_fast_engine
from langspan.models.engines.plain import PlainEngine
from langspan.models.options import ModelOptions
from langspan.storage import PathLike, versions

log = logging.getLogger(__name__)
SAMPLE = "What is the sum of twelve and thirty, and what is half of that?"  # for the fast engine's check


class LocalSession(Session):
    """Generates under any edits, and reads activations. Any engine but `fast` and `plain` means `auto`."""

    def __init__(self, options: ModelOptions) -> None:
        super().__init__(options)
        device, dtype = devices.resolve(devices.spread(options.device, options.gpus), options.dtype)
        self.network = load_network(self.path, options.source, device, dtype, self.adapter)
        self.engine = self._engine_for(self.network)
        self._identity = identity(self.network, self.adapter)
        self.engine_name = self.engine.name

    def _engine_for(self, network: Any) -> Engine:
        if self.options.engine == "plain":
            return PlainEngine(network)
        fast = checked_fast_engine(network, self.tokenizer.encode(SAMPLE)[:24])
        return self._fall_back(network, fast) if isinstance(fast, str) else fast

    def _fall_back(self, network: Any, reason: str) -> Engine:
        """The plain engine, with a warning that gives the reason; an error if the fast one was demanded."""
        if self.options.engine == "fast":
            raise InputError(
                f"{self.options.path} cannot run on the fast engine: {reason}. "
                "Choose the engine auto to allow the plain, slower one."
            )
        log.warning("%s takes the plain, slower path: %s.", self.options.path, reason)
        return PlainEngine(network)

    def steps(self, job: Job, requests: Sequence[TokenRequest]) -> Iterator[list[TokenRequest]]:
        """If memory runs out, it goes on from the tokens so far with half the budget."""
        engine, budget = self.engine, self.budget()
        if engine.name != "plain" and job.needs_hooks:
            engine = self._fall_back(self.network, job.needs_hooks)
        pending = dict.fromkeys(requests)  # until they are yielded: memory may run out just before that
        while True:
            ended = [request for request in pending if request.finished]
            rest = [request for request in pending if not request.finished]
            with unless_out_of_memory():
                for finished in chain([ended], engine.generate(job, rest, budget)):
                    for request in finished:
                        del pending[request]
                    yield finished
                return
            budget = halved(budget)

    def budget(self) -> int:
        network = self.network
        return self.options.batch_tokens or token_budget(network.config, network.dtype, network.device)

    def settings(self) -> dict[str, Any]:
        asked = {"revision": self.options.revision, "batch_tokens": self.options.batch_tokens}
        return self._identity | asked | {"engine": self.engine.name, "versions": versions()}

    def ran_on(self) -> dict[str, str]:
        dtype = str(self.network.dtype).removeprefix("torch.")
        return {"device": devices.describe(self.network.device), "dtype": dtype, "engine": self.engine.name}

    def activations(self, prompts: Sequence[Prompt]) -> np.ndarray:
        return ActivationReader(self, self.engine, self.budget(), prompts, "Prompt").last_tokens()

    def dump_activations(
        self,
        prompts: Mapping[str, Sequence[str]],
        paths: Mapping[str, PathLike],
        progress_folder: PathLike,
        made_by: Mapping[str, Any],
    ) -> None:
        """Write a dump of each language's `prompts` to its path. A second call resumes a killed one."""
        readers = {}  # all are made first, so that no prompt is refused after hours of work
        for language, texts in prompts.items():
            if not texts:
                raise InputError(f"There are no prompts in {language} to dump activations of.")
            label = f"Language {language}, problem"
            readers[language] = ActivationReader(self, self.engine, self.budget(), texts, label)
        with activations_bar(total=sum(map(len, prompts.values()))) as bar:
            for language, reader in readers.items():
                reader.dump(paths[language], Path(progress_folder, language), made_by, bar.update)

    def neuron_statistics(self, texts: Sequence[str]) -> np.ndarray:
        """How often each MLP neuron is above 0 on these bare texts, and its mean: (2, blocks, neurons)."""
        tokens = [self.tokenizer.encode_text(text)[: self.tokenizer.context] for text in texts]
        return neuron_statistics(self.network, tokens)
