"""What published corpora do differently from a plain table of id, question and answer."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from langspan.corpora.overlap import comparable
from langspan.corpora.problems import CorpusColumns, Form, Problem, warn_once
from langspan.data.languages import cldr_code, language_name
from langspan.data.tables import Row
from langspan.data.tables.columns import folded
from langspan.data.tables.files import Record
from langspan.errors import InputError
from langspan.project import RESOURCES

RELATIONS = ("cause", "effect")  # what COPA's `question` holds in place of a question
_COPA = {"premise", "choice1", "choice2"}
# The columns by which a corpus is known → its names for our fields
_COLUMNS: dict[frozenset[str], dict[str, str]] = {
    frozenset(_COPA): {"passage": "premise", "answer": "label"},
    frozenset({"m_query", "response"}): {"answer": "response"},  # MSVAMP
    frozenset({"link", "question_number"}): {"id": "link,question_number"},  # Belebele
}


def flattened(path: Path, records: list[Record]) -> list[Record]:
    """A record for each question, where a file is one object that holds them under `data`, as SQuAD's is."""
    whole = records[0][1] if len(records) == 1 else None
    if not isinstance(whole, dict) or not isinstance(whole.get("data"), list):
        return records
    try:
        questions = [question for item in whole["data"] for question in _questions(item)]
    except (KeyError, TypeError) as error:
        raise InputError(f"{path} is not laid out as SQuAD is ({error!r}).") from None
    return [(f"question {number}", question) for number, question in enumerate(questions, 1)]


def _questions(item: Any) -> Iterator[Any]:
    if "paragraphs" not in item:
        yield item
        return
    for paragraph in item["paragraphs"]:
        yield from (question | {"context": paragraph["context"]} for question in paragraph["qas"])


def form_of(record: Any, form: Form) -> Form:
    """The user's settings, and for a corpus that its first record shows, the names that they leave out."""
    if not isinstance(record, dict):
        return form
    header, columns = set(map(folded, record)), dict(form.named)
    found = CorpusColumns(columns, frozenset(CorpusColumns.USUAL)).find(list(record))
    free = header - {folded(part) for written in columns.values() for part in written.split(",")}
    for known_by, names in _COLUMNS.items():
        if known_by <= header:
            columns |= {k: name for k, name in names.items() if k not in found and {*name.split(",")} <= free}
    if "answer_number" in header and record.get("answer", "") is None:  # MGSM, as the hub has it
        columns.setdefault("answer", "answer_number")
    if form.pair_by == "order" and "id" not in form.named:
        columns.pop("id", None)
    if header >= _COPA and form.first_option is None and columns.get("answer") == "label":
        form = replace(form, first_option=0)
    return replace(form, columns=columns)


def with_copa_question(path: Path, row: Row, language: str) -> Row:
    """The row with a question in its own language, where COPA has only the word `cause` or `effect`."""
    if "premise" not in map(folded, row.record):
        return row
    if (relation := comparable(str(row.fields.get("question")))) not in RELATIONS:
        return row
    questions = _copa_questions().get(cldr_code(language) or language)
    if questions is None:
        raise InputError(
            f"{path}, {row.place}: the question is only the word {relation!r}, and we cannot ask that in "
            f"{language}. Add a column with the whole question, and name it as `columns: {{question: …}}`."
        )
    return row._replace(fields=row.fields | {"question": questions[relation], "relation": relation})


@cache
def _copa_questions() -> Mapping[str, Mapping[str, str]]:
    table: dict[str, dict[str, str]] = yaml.safe_load((RESOURCES / "copa_questions.yaml").read_bytes())
    return table


def with_same_relations(languages: list[list[Problem]]) -> list[list[Problem]]:
    """Aligned problems, each asking for the same relation in every language, as their one answer needs.

    Some of XCOPA's translations ask for the effect where the answer is a cause. COPA asks for each in half of
    its problems, so the language that is nearest to that is followed.
    """
    if not all(problem.relation for problems in languages for problem in problems):
        return languages
    usual = min(languages, key=lambda own: abs(2 * sum(p.relation == "cause" for p in own) - len(own)))
    mended = [list(map(_asking_as, problems, usual)) for problems in languages]
    for before, after in zip(languages, mended, strict=True):
        if count := sum(old != new for old, new in zip(before, after, strict=True)):
            warn_once(
                "%s: %d of %d problems now ask for the cause or the effect as the %s does, unlike this file.",
                *(before[0].path, count, len(before), language_name(usual[0].language)),
            )
    return mended


def _asking_as(problem: Problem, other: Problem) -> Problem:
    asks = _copa_questions()[cldr_code(problem.language) or problem.language]
    question = problem.question.replace(asks[problem.relation], asks[other.relation])
    return replace(problem, question=question, relation=other.relation)
