"""Figures of the grid of edits."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from langspan.presentation.context import Context
from langspan.presentation.figures.style import (
    GREY,
    MARKERS,
    PALETTE,
    SHAPES,
    assigned,
    blank,
    canvas,
    key,
    legend,
)
from langspan.presentation.views import Frames, best, cells, distinct, has_accuracy
from langspan.presentation.wording import NO_ACCURACY, Row, operator_name, points, subspace_name
from langspan.statistics.bootstrap import significant
from langspan.statistics.metrics import METRICS
from langspan.words import counted

_COLOURS = {"projection": PALETTE[0], "oblique": PALETTE[1], "wiener": PALETTE[2]}
_HOLLOW: dict[str, Any] = {"fillstyle": "none", "markeredgewidth": 1.2, "linestyle": ""}
_NOTHING = "This study has no edited cell with an accuracy."


def _limits(values: np.ndarray, headroom: float) -> tuple[float, float]:
    """Limits that hold the values and zero, with `headroom` of their span free at the top."""
    low, high = min(values.min(), 0), max(values.max(), 0)
    if high - low < 1:
        low, high = low - 0.5, high + 0.5
    return low - 0.07 * (high - low), high + headroom * (high - low)


def _label_best(ax: Axes, winners: Sequence[tuple[str, Row]]) -> None:
    """Labels stand in the free band above the points, in their points' order so that no lines cross."""
    ordered = sorted(winners, key=lambda winner: winner[1]["fidelity_delta"])
    for side, (role, cell) in zip((0, 1) if len(ordered) > 1 else (0,), ordered, strict=True):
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


def _shared_spots(edited: pl.DataFrame) -> list[tuple[tuple[float, float], int]]:
    """The points that several cells stand on, with their number."""
    spots = Counter((x, y) for x, y in np.round(_spots(edited), 6).T)
    return [(spot, count) for spot, count in spots.items() if count > 1]


def figure3(frames: Frames, context: Context) -> Figure:
    """The cells of the grid by their changes in fidelity and in accuracy."""
    grid = frames["grid"]
    accuracy, joint = best(grid, "accuracy"), best(grid, "joint")
    if accuracy is None or joint is None:
        return blank(_NOTHING)
    edited = cells(grid).drop_nulls("subspace")
    x, y = _spots(edited)
    colours = assigned(distinct(edited, "operator"), _COLOURS, PALETTE)
    markers = assigned(distinct(edited, "subspace"), MARKERS, list(SHAPES))
    figure = canvas(6.6, 4.6)
    ax = figure.subplots()
    ax.axhline(0, color=GREY, linewidth=0.8, zorder=1)
    ax.axvline(0, color=GREY, linewidth=0.8, zorder=1)
    # Cells often share a point. Hollow marks, of one size for each operator, show one inside another.
    sizes = {name: 5 + 4 * place for place, name in enumerate(colours)}
    for (operator, subspace), alike in edited.group_by("operator", "subspace", maintain_order=True):
        look = {"color": colours[operator], "marker": markers[subspace], "markersize": sizes[operator]}
        ax.plot(*_spots(alike), **look, **_HOLLOW)
    ax.set(xlim=_limits(x, 0.07), ylim=_limits(y, 0.3))
    ax.set(xlabel="Change in fidelity (points)", ylabel="Change in accuracy (points)")
    if accuracy.cell["cell"] == joint.cell["cell"]:
        _label_best(ax, [("Best accuracy and best joint", accuracy.cell)])
    else:
        _label_best(ax, [("Best accuracy", accuracy.cell), ("Best joint", joint.cell)])
    for spot, count in _shared_spots(edited):
        ax.annotate(f"×{count}", spot, xytext=(9, -9), textcoords="offset points", fontsize=7, color="0.2")
    keys = [
        key(operator_name(name).capitalize(), color=colour, marker="o", markersize=sizes[name], **_HOLLOW)
        for name, colour in colours.items()
    ]
    keys += [key(subspace_name(name), color="0.3", marker=m, **_HOLLOW) for name, m in markers.items()]
    legend(figure, keys, min(len(keys), 5))
    return figure


def figure3_remarks(frames: Frames, context: Context) -> list[str]:
    """How many cells there are, how many share a point, and whether the best ones tie."""
    grid = frames["grid"]
    accuracy, joint = best(grid, "accuracy"), best(grid, "joint")
    if accuracy is None or joint is None:
        return []
    edited = cells(grid).drop_nulls("subspace")
    spots = edited.height - sum(count - 1 for _, count in _shared_spots(edited))
    size = f"{edited['model'][0]}: {counted(edited.height, 'cell')}"
    if spots < edited.height:
        size += f" on {counted(spots, 'distinct point')}; × counts those that share one"
    return [f"{size}.", *accuracy.remarks, *joint.remarks]


def _heat_map(ax: Axes, rows: pl.DataFrame, pairs: list[tuple[str, str]], by: str, reach: float) -> None:
    steps = sorted(distinct(rows, by))
    values = np.full((len(pairs), len(steps)), np.nan)
    texts = np.full(values.shape, "", dtype=object)
    for row in rows.iter_rows(named=True):
        place = pairs.index((row["subspace"], row["operator"])), steps.index(row[by])
        values[place] = 100 * row["delta"]
        star, dagger = "*" if row["significant"] else "", "†" if row["flagged"] else ""
        texts[place] = points(row["delta"], 1) + star + dagger
    sns.heatmap(
        values,
        annot=texts,
        fmt="",
        annot_kws={"fontsize": 8.5},
        cmap="RdBu",
        vmin=-reach,
        vmax=reach,
        cbar=False,
        linewidths=1,
        xticklabels=[f"{step:g}" for step in steps],
        yticklabels=[f"{subspace_name(subspace)}, {operator_name(operator)}" for subspace, operator in pairs],
        ax=ax,
    )
    ax.grid(visible=False)
    ax.tick_params(axis="y", rotation=0)
    for line, step in np.argwhere(np.isnan(values)):
        ax.text(step + 0.5, line + 0.5, "no cell", ha="center", va="center", color="0.6", fontsize=7)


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
    pairs = [
        (s, o)
        for s in distinct(changes, "subspace")
        for o in distinct(changes.filter(subspace=s), "operator")
    ]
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
    figure = canvas(
        max(6.0, 2.6 + 0.75 * sum(widths), 2.6 + 1.2 * len(maps)), max(2.6, 0.9 + 0.42 * len(pairs))
    )
    axes = figure.subplots(1, len(maps), width_ratios=widths, sharey=True, squeeze=False)[0]
    for ax, (rows, by, label) in zip(axes, maps, strict=True):
        _heat_map(ax, rows, pairs, by, reach)
        ax.set_xlabel(label)
    metric = METRICS[changes["metric"][0]].words
    figure.colorbar(axes[0].collections[0], ax=axes, label=f"Change in {metric}\n(points)", pad=0.02)
    return figure


def figure5_remarks(frames: Frames, context: Context) -> list[str]:
    """Where the cells without a rank stand, and whether the map is of fidelity."""
    rankless = _mapped(frames["grid"]).filter(pl.col("rank").is_null())
    mapped = [] if has_accuracy(frames["grid"]) else [NO_ACCURACY]
    return mapped + [
        f"{subspace_name(subspace)} with {operator_name(operator)} has no rank setting, and stands under "
        f"rank {context.reference_rank}."
        for subspace, operator in rankless.select("subspace", "operator").unique(maintain_order=True).rows()
    ]
