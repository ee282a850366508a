"""The `samples_*.jsonl` logs of lm-evaluation-harness, read without it installed."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from langspan.data.gold import OPTION_LETTERS, final_answer
from langspan.data.tables import Row, parse_json, read_text, stem, suffix
from langspan.data.tables.files import Record
from langspan.errors import InputError
from langspan.readers.logs import LogFormat, log_verdict, no_metric, wanted_metrics
from langspan.readers.questions import document_question, lists_options, passage_of
from langspan.readers.source import Kind, Layout, Source
from langspan.readers.task_names import BY_SUBJECT, Task, harness_task, require_language
from langspan.scoring.tasks import TASKS

_FILE = re.compile(r"(?:samples_)?(.*?)(_\d{4}-\d\d-\d\dT[\d.:-]+)?", re.DOTALL)
_SHARED_IDS = ("sample_id", "question_id")
Document = dict[str, Record]  # its records, by filter


def _recognises(record: Any) -> bool:
    return isinstance(record, dict) and "doc_id" in record and "resps" in record


def _read(path: Path, records: list[Record], layout: Layout) -> Source:
    """A log's responses. The harness logs a document once for each filter; here it counts once."""
    full, time = _FILE.fullmatch(stem(path)).groups("")  # type: ignore[union-attr]
    task = harness_task(full, layout)
    labels = {"model": _model(path, time), "benchmark": task.name}
    documents, ranked = _documents(path, records), not _texts(records[0][1])
    logged = [k for k, value in records[0][1].items() if isinstance(value, int | float) and k != "doc_id"]
    metrics = wanted_metrics(f"{path}, {records[0][0]}", logged, layout, ranked)
    verdicts = {name: _verdicts(path, documents, name, written, logged) for name, written in metrics.items()}
    require_language(path, full, task, layout)
    rows = []
    for index, filters in enumerate(documents):
        place, record = next(iter(filters.values()))
        responses = _texts(record)
        try:
            if ranked != (not responses):
                raise TypeError("only some samples hold text")
            fields = _fields(record, task, None if ranked else layout.task_of(labels))
        except (KeyError, IndexError, TypeError, AttributeError) as error:
            raise InputError(f"{path}, {place}: not a sample of lm-evaluation-harness ({error!r}).") from None
        fields |= {name: values[index] for name, values in verdicts.items()}
        if len(responses) == 1:
            fields["log_correct"] = _lenient_verdict(filters, logged)
        own, grouped_by = layout.nested_fields(record), layout.labels_in(record)
        for number, response in enumerate(responses or [None], 1):
            sample = {"response": response} | ({"seed": number} if len(responses) > 1 else {})
            rows.append(Row(place, fields | sample | own, grouped_by))
    kind: Kind = "ranked" if ranked else "text"
    return Source(path, rows, (task.name,), kind, labels=labels, partial=True, seed_word="repeat")


def _lenient_verdict(filters: Document, logged: list[str]) -> bool | None:
    """Of a strict and a flexible filter, the second is the better reading. Unnamed, it comes last."""
    _, record = next((each for name, each in filters.items() if "flexible" in name), [*filters.values()][-1])
    return log_verdict({name: record.get(name) for name in logged})


def _model(path: Path, time: str) -> str:
    """The model's name, from the run's `results_<time>.json` or else from the folder."""
    summary = path.with_name(f"results{time}.json")
    results = parse_json(read_text(summary), str(summary)) if summary.is_file() else None
    name = results.get("model_name") if isinstance(results, dict) else None
    return (
        name if isinstance(name, str) and name else path.absolute().parent.resolve().name.replace("__", "/")
    )


def _texts(record: Mapping[str, Any]) -> list[str | None]:
    """A document's responses. There are none where the task logs likelihoods. lmms-eval's list is flat."""
    texts = record["resps"]
    if isinstance(texts, list) and texts and isinstance(texts[0], list):
        texts = texts[0]
    is_text = isinstance(texts, list) and all(isinstance(text, str | None) for text in texts)
    return texts if texts and is_text and "word_perplexity" not in record else []


def _documents(path: Path, records: list[Record]) -> list[Document]:
    """The records by document and filter. Logs from before November 2024 name none: there they are 1, 2, …"""
    documents, latest = list[Document](), dict[str, Document]()
    for place, record in records:
        if not _recognises(record):
            raise InputError(f"{path}, {place}: not a sample of lm-evaluation-harness.")
        filters = latest.get(str(record["doc_id"]), {})
        name = record.get("filter")
        if not filters or str(name) in filters or next(iter(filters.values()))[1]["resps"] != record["resps"]:
            documents.append(filters := {})
            latest[str(record["doc_id"])] = filters
        filters[str(name or len(filters) + 1)] = place, record
    return documents


def _verdicts(path: Path, documents: list[Document], name: str, written: str, logged: list[str]) -> list[Any]:
    """Each document's value of `METRIC` or `METRIC,FILTER`. Filters that disagree must be chosen among."""
    metric, _, chosen = (part.strip() for part in written.partition(","))
    verdicts = {key: [each.get(key, ("", {}))[1].get(metric) for each in documents] for key in documents[0]}
    verdicts = {key: values for key, values in verdicts.items() if values[0] is not None}
    if not verdicts:
        raise no_metric(path, metric, logged)
    first = next(iter(verdicts))
    if chosen in verdicts or (not chosen and all(values == verdicts[first] for values in verdicts.values())):
        return verdicts[chosen or first]
    offers = (
        f"{metric},{key}" + f" ({values.count(1) / len(values):.1%})" * (metric in logged)
        for key, values in verdicts.items()
    )
    fault = f"there is no filter {chosen!r}" if chosen else f"its filters disagree on {metric}"
    raise InputError(f"{path}: {fault}. Give --{name}-column {' or '.join(offers)}.")


def _fields(record: Mapping[str, Any], task: Task, scored_as: str | None) -> dict[str, Any]:
    """A record under our names. `scored_as` is None where options were ranked by likelihood."""
    doc, arguments = record["doc"], record.get("arguments") or {}
    request = arguments.get("gen_args_0", {}) if isinstance(arguments, dict) else arguments[0]
    prompt, settings = map(request.get, ("arg_0", "arg_1")) if isinstance(request, dict) else request[:2]
    stops = settings.get("until") if isinstance(settings, dict) else None
    fields = task.problem(record["doc_id"]) | {
        "gold": _gold(doc, record["target"], scored_as),
        "prompt": prompt,
        "question": _question(doc, prompt, record["target"]),
        "passage": passage_of(doc),
        "stop_strings": ", ".join(map(repr, [stops] if isinstance(stops, str) else stops)) if stops else None,
    }
    # The data set's own id is the same in every translation, wherever the problem stands in its file.
    shared = [doc[key] for key in _SHARED_IDS if doc.get(key) is not None]
    return fields | ({"id": shared[0]} if shared and BY_SUBJECT.search(task.name) else {})


def _question(doc: Mapping[str, Any], prompt: Any, target: Any) -> str | None:
    """The document's question, or None where the prompt tells it better, as when the options are missing."""
    question = document_question(doc)
    lacks_options = TASKS["choice"].read_gold(target) and not lists_options(question or "")
    return None if prompt and (lacks_options or "premise" in doc) else question


def _gold(doc: Mapping[str, Any], target: Any, task: str | None) -> object:
    """The gold answer. The log's target may be a whole solution, one of several, or an option's place."""
    if task is None:
        return OPTION_LETTERS[int(target) :][:1] if str(target).isdecimal() else target
    if TASKS[task].has_options:
        return target
    if TASKS[task].gold_type.is_nested():
        return doc.get("answers") or target
    if doc.get("answer_number") is not None:
        return doc["answer_number"]
    return final_answer(target if TASKS[task].numeric or doc.get("answer") is None else doc["answer"])


FORMAT = LogFormat(
    _recognises, _read, is_log=lambda path: path.name.startswith("samples_") and suffix(path) == ".jsonl"
)
