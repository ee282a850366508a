"""From a corpus's records to problems: an id, the question as the model sees it, and the answer."""

import logging
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

from langspan.corpora.options import is_option, lettered, options_of
from langspan.data.gold import OPTION_LETTERS, Gold, final_answer
from langspan.data.language_words import LanguageWords
from langspan.data.languages import cldr_code, shipped_languages
from langspan.data.tables import Columns, Row, suffix
from langspan.data.tables.columns import Route, folded
from langspan.data.tables.damage import warn_of_damage
from langspan.errors import InputError
from langspan.scoring.gold_column import Golds
from langspan.scoring.tasks import task_named
from langspan.scoring.tasks.interface import Task

HALF_CHARACTER = re.compile("[\ud800-\udfff]")  # JSON can hold one, as a cut-off emoji leaves it
_REPEATS = 4  # of each question, on average, that no real corpus has
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Problem:
    """One problem in one language. `question` starts with `passage`, if there is one.

    `relation` is `cause` or `effect` for a problem of COPA's.
    """

    path: Path
    place: str
    language: str
    id: str
    question: str
    answer: Gold
    passage: str = ""
    relation: str = ""

    @property
    def where(self) -> str:
        return f"{self.path}, {self.place}"


@dataclass(frozen=True)
class CorpusColumns(Columns):
    """The columns of a corpus, of which only those in `used` are read."""

    USUAL: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "id": ("sample_id", "question_id", "problem_id", "idx", "gid", "qid"),
        "language": ("lang", "dialect"),
        "question": ("problem", "prompt", "m_query"),
        "answer": ("answers", "gold", "target", "correct_answer_num", "answer_number"),
        "options": ("choices",),
        "passage": ("context", "flores_passage"),
    }
    TELLS: ClassVar[int] = logging.INFO  # a corpus is read many times, and `langspan plan` shows the result
    used: frozenset[str] = frozenset()
    needs_id: bool = True

    def find(self, header: Sequence[str]) -> dict[str, list[Route]]:
        return {k: routes for k, routes in super().find(header).items() if k in self.used or k in self.named}

    def required(self, found: Collection[str]) -> Iterator[str]:
        names = ("question", "language", "id") if self.needs_id else ("question", "language")
        return (name for name in names if name in self.used)

    def advice(self, name: str) -> str:
        otherwise = (
            ", or set `pair_by: order` if every language's rows are in one order" if name == "id" else ""
        )
        return f"Name it as `columns: {{{name}: …}}`{otherwise}."


@dataclass(frozen=True)
class Form:
    """How a corpus is written: the settings under `corpora.<role>`.

    With `answered`, every problem needs an answer that fits the task; without, any other is None.
    With `gaps`, a missing question gives an empty one and no error.
    `split` is the share of the problems that the `role` `fit` gets; `eval` gets the others.
    """

    answered: bool
    task: str = "number"
    columns: Mapping[str, str] | None = field(default_factory=dict)
    pair_by: str = "id"
    decimal_mark: str | None = None
    first_option: int | None = None
    gaps: bool = False
    role: str | None = None  # by default, `eval` if it is `answered`
    split: float | None = None

    @property
    def is_eval(self) -> bool:
        return self.role == "eval" if self.role else self.answered

    @property
    def named(self) -> Mapping[str, str]:
        return self.columns or {}

    @property
    def traits(self) -> Task:
        return task_named(self.task)

    def wanted(self, table: bool) -> CorpusColumns:
        if unknown := set(self.named) - set(CorpusColumns.USUAL):
            raise InputError(
                f"`columns` names {min(unknown)!r}, not one of {', '.join(CorpusColumns.USUAL)}."
            )
        used = {
            "id": self.pair_by != "order",
            "language": table,
            "question": True,
            "answer": self.traits.needs_gold,
            "options": self.traits.has_options,
            "passage": self.traits.has_passage,
        }
        return CorpusColumns(self.named, frozenset(name for name, is_used in used.items() if is_used))


@cache
def warn_once(message: str, *values: object) -> None:
    """One command reads its corpus several times."""
    log.warning(message, *values)


def read_problems(
    path: Path, rows: list[Row], language: str, form: Form, continental: bool = False
) -> list[Problem]:
    """One language's rows as problems. A fault is named with its file and row."""
    if not rows:
        raise InputError(f"{path} holds no problems.")
    words, problems = LanguageWords(shipped_languages()), dict[str, Problem]()
    answers = _answers(rows, form.traits)
    is_computed = form.traits.numeric or form.traits.has_variables
    if form.answered and is_computed and all(map(_names_an_option, rows, answers)):
        raise InputError(f"{path}: its answers are the numbers of options. Set `task: choice`.")
    column = next((name for name in rows[0].record if folded(name) == "correct_answer_num"), "")
    golds = Golds(
        answers,
        form.task,
        decimal_mark=form.decimal_mark,
        first_option=form.first_option,
        continental=continental,
        column=form.named.get("answer", column),
    )
    for position, (row, answer) in enumerate(zip(rows, answers, strict=True)):
        try:
            identifier = str(position) if form.pair_by == "order" else _id(row.fields["id"])
            if "language" in row.fields or suffix(path) != ".jsonl":  # a spreadsheet may have written 7.0
                identifier = re.sub(r"^(\d+)\.0+$", r"\1", identifier)
            if form.pair_by == "id-without-language":
                identifier = words.without(identifier, cldr_code(language) or language)
            if identifier in problems:
                raise InputError(f"the id {identifier} is in {problems[identifier].place} too")
            question, passage, count = _question(row, form)
            gold = _gold(golds, answer, count, form)
        except InputError as error:
            raise InputError(f"{path}, {row.place}: {_as_settings(str(error))}.") from None
        relation = row.fields.get("relation", "")
        problems[identifier] = Problem(
            path, row.place, language, identifier, question, gold, passage, relation
        )
    if not {"question", "passage"} & set(form.named):
        _refuse_one_question(path, rows)
    if 0 < len(lacking := [p.place for p in problems.values() if not p.passage]) < len(problems):
        warn_once(
            "%s: %d of %d problems have no passage (first on %s).", path, len(lacking), len(rows), lacking[0]
        )
    warn_of_damage(path, [(problem.place, problem.question) for problem in problems.values()])
    return list(problems.values())


def _refuse_one_question(path: Path, rows: list[Row]) -> None:
    """A column that holds a label or an instruction, while the problem stands in one that is not read."""
    asked = {(_text(row.fields.get("passage")), _text(row.fields.get("question"))) for row in rows}
    for column in rows[0].record if len(asked) * _REPEATS <= len(rows) else ():
        values = (row.record.get(column) for row in rows if row.record.get(column) not in row.fields.values())
        unread = set() if is_option(column) else set(map(_text, values))
        if sum(" " in text or not text.isascii() for text in unread) > len(asked):
            raise InputError(
                f"{path}: its {len(rows)} problems have only {len(asked)} different questions, such as "
                f"{min(asked)[1]!r:.60}, and the column {column!r} is not read. Say which holds the problem, "
                "as `columns: {question: …}` or `{passage: …}`."
            )


def _id(value: Any) -> str:
    if isinstance(value, tuple):
        return "/".join(map(_id, value))
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if not isinstance(value, str | int) or not str(value).strip() or HALF_CHARACTER.search(str(value)):
        raise InputError("`id` is missing, or is neither text nor a whole number")
    return str(value).strip()


def _question(row: Row, form: Form) -> tuple[str, str, int | None]:
    """The passage, question and lettered options as one text; the passage; and the number of options."""
    question, passage = (_text(row.fields.get(name)) for name in ("question", "passage"))
    options = options_of(row) if form.traits.has_options or "options" in row.fields else []
    text = "\n\n".join(filter(None, (passage, lettered(question, options))))
    if form.gaps and (not question or HALF_CHARACTER.search(text)):
        return "", "", None
    if not question:
        raise InputError("the question is missing or empty")
    if half := HALF_CHARACTER.search(text):
        raise InputError(f"the question holds half of a character, {half[0]!a}, as a cut-off emoji leaves it")
    if form.traits.has_options and not options and len(re.findall(r"\n|(?<!\w)\w[).:）]", question)) < 2:
        raise InputError("the problem has no options. Name their columns as `columns: {options: …}`")
    return text, passage, len(options) or None


def _text(value: Any) -> str:
    if isinstance(value, tuple):
        return "\n\n".join(filter(None, map(_text, value)))
    return value.strip() if isinstance(value, str) else ""


def _answers(rows: list[Row], task: Task) -> list[Any]:
    """The answers as written, but as letters where every one is the text of one of its options."""
    answers = [row.fields.get("answer") for row in rows]
    if task.numeric:
        return list(map(final_answer, answers))
    if not task.has_options or all(str(answer).strip() in tuple(OPTION_LETTERS) for answer in answers):
        return answers
    try:
        places = (
            options_of(row).index(str(answer).strip()) for row, answer in zip(rows, answers, strict=True)
        )
        return [OPTION_LETTERS[place] for place in places]
    except ValueError:
        return answers


def _names_an_option(row: Row, answer: Any) -> bool:
    listed = next(
        (value for name, value in row.record.items() if folded(name) in ("options", "choices")), None
    )
    try:
        options = options_of(row._replace(fields={} if listed is None else {"options": listed}))
    except InputError:
        return False
    return len(options) > 1 and str(answer).strip() in map(str, range(len(options) + 1))


def _gold(golds: Golds, answer: Any, options: int | None, form: Form) -> Gold:
    try:
        if answer is None and form.traits.needs_gold:
            raise InputError("`answer` is missing, and responses to this corpus are scored against it")
        gold = golds.read(answer)
        if form.traits.has_options and options and OPTION_LETTERS.index(str(gold)) >= options:
            raise InputError(f"the answer is {gold}, but the problem has {options} options")
    except InputError:
        if form.answered:
            raise
        return None
    return gold


def _as_settings(message: str) -> str:
    """A message about golds with the config's keys in place of the command line's flags."""
    message = re.sub(r"--task (\w+)", r"`task: \1`", message)
    return re.sub(r"--(decimal|first)-(mark|option)", r"`\1_\2`", message)
