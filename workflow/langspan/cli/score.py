"""`langspan score`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from langspan.cli import options
from langspan.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from langspan.cli.inputs import Loaded

FIRST_COLUMNS = (
    *("id", "language", "condition", "gold", "answer", "correct", "response_language", "faithful", "joint"),
    *("truncated", "found_by", "prose_share"),
)


@options.reads_responses
def score(
    files: options.Files,
    reading: options.Reading,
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
    from langspan.cli.inputs import load_scores
    from langspan.cli.score_text import check_text, inert, scores_text
    from langspan.readers.agreement import agreement
    from langspan.storage.export import table_format, write_table

    suffix = table_format(out) if out else None
    if check_column and reading.correct_column:
        raise InputError("--correct-column replaces the readings that --check-column checks: give only one.")
    loaded = load_scores(files, reading, [out], check_column=check_column)
    texts, scores = [], []
    for group in loaded.groups:
        texts += [f"== {inert(group.name)} (task {group.task})"] * bool(group.labels)
        texts += scores_text(group.scores, loaded.rule, group.task)
        if check_column:
            checked = agreement(group.scores, group.task, check_column)
            texts += check_text(checked, check_column)
        scores.append(checked.rows if check_column else group.scores)
    if out:
        write_table(_exported(loaded, scores, flat=suffix == ".csv"), out)
    typer.echo("\n".join(texts), nl=False)


def _exported(loaded: "Loaded", scores: list["pl.DataFrame"], flat: bool) -> "pl.DataFrame":
    """The rows of `--out`, from each group's `scores`. `flat`: a cell cannot hold a list of golds."""
    import polars as pl

    from langspan.cli.inputs import as_text
    from langspan.readers.groups import stored_name
    from langspan.scoring import SCORE_COLUMNS

    names = list(dict.fromkeys((*FIRST_COLUMNS, *SCORE_COLUMNS, "seed")))
    is_mixed = len({group.task for group in loaded.groups}) > 1
    parts = []
    for group, rows in zip(loaded.groups, scores, strict=True):
        part = rows.select(names).with_columns(task=pl.lit(group.task), rule=pl.lit(loaded.rule))
        part = part.hstack(rows.select(pl.col("^(cluster|missing|log_correct|check|check_agrees)$")))
        if is_mixed:
            part = part.with_columns(as_text(part["gold"]), as_text(part["answer"]))
        elif flat and isinstance(part.schema["gold"], pl.List):
            part = part.with_columns(as_text(part["gold"]))
        labels = {stored_name(k) if k in part.columns else k: pl.lit(v) for k, v in group.labels.items()}
        parts.append(part.with_columns(**labels))
    return pl.concat(parts, how="diagonal_relaxed")
