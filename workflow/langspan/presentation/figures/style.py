"""What the figures have in common: one colour for a subspace, one dash for a probe, and one layout."""

import textwrap
from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

_COLOUR_BLIND = "#0173b2 #de8f05 #029e73 #d55e00 #cc78bc #ca9161 #fbafe4 #949494 #ece133 #56b4e9"  # seaborn's
PALETTE = _COLOUR_BLIND.split()
COLOURS = {"mean_svd": PALETTE[0], "diffpca": PALETTE[3], "activation_pca": PALETTE[2], "random": PALETTE[4]}
MARKERS = {"mean_svd": "o", "diffpca": "^", "activation_pca": "s", "random": "D"}
SHAPES = "o^sDvP<X>*hp"
Drawn = tuple[Figure, list[str]]  # a figure, and sentences for its caption

GREY = "0.45"
RC = mpl.rc_params_from_file(Path(__file__).with_name("paper.mplstyle"), use_default_template=False)
_PER_LINE = 4


def assigned(names: Sequence[str], known: Mapping[str, Any], choices: Sequence[Any]) -> dict[str, Any]:
    """A colour or marker for each name: the `known` one, or else the next of `choices` that is free."""
    free = cycle(choice for choice in choices if choice not in known.values())
    return {name: known[name] if name in known else next(free) for name in names}


def canvas(width: float, height: float) -> Figure:
    """An empty figure of this size in inches, which keeps its parts from overlapping."""
    return Figure(figsize=(width, height), layout="constrained")


def model_panels(models: Sequence[str], rows: int) -> tuple[Figure, dict[str, list[Axes]]]:
    """A column of `rows` panels for each model, all on one y scale. More than four models wrap."""
    columns = min(len(models), _PER_LINE)
    lines = -(-len(models) // columns)
    figure = canvas(max(6.0, 2.5 * columns + 0.6), (2.3 if rows > 1 else 2.7) * rows * lines + 0.5)
    axes = figure.subplots(rows * lines, columns, sharey=True, squeeze=False)
    stacks = [list(axes[rows * line : rows * (line + 1), c]) for line in range(lines) for c in range(columns)]
    for stack in stacks[len(models) :]:
        for ax in stack:
            ax.remove()
    return figure, dict(zip(models, stacks, strict=False))


def title(ax: Axes, text: str) -> None:
    ax.set_title(textwrap.fill(text, 30), fontweight="bold")


def curve(ax: Axes, rows: pl.DataFrame, x: str, y: str, **style: Any) -> None:
    if rows.height:
        line = rows.select(x, y).drop_nulls().drop_nans().sort(x, y)
        style = {"markeredgecolor": "w", "markeredgewidth": 0.75, **style}
        ax.plot(line[x], line[y], **style)


def log_ticks(ax: Axes, values: Sequence[int]) -> None:
    """A logarithmic x axis, labelled at the values that were measured."""
    ax.set_xscale("log")
    ticks = np.unique(values)
    ax.set_xticks(ticks, [str(tick) for tick in ticks])
    ax.minorticks_off()


def key(label: str, **style: Any) -> Line2D:
    """One entry of a legend."""
    return Line2D([], [], label=label, **style)


def legend(figure: Figure, keys: Sequence[Line2D], columns: int | None = None) -> None:
    columns = columns or (len(keys) if figure.get_figwidth() > 10 else 4)
    figure.legend(
        handles=keys, loc="outside upper center", ncols=columns, handlelength=2.4, columnspacing=1.4
    )


def styles_of(names: Sequence[str]) -> dict[str, dict[str, Any]]:
    """A colour and a shape for each condition."""
    looks = zip(names, cycle(PALETTE), cycle(SHAPES), strict=False)
    return {name: {"color": colour, "marker": shape, "linestyle": ""} for name, colour, shape in looks}


def legend_above(figure: Figure, styles: dict[str, dict[str, Any]]) -> None:
    """Name each style above the panels, in as many columns as fit. The figure grows to hold them."""
    labels = [short_name(name) for name in styles]
    columns = max(1, min(len(labels), int(13 * figure.get_figwidth() / (max(map(len, labels)) + 9))))
    figure.set_figheight(figure.get_figheight() + 0.2 * -(-len(labels) // columns))
    legend(figure, [key(text, **style) for text, style in zip(labels, styles.values(), strict=True)], columns)


def short_name(name: str) -> str:
    """A name on one line. A long one keeps both ends, since runs often differ only at the end."""
    name = "".join(char if char.isprintable() else " " for char in name)
    return name if len(name) <= 60 else f"{name[:28]}…{name[-28:]}"


def footnote(figure: Figure, note: str | None) -> None:
    """Print the study's note under the panels. The figure grows to hold it."""
    if lines := textwrap.wrap(note or "", int(15.5 * figure.get_figwidth())):
        figure.set_figheight(figure.get_figheight() + 0.14 * len(lines))
        figure.supxlabel("\n".join(lines), fontsize=8, color="0.3")


def blank(message: str) -> Figure:
    """What stands in for a figure that the study has no numbers for."""
    figure = canvas(6, 1)
    ax = figure.subplots()
    ax.set_axis_off()
    ax.text(0.5, 0.5, message, ha="center", va="center")
    return figure
