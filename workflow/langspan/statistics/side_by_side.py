"""Each response beside the baseline's to the same problem."""

from collections.abc import Sequence

import polars as pl

from langspan.statistics.panel import answered

VIEW = ["group", "baseline", "condition", "language"]


def side_by_side(scores: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
    """A row per pair, with `columns` of the response and the baseline's as `<column>_base`.

    `row` and `row_base` are row numbers, and null for a side that lacks the problem. Samples pair up in the
    order of their seeds, and `sample` counts them. A side with fewer starts over, and is then `repeated`.
    """
    rows = scores.with_row_index("row").filter(answered(scores)).sort("seed", maintain_order=True)
    problems = rows.group_by(*VIEW, "id", maintain_order=True).agg("row")
    is_baseline = pl.col("condition") == pl.col("baseline")
    others = problems.filter(~is_baseline)
    baselines = problems.filter(is_baseline).select("group", "language", "id", row_base="row")
    wanted = others.select("group", "baseline", "condition").unique().join(baselines, on="group")
    pairs = others.join(wanted, on=[*VIEW, "id"], how="full", coalesce=True)
    samples = pl.max_horizontal(pl.col("row", "row_base").list.len())
    pairs = pairs.with_columns(sample=pl.int_ranges(samples)).explode("sample")
    for side in ("", "_base"):
        row, sample = pl.col(f"row{side}").list, pl.col("sample")
        own = rows.select("row", *columns).select(pl.all().name.suffix(side))
        pairs = pairs.with_columns(
            row.get(sample % row.len()), (sample >= row.len()).alias(f"repeated{side}")
        )
        pairs = pairs.join(own, on=f"row{side}", how="left")
    return pairs.sort("row", "row_base", "sample", "condition", nulls_last=True)
