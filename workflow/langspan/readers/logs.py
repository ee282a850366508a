"""The logs of lm-evaluation-harness and Inspect, read without either tool installed."""

import logging
import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from langspan.errors import InputError
from langspan.readers.source import Layout, Row, Source, parse_json

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

_HARNESS_FILE = re.compile(r"(?:samples_)?(.*?)(?:_\d{4}-\d\d-\d\dT[\d.:-]+)?")
_CUT_OFF = {"max_tokens": True, "model_length": True, "unknown": None, None: None}
_SHAPE_ERRORS = (KeyError, IndexError, TypeError, AttributeError)
log = logging.getLogger(__name__)


def is_harness_row(record: Mapping[str, Any]) -> bool:
    return "doc_id" in record and "resps" in record


def harness_source(path: Path, records: list[Row], layout: Layout) -> Source:
    """A document is logged once per filter, with the same raw responses: it counts once."""
    task, language = _harness_task(path, layout)
    rows, seen = [], dict[str, tuple[set[str], Any]]()
    for place, record in records:
        try:
            identifier, responses = record["doc_id"], record["resps"][0]
            gold = record["doc"].get("answer_number")
            gold = str(record["target"]).rpartition("####")[2] if gold is None else gold
        except _SHAPE_ERRORS as error:
            raise InputError(f"{path}, {place}: not a sample of lm-evaluation-harness ({error!r}).") from None
        if not (
            isinstance(responses, list) and responses and all(isinstance(r, str | None) for r in responses)
        ):
            raise InputError(f"{path}, {place}: no generated text. Only generate_until tasks can be scored.")
        filters, first = seen.setdefault(str(identifier), (set(), responses))
        by_another_filter = bool(filters) and str(record.get("filter")) not in filters and responses == first
        filters.add(str(record.get("filter")))
        if by_another_filter:
            continue
        for number, response in enumerate(responses, 1):
            fields = {"id": identifier, "gold": gold, "response": response}
            fields |= {"language": language} if language else {}
            rows.append(Row(place, fields | ({"repeat": f"repeat {number}"} if len(responses) > 1 else {})))
    return Source(rows, (task,))


def _harness_task(path: Path, layout: Layout) -> tuple[str, str | None]:
    """The task's name less its language, and that language.

    It is the last part of the name: mgsm_en_cot_de is German, and mgsm_en_cot_ko is not English.
    """
    name = match[1] if (match := _HARNESS_FILE.fullmatch(path.stem)) else path.stem
    for parts in (
        r"(.*)_([a-z]{2,3})",
        r"(.*)_([a-z]{2,3})[_-][A-Z][A-Za-z]{1,3}",
        r"(.*)_([a-z]{2})_spanish_bench",
    ):
        if (match := re.fullmatch(parts, name)) and match[2] in layout.languages:
            return match[1], match[2]
    if not layout.language:
        raise InputError(
            f"{path}: the task's name {name!r} does not end in a known language "
            f"({', '.join(layout.languages)}). Give --language, and --languages for a new one."
        )
    return name, None


def read_eval(path: Path, layout: Layout) -> Source:
    """Inspect's `.eval`: a ZIP of JSON files. Of a retried sample's entries, the last one counts."""
    try:
        with zipfile.ZipFile(path) as archive:
            names = list(dict.fromkeys(archive.namelist()))
            head = "header.json" if "header.json" in names else "_journal/start.json"
            samples = (name for name in names if name.startswith("samples/") and name.endswith(".json"))
            return inspect_source(
                path,
                parse_json(archive.read(head), f"{path}, {head}"),
                (parse_json(archive.read(name), f"{path}, {name}") for name in samples),
            )
    except (zipfile.BadZipFile, ZstdError, EOFError, KeyError, NotImplementedError) as error:
        raise InputError(f"{path} is not a whole Inspect log: {error}") from None


def inspect_source(path: Path, header: Mapping[str, Any], samples: Iterable[Mapping[str, Any]]) -> Source:
    try:
        name = (header["eval"]["model"], header["eval"]["task"])
        found = [(sample.get("epoch", 1), bool(sample.get("error")), _sample(sample)) for sample in samples]
    except _SHAPE_ERRORS as error:
        raise InputError(f"{path} is not an Inspect log that can be read ({error!r}).") from None
    if header.get("status") != "success":
        log.warning("%s: the run did not finish, so the log may lack samples.", path)
    if errors := sum(failed for _, failed, _ in found):
        log.warning(
            "%s: %d samples ended in an error; those without a response count as failed.", path, errors
        )
    found.sort(key=lambda item: item[0])
    if len({epoch for epoch, _, _ in found}) > 1:
        for epoch, _, row in found:
            row.fields["repeat"] = f"epoch {epoch}"
    return Source([row for _, _, row in found], name)


def _sample(sample: Mapping[str, Any]) -> Row:
    metadata, output, target = sample.get("metadata") or {}, sample.get("output") or {}, sample["target"]
    choice = (output.get("choices") or [{}])[0]
    text = output.get("completion") or choice.get("message", {}).get("content") or ""
    if isinstance(text, list):  # older logs have no `completion`; reasoning parts are not visible text
        text = "\n".join(part["text"] for part in text if part.get("type") == "text")
    if text.startswith("attachment://"):
        text = sample["attachments"][text.removeprefix("attachment://")]
    fields = {
        "id": metadata.get("question_id", sample["id"]),
        "gold": target[0] if isinstance(target, list) and len(target) == 1 else target,
        "response": text,
        "truncated": _CUT_OFF.get(choice.get("stop_reason"), False),
    }
    language = {"language": metadata["language"]} if "language" in metadata else {}
    return Row(f"sample {sample['id']!r}", fields | language)
