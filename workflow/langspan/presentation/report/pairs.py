"""Each response beside the baseline's to the same problem, in the order in which a report takes them."""

import math
from collections.abc import Mapping, Sequence

import polars as pl

from langspan.presentation.report.kinds import Kind
from langspan.statistics.panel import answered

VIEW = ["group", "baseline", "condition", "language"]

_PROBLEM = ["group", "language", "id"]


def paired(responses: pl.DataFrame, columns: Sequence[str], kinds: Mapping[str, Kind]) -> pl.DataFrame:
    """A row per pair, with `columns` of the response, the baseline's as `<column>_base`, and `is:<kind>`.

    `row` and `row_base` are row numbers. Samples of a problem pair up in the order of their seeds, and
    `sample` counts them. Where one side has fewer, its samples repeat. A problem that either side lacks
    makes no pair.
    """
    rows = (
        responses.select(*VIEW, "id", "seed", *columns)
        .with_row_index("row")
        .filter(answered(responses))
        .sort("seed", maintain_order=True)
        .with_columns(place=pl.int_range(pl.len()).over(*VIEW, "id"), samples=pl.len().over(*VIEW, "id"))
    )
    is_baseline = pl.col("condition") == pl.col("baseline")
    baseline, others = rows.filter(is_baseline).drop("baseline", "condition"), rows.filter(~is_baseline)
    return (
        others.filter(place=0)
        .select(*VIEW, "id", "samples")
        .join(baseline.filter(place=0).select(*_PROBLEM, "samples"), on=_PROBLEM, suffix="_base")
        .with_columns(sample=pl.int_ranges(pl.max_horizontal("samples", "samples_base")))
        .explode("sample")
        .with_columns(
            place=pl.col("sample") % pl.col("samples"), place_base=pl.col("sample") % pl.col("samples_base")
        )
        .join(others.drop("samples"), on=[*VIEW, "id", "place"])
        .join(
            baseline.drop("samples").rename({"place": "place_base"}),
            on=[*_PROBLEM, "place_base"],
            suffix="_base",
        )
        .with_columns(kind.holds.alias(f"is:{name}") for name, kind in kinds.items())
        .sort("row", "sample")
    )


def counted_views(pairs: pl.DataFrame, kinds: Mapping[str, Kind]) -> pl.DataFrame:
    """A row per view, which is a condition in one language, with its `problems` and `all` its pairs.

    `counts` has the pairs of each kind, and `unknown` those for which the input does not record it.
    """
    return pairs.group_by(VIEW, maintain_order=True).agg(
        problems=pl.col("id").n_unique(),
        all=pl.len(),
        counts=pl.struct(pl.col(f"is:{name}").sum().alias(name) for name in kinds),
        unknown=pl.struct(pl.col(f"is:{name}").null_count().alias(name) for name in kinds),
    )


def in_turns(pairs: pl.DataFrame, kinds: Mapping[str, Kind]) -> pl.DataFrame:
    """The pairs with every view's first before any view's second.

    A view starts with one example of each thing that a reader can ask for, such as a square of the drift
    map, the commonest first. After those, the kinds of change in correctness and fidelity take turns.
    """
    correct, faithful = (
        (pl.col(score).cast(pl.Int8) - pl.col(f"{score}_base").cast(pl.Int8)).fill_null(0)
        for score in ("correct", "faithful")
    )
    sought = [
        pl.when(~pl.col("faithful")).then("answered"),
        *(pl.when(f"is:{name}").then(pl.lit(name)) for name, kind in kinds.items() if kind.about == "change"),
        pl.when(~pl.col("faithful_base")).then("answered_base"),
        pl.when("faithful").then("answered"),
        pl.col("thought"),
        pl.col("thought_base"),
        *(pl.when(f"is:{name}").then(pl.lit(name)) for name, kind in kinds.items() if kind.about != "change"),
    ]
    numbered = pairs.with_columns(view=pl.struct(VIEW).rank("dense"), right=correct, kept=faithful)
    urgency = pl.repeat(math.inf, pairs.height, eager=True)
    for position, kind in enumerate(sought):
        examples = (
            numbered.select("view", kind=kind, urgency=urgency)
            .with_row_index()
            .drop_nulls("kind")
            .group_by("view", "kind", maintain_order=True)
            # A pair that is taken already serves again.
            .agg(pl.col("index").get(pl.col("urgency").arg_min()), pl.min("urgency"), size=pl.len())
        )
        rank = pl.col("size").rank("ordinal", descending=True).over("view")
        sooner = examples.select(pl.min_horizontal("urgency", rank * len(sought) + position)).to_series()
        urgency.scatter(examples["index"], sooner)
    ordered = numbered.with_columns(urgency=urgency).sort(
        "urgency",
        pl.int_range(pl.len()).over("view", "right", "kept"),
        (pl.col("right") == 0) & (pl.col("kept") == 0),
        maintain_order=True,
    )
    return ordered.sort(pl.int_range(pl.len()).over("view"), "row", "sample")
