"""The figures of conditions' changes against their baseline. A docstring is a figure's caption."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from functools import partial

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from langspan.presentation.analysis import Grouped
from langspan.presentation.figures import Drawing, curves, style
from langspan.presentation.figures.style import GREY, NOTHING, PALETTE, Drawn, Style, blank, legend
from langspan.presentation.tables.comparison import flag_notes, interval_name, marks
from langspan.presentation.views import distinct
from langspan.presentation.wording import language_name
from langspan.statistics.metrics import metrics_for

NAMED = 12  # more conditions than this cannot be told apart by colour and shape
_TRADED = ("fidelity", "accuracy")
_UNNAMED: Style = {"color": "0.75", "marker": ".", "linestyle": ""}
_SHOWN: Style = {"color": PALETTE[0], "marker": "o", "markersize": 4.5, "linestyle": ""}
_NOT_SHOWN: Style = _SHOWN | {"color": GREY, "markerfacecolor": "white"}
_AUDITED: Style = _SHOWN | {"color": PALETTE[3], "marker": "D", "markersize": 3.5}


def every_figure(grouped: Grouped) -> Iterator[Drawing]:
    """The changes of all groups, and then each group's own figures."""
    yield Drawing(changes, "All changes", grouped)
    for part, ending in zip(grouped.parts, endings(grouped), strict=True):
        own, pooled = partial(Drawing, group=part.name, ending=ending), part.pooled
        if found := curves.numbered(pooled):
            yield own(curves.curves, "Along the number", pooled, found)
        if {"accuracy", "fidelity"} <= set(pooled["metric"]):
            yield own(trade_off, f"{metrics_for(pooled)['accuracy'].label} against fidelity", pooled)
        yield own(languages, "The languages one by one", part.by_language)


def endings(grouped: Grouped) -> list[str]:
    """What tells each group's files from the others': `-r1-mgsm`, or nothing without groups."""
    if not grouped.columns:
        return [""]
    names = [re.sub(r"\W+", "-", part.name.casefold()).strip("-")[:50] for part in grouped.parts]
    return [f"-{name}.{n}" if names.count(name) > 1 else f"-{name}" for n, name in enumerate(names, 1)]


def trade_off(pooled: pl.DataFrame) -> Drawn:
    """Each condition's changes against the baseline."""
    changed = pooled.drop_nulls("p").filter(pl.col("metric").is_in(_TRADED))
    tested = changed.filter(pl.len().over("condition") == len(_TRADED))
    fidelity, accuracy = (metrics_for(pooled)[name].words for name in _TRADED)
    if tested.is_empty():
        return blank(f"No condition has a change in both {accuracy} and {fidelity}."), []
    styles, left_out = _named(tested, NAMED, "The others are grey.")
    if tested.height < changed.height:
        left_out.append(f"A condition that has no change in {accuracy} is left out.")
    figure, ax = style.plane(4.2, fidelity, accuracy)
    for name in sorted(distinct(tested, "condition"), key=styles.__contains__):  # the named ones on top
        x, y = (tested.filter(condition=name, metric=metric) for metric in _TRADED)
        look = styles.get(name, _UNNAMED)
        _bars(ax, x, 100 * y["delta"], look)
        ax.vlines(100 * x["delta"], 100 * y["low_simultaneous"], 100 * y["high_simultaneous"], look["color"])
    legend(figure, styles)
    drift = f"The baseline is at zero. Up and to the left, {accuracy} was bought with drift."
    return figure, [_bars_are(pooled), drift, *left_out]


def languages(by_language: pl.DataFrame) -> Drawn:
    """Each condition's changes in each language."""
    tested = by_language.drop_nulls("p")
    if tested.is_empty():
        return blank(NOTHING), []
    styles, left_out = _named(tested, NAMED // 2, "The table has all.")
    codes = distinct(tested, "language")
    figure, axes = _forest(tested, [language_name(code) for code in codes], 0.17 + 0.09 * len(styles))
    for metric, ax in axes.items():
        for index, (name, look) in enumerate(styles.items()):
            rows, offset = tested.filter(condition=name, metric=metric), (index + 0.5) / len(styles) - 0.5
            _bars(ax, rows, [codes.index(code) + 0.8 * offset for code in rows["language"]], look)
    legend(figure, styles)
    return figure, [_bars_are(by_language), *left_out]


def changes(grouped: Grouped) -> Drawn:
    """Each condition against the baseline of its group."""
    pooled = grouped.pooled
    if pooled["p"].is_null().all():
        return blank(NOTHING), []
    labels: list[str] = []
    headings, placed = [], []
    for part in (part for part in grouped.parts if part.verdicts):
        if part.name:
            headings.append(len(labels))
            labels.append(part.name)
        for name in part.verdicts:
            placed.append(part.pooled.filter(condition=name).with_columns(height=len(labels)))
            labels.append(name)
    tested = pl.concat(placed).drop_nulls("p")
    figure, axes = _forest(tested, labels, 0.22)
    for metric, ax in axes.items():
        _changes(ax, tested.filter(metric=metric))
        for height in headings:
            ax.axhspan(height - 0.4, height + 0.4, color="0.94", linewidth=0, zorder=0.9)
    for height in headings:
        figure.axes[0].get_yticklabels()[height].set_fontweight("bold")
    audited = {"Audited": _AUDITED} if "delta_audited" in pooled else {}
    legend(figure, {"Significant": _SHOWN, "Not significant": _NOT_SHOWN} | audited)
    return figure, [_bars_are(pooled), *flag_notes(pooled)]


def _changes(ax: Axes, rows: pl.DataFrame) -> None:
    """Each change at its `height` with the marks of its flags, and below it the audited one."""
    for (shown,), alike in rows.group_by("shown", maintain_order=True):
        _bars(ax, alike, alike["height"], _SHOWN if shown else _NOT_SHOWN)
    if "delta_audited" in rows:
        ends = {"low_simultaneous": "low_audited", "high_simultaneous": "high_audited"}
        audited = rows.select("height", delta="delta_audited", **ends).drop_nulls()
        _bars(ax, audited, audited["height"] + 0.3, _AUDITED)
    for row in filter(marks, rows.iter_rows(named=True)):
        place = (100 * row["high_simultaneous"], row["height"])
        ax.annotate(marks(row), place, (4, 0), textcoords="offset points", va="center")
    ax.margins(x=0.12)


def _forest(tested: pl.DataFrame, labels: Sequence[str], inches: float) -> tuple[Figure, dict[str, Axes]]:
    """A panel for each metric, with a row of so many `inches` for each label."""
    metrics = distinct(tested, "metric")
    figure = style.canvas(max(7, 1.8 + 1.6 * len(metrics)), min(1.1 + inches * len(labels), 150))
    axes = figure.subplot_mosaic([metrics], sharey=True)
    for metric, ax in axes.items():
        ax.axvline(0, **style.ZERO)
        ax.set_xlabel(textwrap.fill(f"Change in {metrics_for(tested)[metric].words} (points)", 24))
    ax.set_yticks(range(len(labels)), map(style.short_name, labels))
    ax.set_ylim(len(labels) - 0.4, -0.6)
    return figure, axes


def _bars(ax: Axes, rows: pl.DataFrame, heights: Sequence[float] | pl.Series, look: Style) -> None:
    """Each row's change with its interval."""
    ax.hlines(heights, 100 * rows["low_simultaneous"], 100 * rows["high_simultaneous"], look["color"])
    ax.plot(100 * rows["delta"], heights, **look)


def _bars_are(table: pl.DataFrame) -> str:
    return f"Bars are {interval_name(table).lower()}s."


def _named(tested: pl.DataFrame, count: int, others: str) -> tuple[dict[str, Style], list[str]]:
    """The styles of the `count` conditions that change the most in any metric, and a word on the `others`.

    A condition's style does not depend on which others a figure names.
    """
    styles = style.condition_styles(distinct(tested, "condition"))
    named = style.leading(tested, "condition", pl.col("delta").abs().max(), count)
    which = f"The {count} of {len(styles)} conditions that change the most are named. {others}"
    return {name: styles[name] for name in named}, [which] if len(styles) > count else []
