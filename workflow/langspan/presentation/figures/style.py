"""What the figures have in common: one colour for a subspace, one look for a condition, and one layout."""

import math
import re
import textwrap
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import accumulate, chain, cycle
from pathlib import Path
from typing import Any

import matplotlib as mpl
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

Style = dict[str, Any]  # the properties of a line or a mark
Drawn = tuple[Figure, list[str]]  # a figure, and sentences for its caption

_COLOUR_BLIND = "#0173b2 #de8f05 #029e73 #d55e00 #cc78bc #ca9161 #fbafe4 #949494 #ece133 #56b4e9"  # seaborn's
PALETTE = _COLOUR_BLIND.split()
COLOURS = {"mean_svd": PALETTE[0], "diffpca": PALETTE[3], "activation_pca": PALETTE[2], "random": PALETTE[4]}
MARKERS = {"mean_svd": "o", "diffpca": "^", "activation_pca": "s", "random": "D"}
SHAPES = "o^sDvP<X>*hp"
GREY = "0.45"
RC = mpl.rc_params_from_file(Path(__file__).with_name("paper.mplstyle"), use_default_template=False)
ZERO: Style = {"color": GREY, "linewidth": 0.8, "zorder": 1}
BASELINE: Style = {"color": GREY, "linestyle": "--", "linewidth": 1}
NOTHING = "There is no condition besides the baseline."
_PER_LINE = 4
_STRENGTH = re.compile(r"(@|-d)-?\d[-+.\de]*$")  # or a cell's dose


def styles_of(names: Sequence[str]) -> dict[str, Style]:
    """A colour and a shape for each condition."""
    looks = zip(names, cycle(PALETTE), cycle(SHAPES), strict=False)
    return {name: {"color": colour, "marker": shape, "linestyle": ""} for name, colour, shape in looks}


def condition_styles(names: Sequence[str]) -> dict[str, Style]:
    """A colour and a shape for each condition. An arm's strengths, `arm@0.5`, differ only in size."""
    arms = {name: _STRENGTH.sub("", name) for name in names}
    looks, styles = styles_of(list(dict.fromkeys(arms.values()))), {}
    for name, arm in arms.items():
        strengths = [other for other in names if arms[other] == arm]
        styles[name] = looks[arm] | {"markersize": 4 + 5 * strengths.index(name) / len(strengths)}
    return styles


def leading(rows: pl.DataFrame, column: str, size: pl.Expr, count: int) -> list[str]:
    """The `count` values of a column whose rows have the largest `size`, in their own order."""
    sizes = rows.group_by(column, maintain_order=True).agg(size=size.round(9))
    return sizes.filter(pl.col("size").rank("ordinal", descending=True) <= count)[column].to_list()


def canvas(width: float, height: float) -> Figure:
    """An empty figure of this size in inches, which keeps its parts from overlapping."""
    return Figure(figsize=(width, height), layout="constrained")


def plane(height: float, x: str, y: str) -> tuple[Figure, Axes]:
    """One panel for the changes in two metrics, with the baseline at the origin."""
    figure = canvas(6.6, height)
    ax = figure.add_subplot(xlabel=f"Change in {x} (points)", ylabel=f"Change in {y} (points)")
    ax.axhline(0, **ZERO)
    ax.axvline(0, **ZERO)
    return figure, ax


def panels(
    names: Sequence[str], rows: int = 1, width: float = 2.5, height: float = 2.5
) -> tuple[Figure, dict[str, list[Axes]]]:
    """A column of `rows` panels under each name, all on one y scale. More than four columns wrap."""
    lines = math.ceil(len(names) / _PER_LINE)
    columns = math.ceil(len(names) / lines)
    figure = canvas(max(6.0, width * columns + 0.6), height * rows * lines + 0.3)
    axes = figure.subplots(rows * lines, columns, sharey=True, squeeze=False)
    stacks = [list(axes[rows * line : rows * (line + 1), c]) for line in range(lines) for c in range(columns)]
    for name, stack in zip(names, stacks, strict=False):
        stack[0].set_title(textwrap.fill(name, 30))
    for ax in chain.from_iterable(stacks[len(names) :]):
        ax.remove()
    return figure, dict(zip(names, stacks, strict=False))


def legend(figure: Figure, styles: Mapping[str, Style]) -> None:
    """Name each style above the panels, in as many columns as fit. The figure grows to hold them."""
    keys = [Line2D([], [], label=short_name(name), **style) for name, style in styles.items()]
    widest = sorted((len(str(key.get_label())) + 9 for key in keys), reverse=True)  # in letters, with the key
    columns = max(1, bisect_right(list(accumulate(widest)), 14 * figure.get_figwidth()))
    figure.set_figheight(figure.get_figheight() + 0.2 * math.ceil(len(keys) / columns))
    figure.legend(handles=keys, loc="outside upper center", ncols=columns)


def short_name(name: str) -> str:
    """A name on one line. A long one keeps both ends, since runs often differ only at the end."""
    name = "".join(char if char.isprintable() else " " for char in name)
    return name if len(name) <= 60 else f"{name[:28]}…{name[-28:]}"


def footnote(figure: Figure, note: str | None) -> Figure:
    """Print the study's note under the panels. The figure grows to hold it."""
    if lines := textwrap.wrap(note or "", int(15.5 * figure.get_figwidth())):
        figure.set_figheight(figure.get_figheight() + 0.14 * len(lines))
        figure.supxlabel("\n".join(lines), fontsize=8, color="0.3")
    return figure


def blank(message: str) -> Figure:
    """What stands in for a figure that the study has no numbers for."""
    figure = canvas(6, 1)
    ax = figure.subplots()
    ax.set_axis_off()
    ax.text(0.5, 0.5, message, ha="center", va="center")
    return figure
