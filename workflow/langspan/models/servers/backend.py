"""The `Backend` of a completions server: requests run concurrently, and each is saved for a retry."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from langspan.data.generation import Decoding, Request
from langspan.models import checkpoints
from langspan.models.backend import Arms, Finished, refuse_edits
from langspan.models.servers.checks import QUESTIONS, check_server
from langspan.models.servers.client import Choice, Client
from langspan.models.servers.dialects import DIALECTS, Call
from langspan.models.servers.launch import running_server
from langspan.models.servers.pool import answer_all
from langspan.models.servers.rendering import Renderer
from langspan.models.tokenizer import ChatTokenizer
from langspan.storage import PathLike
from langspan.storage.digests import digest
from langspan.study.server import ServerSettings


class ServerBackend:
    """Generates unedited responses. The server is started or contacted only when one is missing."""

    def __init__(
        self,
        settings: ServerSettings,
        record: Mapping[str, Any],
        tokenizer: ChatTokenizer,
        dtype: str | None = None,
        gpus: int = 1,
    ) -> None:
        self._settings, self._record, self._gpus = settings, record, gpus
        self._dtype = dtype if settings.starts_vllm else None
        self._renderer = Renderer(tokenizer, text_only=DIALECTS[settings.kind].text_only)
        self._resources = ExitStack()
        self._client: Client | None = None

    def close(self) -> None:
        """Stop the server, if this backend started it."""
        self._resources.close()

    def ran_on(self) -> dict[str, str]:
        return {"device": "server", "dtype": self._dtype or "unknown", "engine": self._settings.kind}

    def generate(
        self,
        requests: Sequence[Request],
        arms: Arms,
        decoding: Decoding,
        progress_folder: PathLike | None,
        *,
        max_rows: int | None = None,
    ) -> Iterator[Finished]:
        refuse_edits(requests, arms)
        renderer, record = self._renderer, self._record
        renderer.chat.check_fits(requests, decoding.max_new_tokens)
        calls = [
            Call(
                renderer.prompt(r.messages, r.label or f"prompt {i}"),
                decoding,
                0 if decoding.greedy else r.seed,
            )
            for i, r in enumerate(requests)
        ]

        @contextmanager
        def connect(folder: Path) -> Iterator[Callable[[int], Any]]:
            client = self._connected(folder / "server.log")
            check_server(client, [renderer.prompt(q, "a test prompt") for q in QUESTIONS], decoding)
            yield lambda index: client.complete(calls[index]).model_dump()

        shaped_by = self._settings.model_dump(include={"kind", "model", "command", "environment"})
        yield from answer_all(
            [digest(call.prompt.token_ids, call.seed) for call in calls],
            connect,
            lambda index, choice: renderer.response(requests[index].messages, Choice(**choice)),
            folder=progress_folder,
            settings=[shaped_by, record["path"], record["revision"], asdict(decoding)],
            workers=min(self._settings.concurrency, max_rows or len(calls)),
        )

    def _connected(self, output: Path) -> Client:
        if self._client is None:
            settings, url, model = self._settings, self._settings.url, self._record["path"]
            if url is None:
                model = checkpoints.folder(self._record).absolute()
                url = self._resources.enter_context(
                    running_server(settings, model, output, self._dtype, self._gpus)
                )
            client = Client(settings, url, settings.model or str(model), self._renderer.end_tokens)
            self._client = self._resources.enter_context(closing(client))
        return self._client
