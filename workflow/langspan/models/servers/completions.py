"""A completions server, with our own tokeniser on both sides: its responses read as a local engine's do."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, model_validator

from langspan.data.generation import Decoding, Request, Response
from langspan.errors import InputError
from langspan.models import checkpoints
from langspan.models.core import devices
from langspan.models.engines.vllm.environment import usable_environment
from langspan.models.options import ModelOptions
from langspan.models.servers.connection import NOTHING, Connection, within
from langspan.models.servers.dialects import DIALECTS, Call
from langspan.models.servers.launch import running_server
from langspan.models.servers.server import Server
from langspan.models.tokenizer import ChatTokenizer
from langspan.study.server import ServerSettings

# Every ChatML model has this token. Only s1 marks reasoning with it, and the scorer knows s1's text without.
TURN_TOKENS = {"<|im_start|>"}

# What `_check_settings` asks and compares.
QUESTIONS = (
    "Name some fruits.",
    "Erzähle eine Geschichte.",
    "Count from 1 to 20.",
    "Describe the sea.",
    "¿Qué es un río?",
    "Repeat: one one one one.",
)
TOKENS = 12
GREEDY, HOT = Decoding(TOKENS), Decoding(TOKENS, temperature=2.0)
TOP_K, TOP_P = replace(HOT, top_k=1), replace(HOT, top_p=1e-6)  # each keeps one token: the greedy one

Check = Callable[[Callable[..., str]], bool]  # is given a function from the settings to a prompt's text
ALWAYS: dict[str, Check] = {
    "temperature 0": lambda text: text(GREEDY, seed=1) == text(GREEDY, seed=2),
    "the repetition penalty": lambda text: any(text(GREEDY, penalty=p) != text(GREEDY) for p in (0.05, 2.0)),
}
WHEN_SAMPLING: dict[str, Check] = {
    "temperature": lambda text: text(HOT) != text(GREEDY),
    "seed": lambda text: text(HOT, seed=1) != text(HOT, seed=2) and text(HOT) == text(HOT),
    "top_k": lambda text: text(TOP_K) == text(GREEDY) and text(HOT) != text(GREEDY),
    "top_p": lambda text: text(TOP_P) == text(GREEDY) and text(HOT) != text(GREEDY),
}


class Reply(BaseModel):
    text: str = within("choices", 0, "text", default=...)
    token_ids: list[int] | None = within("choices", 0, "token_ids")
    # Any other reason, such as `abort`, is no finished response.
    finish_reason: Literal["stop", "length"] = within("choices", 0, "finish_reason", default=...)
    prompt_tokens: int = within("usage", "prompt_tokens", default=...)
    completion_tokens: int = within("usage", "completion_tokens", default=...)

    @model_validator(mode="after")
    def _is_the_models(self) -> Self:
        if not (self.completion_tokens or self.text):  # even ending at once takes a token
            raise ValueError(NOTHING)
        return self


class CompletionsBackend(Server):
    """Asks a running server, or starts one. A reply that is not what was asked for is refused."""

    def __init__(self, settings: ServerSettings, record: Mapping[str, Any], options: ModelOptions) -> None:
        serving = settings.model_dump(include={"kind", "model", "command", "environment"})
        prompting = [options.thinking, options.chat_template, options.reasoning_marks]
        dtype = options.dtype if settings.starts_vllm else None
        super().__init__(settings, [serving, prompting, record["path"], record["revision"]], dtype)
        self._folder = checkpoints.located(options.path, options.revision, offline=True).absolute()
        self._gpus = options.gpus
        if "adapter_revision" in record:
            raise InputError(f"A server cannot apply the adapter of {options.path}: run it without `server`.")
        if options.device == "cuda" and settings.starts_vllm:
            usable_environment("cuda", settings.environment, any_release=True)
        elif options.device == "cuda" and settings.url is None:
            devices.resolve("cuda", options.dtype)  # stops without a GPU, where a server might take the CPU

        self._chat = ChatTokenizer(options)
        self._text_only = settings.kind == "transformers"  # it takes no token ids, and drops special tokens
        if self._text_only and (lost := set(self._chat.special_marks) - TURN_TOKENS):
            raise InputError(
                f"This kind of server leaves special tokens out of responses, and {max(lost)} is one for "
                f"{options.path}: reasoning would be scored as the answer. Use another server.kind."
            )
        self._model = settings.model or (options.path if settings.url else str(self._folder))
        self._url, self._started = settings.url, ExitStack()

    def close(self) -> None:
        self._started.close()

    def connect(self, requests: Sequence[Request], decoding: Decoding, folder: Path) -> Connection:
        self._chat.encode_all(requests, decoding.max_new_tokens)  # refuses a prompt that does not fit
        self._calls = {id(request): self.call(request, decoding) for request in requests}
        if self._url is None:
            output = folder / "server.log"
            server = running_server(self.settings, self._folder, output, self.dtype, self._gpus)
            self._url = self._started.enter_context(server)
        connection = Connection(self.settings, self._url)
        self._check_settings(connection, decoding)
        return connection

    def _check_settings(self, connection: Connection, decoding: Decoding) -> None:
        """Before a run, see that the server obeys each setting. Most servers drop unknown fields in silence.

        Each check changes one field of a short call and compares texts. A server that drops the field fails
        on every prompt. One that obeys it can fail on a single prompt by chance (tied logits, rounding that
        depends on the batch), so one pass is enough.
        """
        tests = [self.call(Request(question, label="a test prompt"), decoding) for question in QUESTIONS]

        def text(call: Call, tried: Decoding, seed: int = 1, penalty: float = 1.0) -> str:
            changed = replace(call, decoding=tried, seed=seed, repetition_penalty=penalty)
            return self._complete(connection, changed).text

        for setting, obeyed in (ALWAYS if decoding.greedy else ALWAYS | WHEN_SAMPLING).items():
            if not any(obeyed(partial(text, call)) for call in tests):
                raise InputError(
                    f"The server at {connection.base} ignores {setting}, so its own default would shape the "
                    f"responses. Check that it is a {self.settings.kind} server, as server.kind says."
                )

    def respond(self, connection: Connection, request: Request, decoding: Decoding) -> Response:
        chat, reply = self._chat, self._complete(connection, self._calls[id(request)])
        truncated, opened = reply.finish_reason == "length", chat.opens_reasoning(request.messages)
        tokens = [token for token in reply.token_ids or () if token not in chat.end_tokens]
        if tokens:
            return chat.response(tokens, truncated, opened)
        counted = chat.response(chat.encode_text(reply.text), truncated, opened)
        return replace(counted, text=reply.text, token_ids=())

    def call(self, request: Request, decoding: Decoding) -> Call:
        """A request with the exact prompt that the server receives."""
        chat, raw, label = self._chat, self._chat.raw, request.label or "a prompt"
        tokens = chat.encode(request.messages)
        text = chat.render(request.messages).removeprefix(raw.decode(raw.encode("")))  # which the server adds
        if self._text_only and raw.encode(text, verbose=False) != tokens:
            raise InputError(
                f"This kind of server takes only text, and would add special tokens to {label} that the "
                f"chat template of {chat.path} does not have. Use another server.kind."
            )
        ends = {token: raw.decode([token]) for token in sorted(chat.end_tokens)}
        seed = 0 if decoding.greedy else request.seed
        return Call(tokens, text, label, chat.special_marks, ends, decoding, seed)

    def _complete(self, connection: Connection, call: Call) -> Reply:
        body = {"model": self._model} | DIALECTS[self.settings.kind](call)
        reply = connection.ask("completions", body, Reply, call.label)
        where = f"The server at {connection.base}, on {call.label},"
        if reply.prompt_tokens != (sent := len(call.token_ids)):
            raise InputError(
                f"{where} read {reply.prompt_tokens} prompt tokens where {sent} were sent. It adds special "
                "tokens (a second BOS) or a template, cuts prompts short, or has another tokeniser."
            )
        cut_at = reply.completion_tokens if reply.finish_reason == "length" else None
        self.check_length(where, call.decoding.max_new_tokens, reply.completion_tokens, cut_at)
        return reply
