"""The registry of metrics: what can be measured in a scored response, and so compared and chosen by.

A new metric is one entry of `METRICS`. Commands, tests, tables and pages find it there by its name.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

from langspan.errors import InputError
from langspan.scoring.grades import JOINT, is_graded


@dataclass(frozen=True, eq=False)
class Metric:
    """A number from 0 to 1 for each response, whose mean is reported."""

    name: str  # in options, configs and the column `metric`
    label: str  # heads a column
    words: str  # in a sentence
    meaning: str  # completes "Fidelity is ..."
    value: pl.Expr  # of the scores' columns; null for a response that lacks the metric
    reads: tuple[Literal["answer", "language"], ...] = ()  # the readings whose doubt bears on it
    needs: str | None = None  # what a response must have to be measured; None if every response is
    share: bool = False  # a response's value can lie between 0 and 1, and is not just yes or no
    better: Literal[1, -1] = 1  # the sign of a change for the better

    @property
    def combined(self) -> str:
        """The column in which `samples.combined` gives each response the value of its whole problem."""
        return f"{self.name}/combined"

    def of(self, scores: pl.DataFrame) -> pl.Series:
        """Each response's value. All are null if the scores lack a column that the metric is made of."""
        if self.combined in scores.columns:
            return scores[self.combined].alias(self.name)
        if set(self.value.meta.root_names()) <= set(scores.columns):
            return scores.select(self.value.alias(self.name)).to_series()
        return pl.Series(self.name, dtype=pl.Boolean).clear(scores.height)


METRICS = {
    metric.name: metric
    for metric in (
        Metric(
            "accuracy",
            "Accuracy",
            "accuracy",
            "the share of responses with the right answer, in any language",
            pl.col("correct"),
            reads=("answer",),
        ),
        Metric(
            "fidelity",
            "Fidelity",
            "fidelity",
            "the share of responses in the language asked",
            pl.col("faithful"),
            reads=("language",),
        ),
        Metric(
            "joint",
            "Joint",
            "joint accuracy",
            "the share of responses that are both correct and in the language asked",
            pl.when(pl.col("correct").is_not_null() & pl.col("faithful").is_not_null()).then(
                pl.col("correct") & pl.col("faithful")
            ),
            reads=("answer", "language"),
        ),
        Metric(
            "reasoning_fidelity",
            "Reasoning fidelity",
            "reasoning fidelity",
            "the share of responses with reasoning that reason in the language asked",
            pl.col("reasoning_language").cast(pl.String) == pl.col("language").cast(pl.String),
            needs="reasoning",
        ),
        Metric(
            "lines",
            "Line pass",
            "the line pass rate",
            "the share of responses whose every line is in the language asked",
            pl.col("lines_faithful"),
            reads=("language",),
            needs="a line long enough to judge",
        ),
        Metric(
            "words",
            "Word pass",
            "the word pass rate",
            "the share of responses that pass by line and have no stray word of another language",
            pl.col("words_faithful"),
            reads=("language",),
            needs="passing lines that can be judged by word",
        ),
        Metric(
            "prose_share",
            "Prose share",
            "the prose share",
            "the share of a reply's prose that is in the language asked",
            pl.col("prose_share"),
            reads=("language",),
            needs="prose",
            share=True,
        ),
        Metric(
            "looping",
            "Looping",
            "looping",
            "the share of responses that are stuck in repetition",
            pl.col("looping"),
            needs="text that was checked for loops",
            better=-1,
        ),
    )
}
DEFAULT = ("accuracy", "fidelity", "joint")  # the paper's, which are compared unless others are named
# Graded answers keep the metrics' names, and change their words.
GRADED = METRICS | {
    "accuracy": Metric(
        "accuracy",
        "Grade",
        "grade",
        "the mean of the responses' grades, from 0 (worst) to 100 (best), in any language",
        pl.col("correct"),
        needs="a grade",
        share=True,
    ),
    "joint": Metric(
        "joint",
        "Joint grade",
        "joint grade",
        "the mean grade with 0 for each response that is not in the language asked",
        JOINT,
        reads=("language",),
        needs="a grade",
        share=True,
    ),
}


def metric_of(row: Mapping[str, Any]) -> Metric:
    """The metric of a row of results."""
    return (GRADED if row.get("graded") else METRICS)[row["metric"]]


def metrics_for(rows: pl.DataFrame) -> dict[str, Metric]:
    """The metrics by name, as fits these scores or this table of results."""
    graded = rows["graded"].any() if "graded" in rows and "correct" not in rows else is_graded(rows)
    return GRADED if graded else METRICS


def metric_named(name: str) -> Metric:
    """The metric of this name, or a message that lists those there are."""
    if name not in METRICS:
        raise InputError(f"There is no metric {name!r:.40}. The metrics are {', '.join(METRICS)}.")
    return METRICS[name]


def metrics_in(scores: pl.DataFrame, names: Iterable[str] = DEFAULT) -> list[Metric]:
    """Those of the named metrics that some response has. Without gold answers, none has an accuracy."""
    fitting = metrics_for(scores)
    metrics = (fitting[metric_named(name).name] for name in dict.fromkeys(names))
    return [metric for metric in metrics if metric.of(scores).is_not_null().any()]
