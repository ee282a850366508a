"""How names and numbers are written, the same in every table, figure and sentence."""

import math
from collections.abc import Mapping
from typing import Any

from langspan.data.languages import language_name as known_name
from langspan.statistics import metrics
from langspan.statistics.exact import ALPHA

Row = Mapping[str, Any]

MISSING = "–"
POINTS = "Changes are in percentage points."
INTERVAL = "Simultaneous 95% interval"
NO_ACCURACY = "This task has no right answers, so fidelity stands in for accuracy and joint accuracy."
SUBSPACES = {
    "mean_svd": "Mean-SVD",
    "diffpca": "DiffPCA",
    "activation_pca": "Activation-PCA",
    "random": "Random",
}
OPERATORS = {"projection": "projection", "oblique": "oblique", "wiener": "Wiener"}
METRICS = {name: metrics.METRICS[name].label for name in metrics.DEFAULT}  # as the paper's tables head them
SPLITS = {"held_out": "held out", "cross_corpus": "cross-corpus"}
METHODS = {"none": "No removal", "projection": "Projection", "leace": "LEACE", "inlp": "INLP"}
FITTED_ON = {"cross_corpus": "other corpus", "same_corpus": "same corpus"}


def fixed(value: float | None, digits: int = 3, *, signed: bool = False) -> str:
    """A number with a true minus sign. What rounds to zero has no sign."""
    if value is None or math.isnan(value):
        return MISSING
    size = f"{abs(value):.{digits}f}"
    if float(size) == 0:
        return size
    return ("−" if value < 0 else "+" if signed else "") + size


def percent(share: float | None, digits: int = 2) -> str:
    """A proportion in percent, without the sign."""
    return fixed(None if share is None else 100 * share, digits)


def points(change: float | None, digits: int = 2) -> str:
    """A change in a proportion, in percentage points."""
    return fixed(None if change is None else 100 * change, digits, signed=True)


def interval(low: float | None, high: float | None, digits: int = 2) -> str:
    """The bounds of a change, in percentage points. Rounding never makes them seem to reach zero."""
    if low is None or high is None:
        return MISSING
    digits = _digits_apart(low, high, digits)
    return f"{points(low, digits)} to {points(high, digits)}"


def p_value(p: float | None, floor: float = 0.0001) -> str:
    """A p-value, never as 0. `floor` is the bound that a p of 0 stands for, as from a bootstrap."""
    if p is None or math.isnan(p):
        return MISSING
    if p >= 0.0001:
        return fixed(p, digits_below(p, 4))
    bound = 0.0001 if p else max(0.0001, math.ceil(round(10_000 * floor, 6)) / 10_000)
    return f"<{bound:.4f}" if bound < 1 else "≤1"


def amount(change: float) -> str:
    """A change in a proportion, as `+1.6 points`."""
    return f"{100 * change:+z.1f} points"


def between(low: float, high: float) -> str:
    """An interval in points, as `-1.8 to +1.5`."""
    digits = _digits_apart(low, high)
    return f"{100 * low:+z.{digits}f} to {100 * high:+z.{digits}f}"


def _digits_apart(low: float, high: float, digits: int = 1) -> int:
    """The decimals, `digits` or more, with which an interval that excludes zero is seen to, in points."""
    nearest = 100 * min(abs(low), abs(high))
    while low * high > 0 and round(nearest, digits) == 0:
        digits += 1
    return digits


def digits_below(p: float, digits: int, style: str = "f") -> int:
    """The digits, `digits` or more, with which a p-value under the threshold is seen to be."""
    while p < ALPHA <= float(f"{p:.{digits}{style}}"):
        digits += 1
    return digits


def plain(value: Any) -> str:
    """A label, a setting or a yes-or-no."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:g}" if isinstance(value, float) else str(value)


def language_name(code: str, own: Mapping[str, str] | None = None) -> str:
    """The English name of a language, by a study's `own` names first. A code with none stays as it is."""
    return own[code] if own and code in own else known_name(code)


def subspace_name(name: str) -> str:
    """The paper's spelling of its own subspaces; any other keeps the name that it was registered under."""
    return SUBSPACES.get(name, name)
