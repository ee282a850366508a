"""The `samples_*.jsonl` logs of lm-evaluation-harness, read without it installed."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from langspan.data.gold import OPTION_LETTERS, final_answer
from langspan.data.tables.files import Record, read_document, stem
from langspan.errors import InputError
from langspan.readers.logs import Log, Sample, log_verdict
from langspan.readers.questions import document_question, lists_options, passage_of
from langspan.readers.task_names import BY_SUBJECT, harness_task
from langspan.scoring.tasks import TASKS

_FILE = re.compile(r"(?:samples_)?(.*?)(_\d{4}-\d\d-\d\dT[\d.:-]+)?", re.DOTALL)
_SHARED_IDS = ("sample_id", "question_id")


class HarnessLog(Log):
    """The harness logs a document once for each filter. Here it counts once."""

    SEED_WORD, FILE_NAME = "repeat", r"samples_.*\.jsonl(\.gz)?"

    @staticmethod
    def recognises(record: Any) -> bool:
        return isinstance(record, dict) and "doc_id" in record and "resps" in record

    def entries(self) -> Iterable[Record]:
        """Each document's first record, with all its records by filter as `filters`.

        Logs from before November 2024 name no filter: there they are 1, 2, …
        """
        full, time = _FILE.fullmatch(stem(self.path)).groups("")  # type: ignore[union-attr]
        self.is_of(_model(self.path, time), harness_task(full, self.options), full)
        self.ranked = not _texts(self.records[0][1])
        self.documents, latest = list[Record](), dict[str, Any]()
        for place, record in self.records:
            if not self.recognises(record):
                raise InputError(f"{self.path}, {place}: not a sample of lm-evaluation-harness.")
            document, name = latest.get(str(record["doc_id"])), record.get("filter")
            if not document or str(name) in document["filters"] or document["resps"] != record["resps"]:
                document = latest[str(record["doc_id"])] = record | {"filters": {}}
                self.documents.append((place, document))
            document["filters"][str(name or len(document["filters"]) + 1)] = record
        return self.documents

    def sample(self, record: Any) -> Sample:
        doc, arguments, texts = record["doc"], record.get("arguments") or {}, _texts(record)
        if self.ranked == bool(texts):
            raise InputError("only some samples hold text")
        request = arguments.get("gen_args_0", {}) if isinstance(arguments, dict) else arguments[0]
        prompt, settings = map(request.get, ("arg_0", "arg_1")) if isinstance(request, dict) else request[:2]
        stops = settings.get("until") if isinstance(settings, dict) else None
        # Of a strict and a flexible filter, the second is the better reading. Unnamed, it comes last.
        flexible = [each for name, each in record["filters"].items() if "flexible" in name]
        lenient = flexible[0] if flexible else [*record["filters"].values()][-1]
        fields = self.task.problem(record["doc_id"]) | {
            "gold": _gold(doc, record["target"], None if self.ranked else self.options.task_of(self.labels)),
            "prompt": prompt,
            "question": _question(doc, prompt, record["target"]),
            "passage": passage_of(doc),
            "stop_strings": ", ".join(map(repr, [stops] if isinstance(stops, str) else stops or ())) or None,
            "log_correct": None if self.ranked else log_verdict(_metrics(lenient)),
        }
        # The data set's own id is the same in every translation, wherever the problem stands in its file.
        shared = [doc[key] for key in _SHARED_IDS if doc.get(key) is not None]
        if shared and BY_SUBJECT.search(self.task.name):
            fields["id"] = shared[0]
        return Sample(fields, [{"response": text} for text in texts], _metrics(record))

    def values(self, samples: list[Sample], metric: str, option: str) -> list[Any]:
        """The values of `METRIC` or `METRIC,FILTER`. Filters that disagree must be chosen among."""
        metric, _, chosen = (part.strip() for part in metric.partition(","))
        filters = [document["filters"] for _, document in self.documents]
        found = {name: [each.get(name, {}).get(metric) for each in filters] for name in filters[0]}
        found = {name: values for name, values in found.items() if values[0] is not None}
        if not found:
            return super().values(samples, metric, option)
        first = next(iter(found))
        if chosen in found or (not chosen and all(values == found[first] for values in found.values())):
            return found[chosen or first]
        offers = []
        for name, values in found.items():
            share = f" ({values.count(1) / len(values):.1%})" if metric in samples[0].metrics else ""
            offers.append(f"{metric},{name}{share}")
        fault = f"there is no filter {chosen!r}" if chosen else f"its filters disagree on {metric}"
        raise InputError(f"{fault}. Give {option} {' or '.join(offers)}.")


def _metrics(record: Mapping[str, Any]) -> dict[str, float]:
    return {key: value for key, value in record.items() if isinstance(value, int | float) and key != "doc_id"}


def _model(path: Path, time: str) -> str:
    """The model's name, from the run's `results_<time>.json` or else from the folder."""
    name = read_document(path.with_name(f"results{time}.json")).get("model_name")
    folder = path.absolute().parent.resolve().name
    return name if isinstance(name, str) and name else folder.replace("__", "/")


def _texts(record: Mapping[str, Any]) -> list[str | None]:
    """A document's responses. There are none where the task logs likelihoods. lmms-eval's list is flat."""
    texts = record["resps"]
    if isinstance(texts, list) and texts and isinstance(texts[0], list):
        texts = texts[0]
    is_text = isinstance(texts, list) and all(isinstance(text, str | None) for text in texts)
    return texts if texts and is_text and "word_perplexity" not in record else []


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
