"""`langspan score`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import polars as pl
import typer

from langspan.api.given import listed
from langspan.api.loading import load, refuse_replacing
from langspan.cli.inputs import Files, reads_responses
from langspan.cli.score_text import check_text, scores_text
from langspan.readers.agreement import agreement
from langspan.readers.options import Options
from langspan.scoring import SCORE_COLUMNS
from langspan.statistics.groups import as_text, stacked
from langspan.statistics.samples import combined
from langspan.storage.export import table_format, write_table
from langspan.terminal import inert

_FIRST = (
    *("id", "language", "condition", "gold", "answer", "correct", "response_language", "faithful", "joint"),
    *("truncated", "found_by", "prose_share"),
)
_COLUMNS = list(dict.fromkeys((*_FIRST, *SCORE_COLUMNS, "seed", "task")))  # of --out, before `rule`
_OPTIONAL = "^(cluster|missing|log_correct|check|check_agrees)$"


@reads_responses
def score(
    files: Files,
    options: Options,
    out: Annotated[
        Path | None, typer.Option(help="Write each response's score: .csv, .jsonl or .parquet.")
    ] = None,
    check_column: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Set our readings beside this column of the file's own answers or verdicts."
        ),
    ] = None,
) -> None:
    """Score responses: accuracy, fidelity, joint accuracy and truncation, per language and pooled."""
    suffix = table_format(out) if out else None
    refuse_replacing(files, options, [out])
    loaded = load(listed(files), replace(options, check_column=check_column))
    texts, exported = [], []
    for group in loaded.groups:
        rows = group.scores
        if group.labels:
            texts.append(f"== {inert(group.name)} (task {group.task})")
        by_problem, said = combined(rows, options.seeds)
        texts += [*scores_text(by_problem, loaded.rule, group.task), *(f"{note}\n" for note in said)]
        if check_column:
            checked = agreement(rows, group.task, check_column)
            texts += check_text(checked, check_column)
            rows = checked.rows
        rows = rows.select(*_COLUMNS, pl.lit(loaded.rule).alias("rule"), pl.col(_OPTIONAL))
        if suffix == ".csv" and rows.schema["gold"].is_nested():
            rows = rows.with_columns(as_text(rows["gold"]))
        exported.append(group.with_scores(rows))
    if out:
        write_table(stacked(exported), out)
    typer.echo("\n".join(texts), nl=False)
