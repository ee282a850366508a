"""Who else read the responses: a log with verdicts of its own, or a model that settled the doubts."""

from collections.abc import Sequence

import polars as pl

from langspan.statistics.metrics import Metric

RULES = "rules"  # in `read_by`: no model read the response


def columns(scores: pl.DataFrame, metric: Metric) -> dict[str, pl.Expr]:
    """The metric by the log's verdicts, or ours where it has none; whether it has one; whether it agrees."""
    if "answer" not in metric.reads or "log_correct" not in scores or scores["log_correct"].is_null().all():
        return {}
    theirs = pl.col("log_correct")
    by_log = metric.of(scores.with_columns(correct=pl.coalesce(theirs, "correct")))
    return {
        f"log/{metric.name}": pl.lit(by_log).fill_null(False),
        "log/judged": theirs.is_not_null(),
        "log/agrees": (theirs == pl.col("correct")).fill_null(False),
    }


def by_log_column(metric: Metric, names: Sequence[str]) -> str | None:
    """Which of a panel's columns has the metric by the log's verdicts, if any has."""
    name = f"log/{metric.name}"
    return name if name in names else None


def models(scores: pl.DataFrame, conditions: Sequence[str]) -> pl.Series:
    """For each condition, the models that read any of its responses or of the baseline's, which is first."""
    read: dict[str, set[str]] = {name: set() for name in conditions}
    if "read_by" in scores.columns:
        pairs = scores.select(pl.col("condition", "read_by").cast(pl.String)).unique()
        for name, model in pairs.filter(~pl.col("read_by").is_in([RULES, ""])).rows():
            read[name].add(model)
    names = [", ".join(sorted(own | read[conditions[0]])) or None for own in read.values()]
    return pl.Series("read_by", names, pl.String)
