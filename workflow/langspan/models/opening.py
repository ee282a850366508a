"""Opens the checkpoint that `checkpoints.fetch` recorded, without the network.

torch and transformers are imported only when one of these functions is called.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any

from langspan.errors import InputError
from langspan.models import adapters, checkpoints
from langspan.models.backend import Backend
from langspan.models.engines.vllm.environment import usable_environment
from langspan.storage import PathLike
from langspan.study.server import ServerSettings

if TYPE_CHECKING:
    from langspan.models.core.backend import LocalBackend
    from langspan.models.tokenizer import ChatTokenizer


@contextmanager
def open_backend(
    record: Mapping[str, Any],
    *,
    thinking: bool | None,
    dtype: str | None = None,
    device: str | None = None,
    engine: str = "auto",
    batch_tokens: int | None = None,
    gpus: int = 1,
    server: ServerSettings | None = None,
    adapter: PathLike | None = None,
    chat_template: bool = True,
    reasoning_marks: Sequence[str] | None = None,
) -> Iterator[Backend]:
    """The model in this process, inside vLLM, or behind a `server`. What it starts is stopped on exit."""
    if server and server.kind == "chat":
        from langspan.models.servers.chat import ChatBackend

        yield ChatBackend(server, record, reasoning_marks)
        return
    prompting: dict[str, Any] = {
        "thinking": thinking,
        "chat_template": chat_template,
        "reasoning_marks": reasoning_marks,
    }
    if server is None and engine == "vllm":
        from langspan.models.engines.vllm.session import VllmSession

        tokenizer = open_tokenizer(record, **prompting)
        with closing(VllmSession(tokenizer, dtype, device, batch_tokens, adapter, gpus)) as session:
            yield session
        return
    if server is None:
        yield open_local(
            record,
            dtype=dtype,
            device=device,
            engine=engine,
            batch_tokens=batch_tokens,
            gpus=gpus,
            adapter=adapter,
            **prompting,
        )
        return
    from langspan.models.servers.backend import ServerBackend

    if adapter := adapter or adapters.locate(checkpoints.folder(record), None):
        raise InputError(f"A server cannot apply the adapter {adapter}: run this model without `server`.")
    if device == "cuda" and server.starts_vllm:
        usable_environment(device, server.environment, any_release=True)
    elif device == "cuda" and server.url is None:
        from langspan.models.core import devices

        devices.resolve(device, dtype)  # stops without a GPU, where some servers would take the CPU
    with closing(ServerBackend(server, record, open_tokenizer(record, **prompting), dtype, gpus)) as backend:
        yield backend


def open_local(
    record: Mapping[str, Any],
    *,
    thinking: bool | None,
    dtype: str | None = None,
    device: str | None = None,
    engine: str = "auto",
    batch_tokens: int | None = None,
    gpus: int = 1,
    adapter: PathLike | None = None,
    chat_template: bool = True,
    reasoning_marks: Sequence[str] | None = None,
) -> "LocalBackend":
    """The model in this process. The `device` "auto" is one GPU where there is one, else the CPU.

    The engine `vllm` is only for generation, and means `auto` here.
    """
    from langspan.models.core import devices
    from langspan.models.core.backend import LocalBackend
    from langspan.models.core.session import Session

    tokenizer = open_tokenizer(
        record, thinking=thinking, chat_template=chat_template, reasoning_marks=reasoning_marks
    )
    device = devices.spread(None if device == "auto" else device, gpus)
    engine = "auto" if engine == "vllm" else engine
    return LocalBackend(Session(tokenizer, dtype, device, engine, batch_tokens, adapter))


def open_tokenizer(
    record: Mapping[str, Any],
    *,
    thinking: bool | None,
    chat_template: bool = True,
    reasoning_marks: Sequence[str] | None = None,
) -> "ChatTokenizer":
    """The model's chat template, tokeniser and limits, with no weights."""
    from langspan.models.tokenizer import ChatTokenizer

    revision = None if record["local"] else record["revision"]
    return ChatTokenizer(
        record["path"],
        revision,
        thinking=thinking,
        chat_template=chat_template,
        reasoning_marks=reasoning_marks,
        local_files_only=True,
    )
