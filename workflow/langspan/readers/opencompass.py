"""OpenCompass's `predictions/<model>/<dataset>.json`: one object, keyed by the problems' numbers."""

import glob
import logging
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from langspan.data.gold import final_answer
from langspan.data.tables import Row, parse_json, read_text, stem
from langspan.data.tables.files import Record
from langspan.errors import InputError
from langspan.readers import cells
from langspan.readers.logs import LogFormat, no_metric, telling_folders
from langspan.readers.source import Layout, Source
from langspan.readers.task_names import harness_task, require_language

_UNFINISHED = "tmp_"  # opens the name of a file that is still being written
log = logging.getLogger(__name__)


def _recognises(record: Mapping[str, Any]) -> bool:
    first = next(iter(record.values()), None)
    is_keyed = isinstance(first, dict) and "prediction" in first and all(map(str.isdecimal, record))
    return is_keyed or _is_line(record)


def _is_line(record: Any) -> bool:
    """An unfinished file is JSON Lines."""
    return isinstance(record, dict) and {"idx", "origin_prompt", "prediction"} <= record.keys()


def _samples(path: Path, records: list[Record]) -> dict[str, dict[str, Any]]:
    lines = [record for _, record in records if _is_line(record)]
    samples = {str(line["idx"]): line for line in lines} or records[0][1]
    is_whole = all(isinstance(s, dict) and "prediction" in s and n.isdecimal() for n, s in samples.items())
    if not is_whole or len(records) > max(1, len(lines)):
        raise InputError(f"{path}: not every sample has a number and a `prediction`, as OpenCompass's do.")
    if path.name.startswith(_UNFINISHED):
        log.warning("%s: the run did not finish, so the log may lack samples.", path)
    return samples


def _responses(where: str, sample: Mapping[str, Any]) -> list[dict[str, Any]]:
    """With `num_return_sequences`, a prediction is a list of texts. So it is for a dialogue's turns."""
    texts, prompt = sample["prediction"], sample.get("origin_prompt")
    if not isinstance(texts, list):
        return [{"response": texts}]
    is_dialogue = isinstance(prompt, list) and any(isinstance(turn, list) for turn in prompt)
    if is_dialogue or not all(isinstance(text, str) for text in texts):
        raise InputError(f"{where}: its prediction is a dialogue or probabilities, and no one response.")
    return [
        {"response": text, "seed": n if len(texts) > 1 else None} for n, text in enumerate(texts or [None], 1)
    ]


def _read(path: Path, records: list[Record], layout: Layout) -> Source:
    """Where options were ranked by perplexity, a sample has a `label: …` for each, and predicts one."""
    full, offset = _part(path, layout)
    task = harness_task(full, layout)
    require_language(path, full, task, layout)
    samples = _samples(path, records)
    ranked = all(any(key.startswith("label: ") for key in sample) for sample in samples.values())
    # OpenCompass writes no gold that is false in Python, such as the number 0.
    zero = 0 if any(type(sample.get("gold")) in (int, float) for sample in samples.values()) else None
    rows, verdicts = [], _verdicts(path, full, layout)
    for number, sample in samples.items():
        fields = task.problem(offset + int(number)) | {"prompt": sample.get("origin_prompt")}
        if "gold" in sample or zero is not None:
            fields["gold"] = final_answer(sample.get("gold", zero))
        where = f"{path}, sample {number}"
        if ranked and "gold" not in fields:
            raise InputError(f"{where}: it has neither generated text nor a `gold`.")
        fields |= {"correct": str(sample["prediction"]) == str(fields["gold"])} if ranked else {}
        for name, metric in layout.metrics.items():
            if metric not in sample:
                raise no_metric(path, metric, sample)
            fields[name] = sample[metric]
        own, grouped_by = layout.nested_fields(sample), layout.labels_in(sample)
        replies: list[dict[str, Any]] = [{}] if ranked or "response" in own else _responses(where, sample)
        if len(replies) == 1 and not ranked:
            fields["log_correct"] = verdicts.get(offset + int(number))
        rows += [Row(f"sample {number}", fields | reply | own, grouped_by) for reply in replies]
    return Source(
        path,
        rows,
        (task.name,),
        "ranked" if ranked else "text",
        labels={"model": path.absolute().parent.name, "benchmark": task.name},
        folders=telling_folders(path, "predictions"),
        partial=True,
        seed_word="sample",
    )


def _verdicts(path: Path, name: str, layout: Layout) -> dict[int, bool | None]:
    """Each sample's verdict, from the `details` in the run's `results/<model>/<dataset>.json`.

    Where the data was repeated, a problem's details list its samples, and the predictions go round by round.
    """
    folder = path.absolute().parent
    file = folder.parent.parent / "results" / folder.name / f"{name}.json"
    results = parse_json(read_text(file, layout.encoding), str(file)) if file.is_file() else None
    details = results.get("details") if isinstance(results, dict) else None
    listed = details.values() if isinstance(details, dict) else details or ()
    problems = [detail for detail in listed if isinstance(detail, dict)]
    verdicts = {}
    for number, detail in enumerate(problems):
        logged = detail.get("correct", detail.get("is_correct"))
        for turn, value in enumerate(logged if isinstance(logged, list) else [logged]):
            verdicts[turn * len(problems) + number] = cells.logged_verdict(value)
    return verdicts


def _part(path: Path, layout: Layout) -> tuple[str, int]:
    """The data set's name, and how many problems precede this file's.

    A data set that workers shared is saved as `<name>_0`, `<name>_1`, …, each numbered from 0.
    """
    name = stem(path).removeprefix(_UNFINISHED)
    found = re.fullmatch(r"(.+)_(\d{1,4})", name)
    if not found:
        return name, 0
    extension = path.name.removeprefix(stem(path)).replace(".jsonl", ".json")
    parts = [path.with_name(f"{found[1]}_{n}{extension}") for n in range(int(found[2]))]
    if parts and not any(path.parent.glob(f"*{glob.escape(found[1])}_0.json*")):
        return name, 0
    if missing := [part for part in parts if not part.exists()]:
        raise InputError(f"{path} is a part of a data set whose part {missing[0].name} is missing.")
    earlier = (parse_json(read_text(part, layout.encoding), str(part)) for part in parts)
    return found[1], sum(map(len, earlier))


FORMAT = LogFormat(_recognises, _read)
