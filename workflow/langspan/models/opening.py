"""Chooses the engine or the server of a model. Each is imported only once it is chosen, and torch with it."""

from collections.abc import Mapping
from contextlib import closing
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from langspan.models.backend import Backend
from langspan.models.options import ModelOptions
from langspan.models.servers.chat import ChatBackend
from langspan.study.server import ServerSettings

if TYPE_CHECKING:
    from langspan.models.core.session import Session
    from langspan.models.engines.local import LocalSession

LOCAL = "langspan.models.engines.local:LocalSession"
VLLM = "langspan.models.engines.vllm.session:VllmSession"


def open_session(options: ModelOptions) -> "Session":
    """The model on the engine that the options name."""
    return resolve_name(VLLM if options.engine == "vllm" else LOCAL)(options)


def open_backend(
    record: Mapping[str, Any], server: ServerSettings | None = None, **given: Any
) -> closing[Backend]:
    """A recorded model with these `ModelOptions`, for a `with` block that stops whatever it has started."""
    options = _recorded(record, **given)
    if server is None:
        return closing(open_session(options))
    if server.kind == "chat":
        return closing(ChatBackend(server, record, options.reasoning_marks))
    from langspan.models.servers.completions import CompletionsBackend

    return closing(CompletionsBackend(server, record, options))


def open_local(record: Mapping[str, Any], **given: Any) -> "LocalSession":
    """A recorded model in this process, where its activations can be read, whatever engine generates."""
    return resolve_name(LOCAL)(_recorded(record, **given))


def _recorded(record: Mapping[str, Any], device: str | None = None, **options: Any) -> ModelOptions:
    """For the files that `checkpoints.fetch` recorded. A study's `device` "auto" is at most one GPU."""
    revision = None if record["local"] else record["revision"]
    device = None if device == "auto" else device
    return ModelOptions(record["path"], revision, device=device, local_files_only=True, **options)
