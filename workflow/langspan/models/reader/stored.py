"""A chat model whose replies are stored, so that it is asked nothing twice."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from langspan.data.generation import Decoding, Request
from langspan.models.servers.chat import ChatBackend, chat_record, chat_settings
from langspan.models.servers.served import listed, unless_gone
from langspan.storage import write_text
from langspan.storage.digests import digest
from langspan.storage.responses import ResponseStore
from langspan.study.server import ServerSettings

TOKENS = 2048  # for a reader that reasons first


@dataclass(frozen=True)
class Reader:
    """A chat API, and the folder that keeps its replies: each model's in a store of responses of its own."""

    server: ServerSettings
    folder: Path

    def ask(self, requests: Sequence[Request]) -> tuple[str, list[str]]:
        """The model's name, and its replies. One that was cut short, or never came, is empty.

        A request that keeps failing is an error, and the next call asks only for the rest.
        """
        keys = [digest(request.messages) for request in requests]
        address = self.folder / f"{digest(self.server.url, chat_settings(self.server))}.json"
        record = json.loads(address.read_bytes()) if address.exists() else None
        if record is None or self._stored(record, keys).keys() != set(keys) or self._has_changed(record):
            record = chat_record(self.server)
            write_text(json.dumps(record), address)
            self._generate(record, dict(zip(keys, requests, strict=True)))
        name, replies = record["served"]["answers_as"] or self.server.model, self._stored(record, keys)
        return str(name), [replies.get(key, "") for key in keys]

    def _store(self, record: Mapping[str, Any]) -> ResponseStore:
        """Two servers can give two models one name. Only a model whose weights are listed may move."""
        address = None if {"root", "n_params"} & record["served"].keys() else self.server.url
        return ResponseStore(self.folder / digest(record["revision"], address))

    def _has_changed(self, record: Mapping[str, Any]) -> bool:
        now = unless_gone(listed, self.server, retries=0) or {}
        return any(record["served"].get(fact) != value for fact, value in now.items())

    def _stored(self, record: Mapping[str, Any], keys: Sequence[str]) -> dict[str, str]:
        rows = self._store(record).find(keys, ("key", "response", "truncated"))
        return {key: "" if truncated else reply for key, reply, truncated in rows.iter_rows()}

    def _generate(self, record: Mapping[str, Any], requests: Mapping[str, Request]) -> None:
        """Ask in the order of the keys, which tells nothing of a response's condition."""
        keys = sorted(requests.keys() - self._stored(record, list(requests)).keys())
        backend = ChatBackend(self.server, record)
        with self._store(record).adding() as keep:
            for finished in backend.generate([requests[key] for key in keys], {}, Decoding(TOKENS), None):
                came = [(keys[index], reply) for index, reply in finished if reply.missing != "null"]
                keep([{"key": key, "response": own.text, "truncated": own.truncated} for key, own in came])
