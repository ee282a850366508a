"""The rules for the claims about capture and probes. Each judges one model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl
import scipy  # it loads its slow submodules only when they are used

from langspan.statistics.claims.verdicts import Doubt, Judgement, above, every, sized, undecided
from langspan.statistics.exact import ALPHA

PROBLEMS = 10
DIP = 0.05
NEARLY = 0.75  # of Mean-SVD's capture
SURVIVING = 0.75  # of the clean probe's lead over chance
ESTIMATORS = ("mean_svd", "diffpca")


@dataclass(frozen=True)
class Survival:
    """The judgement on a probe, the accuracy that it needed, and each retrained accuracy's interval."""

    judgement: Judgement
    chance: float
    needed: float
    intervals: list[tuple[float, float]]


def capture_dips(
    capture: pl.DataFrame, layer: int, problems: int
) -> tuple[Judgement, dict[str, tuple[float, float, float]]]:
    """Whether capture dips at an interior `layer`; and each estimator's capture before, at and after it."""
    rows = _with_bounds(capture.filter(pl.col("subspace").is_in(ESTIMATORS)), problems)
    parts, courses = [], {}
    for subspace in ESTIMATORS:
        before, bottom, after = (
            rows.filter(side, subspace=subspace).select(pl.max("capture", "low", "high")).row(0, named=True)
            for side in (pl.col("layer") < layer, pl.col("layer") == layer, pl.col("layer") > layer)
        )
        for peak in (before, after):
            parts.append(above(DIP, peak["low"] - bottom["high"], peak["high"] - bottom["low"]))
        courses[subspace] = (before["capture"], bottom["capture"], after["capture"])
    return sized(every(parts), problems, PROBLEMS), courses


def pca_is_close(capture: pl.DataFrame, layer: int, problems: int) -> tuple[Judgement, float, float]:
    """Whether Activation-PCA captures nearly as much as Mean-SVD at `layer`; and those two captures."""
    pair = ("activation_pca", "mean_svd")
    rows = _with_bounds(capture.filter(pl.col("subspace").is_in(pair), layer=layer), problems)
    pca, mean = (rows.row(by_predicate=pl.col("subspace") == name, named=True) for name in pair)
    judgement = above(0, pca["low"] - NEARLY * mean["high"], pca["high"] - NEARLY * mean["low"])
    return sized(judgement, problems, PROBLEMS), pca["capture"], mean["capture"]


def probe_survives(clean: float, retrained: Sequence[float], languages: int, problems: int) -> Survival:
    """Whether every `retrained` accuracy keeps most of the clean probe's lead over guessing."""
    chance = 1 / languages
    needed = chance + SURVIVING * (clean - chance)
    intervals = [wilson(accuracy, problems) for accuracy in retrained]
    judgement = every(above(needed, *interval) for interval in intervals)
    if wilson(clean, problems)[0] <= chance:
        judgement = undecided(Doubt.CLEAN_PROBE_AT_CHANCE)
    return Survival(sized(judgement, problems, PROBLEMS), chance, needed, intervals)


def wilson(share: float, problems: int) -> tuple[float, float]:
    """Wilson's 95% interval for a share, counting a problem's translations as one observation."""
    weight = scipy.special.ndtri(1 - ALPHA / 2) ** 2 / problems
    reach = math.sqrt(weight * share * (1 - share) + weight**2 / 4)
    low, high = ((share + weight / 2 + side * reach) / (1 + weight) for side in (-1, 1))
    return max(0, low), min(1, high)


def _with_bounds(capture: pl.DataFrame, problems: int) -> pl.DataFrame:
    """Add Student's t intervals that hold for all the rows at once, at 95% (Bonferroni)."""
    reach = scipy.special.stdtrit(problems - 1, 1 - ALPHA / 2 / capture.height) * pl.col("se").fill_null(
        math.nan
    )
    return capture.with_columns(low=pl.col("capture") - reach, high=pl.col("capture") + reach)
