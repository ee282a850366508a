"""The figure of where in their reasoning and their replies responses first leave the language asked."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from langspan.presentation.figures import Drawing, style
from langspan.presentation.figures.style import BASELINE, Drawn, Style, leading
from langspan.presentation.views import distinct
from langspan.presentation.wording import language_name
from langspan.statistics.panel import POOLED
from langspan.statistics.shares import weighted
from langspan.statistics.switches import PARTS, Switches

_LANGUAGES, _CONDITIONS = 11, 6  # the most that are drawn
_STEPS, _GAP = np.linspace(0, 1, 101), 0.15


def drawing(
    found: Switches, group: str, baseline: str, ending: str = "", labels: Mapping[str, str] | None = None
) -> Drawing:
    """One group's figure. Among several it has an `ending` to its name. `labels` rename conditions."""
    data = found, group, baseline, labels or {}
    return Drawing(switches, "Where responses switch language", *data, group=group, ending=ending)


def switches(found: Switches, group: str, baseline: str, labels: Mapping[str, str]) -> Drawn:
    """The share of texts that have had a word in another language, from the start of their prose to its end.
    A line that starts high means texts that begin in another language, and one that climbs means texts that
    switch on the way.
    """
    places = found.places.filter(group=group)
    if places.is_empty():
        return style.blank("No response has prose whose language can be told."), found.remarks
    rows = weighted(places, "part").with_columns(left=pl.col("first").is_not_null() * pl.col("weight"))
    codes, moved = distinct(places, "language"), _moved(rows.filter(language=POOLED), baseline)
    shown = leading(rows.remove(language=POOLED), "language", pl.sum("left"), _LANGUAGES)
    named = leading(moved, "condition", pl.sum("left"), _CONDITIONS)
    others = distinct(found.counted.remove(condition=baseline), "condition")
    looks = style.condition_styles([labels.get(name, name) for name in others])
    styles = {baseline: BASELINE | {"zorder": 3}}
    for place, name in enumerate(named):
        styles[name] = looks[labels.get(name, name)] | {"linestyle": "-", "markevery": (10 + 4 * place, 50)}
    drawn = [POOLED, *shown] if len(codes) > 1 else shown
    parts = [part for part in PARTS if part in places["part"]]
    figure, axes = style.panels(drawn, width=1.75, height=1.5 if len(drawn) > 4 else 2.2)
    for code, (ax,) in axes.items():
        ax.set_title("All languages" if code == POOLED else language_name(code))
        _panel(ax, rows.filter(language=code), parts, styles)
    figure.supylabel("Switched by here (%)", fontsize="medium")
    style.legend(figure, {labels.get(name, name): look for name, look in styles.items()})
    sentences = [*found.remarks]
    if len(codes) > len(shown):
        sentences.append(f"The {len(shown)} of {len(codes)} languages that are left most often are drawn.")
    if (conditions := moved["condition"].n_unique()) > len(named):
        sentences.append(f"The {len(named)} of {conditions} conditions that change it the most are drawn.")
    return figure, sentences


def _panel(ax: Axes, rows: pl.DataFrame, parts: list[str], styles: dict[str, Style]) -> None:
    starts = [place * (1 + _GAP) for place in range(len(parts))]
    for start, part in zip(starts, parts, strict=True):
        ax.axvspan(start, start + 1, color="0.96", zorder=0)
        for name, look in styles.items():
            if (texts := rows.filter(part=part, condition=name)).height:
                switched = texts["first"].fill_null(np.inf).to_numpy() <= _STEPS[:, None]
                ax.plot(start + _STEPS, 100 * (switched @ texts["weight"].to_numpy()), **look)
    ax.set_xticks([start + 0.5 for start in starts], [f"{part} →" for part in parts])
    ax.grid(False, axis="x")
    ax.set(xlim=(-0.05, starts[-1] + 1.05), ylim=(-4, 104), yticks=[0, 25, 50, 75, 100])


def _moved(rows: pl.DataFrame, baseline: str) -> pl.DataFrame:
    """How far each other condition's share of texts that switch lies from the baseline's, in each part."""
    shares = rows.group_by("condition", "part", maintain_order=True).agg(pl.sum("left"))
    before = pl.col("left").filter(condition=baseline).sum().over("part")
    return shares.with_columns((pl.col("left") - before).abs()).remove(condition=baseline)
