"""The `Backend` of a model that is loaded in this process."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from langspan.data.generation import Decoding, Request
from langspan.models.backend import Arms, Finished
from langspan.models.core import devices
from langspan.models.core.activations import dump_activations
from langspan.models.core.generation import generate
from langspan.models.core.neurons import neuron_statistics
from langspan.models.core.session import Session
from langspan.storage import PathLike


class LocalBackend:
    """Generates under any edits, and dumps activations."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def generate(
        self,
        requests: Sequence[Request],
        arms: Arms,
        decoding: Decoding,
        progress_folder: PathLike | None,
        *,
        max_rows: int | None = None,
    ) -> Iterator[Finished]:
        return generate(self._session, requests, arms, decoding, progress_folder, max_rows=max_rows)

    def dump_activations(
        self,
        prompts: Mapping[str, Sequence[str]],
        paths: Mapping[str, PathLike],
        progress_folder: PathLike,
        made_by: Mapping[str, Any],
    ) -> None:
        """Write a dump of each language's `prompts` to its path. A second call resumes a killed one."""
        dump_activations(self._session, prompts, paths, progress_folder, made_by)

    def neuron_statistics(self, texts: Sequence[str]) -> np.ndarray:
        """How often each MLP neuron is above 0 on these bare texts, and its mean: (2, blocks, neurons)."""
        tokenizer = self._session.tokenizer
        return neuron_statistics(
            self._session.network, [tokenizer.encode_text(text)[: tokenizer.context] for text in texts]
        )

    def ran_on(self) -> dict[str, str]:
        network = self._session.network
        return {
            "device": devices.describe(network.device),
            "dtype": str(network.dtype).removeprefix("torch."),
            "engine": self._session.engine.name,
        }
