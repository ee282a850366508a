"""From scores to the values of a metric."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

import polars as pl

from langspan.data.languages import Language, language_code
from langspan.readers.source import USUAL
from langspan.scoring import Score
from langspan.scoring.rules import language_rows, scorer_for
from langspan.statistics.metrics import Metric

USUAL_COLUMNS = {  # where a data set's record has these
    "language": ("language", *USUAL["language"]),
    "gold": ("gold", *USUAL["gold"], "answer", "answers", "solution"),
}


def values_of(
    metric: Metric,
    scores: Sequence[Score],
    asked: Sequence[str],
    task: str,
    languages: Mapping[str, Language] | None = None,
) -> list[float | None]:
    """Each response's value, or None where it lacks the metric. `asked` are the languages asked.

    A language that the identifier lacks is refused, since another tool's figure has no place for a doubt.
    """
    scorer = scorer_for("robust", task, language_rows(languages), None)
    rows = pl.DataFrame([asdict(score) for score in scores], schema=scorer.task.score_schema)
    codes = [scorer.scripts.identifiable(language_code(name, languages)) for name in asked]
    return metric.of(rows.with_columns(language=pl.Series(codes, dtype=pl.String))).cast(pl.Float64).to_list()
