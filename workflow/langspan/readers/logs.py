"""The one loop over another tool's log. A format says only how it is recognised, and what a sample holds."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from langspan.data.tables.columns import Row, column_value, routes_in, values_at
from langspan.data.tables.files import Record, stem
from langspan.errors import InputError, located, log
from langspan.readers import cells
from langspan.readers.options import Options
from langspan.readers.source import Source
from langspan.readers.task_names import Task

_TIME = re.compile(r"\d{4}-?\d\d-?\d\d[T_][\d.:-]+")
_VERDICT_NAMES = ("math_verify", "correct", "acc", "match", "em", "pass", "exact")  # the most telling first


class Sample(NamedTuple):
    """One problem of a log, under the names of a table's columns."""

    fields: dict[str, Any]  # `id`, `language`, `gold` and whatever else its replies share
    replies: list[dict[str, Any]]  # each `response`, with any `reasoning` and `finish_reason`
    metrics: Mapping[str, Any] = {}  # the tool's own scores, which --correct-column can name
    repeat: int = 1  # which of the tool's passes over its problems this is


class Log(ABC):
    """One file of a tool's logs."""

    SEED_WORD: ClassVar[str] = "sample"  # what the tool calls a problem's several responses
    FOLDER: ClassVar[str | None] = None  # that the tool adds to every run, so it names no condition
    ARCHIVE: ClassVar[str | None] = None  # the tool's own extension; such a file comes without its records
    FILE_NAME: ClassVar[str] = ""  # a pattern that tells a log; other text files beside it are summaries
    IN_PASSES: ClassVar[bool] = False  # its rows are put in the order of their `repeat`

    def __init__(self, path: Path, records: list[Record], options: Options) -> None:
        self.path, self.records, self.options = path, records, options
        self.name: tuple[str, ...] = (stem(path),)
        self.labels: dict[str, str] = {}
        self.task = Task(stem(path), None, "")
        self.partial = False  # it may be one language of a condition
        self.ranked = False  # it holds no text, since options were ranked by likelihood

    @staticmethod
    @abstractmethod
    def recognises(record: Mapping[str, Any]) -> bool:
        """Whether a file with this first record is such a log."""

    def entries(self) -> Iterable[Record]:
        """A record for each sample. A format also notes here what the whole file shows."""
        return self.records

    @abstractmethod
    def sample(self, record: Any) -> Sample:
        """What one of the `entries` holds."""

    def is_of(self, model: str, task: Task, full: str) -> None:
        """Note the model and the task, whose `full` name must tell the language unless the user does."""
        if not (task.language or self.options.language or "." in (self.options.language_column or "")):
            raise InputError(
                f"{self.path}: the task's name {full!r} does not name one known language. "
                "Give --language, and --languages for a new one."
            )
        self.task, self.name, self.partial = task, (task.name,), True
        self.labels = {"model": model, "benchmark": task.name}

    def values(self, samples: list[Sample], metric: str, option: str) -> list[Any]:
        """Each sample's value of the metric that the user names with `option`."""
        for sample in samples:
            if metric not in sample.metrics:
                raise InputError(f"no metric {metric!r}. The log has {', '.join(sample.metrics) or 'none'}.")
        return [sample.metrics[metric] for sample in samples]

    def source(self) -> Source:
        """A row for each response. The user's dotted columns, such as `doc.answer`, replace the format's."""
        read, where = [], str(self.path)
        try:
            for place, record in self.entries():
                with located(where := f"{self.path}, {place}"):
                    read.append((self.sample(record), self._users_columns(where, record)))
        except (KeyError, IndexError, TypeError, AttributeError) as error:
            raise InputError(f"{where}: not as the tool that wrote this log writes it ({error!r}).") from None
        samples = [sample for sample, _ in read]
        with located(self.path):
            for name, metric in self._wanted(samples).items():
                values = self.values(samples, metric, f"--{name}-column")
                for sample, value in zip(samples, values, strict=True):
                    sample.fields[name] = value
        repeats = len({sample.repeat for sample in samples}) > 1
        rows = []
        for sample, own in sorted(read, key=lambda each: each[0].repeat) if self.IN_PASSES else read:
            fields = sample.fields | ({"seed": sample.repeat} if repeats else {})
            replies = [{}] if self.ranked else sample.replies or [{"response": None}]
            for number, reply in enumerate(replies[:1] if "response" in own.fields else replies, 1):
                is_one = len(replies) == 1 or "response" in own.fields  # else the verdict is of several
                counted = {} if is_one else {"seed": number, "log_correct": None}
                rows.append(own._replace(fields=fields | counted | reply | own.fields))
        return Source(
            self.path,
            rows,
            self.name,
            "ranked" if self.ranked else "text",
            labels=self.labels,
            folders=telling_folders(self.path, self.FOLDER) if self.FOLDER else None,
            partial=self.partial,
            seed_word=self.SEED_WORD,
        )

    def _users_columns(self, where: str, record: Mapping[str, Any]) -> Row:
        """What the user's dotted columns find in a record, and as its `record` what their groups' do."""
        dotted = {name: written for name, written in self.options.columns.items() if "." in written}
        fields = values_at(record, {name: routes_in(tuple(record), each) for name, each in dotted.items()})
        grouping = filter(None, (*(self.options.groups or ()), self.options.task_column))
        labels = {name: value for name in grouping if (value := column_value(record, name)) is not None}
        return Row(where, fields, labels)

    def _wanted(self, samples: list[Sample]) -> dict[str, str]:
        """The metric that each of `correct` and `check` stands for. Without text, accuracy is the verdict."""
        wanted = self.options.log_metrics
        if not self.ranked or self.options.correct_column or "correct" in samples[0].fields:
            return wanted
        logged = samples[0].metrics
        if not (accuracies := sorted(name for name in logged if name.startswith("acc"))):
            raise InputError(
                "no generated text, as in a task that ranks options by likelihood, and no accuracy either. "
                "Name the metric that says right or wrong with --correct-column. "
                f"The log has {', '.join(logged) or 'none'}."
            )
        first, *others = accuracies
        advice = f" --correct-column takes another: {', '.join(others)}." if others else ""
        log.warning("Reading `%s` as the verdict of logs that hold no text.%s", first, advice)
        return wanted | {"correct": first}


def telling_folders(path: Path, fixed: str) -> tuple[str, ...]:
    """A log's folders, less those that its tool adds to every run: one called `fixed`, and the time."""
    folders = path.absolute().parent.resolve().parts[1:]
    return tuple(name for name in folders if name != fixed and not _TIME.fullmatch(name))


def log_verdict(metrics: Mapping[str, Any]) -> bool | None:
    """The right or wrong among a sample's metrics, where the name of one says that it is that."""
    for word in _VERDICT_NAMES:
        for name, value in metrics.items():
            if re.search(rf"(?<![a-z]){word}(uracy)?(?![a-z])", name.lower()):
                return cells.verdict(value)
    return None
