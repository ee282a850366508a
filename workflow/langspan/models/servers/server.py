"""The loop of every server's backend: calls are made side by side, and each reply is saved for a retry."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from langspan.data.generation import Decoding, Request, Response
from langspan.models.backend import Arms, Backend, Finished, refuse_edits
from langspan.storage import PathLike
from langspan.storage.digests import digest
from langspan.storage.progress import Progress
from langspan.study.server import ServerSettings
from langspan.terminal import progress_bar

Respond = Callable[[Request], Response]


class Server(Backend):
    """Generates unedited responses. `shaped_by` is JSON data: what decides them beside the decoding."""

    def __init__(self, settings: ServerSettings, shaped_by: Any, dtype: str | None = None) -> None:
        self.settings, self._shaped_by, self.dtype = settings, shaped_by, dtype

    @abstractmethod
    def connected(
        self, requests: Sequence[Request], decoding: Decoding, folder: Path
    ) -> AbstractContextManager[Respond]:
        """A function that answers any of these requests, from any thread. `folder` is the job's own."""

    def ran_on(self) -> dict[str, str]:
        return {"device": "server", "dtype": self.dtype or "unknown", "engine": self.settings.kind}

    def generate(
        self,
        requests: Sequence[Request],
        arms: Arms,
        decoding: Decoding,
        progress_folder: PathLike | None,
        *,
        max_rows: int | None = None,
    ) -> Iterator[Finished]:
        """Equal requests share a call. The server is started or contacted only if a response is missing."""
        refuse_edits(requests, arms)
        askers = defaultdict(list)
        for index, request in enumerate(requests):
            askers[digest(request.messages, None if decoding.greedy else request.seed)].append(index)

        with ExitStack() as stack:
            folder = Path(progress_folder or stack.enter_context(TemporaryDirectory()))
            progress = Progress(folder, [self._shaped_by, vars(decoding)])
            saved = {name: _response(fields) for name in askers if (fields := progress.load(name))}
            if saved:
                yield [(index, response) for name, response in saved.items() for index in askers[name]]
            if len(saved) == len(askers):
                return
            respond = stack.enter_context(self.connected(requests, decoding, folder))

            def answer(name: str) -> Finished:
                response = respond(requests[askers[name][0]])
                if response.missing != "null":  # where the server gave nothing, a later job asks again
                    progress.save(name, vars(response))
                return [(index, response) for index in askers[name]]

            pool = ThreadPoolExecutor(min(self.settings.concurrency, max_rows or len(requests)))
            stack.callback(pool.shutdown, wait=False, cancel_futures=True)  # a failure is reported at once
            futures = [pool.submit(answer, name) for name in askers if name not in saved]
            for future in progress_bar(as_completed(futures), "responses", total=len(futures)):
                yield future.result()


def _response(fields: dict[str, Any]) -> Response:
    return replace(Response(**fields), token_ids=tuple(fields["token_ids"]))
