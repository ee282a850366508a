"""Figures of the grid of edits."""

from collections import Counter
from itertools import cycle

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from langspan.presentation import Context, wording
from langspan.presentation.figures import style
from langspan.presentation.figures.style import PALETTE, SHAPES, Style, blank
from langspan.presentation.views import Frames, best, cells, distinct, gathered, has_accuracy
from langspan.presentation.wording import NO_ACCURACY, Row, points, subspace_name
from langspan.statistics.bootstrap import significant
from langspan.statistics.metrics import METRICS
from langspan.words import counted

_HOLLOW: Style = {"fillstyle": "none", "markeredgewidth": 1.2, "linestyle": ""}
_NOTHING = "This study has no edited cell with an accuracy."


def _edit_name(subspace: str, operator: str) -> str:
    return f"{subspace_name(subspace)}, {wording.OPERATORS.get(operator, operator)}"


def _label_best(ax: Axes, accuracy: Row, joint: Row) -> None:
    """Labels stand in the free band above the points, in their points' order so that no lines cross."""
    winners = {"Best accuracy": accuracy, "Best joint": joint}
    if accuracy["cell"] == joint["cell"]:
        winners = {"Best accuracy and best joint": joint}
    for side, (role, cell) in enumerate(sorted(winners.items(), key=lambda pair: pair[1]["fidelity_delta"])):
        spot = (100 * cell["fidelity_delta"], 100 * cell["accuracy_delta"])
        ax.plot(*spot, "o", markersize=21, fillstyle="none", color="k")
        ax.annotate(
            f"{role} (joint change {points(cell['joint_delta'])})\n{cell['cell']}",
            spot,
            xytext=((0.015, 0.985)[side], 0.975),
            textcoords="axes fraction",
            ha=("left", "right")[side],
            va="top",
            fontsize=8,
            bbox={"facecolor": "white", "edgecolor": "0.8", "boxstyle": "round,pad=0.35"},
            arrowprops={"arrowstyle": "-", "color": "k", "linewidth": 0.7, "shrinkA": 0, "shrinkB": 11},
        )


def _spots(edited: pl.DataFrame) -> np.ndarray:
    """The cells' changes in fidelity and in accuracy, in points: (2, cells)."""
    return 100 * edited.select("fidelity_delta", "accuracy_delta").to_numpy().T


def _crowds(edited: pl.DataFrame) -> Counter[tuple[float, float]]:
    """The number of cells on each point."""
    return Counter((x, y) for x, y in np.round(_spots(edited), 6).T)


def figure3(frames: Frames, context: Context) -> Figure:
    """The cells of the grid by their changes in fidelity and in accuracy."""
    grid = frames["grid"]
    accuracy, joint = best(grid, "accuracy"), best(grid, "joint")
    if accuracy is None or joint is None:
        return blank(_NOTHING)
    edited = cells(grid).drop_nulls("subspace")
    # The paper's operators and subspaces look the same in every study.
    colours = dict(zip(dict.fromkeys([*wording.OPERATORS, *edited["operator"]]), cycle(PALETTE)))
    markers = dict(zip(dict.fromkeys([*wording.SUBSPACES, *edited["subspace"]]), cycle(SHAPES)))
    figure, ax = style.plane(4.3, "fidelity", "accuracy")
    keys = {}
    for (subspace, operator), alike in edited.group_by("subspace", "operator", maintain_order=True):
        # Cells often share a point. Hollow marks, of one size for each operator, show one inside another.
        size = 5 + 4 * distinct(edited, "operator").index(operator)
        look = {"color": colours[operator], "marker": markers[subspace], "markersize": size, **_HOLLOW}
        ax.plot(*_spots(alike), **look)
        keys[_edit_name(subspace, operator)] = look
    ax.update_datalim([(-0.5, -0.5), (0.5, 0.5)])
    ax.margins(0.07)
    ax.set_ylim(top=ax.dataLim.y1 + 0.3 * ax.dataLim.height)  # room for the labels
    _label_best(ax, accuracy.cell, joint.cell)
    for spot, count in _crowds(edited).items():
        if count > 1:
            ax.annotate(f"×{count}", spot, (9, -9), textcoords="offset points", fontsize=7, color="0.2")
    style.legend(figure, keys)
    return figure


def figure3_remarks(frames: Frames, context: Context) -> list[str]:
    """How many cells there are, how many share a point, and whether the best ones tie."""
    grid = frames["grid"]
    accuracy, joint = best(grid, "accuracy"), best(grid, "joint")
    if accuracy is None or joint is None:
        return []
    edited = cells(grid).drop_nulls("subspace")
    size = f"{edited['model'][0]}: {counted(edited.height, 'cell')}"
    if (spots := len(_crowds(edited))) < edited.height:
        size += f" on {counted(spots, 'distinct point')}; × counts those that share one"
    return [f"{size}.", *accuracy.remarks, *joint.remarks]


def _heat_map(ax: Axes, rows: pl.DataFrame, pairs: list[tuple[str, str]], by: str, reach: float) -> None:
    steps = sorted(distinct(rows, by))
    values = np.full((len(pairs), len(steps)), np.nan)
    for row in rows.iter_rows(named=True):
        line, step = pairs.index((row["subspace"], row["operator"])), steps.index(row[by])
        values[line, step] = 100 * row["delta"]
        text = points(row["delta"], 1) + ("*" if row["significant"] else "") + ("†" if row["flagged"] else "")
        colour = "white" if abs(values[line, step]) > reach / 2 else "0.15"
        ax.text(step + 0.5, line + 0.5, text, ha="center", va="center", color=colour, fontsize=8.5)
    for line, step in np.argwhere(np.isnan(values)):
        ax.text(step + 0.5, line + 0.5, "no cell", ha="center", va="center", color="0.6", fontsize=7)
    ax.pcolormesh(values, cmap="RdBu", vmin=-reach, vmax=reach, edgecolors="white")
    ax.set_xticks(np.arange(len(steps)) + 0.5, [f"{step:g}" for step in steps])
    ax.set_yticks(np.arange(len(pairs)) + 0.5, [_edit_name(*pair) for pair in pairs])
    ax.set(ylim=(len(pairs), 0), frame_on=False)
    ax.grid(visible=False)


def _mapped(grid: pl.DataFrame) -> pl.DataFrame:
    """The edited cells' changes in joint accuracy, or in fidelity where the task has no right answers."""
    return grid.filter(metric="joint" if has_accuracy(grid) else "fidelity").drop_nulls("subspace")


def figure5(frames: Frames, context: Context) -> Figure:
    """The change in joint accuracy in every cell, by rank and by dose. * Its p is under 0.05 after Holm's
    correction; by the robust rule, so is the exact test's. † Flagged for truncation.
    """
    changes = _mapped(frames["grid"])
    if changes.is_empty():
        return blank(_NOTHING)
    pairs = gathered(changes["subspace", "operator"].unique(maintain_order=True), "subspace").rows()
    placed = changes.with_columns(
        pl.col("rank").fill_null(context.reference_rank), significant=significant(context.rule)
    )
    maps = [(placed.filter(dose=1), "rank", "Rank (dose 1)")] if 1 in distinct(placed, "dose") else []
    maps += [
        (placed.filter(rank=rank), "dose", f"Dose (rank {rank})")
        for rank in distinct(placed.filter(pl.col("dose") != 1), "rank")
    ]
    widths = [rows[by].n_unique() for rows, by, _ in maps]
    reach = max(1.0, 100 * float(np.abs(changes["delta"].to_numpy()).max()))
    width = max(6.0, 2.6 + 0.75 * sum(widths), 2.6 + 1.2 * len(maps))
    figure = style.canvas(width, max(2.6, 0.9 + 0.42 * len(pairs)))
    axes = figure.subplots(1, len(maps), width_ratios=widths, sharey=True, squeeze=False)[0]
    for ax, (rows, by, label) in zip(axes, maps, strict=True):
        _heat_map(ax, rows, pairs, by, reach)
        ax.set_xlabel(label)
    metric = METRICS[changes["metric"][0]].words
    figure.colorbar(axes[0].collections[0], ax=axes, label=f"Change in {metric}\n(points)", pad=0.02)
    return figure


def figure5_remarks(frames: Frames, context: Context) -> list[str]:
    """Where the cells without a rank stand, and whether the map is of fidelity."""
    rankless = _mapped(frames["grid"]).filter(pl.col("rank").is_null())["subspace", "operator"].rows()
    mapped = [] if has_accuracy(frames["grid"]) else [NO_ACCURACY]
    placed = f"has no rank setting, and stands under rank {context.reference_rank}."
    return mapped + [f"“{_edit_name(*pair)}” {placed}" for pair in dict.fromkeys(rankless)]
