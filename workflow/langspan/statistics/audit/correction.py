"""Changes corrected by a reader's labels: a difference estimator, as in prediction-powered inference.

A labelled response takes the reader's label. The others are split into strata by condition, doubt and our
verdict, in each of which the labelled ones are a simple random sample and every misreading has one sign. A
stratum's share of misreadings thus has Clopper and Pearson's exact bounds, which stay apart when none is
found. Those are combined with the interval of the change by recovering variances from bounds (MOVER).
"""

from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl

from langspan.statistics.audit.labels import Audit
from langspan.statistics.audit.sample import ROW, doubtful, with_row_columns
from langspan.statistics.exact import ALPHA
from langspan.statistics.inference import Changes
from langspan.statistics.metrics import METRICS
from langspan.statistics.pairing import Paired
from langspan.statistics.panel import KEY, answered

COLUMNS = ("delta_audited", "low_audited", "high_audited")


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
    from scipy.special import betaincinv

    known, whole, sample = ~np.isnan(wrong), weight.sum(), weight[read].sum()
    found = weight[wrong == 1].sum()
    estimate = found * weight[~known].sum() / weight[known].sum() if known.any() else 0
    if not read.any():
        return estimate, 0, weight[~known].sum(), 0, 0
    least, most = (weight[read & counted].sum() / sample for counted in (wrong == 1, wrong != 0))
    size = read.sum() * weight.mean() / weight.max()  # fewer, since the misread may be those that weigh most
    low = betaincinv(size * least, size * (1 - least) + 1, alpha / 2) if least > 0 else 0
    high = betaincinv(size * most + 1, size * (1 - most), 1 - alpha / 2) if most < 1 else 1
    unread = whole * weight[~read].sum()  # with the correction for a finite population
    below, above = unread * (least - low) ** 2, unread * (high - most) ** 2
    return estimate, whole * least - found, whole * most - found, below, above


def corrected(changes: Changes, baseline: Errors, others: list[Errors], family: int = 1) -> np.ndarray:
    """Each condition's change and its bounds (3, conditions). `changes` have the reader's labels put in.

    Other problems would give another change, and by more than the scores show where those are misread: each
    unseen misreading may hide a problem that changed.
    """
    from scipy.special import ndtri

    own, delta = Errors(*np.transpose(others)), changes.delta
    low, high = changes.interval(np.minimum(1, changes.p() * family), family)
    hidden = ndtri(ALPHA / family / 2) ** 2 * (own.share + baseline.share) / changes.size
    below = np.sqrt((delta - low) ** 2 + hidden + own.below + baseline.above)
    above = np.sqrt((high - delta) ** 2 + hidden + own.above + baseline.below)
    estimate = delta + own.estimate - baseline.estimate
    low, high = delta + own.least - baseline.most - below, delta + own.most - baseline.least + above
    return np.array([estimate, np.minimum(low, estimate), np.maximum(high, estimate)]).round(14).clip(-1, 1)


def audited(
    table: pl.DataFrame, paired: Paired, audit: Audit, group: str, family: dict[str, int]
) -> pl.DataFrame:
    """A group's table, pooled or by language, with the audit's `COLUMNS`.

    `family` has the number of changes in each metric that the intervals hold for at once.
    """
    keys = [name for name in ("condition", "language", "metric") if name in table.columns]
    rows = with_row_columns(paired.scores.filter(answered(paired.scores)).with_columns(group=pl.lit(group)))
    baseline, *others = paired.panel.conditions
    found = []
    for metric in (metric for metric in audit.metrics if metric in paired.metrics):
        labels = audit.rows.select(*ROW, label=metric.name, read=f"{metric.name}/read")
        own = rows.select(*ROW, pl.col("^cluster$"), scored=metric.name, doubtful=doubtful(rows))
        joined = own.join(labels, on=ROW, how="left", maintain_order="left")
        parts = joined.partition_by("language") if "language" in keys else [joined]
        for part, condition in product(parts, others):
            pair = part.filter(pl.col("condition").is_in([baseline, condition]))
            pair = pair.filter(
                pl.col("condition").n_unique().over("language", "id") == 2
            )  # neither is missing
            if pair.height:
                change = _change(pair, baseline, family[metric.name])
                found.append(
                    {"condition": condition, "language": pair["language"][0], "metric": metric.name} | change
                )
    schema = dict.fromkeys(keys, pl.String) | dict.fromkeys(COLUMNS, pl.Float64)
    return table.join(pl.DataFrame(found, schema=schema), on=keys, how="left", maintain_order="left")


def _change(pair: pl.DataFrame, baseline: str, family: int) -> dict[str, float]:
    """The `COLUMNS` of one condition, from its responses and the baseline's to the same problems."""
    problems = pl.col("id").n_unique().over("language").cast(pl.Float64)
    pair = pair.with_columns(
        pl.col("label").cast(pl.Float64),
        pl.col("read").fill_null(False),
        weight=1 / (pl.len().over(KEY) * problems * pl.col("language").n_unique()),
        correct=pl.coalesce("label", "scored"),  # whatever the metric, it is compared as accuracy is
        faithful=True,
    )
    relabelled = Paired.of(pair, baseline, ["accuracy"])
    changes = relabelled.changes(METRICS["accuracy"])
    sides = pair.filter(pl.col("condition") == baseline), pair.filter(pl.col("condition") != baseline)
    before, after = (
        errors(Responses(*(side[field].to_numpy() for field in Responses._fields)), family) for side in sides
    )
    return dict(zip(COLUMNS, corrected(changes, before, [after], family)[:, 0], strict=True))
