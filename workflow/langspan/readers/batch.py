"""The output of OpenAI's batch API, which vLLM's `run-batch` writes too."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from langspan.data.tables.files import Record
from langspan.errors import InputError
from langspan.readers.logs import Log, Sample
from langspan.readers.questions import last_turn, passage_of, whole_question


class BatchLog(Log):
    SEED_WORD = "seed"

    @staticmethod
    def recognises(record: Mapping[str, Any]) -> bool:
        return "custom_id" in record and isinstance(record.get("response", ""), dict | None)

    def entries(self) -> Iterable[Record]:
        """`custom_id` is the id. The `fields` added beside it, such as `gold`, are read as a table's."""
        if self.options.pair_by == "order":
            raise InputError(f"{self.path}: a batch's results come in any order. Leave out --pair-by order.")
        columns = replace(self.options.table_columns, named={"id": "custom_id"} | self.options.columns)
        rows = zip(self.records, columns.rows(self.path, self.records), strict=True)
        return [(place, record | {"fields": row.fields}) for (place, record), row in rows]

    def sample(self, record: Any) -> Sample:
        fields, body = record["fields"], (record["response"] or {}).get("body") or {}
        fields["question"] = whole_question(last_turn(fields.get("question")), record)
        fields["passage"] = passage_of(record)
        replies = list(_replies(body)) or [_failure(body.get("error") or record.get("error"))]
        if self.options.response_column:
            replies = replies[:1]
        elif len(replies) > 1:
            replies = [reply | {"seed": number} for number, reply in enumerate(replies)]
        named = {name: fields[name] for name in self.options.columns}
        metrics = {written: fields[name] for name, written in self.options.log_metrics.items()}
        return Sample(fields, [reply | named for reply in replies], metrics)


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
