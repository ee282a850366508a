"""The fixed rules that judge the paper's claims. `presentation.claims` sets out the evidence.

A rule on responses reads rows of the paper's bootstrap table that also have `p_exact`, the exact test's
Holm-adjusted p. A sample's size is its number of `clusters`, in which a problem that stands alone is one.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

import polars as pl
import scipy  # it loads its slow submodules only when they are used

from langspan.statistics.exact import ALPHA
from langspan.statistics.panel import TIE
from langspan.words import counted

Row = Mapping[str, Any]

FEWEST_ANSWERED, FEWEST_PROBED = 30, 10  # problems, for a claim on responses and for one on activations
NEGLIGIBLE = 0.01
RESTORED = 0.5  # of the joint accuracy that the switch lost
UNSEEN = 3  # n problems can all miss a change to this many in n
GAIN, LOSS = 1, -1
DIP = 0.05
NEARLY = 0.75  # of Mean-SVD's capture
SURVIVING = 0.75  # of the clean probe's lead over chance
ESTIMATORS = ("mean_svd", "diffpca")


class Verdict(StrEnum):
    """What a study says of a claim, from worst to best."""

    NOT_SUPPORTED = "not supported"
    INCONCLUSIVE = "inconclusive"
    SUPPORTED = "supported"


class Judgement(NamedTuple):
    """A verdict, with a sentence that says why if it is inconclusive."""

    verdict: Verdict
    doubt: str = ""


SUPPORTED, NOT_SUPPORTED = Judgement(Verdict.SUPPORTED), Judgement(Verdict.NOT_SUPPORTED)


def _undecided(because: str = "the intervals allow both answers") -> Judgement:
    return Judgement(Verdict.INCONCLUSIVE, f"Inconclusive because {because}.")


def _above(threshold: float, low: float, high: float) -> Judgement:
    """Whether a quantity that lies between `low` and `high` exceeds the threshold. NaN is inconclusive."""
    if low > threshold:
        return SUPPORTED
    return NOT_SUPPORTED if high < threshold else _undecided()


def every(parts: Iterable[Judgement]) -> Judgement:
    """All parts must hold: one that fails refutes the whole, and none at all shows nothing."""
    return min(parts, key=lambda part: list(Verdict).index(part.verdict), default=_undecided())


def _sized(judged: Judgement, size: int, needed: int, unit: str = "problem") -> Judgement:
    """The judgement, unless it rests on fewer of the `unit` than are `needed`."""
    small = f"Too small to tell: {counted(size, unit)}, where the rule needs {needed}."
    return judged if size >= needed else Judgement(Verdict.INCONCLUSIVE, small)


def _on_enough(judged: Judgement, *rows: Row) -> Judgement:
    """The judgement on these changes, unless one of them has too small a sample."""
    fewest = min(rows, key=lambda row: row["clusters"])
    return _sized(judged, fewest["clusters"], FEWEST_ANSWERED, _unit(fewest))


def _unit(row: Row) -> str:
    return "cluster" if row["clusters"] < row["problems"] else "problem"


def _plausible(row: Row) -> tuple[float, float]:
    """The changes that a verdict must hold for: a row's simultaneous interval, and 3/n each way.

    A bootstrap never draws what the sample lacks, and n problems can miss a change to 3/n of all problems.
    Without this, a sample in which no score changed would prove that none can.
    """
    unseen = UNSEEN / row["clusters"]
    return (
        max(-1, min(row["low_simultaneous"], row["delta"] - unseen)),
        min(1, max(row["high_simultaneous"], row["delta"] + unseen)),
    )


def shows(direction: int, row: Row) -> Judgement:
    """Whether a change is a gain, or a loss: supported if it is shown, not supported if it is ruled out."""
    least, most = sorted(direction * bound for bound in _plausible(row))
    if least > 0 and row["p_exact"] < ALPHA:
        return SUPPORTED
    if least > 0:
        return _undecided("too few problems changed for an exact test to show it")
    if most < NEGLIGIBLE:
        return NOT_SUPPORTED
    least, most = sorted(direction * row[f"{end}_simultaneous"] for end in ("low", "high"))
    if least > 0 or most < NEGLIGIBLE:  # the interval decides, but only within what the sample can miss
        size, unseen = counted(row["clusters"], _unit(row)), 100 * (UNSEEN / row["clusters"])
        return _undecided(f"{size} can miss a change of {unseen:.1f} points, which would alter the answer")
    return _undecided()


def best_loses_joint(accuracy: Row, joint: Row, *tied: Row) -> Judgement:
    """Whether the most accurate cell loses joint accuracy. `tied` are the joint rows of cells as accurate."""
    judged = shows(LOSS, joint)
    if accuracy["delta"] <= TIE:
        judged = _undecided("there is no accuracy gain to trade for")
    elif any(shows(LOSS, other).verdict is not judged.verdict for other in tied):
        judged = _undecided("the tied cells disagree")
    return _on_enough(judged, joint)


def rank_one_gains(joint: Row, picked: Row | None) -> Judgement:
    """Whether the rank-1 cell gains joint accuracy. `picked` is its row of the selection."""
    judged = shows(GAIN, joint)
    holds_up = picked is not None and (not picked["selected"] or picked["honest_gain"] > 0)
    if judged == SUPPORTED and not holds_up:
        judged = _undecided("picking the best cell gains nothing on other problems")
    return _on_enough(judged, joint)


def switches_trade(accuracies: Sequence[Row], joints: Sequence[Row]) -> Judgement:
    """Whether every switch of the prompt's language loses joint accuracy, and one gains accuracy.

    One gain is enough, so it must survive the number of tries, and no other seed may contradict it.
    """
    tries = len({(row["run"], row["seed"]) for row in accuracies})
    contradicted = {(row["run"], row["pivot"]) for row in accuracies if row["delta"] <= 0}
    gains = [shows(GAIN, row) for row in accuracies]
    shown = [row for row, gain in zip(accuracies, gains, strict=True) if gain == SUPPORTED]
    repeated = [row for row in shown if (row["run"], row["pivot"]) not in contradicted]
    if any(row["p_exact"] * tries < ALPHA for row in repeated):
        gain = SUPPORTED
    elif shown:
        gain = _undecided("no accuracy gain survives the other runs and seeds")
    else:
        gain = next((gain for gain in gains if gain.doubt), NOT_SUPPORTED)
    return _on_enough(every([gain, *(shows(LOSS, row) for row in joints)]), *joints)


def instruction_restores(switch: Row, instruction: Row) -> Judgement:
    """Whether an instruction undoes a switch's loss, from their joint rows in one run and seed."""
    (low, high), (switch_low, switch_high) = _plausible(instruction), _plausible(switch)
    judged = _above(0, low - (1 - RESTORED) * switch_high, high - (1 - RESTORED) * switch_low)
    if shows(LOSS, switch) != SUPPORTED:
        judged = _undecided("the switch shows no clear loss to restore")
    return _on_enough(judged, instruction)


def capture_dips(capture: pl.DataFrame, layer: int, problems: int) -> tuple[Judgement, list[list[float]]]:
    """Whether capture dips at `layer`; and each estimator's highest before it, at it and after it."""
    rows = _with_bounds(capture.filter(pl.col("subspace").is_in(ESTIMATORS)), problems)
    parts, courses = [], []
    for subspace in ESTIMATORS:
        before, bottom, after = (
            rows.filter(side, subspace=subspace).select(pl.max("capture", "low", "high")).row(0, named=True)
            for side in (pl.col("layer") < layer, pl.col("layer") == layer, pl.col("layer") > layer)
        )
        for peak in (before, after):
            parts.append(_above(DIP, peak["low"] - bottom["high"], peak["high"] - bottom["low"]))
        courses.append([before["capture"], bottom["capture"], after["capture"]])
    return _sized(every(parts), problems, FEWEST_PROBED), courses


def pca_is_close(capture: pl.DataFrame, layer: int, problems: int) -> tuple[Judgement, float, float]:
    """Whether Activation-PCA captures nearly as much as Mean-SVD at `layer`; and those two captures."""
    pair = ("activation_pca", "mean_svd")
    rows = _with_bounds(capture.filter(pl.col("subspace").is_in(pair), layer=layer), problems)
    pca, mean = (rows.row(by_predicate=pl.col("subspace") == name, named=True) for name in pair)
    judged = _above(0, pca["low"] - NEARLY * mean["high"], pca["high"] - NEARLY * mean["low"])
    return _sized(judged, problems, FEWEST_PROBED), pca["capture"], mean["capture"]


def probe_survives(clean: Row, retrained: Iterable[float], problems: int) -> tuple[Judgement, float]:
    """Whether every `retrained` accuracy keeps most of the clean probe's lead over chance; and the bar."""
    chance = 1 / clean["languages"]
    needed = chance + SURVIVING * (clean["accuracy"] - chance)
    judged = every(_above(needed, *wilson(accuracy, problems)) for accuracy in retrained)
    if wilson(clean["accuracy"], problems)[0] <= chance:
        judged = _undecided("the clean probe is not clearly above chance")
    return _sized(judged, problems, FEWEST_PROBED), needed


def wilson(share: float, problems: int) -> tuple[float, float]:
    """Wilson's 95% interval for a share, counting a problem's translations as one observation."""
    weight = scipy.special.ndtri(1 - ALPHA / 2) ** 2 / problems
    reach = math.sqrt(weight * share * (1 - share) + weight**2 / 4)
    low, high = ((share + weight / 2 + side * reach) / (1 + weight) for side in (-1, 1))
    return max(0, low), min(1, high)


def _with_bounds(capture: pl.DataFrame, problems: int) -> pl.DataFrame:
    """Add Student's t intervals that hold for all the rows at once, at 95% (Bonferroni)."""
    quantile = scipy.special.stdtrit(problems - 1, 1 - ALPHA / 2 / capture.height)
    reach = quantile * pl.col("se").fill_null(math.nan)
    return capture.with_columns(low=pl.col("capture") - reach, high=pl.col("capture") + reach)
