"""The output of OpenAI's batch API, which vLLM's `run-batch` writes too."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from langspan.data.tables import Row, stem
from langspan.data.tables.files import Record
from langspan.errors import InputError
from langspan.readers.logs import LogFormat
from langspan.readers.questions import last_turn, passage_of, whole_question
from langspan.readers.source import Layout, Source


def _recognises(record: Mapping[str, Any]) -> bool:
    return "custom_id" in record and isinstance(record.get("response", ""), dict | None)


def _read(path: Path, records: list[Record], layout: Layout) -> Source:
    """`custom_id` is the id. Fields added beside it, such as `gold` and `language`, are read as a table's."""
    if layout.pair_by == "order":
        raise InputError(f"{path}: a batch's results come in any order, so --pair-by order cannot pair them.")
    named = {"id": "custom_id"} | dict(layout.columns)
    rows = []
    for place, fields, record in replace(layout.table_columns, named=named).rows(path, records):
        try:
            body = (record["response"] or {}).get("body") or {}
            replies = list(_replies(body)) or [_failure(body.get("error") or record.get("error"))]
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{path}, {place}: not a result of a batch ({error!r}).") from None
        fields["question"] = whole_question(last_turn(fields.get("question")), record)
        fields["passage"] = passage_of(record)
        own = {name: fields[name] for name in named}
        for number, reply in enumerate(replies[: 1 if "response" in named else None]):
            sample = reply | ({"seed": number} if len(replies) > 1 else {})
            rows.append(Row(place, fields | sample | own, layout.labels_in(record)))
    return Source(path, rows, (stem(path),))


def _failure(error: object) -> dict[str, Any]:
    is_filtered = re.search("content_filter|content_policy|invalid_prompt", str(error))
    return {"response": None, "missing": "filtered" if is_filtered else "failed"}


def _replies(body: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """The replies in the body of a chat completion, a plain completion or a result of the Responses API."""
    for choice in body.get("choices") or ():
        message = choice.get("message") or {"content": choice["text"]}
        yield {
            "response": message.get("refusal") or message.get("content"),
            "reasoning": message.get("reasoning_content") or message.get("reasoning"),
            "finish_reason": choice.get("finish_reason"),
        }
    if body.get("output"):
        parts = [part for item in body["output"] for part in item.get("content") or ()]
        yield {
            "response": "".join(part["text"] for part in parts if part["type"] == "output_text"),
            "reasoning": "".join(part["text"] for part in parts if part["type"] == "reasoning_text") or None,
            "finish_reason": (body.get("incomplete_details") or {}).get("reason") or body.get("status"),
        }


FORMAT = LogFormat(_recognises, _read)
