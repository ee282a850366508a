"""Chooses the engine or the server of a model. Each is imported only once it is chosen, and torch with it."""

from collections.abc import Mapping
from contextlib import closing
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from langspan.errors import InputError
from langspan.models.backend import Backend
from langspan.models.options import ModelOptions
from langspan.models.servers.chat import ChatBackend
from langspan.project import needs_full_install

if TYPE_CHECKING:
    from langspan.models.core.session import Session
    from langspan.models.engines.local import LocalSession

LOCAL = "langspan.models.engines.local:LocalSession"
ENGINES = {  # each a `Session`
    "auto": LOCAL,
    "fast": LOCAL,
    "plain": LOCAL,
    "vllm": "langspan.models.engines.vllm.session:VllmSession",
}


def open_session(options: ModelOptions) -> "Session":
    """The model on the engine that the options name."""
    if options.engine not in ENGINES:
        raise InputError(f"engine {options.engine!r} is unknown: choose one of {', '.join(ENGINES)}.")
    if not find_spec("torch"):
        raise InputError(needs_full_install("langspan.Model", "torch"))
    return resolve_name(ENGINES[options.engine])(options)


def open_backend(record: Mapping[str, Any], **given: Any) -> closing[Backend]:
    """A recorded model with these `ModelOptions`, for a `with` block that stops whatever it has started."""
    options = ModelOptions.recorded(record, **given)
    if options.server is None:
        return closing(open_session(options))
    if options.server.kind == "chat":
        return closing(ChatBackend(options.server, record, options.reasoning_marks))
    from langspan.models.servers.completions import CompletionsBackend

    return closing(CompletionsBackend(options.server, record, options))


def open_local(record: Mapping[str, Any], **given: Any) -> "LocalSession":
    """A recorded model in this process, where its activations can be read, whatever engine generates."""
    return resolve_name(LOCAL)(ModelOptions.recorded(record, **given))
