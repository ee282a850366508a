"""Any OpenAI-compatible chat API as a model. It needs no weights, no tokeniser and no torch."""

import json
import logging
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from langspan.data.generation import Decoding, Messages, Request, Response
from langspan.errors import InputError
from langspan.models.backend import Finished
from langspan.models.servers.chat_client import NEUTRAL, ChatClient
from langspan.models.servers.chat_reply import Reply, Usage, as_reasoning, cut_unmarked, starts_in_reasoning
from langspan.models.servers.connection import Connection, Empty, Refused
from langspan.models.servers.served import listed
from langspan.models.servers.server import Respond, Server
from langspan.scoring.reasoning import checked_marks
from langspan.storage.digests import digest
from langspan.study.server import ServerSettings

log = logging.getLogger(__name__)
GREETING = (("user", "Hello."),)
THOUGHT = 2000  # tokens in which a model ends its reasoning about a greeting
SLACK = 0.05  # an API's count of tokens may differ from the limit that it obeyed by this share
SHORTEST_CONTEXT = 128  # tokens: no server cuts a prompt to fewer


def chat_record(settings: ServerSettings) -> dict[str, Any]:
    """A chat model's record. Its `revision` covers what the server says it serves, and `extra_body`.

    That takes one short request: only a reply names the snapshot behind an alias.
    """
    with closing(Connection(settings)) as connection:
        answers_as = ChatClient(connection).test(GREETING).model
        served = listed(connection, str(settings.model)) | {"answers_as": answers_as}
    asked = chat_settings(settings)
    revision = f"served:{digest(asked, served)}"
    return {"path": settings.model, "revision": revision, "local": False, "asked": asked, "served": served}


def chat_settings(settings: ServerSettings) -> str:
    """A digest of the settings that can change a response."""
    return digest(settings.model, json.dumps(settings.extra_body, sort_keys=True))


class ChatBackend(Server):
    """Generates unedited responses of the model that `chat_record` recorded, and of no other.

    A response is `missing` if a content filter blocks it, or if every try brings back nothing.
    """

    def __init__(
        self, settings: ServerSettings, record: Mapping[str, Any], marks: Sequence[str] | None = None
    ) -> None:
        self._record, self._marks = record, checked_marks(marks)
        super().__init__(settings, [record["revision"], self._marks])

    def generate(self, requests: Sequence[Request], *arguments: Any, **options: Any) -> Iterator[Finished]:
        if begun := [request for request in requests if request.messages[-1][0] == "assistant"]:
            raise InputError(f"{begun[0].label or 'A prompt'}: a chat API cannot continue a begun reply.")
        clear: list[Response] = []
        unclear: Finished = []  # these wait until the others have shown whether the model reasons first
        for finished in super().generate(requests, *arguments, **options):
            unclear += [pair for pair in finished if cut_unmarked(pair[1], self._marks)]
            if ready := [pair for pair in finished if not cut_unmarked(pair[1], self._marks)]:
                clear += [response for _, response in ready]
                yield ready
        if unclear:
            opened = self._reasons_first(clear)
            yield [(index, as_reasoning(response) if opened else response) for index, response in unclear]

    def _reasons_first(self, responses: Sequence[Response]) -> bool:
        if (opened := starts_in_reasoning(responses, self._marks)) is None:
            with closing(Connection(self.settings)) as connection, suppress(Refused, Empty):
                greeted = ChatClient(connection).test(GREETING, THOUGHT, NEUTRAL).response(self._marks)
                opened = starts_in_reasoning([greeted], self._marks)
        if opened is None:
            log.warning("No response ended, so none shows whether those that were cut off are reasoning.")
        return bool(opened)

    @contextmanager
    def connected(self, requests: Sequence[Request], decoding: Decoding, folder: Path) -> Iterator[Respond]:
        with closing(Connection(self.settings)) as connection:
            self._check_served(listed(connection, str(self.settings.model)))
            client = ChatClient(connection)
            was_cut = _cut_detector(client, [request.messages for request in requests])

            def respond(request: Request) -> Response:
                label = request.label or "a prompt"
                try:
                    reply = client.complete(request.messages, decoding, request.seed, label)
                except Empty as error:
                    log.warning("%s", error)
                    return Response("", (), False, missing="null")
                where = f"The server at {connection.base}, on {label},"
                if reply.usage and was_cut(request.messages, reply.usage.prompt_tokens):
                    raise InputError(
                        f"{where} cut the prompt to {reply.usage.prompt_tokens} tokens. Give it a longer "
                        "context (for Ollama, OLLAMA_CONTEXT_LENGTH), or show fewer `examples`."
                    )
                self._check_reply(reply, decoding.max_new_tokens, where)
                return reply.response(self._marks)

            yield respond

    def _check_reply(self, reply: Reply, limit: int, where: str) -> None:
        if reply.model:
            self._check_served({"answers_as": reply.model})
        usage, truncated = reply.usage or Usage(), reply.choices[0].finish_reason == "length"
        if usage.completion_tokens > limit * (1 + SLACK):
            raise InputError(
                f"{where} ignored {self.settings.limit_field}={limit} and wrote "
                f"{usage.completion_tokens} tokens. Check server.limit_field."
            )
        if reply.usage and truncated and usage.written < limit * (1 - SLACK):
            raise InputError(
                f"{where} cut the response at {usage.written} of {limit} tokens. "
                "Give it a longer context, or lower max_new_tokens."
            )

    def _check_served(self, now: Mapping[str, Any]) -> None:
        for fact, value in now.items():
            if value != (before := self._record["served"].get(fact)):
                raise InputError(
                    f"The server at {self.settings.url} has changed its model during this run ({fact} was "
                    f"{before!r}, and is {value!r}): run again."
                )


def _cut_detector(client: ChatClient, prompts: Sequence[Messages]) -> Callable[[Messages, int], bool]:
    """A function that tells from `prompt_tokens` whether the server cut one of these prompts short.

    We have no tokeniser. But a server that cuts reports one count for all that is too long, so also for
    the longest prompt written twice, and that count does not grow when words are added.
    """
    longest = max(
        prompts, key=lambda messages: sum(len(text.encode(errors="replace")) for _, text in messages)
    )
    twice, alone = tuple((role, f"{text}\n\n{text}") for role, text in longest), threading.Lock()

    @cache
    def count(messages: Messages) -> int | None:
        with suppress(Refused, Empty):  # a server that refuses a long prompt does not cut it
            return (client.test(messages).usage or Usage()).prompt_tokens
        return None

    def was_cut(messages: Messages, counted: int) -> bool:
        if counted < SHORTEST_CONTEXT:
            return False
        longer = tuple((role, f"{text} one two three") for role, text in messages)
        with alone:
            return count(twice) == counted and count(longer) == counted

    return was_cut
