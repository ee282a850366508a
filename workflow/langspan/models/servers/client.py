"""The client of an inference server's completions endpoint."""

from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from langspan.errors import InputError
from langspan.models.servers.connection import Connection, Empty
from langspan.models.servers.dialects import DIALECTS, Call, EndTokens
from langspan.study.server import ServerSettings


class Choice(BaseModel):
    text: str
    finish_reason: Literal["stop", "length"]  # anything else, such as `abort`, is no finished response
    token_ids: list[int] | None = None


class Usage(BaseModel):
    prompt_tokens: int
    completion_tokens: int


class Reply(BaseModel):
    choices: list[Choice] = Field(min_length=1, max_length=1)
    usage: Usage

    @model_validator(mode="after")
    def _is_the_models(self) -> Self:
        if not (self.usage.completion_tokens or self.choices[0].text):  # even ending at once takes a token
            raise Empty("the reply has no tokens")
        return self


class Client:
    """Asks a server for completions, and refuses a reply that is not what was asked for."""

    def __init__(self, settings: ServerSettings, url: str, model: str, end_tokens: EndTokens) -> None:
        self.settings, self.connection = settings, Connection(settings, url)
        self.url = f"{self.connection.base}/completions"
        self._model, self._end_tokens = model, end_tokens

    def close(self) -> None:
        self.connection.close()

    def complete(self, call: Call) -> Choice:
        body = {"model": self._model} | DIALECTS[self.settings.kind].body(call, self._end_tokens)
        reply = self.connection.ask("completions", body, Reply, call.prompt.label)
        choice, usage = reply.choices[0], reply.usage
        sent, limit = len(call.prompt.token_ids), call.decoding.max_new_tokens
        where = f"The server at {self.url}, on {call.prompt.label},"
        if usage.prompt_tokens != sent:
            raise InputError(
                f"{where} read {usage.prompt_tokens} prompt tokens where {sent} were sent. It adds special "
                "tokens (a second BOS) or a template, cuts prompts short, or has another tokeniser."
            )
        if usage.completion_tokens > limit:
            raise InputError(f"{where} ignored max_tokens={limit} and wrote {usage.completion_tokens}.")
        if choice.finish_reason == "length" and usage.completion_tokens < limit:
            raise InputError(
                f"{where} cut the response at {usage.completion_tokens} of {limit} tokens. "
                f"Start it with a context of at least {sent + limit} tokens for each request."
            )
        return choice
