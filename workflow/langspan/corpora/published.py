"""What published corpora do differently from a plain table of id, question and answer."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from langspan.corpora.overlap import comparable
from langspan.corpora.problems import CORPUS_COLUMNS, Form, Problem, warn_once
from langspan.data.languages import cldr_code, language_name
from langspan.data.tables.columns import HEADER_WITHIN, Columns, Row, folded
from langspan.data.tables.files import Table, numbered, read_text, suffix
from langspan.data.tables.formats import filled_lines, read_tables
from langspan.errors import InputError
from langspan.project import RESOURCES

RELATIONS = ("cause", "effect")  # what COPA's `question` holds in place of a question
_COPA = {"premise", "choice1", "choice2"}
_MGSM_HEADER = ["question", "answer"]
_QUOTED = re.compile(r'"([^"]|"")*"')
# The columns by which a corpus is known → its names for our fields
_COLUMNS: dict[frozenset[str], dict[str, str]] = {
    frozenset(_COPA): {"passage": "premise", "answer": "label"},
    frozenset({"m_query", "response"}): {"answer": "response"},  # MSVAMP
    frozenset({"link", "question_number"}): {"id": "link,question_number"},  # Belebele
}


def published_table(path: Path, form: Form) -> Table:
    """A file's records, one for each problem, also where one object holds them under `data`, as in SQuAD.

    Of translated MATH only the translation is read: its other fields are in English.
    """
    if suffix(path) == ".tsv" and not form.is_table and (table := _mgsm_table(path, form.wanted)):
        return table
    sheets = read_tables(path, form.wanted)
    table = Table([record for sheet in sheets for record in sheet.records], None, sheets[0].continental)
    try:
        if len(table.records) == 1 and isinstance(table.first.get("data"), list):
            table = Table(numbered("question", _questions(table.first["data"])))
        if "translated_prompt" in table.first and not form.is_table and "question" not in form.wanted.named:
            table = Table([(place, {"question": own["translated_prompt"]}) for place, own in table.records])
    except (KeyError, TypeError) as error:
        raise InputError(f"{path} is not laid out as SQuAD or translated MATH is ({error!r}).") from None
    return table


def _questions(items: list[Any]) -> Iterator[Any]:
    for item in items:
        if "paragraphs" not in item:
            yield item
            continue
        for paragraph in item["paragraphs"]:
            yield from (question | {"context": paragraph["context"]} for question in paragraph["qas"])


def _mgsm_table(path: Path, columns: Columns) -> Table | None:
    """MGSM's lines are a question, a tab and an answer. They have no header, unless a user added one."""
    lines = [(place, _cells(line)) for place, line in filled_lines(read_text(path))]
    is_named = path.name.startswith("mgsm_")
    if is_named and lines and [cell.lower() for cell in lines[0][1]] == _MGSM_HEADER:
        del lines[0]
    elif any("question" in columns.find(cells) for _, cells in lines[:HEADER_WITHIN]):
        return None
    if not is_named and any(len(cells) != 2 for _, cells in lines[:2]):
        return None
    faulty = [place for place, cells in lines if len(cells) != 2]
    if faulty:
        raise InputError(f"{path}, {faulty[0]}: expected a question, a tab and an answer, on one line.")
    return Table([(place, dict(zip(_MGSM_HEADER, cells, strict=True))) for place, cells in lines])


def _cells(line: str) -> list[str]:
    """MGSM has no quoting, but a spreadsheet adds it to a field that holds a quote or a comma."""
    cells = [cell.strip() for cell in line.rstrip().split("\t")]
    return [cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell for cell in cells]


def form_of(record: Mapping[str, Any], form: Form) -> Form:
    """The user's settings, and for a corpus that its first record shows, the names that they leave out."""
    header, columns = set(map(folded, record)), dict(form.wanted.named)
    found = Columns(CORPUS_COLUMNS, named=columns).find(list(record))
    free = header - {folded(part) for written in columns.values() for part in written.split(",")}
    for known_by, names in _COLUMNS.items():
        if known_by <= header:
            columns |= {k: name for k, name in names.items() if k not in found and {*name.split(",")} <= free}
    if "answer_number" in header and record.get("answer", "") is None:  # MGSM, as the hub has it
        columns.setdefault("answer", "answer_number")
    if header >= _COPA and form.first_option is None and columns.get("answer") == "label":
        form = replace(form, first_option=0)
    return replace(form, columns=columns)


def with_copa_question(row: Row, language: str) -> Row:
    """The row with a question in its own language, where COPA has only the word `cause` or `effect`."""
    is_copa = "premise" in map(folded, row.record)
    if not is_copa or (relation := comparable(str(row.fields.get("question")))) not in RELATIONS:
        return row
    if not (questions := _copa_questions(language)):
        raise InputError(
            f"{row.where}: the question is only the word {relation!r}, and we cannot ask that in "
            f"{language}. Add a column with the whole question, and name it as `columns: {{question: …}}`."
        )
    return row._replace(fields=row.fields | {"question": questions[relation], "relation": relation})


@cache
def _copa_questions(language: str) -> Mapping[str, str]:
    table: dict[str, dict[str, str]] = yaml.safe_load((RESOURCES / "copa_questions.yaml").read_bytes())
    return table.get(cldr_code(language) or language, {})


def with_same_relations(languages: list[list[Problem]]) -> Iterator[Problem]:
    """Aligned problems, each asking for the same relation in every language, as their one answer needs.

    Some of XCOPA's translations ask for the effect where the answer is a cause. COPA asks for each in half of
    its problems, so the language that is nearest to that is followed.
    """
    is_copa = all(problem.relation for problems in languages for problem in problems)
    usual = min(languages, key=lambda own: abs(2 * sum(p.relation == "cause" for p in own) - len(own)))
    for problems in languages:
        mended = list(map(_asking_as, problems, usual)) if is_copa else problems
        if count := sum(old != new for old, new in zip(problems, mended, strict=True)):
            warn_once(
                "%s: %d of %d problems now ask for the cause or the effect as the %s does, unlike this file.",
                *(problems[0].path, count, len(problems), language_name(usual[0].language)),
            )
        yield from mended


def _asking_as(problem: Problem, other: Problem) -> Problem:
    asks = _copa_questions(problem.language)
    return problem._replace(question=problem.question.replace(asks[problem.relation], asks[other.relation]))
