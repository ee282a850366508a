"""The loop of every server's backend: calls are made side by side, and each reply is saved for a retry."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from langspan.data.generation import Decoding, Request, Response
from langspan.errors import InputError
from langspan.models.backend import Arms, Backend, Finished, refuse_edits
from langspan.models.servers.connection import Connection
from langspan.storage import PathLike
from langspan.storage.digests import digest
from langspan.storage.progress import Progress
from langspan.study.server import ServerSettings
from langspan.terminal import progress_bar

CHAT_SLACK = 0.05  # a chat API's count of tokens may differ from the limit that it obeyed by this share


class Server(Backend):
    """Generates unedited responses. `shaped_by` is JSON data: what decides them beside the decoding."""

    def __init__(self, settings: ServerSettings, shaped_by: Any, dtype: str | None = None) -> None:
        self.settings, self._shaped_by, self.dtype = settings, shaped_by, dtype

    @abstractmethod
    def connect(self, requests: Sequence[Request], decoding: Decoding, folder: Path) -> Connection:
        """Reach the server, and see that it is fit to answer these. `folder` is the job's own."""

    @abstractmethod
    def respond(self, connection: Any, request: Request, decoding: Decoding) -> Response:
        """Answer one request over what `connect` gave. It is called from many threads."""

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
            saved = {}
            for name in askers:
                if fields := progress.load(name):
                    saved[name] = Response(**fields | {"token_ids": tuple(fields["token_ids"])})
            if saved:
                yield [(index, response) for name, response in saved.items() for index in askers[name]]
            if len(saved) == len(askers):
                return
            connection = stack.enter_context(closing(self.connect(requests, decoding, folder)))

            def answer(name: str) -> Finished:
                response = self.respond(connection, requests[askers[name][0]], decoding)
                if response.missing != "null":  # where the server gave nothing, a later job asks again
                    progress.save(name, vars(response))
                return [(index, response) for index in askers[name]]

            pool = ThreadPoolExecutor(min(self.settings.concurrency, max_rows or len(requests)))
            stack.callback(pool.shutdown, wait=False, cancel_futures=True)  # a failure is reported at once
            futures = [pool.submit(answer, name) for name in askers if name not in saved]
            for future in progress_bar(as_completed(futures), "responses", total=len(futures)):
                yield future.result()

    def check_length(self, where: str, limit: int, written: int, cut_at: int | None) -> None:
        """Refuse a response that runs past the limit, or was cut short of it."""
        field, is_chat = self.settings.limit_field, self.settings.kind == "chat"
        slack = CHAT_SLACK if is_chat else 0
        if written > limit * (1 + slack):
            setting = "server.limit_field" if is_chat else "server.kind"
            raise InputError(f"{where} ignored {field}={limit} and wrote {written} tokens. Check {setting}.")
        if cut_at is not None and cut_at < limit * (1 - slack):
            raise InputError(
                f"{where} cut the response at {cut_at} of {limit} tokens. "
                "Give it a longer context, or lower max_new_tokens."
            )
