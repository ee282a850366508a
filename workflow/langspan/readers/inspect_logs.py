"""The `.eval` and `.json` logs of Inspect, read without it installed."""

import logging
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from langspan.data.tables import Row, parse_json
from langspan.data.tables.files import Record, refuse_pointer
from langspan.errors import InputError
from langspan.readers.logs import LogFormat, log_verdict
from langspan.readers.questions import last_turn, passage_of, whole_question
from langspan.readers.source import Layout, Source

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

log = logging.getLogger(__name__)


def _recognises(record: Mapping[str, Any]) -> bool:
    return isinstance(record.get("eval"), dict) and "version" in record


def _read_json(path: Path, records: list[Record], layout: Layout) -> Source:
    return _source(path, records[0][1], records[0][1].get("samples") or [], layout)


def _read_eval(path: Path, layout: Layout) -> Source:
    """An `.eval` is a ZIP of JSON files. Of a retried sample's entries, the last one counts."""
    try:
        with path.open("rb") as file:
            refuse_pointer(path, file.read(100))
        with zipfile.ZipFile(path) as archive:
            names = list(dict.fromkeys(archive.namelist()))
            head = "header.json" if "header.json" in names else "_journal/start.json"
            samples = (name for name in names if name.startswith("samples/") and name.endswith(".json"))
            return _source(
                path,
                parse_json(archive.read(head), f"{path}, {head}"),
                (parse_json(archive.read(name), f"{path}, {name}") for name in samples),
                layout,
            )
    except (zipfile.BadZipFile, ZstdError, EOFError, KeyError, NotImplementedError) as error:
        raise InputError(f"{path} is not a whole Inspect log: {error}") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from None


def _source(
    path: Path, header: Mapping[str, Any], samples: Iterable[Mapping[str, Any]], layout: Layout
) -> Source:
    """A log's samples as rows. Each epoch of a sample counts as a seed."""
    try:
        name = (header["eval"]["model"], header["eval"]["task"])
        found = [(s.get("epoch", 1), _sample(path, s, layout)) for s in samples]
    except (KeyError, IndexError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is not an Inspect log that can be read ({error!r}).") from None
    if header.get("status") != "success":
        log.warning("%s: the run did not finish, so the log may lack samples.", path)
    labels = dict(zip(("model", "benchmark"), name, strict=True))
    found.sort(key=lambda item: item[0])
    if len({epoch for epoch, _ in found}) > 1:
        for epoch, row in found:
            row.fields["seed"] = epoch
    return Source(path, [row for _, row in found], name, labels=labels, seed_word="epoch")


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


def _sample(path: Path, sample: Mapping[str, Any], layout: Layout) -> Row:
    def attached(text: Any) -> Any:
        is_link = isinstance(text, str) and text.startswith("attachment://")
        return sample["attachments"][text.removeprefix("attachment://")] if is_link else text

    metadata, output = sample.get("metadata") or {}, sample.get("output") or {}
    fields = reply_of(output, attached) | {
        "id": metadata.get("question_id", sample["id"]),
        "gold": sample["target"],
        "question": whole_question(
            attached(last_turn(sample.get("input"))), {"choices": sample.get("choices")}
        ),
        "passage": passage_of(metadata),
    }
    if (sample.get("error") or output.get("error")) and not fields["response"]:
        fields["missing"] = "failed"
    if "language" in metadata:
        fields["language"] = metadata["language"]
    scores = sample.get("scores") or {}
    values = {scorer: score.get("value") for scorer, score in scores.items()}
    letters = (value for value in values.values() if value in ("C", "I", "N"))
    fields["log_correct"] = next(letters, log_verdict(values))
    for name, scorer in layout.metrics.items():
        if scores and scorer not in scores:
            raise InputError(f"{path}: no scorer {scorer!r}. The log has {', '.join(scores)}.")
        fields[name] = values.get(scorer, False if sample.get("error") else None)
    return Row(f"sample {sample['id']!r}", fields | layout.nested_fields(sample), layout.labels_in(sample))


FORMAT = LogFormat(_recognises, _read_json, {".eval": _read_eval}, lambda path: path.suffix == ".eval")
