"""The figure of where in their reasoning and their replies responses first leave the language asked."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from langspan.presentation.figures import Drawing
from langspan.presentation.figures.comparison import condition_styles
from langspan.presentation.figures.style import GREY, Drawn, blank, canvas, legend_above
from langspan.presentation.views import distinct
from langspan.presentation.wording import language_name
from langspan.scoring.summary import POOLED
from langspan.statistics.shares import weighted
from langspan.statistics.switches import PARTS, Switches

_TITLE = "Where responses switch language"
_CAPTION = (
    "The share of texts that have had a word in another language, from the start of their prose to its end. "
    "A line that starts high means texts that begin in another language, and one that climbs means texts "
    "that switch on the way."
)
_LANGUAGES, _CONDITIONS, _COLUMNS = 11, 6, 4  # the most that are drawn
_STEPS, _GAP = np.linspace(0, 1, 101), 0.15


def drawing(
    found: Switches, group: str, baseline: str, ending: str = "", labels: Mapping[str, str] | None = None
) -> Drawing:
    """One group's figure. Among several it has an `ending` to its name. `labels` rename conditions."""
    short = dict(labels or {})

    def draw() -> Drawn:
        places = found.places.filter(pl.col("group") == group).with_columns(
            pl.col("condition").replace(short)
        )
        others = distinct(found.counted.filter(pl.col("condition") != baseline), "condition")
        looks = condition_styles([short.get(name, name) for name in others])
        return switches(places, short.get(baseline, baseline), looks)

    title = f"{_TITLE}: {group}" if ending else _TITLE
    return Drawing(f"switches{ending}", title, " ".join([_CAPTION, *found.remarks]), draw)


def switches(places: pl.DataFrame, baseline: str, looks: Mapping[str, dict[str, Any]]) -> Drawn:
    """A panel per language and a line per condition, from one group's `Switches.places`."""
    if places.is_empty():
        return blank("No response has prose whose language can be told."), []
    rows = weighted(places, "part").with_columns(left=pl.col("first").is_not_null() * pl.col("weight"))
    codes = distinct(places, "language")
    names = [name for name in distinct(places, "condition") if name != baseline]
    shown = _most(rows.group_by("language").agg(pl.sum("left")), codes, _LANGUAGES)
    named = _most(_moved(rows.filter(language=POOLED), baseline), names, _CONDITIONS)
    panels = [POOLED, *shown] if len(codes) > 1 else shown
    styles = {baseline: {"color": GREY, "linestyle": "--", "zorder": 3}} | {
        name: looks[name] | {"linestyle": "-", "markevery": (10 + 4 * place, 50)}
        for place, name in enumerate(named)
    }
    parts = [part for part in PARTS if part in places["part"]]
    lines = math.ceil(len(panels) / _COLUMNS)
    columns = math.ceil(len(panels) / lines)
    figure = canvas(7.6, 0.3 + (1.5 if lines > 1 else 2.2) * lines)
    axes = figure.subplots(lines, columns, sharey=True, squeeze=False).ravel()
    for ax, code in zip(axes, panels, strict=False):
        ax.set_title("All languages" if code == POOLED else language_name(code), fontweight="bold")
        _panel(ax, rows.filter(language=code), parts, styles)
    for ax in axes[len(panels) :]:
        ax.remove()
    figure.supylabel("Switched by here (%)", fontsize="medium")
    legend_above(figure, styles)
    left_out = {
        f"The {len(shown)} of {len(codes)} languages that are left most often are drawn.": shown != codes,
        f"The {len(named)} of {len(names)} conditions that change it the most are drawn.": named != names,
    }
    return figure, [sentence for sentence, holds in left_out.items() if holds]


def _panel(ax: Axes, rows: pl.DataFrame, parts: list[str], styles: dict[str, dict[str, Any]]) -> None:
    starts = [place * (1 + _GAP) for place in range(len(parts))]
    for start, part in zip(starts, parts, strict=True):
        ax.axvspan(start, start + 1, color="0.96", zorder=0)
        for name, style in styles.items():
            if (texts := rows.filter(part=part, condition=name)).height:
                switched = texts["first"].fill_null(np.inf).to_numpy() <= _STEPS[:, None]
                ax.plot(start + _STEPS, 100 * (switched @ texts["weight"].to_numpy()), **style)
    ax.set_xticks([start + 0.5 for start in starts], [f"{part} →" for part in parts])
    ax.grid(False, axis="x")
    ax.set(xlim=(-0.05, starts[-1] + 1.05), ylim=(-4, 104), yticks=[0, 25, 50, 75, 100])


def _moved(rows: pl.DataFrame, baseline: str) -> pl.DataFrame:
    """How far each condition's share of texts that switch lies from the baseline's."""
    shares = rows.group_by("condition", "part").agg(pl.sum("left"))
    before = pl.col("left").filter(condition=baseline).sum().over("part")
    return shares.with_columns((pl.col("left") - before).abs()).group_by("condition").agg(pl.sum("left"))


def _most(sizes: pl.DataFrame, names: list[str], count: int) -> list[str]:
    """The `count` of the names with the largest sizes, in their own order."""
    size = dict(sizes.rows())
    most = sorted(names, key=lambda name: -round(size[name], 9))[:count]
    return [name for name in names if name in most]
