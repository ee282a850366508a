"""The `.eval` and `.json` logs of Inspect, read without it installed."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from langspan.data.tables.files import Record, parse_json, read_bytes
from langspan.errors import InputError, log
from langspan.readers.logs import Log, Sample, log_verdict
from langspan.readers.questions import last_turn, passage_of, whole_question

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile


class InspectLog(Log):
    """Each epoch of a sample counts as a seed."""

    SEED_WORD, ARCHIVE, FILE_NAME, IN_PASSES = "epoch", ".eval", r".*\.eval", True

    @staticmethod
    def recognises(record: Mapping[str, Any]) -> bool:
        return isinstance(record.get("eval"), dict) and "version" in record

    def entries(self) -> Iterable[Record]:
        whole = self.records[0][1] if self.records else None
        parts = iter([whole, *(whole.get("samples") or ())]) if whole else _unzipped(self.path)
        header = next(parts)
        self.name = (header["eval"]["model"], header["eval"]["task"])
        self.labels = dict(zip(("model", "benchmark"), self.name, strict=True))
        if header.get("status") != "success":
            log.warning("%s: the run did not finish, so the log may lack samples.", self.path)
        return ((f"sample {sample['id']!r}", sample) for sample in parts)

    def sample(self, record: Any) -> Sample:
        def attached(text: Any) -> Any:
            is_link = isinstance(text, str) and text.startswith("attachment://")
            return record["attachments"][text.removeprefix("attachment://")] if is_link else text

        metadata, output = record.get("metadata") or {}, record.get("output") or {}
        scores = {scorer: score.get("value") for scorer, score in (record.get("scores") or {}).items()}
        letters = (value for value in scores.values() if value in ("C", "I", "N"))
        asked, reply = attached(last_turn(record.get("input"))), reply_of(output, attached)
        fields = {
            "id": metadata.get("question_id", record["id"]),
            "gold": record["target"],
            "question": whole_question(asked, {"choices": record.get("choices")}),
            "passage": passage_of(metadata),
            "log_correct": next(letters, log_verdict(scores)),
        }
        if "language" in metadata:
            fields["language"] = metadata["language"]
        if (record.get("error") or output.get("error")) and not reply["response"]:
            reply["missing"] = "failed"
        unscored = dict.fromkeys(self.options.log_metrics.values(), False if record.get("error") else None)
        return Sample(fields, [reply], scores or unscored, record.get("epoch", 1))


def _unzipped(path: Path) -> Iterator[Any]:
    """An `.eval`'s header, then its samples: a ZIP of JSON files, in which a retried one's last counts."""
    read_bytes(path, 100)  # to refuse what only points to a log; a whole one may not fit in memory
    try:
        with zipfile.ZipFile(path) as archive:
            names = list(dict.fromkeys(archive.namelist()))
            head = "header.json" if "header.json" in names else "_journal/start.json"
            samples = (name for name in names if name.startswith("samples/") and name.endswith(".json"))
            for name in (head, *samples):
                yield parse_json(archive.read(name), f"{path}, {name}")
    except (zipfile.BadZipFile, ZstdError, EOFError, OSError, KeyError, NotImplementedError) as error:
        raise InputError(f"{path} is not a whole Inspect log: {error}") from None


def reply_of(output: Mapping[str, Any], attached: Callable[[Any], Any] = lambda text: text) -> dict[str, Any]:
    """The response, reasoning and finish reason in a model's output. evalscope's has the same shape."""
    choice = (output.get("choices") or [{}])[0]
    content = choice.get("message", {}).get("content") or ""
    parts = content if isinstance(content, list) else [{"type": "text", "text": content}]

    def joined(kind: str) -> str:
        readable = (part for part in parts if part.get("type") == kind and not part.get("redacted"))
        return "\n".join(attached(part[kind]) for part in readable)

    text = attached(output.get("completion")) or joined("text")  # older logs have no `completion`
    return {
        "response": text if choice else text or None,
        "reasoning": joined("reasoning") or None,
        "finish_reason": choice.get("stop_reason"),
    }
