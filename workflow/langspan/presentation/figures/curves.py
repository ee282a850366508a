"""Each metric along the number by which conditions differ, such as a checkpoint's step."""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from langspan.data.series import series
from langspan.presentation.figures import Drawing
from langspan.presentation.figures.style import GREY, Drawn, canvas, legend_above, short_name, styles_of
from langspan.presentation.tables.comparison import flag_notes, interval_name, marks
from langspan.presentation.views import distinct
from langspan.statistics.metrics import metrics_for

FEWEST = 3  # points that make a curve
_SPREAD = 20  # numbers that span this factor get a logarithmic axis, unless they are evenly spaced
_MOST = 6  # curves that can be told apart in one panel
_SAMPLE = re.compile(r"\((seed|epoch|repeat|sample) #\)$")  # runs that were kept apart, which have no order


def drawings(pooled: pl.DataFrame, group: str = "", ending: str = "") -> Iterator[Drawing]:
    """The figure `curves` of one group's pooled comparison, if its conditions make any."""
    found = {
        pattern: numbers
        for pattern, numbers in series(distinct(pooled, "condition")).items()
        if len(numbers) >= FEWEST and not _SAMPLE.search(pattern)
    }
    if found:
        title = "Along the number" + (f": {group}" if group else "")
        caption = "Conditions whose names differ only by a number (#), with languages weighted equally."
        yield Drawing(f"curves{ending}", title, caption, partial(curves, pooled, found))


def curves(pooled: pl.DataFrame, found: dict[str, dict[str, float]]) -> Drawn:
    """A panel per metric and a line per series. A bar is the interval of the change, set around the value."""
    shown = dict(list(found.items())[:_MOST])
    metrics, styles = distinct(pooled, "metric"), styles_of(list(shown))
    figure = canvas(max(4.4, 2.7 * len(metrics)), 2.9)
    axes = figure.subplots(1, len(metrics), sharex=True, squeeze=False)[0]
    for ax, metric in zip(axes, metrics, strict=True):
        rows = pooled.filter(metric=metric)
        ax.axhline(100 * rows["value"].fill_null(np.nan)[0], color=GREY, linestyle="--", linewidth=1)
        for pattern, numbers in shown.items():
            points, style = _points(rows, numbers), styles[pattern]
            ax.plot(points["x"], points["y"], color=style["color"], linewidth=1.2)
            ax.vlines(*points["x", "low", "high"].to_numpy().T, color=style["color"], linewidth=0.9)
            for point in points.iter_rows(named=True):
                place = point["x"], point["y"]
                ax.plot(*place, **style, markersize=5, markerfacecolor=None if point["shown"] else "white")
                ax.annotate(marks(point), place, (4, 4), textcoords="offset points")
        ax.set_xlabel(_counted(list(shown)))
        ax.set_ylabel(f"{metrics_for(pooled)[metric].label} (%)")
    steps = np.unique([number for numbers in shown.values() for number in numbers.values()])
    if 0 < _SPREAD * steps[0] <= steps[-1] and np.ptp(np.diff(steps)) > steps[-1] / len(steps):
        axes[0].set_xscale("log")
    legend_above(figure, {pooled["condition"][0]: {"color": GREY, "linestyle": "--"}} | styles)
    sentences = [
        f"Bars are {interval_name(pooled).lower()}s of the change from the baseline, which is dashed.",
        "A mark is filled where that change is significant. Neighbours are not tested against each other.",
    ]
    if len(found) > len(shown):
        sentences.append(f"Only the first {len(shown)} of {len(found)} series are drawn.")
    return figure, sentences + flag_notes(pooled)


def _counted(patterns: list[str]) -> str:
    """What the number counts: "Step" for `step@#` or `run/step-#`."""
    if len(patterns) > 1:
        return "Number in the name"
    word = re.search(r"([^\W\d_]{3,})[-_@= ]?#$", patterns[0])
    return word[1].capitalize() if word else f"Number in {short_name(patterns[0])}"


def _points(rows: pl.DataFrame, numbers: dict[str, float]) -> pl.DataFrame:
    """One metric's rows of a series, with their place and the ends of their bars, in percent."""
    value, delta = pl.col("value"), pl.col("delta")
    ends = {end: 100 * (value + pl.col(f"{end}_simultaneous") - delta).clip(0, 1) for end in ("low", "high")}
    number = pl.col("condition").replace_strict(numbers, default=None, return_dtype=pl.Float64)
    return rows.with_columns(x=number, y=100 * value, **ends).drop_nulls(["x", "y"]).sort("x")
