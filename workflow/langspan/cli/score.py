"""`langspan score`, which prints a table for each condition, and why its scores are what they are."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import polars as pl
import typer

from langspan.api.given import listed
from langspan.api.loading import load, refuse_replacing
from langspan.cli.inputs import Files, reads_responses
from langspan.readers.agreement import Agreement, agreement
from langspan.readers.options import Options
from langspan.scoring import SCORE_COLUMNS
from langspan.scoring.notes import doubts, notes
from langspan.scoring.summary import UNIDENTIFIED, summarise
from langspan.statistics.groups import as_text, stacked
from langspan.statistics.metrics import METRICS, metrics_in
from langspan.statistics.samples import combined
from langspan.storage.export import table_format, write_table
from langspan.terminal import inert, text_table

_FIRST = (
    *("id", "language", "condition", "gold", "answer", "correct", "response_language", "faithful", "joint"),
    *("truncated", "found_by", "prose_share"),
)
_COLUMNS = list(dict.fromkeys((*_FIRST, *SCORE_COLUMNS, "seed", "task")))  # of --out, before `rule`
_OPTIONAL = "^(cluster|missing|log_correct|check|check_agrees)$"
_LISTED = 4  # languages in a cell
_DIFFERENCES = 10  # that `--check-column` prints
_ENDING = 60  # characters of each of those responses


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
            texts += _check_text(checked, check_column)
            rows = checked.rows
        rows = rows.select(*_COLUMNS, pl.lit(loaded.rule).alias("rule"), pl.col(_OPTIONAL))
        if suffix == ".csv" and rows.schema["gold"].is_nested():
            rows = rows.with_columns(as_text(rows["gold"]))
        exported.append(group.with_scores(rows))
    if out:
        write_table(stacked(exported), out)
    typer.echo("\n".join(texts), nl=False)


def scores_text(scores: pl.DataFrame, rule: str, task: str) -> Iterator[str]:
    """A measure that applies to no response has no column, nor has a fault that none of them shows."""
    metrics = {m.name: m for m in metrics_in(scores, METRICS) if m.better > 0 or m.of(scores).sum()}
    table = summarise(scores, [metric.of(scores) for metric in metrics.values()])
    table = table.rename({name: metric.label.lower() for name, metric in metrics.items()})
    if not table["bare"].sum():
        table = table.drop("bare")
    if "fidelity" in metrics:
        drifted = scores.filter(~pl.col("faithful"))
        table = table.with_columns(_commonest(table, drifted, "response_language").alias("drifted to"))
    if "reasoning_fidelity" in metrics:
        elsewhere = scores.filter(pl.col("reasoning_language") != pl.col("language"))
        table = table.with_columns(_commonest(table, elsewhere, "reasoning_language").alias("reasoned in"))
    for (condition,), rows in table.group_by("condition", maintain_order=True):
        yield f"{inert(condition)} ({rule} rule, percent)"
        yield _text(rows.drop("condition"))
    sentences = [*notes(scores, rule, task), *_how_generated(scores), *doubts(scores)]
    if sentences:
        yield "".join(f"{inert(sentence)}\n" for sentence in sentences)


def _check_text(checked: Agreement, column: str) -> Iterator[str]:
    """How often each condition's readings agree with the file's column, and the first rows that differ."""
    rows = checked.rows.drop_nulls("check_agrees")
    ours, theirs, agrees = pl.col("correct"), pl.col("check_correct"), pl.col("check_agrees")
    yield f"Beside {inert(column)}, read as {'verdicts' if checked.of_verdicts else 'answers'}"
    shares = {"same answer": agrees} if checked.same_answers else {}
    shares |= {"same verdict": ours == theirs, "our accuracy": ours, "its accuracy": theirs}
    counts = {"right only by ours": ours & ~theirs, "only by its": theirs & ~ours}
    table = rows.group_by("condition", maintain_order=True).agg(
        pl.len().alias("responses"),
        *(share.mean().alias(name) for name, share in shares.items()),
        *(count.sum().alias(name) for name, count in counts.items()),
    )
    yield _text(table)
    differing = rows.filter(~agrees)
    if blank := checked.rows.height - rows.height:
        yield f"{blank:,} responses have no verdict in that column, and are left out."
    if differing.is_empty():
        yield f"All {rows.height:,} agree.\n"
        return
    yield (
        f"They agree on {rows.height - differing.height:,} of {rows.height:,} "
        f"({1 - differing.height / rows.height:.1%}). Of the {differing.height:,} others, "
        f"{differing['doubt'].count():,} are marked as doubtful; --out marks them all in `check_agrees`."
    )
    lines = [["condition", "language", "id", "gold", "ours", "its", "doubt", "the response's end"]]
    for row in differing.gather_every(math.ceil(differing.height / _DIFFERENCES)).to_dicts():
        readings = (_cell(row[name]) for name in ("gold", "answer", "check", "doubt"))
        end = " ".join((row["response"] or "").split())[-_ENDING:]
        lines.append([row["condition"], row["language"], row["id"], *readings, end])
    yield text_table(lines, left=range(8))


def _text(table: pl.DataFrame) -> str:
    """Shares are given in percent, and texts are set flush left."""
    cells = [map(_percent if column.dtype.is_float() else str, column) for column in table]
    left = [index for index, column in enumerate(table) if not column.dtype.is_numeric()]
    return text_table([table.columns, *zip(*cells, strict=True)], left)


def _cell(value: object) -> str:
    if isinstance(value, list):
        value = " | ".join(value)
    elif isinstance(value, float):
        value = f"{value:.15g}"
    text = "" if value is None else " ".join(str(value).split())
    return text if len(text) <= _ENDING // 2 else f"{text[: _ENDING // 2]}…"


def _commonest(table: pl.DataFrame, scores: pl.DataFrame, column: str) -> pl.Series:
    """For each row's condition and language, the commonest values of the scores' column, as `en 12, zh 3`."""
    cells = {}
    for key, rows in scores.group_by("condition", "language"):
        counts = Counter(rows[column].fill_null(UNIDENTIFIED).sort()).most_common()
        if len(counts) > _LISTED + 1:
            counts[_LISTED:] = [("others", sum(count for _, count in counts[_LISTED:]))]
        cells[key] = ", ".join(f"{code} {count}" for code, count in counts)
    return pl.Series([cells.get(key, "") for key in table.select("condition", "language").rows()])


def _how_generated(scores: pl.DataFrame) -> Iterator[str]:
    """Notes on samples and on stop strings, at which a harness cuts a response without logging it."""
    most = scores.group_by("condition", "language", "id").len().select(pl.col("len").max()).item()
    if most > 1:
        yield f"A problem's samples (up to {most}) are averaged first, so every problem counts once."
    if "stop_strings" in scores.columns:
        cut = scores.filter(pl.col("cause").is_in(["unclosed_reasoning", "no_reply", "empty"]))
        for (condition,), rows in cut.drop_nulls("stop_strings").group_by("condition", maintain_order=True):
            yield (
                f"{condition}: the harness may have cut the {rows.height:,} responses without a reply at one "
                f"of its stop strings: {rows['stop_strings'].mode().min()!s:.200}."
            )


def _percent(share: float | None) -> str:
    return "unknown" if share is None else f"{100 * share:.1f}"
