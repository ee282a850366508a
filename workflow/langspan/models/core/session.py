"""A loaded model as jobs need it: tokeniser, network, engine and token budget."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

from langspan.errors import InputError
from langspan.models.core import devices
from langspan.models.core.hooks import decoder_blocks
from langspan.models.core.loading import find_adapter, identity, load_network
from langspan.models.core.memory import check_budget, halved, out_of_memory, token_budget
from langspan.models.core.selection import checked_fast_engine
from langspan.models.core.work import Engine, Job, TokenRequest
from langspan.models.engines.plain import PlainEngine
from langspan.models.tokenizer import ChatTokenizer
from langspan.storage import PathLike, versions

log = logging.getLogger(__name__)


class Session:
    """Loads the weights of `tokenizer`'s checkpoint. The other arguments are those of `Model`."""

    def __init__(
        self,
        tokenizer: ChatTokenizer,
        dtype: str | None,
        device: str | None,
        engine: str,
        batch_tokens: int | None,
        adapter: PathLike | None,
    ) -> None:
        if engine not in ("auto", "fast", "plain"):
            raise InputError(f"engine {engine!r} is unknown: choose auto, fast, plain or vllm.")
        check_budget(batch_tokens)
        self.tokenizer, self._batch_tokens, self._must_be_fast = tokenizer, batch_tokens, engine == "fast"
        placement = devices.resolve(device, dtype)
        path, folder = find_adapter(tokenizer.path, tokenizer.source, adapter)
        self.network = load_network(path, tokenizer.source, *placement, folder)
        self.layers = len(decoder_blocks(self.network))
        self.width: int = self.network.config.get_text_config().hidden_size
        self.engine: Engine = PlainEngine(self.network)
        if engine != "plain":
            sample = tokenizer.encode("What is the sum of twelve and thirty, and what is half of that?")[:24]
            fast = checked_fast_engine(self.network, sample)
            self.engine = self.fall_back(fast) if isinstance(fast, str) else fast
        revision = tokenizer.source["revision"]
        self._identity = identity(self.network, folder) | {"revision": revision, "batch_tokens": batch_tokens}

    def steps(self, job: Job, requests: Sequence[TokenRequest]) -> Iterator[list[TokenRequest]]:
        engine = self.engine
        if engine.name != "plain" and any(arm.has_function for arm in job.arms):
            engine = self.fall_back("an edit is a Python function")
        if engine.name != "plain" and job.neurons:
            engine = self.fall_back("an arm sets MLP neurons")
        return _within_memory(engine, job, requests, self.budget())

    def fall_back(self, reason: str) -> Engine:
        """The plain engine, with a warning that gives the reason; an error if the fast one was demanded."""
        if self._must_be_fast:
            raise InputError(
                f"{self.tokenizer.path} cannot run on the fast engine: {reason}. "
                "Choose the engine auto to allow the plain, slower one."
            )
        log.warning("%s takes the plain, slower path: %s.", self.tokenizer.path, reason)
        return PlainEngine(self.network)

    def budget(self) -> int:
        """The most tokens that the KV cache may hold."""
        network = self.network
        return self._batch_tokens or token_budget(network.config, network.dtype, network.device)

    def settings(self) -> dict[str, Any]:
        """The model's part of what a job's result depends on."""
        return self._identity | {"engine": self.engine.name, "versions": versions()}


def _within_memory(
    engine: Engine, job: Job, queue: Sequence[TokenRequest], budget: int
) -> Iterator[list[TokenRequest]]:
    """Run the queue. If memory runs out, go on from the tokens so far with half the budget."""
    pending = dict.fromkeys(queue)
    while pending:
        steps = engine.generate(job, [request for request in pending if not request.finished], budget)
        try:
            finished: list[TokenRequest] | None = [request for request in pending if request.finished]
            while finished is not None:
                for request in finished:
                    del pending[request]
                yield finished
                finished = next(steps, None)
            return
        except (RuntimeError, MemoryError) as error:
            if not out_of_memory(error):
                raise
        budget = halved(budget)  # outside the handler, whose traceback holds the engine's tensors
