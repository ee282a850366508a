"""Scores and comparisons as plain text for a terminal."""

from collections.abc import Iterator, Sequence

import polars as pl

from langspan.scoring.summary import drift, summarise
from langspan.statistics.verdict import FEW_PROBLEMS, verdicts

_RATES = ("accuracy", "fidelity", "joint", "prose_share", "truncation")


def scores_text(scores: pl.DataFrame, rule: str) -> Iterator[str]:
    went: dict[tuple[str, str], list[str]] = {}
    for condition, language, target, count in drift(scores).rows():
        went.setdefault((condition, language), []).append(f"{target} {count}")
    for (condition,), rows in summarise(scores).group_by("condition", maintain_order=True):
        yield f"{_inert(condition)} ({rule} rule, percent)"
        yield _table(
            ["language", "responses", *(name.replace("_", " ") for name in _RATES), "drifted to"],
            [
                [
                    row["language"],
                    str(row["responses"]),
                    *(_percent(row[name]) for name in _RATES),
                    ", ".join(went.get((condition, row["language"]), [])),
                ]
                for row in rows.iter_rows(named=True)
            ],
            left=(0, 7),
        )


def comparison_text(comparison: pl.DataFrame, rule: str, replicates: int) -> Iterator[str]:
    baseline, problems = _inert(comparison["condition"][0]), comparison["problems"][0]
    yield f"Against {baseline}: {problems:,} problems, {replicates:,} replicates, {rule} rule, percent"
    yield _table(
        ["condition", "metric", "value", "change", "95% interval", "simultaneous", "p", "Holm"],
        [
            [row["condition"], row["metric"], _percent(row["value"])]
            + (
                [
                    _points(row["delta"]),
                    _interval(row["low"], row["high"]),
                    _interval(row["low_simultaneous"], row["high_simultaneous"]),
                    _p(row["p"], 2 / replicates),
                    _p(row["p_holm"], 2 / replicates * (comparison["condition"].n_unique() - 1)),
                ]
                if row["p"] is not None
                else [""] * 5
            )
            for row in comparison.iter_rows(named=True)
        ],
        left=(0, 1),
    )
    for condition, sentence in verdicts(comparison).items():
        yield f"{_inert(condition)}: {sentence}"
    if comparison["flagged"].has_nulls():
        yield "Truncation is not recorded for every response, so those conditions could not be flagged."
    if problems < FEW_PROBLEMS:
        yield f"With only {problems} problems the bootstrap's intervals are too narrow and its p too small."


def selection_text(selection: pl.DataFrame) -> Iterator[str]:
    splits = selection["splits"][0]
    yield f"\nThe best condition, picked on half of the problems and scored on the rest ({splits:,} splits)"
    yield _table(
        ["metric", "best", "gain as selected", "held out", "95% of splits", "optimism", "wins"],
        [
            [
                row["metric"],
                row["condition"],
                _points(row["selected_gain"]),
                _points(row["honest_gain"]),
                _interval(row["honest_low"], row["honest_high"]),
                _points(row["optimism"]),
                f"{row['win_share']:.0%}",
            ]
            for row in selection.filter("selected").iter_rows(named=True)
        ],
        left=(0, 1),
    )


def _table(header: list[str], rows: list[list[str]], left: Sequence[int]) -> str:
    lines = [header, *([_inert(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    pads = [str.ljust if index in left else str.rjust for index in range(len(header))]
    return "".join(
        "  ".join(pad(cell, width) for pad, cell, width in zip(pads, line, widths, strict=True)).rstrip()
        + "\n"
        for line in lines
    )


def _inert(text: str) -> str:
    """A name from a file must not move the cursor or start a line."""
    return text if text.isprintable() else repr(text)


def _percent(share: float | None) -> str:
    return "unknown" if share is None else f"{100 * share:.1f}"


def _points(change: float) -> str:
    return f"{100 * change:+z.1f}"


def _interval(low: float, high: float) -> str:
    return f"[{_points(low)}, {_points(high)}]"


def _p(p: float, resolution: float) -> str:
    return f"{p:.4f}" if p else f"<{min(resolution, 1):.2g}"
