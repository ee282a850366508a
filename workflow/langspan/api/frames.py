"""Groups as one table, and back again: what `read` and `score_table` return needs no second reading."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields, replace
from itertools import chain
from typing import Any, TypeVar

import polars as pl

from langspan.api.given import Given
from langspan.data.tables.columns import folded
from langspan.data.tables.files import validated
from langspan.errors import InputError, located, log
from langspan.readers.cells import encodable
from langspan.readers.groups import warn_of_pooled_columns
from langspan.readers.options import Options
from langspan.readers.source import USUAL, Source
from langspan.scoring import RULES, SCORE_COLUMNS
from langspan.scoring.gold_column import Golds
from langspan.scoring.grades import with_grades
from langspan.scoring.tasks import TASKS
from langspan.statistics.groups import Group, as_text, stacked, stored_name
from langspan.statistics.panel import measured

READ_WITH = "read_with"  # the column that marks our own tables; it has the options that later steps need
UNRECORDED = "unrecorded"  # the rule of scores that do not say
_CARRIED = ("group_column", "languages", "reasoning_marks", "seeds")
_AFTER_READING = (*_CARRIED, "baseline", "task", "first_option", "rule", "workers", "readings")
_OURS = {*SCORE_COLUMNS, "rule", "task", "check", "source", "stop_strings", READ_WITH} - {"response_language"}
_KEYS = ("id", "language", "condition")
AnyOptions = TypeVar("AnyOptions", bound=Options)


def with_own_columns(groups: Sequence[Group], sources: Sequence[Source]) -> list[Group]:
    """The groups with the other columns of their tables. One that has a name of ours gets `own_` in front."""
    records = {row.where: row.record for source in sources if source.kind == "text" for row in source.rows}
    own = {"source": pl.Series(list(records), dtype=pl.String)}
    for name in dict.fromkeys(chain(*records.values())):
        is_ours, was_read = folded(name) in _OURS, folded(name) in {*USUAL, *map(folded, groups[0].labels)}
        if is_ours or not was_read:
            own[f"own_{name}" if is_ours else name] = _column([row.get(name) for row in records.values()])
    table = pl.DataFrame(own)
    joined = (group.scores.join(table, on="source", how="left", maintain_order="left") for group in groups)
    return list(map(Group.with_scores, groups, joined))


def _column(values: list[Any]) -> pl.Series:
    """The values as they are, or as text if no one type holds them all."""
    with suppress(TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        column = pl.Series(values, strict=False)
        if column.dtype != pl.Object and column.null_count() == values.count(None):
            return column
    return pl.Series([None if value is None else encodable(str(value)) for value in values], dtype=pl.String)


def as_table(groups: Sequence[Group], options: Options) -> pl.DataFrame:
    """The table that a caller gets."""
    options = replace(options, group_column=",".join(groups[0].labels) or None)
    carried = {name: value for name in _CARRIED if (value := getattr(options, name))}
    return stacked(groups).with_columns(pl.lit(json.dumps(carried, default=str)).alias(READ_WITH))


def as_groups(
    given: list[Given], options: AnyOptions, *, trusting: bool
) -> tuple[list[Group], AnyOptions] | None:
    """The groups of tables that are read already, and the options with what those carry. Else None.

    Such are our own tables. With `trusting`, so is any that has `correct` and `faithful`. Without it, scores
    beside their texts are refused, since the texts may have been changed.
    """
    changed = [field.name for field in fields(Options) if getattr(options, field.name) != field.default]
    reading = [name for name in changed if name not in _AFTER_READING and not name.startswith("reader")]
    reading += ["seeds"] if options.seeds == "apart" else []  # which names conditions
    frames = []
    for name, data in given:
        if not isinstance(data, dict):
            return None
        columns = {*data, "condition"} if name else set(data)
        is_scored = trusting and not reading and {"correct", "faithful"} <= columns
        if not (columns >= set(_KEYS) and (READ_WITH in columns or is_scored)):
            return None
        frames.append(_named(pl.DataFrame(data, strict=False), name))
    if not frames or (rows := pl.concat(frames, how="diagonal_relaxed")).is_empty():
        return None
    if reading:
        raise InputError(f"These responses are read already. Give `{reading[0]}` to the call that read them.")
    if not trusting and "rule" in rows and rows.drop_nulls(["rule", "response"]).height:
        raise InputError("These responses are scored already. To score them anew, give what `read` returns.")
    options = _with_carried(rows, options)
    keys = [stored_name(name) if stored_name(name) in rows else name for name in options.groups or ()]
    if absent := [name for name in keys if name not in rows]:
        raise InputError(f"The table has no column `{absent[0]}` to group by.")
    groups = []
    for values, own in rows.group_by(keys, maintain_order=True) if keys else [((), rows)]:
        own = own.drop(READ_WITH, *set(keys) - {*_KEYS, "seed"}, strict=False)
        warn_of_pooled_columns(own, options)
        groups.append(_group(dict(zip(options.groups or (), values, strict=True)), own, options))
    return groups, options


def _named(rows: pl.DataFrame, name: str | None) -> pl.DataFrame:
    """The rows as a reader gives them: with labels as text, a place, and the rule of any scores."""
    if name:
        has_several = "condition" in rows and rows["condition"].n_unique() > 1
        condition = pl.concat_str(pl.lit(f"{name}/"), "condition") if has_several else pl.lit(name)
        rows = rows.with_columns(condition=condition)
    if READ_WITH not in rows:
        rows, _ = measured(rows, [])  # which checks its verdicts, and takes 1 and 0 for them
        if rows["correct"].dtype.is_float() and "found_by" not in rows:  # a group may have only 0 and 1
            rows = with_grades(rows, rows["correct"])
        is_known = "rule" in rows and set(rows["rule"]) <= set(RULES)
        rows = rows.with_columns(
            source=pl.format("row {}", pl.int_range(1, pl.len() + 1)),
            rule=pl.col("rule") if is_known else pl.lit(UNRECORDED),
        )
    rows = rows.select(column for column in rows if column.dtype != pl.Null or column.name in _KEYS)
    absent = {name: pl.lit(None, pl.String) for name in ("gold", "response") if name not in rows}
    return rows.with_columns(pl.col(_KEYS).cast(pl.String), **absent)


def _with_carried(rows: pl.DataFrame, options: AnyOptions) -> AnyOptions:
    written = set(rows[READ_WITH].drop_nulls()) if READ_WITH in rows else set()
    if len(written) > 1:
        raise InputError(f"The tables were read with different options: {' and '.join(sorted(written))}.")
    carried = validated(Options, json.loads(written.pop() if written else "{}"))
    own: dict[str, Any] = {name: getattr(options, name) or getattr(carried, name) for name in _CARRIED}
    return replace(options, **own)


def _group(labels: dict[str, Any], rows: pl.DataFrame, options: Options) -> Group:
    """Scores keep their task and rule. Responses can take another task: their golds are read anew."""
    tasks = sorted(set(rows["task"].cast(pl.String)) & set(TASKS)) if "task" in rows else []
    if len(tasks) > 1:
        raise InputError(f"The rows are of different tasks, {' and '.join(tasks)}: give `group_column`.")
    recorded = next(iter(tasks), options.default_task)
    task = options.task or recorded
    rules = set(rows["rule"].drop_nulls()) if "rule" in rows else set()
    if rules and (task != recorded or (options.rule and rules - {options.rule, UNRECORDED})):
        raise InputError(
            f"These rows are scored already, in the task {recorded} by the {min(rules)} rule. "
            "For another task or rule, give the responses themselves."
        )
    if task != recorded:
        log.warning("The golds were read for the task %s. It is surer to give `task` to `read`.", recorded)
    if not rules and (task != recorded or rows.schema["gold"] != TASKS[task].gold_type):
        texts = as_text(rows["gold"]).to_list()
        reader = Golds(texts, task, decimal_mark=".", first_option=options.first_option)
        with located("The table's golds"):
            golds = [None if text is None else reader.read(text) for text in texts]
        rows = rows.with_columns(pl.Series("gold", golds, TASKS[task].gold_type))
    return Group(labels, rows.with_columns(task=pl.lit(task)), task=task)
