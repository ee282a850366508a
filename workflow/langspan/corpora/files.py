"""A corpus's problems by language: from a file for each, or from one table."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from langspan.corpora.layout import usual_variant
from langspan.corpora.problems import CorpusColumns, Form, Problem, read_problems
from langspan.corpora.published import flattened, form_of, with_copa_question
from langspan.data.tables import Row, Table, read_tables, read_text, suffix
from langspan.data.tables.files import Record
from langspan.errors import InputError

_MGSM_HEADER = ["question", "answer"]


def read_language_file(path: Path, language: str, form: Form) -> list[Problem]:
    """A table in one language. If it has no ids, a problem's id is its position, from 0."""
    if _is_like_mgsm(path, form):
        records, continental = list(_mgsm_records(path)), False
    else:
        records, continental = _records(path, form, table=False)
    first = records[0][1] if records else {}
    if isinstance(first, dict) and "translated_prompt" in first and "question" not in form.named:
        records = list(_math_records(path, records))
        first = records[0][1]
    form = form_of(first, form)
    if isinstance(first, dict) and "id" not in {*form.wanted(table=False).find(list(first)), *form.named}:
        form = replace(form, pair_by="order")
    rows = [with_copa_question(path, row, language) for row in form.wanted(table=False).rows(path, records)]
    return read_problems(path, rows, language, form, continental)


def read_table(path: Path, languages: Sequence[str], form: Form) -> list[list[Problem]]:
    """Each language's problems in a table with a language column. Other languages' rows are not read."""
    records, continental = _records(path, form, table=True)
    form = form_of(records[0][1] if records else {}, form)
    by_name: dict[str, list[Row]] = {}
    for row in form.wanted(table=True).rows(path, records):
        if not (written := str(row.fields["language"] or "").strip()):
            raise InputError(f"{path}, {row.place}: the language is empty.")
        by_name.setdefault(written, []).append(row)
    problems = []
    for language in languages:
        if not (rows := [row for name in usual_variant(path, language, by_name) for row in by_name[name]]):
            raise InputError(f"{path} has no row in {language}; its languages are {', '.join(by_name):.300}.")
        asked = [with_copa_question(path, row, language) for row in rows]
        problems.append(read_problems(path, asked, language, form, continental))
    return problems


def _records(path: Path, form: Form, table: bool) -> tuple[list[Record], bool]:
    """The file's records, and whether a spreadsheet whose decimal mark may be a comma saved them."""
    tables: list[Table] = read_tables(path, _header_columns(form, table))
    records = flattened(path, [record for each in tables for record in each.records])
    return records, any(each.continental for each in tables)


def _header_columns(form: Form, table: bool) -> CorpusColumns:
    """What a header is found by. Only the records show whether there are ids, and under which name."""
    return replace(form.wanted(table), needs_id=False)


def _is_like_mgsm(path: Path, form: Form) -> bool:
    """MGSM's lines are a question, a tab and an answer. They have no header, unless a user added one."""
    if suffix(path) != ".tsv":
        return False
    columns, lines = _header_columns(form, table=False), [line for _, line in _lines(path)]
    headers = (cells for line in lines[:50] if "question" in columns.find(cells := _cells(line)))
    if (header := next(headers, None)) is None:
        return path.name.startswith("mgsm_") or all(len(_cells(line)) == 2 for line in lines[:2])
    return path.name.startswith("mgsm_") and header == _cells(lines[0]) and _is_mgsm_header(header)


def _is_mgsm_header(cells: list[str]) -> bool:
    return [cell.lower() for cell in cells] == _MGSM_HEADER


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """Not `splitlines`, which also breaks at U+2028 inside a question."""
    return ((row, line) for row, line in enumerate(re.split(r"\r\n?|\n", read_text(path)), 1) if line.strip())


def _cells(line: str) -> list[str]:
    return [_unquoted(field.strip()) for field in line.rstrip().split("\t")]


def _unquoted(field: str) -> str:
    """MGSM has no quoting, but a spreadsheet adds it to a field that holds a quote or a comma."""
    inner = field[1:-1]
    wrapped = len(field) > 1 and field[0] == field[-1] == '"' and '"' not in inner.replace('""', "")
    return inner.replace('""', '"') if wrapped else field


def _mgsm_records(path: Path) -> Iterator[Record]:
    for index, (row, line) in enumerate(_lines(path)):
        if len(cells := _cells(line)) != 2:
            raise InputError(f"{path}, line {row}: expected a question, a tab and an answer, on one line.")
        if index or not _is_mgsm_header(cells):
            yield f"line {row}", dict(zip(_MGSM_HEADER, cells, strict=True))


def _math_records(path: Path, records: list[Record]) -> Iterator[Record]:
    """Of translated MATH only the translation is read: its other fields are in English."""
    for place, record in records:
        if not isinstance(record, dict) or "translated_prompt" not in record:
            raise InputError(f"{path}, {place}: the record has no `translated_prompt`.")
        yield place, {"question": record["translated_prompt"]}
