"""What a running server says it serves. Another model behind the same address must not get old responses."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from pydantic import BaseModel, model_validator

from langspan.errors import InputError, log
from langspan.models.servers.connection import Busy, Connection, Refused, within
from langspan.study.server import ServerSettings

Answer = TypeVar("Answer")


class Listed(BaseModel):
    id: str
    root: str | None = None  # vLLM: the checkpoint behind the name
    # llama.cpp: what describes the weights, and not the way that the server was started
    n_params: Any = within("meta", "n_params")
    n_vocab: Any = within("meta", "n_vocab")
    n_embd: Any = within("meta", "n_embd")
    size: Any = within("meta", "size")


class Listing(BaseModel):
    data: list[Listed] = []

    @model_validator(mode="before")
    @classmethod
    def _bare_array(cls, listing: Any) -> Any:
        return {"data": listing} if isinstance(listing, list) else listing


def listed(server: ServerSettings, path: str | None = None) -> dict[str, Any]:
    """The server's entry for its model, or its only entry: a server of one model may answer to any name.

    A checkpoint's `path` is its name unless the settings have one. It is empty where the server has no list.
    """
    entries = []
    with suppress(Refused):
        entries = Connection(server).ask("models", None, Listing, "the request for its models").data
    if len(entries) != 1:
        entries = [entry for entry in entries if entry.id == (server.model or path)]
    return entries[0].model_dump(exclude_none=True) if entries else {}


def unless_gone(
    ask: Callable[[ServerSettings], Answer], server: ServerSettings, retries: int
) -> Answer | None:
    """None if so many retries reach no server: stored replies then serve. One that is busy must answer."""
    try:
        return ask(server.model_copy(update={"retries": min(server.retries, retries)}))
    except Busy:
        return ask(server)
    except InputError as error:
        log.warning(
            "%s\nIt is taken to have the model that it had last, whose stored replies are used.", error
        )
        return None
