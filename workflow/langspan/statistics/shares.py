"""The shares of a condition's responses by the language that they answered and thought in.

A problem counts alike however many samples it has, and in a pooled row so does each language.
"""

from collections.abc import Iterable

import polars as pl

from langspan.scoring.summary import POOLED, UNIDENTIFIED
from langspan.statistics.panel import answered

BARE = "answer only"  # faithful, yet in no language: the letter of a choice, say

ANSWERED = pl.coalesce(
    "response_language",
    pl.when("faithful").then(pl.lit(BARE)).when(~pl.col("faithful")).then(pl.lit(UNIDENTIFIED)),
)
_THOUGHT = pl.coalesce(
    "reasoning_language", pl.when(pl.col("reasoning_closed").is_not_null()).then(pl.lit(UNIDENTIFIED))
)


def with_languages(scores: pl.DataFrame) -> pl.DataFrame:
    """Add the language `answered` and `thought` in, and as `thinking` which of them is the one asked."""
    thought, faithful = pl.col("language") == _THOUGHT, pl.col("faithful")
    cases = {
        "never_closed": ~pl.col("reasoning_closed"),
        "both_asked": thought & faithful,
        "only_thinking_asked": thought & ~faithful,
        "only_answer_asked": ~thought & faithful,
        "neither_asked": ~thought & ~faithful,
    }
    case = pl.coalesce(pl.when(holds).then(pl.lit(name)) for name, holds in cases.items())
    thinking = pl.when(_THOUGHT != UNIDENTIFIED).then(case)
    columns = {"answered": ANSWERED, "thought": _THOUGHT, "thinking": thinking}
    where_answered = pl.when(answered(scores))
    return scores.with_columns(where_answered.then(value).alias(name) for name, value in columns.items())


def weighted(rows: pl.DataFrame, *within: str) -> pl.DataFrame:
    """The rows once with the language `pooled` and once with their own, each with a `weight`.

    A condition's weights add up to 1 in each language, and in each value of the columns `within`.
    """
    whole = ["group", "condition", *within]
    each = pl.len().over(*whole, "language", "id") * pl.col("id").n_unique().over(*whole, "language")
    own = rows.with_columns(weight=1 / each)
    languages = pl.col("language").n_unique().over(whole)
    pooled = own.with_columns(pl.col("weight") / languages, language=pl.lit(POOLED))
    return pl.concat([pooled, own])


def language_shares(scores: pl.DataFrame, column: str) -> pl.DataFrame:
    """The `responses` and their `share`, by the language asked and that of `column`."""
    asked = ["group", "condition", "language"]
    return (
        scores.select(*asked, column, weight=1 / pl.len().over(*asked, "id"))
        .drop_nulls(column)
        .group_by(*asked, column, maintain_order=True)
        .agg(responses=pl.len().cast(pl.Int64), share=pl.sum("weight"))
        .with_columns(pl.col("share") / pl.sum("share").over(asked))
    )


def case_shares(column: str, cases: Iterable[str]) -> list[pl.Expr]:
    """Of `weighted` rows: the share with each of the `cases` in `column`, and their `<case>_count`."""
    found = []
    for case in cases:
        holds = pl.col(column) == case
        found += [pl.col("weight").filter(holds).sum().alias(case), holds.sum().alias(f"{case}_count")]
    return found


def thinking_shares(scores: pl.DataFrame, cases: Iterable[str]) -> pl.DataFrame:
    """Per condition, a pooled row and one per language, with the shares of these cases of `thinking`."""
    keys = ["group", "condition", "language"]
    rows = weighted(scores.select(*keys, "id", "thinking").drop_nulls("thinking"))
    shares = case_shares("thinking", cases)
    return rows.group_by(keys, maintain_order=True).agg(pl.len().alias("responses"), *shares)
