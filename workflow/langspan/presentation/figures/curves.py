"""Each metric along a checkpoint's step, or an arm's strength. A docstring is a figure's caption."""

import re

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from langspan.data.series import series
from langspan.presentation.figures import style
from langspan.presentation.figures.style import BASELINE, Drawn, Style, canvas, legend, styles_of
from langspan.presentation.tables.comparison import flag_notes, interval_name, marks
from langspan.presentation.views import distinct
from langspan.statistics.metrics import metrics_for

FEWEST = 3  # points that make a curve
_SPREAD = 20  # numbers that span this factor get a logarithmic axis, unless they are evenly spaced
_MOST = 6  # curves that can be told apart in one panel
_SAMPLE = re.compile(r"\((seed|epoch|repeat|sample) #\)$")  # runs that were kept apart, which have no order


def numbered(pooled: pl.DataFrame) -> dict[str, dict[str, float]]:
    """The series of conditions that make a curve, each with its conditions' numbers."""
    found = series(distinct(pooled, "condition")).items()
    return {name: numbers for name, numbers in found if len(numbers) >= FEWEST and not _SAMPLE.search(name)}


def curves(pooled: pl.DataFrame, found: dict[str, dict[str, float]]) -> Drawn:
    """Conditions whose names differ only by a number (#), with languages weighted equally."""
    shown = dict(list(found.items())[:_MOST])
    metrics, styles = distinct(pooled, "metric"), styles_of(list(shown))
    placed = _placed(pooled, "value", "delta", "low_simultaneous", "high_simultaneous")
    figure = canvas(max(4.4, 2.7 * len(metrics)), 2.9)
    for metric, ax in figure.subplot_mosaic([metrics], sharex=True).items():
        rows = placed.filter(metric=metric)
        ax.axhline(rows["y"].fill_null(np.nan)[0], **BASELINE)
        for pattern, numbers in shown.items():
            number = pl.col("condition").replace_strict(numbers, default=None, return_dtype=pl.Float64)
            points = rows.with_columns(x=number, filled="shown").drop_nulls(["x", "y"]).sort("x")
            _line(ax, points, styles[pattern])
            for point in filter(marks, points.iter_rows(named=True)):
                ax.annotate(marks(point), (point["x"], point["y"]), (4, 4), textcoords="offset points")
        ax.set(xlabel=_counted(list(shown)), ylabel=f"{metrics_for(pooled)[metric].label} (%)")
    steps = np.unique([number for numbers in shown.values() for number in numbers.values()])
    if 0 < _SPREAD * steps[0] <= steps[-1] and np.ptp(np.diff(steps)) > steps[-1] / len(steps):
        ax.set_xscale("log")
    legend(figure, {pooled["condition"][0]: BASELINE} | styles)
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
    return word[1].capitalize() if word else f"Number in {style.short_name(patterns[0])}"


def strengths(arms: pl.DataFrame) -> Drawn:
    """Each arm against its strength, on the problems that the winner was chosen on."""
    if arms.height == 1:
        return style.blank(style.NOTHING), []
    metrics = [metric for name, metric in metrics_for(arms).items() if name in arms and arms[name].count()]
    # Arms that stopped early answered other problems, so then only their changes can be set side by side.
    relative, styles = arms["stopped"].any(), styles_of(distinct(arms.slice(1), "arm"))
    arms = arms.with_columns(ranged=pl.col("strength").is_not_null(), filled=~pl.col("stopped"))
    kinds = sorted(distinct(arms.slice(1), "ranged"), reverse=True)  # arms without a strength stand apart
    widths = [4 if ranged else 1 for ranged in kinds]
    figure = canvas(8, 3)
    places = figure.add_gridspec(1, len(metrics))
    for index, metric in enumerate(metrics):
        grid = places[index].subgridspec(1, len(kinds), width_ratios=widths, wspace=0)
        axes = grid.subplots(sharey=True, squeeze=False)[0]
        change = [f"{metric.name}_{column}" for column in ("delta", "low", "high")]
        rows = _placed(arms, change[0] if relative else metric.name, *change)
        for ax, ranged in zip(axes, kinds, strict=True):
            ax.axhline(rows["y"].fill_null(np.nan)[0], **BASELINE)
            _arms(ax, rows.slice(1).filter(ranged=ranged), styles)
        label = f"Change in {metric.words} (points)" if relative else f"{metric.words.capitalize()} (%)"
        axes[0].set_ylabel(label)
    legend(figure, {"Baseline": BASELINE} | styles)
    sentences = ["Bars are 95% intervals of the change from the baseline, which hold for all arms at once."]
    if relative:
        sentences.append("Hollow marks are arms that stopped early, on fewer problems and with no bars.")
    if not all(kinds):
        sentences.append("Arms with no strength setting stand in the table's order.")
    return figure, sentences


def _arms(ax: Axes, rows: pl.DataFrame, styles: dict[str, Style]) -> None:
    """Arms of one strength stand a little apart, so that their bars do not hide each other."""
    if rows["strength"].has_nulls():
        rows = rows.with_row_index("x")
        ax.set(xticks=[], xlim=(-1, rows.height), xlabel="Other\narms")
    else:
        strength, place = pl.col("strength"), pl.col("arm").rank("dense").cast(pl.Float64)
        apart = 0.02 * (strength.max() - strength.min()) * (place - place.mean()).over("strength")
        rows = rows.sort("strength").with_columns(x=strength + apart)
        ax.set_xlabel("Strength")
    for (arm,), points in rows.group_by("arm", maintain_order=True):
        has_order = points["strength"].count() > 0 and points["x"].is_unique().all()
        _line(ax, points, styles[arm], joined=has_order)


def _placed(rows: pl.DataFrame, value: str, delta: str, low: str, high: str) -> pl.DataFrame:
    """Add `y` and the ends of its bar, in percent: the interval of the change, set around the `value`."""
    bottom, top = (100 * (pl.col(value) + pl.col(end) - pl.col(delta)) for end in (low, high))
    if value != delta:  # it is a share, which cannot pass these
        bottom, top = bottom.clip(0, 100), top.clip(0, 100)
    return rows.with_columns(y=100 * pl.col(value), bottom=bottom, top=top)


def _line(ax: Axes, points: pl.DataFrame, look: Style, *, joined: bool = True) -> None:
    """Points with their bars. A mark is hollow unless it is `filled`."""
    if joined:
        ax.plot(points["x"], points["y"], color=look["color"])
    ax.vlines(*points["x", "bottom", "top"].to_numpy().T, color=look["color"], linewidth=0.9)
    for (filled,), alike in points.group_by("filled", maintain_order=True):
        ax.plot(alike["x"], alike["y"], **look, markerfacecolor=None if filled else "white")
