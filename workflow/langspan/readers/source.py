"""What every reader of responses is told, and what it hands back."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal

from langspan.data.language_words import LanguageWords
from langspan.data.languages import Language, shipped_languages
from langspan.data.tables import Columns, Row
from langspan.data.tables.columns import column_value, value_at
from langspan.scoring.gold_column import Golds
from langspan.scoring.tasks import TASKS

Kind = Literal["text", "scores", "ranked"]


@dataclass(frozen=True)
class ResponseColumns(Columns):
    """The columns of a table of responses. One with `faithful` and no responses holds stored scores."""

    USUAL: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "id": ("doc_id", "sample_id", "question_id", "problem_id", "custom_id"),
        "language": ("lang",),
        "gold": ("target", "gold_answer", "ground_truth", "answer_number"),
        "response": ("completion", "generation", "generated_text", "model_response"),
        "prompt": ("input",),
        "question": ("problem",),
        "reasoning": ("reasoning_content",),
        **dict.fromkeys(("condition", "seed", "response_language", "faithful"), ()),
        **dict.fromkeys(("truncated", "finish_reason", "reasoning_open", "forced_prefix"), ()),
        **dict.fromkeys(("cluster", "missing", "log_correct"), ()),
    }
    ENCODING_ADVICE: ClassVar[str] = ", or give --encoding"
    needs_id: bool = True
    needs_gold: bool = True

    def required(self, found: Collection[str]) -> Iterator[str]:
        if "faithful" not in found:
            yield "response"
        if self.needs_id:
            yield "id"
        if self.needs_gold and "response" in found:
            yield "gold"

    def advice(self, name: str) -> str:
        otherwise = {
            "id": ", or give --pair-by order if the rows of every language and condition are in one order",
            "gold": "; or give --golds FILE, --correct-column, or --task none for prompts without an answer",
        }
        return f"Name it with --{name.replace('_', '-')}-column{otherwise.get(name, '')}."


@dataclass(frozen=True)
class Layout:
    """What the user says about their files: the options of `score`. `columns` maps our names to theirs."""

    columns: Mapping[str, str] = field(default_factory=dict)
    task: str = "number"
    language: str | None = None  # replaces what a file records
    languages: Mapping[str, Language] = field(default_factory=shipped_languages)
    golds: Path | None = None
    pair_by: str | None = None  # None: by id, but translations and repeats are looked for
    clustered: bool = True
    samples: bool = False
    seeds: str | None = None
    reasoning_open: bool | None = None
    reasoning_marks: tuple[str, str] | None = None
    decimal_mark: str | None = None
    first_option: int | None = None
    encoding: str = "utf-8-sig"
    groups: tuple[str, ...] | None = None  # the group columns; None leaves them to be found
    task_column: str | None = None
    group_tasks: Mapping[str, str] = field(default_factory=dict)  # a group's label → its task
    questions: Mapping[str, str] = field(default_factory=dict)  # a group's label, or "" → its corpus
    infers_task: bool = False  # `task` is only the default, so what a file shows comes first
    baseline: str | None = None

    @property
    def needs_gold(self) -> bool:
        return TASKS[self.task].needs_gold and "correct" not in self.columns

    @property
    def metrics(self) -> dict[str, str]:
        """Those of `correct` and `check` that name one of a log's metrics, and no nested field."""
        written = {name: self.columns[name] for name in ("correct", "check") if name in self.columns}
        return {name: metric for name, metric in written.items() if "." not in metric}

    def task_of(self, labels: Mapping[str, str]) -> str:
        """The task of rows with these labels, as far as the options say."""
        named = (self.group_tasks[label] for label in labels.values() if label in self.group_tasks)
        return next(named, self.task)

    @cached_property
    def table_columns(self) -> ResponseColumns:
        named = {name: written for name, written in self.columns.items() if name != "gold" or not self.golds}
        needs_gold = self.needs_gold and not (self.golds or self.task_column or self.group_tasks)
        return ResponseColumns(named, self.pair_by != "order", needs_gold)

    @cached_property
    def words(self) -> LanguageWords:
        return LanguageWords(self.languages)

    def gold_reader(self, rows: list[Row], continental: bool) -> Golds:
        return Golds(
            (row.fields.get("gold") for row in rows),
            self.task,
            decimal_mark=self.decimal_mark,
            first_option=self.first_option,
            continental=continental,
            column=self.columns.get("gold", ""),
        )

    def nested_fields(self, record: Mapping[str, Any]) -> dict[str, Any]:
        """What the user's dotted column names, such as `doc.answer`, find in a log's record."""
        dotted = {name: written for name, written in self.columns.items() if "." in written}
        fields = {}
        for name, routes in (ResponseColumns(dotted).find(list(record)) if dotted else {}).items():
            if name in dotted:
                with suppress(LookupError):
                    fields[name] = value_at(record, routes)
        return fields

    def labels_in(self, record: Mapping[str, Any]) -> dict[str, Any]:
        """What the group columns and the task column, such as `doc.subject`, find in a log's record."""
        names = filter(None, (*(self.groups or ()), self.task_column))
        return {name: value for name in names if (value := column_value(record, name)) is not None}


@dataclass(frozen=True)
class Source:
    """The rows of one file or sheet. `name`, from general to particular, labels rows without a condition.

    By `kind`, the rows hold `text` to score, `scores` that were stored, or only the verdict on options that
    were `ranked` by likelihood.
    """

    path: Path
    rows: list[Row]
    name: tuple[str, ...]
    kind: Kind = "text"
    continental: bool = False  # saved by a spreadsheet whose decimal mark may be a comma
    study: bool = False  # stored by a langspan study
    partial: bool = False  # by its format it may be one language of a condition, as a workbook's sheet is
    labels: Mapping[str, str] = field(default_factory=dict)  # such as a log's `model` and `benchmark`
    folders: tuple[str, ...] | None = None  # those that can name its condition, if not all of its path's
    task: str | None = None  # as its study records it
    seed_word: str = "seed"  # what its tool calls a problem's samples
