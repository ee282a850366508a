"""A table as numbers, and how it is laid out for a reader."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, takewhile
from typing import Any

import polars as pl

from langspan.presentation.wording import MISSING, Row, fixed, interval, plain

_LANGUAGES = ("language", "response_language", "pivot")
_SETTINGS = ("seed", "layer", "rank", "strength")  # numbers that name a row


@dataclass(frozen=True)
class Column:
    """One column as a reader sees it: a header, and the text for each row.

    `group` heads neighbouring columns. `prose` is the share of the page that wrapped text gets. The rest is
    for a report: `responses` says what a row links to (see `Responses.find`), a `key` column tells the rows
    apart and so stays in sight, and `language` names a row's field with a code to spell out.
    """

    header: str
    text: Callable[[Row], str]
    numeric: bool = True
    group: str = ""
    prose: float = 0
    responses: Callable[[Row], Row] | None = None
    key: bool = False
    language: str = ""


@dataclass(frozen=True)
class Table:
    """A table's numbers and its layout.

    `data` is the CSV: proportions, unrounded. Readers get `columns` of it, or else of `shown`.
    """

    data: pl.DataFrame
    columns: Sequence[Column]
    notes: Sequence[str] = ()
    shown: pl.DataFrame | None = None
    if_empty: str = "This study has no rows for this table."

    def records(self) -> list[dict[str, Any]]:
        """The rows that a reader gets, as numbers."""
        return (self.data if self.shown is None else self.shown).to_dicts()

    def rows(self) -> list[list[str]]:
        """The rows that a reader gets, as text."""
        return [[column.text(row) for column in self.columns] for row in self.records()]

    def keys(self) -> list[int]:
        """The places of the columns that name a row: of those in front, the ones that differ among rows."""
        leading, records = list(takewhile(lambda column: column.key, self.columns)), self.records()
        differing = [n for n, column in enumerate(leading) if len({column.text(row) for row in records}) > 1]
        return [0] if leading and not differing else differing

    def groups(self) -> list[tuple[str, int]]:
        """Each group's heading and the number of columns under it; nothing if no column has one."""
        spans = [(name, len(list(run))) for name, run in groupby(column.group for column in self.columns)]
        return spans if any(name for name, _ in spans) else []


def label(header: str, name: str, write: Callable[[Any], str] = plain) -> Column:
    """A column of names, set flush left."""
    language = name if name in _LANGUAGES else ""
    return replace(number(header, name, write), numeric=False, key=True, language=language)


def condition(header: str, name: str = "condition", about: Callable[[Row], Row] = lambda row: row) -> Column:
    """A column of cells or conditions. In the report each links to the responses behind its row's change.

    `about` gives that change's `metric` and `delta`, where the row's own are not the condition's.
    """

    def responses(row: Row) -> Row:
        change = {key: about(row).get(key) for key in ("metric", "delta")}
        group = row.get("group_name", row.get("group"))
        return {"group": group, "condition": row[name], "language": row.get("language"), **change}

    return replace(label(header, name), responses=responses)


def number(header: str, name: str, write: Callable[[Any], str] = plain, group: str = "") -> Column:
    """A column with each row's field of this `name`, if it has a value."""

    def text(row: Row) -> str:
        return MISSING if row[name] is None else write(row[name])

    return Column(header, text, group=group, key=name in _SETTINGS)


def decimal(header: str, name: str, digits: int = 3, group: str = "") -> Column:
    return Column(header, lambda row: fixed(row[name], digits), group=group)


def bounds(header: str, low: str, high: str, group: str = "", digits: int = 2) -> Column:
    """A column of intervals of a change, in percentage points."""
    return Column(header, lambda row: interval(row[low], row[high], digits), group=group)
