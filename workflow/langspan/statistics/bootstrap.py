"""The paper's paired bootstrap with its truncation flags, for the paper's tables; and max-t intervals."""

import numpy as np
import polars as pl

from langspan.errors import InputError
from langspan.statistics.exact import holm
from langspan.statistics.inference import Changes, infer_family
from langspan.statistics.panel import TIE, Panel, Pool, batches, measured, paired_panel

LEVEL = 0.95
TAILS = ((1 - LEVEL) / 2, (1 + LEVEL) / 2)
INFERENCE = ("low", "high", "p", "p_holm", "low_simultaneous", "high_simultaneous")


def paired_bootstrap(
    scores: pl.DataFrame,
    baseline: str,
    *,
    replicates: int = 4000,
    seed: int = 0,
    truncation_gap: float = 0.05,
) -> pl.DataFrame:
    """Every condition against `baseline`: a row per condition and metric, the baseline's first.

    Holm's correction and the simultaneous intervals take the other conditions as one family per metric.
    Truncation is null for a condition in which any response's `truncated` is unknown. A task without right
    answers has only the rows of fidelity. Clusters are too few to resample safely, so problems that come in
    clusters get the exact test's intervals and p.
    """
    if replicates < 2 or seed < 0 or not truncation_gap >= 0:
        raise InputError("The bootstrap needs replicates >= 2, seed >= 0 and truncation_gap >= 0.")
    scores, metrics = measured(scores)
    scores = scores.with_columns(pl.col("truncated").fill_null(False), unknown=pl.col("truncated").is_null())
    panel = paired_panel(scores, baseline, [*metrics, "truncated", "unknown"])
    value = Pool(panel.outcomes, panel.paired).mean().T
    delta = Pool(panel.outcomes - panel.outcomes[:, :1], panel.paired).mean().T

    inference = np.full((len(INFERENCE), len(panel.conditions), len(metrics)), np.nan)
    if panel.observations < panel.problems:
        for metric, changes in enumerate(panel.changes[: len(metrics)]):
            exact = infer_family(Changes.of(changes, panel.paired[1:], clusters=panel.clusters))
            inference[:, 1:, metric] = [exact[name] for name in INFERENCE]
    elif len(panel.conditions) > 1:
        for metric, draws in enumerate(_replicates(panel, len(metrics), replicates, seed)):
            inference[:, 1:, metric] = _infer(draws, delta[1:, metric])
    paired = np.asarray(panel.paired.any(axis=1))  # (conditions, problems)
    unpaired = ~paired.any(axis=1)
    value[unpaired] = delta[unpaired] = inference[:, unpaired] = np.nan

    unknown = value[:, -1] > 0
    columns = {
        "value": value[:, :-2].ravel(),
        "delta": delta[:, :-2].ravel(),
        **{name: column.ravel() for name, column in zip(INFERENCE, inference, strict=True)},
        "truncation": np.where(unknown, np.nan, value[:, -2]).repeat(len(metrics)),
        "truncation_delta": np.where(unknown | unknown[0], np.nan, delta[:, -2]).repeat(len(metrics)),
    }
    labels = {
        "condition": [name for name in panel.conditions for _ in metrics],
        "metric": metrics * len(panel.conditions),
    }
    return pl.DataFrame(labels | columns, nan_to_null=True).with_columns(
        flagged=pl.col("truncation_delta").abs() > truncation_gap + TIE,
        problems=paired.sum(axis=1).repeat(len(metrics)),
        clusters=np.repeat([len(set(panel.clusters[own])) for own in paired], len(metrics)),
        missing=panel.missing.sum(axis=1).repeat(len(metrics)),
    )


def _replicates(panel: Panel, metrics: int, replicates: int, seed: int) -> np.ndarray:
    """Changes (metrics, conditions, replicates). A draw is held as how often it took each problem."""
    rng, pool = np.random.default_rng(seed), Pool(panel.changes[:metrics], panel.paired[1:])
    draws, done = np.empty((metrics, len(panel.conditions) - 1, replicates)), 0
    for size in batches(replicates, panel.problems):
        drawn = rng.integers(panel.problems, size=(size, panel.problems))
        drawn += panel.problems * np.arange(size)[:, None]
        counts = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
        draws[..., done : done + size] = pool.means(counts)
        done += size
    return draws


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
