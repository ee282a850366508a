"""evalscope's `reviews/<model>/<benchmark>_<subset>.jsonl`, read without it installed."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from langspan.data.tables import Row, read_tables, stem
from langspan.data.tables.files import Record
from langspan.errors import InputError
from langspan.readers.inspect_logs import reply_of
from langspan.readers.logs import LogFormat, log_verdict, no_metric, telling_folders
from langspan.readers.questions import last_turn, passage_of
from langspan.readers.source import Layout, Source
from langspan.readers.task_names import Task, harness_task, require_language

_USER_TURN = re.compile(r"(?s).*\*\*User\*\*: ?\n")  # it writes a chat as Markdown


def _recognises(record: Mapping[str, Any]) -> bool:
    return "index" in record and isinstance(record.get("sample_score"), dict)


def _read(path: Path, records: list[Record], layout: Layout) -> Source:
    """The samples of one problem have one `group_id`."""
    task = _task(stem(path), layout)
    require_language(path, stem(path), task, layout)
    rows, seen, place = [], Counter[object](), records[0][0]
    try:
        outputs = _outputs(path, layout)
        for place, record in sorted(records, key=lambda item: item[1]["index"]):
            sample, asked = record["sample_score"], last_turn(record.get("input") or record.get("messages"))
            score, output = sample["score"], outputs.get(record["index"])
            number = record["index"] if sample.get("group_id") is None else sample["group_id"]
            seen[number] += 1
            fields = task.problem(number) | {
                "gold": record.get("target"),
                "seed": seen[number],
                "turn": _USER_TURN.sub("", asked or "", count=1),
                "passage": passage_of(sample.get("sample_metadata") or {}),
                "log_correct": log_verdict(score["value"]),
            }
            fields |= reply_of(output) if output else {"response": score["prediction"]}
            for name, metric in layout.metrics.items():
                if metric not in score["value"]:
                    raise no_metric(path, metric, score["value"])
                fields[name] = score["value"][metric]
            rows.append(Row(place, fields | layout.nested_fields(record), layout.labels_in(record)))
    except (KeyError, IndexError, TypeError, AttributeError) as error:
        raise InputError(f"{path}, {place}: not one of evalscope's reviews ({error!r}).") from None
    if len(seen) == len(rows):
        rows = [row._replace(fields=row.fields | {"seed": None}) for row in rows]
    return Source(
        path,
        rows,
        (task.name,),
        labels={"model": path.absolute().parent.name, "benchmark": task.name},
        folders=telling_folders(path, "reviews"),
        partial=True,
        seed_word="repeat",
    )


def _task(full: str, layout: Layout) -> Task:
    """The name ends in the subset, which is a language or else a subject."""
    task = harness_task(full, layout)
    name, _, subset = task.name.rpartition("_")
    is_subject = name and not task.subject and full.endswith(subset)
    return Task(name, task.language, subset) if is_subject else task


def _outputs(path: Path, layout: Layout) -> dict[object, Any]:
    """The model's whole outputs by index, from the run's `predictions/`. Only those say why each ended."""
    folder = path.absolute().parent
    file = folder.parent.parent / "predictions" / folder.name / path.name
    records = read_tables(file, layout.table_columns, layout.encoding)[0].records if file.is_file() else []
    return {record["index"]: record.get("model_output") for _, record in records}


FORMAT = LogFormat(_recognises, _read)
