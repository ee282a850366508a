"""What a running server says it serves. Another model behind the same address must not get old responses."""

from contextlib import suppress
from typing import Any

from pydantic import BaseModel, model_validator

from langspan.models.servers.connection import Connection, Refused

# Of llama.cpp's `meta`, what describes the weights and not the way that the server was started.
WEIGHT_FACTS = ("n_params", "n_vocab", "n_embd", "size")


class Listed(BaseModel):
    id: str
    root: str | None = None  # vLLM: the checkpoint behind the name
    meta: dict[str, Any] | None = None


class Listing(BaseModel):
    data: list[Listed] = []

    @model_validator(mode="before")
    @classmethod
    def _bare_array(cls, listing: Any) -> Any:
        return {"data": listing} if isinstance(listing, list) else listing


def listed(connection: Connection, model: str) -> dict[str, Any]:
    """The server's entry for `model`, or its only entry: a server of one model may answer to any name.

    It is empty where the server has no list of models.
    """
    entries = []
    with suppress(Refused):
        entries = connection.ask("models", None, Listing, "the request for its models").data
    if len(entries) != 1:
        entries = [entry for entry in entries if entry.id == model]
    if not entries:
        return {}
    meta = entries[0].meta or {}
    return entries[0].model_dump(exclude={"meta"}, exclude_none=True) | {
        fact: meta[fact] for fact in WEIGHT_FACTS if fact in meta
    }
