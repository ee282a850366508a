"""What `langspan score` prints: a table for each condition, and why its scores are what they are."""

from collections import Counter
from collections.abc import Iterator, Sequence

import polars as pl

from langspan.readers.agreement import Agreement
from langspan.scoring.notes import doubts, notes
from langspan.scoring.summary import UNIDENTIFIED, summarise
from langspan.statistics.metrics import METRICS, metrics_in

_LISTED = 4  # languages in a cell
_DIFFERENCES = 10  # that `--check-column` prints
_ENDING = 60  # characters of each of those responses


def scores_text(scores: pl.DataFrame, rule: str, task: str) -> Iterator[str]:
    """A measure that applies to no response has no column, nor has a fault that none of them shows."""
    metrics = [m for m in metrics_in(scores, METRICS) if m.better > 0 or m.of(scores).sum()]
    summary = summarise(scores, [metric.of(scores) for metric in metrics])
    rates = {metric.name: metric.label.lower() for metric in metrics}
    rates |= {name: name for name in ("bare", "truncation") if name != "bare" or summary[name].sum()}
    others = {}
    if "fidelity" in rates:
        others["drifted to"] = _counts(scores.filter(~pl.col("faithful")), "response_language")
    if "reasoning_fidelity" in rates:
        elsewhere = scores.filter(pl.col("reasoning_language") != pl.col("language"))
        others["reasoned in"] = _counts(elsewhere, "reasoning_language")
    header = ["language", "responses", *rates.values(), *others]
    for (condition,), rows in summary.group_by("condition", maintain_order=True):
        yield f"{inert(condition)} ({rule} rule, percent)"
        lines = [
            [
                row["language"],
                str(row["responses"]),
                *(_percent(row[name]) for name in rates),
                *(counts.get((condition, row["language"]), "") for counts in others.values()),
            ]
            for row in rows.iter_rows(named=True)
        ]
        yield text_table(header, lines, left=(0, *range(2 + len(rates), len(header))))
    if sentences := [*notes(scores, rule, task), *_samples(scores), *_stop_strings(scores), *doubts(scores)]:
        yield "".join(f"{inert(sentence)}\n" for sentence in sentences)


def check_text(checked: Agreement, column: str) -> Iterator[str]:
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
    cells = [
        [_percent(v) if k in shares else str(v) for k, v in row.items()] for row in table.rows(named=True)
    ]
    yield text_table(table.columns, cells, left=(0,))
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
    spread = differing.gather_every(-(-differing.height // _DIFFERENCES))
    yield text_table(
        ["condition", "language", "id", "gold", "ours", "its", "doubt", "the response's end"],
        [
            [
                *(row[name] for name in ("condition", "language", "id")),
                *(_cell(row[name]) for name in ("gold", "answer", "check", "doubt")),
                " ".join((row["response"] or "").split())[-_ENDING:],
            ]
            for row in spread.rows(named=True)
        ],
        left=range(8),
    )


def _cell(value: object) -> str:
    if isinstance(value, list):
        value = " | ".join(value)
    elif isinstance(value, float):
        value = f"{value:.15g}"
    text = "" if value is None else " ".join(str(value).split())
    return text if len(text) <= _ENDING // 2 else f"{text[: _ENDING // 2]}…"


def _counts(frame: pl.DataFrame, column: str) -> dict[tuple[str, str], str]:
    """For each condition and language, the commonest values of `column`, as `en 12, zh 3`."""
    cells = {}
    for (condition, language), rows in frame.group_by("condition", "language"):
        counts = Counter(rows[column].fill_null(UNIDENTIFIED).sort()).most_common()
        if len(counts) > _LISTED + 1:
            counts[_LISTED:] = [("others", sum(count for _, count in counts[_LISTED:]))]
        cells[condition, language] = ", ".join(f"{code} {count}" for code, count in counts)
    return cells


def _samples(scores: pl.DataFrame) -> Iterator[str]:
    most = scores.group_by("condition", "language", "id").len().select(pl.col("len").max()).item()
    if most > 1:
        yield f"A problem's samples (up to {most}) are averaged first, so every problem counts once."


def _stop_strings(scores: pl.DataFrame) -> Iterator[str]:
    """A harness cuts a response at a stop string and does not log that it did."""
    if "stop_strings" in scores.columns:
        cut = scores.filter(pl.col("cause").is_in(["unclosed_reasoning", "no_reply", "empty"]))
        for (condition,), rows in cut.drop_nulls("stop_strings").group_by("condition", maintain_order=True):
            yield (
                f"{condition}: the harness may have cut the {rows.height:,} responses without a reply at one "
                f"of its stop strings: {rows['stop_strings'].mode().min()!s:.200}."
            )


def text_table(header: list[str], rows: list[list[str]], left: Sequence[int]) -> str:
    lines = [header, *([inert(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    pads = [str.ljust if index in left else str.rjust for index in range(len(header))]
    return "".join(
        "  ".join(pad(cell, width) for pad, cell, width in zip(pads, line, widths, strict=True)).rstrip()
        + "\n"
        for line in lines
    )


def inert(text: str) -> str:
    """A name from a file must not move the cursor or start a line."""
    return text if text.isprintable() else repr(text)


def _percent(share: float | None) -> str:
    return "unknown" if share is None else f"{100 * share:.1f}"
