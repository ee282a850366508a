"""The table of a comparison: every condition against a baseline, by an exact paired test."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from langspan.errors import InputError
from langspan.statistics import doubts, power, readers
from langspan.statistics.exact import ALPHA, holm
from langspan.statistics.inference import Changes, infer
from langspan.statistics.metrics import DEFAULT, Metric, metric_named
from langspan.statistics.pairing import Paired, having_column
from langspan.statistics.panel import POOLED, TIE

GAIN = 0.02
TRUNCATION_GAP = 0.05
SCHEMA = pl.Schema(
    dict.fromkeys(("condition", "language", "metric"), pl.String)
    | dict.fromkeys(("value", "delta", "low", "high", "p", "p_holm"), pl.Float64)
    | dict.fromkeys(("low_simultaneous", "high_simultaneous", "truncation", "truncation_delta"), pl.Float64)
    | {"flagged": pl.Boolean, "problems": pl.Int64, "clusters": pl.Int64, "missing": pl.Int64}
    | {"shown": pl.Boolean}
    | dict.fromkeys(("delta_in_language", "delta_with_drift", "detectable", "target_gain"), pl.Float64)
    | {"problems_needed": pl.Int64, "flagged_for": pl.String}
    | dict.fromkeys(("doubtful", "doubtful_delta", "delta_if_misread"), pl.Float64)
    | {"measured": pl.Float64, "measured_delta": pl.Float64, "measured_shown": pl.Boolean}
    | {"baseline_missing": pl.Int64, "read_by": pl.String}
    | {"log_agreement": pl.Float64, "log_delta": pl.Float64, "log_overturns": pl.Boolean}
    | {"graded": pl.Boolean}
)


class Group(NamedTuple):
    """Scores that have a baseline of their own, such as one model's on one benchmark, and what names them."""

    labels: Mapping[str, Any]
    scores: pl.DataFrame
    baseline: str


class _Test(NamedTuple):
    """Changes with their p, alone and after Holm's correction."""

    changes: Changes
    p: np.ndarray
    p_holm: np.ndarray


def group_name(labels: Mapping[str, Any]) -> str:
    """`r1 / mgsm`; empty where there are no groups."""
    return " / ".join(map(str, labels.values()))


def pair(groups: Sequence[Group], metrics: Sequence[str] | None = None) -> list[Paired]:
    """Each group's scores paired with its baseline's. A metric that is named must be in some group."""
    paired = []
    for labels, scores, baseline in groups:
        if taken := [name for name in labels if name in SCHEMA]:
            raise InputError(f"A comparison has a column `{taken[0]}` of its own, so it cannot name a group.")
        try:
            paired.append(Paired.of(scores, baseline, metrics or DEFAULT))
        except InputError as error:
            raise InputError(f"In {group_name(labels)}: {error}") if labels else error from None
    found = {metric.name for group in paired for metric in group.metrics}
    for metric in map(metric_named, metrics or ([] if found else DEFAULT)):
        if metric.name not in found:
            raise InputError(lacking(metric))
    return paired


def lacking(metric: Metric) -> str:
    """Why scores in which no response has the metric cannot be compared in it."""
    needs = metric.needs or " and ".join(f"`{name}`" for name in metric.value.meta.root_names())
    return f"No response has {needs}, so {metric.words} cannot be compared."


def stacked(labels: Sequence[Mapping[str, Any]], tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """The groups' tables as one, with a column in front for each of their labels."""
    return pl.concat(
        (
            table.select(*(pl.repeat(value, pl.len()).alias(name) for name, value in named.items()), pl.all())
            for named, table in zip(labels, tables, strict=True)
        ),
        how="diagonal_relaxed",
    )


def with_languages(pooled: pl.DataFrame, by_language: pl.DataFrame) -> pl.DataFrame:
    """Both tables as one, in which the pooled rows come first and have the language "pooled"."""
    return pl.concat([pooled.with_columns(language=pl.lit(POOLED)).select(by_language.columns), by_language])


def tabulate(
    groups: Sequence[Paired],
    gain: float = GAIN,
    truncation_gap: float = TRUNCATION_GAP,
    *,
    by_language: bool = False,
) -> list[pl.DataFrame]:
    """A table for each group, with languages weighted equally or with rows for each.

    All the changes in one metric, over all the tables, are corrected together for multiple testing.
    """
    if not 0 < gain <= 1 or not truncation_gap >= 0:
        raise InputError("`gain` must be a proportion above 0, and `truncation_gap` at least 0.")
    split = [group.by_language() if by_language else [group] for group in groups]
    rows: dict[Paired, list[pl.DataFrame]] = {part: [] for parts in split for part in parts}
    described = {part: _responses(part) for part in rows}
    for name in dict.fromkeys(metric.name for group in groups for metric in group.metrics):
        having = {part: metric for part in rows if (metric := part.metric(name))}
        for part, columns in zip(having, _family(having, gain), strict=True):
            frame = pl.DataFrame(described[part] | columns | {"metric": name}, nan_to_null=True)
            rows[part].append(_flagged(frame, truncation_gap).select(*SCHEMA).cast(SCHEMA))
    tables = []
    for group, parts in zip(groups, split, strict=True):
        table = pl.concat([SCHEMA.to_frame(), *(frame for part in parts for frame in rows[part])])
        in_order = pl.col("condition").cast(pl.Enum(group.panel.conditions))
        tables.append(table.sort(in_order, "language", maintain_order=True))
    return tables if by_language else [table.drop("language") for table in tables]


def _family(parts: Mapping[Paired, Metric], gain: float) -> Iterator[dict[str, np.ndarray]]:
    """The columns of each part for one metric. A condition without a pair that has it is not tested."""
    tests = _corrected([part.changes(metric) for part, metric in parts.items()])
    having = _corrected([part.changes_in_having(metric) for part, metric in parts.items()])
    logs = {part: readers.by_log_column(metric, part.panel.columns) for part, metric in parts.items()}
    by_log = tests
    if any(logs.values()):
        by_log = _corrected([part.changes(metric, logs[part]) for part, metric in parts.items()])
    family = max(1, sum(int((test.changes.problems > 0).sum()) for test in tests))
    for part, (changes, p, p_holm), who_has, logged in zip(parts, tests, having, by_log, strict=True):
        metric = parts[part]
        means = partial(part.means, among=metric)
        tested = infer(changes, p, p_holm, family) | {
            "detectable": power.detectable(changes, family),
            "target_gain": np.full(len(p), gain),
            "problems_needed": power.problems_needed(changes, gain, family),
            **_gain_split(part, metric, changes),
        }
        baseline = {"delta": 0.0, "shown": False}
        columns = {
            name: np.append(baseline.get(name, np.nan), np.where(changes.problems > 0, rest, np.nan))
            for name, rest in tested.items()
        }
        share, before = part.means(having_column(metric))
        asked = part.panel.asked[part.places].any(axis=0)
        columns |= {
            "value": means(metric.name)[0],
            "shown": columns["shown"] > 0,
            "problems": np.append(asked.sum(), changes.problems),
            "clusters": np.append(changes.parts.shape[1], changes.clusters),
            "measured": share,
            "measured_delta": (share - before).round(14),
            "measured_shown": np.append(False, who_has.p_holm < ALPHA),
        }
        columns |= doubts.assessed(metric, part.panel.columns, means, columns)
        yield columns | _by_log(part, metric, logged, columns)


def _corrected(changes: Sequence[Changes]) -> list[_Test]:
    """The tests of these changes, corrected as one family."""
    p = [own.p() for own in changes]
    adjusted, tested = np.concatenate(p), np.concatenate([own.problems > 0 for own in changes])
    adjusted[tested] = holm(adjusted[tested])
    return list(map(_Test, changes, p, np.split(adjusted, np.cumsum(list(map(len, p)))[:-1])))


def _by_log(part: Paired, metric: Metric, test: _Test, ours: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """How often the log's verdicts are ours, and the change by them where both conditions have some.

    They overturn ours if they give another verdict, or show a size that our interval excludes.
    """
    agreement, delta = np.full((2, len(ours["delta"])), np.nan)
    if readers.by_log_column(metric, part.panel.columns):
        judged, agrees = part.means("log/judged"), part.means("log/agrees")
        agreement = agrees[0] / np.where(judged[0] > 0, judged[0], np.nan)
        delta = np.where((judged > 0).all(axis=0), np.append(np.nan, test.changes.delta), np.nan)
    shown = np.append(False, test.p_holm < ALPHA)
    outside = (delta < ours["low_simultaneous"] - TIE) | (delta > ours["high_simultaneous"] + TIE)
    overturns = ~np.isnan(delta) & ((shown != ours["shown"]) | (shown & outside))
    return {"log_agreement": agreement, "log_delta": delta, "log_overturns": overturns}


def _gain_split(part: Paired, metric: Metric, changes: Changes) -> dict[str, np.ndarray]:
    """An accuracy change as the change in joint accuracy, and the rest."""
    both = part.metric("joint") if metric.name == "accuracy" else None
    joint = part.changes(both).delta if both else changes.delta * np.nan
    return {"delta_in_language": joint, "delta_with_drift": changes.delta - joint}


def _responses(part: Paired) -> dict[str, Any]:
    """The columns that all metrics share. Truncation is NaN where any response's is unknown."""
    cut, before = np.where(part.means("unknown") > 0, np.nan, part.means("truncated"))
    missing = part.panel.missing[:, part.places].sum(axis=1)
    return {
        "condition": part.panel.conditions,
        "language": part.language or POOLED,
        "truncation": cut,
        "truncation_delta": cut - before,
        "missing": missing,
        "baseline_missing": int(missing[0]),
        "read_by": readers.models(part.scores, part.panel.conditions),
        "graded": part.scores["correct"].dtype.is_float(),
    }


def _flagged(rows: pl.DataFrame, truncation_gap: float) -> pl.DataFrame:
    """Add the flags. `flagged` is null where truncation is unknown and the reading raises none."""
    flags = {
        "truncation": pl.col("truncation_delta").abs() > truncation_gap + TIE,
        "reading": pl.col("delta_if_misread").is_not_null(),
        "log": pl.col("log_overturns"),
    }
    named = [pl.when(raised).then(pl.lit(name)) for name, raised in flags.items()]
    flagged = pl.any_horizontal(flags.values())
    return rows.with_columns(
        flagged=flagged,
        flagged_for=pl.when(flagged).then(pl.concat_str(named, separator=", ", ignore_nulls=True)),
    )
