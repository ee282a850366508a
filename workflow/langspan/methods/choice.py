"""Choosing among arms on some problems, and confirming the winner by one paired test on the others.

`scores` is as for `compare`; a condition is one arm at one strength. Each function reads only the rows of the
`ids` that it is given, so held-out problems cannot leak into a choice. `objective` names the metric that
decides.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from langspan.errors import InputError
from langspan.presentation.finding import caveat
from langspan.statistics.comparison import SCHEMA, TRUNCATION_GAP, Group, pair, tabulate
from langspan.statistics.metrics import DEFAULT, METRICS, metric_named
from langspan.statistics.pairing import Paired
from langspan.statistics.panel import TIE, measured
from langspan.statistics.splitting import first_best

Described = Mapping[str, tuple[str, float | None]]  # a condition → its arm's name and its strength

_NAMES = {"condition": pl.String, "arm": pl.String, "strength": pl.Float64}
_ESTIMATES = ("delta", "low", "high")
_FLAGS = {
    name: SCHEMA[name]
    for name in (
        *("truncation_delta", "flagged", "flagged_for", "doubtful", "doubtful_delta", "delta_if_misread"),
        *(
            "measured",
            "measured_delta",
            "measured_shown",
            "clusters",
            "missing",
            "baseline_missing",
            "read_by",
            "graded",
        ),
    )
}
ARMS = pl.Schema(
    _NAMES
    | {"problems": pl.Int64, "stopped": pl.Boolean, "winner": pl.Boolean}
    | dict.fromkeys((*DEFAULT, *(f"{m}_{name}" for m in DEFAULT for name in _ESTIMATES)), pl.Float64)
    | {"truncation": pl.Float64, "flagged": pl.Boolean, "objective": pl.String}
    | _FLAGS
    | {"tied": pl.Boolean}
)
CONFIRMATION = pl.Schema(
    _NAMES
    | {"metric": pl.String}
    | dict.fromkeys(("baseline_value", "value", *_ESTIMATES, "p"), pl.Float64)
    | {"confirmed": pl.Boolean}
    | dict.fromkeys(("accuracy_delta", "fidelity_delta", "truncation_delta"), pl.Float64)
    | {"flagged": pl.Boolean, "problems": pl.Int64, "detectable": pl.Float64}
    | _FLAGS
    | {"tied": pl.Boolean, "caveat": pl.String}
)


def leading(values: np.ndarray, keep: int) -> np.ndarray:
    """The indices of the `keep` highest values, in ascending order. Among equals the earlier ones stay."""
    return np.sort(np.argsort(-np.round(values / TIE / 1000), kind="stable")[:keep])


def survivors(
    scores: pl.DataFrame,
    baseline: str,
    ids: Sequence[Any],
    keep: int,
    among: Sequence[str] | None = None,
    objective: str | None = None,
) -> list[str]:
    """The `keep` best arms on `ids`. The baseline is not among them: it always goes on.

    `among` are the arms still running, by default those that answered all of `ids`.
    """
    conditions, gains = _gains(scores, baseline, ids, among, objective)
    return [conditions[1 + index] for index in leading(gains[1:], keep)]


def winner(
    scores: pl.DataFrame,
    baseline: str,
    ids: Sequence[Any],
    among: Sequence[str] | None = None,
    objective: str | None = None,
) -> str:
    """The condition that is best in the objective on `ids`. The baseline wins ties."""
    conditions, gains = _gains(scores, baseline, ids, among, objective)
    return conditions[first_best(gains)]


def gains_of(
    scores: pl.DataFrame,
    baseline: str,
    ids: Sequence[Any],
    among: Sequence[str],
    objective: str | None = None,
) -> tuple[str, list[float]]:
    """The metric that decides, and how much better than the baseline each of `among` is in it on `ids`."""
    return _objective(scores, objective), _gains(scores, baseline, ids, among, objective)[1][1:].tolist()


def arms_table(
    scores: pl.DataFrame,
    baseline: str,
    ids: Sequence[Any],
    described: Described,
    objective: str | None = None,
    truncation_gap: float = TRUNCATION_GAP,
) -> pl.DataFrame:
    """A row for the baseline and each arm, on those of the choosing problems `ids` that it answered.

    Changes are against the baseline on the same problems. Their intervals make no allowance for the choice.
    The flags are those of the objective. `tied` marks an arm that lost, or was stopped, by its place alone.
    """
    scores, arms = _on(scores, ids), [name for name in described if name != baseline]
    answered = {name: frozenset(scores.filter(condition=name)["id"]) for name in (baseline, *arms)}
    if silent := [name for name, problems in answered.items() if not problems]:
        raise InputError(f"{silent[0]!r} answered none of the problems to choose on.")
    objective = _objective(scores, objective)
    finishers = [name for name in arms if answered[name] == answered[baseline]]
    best, rows = winner(scores, baseline, ids, finishers, objective), {}
    for problems in set(answered.values()):
        names = [name for name in answered if answered[name] == problems]
        part = _on(scores, list(problems)).filter(pl.col("condition").is_in([baseline, *names]))
        running = [name for name in arms if answered[name] >= problems]
        gains = dict(zip(*_gains(scores, baseline, list(problems), running, objective), strict=True))
        kept = [name for name in running if name not in names] or [best]
        bar = min(gains[name] for name in kept)
        for name, metrics in _by_metric(part, baseline, objective, truncation_gap).items():
            if name in names:
                deciding = metrics.get(objective) or next(iter(metrics.values()))
                rows[name] = {key: deciding[key] for key in ("truncation", *_FLAGS)}
                rows[name] |= {"problems": len(problems), "objective": objective}
                rows[name] |= {"stopped": problems != answered[baseline], "winner": name == best}
                rows[name]["tied"] = name != best and abs(gains[name] - bar) <= TIE
                for metric, row in metrics.items():
                    rows[name] |= {metric: row["value"]} | {f"{metric}_{e}": row[e] for e in _ESTIMATES}
    schema = ARMS | dict.fromkeys((objective, *(f"{objective}_{e}" for e in _ESTIMATES)), pl.Float64())
    return pl.DataFrame([_named(name, described) | rows[name] for name in answered], schema=schema)


def confirmation(
    scores: pl.DataFrame,
    baseline: str,
    winner: str,
    ids: Sequence[Any],
    described: Described | None = None,
    objective: str | None = None,
    *,
    arms: pl.DataFrame | None = None,
    truncation_gap: float = TRUNCATION_GAP,
) -> pl.DataFrame:
    """The winner against the baseline on the held-out problems `ids`: one row, with one two-sided test.

    If the baseline won there is nothing to test, and the row's numbers are null. `caveat` has what a reader
    must know of the choice, from the table of its `arms`, and `tied` whether the winner won a tie.
    """
    metric = _objective(scores, objective)
    row = _named(winner, described or {}) | {"metric": metric, "confirmed": False}
    if winner != baseline:
        compared = _by_metric(_complete(scores, [baseline, winner], ids), baseline, metric, truncation_gap)
        row |= {f"{name}_delta": other["delta"] for name, other in compared[winner].items()} | {"problems": 0}
        if tested := compared[winner].get(metric):
            row |= {key: tested[key] for key in CONFIRMATION if key in tested}
            row["baseline_value"] = compared[baseline][metric]["value"]
            row["confirmed"] = tested["shown"] and METRICS[metric].better * tested["delta"] > 0
    if arms is not None:
        row |= {"tied": arms.filter(stopped=False)["tied"].any(), "caveat": caveat(arms)}
    return pl.DataFrame([row], schema=CONFIRMATION)


def _objective(scores: pl.DataFrame, named: str | None) -> str:
    """The metric named. Joint accuracy is the default, for which fidelity stands in without gold answers."""
    if named and named != "joint":
        return metric_named(named).name
    return "joint" if "joint" in measured(scores)[1] else "fidelity"


def _named(condition: str, described: Described) -> dict[str, Any]:
    return dict(zip(_NAMES, (condition, *described.get(condition, (condition, None))), strict=True))


def _on(scores: pl.DataFrame, ids: Sequence[Any]) -> pl.DataFrame:
    scores = scores.with_columns(pl.col("id", "condition").cast(pl.String))
    return scores.filter(pl.col("id").is_in([str(problem) for problem in ids]))


def _complete(scores: pl.DataFrame, conditions: Sequence[str], ids: Sequence[Any]) -> pl.DataFrame:
    """The rows of these conditions, in their order, having checked that each answered all of `ids`."""
    scores = _on(scores, ids)
    parts = [scores.filter(condition=name) for name in conditions]
    for name, rows in zip(conditions, parts, strict=True):
        if (answered := rows["id"].n_unique()) < len(ids):
            raise InputError(f"{name!r} has scores for {answered:,} of the {len(ids):,} problems asked for.")
    return pl.concat(parts)


def _gains(
    scores: pl.DataFrame,
    baseline: str,
    ids: Sequence[Any],
    among: Sequence[str] | None,
    objective: str | None,
) -> tuple[list[str], np.ndarray]:
    """The baseline and the arms, and how much better than the baseline each is."""
    if among is None:
        answered = _on(scores, ids).group_by("condition", maintain_order=True).agg(pl.col("id").n_unique())
        among = answered.filter(id=len(ids))["condition"].to_list()
    rows = _complete(scores, list(dict.fromkeys([baseline, *among])), ids)
    (paired,) = pair([Group({}, rows, baseline)], [_objective(rows, objective)])
    return paired.panel.conditions, paired.gains(paired.metrics[0])


def _by_metric(
    scores: pl.DataFrame, baseline: str, objective: str, truncation_gap: float
) -> dict[str, dict[str, dict[str, Any]]]:
    """The pooled comparison as condition → metric → row."""
    rows: dict[str, dict[str, dict[str, Any]]] = {}
    paired = Paired.of(scores, baseline, [*DEFAULT, objective])
    for row in tabulate([paired], truncation_gap=truncation_gap)[0].iter_rows(named=True):
        rows.setdefault(row["condition"], {})[row["metric"]] = row
    return rows
