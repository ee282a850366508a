"""The table of a comparison: every condition against a baseline, by an exact paired test."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from langspan.errors import InputError, located
from langspan.scoring.records import RULES_ALONE
from langspan.statistics import doubts, power
from langspan.statistics.audit.correction import AUDITED_COLUMNS, audited
from langspan.statistics.audit.labels import Audit
from langspan.statistics.exact import ALPHA, holm
from langspan.statistics.groups import Group
from langspan.statistics.inference import Changes, infer
from langspan.statistics.metrics import DEFAULT, Metric, metric_named
from langspan.statistics.panel import POOLED, TIE, Panel
from langspan.statistics.splitting import SELECTION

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


class _Test(NamedTuple):
    """Changes with their p, alone and after Holm's correction."""

    changes: Changes
    p: np.ndarray
    p_holm: np.ndarray


def pair(groups: Sequence[Group], metrics: Sequence[str] | None = None) -> list[Panel]:
    """Each group's scores paired with its baseline's. A metric that is named must be in some group."""
    panels = []
    for group in groups:
        taken = [name for name in group.labels if name in (*SCHEMA, *AUDITED_COLUMNS, *SELECTION)]
        if taken:
            raise InputError(f"A comparison has a column `{taken[0]}` of its own, so it cannot name a group.")
        with located(f"In {group.name}") if group.labels else nullcontext():
            scores = group.scores.with_columns(group=pl.lit(group.name))
            panels.append(Panel.of(scores, group.baseline, metrics or DEFAULT))
    found = {metric.name for panel in panels for metric in panel.metrics}
    for metric in map(metric_named, metrics or ([] if found else DEFAULT)):
        if metric.name not in found:
            raise InputError(lacking(metric))
    return panels


def lacking(metric: Metric) -> str:
    """Why scores in which no response has the metric cannot be compared in it."""
    needs = metric.needs or " and ".join(f"`{name}`" for name in metric.value.meta.root_names())
    return f"No response has {needs}, so {metric.words} cannot be compared."


def with_languages(pooled: pl.DataFrame, by_language: pl.DataFrame) -> pl.DataFrame:
    """Both tables as one, in which the pooled rows come first and have the language "pooled"."""
    return pl.concat([pooled.with_columns(language=pl.lit(POOLED)).select(by_language.columns), by_language])


def tabulate(
    groups: Sequence[Panel],
    gain: float = GAIN,
    truncation_gap: float = TRUNCATION_GAP,
    *,
    by_language: bool = False,
    audit: Audit | None = None,
) -> list[pl.DataFrame]:
    """A table for each group, with languages weighted equally or with rows for each.

    All the changes in one metric, over all the tables, are corrected together for multiple testing.
    """
    if not 0 < gain <= 1 or not truncation_gap >= 0:
        raise InputError("`gain` must be a proportion above 0, and `truncation_gap` at least 0.")
    schema = pl.Schema(SCHEMA | dict.fromkeys(AUDITED_COLUMNS if audit else (), pl.Float64()))
    frames = {replace(panel, by_language=by_language): [schema.to_frame()] for panel in groups}
    described = {panel: _responses(panel) for panel in frames}
    for name in dict.fromkeys(metric.name for panel in frames for metric in panel.metrics):
        having = {panel: metric for panel in frames if (metric := panel.metric(name))}
        for panel, columns in zip(having, _family(having, gain, audit), strict=True):
            frames[panel].append(pl.DataFrame(described[panel] | columns, nan_to_null=True))
    tables = []
    for panel, own in frames.items():
        table = _flagged(pl.concat(own, how="diagonal_relaxed").cast(schema), truncation_gap)
        in_order = pl.col("condition").cast(pl.Enum(panel.conditions))
        tables.append(table.sort(in_order, "language", maintain_order=True))
    return tables if by_language else [table.drop("language") for table in tables]


def _family(metrics: Mapping[Panel, Metric], gain: float, audit: Audit | None) -> Iterator[dict[str, Any]]:
    """Each group's columns for one metric. A condition without a pair that has it is not tested."""
    values = {panel: panel.scores[metric.name] for panel, metric in metrics.items()}
    by_log = {panel: _by_log(panel.scores, metric) for panel, metric in metrics.items()}
    logged = {panel: own for panel, own in by_log.items() if own is not None}
    tests = _corrected(values, metrics)
    who_has = _corrected({panel: own.is_not_null() for panel, own in values.items()}, {})
    log_tests = _corrected(values | logged, metrics) if logged else {}
    family = max(1, sum(int((test.changes.problems > 0).sum()) for test in tests.values()))
    for panel, (changes, p, p_holm) in tests.items():
        metric, (problems, clusters) = metrics[panel], panel.counts(panel.asked)
        tested = infer(changes, p, p_holm, family) | {
            "detectable": power.detectable(changes, family),
            "target_gain": np.full(len(p), gain),
            "problems_needed": power.problems_needed(changes, problems, gain, family),
            **_gain_split(panel, metric, changes),
            **(audited(panel, metric, audit, family) if audit and metric in audit.metrics else {}),
        }
        columns = {name: np.where(changes.problems > 0, own, np.nan) for name, own in tested.items()}
        is_baseline = np.array([condition == panel.conditions[0] for condition, _ in panel.rows])
        share, before = panel.means(values[panel].is_not_null())
        columns |= {
            "value": panel.means(values[panel], metric)[0],
            "delta": np.where(is_baseline, 0, columns["delta"]),
            "shown": tested["shown"],
            "problems": np.where(is_baseline, problems, changes.problems),
            "clusters": np.where(is_baseline, clusters, changes.clusters),
            "measured": share,
            "measured_delta": (share - before).round(14),
            "measured_shown": who_has[panel].p_holm < ALPHA,
        }
        if panel in logged:
            columns |= _against_log(panel, log_tests[panel], columns, is_baseline)
        yield columns | doubts.assessed(panel, metric, columns) | {"metric": metric.name}


def _corrected(columns: Mapping[Panel, pl.Series], among: Mapping[Panel, Metric]) -> dict[Panel, _Test]:
    """The tests of the changes in each group's column, corrected as one family."""
    changes = [Changes.in_panel(panel, column, among.get(panel)) for panel, column in columns.items()]
    p = [own.p() for own in changes]
    adjusted, tested = np.concatenate(p), np.concatenate([own.problems > 0 for own in changes])
    adjusted[tested] = holm(adjusted[tested])
    p_holm = np.split(adjusted, np.cumsum(list(map(len, p)))[:-1])
    return dict(zip(columns, map(_Test, changes, p, p_holm), strict=True))


def _by_log(scores: pl.DataFrame, metric: Metric) -> pl.Series | None:
    """The metric by a log's own verdicts, and by ours where it has none. None if they play no part."""
    if "answer" not in metric.reads or "log_correct" not in scores or not scores["log_correct"].count():
        return None
    return metric.of(scores.with_columns(correct=pl.coalesce("log_correct", "correct")))


def _against_log(
    panel: Panel, test: _Test, ours: dict[str, np.ndarray], is_baseline: np.ndarray
) -> dict[str, np.ndarray]:
    """How often the log's verdicts are ours, and the change by them where both conditions have some.

    They overturn ours if they give another verdict, or show a size that our interval excludes.
    """
    theirs = panel.scores["log_correct"]
    judged, agrees = panel.means(theirs.is_not_null()), panel.means(theirs == panel.scores["correct"])
    agreement = agrees[0] / np.where(judged[0] > 0, judged[0], np.nan)
    delta = np.where((judged > 0).all(axis=0) & ~is_baseline, test.changes.delta, np.nan)
    shown = test.p_holm < ALPHA
    outside = (delta < ours["low_simultaneous"] - TIE) | (delta > ours["high_simultaneous"] + TIE)
    overturns = ~np.isnan(delta) & ((shown != ours["shown"]) | (shown & outside))
    return {"log_agreement": agreement, "log_delta": delta, "log_overturns": overturns}


def _gain_split(panel: Panel, metric: Metric, changes: Changes) -> dict[str, np.ndarray]:
    """An accuracy change as the change in joint accuracy, and the rest."""
    if metric.name != "accuracy" or not (both := panel.metric("joint")):
        return {}
    joint = Changes.in_panel(panel, panel.scores["joint"], both).delta
    return {"delta_in_language": joint, "delta_with_drift": changes.delta - joint}


def _responses(panel: Panel) -> dict[str, Any]:
    """The columns that all metrics share. Truncation is NaN where any response's is unknown."""
    truncated = panel.scores["truncated"]
    cut, before = np.where(panel.means(truncated.is_null()) > 0, np.nan, panel.means(truncated))
    conditions, languages = zip(*panel.rows, strict=True)
    return {
        "condition": conditions,
        "language": languages,
        "truncation": cut,
        "truncation_delta": cut - before,
        "missing": panel.by_row(panel.missing).sum(axis=(1, 2)),
        "baseline_missing": panel.by_row(panel.missing[:1]).sum(axis=(1, 2)),
        "read_by": _readers(panel.scores, conditions),
        "graded": panel.scores["correct"].dtype.is_float(),
    }


def _readers(scores: pl.DataFrame, conditions: Sequence[str]) -> pl.Series:
    """For each condition, the models that read any of its responses or of the baseline's, which is first."""
    read: dict[str, set[str]] = {name: set() for name in conditions}
    if "read_by" in scores.columns:
        pairs = scores.select(pl.col("condition", "read_by").cast(pl.String)).unique()
        for name, model in pairs.filter(~pl.col("read_by").is_in([RULES_ALONE, ""])).rows():
            read[name].add(model)
    names = [", ".join(sorted(read[name] | read[conditions[0]])) or None for name in conditions]
    return pl.Series(names, dtype=pl.String)


def _flagged(rows: pl.DataFrame, truncation_gap: float) -> pl.DataFrame:
    """Add the flags. `flagged` is null where truncation is unknown and the reading raises none."""
    flags = {
        "truncation": pl.col("truncation_delta").abs() > truncation_gap + TIE,
        "reading": pl.col("delta_if_misread").is_not_null(),
        "log": pl.col("log_overturns").fill_null(False),
    }
    named = [pl.when(raised).then(pl.lit(name)) for name, raised in flags.items()]
    flagged = pl.any_horizontal(flags.values())
    reasons = pl.when(flagged).then(pl.concat_str(named, separator=", ", ignore_nulls=True))
    return rows.with_columns(flags["log"], flagged=flagged, flagged_for=reasons)
