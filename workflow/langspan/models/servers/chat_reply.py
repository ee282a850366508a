"""What a chat API replies, and the response that this stands for."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Self

from pydantic import BaseModel, Field, model_validator

from langspan.data.generation import Response
from langspan.models.servers.connection import Empty
from langspan.scoring import reasoning

Marks = Sequence[str] | None
FINISHED = ("stop", "eos", "eos_token", "length")  # any other, such as `abort`, is no response of the model's
FILTERED = re.compile(r"(?i)content_filter|refusal|safety|sensitive|prohibited|recitation")


class Message(BaseModel):
    content: str | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None

    @property
    def text(self) -> str:
        """Reasoning from a field of its own goes before the reply, between the marks of a local model's."""
        text = self.content or self.refusal or ""
        if thought := self.reasoning_content or self.reasoning:
            return f"<think>{thought}</think>{text}" if text else f"<think>{thought}"
        return text


class Choice(BaseModel):
    message: Message | None = None
    finish_reason: str | None = None


class Details(BaseModel):
    reasoning_tokens: int | None = None


class Usage(BaseModel):
    prompt_tokens: int = 0
    completion_tokens: int = 0
    total_tokens: int = 0
    completion_tokens_details: Details | None = None

    @property
    def written(self) -> int:
        """Some APIs count the reasoning only in the total."""
        return max(self.completion_tokens, self.total_tokens - self.prompt_tokens)

    @property
    def reasoning(self) -> int:
        return (self.completion_tokens_details or Details()).reasoning_tokens or 0


class Reply(BaseModel):
    model: str | None = None
    choices: list[Choice] = Field(max_length=1)
    usage: Usage | None = None

    @model_validator(mode="after")
    def _is_the_models(self) -> Self:
        """An empty reply is the model's own only if it took a token, or ran into the limit."""
        choice, usage = self.choices[0] if self.choices else Choice(), self.usage or Usage()
        message, reason = choice.message or Message(), choice.finish_reason
        if FILTERED.match(reason or ""):
            return self
        chose_silence = message.content == "" and usage.written > usage.reasoning
        if not (message.text or chose_silence or reason == "length"):
            raise Empty("the reply has no content")
        if reason not in FINISHED:
            raise ValueError(f"its finish_reason is {reason!r}")
        return self

    def response(self, marks: Marks) -> Response:
        choice, usage = self.choices[0], self.usage
        if choice.finish_reason not in FINISHED:
            return Response("", (), False, missing="filtered")
        text, truncated = (choice.message or Message()).text, choice.finish_reason == "length"
        if usage is None or not usage.written:
            return Response(text, (), truncated)
        if not usage.reasoning and reasoning.split(text, False, marks).closed is not None:
            return Response(text, (), truncated)  # it reasoned, and the server does not say for how long
        return Response(text, (), truncated, False, usage.reasoning, usage.written - usage.reasoning)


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
