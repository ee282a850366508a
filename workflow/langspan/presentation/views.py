"""Selections from a study's statistics that several outputs share, so that they cannot disagree."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import polars as pl

from langspan.presentation.wording import METRICS, Row
from langspan.statistics import metrics
from langspan.statistics.panel import TIE
from langspan.statistics.splitting import best_cells
from langspan.words import counted

Frames = Mapping[str, pl.DataFrame]


def distinct(frame: pl.DataFrame, column: str) -> list[Any]:
    """A column's values in the order of their first appearance, which is the config's."""
    return frame[column].drop_nulls().unique(maintain_order=True).to_list()


def gathered(frame: pl.DataFrame, *columns: str) -> pl.DataFrame:
    """Rows with the same first column together, within those the same second one, and so on.

    Groups come in the order of their first appearance, and keep their own order.
    """
    firsts = [pl.min("_row").over(columns[: depth + 1]) for depth in range(len(columns))]
    return frame.with_row_index("_row").sort(*firsts, "_row").drop("_row")


def last_token(frame: pl.DataFrame) -> pl.DataFrame:
    """The rows measured where the paper measures."""
    return frame.filter(position="last").drop("position")


def named_prompts(conditions: pl.DataFrame) -> pl.DataFrame:
    """Add the names under which responses are kept: `group` (the run and seed) and `prompt` (`switch-en`)."""
    return conditions.with_columns(
        group=pl.format("{}, seed {}", "run", "seed"),
        prompt=pl.concat_str("condition", "pivot", separator="-", ignore_nulls=True),
    )


def main_seed(conditions: pl.DataFrame) -> pl.DataFrame:
    """The rows of each run's first seed, which the paper's tables show."""
    return conditions.filter(pl.col("seed") == pl.col("seed").first().over("run"))


def by_metric(grid: pl.DataFrame, column: str) -> pl.DataFrame:
    """A row per `cell`, with one of the grid's columns for each metric, such as `accuracy_delta`."""
    wide = grid.pivot("metric", list(METRICS), index="cell", values=column)
    return wide.rename({metric: f"{metric}_{column}" for metric in METRICS})


def cells(grid: pl.DataFrame) -> pl.DataFrame:
    """A row per cell, the baseline too: `accuracy`, `accuracy_delta`, and so for the other metrics."""
    settings = ["model", "cell", "subspace", "operator", "rank", "dose"]
    values = grid.pivot("metric", list(METRICS), index=settings, values="value")
    return values.join(by_metric(grid, "delta"), on="cell", maintain_order="left")


class Best(NamedTuple):
    """The edited cell with the highest value of a metric: the first of those `tied`, in the grid's order."""

    cell: Row
    tied: list[str]
    remarks: list[str]  # what a reader must know before calling this cell the best


def best(grid: pl.DataFrame, metric: str) -> Best | None:
    """The best edited cell by a metric; None if there is no edited cell, or the task lacks the metric."""
    tied = cells(grid).filter(pl.col("cell").is_in(best_cells(grid, metric)))
    if tied.is_empty():
        return None
    cell, name = tied.row(0, named=True), metrics.METRICS[metric].words
    remarks = [f"No cell exceeds the baseline in {name}."] if cell[f"{metric}_delta"] <= TIE else []
    if tied.height > 1:
        ties = f"{counted(tied.height, 'cell')} tie for best {name}"
        remarks.append(f"{ties}; the first in the grid's order is taken ({cell['cell']}).")
    return Best(cell, tied["cell"].to_list(), remarks)


def has_accuracy(grid: pl.DataFrame) -> bool:
    """Whether the task has right answers. One without is measured in fidelity alone."""
    return "accuracy" in grid["metric"]


def full_removal(probes: pl.DataFrame, rank: int) -> pl.DataFrame:
    """One row per model, subspace and probe at the designated layer. Several sweeps pass through it."""
    rows = last_token(probes).filter("designated", rank=rank, strength=1)
    return rows.unique(["model", "subspace", "probe"], keep="first", maintain_order=True)
