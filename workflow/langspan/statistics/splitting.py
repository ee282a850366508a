"""What picking the best condition is worth: pick on half of the problems, score on the other half.

The problems of a cluster stay on one side.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from langspan.errors import InputError
from langspan.scoring.grades import is_graded
from langspan.statistics.exact import TAILS
from langspan.statistics.metrics import DEFAULT
from langspan.statistics.panel import TIE, Panel, answered, measured
from langspan.statistics.pool import Pool, batches

SELECTED_ON = ("accuracy", "joint")
OBJECTIVE = np.array([2, 1, 0])  # Zhao et al.'s 2(A − A₀) + (F − F₀), over the DEFAULT metrics
SELECTION = pl.Schema(
    {"metric": pl.String, "condition": pl.String, "delta": pl.Float64, "win_share": pl.Float64}
    | {"selected": pl.Boolean}
    | dict.fromkeys(("selected_gain", "honest_gain", "honest_low", "honest_high", "optimism"), pl.Float64)
    | {"splits": pl.Int64, "missing": pl.Int64}
)
SEARCH = pl.Schema(
    dict.fromkeys(("language", "estimate", "condition"), pl.String)
    | {f"{metric}_delta": pl.Float64 for metric in DEFAULT}
)


def selection(
    scores: pl.DataFrame,
    baseline: str,
    *,
    splits: int = 1000,
    seed: int = 0,
    metrics: Sequence[str] = DEFAULT,
) -> pl.DataFrame:
    """What picking the best condition gains: a row per metric and candidate.

    Of `metrics` it picks by accuracy and joint accuracy, or else by fidelity. Keeping the baseline is the
    first candidate, and it wins ties. `honest_gain` is the mean change, on the held-out half, of the
    candidate that won the other half; `honest_low` and `honest_high` bound 95% of the splits. `optimism` is
    `selected_gain` less that.
    """
    scores, columns = measured(scores, [metric for metric in metrics if metric in DEFAULT])
    metrics = [metric for metric in SELECTED_ON if metric in columns] or columns
    panel = _panel(scores, baseline, metrics)
    candidates = panel.conditions
    if len(candidates) < 2 or not metrics or _one_cluster(panel):
        return pl.DataFrame(schema=SELECTION)
    pool = Pool(_changes(panel), panel.paired)
    wins, gains = np.zeros((len(metrics), len(candidates))), []
    for picking in _halves(panel.clusters, splits, seed):
        share = _winners(pool.means(picking))
        share = np.where(share[:, :1] > 0, np.eye(len(candidates), 1), share)
        wins += share.sum(axis=2)
        gains.append((share * pool.means(1 - picking)).sum(axis=1))
    rows = []
    for metric, delta, won, held_out in zip(metrics, pool.mean(), wins, np.hstack(gains), strict=True):
        best, honest = first_best(delta), held_out.mean()
        summary = (delta[best], honest, *np.quantile(held_out, TAILS), delta[best] - honest, splits)
        rows += [
            (metric, name, delta[i], won[i] / splits, i == best, *summary, panel.missing[i].sum())
            for i, name in enumerate(candidates)
        ]
    table = pl.DataFrame(rows, schema=SELECTION, orient="row")
    return table.with_columns(graded=True) if is_graded(scores) else table


def search(scores: pl.DataFrame, baseline: str, *, splits: int = 1000, seed: int = 0) -> pl.DataFrame:
    """Zhao et al.'s search: each language keeps the edited condition with the highest objective.

    `selected` rows pick and score on the same problems, as they did; `held_out` rows on different halves.
    Its objective needs accuracy, so a task without right answers gives no rows.
    """
    scores, metrics = measured(scores)
    if "joint" not in metrics:
        return pl.DataFrame(schema=SEARCH)
    panel = _panel(scores, baseline, metrics)
    candidates = panel.conditions[1:]
    if not candidates or _one_cluster(panel):
        return pl.DataFrame(schema=SEARCH)
    rows, estimates, changes = [], [], _changes(panel)[:, 1:]
    for place, (language, asked) in enumerate(zip(panel.languages, panel.asked, strict=True)):
        pool = Pool(changes[:, :, [place]][..., asked], panel.paired[1:, [place]][..., asked])
        delta = pool.mean().T
        best = first_best(delta @ OBJECTIVE)
        held_out = sum(
            np.tensordot(pool.means(1 - picking), _winners(np.tensordot(OBJECTIVE, pool.means(picking), 1)))
            for picking in _halves(panel.clusters[asked], splits, seed)
        ) / np.float64(splits)
        estimates.append(np.array([delta[best], held_out]))
        rows.append((language, "selected", candidates[best], *delta[best]))
        rows.append((language, "held_out", None, *estimates[-1][1]))
    selected, held_out = np.mean(estimates, axis=0)
    rows += [("all", "selected", None, *selected), ("all", "held_out", None, *held_out)]
    return pl.DataFrame(rows, schema=SEARCH, orient="row")


def best_cells(grid: pl.DataFrame, metric: str) -> list[str]:
    """The edited cells that share the highest value of a metric, in the order of the grid's table."""
    edited = grid.filter(metric=metric).drop_nulls("subspace")
    return edited.filter(pl.col("value") >= pl.max("value") - TIE)["cell"].to_list()


def _panel(scores: pl.DataFrame, baseline: str, metrics: Sequence[str]) -> Panel:
    """A response without a grade counts as missing."""
    lacking = pl.any_horizontal(~answered(scores), *(pl.col(name).is_null() for name in metrics))
    return Panel.of(scores.with_columns(missing=lacking), baseline, metrics)


def _changes(panel: Panel) -> np.ndarray:
    """The outcomes less the baseline's: (metrics, conditions, languages, problems)."""
    outcomes = np.array([panel.outcomes(panel.scores[metric.name]) for metric in panel.metrics])
    return np.subtract(outcomes, outcomes[:, :1])


def _one_cluster(panel: Panel) -> bool:
    """Whether several problems are all one observation, which has no halves."""
    return panel.observations == 1 and panel.problems > 1


def _halves(clusters: np.ndarray, splits: int, seed: int) -> Iterator[np.ndarray]:
    """Batches of 0/1 weights (splits, problems) that mark the half of the `clusters` to pick on."""
    names, cluster = np.unique(clusters, return_inverse=True)
    if len(names) < 2:
        raise InputError("Picking on some problems and scoring on others needs at least 2 problems.")
    rng = np.random.default_rng(seed)
    half = (np.arange(len(names)) < len(names) // 2).astype(float)
    for size in batches(splits, len(clusters)):
        yield rng.permuted(np.tile(half, (size, 1)), axis=1)[:, cluster]


def _winners(values: np.ndarray) -> np.ndarray:
    """Each share of the win, (..., candidates, splits). Ties share it, so that order favours none."""
    best = values >= values.max(axis=-2, keepdims=True) - TIE
    return best / best.sum(axis=-2, keepdims=True)


def first_best(values: np.ndarray) -> int:
    """The index of the highest value, or of the first among equals."""
    return int(np.argmax(values >= values.max() - TIE))
