"""Scoring a study's stored responses."""

from collections.abc import Callable, Mapping
from itertools import groupby
from pathlib import Path
from typing import Any

import polars as pl

from langspan.corpora import clusters
from langspan.data.languages import Language
from langspan.data.prompts import IN_PIVOT
from langspan.errors import log
from langspan.scoring import score_table
from langspan.scoring.records import FORCED
from langspan.storage import read_rows
from langspan.study.server import ServerSettings
from langspan.study.settings import Shard


def how_to_read(shard: Shard) -> dict[str, Any]:
    """What scoring needs of a generation job: its reasoning `marks`, and which prompts were `translated`."""
    translated = {}
    for name, arm in shard.compared.items():
        kind, _, pivot = str(arm.condition).partition("-")
        if "problem" in IN_PIVOT[kind]:
            translated[name] = pivot
    return {"marks": shard.model.reasoning_marks, "translated": translated}


def scored(
    shards: Mapping[Any, Mapping[str, Any]],
    corpus: pl.DataFrame,
    rule: str,
    *,
    task: str,
    languages: Mapping[str, Any],
    reader: Mapping[str, Any] | None = None,
    workers: int | None = None,
    read: Callable[[Any], pl.DataFrame] = read_rows,
) -> pl.DataFrame:
    """The scores of files of responses, in order. `shards` has each file's `how_to_read`.

    `reader` has the `server` of a chat model that settles doubts, and the `folder` of its readings.
    """
    table = {code: Language(**row) for code, row in languages.items()}
    scores = []
    for marks, paths in groupby(shards, lambda path: shards[path]["marks"]):
        files = [_with_problem(read(path), shards[path]["translated"], corpus) for path in paths]
        rows = pl.concat(files, how="diagonal_relaxed")
        own = score_table(rows, rule, task=task, languages=table, workers=workers, reasoning_marks=marks)
        scores.append(own.drop("question").hstack(rows.select(pl.col(f"^(response|{FORCED})$"))))
    rows = pl.concat(scores, how="diagonal_relaxed")
    if reader:
        from langspan.models.reader.settling import settled, settled_note  # too slow for the Snakefile
        from langspan.models.reader.stored import Reader

        # A translated question would show the reader its condition.
        before = _with_problem(rows.drop("cluster"), {}, corpus)
        after = settled(
            before, Reader(ServerSettings(**reader["server"]), Path(reader["folder"])), task, table
        )
        log.info("%s", settled_note(before, after))
        rows = after.select(rows.columns)
    return rows.drop("response", FORCED, strict=False)


def _with_problem(rows: pl.DataFrame, translated: Mapping[str, str], corpus: pl.DataFrame) -> pl.DataFrame:
    """Add each problem's `question`, in the language that the model read it in, and its `cluster`."""
    shown = pl.col("condition").replace_strict(translated, default=pl.col("language"), return_dtype=pl.String)
    problems = corpus.select("id", "question", shown="language").join(clusters(corpus), on="id")
    asked = rows.with_columns(shown=shown)
    return asked.join(problems, on=["id", "shown"], how="left", maintain_order="left").drop("shown")
