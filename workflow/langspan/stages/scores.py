"""Scoring a study's stored responses."""

from collections.abc import Callable, Mapping
from itertools import groupby, product
from typing import Any

import polars as pl

from langspan.data.corpora import clusters
from langspan.data.languages import Language
from langspan.data.prompts import IN_PIVOT
from langspan.scoring import score_table
from langspan.storage import read_rows
from langspan.study.settings import ShardSettings


def how_to_read(settings: ShardSettings) -> dict[str, Any]:
    """What scoring needs of a generation job: its reasoning `marks`, and which prompts were `translated`."""
    translated = {}
    for (name, arm), condition in product(settings.arms.items(), settings.conditions):
        kind, _, pivot = (arm.condition or condition).partition("-")
        if "problem" in IN_PIVOT[kind]:
            translated[condition if settings.run else name] = pivot
    return {"marks": settings.model.reasoning_marks, "translated": translated}


def scored(
    shards: Mapping[Any, Mapping[str, Any]],
    corpus: pl.DataFrame,
    rule: str,
    *,
    task: str,
    languages: Mapping[str, Any],
    workers: int | None = None,
    read: Callable[[Any], pl.DataFrame] = read_rows,
) -> pl.DataFrame:
    """The scores of files of responses, in order. `shards` has each file's `how_to_read`."""
    table = {code: Language(**row) for code, row in languages.items()}
    scores = []
    for marks, paths in groupby(shards, lambda path: shards[path]["marks"]):
        files = [_with_problem(read(path), shards[path]["translated"], corpus) for path in paths]
        rows = pl.concat(files, how="diagonal_relaxed")
        own = score_table(rows, rule, task=task, languages=table, workers=workers, reasoning_marks=marks)
        scores.append(own.drop("question"))
    return pl.concat(scores, how="diagonal_relaxed")


def _with_problem(rows: pl.DataFrame, translated: Mapping[str, str], corpus: pl.DataFrame) -> pl.DataFrame:
    """Add each problem's `question`, in the language that the model read it in, and its `cluster`."""
    shown = pl.col("condition").replace_strict(translated, default=pl.col("language"), return_dtype=pl.String)
    problems = corpus.select("id", "question", shown="language").join(clusters(corpus), on="id")
    asked = rows.with_columns(shown=shown)
    return asked.join(problems, on=["id", "shown"], how="left", maintain_order="left").drop("shown")
