"""The client of a chat API. It learns from the API's refusals how a request must be spelt there."""

import re
from collections.abc import Sequence
from typing import Any, Self

from pydantic import BaseModel, Field, model_validator

from langspan.data.generation import Decoding, Messages, Response
from langspan.errors import InputError, log
from langspan.models.servers.connection import NOTHING, Connection, Refused, within
from langspan.scoring import reasoning

Body = dict[str, Any]  # a field that is None is not sent
Marks = Sequence[str] | None

# Each value turns off something that a server may do by default, as vLLM applies a checkpoint's penalty
# and drops reasoning marks. An API that refuses such a field does not have the feature.
NEUTRAL = {"repetition_penalty": 1.0, "skip_special_tokens": False, "spaces_between_special_tokens": False}
NEUTRAL_SAMPLING = {"top_p": 1.0, "top_k": -1, "min_p": 0.0}
# A test prompt's limits, tried in turn: a model with a thinking budget takes none below that budget.
TEST_LIMITS = (16, 2000, 4000, 8000, 16000, 32000, 64000, 128000)
ABOUT_THE_LIMIT = re.compile(r"(?i)budget|max_\w*tokens")
# Refusals that say how this one request ended, by the `finish_reason` that they stand for.
ENDINGS = {
    "length": re.compile(r"(?i)output limit was reached|finish the message because max_"),
    "content_filter": re.compile(
        r"(?i)content[ _](filter|(management )?policy|exists risk)|data_inspection_failed|was flagged"
    ),
}
FINISHED = ("stop", "eos", "eos_token", "length")  # any other, such as `abort`, is no response of the model's
FILTERED = re.compile(r"(?i)content_filter|refusal|safety|sensitive|prohibited|recitation")
MESSAGE = ("choices", 0, "message")


class Reply(BaseModel):
    """What is read of a reply, however deep it lies in the API's JSON."""

    model: str | None = None
    choices: list[dict[str, Any]] = Field(max_length=1)
    finish_reason: str | None = within("choices", 0, "finish_reason")
    content: str | None = within(*MESSAGE, "content")
    refusal: str | None = within(*MESSAGE, "refusal")
    reasoning_content: str | None = within(*MESSAGE, "reasoning_content")
    reasoning: str | None = within(*MESSAGE, "reasoning")
    usage: dict[str, Any] | None = None
    prompt_tokens: int = within("usage", "prompt_tokens", default=0)
    completion_tokens: int = within("usage", "completion_tokens", default=0)
    total_tokens: int = within("usage", "total_tokens", default=0)
    reasoning_tokens: int | None = within("usage", "completion_tokens_details", "reasoning_tokens")

    @property
    def text(self) -> str:
        """Reasoning from a field of its own goes before the reply, between the marks of a local model's."""
        text = self.content or self.refusal or ""
        if thought := self.reasoning_content or self.reasoning:
            return f"<think>{thought}</think>{text}" if text else f"<think>{thought}"
        return text

    @property
    def written(self) -> int:
        """Some APIs count the reasoning only in the total."""
        return max(self.completion_tokens, self.total_tokens - self.prompt_tokens)

    @model_validator(mode="after")
    def _is_the_models(self) -> Self:
        """An empty reply is the model's own only if it took a token, or ran into the limit."""
        if FILTERED.match(self.finish_reason or ""):
            return self
        chose_silence = self.content == "" and self.written > (self.reasoning_tokens or 0)
        if not (self.text or chose_silence or self.finish_reason == "length"):
            raise ValueError(NOTHING)
        if self.finish_reason not in FINISHED:
            raise ValueError(f"its finish_reason is {self.finish_reason!r}")
        return self

    def response(self, marks: Marks) -> Response:
        if self.finish_reason not in FINISHED:
            return Response("", (), False, missing="filtered")
        truncated, thought = self.finish_reason == "length", self.reasoning_tokens or 0
        reasoned = reasoning.split(self.text, False, marks).closed is not None
        if not self.written or (reasoned and not thought):  # the server does not say for how long
            return Response(self.text, (), truncated)
        return Response(self.text, (), truncated, False, thought, self.written - thought)


class ChatClient(Connection):
    """Makes the requests of one job, which all have the same fields. Safe to share between threads."""

    _accepted: Body | None = None  # the changes with which the API first took a request

    def complete(self, messages: Messages, decoding: Decoding, seed: int, label: str) -> Reply:
        """The reply under this decoding. A refused field is left out only if that changes no result."""
        fields = {"temperature": decoding.temperature, **NEUTRAL}
        if not decoding.greedy:
            fields |= NEUTRAL_SAMPLING | {"top_p": decoding.top_p, "top_k": decoding.top_k or -1}
            fields["seed"] = seed
        reply, changes = self._ask(messages, decoding.max_new_tokens, fields, label, self._accepted)
        if self._accepted is None and changes is not None:
            self._accepted = changes
            dropped = ", ".join(field for field in fields if field in changes)
            if dropped:
                log.warning("The server at %s is asked without %s, which it refuses.", self.base, dropped)
        return reply

    def test(self, messages: Messages, least: int = 0, fields: Body | None = None) -> Reply:
        """The reply to a test prompt, under the lowest limit from `least` on that the API takes."""
        *lower, highest = (limit for limit in TEST_LIMITS if limit >= least)
        for limit in lower:
            try:
                reply, changes = self._ask(messages, limit, fields or {}, "a test prompt", None)
                if changes is not None or reply.finish_reason != "length":
                    return reply
            except Refused as refusal:
                if not ABOUT_THE_LIMIT.search(refusal.said):
                    raise
        return self._ask(messages, highest, fields or {}, "a test prompt", None)[0]

    def _ask(
        self, messages: Messages, limit: int, fields: Body, label: str, accepted: Body | None
    ) -> tuple[Reply, Body | None]:
        """The reply, and the changes that the request needed; None for them if a refusal was the reply."""
        settings, changes = self.settings, accepted or {}
        turns = [{"role": role, "content": content} for role, content in messages]
        body = {"model": settings.model, "messages": turns, settings.limit_field: limit}
        while True:
            whole = body | fields | changes | settings.extra_body
            sent = {field: value for field, value in whole.items() if value is not None}
            try:
                return self.ask("chat/completions", sent, Reply, label), changes
            except Refused as refusal:
                for reason, words in ENDINGS.items():
                    if words.search(refusal.said):
                        return Reply.model_validate({"choices": [{"finish_reason": reason}]}), None
                if accepted is not None or refusal.status not in (400, 422):
                    raise
                changes = changes | self._mended(sent, refusal)

    def _mended(self, sent: Body, refusal: Refused) -> Body:
        """What to change in a refused request. It is an error if that would change the result."""
        named = [field for field in sent if re.search(rf"\b{re.escape(field)}\b", refusal.said)]
        if "max_tokens" in named and "max_completion_tokens" in refusal.said:
            return {"max_tokens": None, "max_completion_tokens": sent["max_tokens"]}
        ours = {field: value for field, value in sent.items() if field not in self.settings.extra_body}
        neutral = [field for field, value in (NEUTRAL | NEUTRAL_SAMPLING).items() if ours.get(field) == value]
        if spare := [field for field in named if field in neutral or field == "seed"]:
            return dict.fromkeys(spare)
        if shaping := [field for field in ("top_k", "top_p", "temperature") if field in named]:
            raise InputError(
                f"{refusal}\nWith `server.extra_body: {{{shaping[0]}: null}}` the field is left out, and "
                f"the API's own {shaping[0]} applies in place of the study's."
            )
        if not neutral:
            raise refusal
        return dict.fromkeys(neutral)  # some APIs do not say which field they refuse
