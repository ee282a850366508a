"""The columns that set a cell or condition against its baseline, the same in every table."""

from functools import partial

import polars as pl

from langspan.presentation.context import Context
from langspan.presentation.tables.layout import POINTS, Column, bounds, label, number
from langspan.presentation.verdict import read_by, sample_size
from langspan.presentation.wording import Row, p_value, percent, points
from langspan.statistics.metrics import GRADED, metrics_for
from langspan.statistics.panel import POOLED
from langspan.words import counted

INTERVAL = "Simultaneous 95% interval"
FLAG = "† Truncation differs from the baseline's by more than the study's limit."
NOTES = (
    POINTS,
    "Intervals and p come from a paired bootstrap over problems, or from an exact test where those are "
    "in clusters. An interval holds for all the cells or conditions of its run at once; the CSV also has the "
    "unadjusted one. Where no replicate reaches zero, p is given as a bound. On few problems the bootstrap "
    "finds changes too readily, so under the robust rule the exact test must agree.",
    FLAG,
)


def sample_notes(frame: pl.DataFrame) -> list[str]:
    """What any table of changes says of its sample: clusters, missing responses, and a model's reading."""
    notes = []
    if "clusters" in frame and (clustered := frame.filter(pl.col("clusters") < pl.col("problems"))).height:
        size = sample_size(*clustered["problems", "clusters"].sort("problems").row(-1))
        notes.append(f"A cluster, such as a passage's questions, is one observation: there are {size}.")
    if "missing" in frame and frame["missing"].sum():
        once = frame.filter(pl.col("missing") > 0)
        for column in {"metric", "rule"}.intersection(once.columns):  # each repeats the count
            once = once.filter(pl.col(column) == once[column][0])
        if "language" in once and POOLED in once["language"]:
            once = once.filter(language=POOLED)
        notes.append(
            f"{counted(int(once['missing'].sum()), 'missing response')}: each is left out with its partner."
        )
    for model in frame["read_by"].drop_nulls().unique(maintain_order=True) if "read_by" in frame else ():
        notes += read_by(model, graded=metrics_for(frame) is GRADED)
    return notes


def truncation(row: Row) -> str:
    """The share of responses that hit the token limit, with a dagger if it is flagged."""
    return percent(row["truncation"], 1) + ("†" if row["flagged"] else "")


def with_families(frame: pl.DataFrame, *within: str) -> pl.DataFrame:
    """Add the column `family`: the number of tests that Holm's correction took together."""
    return frame.with_columns(family=pl.col("p").count().over("metric", *within))


def measures(interval_name: str = INTERVAL, digits: int = 2) -> list[Column]:
    """The value, its change, and the one interval that readers get for that."""
    return [
        number("Value (%)", "value", partial(percent, digits=digits)),
        number("Change", "delta", partial(points, digits=digits)),
        bounds(interval_name, "low_simultaneous", "high_simultaneous", digits=digits),
    ]


def columns(context: Context) -> list[Column]:
    """A study's: the metric and its `measures`, with the bootstrap's p and the exact test's."""
    floor = 2 / context.replicates  # one replicate in a tail, two-sided
    return [
        label("Metric", "metric"),
        *measures(),
        Column("p", lambda row: p_value(row["p"], floor)),
        Column("Holm's p", lambda row: p_value(row["p_holm"], floor * row["family"])),
        *([] if context.rule == "paper" else [number("Exact, Holm's p", "p_exact", p_value)]),
        Column("Truncated (%)", truncation),
    ]
