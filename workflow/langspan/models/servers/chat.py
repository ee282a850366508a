"""Any OpenAI-compatible chat API as a model. It needs no weights, no tokeniser and no torch."""

import json
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from langspan.data.generation import Decoding, Messages, Request, Response
from langspan.errors import InputError, log
from langspan.models.backend import Finished
from langspan.models.servers.chat_client import NEUTRAL, ChatClient, Marks
from langspan.models.servers.connection import Empty, Refused
from langspan.models.servers.served import listed
from langspan.models.servers.server import Server
from langspan.scoring import reasoning
from langspan.storage.digests import digest
from langspan.study.server import ServerSettings

GREETING = (("user", "Hello."),)
THOUGHT = 2000  # tokens in which a model ends its reasoning about a greeting
SHORTEST_CONTEXT = 128  # tokens: no server cuts a prompt to fewer


def chat_record(settings: ServerSettings) -> dict[str, Any]:
    """A chat model's record. Its `revision` covers what the server says it serves, and `extra_body`.

    That takes one short request: only a reply names the snapshot behind an alias.
    """
    answers_as = ChatClient(settings).test(GREETING).model
    served = listed(settings) | {"answers_as": answers_as}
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

    def __init__(self, settings: ServerSettings, record: Mapping[str, Any], marks: Marks = None) -> None:
        self._record, self._marks = record, reasoning.checked_marks(marks)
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
            with suppress(Refused, Empty):
                greeted = ChatClient(self.settings).test(GREETING, THOUGHT, NEUTRAL).response(self._marks)
                opened = starts_in_reasoning([greeted], self._marks)
        if opened is None:
            log.warning("No response ended, so none shows whether those that were cut off are reasoning.")
        return bool(opened)

    def connect(self, requests: Sequence[Request], decoding: Decoding, folder: Path) -> ChatClient:
        self._check_served(listed(self.settings))
        client = ChatClient(self.settings)
        self._was_cut = _cut_detector(client, [request.messages for request in requests])
        return client

    def respond(self, client: ChatClient, request: Request, decoding: Decoding) -> Response:
        label = request.label or "a prompt"
        try:
            reply = client.complete(request.messages, decoding, request.seed, label)
        except Empty as error:
            log.warning("%s", error)
            return Response("", (), False, missing="null")
        where = f"The server at {client.base}, on {label},"
        if self._was_cut(request.messages, reply.prompt_tokens):
            raise InputError(
                f"{where} cut the prompt to {reply.prompt_tokens} tokens. Give it a longer "
                "context (for Ollama, OLLAMA_CONTEXT_LENGTH), or show fewer `examples`."
            )
        if reply.model:
            self._check_served({"answers_as": reply.model})
        cut_at = reply.written if reply.usage is not None and reply.finish_reason == "length" else None
        self.check_length(where, decoding.max_new_tokens, reply.completion_tokens, cut_at)
        return reply.response(self._marks)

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
            return client.test(messages).prompt_tokens
        return None

    def was_cut(messages: Messages, counted: int) -> bool:
        if counted < SHORTEST_CONTEXT:
            return False
        longer = tuple((role, f"{text} one two three") for role, text in messages)
        with alone:
            return count(twice) == counted and count(longer) == counted

    return was_cut


def starts_in_reasoning(responses: Iterable[Response], marks: Marks) -> bool | None:
    """Whether the server's template opens the reasoning: most whole responses then close it unopened.

    None if there is no whole response to tell by.
    """
    openings = [pair.open for pair in reasoning.all_marks(marks)]
    votes = [
        bool(reasoning.split(text, False, marks).closed) and not any(mark in text for mark in openings)
        for text in (response.text for response in responses if response.text and not response.truncated)
    ]
    return 2 * sum(votes) > len(votes) if votes else None


def cut_unmarked(response: Response, marks: Marks) -> bool:
    """Whether a response was cut off, and does not itself show whether it is reasoning or the reply."""
    if not (response.truncated and response.text):
        return False
    return reasoning.split(response.text, response.reasoning_open, marks).closed is None


def as_reasoning(response: Response) -> Response:
    """A response of `cut_unmarked` as unclosed reasoning."""
    if response.reply_tokens is None:
        return replace(response, reasoning_open=True)
    written = (response.reasoning_tokens or 0) + response.reply_tokens
    return replace(response, reasoning_open=True, reasoning_tokens=written, reply_tokens=0)
