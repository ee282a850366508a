"""What a study's running servers say they serve. Another model behind an address gets no old responses."""

import json
from collections.abc import Mapping
from pathlib import Path

from langspan.errors import InputError, log
from langspan.models.servers.chat import chat_record, chat_settings
from langspan.models.servers.served import listed, unless_gone
from langspan.stages.inputs import Inputs
from langspan.stages.keys import last_served_file, server_claim_file
from langspan.stages.models import Record, stored_records
from langspan.storage import write_text
from langspan.storage.digests import digest
from langspan.study.server import ServerSettings
from langspan.study.settings import Shard


def stored_chat_record(results: Path, model: str, server: ServerSettings) -> Record | None:
    """The last record of a chat model with these settings. It asks no server."""
    records = stored_records(results, model)
    return next((own for own in records if own.get("asked") == chat_settings(server)), None)


def current_chat_record(results: Path, model: str, server: ServerSettings, urls: Mapping[str, str]) -> Record:
    """The record of the study's chat model of this name. `urls` has the address of each of its chat models.

    Servers may describe two models alike, so stored responses go with the study's name for the model,
    wherever it moves. A new name takes over from one that has left the study only at the same address.
    """
    stored = stored_chat_record(results, model, server)
    record = unless_gone(chat_record, server, retries=1) if stored else chat_record(server)
    if record is None:
        assert stored
        return stored

    def alike(name: str) -> list[Record]:
        facts = ("asked", "served")
        return [own for own in stored_records(results, name) if all(own.get(f) == record[f] for f in facts)]

    last = {own["name"]: own for own in reversed(alike("*")) if "name" in own}
    renamed = [own for name, own in last.items() if name not in urls and own["url"] == server.url]
    # An earlier release gave two such models one revision. Whose responses it holds cannot be told.
    shared = {own["revision"] for name, url in urls.items() if url != server.url for own in alike(name)}
    known = (own["revision"] for own in (*alike(model), *renamed) if own["revision"] not in shared)
    revision = next(known, f"served:{digest(record['revision'], model, server.url)}")
    return record | {"revision": revision, "name": model, "url": server.url}


def now_serving(results: Path, server: ServerSettings, model: str) -> str:
    """A digest of what the completions server at `server.url` lists. `model` is the checkpoint's path."""
    if not (file := last_served_file(results, server.url, server.model)).exists():
        return digest(listed(server, model))
    now = unless_gone(lambda own: listed(own, model), server, retries=1)
    return str(json.loads(file.read_bytes())) if now is None else digest(now)


def confirm_serving(server: ServerSettings, model: str, serving: str) -> None:
    """Before a job generates: the server may have come back since, with another model."""
    if digest(listed(server, model)) != serving:
        raise InputError(f"The server at {server.url} has changed its model during this run: run again.")


def note_serving(settings: Shard, server: ServerSettings, inputs: Inputs) -> str:
    """Ask a run's server what it serves, and leave the answer where its responses' keys take it from."""
    serving = now_serving(inputs.results, server, inputs.record(settings.model.name)["path"])
    write_text(json.dumps(serving), last_served_file(inputs.results, server.url, server.model))
    claim = server_claim_file(settings.model, settings.decoding, inputs)
    if claim.parent.is_dir() and not claim.exists():
        log.warning(
            "An earlier release stored responses of %s without the model that it served. They are taken for "
            "today's; if it has changed its model since, run with --forcerun prompted_responses.",
            server.url,
        )
        write_text(json.dumps(serving), claim)
    return serving
