"""Scores summed up: the measures per language, and pooled."""

from collections.abc import Iterable

import polars as pl

from langspan.data.series import in_order
from langspan.scoring.records import MISSING, SCORE_TYPES

POOLED, UNIDENTIFIED = "pooled", "unidentified"


def summarise(scores: pl.DataFrame, measures: Iterable[pl.Series]) -> pl.DataFrame:
    """Per condition, a row per language and a pooled one in which languages count equally.

    Each of `measures` has a value for each response, and its mean is over those that are not null. The means
    of `bare` and `truncation` follow; the latter is null where it is unknown for any response. Samples of one
    problem are averaged first. A missing response is not counted.
    """
    scores = completed(scores)
    present = scores["cause"].ne_missing(MISSING)
    values = [*measures, scores["bare"], scores["truncated"].alias("truncation")]
    rates = scores.select(
        "condition", "language", "id", *(v.cast(pl.Float64) for v in values), responses=present
    )
    truncation = pl.col("truncation").filter(pl.col("responses") > 0)
    known = pl.when(truncation.null_count() == 0).then(truncation.mean())
    means = [pl.col("responses").sum().cast(pl.UInt32)]
    means += [*(pl.col(value.name).mean() for value in values[:-1]), known]
    problems = rates.group_by("condition", "language", "id", maintain_order=True).agg(means)
    languages = problems.group_by("condition", "language").agg(means).sort("language")
    pooled = languages.group_by("condition").agg(pl.lit(POOLED).alias("language"), *means)
    order = pl.Enum(in_order(scores["condition"].unique(maintain_order=True)))
    return pl.concat([languages, pooled]).sort(pl.col("condition").cast(order), maintain_order=True)


def completed(scores: pl.DataFrame) -> pl.DataFrame:
    """The scores, with nulls for the columns that a caller's table or an earlier release's lacks."""
    kinds = dict(SCORE_TYPES) | {"truncated": pl.Boolean()}
    return scores.with_columns(pl.lit(None, kinds[name]).alias(name) for name in kinds if name not in scores)
