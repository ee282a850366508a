"""Scores that were written earlier, by `score --out` or by a study. They hold no text to score again."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any

import polars as pl

from langspan.data.gold import read_gold
from langspan.data.tables import Row
from langspan.data.tables.columns import column_value, folded
from langspan.errors import InputError
from langspan.readers import cells
from langspan.readers.source import Source
from langspan.scoring import RULES
from langspan.scoring.grades import GRADE
from langspan.scoring.notes import RANKED
from langspan.scoring.records import SCORE_TYPES
from langspan.scoring.tasks import TASKS

_GUARD = re.compile(r"^'(?=\s*[=+\-@＝＋－＠]|[\t\r\n])")  # what keeps a CSV's text from running as a formula


@cache
def score_schema(task: str) -> pl.Schema:
    """The columns of a score in this task."""
    return pl.Schema(dict(SCORE_TYPES) | {"answer": TASKS[task].answer_type})


@cache
def _kinds(task: str) -> Mapping[str, type]:
    return score_schema(task).to_python()


def stored_row(row: Row) -> Row:
    """The row as it was before it was written as CSV."""

    def plain(values: Mapping[str, Any]) -> dict[str, Any]:
        return {folded(k): _GUARD.sub("", v) if type(v) is str and "'" in v else v for k, v in values.items()}

    return Row(row.place, plain(row.fields), plain(row.record))


def recorded_task(row: Row) -> str | None:
    """The task that a row of `score --out` was scored in."""
    task = column_value(row.record, "task")
    return task if isinstance(task, str) and task in TASKS else None


def stored_scores(source: Source, row: Row, task: str, scale: tuple[float, float] | None) -> dict[str, Any]:
    """A row's score, and its `rule` where that is known. Columns that the file lacks are None."""
    is_grade = row.record.get("found_by") == GRADE
    kinds = {**_kinds(task), **dict.fromkeys(("correct", "joint") if is_grade else (), float)}
    scores = {name: _value(row.record.get(name), name, kind) for name, kind in kinds.items()}
    scores["missing"] = cells.missing(row.fields)
    if "correct" in row.fields and not scores["missing"]:
        scores |= cells.judgement(row.fields["correct"], scale)
    has_verdict = TASKS[task].needs_gold and scores["found_by"] != GRADE
    needed = {"faithful": scores["cause"] != RANKED, "correct": has_verdict}
    for name, is_needed in needed.items():
        if is_needed and scores[name] is None and not scores["missing"]:
            raise InputError(f"a table without responses must hold scores, but `{name}` is missing")
    rule = row.record.get("rule", source.name[-1] if source.study else None)
    return scores | {"rule": rule if rule in RULES else None}


def _value(value: Any, name: str, kind: type) -> Any:
    if value is None or value == "":
        return None
    if kind is bool:
        return cells.flag(value, name)
    if kind is str:
        return cells.shown(value)
    for read in (float, read_gold):  # a spreadsheet may have saved the file again, with its own commas
        with suppress(ValueError, TypeError):
            return None if cells.is_blank(value) else int(read(value)) if kind is int else read(value)
    raise InputError(f"`{name}` must be a number, not {value!r:.40}; give --task if the task is another")
