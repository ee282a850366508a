"""Unedited generation through a server that speaks the OpenAI completions protocol."""

from typing import TYPE_CHECKING, Any

from langspan.server.settings import ServerSettings

if TYPE_CHECKING:
    from langspan.server.backend import generate

__all__ = ["ServerSettings", "generate"]


def __getattr__(name: str) -> Any:
    """`generate` loads on first use: the config imports this package, and must not load transformers."""
    if name != "generate":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from langspan.server.backend import generate

    return generate
