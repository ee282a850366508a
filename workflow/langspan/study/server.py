"""The `server` block of a run's config."""

import re
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import model_validator

from langspan.study.fields import Section, setting

VLLM_ENVIRONMENT = "envs/vllm"  # where the rule `vllm_environment` builds it
# Fields of a chat request that `extra_body` cannot touch, and those that it can only leave out.
FIXED = ("model", "messages", "max_tokens", "max_completion_tokens", "n", "stream")
SET = ("temperature", "top_p", "seed")


class ServerSettings(Section):
    """An inference server: one that runs at `url`, or else one that each job starts and stops."""

    kind: Literal["vllm", "transformers", "llama.cpp", "chat"] = setting(
        "vllm",
        "`chat` is any OpenAI-compatible chat API, as a model of its own. The others are "
        "completions servers for a run, and each spells the sampling settings in its own way.",
    )
    url: str | None = setting(
        None,
        "A running server's base address, such as `http://gpu7:8000/v1`.",
        pattern=r"^https?://[^/@\s]+(/\S*)?$",
    )
    command: tuple[str, ...] | None = setting(
        None,
        "Replaces the usual command of `kind`, as a list of arguments. "
        "`{model}` stands for the checkpoint's folder and `{port}` for a free loopback port.",
        min_length=1,
    )
    environment: str = setting(
        VLLM_ENVIRONMENT,
        "The folder of a conda or virtual environment. "
        "Its `bin` is searched for the server's program before `PATH` is.",
    )
    model: str | None = setting(
        None, "The model's name on the server. By default its `path` with `url`, else its folder."
    )
    api_key_variable: str | None = setting(None, "The environment variable that holds the server's API key.")
    limit_field: Literal["max_tokens", "max_completion_tokens"] = setting(
        "max_tokens", "For `chat`: the name for the token limit, if the API ignores `max_tokens`."
    )
    extra_body: dict[str, Any] = setting(
        {},
        "For `chat`: further fields of each request, such as `reasoning_effort`. "
        "`null` leaves out a field that the API refuses, such as `temperature`.",
    )
    shares_responses: bool = setting(
        False,
        "Count the server as one more engine: its stored responses and the local engines' stand "
        "in for each other, so that switching generates nothing again.",
    )
    concurrency: int = setting(64, "Requests in flight at once.", ge=1, le=1024)
    retries: int = setting(5, "Further tries of a request that fails in transit.", ge=0)
    timeout: float = setting(3600, "Seconds to wait for one response, or for the start.", gt=0)

    @property
    def starts_vllm(self) -> bool:
        """Whether each job starts vLLM by the usual command."""
        return self.kind == "vllm" and not (self.url or self.command)

    def api_base(self, url: str) -> str:
        """The address that `models` and the like follow. A chat API's may end otherwise than in `/v1`."""
        base = url.partition("?")[0].rstrip("/").removesuffix("/chat/completions")
        return base if self.kind == "chat" and urlsplit(base).path else base.removesuffix("/v1") + "/v1"

    @model_validator(mode="after")
    def _chat_has_its_own_settings(self) -> Self:
        if self.kind != "chat":
            if self.extra_body or self.limit_field != "max_tokens":
                raise ValueError("`extra_body` and `limit_field` go only with `kind: chat`")
        elif not (self.url and self.model):
            raise ValueError("a chat API needs its `url`, and the `model`'s name there")
        elif not re.fullmatch(r"[^?]*(\?api-version=[\w.-]+)?", self.url):
            raise ValueError("only `api-version` may follow `?` in `url`: a key goes in `api_key_variable`")
        elif self.shares_responses:
            raise ValueError("a chat API takes no `shares_responses`")
        elif taken := [
            f for f, value in self.extra_body.items() if f in FIXED or (f in SET and value is not None)
        ]:
            raise ValueError(f"`extra_body` cannot set `{taken[0]}`: langspan sets it from the study")
        return self

    @model_validator(mode="after")
    def _one_way_to_a_server(self) -> Self:
        if self.url and self.command:
            raise ValueError("give `url` (a running server) or `command` (one to start), not both")
        if self.command and not any("{port}" in word for word in self.command):
            raise ValueError("`command` must tell the server to listen on `{port}`")
        if self.kind == "llama.cpp" and not (self.url or self.command):
            raise ValueError("llama.cpp reads a GGUF file: give a `command` that names it, or a `url`")
        return self
