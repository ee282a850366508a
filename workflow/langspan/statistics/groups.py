"""A group: responses that have a baseline and a task of their own, such as one model's on one benchmark."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import polars as pl


@dataclass(frozen=True)
class Group:
    """`labels` has the group's value of each group column, and is empty where there are no groups.

    `scores` are only responses until they are scored. `baseline` is the condition's full name, once known.
    """

    labels: Mapping[str, Any]
    scores: pl.DataFrame
    baseline: str = ""
    task: str = "number"

    @property
    def name(self) -> str:
        return group_name(self.labels)

    def about(self, note: str) -> str:
        """The note, after the group's name if it has one."""
        return f"{self.name}: {note}" if self.labels else note

    def with_scores(self, scores: pl.DataFrame) -> Self:
        return replace(self, scores=scores)


def group_name(labels: Mapping[str, Any]) -> str:
    """`r1 / mgsm`; empty where there are no groups."""
    return " / ".join(map(str, labels.values()))


def stored_name(column: str) -> str:
    """What a table of scores calls a group column whose own name it needs for something else."""
    return f"group_{column}"


def stacked(groups: Sequence[Group]) -> pl.DataFrame:
    """The groups' rows with a column for each label. Where their tasks differ, golds and answers are text."""
    mixed = ("gold", "answer") if len({group.task for group in groups}) > 1 else ()
    frames = []
    for group in groups:
        rows = group.scores
        labels = {stored_name(name) if name in rows else name: pl.lit(v) for name, v in group.labels.items()}
        frames.append(rows.with_columns((as_text(rows[name]) for name in mixed if name in rows), **labels))
    return pl.concat(frames, how="diagonal_relaxed")


def together(groups: Sequence[Group]) -> pl.DataFrame:
    """The groups' rows, each with the name of its `group` and its `baseline`."""
    named = []
    for group in groups:
        rows = group.scores.drop("group", "baseline", "row", strict=False)  # any that are a user's own
        named.append(replace(group, labels={"group": group.name, "baseline": group.baseline}, scores=rows))
    return stacked(named)


def as_text(column: pl.Series) -> pl.Series:
    """Gold answers or answers as text. A list of accepted ones is written as JSON."""
    if not isinstance(column.dtype, pl.List):
        return column.cast(pl.String).str.replace(r"\.0$", "") if column.dtype.is_float() else column
    texts = [json.dumps(value, ensure_ascii=False) if value else None for value in column.to_list()]
    return pl.Series(column.name, texts, pl.String)
