"""From a corpus's records to problems: an id, the question as the model sees it, and the answer."""

import logging
import re
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

from langspan.corpora.options import is_option, lettered, options_of, usual_options
from langspan.data.gold import OPTION_LETTERS, Gold, final_answer
from langspan.data.language_words import LanguageWords
from langspan.data.languages import cldr_code, shipped_languages
from langspan.data.tables.columns import Columns, Row, folded
from langspan.data.tables.damage import warn_of_damage
from langspan.data.tables.files import suffix
from langspan.errors import InputError, SettingError, located, log
from langspan.scoring.gold_column import Golds
from langspan.scoring.tasks import task_named
from langspan.scoring.tasks.interface import Task

CORPUS_COLUMNS: Mapping[str, tuple[str, ...]] = {  # and their other names
    "id": ("sample_id", "question_id", "problem_id", "idx", "gid", "qid"),
    "language": ("lang", "dialect"),
    "question": ("problem", "prompt", "m_query"),
    "answer": ("answers", "gold", "target", "correct_answer_num", "answer_number"),
    "options": ("choices",),
    "passage": ("context", "flores_passage"),
}
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")  # JSON can hold one, as a cut-off emoji leaves it
_REPEATS = 4  # of each question, on average, that no real corpus has


class Problem(NamedTuple):
    """One problem in one language. `question` starts with `passage`, if there is one."""

    path: Path
    where: str
    language: str
    id: str
    question: str
    answer: Gold
    passage: str = ""
    relation: str = ""  # `cause` or `effect`, for a problem of COPA's


@dataclass(frozen=True)
class Form:
    """How a corpus is written: the settings under `corpora.<role>`.

    With `answered`, every problem needs an answer that fits the task; without, any other is None.
    With `gaps`, a missing question gives an empty one and no error.
    `split` is the share of the problems that the `role` `fit` gets; `eval` gets the others.
    """

    answered: bool
    task: str = "number"
    columns: Mapping[str, str] | None = None
    pair_by: str = "id"
    decimal_mark: str | None = None
    first_option: int | None = None
    gaps: bool = False
    is_table: bool = False  # one file holds all of its languages
    role: str | None = None  # by default, `eval` if it is `answered`
    split: float | None = None

    @property
    def is_eval(self) -> bool:
        return self.role == "eval" if self.role else self.answered

    @cached_property
    def traits(self) -> Task:
        return task_named(self.task)

    @cached_property
    def wanted(self) -> Columns:
        """The columns that its task reads. It is read many times, so only `langspan plan` shows which."""
        task = self.traits
        is_read = {"answer": task.needs_gold, "options": task.has_options, "passage": task.has_passage}
        is_read["language"] = self.is_table
        usual = {name: others for name, others in CORPUS_COLUMNS.items() if is_read.get(name, True)}
        required = [name for name in ("question", "language") if name in usual]
        return Columns(usual, required, _advice, self.columns or {}, tells=logging.INFO)


def _advice(name: str) -> str:
    otherwise = ", or set `pair_by: order` if every language's rows are in one order" if name == "id" else ""
    return f"Name it as `columns: {{{name}: …}}`{otherwise}."


@cache
def warn_once(message: str, *values: object) -> None:
    """One command reads its corpus several times."""
    log.warning(message, *values)


def read_problems(path: Path, rows: list[Row], language: str, form: Form, continental: bool) -> list[Problem]:
    """One language's rows as problems. A fault is named with its file and row."""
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
        column=form.wanted.named.get("answer", column),
    )
    may_add_zeros = "language" in rows[0].fields or suffix(path) != ".jsonl"  # a spreadsheet writes 7.0
    for position, (row, answer) in enumerate(zip(rows, answers, strict=True)):
        with located(row.where):
            identifier = str(position) if form.pair_by == "order" else _id(row.fields.get("id"))
            if may_add_zeros:
                identifier = re.sub(r"^(\d+)\.0+$", r"\1", identifier)
            if form.pair_by == "id-without-language":
                identifier = words.without(identifier, cldr_code(language) or language)
            if identifier in problems:
                raise InputError(f"the id {identifier} is in {problems[identifier].where} too")
            question, passage, count = _question(row, form)
            gold, relation = None, row.fields.get("relation", "")
            with nullcontext() if form.answered else suppress(InputError):
                gold = _gold(golds, answer, count, form.traits)
        problem = Problem(path, row.where, language, identifier, question, gold, passage, relation)
        problems[identifier] = problem
    if not {"question", "passage"} & set(form.wanted.named):
        _refuse_one_question(path, rows)
    lacking = [problem.where for problem in problems.values() if not problem.passage]
    if 0 < len(lacking) < len(problems):
        warn_once("%d of %d problems have no passage (first in %s).", len(lacking), len(rows), lacking[0])
    warn_of_damage([(problem.where, problem.question) for problem in problems.values()])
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
    if not isinstance(value, str | int) or not str(value).strip() or _HALF_CHARACTER.search(str(value)):
        raise InputError("`id` is missing, or is neither text nor a whole number")
    return str(value).strip()


def _question(row: Row, form: Form) -> tuple[str, str, int]:
    """The passage, question and lettered options as one text; the passage; and the number of options."""
    question, passage = (_text(row.fields.get(name)) for name in ("question", "passage"))
    has_options = form.traits.has_options or "options" in row.fields
    options = options_of(row.fields, row.record) if has_options else []
    text = "\n\n".join(filter(None, (passage, lettered(question, options))))
    if form.gaps and (not question or _HALF_CHARACTER.search(text)):
        return "", "", 0
    if not question:
        raise InputError("the question is missing or empty")
    if half := _HALF_CHARACTER.search(text):
        raise InputError(f"the question holds half of a character, {half[0]!a}, as a cut-off emoji leaves it")
    if form.traits.has_options and not options and len(re.findall(r"\n|(?<!\w)\w[).:）]", question)) < 2:
        raise InputError("the problem has no options. Name their columns as `columns: {options: …}`")
    return text, passage, len(options)


def _text(value: Any) -> str:
    if isinstance(value, tuple):
        return "\n\n".join(filter(None, map(_text, value)))
    return value.strip() if isinstance(value, str) else ""


def _answers(rows: list[Row], task: Task) -> list[Any]:
    """The answers as written, but as letters where every one is the text of one of its options."""
    answers = [row.fields.get("answer") for row in rows]
    if task.has_options and not all(str(answer).strip() in tuple(OPTION_LETTERS) for answer in answers):
        with suppress(ValueError):
            options = (options_of(row.fields, row.record) for row in rows)
            places = (own.index(str(answer).strip()) for own, answer in zip(options, answers, strict=True))
            return [OPTION_LETTERS[place] for place in places]
    return list(map(final_answer, answers)) if task.numeric else answers


def _names_an_option(row: Row, answer: Any) -> bool:
    count = len(usual_options(row.record))
    return count > 1 and str(answer).strip() in map(str, range(count + 1))


def _gold(golds: Golds, answer: Any, options: int, task: Task) -> Gold:
    if answer is None and task.needs_gold:
        raise InputError("`answer` is missing, and responses to this corpus are scored against it")
    try:
        gold = golds.read(answer)
    except SettingError as error:  # here it is the config's key, and no command's option
        setting = f"{error.setting}: {error.value}" if error.value else error.setting
        raise InputError(f"{error.fault}; give `{setting}`") from None
    if task.has_options and options and OPTION_LETTERS.index(str(gold)) >= options:
        raise InputError(f"the answer is {gold}, but the problem has {options} options")
    return gold
