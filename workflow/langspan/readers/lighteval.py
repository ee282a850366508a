"""lighteval's `details/<model>/<time>/details_<task>_<time>.parquet`, read without it installed."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from langspan.data.gold import OPTION_LETTERS, final_answer, from_cell
from langspan.data.language_words import cut
from langspan.data.tables.files import Record, stem
from langspan.readers.logs import Log, Sample, log_verdict, telling_folders
from langspan.readers.options import Options
from langspan.readers.task_names import Task, language_in
from langspan.scoring.tasks import TASKS

_FILE = re.compile(r"(?:details_)?(.*?)(?:_\d{4}-\d\d-\d\dT[\d.:-]+)?")
_TASK = re.compile(r"(?:[a-z]+\|(?=\D))?(?P<name>[^|:]+)(?::(?P<subject>[^|]*))?(?:\|(?P<shots>\d+))?.*")


class LightevalLog(Log):
    FOLDER = "details"

    @staticmethod
    def recognises(record: Mapping[str, Any]) -> bool:
        is_nested = all(isinstance(record.get(key), dict) for key in ("doc", "model_response"))
        return is_nested or {"example", "full_prompt", "predictions"} <= record.keys()

    def entries(self) -> Iterable[Record]:
        """The records, each with its `position`, which stands in for a missing id."""
        details = [_nested(record) for _, record in self.records]
        full = details[0]["doc"].get("task_name") or _FILE.fullmatch(stem(self.path))[1]  # type: ignore[index]
        task, shots = _task(full, self.options)
        self.is_of(_model(self.path), task, full)
        self.name += (f"{shots}-shot",) if shots else ()
        self.ranked = not any(detail["model_response"].get("text") for detail in details)
        return [(place, record | {"position": n}) for n, (place, record) in enumerate(self.records)]

    def sample(self, record: Any) -> Sample:
        """The response is `text`, because `text_post_processed` has lost its reasoning."""
        detail = _nested(record)
        doc, reply, metrics = detail["doc"], detail["model_response"], detail.get("metric") or {}
        texts, thoughts = reply.get("text") or (), dict(enumerate(reply.get("reasonings") or ()))
        fields = self.task.problem(record["position"] if doc.get("id") in (None, "") else doc["id"]) | {
            "gold": _gold(doc, self.ranked or TASKS[self.options.task_of(self.labels)].has_options),
            "prompt": reply.get("input"),
            "turn": doc["query"].removeprefix(doc.get("instruction") or ""),
            "stop_strings": ", ".join(map(repr, doc.get("stop_sequences") or ())) or None,
            "log_correct": log_verdict(metrics) if texts else None,
        }
        replies = [{"response": text, "reasoning": thoughts.get(n)} for n, text in enumerate(texts)]
        return Sample(fields, replies, metrics)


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


def _task(full: str, options: Options) -> tuple[Task, int]:
    """`lighteval|global_mmlu_cs_deu_mcf:law|5` has a suite, a name, a subject and its number of examples.

    Its languages have three letters, so `cs` is none.
    """
    parts = _TASK.fullmatch(full)
    name, subject, shots = parts.group("name", "subject", "shots") if parts else (full, "", 0)
    found = sorted(options.words.mentions(name), key=lambda mention: mention.end - mention.start > 2)
    if found and not (options.language and found[-1].end - found[-1].start == 2):
        return Task(cut(name, found[-1]), language_in(name, found[-1]), subject or ""), int(shots or 0)
    if subject and (language := options.words.code(subject)):  # as in `mgsm:de`
        return Task(name, language, ""), int(shots or 0)
    return Task(name, None, subject or ""), int(shots or 0)


def _model(path: Path) -> str:
    """The model's name: the folders below `details`, or else the nearest one."""
    folders = "/".join(("", *telling_folders(path, "")))
    return folders.rpartition("/details/" if "/details/" in folders else "/")[2]


def _gold(doc: Mapping[str, Any], has_options: bool) -> Any:
    """The gold answer. lighteval's `choices` are the options, or else the accepted answers."""
    choices, index = doc.get("choices") or [], doc.get("gold_index")
    places = [place for place in (index if isinstance(index, list) else [index]) if place is not None]
    if not choices or not places or max(places) >= len(choices):
        return None
    if has_options and len(choices) > 1 and len(places) == 1:
        return OPTION_LETTERS[places[0] : places[0] + 1]
    golds = [gold for n in places for gold in (choices[n] if isinstance(choices[n], list) else [choices[n]])]
    return final_answer(golds[0]) if len(golds) == 1 else golds
