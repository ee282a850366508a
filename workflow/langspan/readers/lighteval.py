"""lighteval's `details/<model>/<time>/details_<task>_<time>.parquet`, read without it installed."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from langspan.data.gold import OPTION_LETTERS, final_answer, from_cell
from langspan.data.language_words import cut
from langspan.data.tables import Row, stem
from langspan.data.tables.files import Record
from langspan.errors import InputError
from langspan.readers.logs import LogFormat, log_verdict, no_metric, telling_folders, wanted_metrics
from langspan.readers.source import Layout, Source
from langspan.readers.task_names import Task, language_in, require_language
from langspan.scoring.tasks import TASKS

_FILE = re.compile(r"(?:details_)?(.*?)(?:_\d{4}-\d\d-\d\dT[\d.:-]+)?")
_TASK = re.compile(r"(?:[a-z]+\|(?=\D))?(?P<name>[^|:]+)(?::(?P<subject>[^|]*))?(?:\|(?P<shots>\d+))?.*")


def _recognises(record: Mapping[str, Any]) -> bool:
    is_nested = all(isinstance(record.get(key), dict) for key in ("doc", "model_response"))
    return is_nested or {"example", "full_prompt", "predictions"} <= record.keys()


def _read(path: Path, records: list[Record], layout: Layout) -> Source:
    place = records[0][0]
    try:
        details = [_nested(record) for _, record in records]
        full = details[0]["doc"].get("task_name") or _FILE.fullmatch(stem(path))[1]  # type: ignore[index]
        task, shots = _task(full, layout)
        require_language(path, full, task, layout)
        labels = {"model": _model(path), "benchmark": task.name}
        ranked = not any(detail["model_response"].get("text") for detail in details)
        logged = list(details[0].get("metric") or ())
        metrics = wanted_metrics(path, logged, layout, ranked)
        if lacking := set(metrics.values()) - set(logged):
            raise no_metric(path, min(lacking), logged)
        has_options = ranked or TASKS[layout.task_of(labels)].has_options
        rows = []
        for number, ((place, record), detail) in enumerate(zip(records, details, strict=True)):
            doc, reply = detail["doc"], detail["model_response"]
            fields = task.problem(number if doc.get("id") in (None, "") else doc["id"]) | {
                "gold": _gold(doc, has_options),
                "prompt": reply.get("input"),
                "turn": doc["query"].removeprefix(doc.get("instruction") or ""),
                "stop_strings": ", ".join(map(repr, doc.get("stop_sequences") or ())) or None,
            }
            fields |= {name: detail["metric"][metric] for name, metric in metrics.items()}
            if len(reply.get("text") or ()) == 1:
                fields["log_correct"] = log_verdict(detail.get("metric") or {})
            own, grouped_by = layout.nested_fields(record), layout.labels_in(record)
            rows += [Row(place, fields | sample | own, grouped_by) for sample in _samples(reply, ranked)]
    except (KeyError, IndexError, TypeError, AttributeError) as error:
        raise InputError(f"{path}, {place}: not one of lighteval's details ({error!r}).") from None
    return Source(
        path,
        rows,
        (task.name, f"{shots}-shot") if shots else (task.name,),
        "ranked" if ranked else "text",
        labels=labels,
        folders=telling_folders(path, "details"),
        partial=True,
        seed_word="sample",
    )


def _nested(record: Mapping[str, Any]) -> Mapping[str, Any]:
    """A record in the shape that details have had since lighteval 0.11. Before, they were flat."""
    if "doc" in record:
        return record
    golds, predictions = (from_cell(record.get(key)) for key in ("gold", "predictions"))
    if isinstance(predictions, list) and predictions and isinstance(predictions[0], list):
        predictions = predictions[0]
    doc = {key: from_cell(record.get(key)) for key in ("choices", "gold_index")}
    if isinstance(golds, list) and golds:
        doc = {"choices": [golds], "gold_index": 0}
    texts = predictions if isinstance(predictions, list) else []
    return {
        "doc": doc | {"query": record["example"], "instruction": record.get("instruction")},
        "model_response": {"input": record["full_prompt"], "text": [t for t in texts if isinstance(t, str)]},
        "metric": from_cell(record.get("metrics")),
    }


def _task(full: str, layout: Layout) -> tuple[Task, int]:
    """`lighteval|global_mmlu_cs_deu_mcf:law|5` has a suite, a name, a subject and its number of examples.

    Its languages have three letters, so `cs` is none.
    """
    parts = _TASK.fullmatch(full)
    name, subject, shots = parts.group("name", "subject", "shots") if parts else (full, "", 0)
    found = sorted(layout.words.mentions(name), key=lambda mention: mention.end - mention.start > 2)
    if found and not (layout.language and found[-1].end - found[-1].start == 2):
        return Task(cut(name, found[-1]), language_in(name, found[-1]), subject or ""), int(shots or 0)
    if subject and (language := layout.words.code(subject)):  # as in `mgsm:de`
        return Task(name, language, ""), int(shots or 0)
    return Task(name, None, subject or ""), int(shots or 0)


def _model(path: Path) -> str:
    """The model's name: the folders below `details`, or else the nearest one."""
    above = path.absolute().parent.resolve().parts
    folders = telling_folders(path, "")
    if "details" in above and (below := folders[len(folders) - folders[::-1].index("details") :]):
        return "/".join(below)
    return folders[-1] if folders else ""


def _gold(doc: Mapping[str, Any], has_options: bool) -> Any:
    """The gold answer. lighteval's `choices` are the options, or else the accepted answers."""
    choices, index = doc.get("choices") or [], doc.get("gold_index")
    places = [place for place in (index if isinstance(index, list) else [index]) if place is not None]
    if not choices or not places or max(places) >= len(choices):
        return None
    if has_options and len(choices) > 1 == len(places):
        return OPTION_LETTERS[places[0] : places[0] + 1]
    golds = [gold for n in places for gold in (choices[n] if isinstance(choices[n], list) else [choices[n]])]
    return final_answer(golds[0]) if len(golds) == 1 else golds


def _samples(reply: Mapping[str, Any], ranked: bool) -> list[dict[str, Any]]:
    """What the model wrote. That is `text`, because `text_post_processed` has lost its reasoning."""
    if ranked:
        return [{}]
    texts, thoughts = reply.get("text") or [None], dict(enumerate(reply.get("reasonings") or ()))
    return [
        {"response": text, "reasoning": thoughts.get(n)} | ({"seed": n + 1} if len(texts) > 1 else {})
        for n, text in enumerate(texts)
    ]


FORMAT = LogFormat(_recognises, _read)
