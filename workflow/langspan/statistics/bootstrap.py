"""The comparison's table by the paper's method: a paired bootstrap, here with max-t intervals too."""

import numpy as np
import polars as pl

from langspan.statistics.comparison import TRUNCATION_GAP, tabulate
from langspan.statistics.exact import ALPHA, LEVEL, TAILS, holm
from langspan.statistics.panel import TIE, Panel
from langspan.statistics.pool import Pool, batches

INFERENCE = ("low", "high", "p", "p_holm", "low_simultaneous", "high_simultaneous")
_TRUNCATION, _SIZES = ("truncation", "truncation_delta", "flagged"), ("problems", "clusters", "missing")
COLUMNS = ("condition", "metric", "value", "delta", *INFERENCE, *_TRUNCATION, *_SIZES)
FOR_CLAIMS = ("doubtful", "doubtful_delta", "delta_if_misread", "read_by")


def paired_bootstrap(
    scores: pl.DataFrame,
    baseline: str,
    *,
    replicates: int = 4000,
    seed: int = 0,
    truncation_gap: float = TRUNCATION_GAP,
) -> pl.DataFrame:
    """Every condition against `baseline`: a row per condition and metric, the baseline's first.

    It is the exact test's table, with the bootstrap's intervals and p, flags for truncation alone, and the
    exact p after Holm's correction as `p_exact`. Clusters are too few to resample safely, so problems that
    come in clusters keep the exact test's intervals and p. So do grades, which the paper does not have.
    """
    panel = Panel.of(scores, baseline)
    (table,), metrics = tabulate([panel]), len(panel.metrics)
    names = [*(metric.name for metric in panel.metrics), "truncated"]
    outcomes = np.array([panel.outcomes(panel.scores[name]) for name in names])
    changes = outcomes - outcomes[:, :1]
    value, delta = Pool(outcomes, panel.paired).mean().T, Pool(changes, panel.paired).mean().T
    columns = {  # the table's own are rounded, and the replicates are not
        "value": value[:, :-1].ravel(),
        "delta": delta[:, :-1].ravel(),
        "truncation": value[:, -1].repeat(metrics),
        "truncation_delta": delta[:, -1].repeat(metrics),
    }
    if panel.observations == panel.problems and len(panel.conditions) > 1:
        inference = np.full((len(INFERENCE), len(panel.conditions), metrics), np.nan)
        inference[:, 1:] = resample(changes[:-1, 1:], panel.paired[1:], replicates, seed)
        columns |= {name: column.ravel() for name, column in zip(INFERENCE, inference, strict=True)}
    if table["graded"].any():
        columns = {}
    resampled = {name: pl.when(pl.col(name).is_not_null()).then(column) for name, column in columns.items()}
    problems, clusters = panel.counts(panel.paired)  # the baseline too counts only the problems with a pair
    table = table.with_columns(**resampled, p_exact="p_holm").with_columns(
        flagged=pl.col("truncation_delta").abs() > truncation_gap + TIE,
        problems=problems.repeat(metrics),
        clusters=clusters.repeat(metrics),
    )
    return table.select(*COLUMNS, "p_exact", *FOR_CLAIMS, *([] if columns else ["graded"]))


def significant(rule: str) -> pl.Expr:
    """Whether a row's change is significant. Only by the paper's `rule` is the bootstrap's word enough.

    Among 37 useless conditions on 30 problems, the bootstrap alone finds a change in one run in ten.
    """
    by_bootstrap = pl.col("p_holm") < ALPHA
    return by_bootstrap if rule == "paper" else by_bootstrap & (pl.col("p_exact") < ALPHA)


def resample(changes: np.ndarray, paired: np.ndarray, replicates: int, seed: int) -> np.ndarray:
    """(INFERENCE, conditions, metrics) from the `changes` (metrics, conditions, languages, problems).

    A draw is held as how often it took each problem.
    """
    rng, pool, problems = np.random.default_rng(seed), Pool(changes, paired), paired.shape[2]
    draws, done = np.empty((*changes.shape[:2], replicates)), 0
    for size in batches(replicates, problems):
        drawn = rng.integers(problems, size=(size, problems))
        drawn += problems * np.arange(size)[:, None]
        counts = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
        draws[..., done : done + size] = pool.means(counts)
        done += size
    return np.stack(list(map(_infer, draws, pool.mean())), axis=2)


def _infer(draws: np.ndarray, delta: np.ndarray) -> list[np.ndarray]:
    """The INFERENCE columns of one family, from `draws` (conditions, replicates)."""
    replicates = draws.shape[1]
    largest_t, rows = np.zeros(replicates), []
    for changes, centre in zip(draws, delta, strict=True):
        away = np.abs(changes - centre)
        error = np.sqrt(away @ away / replicates)
        if error > TIE:
            np.maximum(largest_t, away / error, out=largest_t)
        ordered = np.sort(changes)
        tail = min(ordered.searchsorted(0, "right"), replicates - ordered.searchsorted(0, "left"))
        low, high = np.interp(np.multiply(TAILS, replicates - 1), np.arange(replicates, dtype=float), ordered)
        rows.append((low, high, min(1, 2 * tail / replicates), error))
    low, high, p, error = np.transpose(rows)
    reach = np.quantile(largest_t, LEVEL) * error
    # A skewed percentile interval can stick out of the symmetric one, which must never be the narrower.
    simultaneous = np.minimum(low, delta - reach), np.maximum(high, delta + reach)
    return [low, high, p, holm(p), *np.clip(simultaneous, -1, 1)]
