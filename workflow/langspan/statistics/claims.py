"""The intervals by which `presentation.claims` judges the paper's claims."""

import math
from collections.abc import Mapping
from typing import Any

import polars as pl
import scipy  # it loads its slow submodules only when they are used

from langspan.statistics.exact import ALPHA

UNSEEN = 3  # n problems can all miss a change to this many in n


def plausible(row: Mapping[str, Any]) -> tuple[float, float]:
    """The changes that a verdict must hold for: a row's simultaneous interval, and 3/n each way.

    A bootstrap never draws what the sample lacks, and n problems can miss a change to 3/n of all problems.
    Without this, a sample in which no score changed would prove that none can.
    """
    unseen = UNSEEN / row["clusters"]
    return (
        max(-1, min(row["low_simultaneous"], row["delta"] - unseen)),
        min(1, max(row["high_simultaneous"], row["delta"] + unseen)),
    )


def wilson(share: float, problems: int) -> tuple[float, float]:
    """Wilson's 95% interval for a share, counting a problem's translations as one observation."""
    weight = scipy.special.ndtri(1 - ALPHA / 2) ** 2 / problems
    reach = math.sqrt(weight * share * (1 - share) + weight**2 / 4)
    low, high = ((share + weight / 2 + side * reach) / (1 + weight) for side in (-1, 1))
    return max(0, low), min(1, high)


def with_bounds(capture: pl.DataFrame, problems: int) -> pl.DataFrame:
    """Add Student's t intervals that hold for all the rows at once, at 95% (Bonferroni)."""
    quantile = scipy.special.stdtrit(problems - 1, 1 - ALPHA / 2 / capture.height)
    reach = quantile * pl.col("se").fill_null(math.nan)
    return capture.with_columns(low=pl.col("capture") - reach, high=pl.col("capture") + reach)
