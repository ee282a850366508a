"""The figures of a comparison of conditions, and of a choice among arms. Draw them under `style.RC`."""

import re
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from langspan.presentation.figures.style import GREY, Drawn, blank, canvas, legend_above, styles_of
from langspan.presentation.tables.comparison import interval_name
from langspan.presentation.views import distinct
from langspan.presentation.wording import language_name
from langspan.statistics.metrics import Metric, metrics_for

CAPTIONS = {
    "trade_off": ("{accuracy} against fidelity", "Each condition's changes against the baseline."),
    "languages": ("The languages one by one", "Each condition's changes in each language."),
    "strengths": (
        "Strength",
        "Each arm against its strength, on the problems that the winner was chosen on.",
    ),
}
NAMED = 12  # more conditions than this cannot be told apart by colour and shape
_STRENGTH = re.compile(r"(@|-d)-?\d[-+.\de]*$")  # or a cell's dose
_WIDTH = 6.6
_TRADED = ("fidelity", "accuracy")
NOTHING = "There is no condition besides the baseline."


def condition_styles(names: Sequence[str]) -> dict[str, dict[str, Any]]:
    """A colour and a shape for each condition. An arm's strengths, `arm@0.5`, differ only in size."""
    arms = {name: _STRENGTH.sub("", name) for name in names}
    looks, styles = styles_of(list(dict.fromkeys(arms.values()))), {}
    for name, arm in arms.items():
        strengths = [other for other in names if arms[other] == arm]
        styles[name] = looks[arm] | {"markersize": 4 + 5 * strengths.index(name) / len(strengths)}
    return styles


def trade_off(pooled: pl.DataFrame) -> Drawn:
    """The change in accuracy against the change in fidelity."""
    tested = pooled.drop_nulls("p").filter(pl.col("metric").is_in(_TRADED))
    if tested.is_empty():
        return blank(NOTHING), []
    bars = f"Bars are {interval_name(pooled).lower()}s."
    names = distinct(tested, "condition")
    named = _leading(tested)
    figure = canvas(_WIDTH, 4.2)
    ax = figure.subplots()
    ax.axhline(0, color=GREY, linewidth=0.8, zorder=1)
    ax.axvline(0, color=GREY, linewidth=0.8, zorder=1)
    styles = _named_styles(tested, named)
    for name in names:
        x, y = (tested.filter(condition=name, metric=metric) for metric in _TRADED)
        style = styles.get(name, {"color": "0.75", "marker": ".", "zorder": 1.5})
        ax.errorbar(100 * x["delta"], 100 * y["delta"], _reach(y), _reach(x), elinewidth=1, **style)
    fidelity, accuracy = (metrics_for(pooled)[name] for name in _TRADED)
    ax.set(xlabel=_axis(fidelity), ylabel=_axis(accuracy))
    legend_above(figure, styles)
    sentences = [
        bars,
        f"The baseline is at zero. Up and to the left, {accuracy.words} was bought with drift.",
    ]
    return figure, sentences + _left_out(names, named, "The others are grey.")


def languages(by_language: pl.DataFrame) -> Drawn:
    """A panel per metric and a row per language, with each condition's change and its interval."""
    tested = by_language.drop_nulls("p")
    if tested.is_empty():
        return blank(NOTHING), []
    codes, named = distinct(tested, "language"), _leading(tested, NAMED // 2)
    styles = _named_styles(tested, named)
    metrics = distinct(tested, "metric")
    figure = canvas(max(_WIDTH + 1, 1.2 + 1.6 * len(metrics)), 1.3 + len(codes) * (0.17 + 0.09 * len(named)))
    axes = figure.subplots(1, len(metrics), sharey=True, squeeze=False)[0]
    for ax, metric in zip(axes, metrics, strict=True):
        for index, name in enumerate(named):
            rows, offset = tested.filter(condition=name, metric=metric), (index + 0.5) / len(named) - 0.5
            heights = [codes.index(code) + 0.8 * offset for code in rows["language"]]
            ax.errorbar(100 * rows["delta"], heights, None, _reach(rows), elinewidth=1, **styles[name])
        _rows(ax, [language_name(code) for code in codes], metrics_for(tested)[metric])
    legend_above(figure, styles)
    bars = f"Bars are {interval_name(by_language).lower()}s."
    return figure, [bars, *_left_out(distinct(tested, "condition"), named, "The table has all.")]


def strengths(arms: pl.DataFrame) -> Drawn:
    """A panel per metric and a line per arm. An arm without a strength stands apart, at the right.

    Arms that stopped early answered other problems, so then only their changes can be set side by side.
    """
    others = arms.slice(1)
    if others.is_empty():
        return blank(NOTHING), []
    named = metrics_for(arms)
    metrics = [metric for metric in named if metric in arms and arms[metric].is_not_null().any()]
    relative, styles = arms["stopped"].any(), styles_of(distinct(others, "arm"))
    graded, plain = (
        others.drop_nulls("strength").sort("strength"),
        others.filter(pl.col("strength").is_null()),
    )
    figure = canvas(_WIDTH + 1.4, 3.0)
    parts = [(rows, width) for rows, width in ((graded, 4), (plain, 1)) if rows.height]
    panels = figure.add_gridspec(1, len(metrics))
    for index, metric in enumerate(metrics):
        grid = panels[index].subgridspec(1, len(parts), width_ratios=[width for _, width in parts], wspace=0)
        axes = grid.subplots(sharey=True, squeeze=False)[0]
        column = f"{metric}_delta" if relative else metric
        for ax, (rows, _) in zip(axes, parts, strict=True):
            ax.axhline(100 * arms[column][0], color=GREY, linestyle="--", linewidth=1)
            _arms(ax, rows, metric, column, styles)
        axes[0].set_ylabel(_axis(named[metric]) if relative else f"{named[metric].words.capitalize()} (%)")
    legend_above(figure, {"Baseline": {"color": GREY, "linestyle": "--"}} | styles)
    sentences = ["Bars are 95% intervals of the change from the baseline, which hold for all arms at once."]
    sentences += (
        ["Hollow marks are arms that stopped early, on fewer problems and with no bars."] if relative else []
    )
    if plain.height:
        sentences.append("Arms with no strength setting stand in the table's order.")
    return figure, sentences


def _arms(ax: Axes, rows: pl.DataFrame, metric: str, column: str, styles: dict[str, dict[str, Any]]) -> None:
    """Arms of one strength stand a little apart, so that their bars do not hide each other."""
    graded = not rows["strength"].has_nulls()
    strength, place = pl.col("strength"), pl.col("arm").rank("dense").cast(pl.Float64)
    apart = 0.02 * (strength.max() - strength.min()) * (place - place.mean()).over("strength")
    rows = rows.with_columns(x=strength + apart if graded else pl.int_range(pl.len()), y=100 * pl.col(column))
    for (arm,), points in rows.group_by("arm", maintain_order=True):
        colour = styles[arm]["color"]
        if graded and points["x"].is_unique().all():
            ax.plot(points["x"], points["y"], color=colour, linewidth=1.2)
        ends = [
            points["y"] + 100 * (points[f"{metric}_{end}"] - points[f"{metric}_delta"])
            for end in ("low", "high")
        ]
        low, high = (
            end.clip(0, 100) if column == metric else end for end in ends
        )  # a share cannot pass those
        ax.vlines(points["x"], low.to_numpy(), high.to_numpy(), color=colour, linewidth=0.9)
        for (stopped,), marks in points.group_by("stopped", maintain_order=True):
            ax.plot(marks["x"], marks["y"], **styles[arm], markerfacecolor="white" if stopped else None)
    if graded:
        ax.set_xlabel("Strength")
    else:
        ax.set(xticks=[], xlim=(-1, rows.height), xlabel="Other\narms")


def _rows(ax: Axes, labels: Sequence[str], metric: Metric) -> None:
    ax.axvline(0, color=GREY, linewidth=0.8, zorder=1)
    ax.set_yticks(range(len(labels)), labels)
    ax.set(ylim=(len(labels) - 0.5, -0.5), xlabel=textwrap.fill(_axis(metric), 24))


def _reach(rows: pl.DataFrame) -> np.ndarray:
    """How far each interval reaches below and above its change, in points."""
    ends = rows.select(pl.col("low_simultaneous", "high_simultaneous") - pl.col("delta"))
    return 100 * np.abs(ends.to_numpy().T)


def _leading(tested: pl.DataFrame, count: int = NAMED) -> list[str]:
    """The `count` conditions that change the most in any metric, in the table's order."""
    moved = tested.group_by("condition", maintain_order=True).agg(pl.col("delta").abs().max())
    most = set(moved.sort("delta", descending=True, maintain_order=True).head(count)["condition"])
    return [name for name in moved["condition"] if name in most]


def _named_styles(tested: pl.DataFrame, named: Sequence[str]) -> dict[str, dict[str, Any]]:
    """A condition's style does not depend on which others a figure names."""
    styles = condition_styles(distinct(tested, "condition"))
    return {name: styles[name] for name in named}


def _left_out(names: Sequence[str], named: Sequence[str], others: str) -> list[str]:
    which = f"The {len(named)} of {len(names)} conditions that change the most are named. {others}"
    return [which] if len(named) < len(names) else []


def _axis(metric: Metric) -> str:
    return f"Change in {metric.words} (points)"
