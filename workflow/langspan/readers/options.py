"""What a user says about their responses. Each field is an option of the commands and a keyword in Python."""

# ruff: noqa: RUF009 (`option` gives a dataclass field)
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import yaml

from langspan.data.language_words import LanguageWords
from langspan.data.languages import Language, language_code, shipped_languages
from langspan.data.tables.columns import Columns
from langspan.data.tables.files import validated
from langspan.errors import InputError, located
from langspan.readers.source import USUAL, advice
from langspan.scoring import check_languages
from langspan.scoring.tasks import TASKS, TaskName
from langspan.statistics.samples import Seeds


def option(text: str, metavar: str | None = None, default: Any = None, **settings: Any) -> Any:
    """A field with its help, and any other settings of `typer.Option`."""
    return field(default=default, metadata={"help": text, "metavar": metavar, **settings})


def _column(holds: str) -> Any:
    return option(f"Your column of {holds}.", "NAME")


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to read and score responses. Only some commands have the first two."""

    baseline: str | None = None
    check_column: str | None = None
    task: TaskName | None = option(
        "; ".join(f"{name}: {task.description}" for name, task in TASKS.items()) + ".", show_default="number"
    )
    rule: Literal["robust", "paper"] | None = option(
        "robust reads local number formats; paper is the paper's own.", show_default="robust"
    )
    correct_column: str | None = option(
        "Take right and wrong, or a grade, from this column or from a log's metric (METRIC,FILTER).", "NAME"
    )
    correct_range: str | None = option(
        "The worst and the best grade in that column, such as 1,5. The task is then judged by default.",
        "LOW,HIGH",
    )
    id_column: str | None = _column("problem ids, which translations share")
    language_column: str | None = _column("the language asked")
    gold_column: str | None = _column("right answers")
    response_column: str | None = _column("responses")
    condition_column: str | None = _column("methods or models")
    seed_column: str | None = _column("what tells a problem's samples apart")
    cluster_column: str | None = option(
        "Your column of problems that are one observation, or none.", "NAME", show_default="passage"
    )
    prompt_column: str | None = _column("prompts")
    question_column: str | None = _column("the problems' texts")
    reasoning_column: str | None = _column("reasoning that is kept apart from the reply")
    response_language_column: str | None = _column("language labels, which replace ours")
    truncated_column: str | None = _column("finish reasons, or of true and false")
    group_column: str | None = option(
        "Score and compare the rows of each value apart, as with model,benchmark. "
        "Logs have those two; every file has folder, file, and the name of NAME=FILE.",
        "NAME,...",
    )
    task_column: str | None = _column("each group's task")
    group_task: list[str] | None = option(
        "One group's task, as in belebele=choice. Repeat it for more.", "GROUP=TASK"
    )
    language: str | None = option("The language asked, whatever the files record.", "CODE")
    languages: Path | None = option("A YAML file of further languages, or a study's config.", "FILE")
    golds: Path | None = option("A table of id and gold, and optionally language, for files without.", "FILE")
    questions: list[str] | None = option(
        "Take the problems' texts from a corpus: mgsm, a folder or a table. For one group: GROUP=CORPUS.",
        "CORPUS",
    )
    pair_by: Literal["id", "order", "id-without-language"] | None = option(
        "What makes two rows one problem: their id, their place among their language's rows, "
        "or their id less its language (de_7 and zh_7).",
        show_default="id, but translations and repeated questions are found",
    )
    samples: bool = option("Repeated ids, and lists of responses, are samples of a problem.", default=False)
    seeds: Seeds | None = option(
        "Of a problem's seeds or epochs, take the average (avg@k), any that passes (pass@k) or the "
        "majority's answer (maj@k); or keep them apart, as conditions.",
        show_default="average; apart for a study's runs",
    )
    reasoning_open: bool | None = option(
        "Whether responses start inside reasoning that the prompt opened.",
        show_default="as the file's prompts show",
    )
    reasoning_marks: tuple[str, str] | None = option(
        "What opens and closes your model's reasoning.", "OPEN CLOSE"
    )
    decimal_mark: str | None = option("'.' or ',', where a gold answer such as 8.000 can be either.", "MARK")
    first_option: int | None = option(
        "The number of option A, where gold choices are numbers.", "0|1", min=0, max=1
    )
    reader: str | None = option(
        "A chat model that settles doubtful readings, or fills the sheet of `audit`: an "
        "OpenAI-compatible API's address, or a YAML file with the keys of a config's `server`.",
        "URL|FILE",
    )
    reader_model: str | None = option("Its name in that API.", "NAME")
    reader_key_variable: str | None = option("The environment variable that holds that API's key.", "NAME")
    readings: Path = option(
        "Where its replies are stored.", "DIR", Path(".langspan/readings"), file_okay=False
    )
    encoding: str = option("Of text files.", "NAME", "utf-8-sig")
    workers: int | None = option("Processes to score with.", min=1, show_default="all cores")

    @cached_property
    def columns(self) -> dict[str, str]:
        """Our name of each field whose column the user names, and that column."""
        named = {k.removesuffix("_column"): v for k, v in vars(self).items() if k.endswith("_column") and v}
        no_fields = ("group", "task", "cluster") if self.cluster_column == "none" else ("group", "task")
        return {name: written for name, written in named.items() if name not in no_fields}

    @cached_property
    def table_columns(self) -> Columns:
        """The columns of a table of responses. One with `faithful` and no responses holds stored scores."""
        named = {name: written for name, written in self.columns.items() if name != "gold" or not self.golds}
        needs_gold = self.needs_gold and not (self.golds or self.task_column or self.group_task)
        needs = {"response": True, "id": self.pair_by != "order", "gold": needs_gold}
        required = [name for name, is_needed in needs.items() if is_needed]
        unless = dict.fromkeys(("response", "gold"), "faithful")
        return Columns(USUAL, required, advice, named, unless, self.encoding)

    @property
    def log_metrics(self) -> dict[str, str]:
        """Those of `correct` and `check` that name one of a log's metrics, and no nested field."""
        written = {name: self.columns[name] for name in ("correct", "check") if name in self.columns}
        return {name: metric for name, metric in written.items() if "." not in metric}

    @cached_property
    def groups(self) -> list[str] | None:
        """The group columns. None leaves them to be found."""
        if not self.group_column:
            return None
        names = [] if self.group_column == "none" else self.group_column.split(",")
        return list(dict.fromkeys(filter(None, map(str.strip, names))))

    @cached_property
    def group_tasks(self) -> dict[str, str]:
        """The task of each group that has one of its own, by any of its labels."""
        parts = [entry.rpartition("=") for entry in self.group_task or ()]
        if not all(label and task in TASKS for label, _, task in parts):
            raise InputError(
                "--group-task takes a group and its task, as in belebele=choice; "
                f"the tasks are {', '.join(TASKS)}."
            )
        return {label: task for label, _, task in parts}

    @property
    def corpora(self) -> dict[str, str]:
        """The corpus of `questions` by a group's label. That of all other groups is under an empty one."""
        return {name or "": str(path) for name, path in map(named_path, self.questions or ())}

    @property
    def default_task(self) -> str:
        return self.task or ("judged" if self.correct_range else "number")

    @cached_property
    def grade_range(self) -> tuple[float, float] | None:
        """The ends of the scale of `correct_column`, if that holds grades. Open prompts have nothing else."""
        if self.correct_range is None:
            return (0, 1) if self.correct_column and not TASKS[self.default_task].needs_gold else None
        if not self.correct_column:
            raise InputError("--correct-range needs --correct-column, which names the column of grades.")
        with suppress(ValueError):
            low, high = map(float, self.correct_range.split(","))
            if 0 < high - low < math.inf:
                return low, high
        raise InputError(
            f"--correct-range takes the lowest and highest grade, as in 1,5, not {self.correct_range!r:.40}."
        )

    def task_of(self, labels: Mapping[str, str]) -> str:
        """The task of rows with these labels, as far as the options say."""
        named = (self.group_tasks[label] for label in labels.values() if label in self.group_tasks)
        return next(named, self.default_task)

    @cached_property
    def needs_gold(self) -> bool:
        return TASKS[self.default_task].needs_gold and not self.correct_column

    @cached_property
    def known_languages(self) -> dict[str, Language]:
        """The shipped table and the additions of `languages`: rows by code, or a study's `new_languages`."""
        if self.languages is None:
            return shipped_languages()
        with located(self.languages):
            try:  # every value is text, so Norwegian is `no`
                rows = yaml.load(self.languages.read_bytes(), yaml.BaseLoader)
            except (OSError, yaml.YAMLError) as error:
                raise InputError(str(error)) from None
            rows = rows.get("new_languages", rows) if isinstance(rows, dict) else rows
            languages: dict[str, Language] = shipped_languages() | validated(dict[str, Language], rows)
            check_languages(languages)
        return languages

    @cached_property
    def words(self) -> LanguageWords:
        return LanguageWords(self.known_languages)

    def code(self, written: str) -> str:
        """The code of a language as a file writes it."""
        try:
            return language_code(written, self.known_languages)
        except InputError as error:
            raise InputError(f"{error}; --languages adds others") from None


def named_path(argument: str) -> tuple[str | None, Path]:
    """The two parts of `NAME=PATH`. A plain path has no name."""
    name, equals, path = argument.partition("=")
    if equals and name and path and not Path(argument).exists():
        return name, Path(path).expanduser()
    return None, Path(argument).expanduser()
