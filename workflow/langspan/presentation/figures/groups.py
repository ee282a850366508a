"""The figure of all groups' changes, and the list of every figure of a comparison."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from matplotlib.axes import Axes

from langspan.presentation.analysis import Grouped
from langspan.presentation.figures import Drawing, comparison, curves, files
from langspan.presentation.figures.style import (
    GREY,
    PALETTE,
    Drawn,
    blank,
    canvas,
    key,
    legend,
    short_name,
)
from langspan.presentation.tables.comparison import flag_notes, interval_name, marks
from langspan.presentation.views import distinct
from langspan.presentation.wording import Row
from langspan.statistics.metrics import metrics_for
from langspan.storage import atomic, write_text

CAPTION = ("All changes", "Each condition against the baseline of its group.")
_SHOWN: Row = {"color": PALETTE[0], "marker": "o", "markersize": 4.5}
_NOT_SHOWN: Row = {"color": GREY, "marker": "o", "markersize": 4.5, "markerfacecolor": "white"}
_AUDITED: Row = {"color": PALETTE[3], "marker": "D", "markersize": 3.5}


def every_figure(grouped: Grouped) -> Iterator[Drawing]:
    """The changes of all groups, and then each group's own figures."""
    yield Drawing("changes", *CAPTION, partial(changes, grouped))
    for part, ending in zip(grouped.parts, endings(grouped), strict=True):
        yield from curves.drawings(part.pooled, part.name, ending)
        drawers = {"languages": partial(comparison.languages, part.by_language)}
        if {"accuracy", "fidelity"} <= set(part.pooled["metric"]):
            drawers = {"trade_off": partial(comparison.trade_off, part.pooled), **drawers}
        for name, draw in drawers.items():
            title, caption = comparison.CAPTIONS[name]
            title = title.format(accuracy=metrics_for(part.pooled)["accuracy"].label)
            yield Drawing(name + ending, f"{title}: {part.name}" if part.name else title, caption, draw)


def endings(grouped: Grouped) -> list[str]:
    """What tells each group's files from the others': `-r1-mgsm`, or nothing without groups."""
    if not grouped.columns:
        return [""]
    names = [re.sub(r"\W+", "-", part.name.casefold()).strip("-")[:50] for part in grouped.parts]
    return [f"-{name}.{n}" if names.count(name) > 1 else f"-{name}" for n, name in enumerate(names, 1)]


def write_figures(drawings: Iterable[Drawing], folder: Path) -> list[str]:
    """Write each figure as PDF and PNG, and their captions to `captions.txt`. Returns the figures' names."""
    captions = {}
    for drawing in drawings:
        sentences, contents = files(drawing)
        for kind, content in contents.items():
            with atomic(folder / f"{drawing.name}.{kind}") as scratch:
                scratch.write_bytes(content)
        captions[drawing.name] = " ".join([f"{drawing.name}: {drawing.title}.", drawing.caption, *sentences])
    write_text("\n\n".join(captions.values()) + "\n", folder / "captions.txt")
    return list(captions)


def changes(grouped: Grouped) -> Drawn:
    """A panel per metric and a row per condition, under the name of its group."""
    pooled = grouped.pooled
    if pooled["p"].is_null().all():
        return blank(comparison.NOTHING), []
    labels: list[str] = []
    headings, placed = [], []
    for part in (part for part in grouped.parts if part.verdicts):
        if part.name:
            headings.append(len(labels))
            labels.append(short_name(part.name))
        for name in part.verdicts:
            rows = part.pooled.filter(condition=name).drop_nulls("p").iter_rows(named=True)
            placed += [(len(labels), row) for row in rows]
            labels.append(short_name(name))
    metrics = distinct(pooled.drop_nulls("p"), "metric")
    figure = canvas(max(6.6, 1.8 + 1.6 * len(metrics)), min(1.2 + 0.22 * len(labels), 150))
    axes = dict(zip(metrics, figure.subplots(1, len(metrics), sharey=True, squeeze=False)[0], strict=True))
    for height, row in placed:
        _change(axes[row["metric"]], height, row)
    for metric, ax in axes.items():
        ax.axvline(0, color=GREY, linewidth=0.8, zorder=1)
        ax.set_yticks(range(len(labels)), labels)
        ax.set_xlabel(textwrap.fill(f"Change in {metrics_for(pooled)[metric].words} (points)", 24))
        ax.set_ylim(len(labels) - 0.4, -0.6)
        ax.margins(x=0.12)
        for height in headings:
            ax.axhspan(height - 0.4, height + 0.4, color="0.94", linewidth=0, zorder=0.9)
    for height in headings:
        axes[metrics[0]].get_yticklabels()[height].set_fontweight("bold")
    audited = {"Audited": _AUDITED} if "delta_audited" in pooled.columns else {}
    styles = {"Significant": _SHOWN, "Not significant": _NOT_SHOWN} | audited
    legend(figure, [key(text, **style) for text, style in styles.items()])
    return figure, [f"Bars are {interval_name(pooled).lower()}s.", *flag_notes(pooled)]


def _change(ax: Axes, height: float, row: Row) -> None:
    """One change with its interval and the marks of its flags, and below it the audited one."""
    bars = [(height, "delta", "simultaneous", _SHOWN if row["shown"] else _NOT_SHOWN)]
    if row.get("delta_audited") is not None:
        bars.append((height + 0.3, "delta_audited", "audited", _AUDITED))
    for y, change, bounds, style in bars:
        ax.hlines(y, 100 * row[f"low_{bounds}"], 100 * row[f"high_{bounds}"], style["color"], linewidth=1.2)
        ax.plot(100 * row[change], y, **style)
    if flags := marks(row):
        place = (100 * row["high_simultaneous"], height)
        ax.annotate(flags, place, (4, 0), textcoords="offset points", va="center")
