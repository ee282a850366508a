"""A table as numbers, and how it is laid out for a reader."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import polars as pl

from langspan.presentation.wording import Row, fixed, interval, percent, plain, points


@dataclass(frozen=True)
class Column:
    """`group` heads neighbouring columns. `prose` is the share of the page that wrapped text gets."""

    header: str
    text: Callable[[Row], str]
    numeric: bool = True
    group: str = ""
    prose: float = 0


@dataclass(frozen=True)
class Table:
    """`data` is the CSV: proportions, unrounded. Readers get `columns` of it, or else of `shown`."""

    data: pl.DataFrame
    columns: Sequence[Column]
    notes: Sequence[str] = ()
    shown: pl.DataFrame | None = None
    if_empty: str = "This study has no rows for this table."

    def rows(self) -> list[list[str]]:
        source = self.data if self.shown is None else self.shown
        return [[column.text(row) for column in self.columns] for row in source.iter_rows(named=True)]

    def groups(self) -> list[tuple[str, int]]:
        """Each group's heading and the number of columns under it; nothing if no column has one."""
        spans = [(name, len(list(run))) for name, run in groupby(column.group for column in self.columns)]
        return spans if any(name for name, _ in spans) else []


def label(header: str, name: str, write: Callable[[Any], str] = plain) -> Column:
    return Column(header, lambda row: plain(None) if row[name] is None else write(row[name]), numeric=False)


def number(header: str, name: str, write: Callable[[Any], str] = plain, group: str = "") -> Column:
    return Column(header, lambda row: write(row[name]), group=group)


def decimal(header: str, name: str, digits: int = 3, group: str = "") -> Column:
    return Column(header, lambda row: fixed(row[name], digits), group=group)


def bounds(header: str, low: str, high: str, group: str = "") -> Column:
    return Column(header, lambda row: interval(row[low], row[high]), group=group)


POINTS = "Changes are in percentage points."
COMPARISON = (
    label("Metric", "metric"),
    number("Value (%)", "value", percent),
    number("Change", "delta", points),
    bounds("95% interval", "low", "high"),
    bounds("Simultaneous", "low_simultaneous", "high_simultaneous"),
    decimal("p", "p", 4),
    decimal("Holm", "p_holm", 4),
    Column("Truncated (%)", lambda row: percent(row["truncation"], 1) + ("†" if row["flagged"] else "")),
)
COMPARISON_NOTES = (
    POINTS,
    "Intervals and p come from a paired bootstrap over problems; p is 0 when no replicate reaches zero.",
    "† Truncation differs from the baseline's by more than the study's limit.",
)
