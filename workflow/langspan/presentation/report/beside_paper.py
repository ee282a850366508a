"""The paper's numbers beside this study's, where the model and the data are the same."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from langspan.data.generation import BASELINE
from langspan.presentation import Context
from langspan.presentation.published import published
from langspan.presentation.tables import build
from langspan.presentation.tables.layout import Column, Table, label
from langspan.presentation.views import Frames, last_token, main_seed
from langspan.presentation.wording import SUBSPACES, Row, fixed

PAPER_RANK = 10
_CORPORA = {"held_out": "math", "cross_corpus": "mgsm"}
_KEY = ["model", "source", "setting", "quantity"]
_OURS = dict.fromkeys(["label", *_KEY], pl.String) | {"ours": pl.Float64}

# This study's label for the model or run, then published.csv's source, setting and quantity, in its units.
Measured = Iterator[tuple[str, str, str, str, float | None]]


class Published(NamedTuple):
    """Published numbers: those `beside` a value of ours, and the rest as `context`."""

    beside: Table
    context: Table


def _capture(frames: Frames) -> Measured:
    for row in last_token(frames["minima"]).filter(rank=PAPER_RANK).iter_rows(named=True):
        corpus = _CORPORA[row["split"]]
        for quantity in ("mean_svd", "diffpca", "layer", "depth", "pearson"):
            yield row["model"], "table4", corpus, quantity, row[quantity]
        yield row["model"], "text", f"{corpus} minimum", "activation_pca", row["activation_pca"]
    for row in last_token(frames["capture"]).iter_rows(named=True):
        setting = f"{_CORPORA[row['split']]} layer {row['layer']} rank {row['rank']}"
        yield row["model"], "text", setting, row["subspace"], row["capture"]
    for row in frames["boundary"].filter(language="all").iter_rows(named=True):
        for quantity in ("cosine", "relative_change"):
            yield row["model"], "text", "boundary", quantity, row[quantity]


def _probes(frames: Frames, context: Context) -> Measured:
    for row in build("table5", frames, context).data.filter(rank=PAPER_RANK).iter_rows(named=True):
        for subspace in SUBSPACES:
            for probe in ("frozen", "retrained"):
                yield row["model"], "table5", subspace, probe, row[f"{subspace}_{probe}"]
        for quantity in ("layer", "chance", "lowest_retrained"):
            yield row["model"], "table5", "all", quantity, row[quantity]
    for row in last_token(frames["probes"]).filter(sweep="rank").iter_rows(named=True):
        yield row["model"], "text", f"{row['subspace']} rank {row['rank']}", row["probe"], row["accuracy"]


def _grid(frames: Frames) -> Measured:
    """The cells that the paper names, whether or not they are the best ones here."""
    for row in frames["grid"].iter_rows(named=True):
        setting = "baseline"
        if row["subspace"] is not None:
            setting = f"{row['subspace']} {row['operator']} rank {row['rank']} dose {row['dose']:g}"
        yield row["model"], "table1", setting, f"{row['metric']}_pct", 100 * row["value"]
    for row in frames["grid_by_language"].filter(cell=BASELINE, metric="joint").iter_rows(named=True):
        yield row["model"], "text", f"baseline {row['language']}", "truncated_pct", 100 * row["truncation"]
    total = pl.col("count").filter(quantity="total").first().over("scope")
    for model in frames["grid"]["model"].unique():
        for row in frames["grid_counts"].with_columns(total=total).iter_rows(named=True):
            setting = f"{row['total']} {row['scope'].replace('_', ' ')}"
            yield model, "text", setting, row["quantity"], row["count"]


def _conditions(frames: Frames) -> Measured:
    prompt = pl.concat_str("condition", "pivot", separator=" ", ignore_nulls=True)
    rows = frames["conditions"].with_columns(prompt=prompt)
    for row in main_seed(rows).iter_rows(named=True):
        yield row["run"], "table6", row["prompt"], f"{row['metric']}_change", 100 * row["delta"]
        yield row["run"], "text", row["prompt"], f"{row['metric']}_pct", 100 * row["value"]
    for row in rows.filter(metric="joint").iter_rows(named=True):
        yield row["run"], "table7", row["prompt"], f"joint_pct_seed{row['seed']}", 100 * row["value"]


def _digits(row: Row) -> int:
    """As many as the paper prints."""
    quantity = row["quantity"]
    if quantity == "layer" or row["setting"].endswith("cells"):
        return 0
    if quantity in ("pearson", "random", "lowest_retrained"):
        return 4
    if quantity == "truncated_pct":
        return 1
    points = quantity in ("accuracy_change", "fidelity_change", "joint_change")
    return 2 if points or quantity == "depth" or "_pct" in quantity else 3


def _setting(published: str) -> str:
    """A setting of published.csv, with a cell under the name that it has everywhere else."""
    return re.sub(r"^(\w+) (\w+) rank (\d+) dose ([\d.]+)$", r"\1-\2-r\3-d\4", published)


def _value(header: str, name: str, *, signed: bool = False) -> Column:
    return Column(header, lambda row: fixed(row[name], _digits(row), signed=signed))


def compare(frames: Frames, context: Context) -> dict[str, Published]:
    """The paper's numbers with ours, by their source: a table's name, or `text` for the paper's prose.

    Table 2 is left out, since it prints its published numbers itself.
    """
    measured = []
    if models := context.paper_models:
        measured += [*_capture(frames), *_probes(frames, context)]
        measured += [*_grid(frames), *_conditions(frames)] if "grid" in frames else []
    known = [(name, models[name], *rest) for name, *rest in measured if name in models]
    ours = pl.DataFrame(known, _OURS, orient="row")
    rows = (
        published()
        .filter(pl.col("source") != "table2")
        .join(ours, on=_KEY, how="left", maintain_order="left_right")
        .with_columns(difference=pl.col("ours") - pl.col("value"))
    )
    about = [label("Setting", "setting", _setting), label("Quantity", "quantity")]
    theirs = _value("Published", "value")
    beside = [_value("This study", "ours"), theirs, _value("Difference", "difference", signed=True)]
    return {
        source: Published(
            Table(part.drop_nulls("ours"), [label("Model", "label"), *about, *beside]),
            Table(part.filter(pl.col("ours").is_null()), [label("Model", "model"), *about, theirs]),
        )
        for (source,), part in rows.group_by("source", maintain_order=True)
    }
