"""Changes corrected by a reader's labels: a difference estimator, as in prediction-powered inference.

A labelled response takes the reader's label. The others are split into strata by condition, doubt and our
verdict, in each of which the labelled ones are a simple random sample and every misreading has one sign. A
stratum's share of misreadings thus has Clopper and Pearson's exact bounds, which stay apart when none is
found. Those are combined with the interval of the change by recovering variances from bounds (MOVER).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
import scipy  # it loads its slow submodules only when they are used

from langspan.statistics.audit.labels import Audit
from langspan.statistics.audit.sample import ROW, doubtful, with_row_columns
from langspan.statistics.exact import ALPHA
from langspan.statistics.inference import Changes
from langspan.statistics.metrics import Metric
from langspan.statistics.panel import KEY, Panel

AUDITED_COLUMNS = ("delta_audited", "low_audited", "high_audited")


class Responses(NamedTuple):
    """One condition's responses, with an entry for each in every array."""

    weight: np.ndarray  # in the condition's value
    scored: np.ndarray  # our verdict
    doubtful: np.ndarray
    label: np.ndarray  # the reader's verdict as 0 or 1, or NaN
    read: np.ndarray  # whether it is of the random sample that the reader worked through


class Errors(NamedTuple):
    """What the misreadings that the reader has not seen add to a condition's value."""

    estimate: float
    least: float  # if the rows that the reader skipped all have the label that lowers the value
    most: float
    below: float  # the square of how far the interval reaches below `least`
    above: float
    share: float  # the estimated share of those misreadings, whatever their sign


def errors(responses: Responses, family: int = 1) -> Errors:
    """One condition's `Errors`, with bounds that hold for `family` changes at once."""
    total = np.zeros(len(Errors._fields))
    for stratum in np.unique(strata := 2 * responses.doubtful + responses.scored):
        weight, scored, _, label, read = (values[strata == stratum] for values in responses)
        estimate, least, most, below, above = _misread(weight, np.abs(label - scored), read, ALPHA / family)
        if scored[0]:  # these misreadings have raised the value
            total += Errors(-estimate, -most, -least, above, below, share=estimate)
        else:
            total += Errors(estimate, least, most, below, above, share=estimate)
    return Errors(*total)


def _misread(weight: np.ndarray, wrong: np.ndarray, read: np.ndarray, alpha: float) -> tuple[float, ...]:
    """The weight of a stratum's unseen misreadings. `wrong` is 1 or 0 for a labelled response, else NaN."""
    known, whole, sample = ~np.isnan(wrong), weight.sum(), weight[read].sum()
    found = weight[wrong == 1].sum()
    estimate = found * weight[~known].sum() / weight[known].sum() if known.any() else 0
    if not read.any():
        return estimate, 0, weight[~known].sum(), 0, 0
    least, most = (weight[read & counted].sum() / sample for counted in (wrong == 1, wrong != 0))
    size = read.sum() * weight.mean() / weight.max()  # fewer, since the misread may be those that weigh most
    low = scipy.special.betaincinv(size * least, size * (1 - least) + 1, alpha / 2) if least > 0 else 0
    high = scipy.special.betaincinv(size * most + 1, size * (1 - most), 1 - alpha / 2) if most < 1 else 1
    unread = whole * weight[~read].sum()  # with the correction for a finite population
    below, above = unread * (least - low) ** 2, unread * (high - most) ** 2
    return estimate, whole * least - found, whole * most - found, below, above


def corrected(changes: Changes, sides: Sequence[Sequence[Errors]], family: int = 1) -> np.ndarray:
    """Each condition's change and its bounds (3, conditions). `changes` have the reader's labels put in.

    `sides` has the baseline's errors and its own. Other problems would give another change, and by more than
    the scores show where those are misread: each unseen misreading may hide a problem that changed.
    """
    baseline, own = (Errors(*side) for side in np.transpose(sides, (1, 2, 0)))
    delta = changes.delta
    low, high = changes.interval(np.minimum(1, changes.p() * family), family)
    hidden = scipy.special.ndtri(ALPHA / family / 2) ** 2 * (own.share + baseline.share) / changes.size
    below = np.sqrt((delta - low) ** 2 + hidden + own.below + baseline.above)
    above = np.sqrt((high - delta) ** 2 + hidden + own.above + baseline.below)
    estimate = delta + own.estimate - baseline.estimate
    low, high = delta + own.least - baseline.most - below, delta + own.most - baseline.least + above
    return np.array([estimate, np.minimum(low, estimate), np.maximum(high, estimate)]).round(14).clip(-1, 1)


def audited(panel: Panel, metric: Metric, audit: Audit, family: int) -> dict[str, np.ndarray]:
    """The `AUDITED_COLUMNS` of a group's rows, with intervals that hold for `family` changes at once."""
    labels = audit.rows.select(*ROW, label=metric.name, read=f"{metric.name}/read")
    ours = with_row_columns(panel.scores).select(*ROW, scored=metric.name, doubtful=doubtful(panel.scores))
    rows = ours.join(labels, on=ROW, how="left", maintain_order="left")
    changes = Changes.in_panel(panel, rows["label"].fill_null(rows["scored"]))
    rows = rows.with_columns(pl.col("label").cast(pl.Float64), pl.col("read").fill_null(False))
    sides = [
        _sides(rows.filter(language=code) if panel.by_language else rows, [panel.conditions[0], name], family)
        for name, code in panel.rows
    ]
    return dict(zip(AUDITED_COLUMNS, corrected(changes, sides, family), strict=True))


def _sides(rows: pl.DataFrame, conditions: list[str], family: int) -> list[Errors]:
    """The errors of two conditions, on the problems that both answered."""
    condition, problems = pl.col("condition"), pl.col("id").n_unique().over("language").cast(pl.Float64)
    pair = rows.filter(condition.is_in(conditions)).filter(condition.n_unique().over("language", "id") == 2)
    pair = pair.with_columns(weight=1 / (pl.len().over(KEY) * problems * pl.col("language").n_unique()))
    sides = (pair.filter(condition=name).select(Responses._fields) for name in conditions)
    return [errors(Responses(*(column.to_numpy() for column in side)), family) for side in sides]
