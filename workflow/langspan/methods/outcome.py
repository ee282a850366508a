"""From the scores of a user's methods to the candidates that go on, the winner, and its held-out test."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from langspan.data.generation import BASELINE
from langspan.data.prompts import problem_ids
from langspan.methods.choice import arms_table, confirmation, survivors, winner
from langspan.statistics.comparison import TRUNCATION_GAP
from langspan.statistics.panel import answered
from langspan.statistics.samples import Seeds, combined


def _finishers(scores: pl.DataFrame, ids: Sequence[str], names: Sequence[str]) -> list[str]:
    """Of `names`, in that order, those that answered all of these problems."""
    asked = scores.filter(pl.col("id").is_in(ids)).group_by("condition").agg(pl.col("id").n_unique())
    complete = set(asked.filter(pl.col("id") == len(ids))["condition"])
    return [name for name in names if name in complete]


def next_round(
    scores: pl.DataFrame,
    ids: Sequence[str],
    names: Sequence[str],
    *,
    keep: int,
    held_out: bool,
    objective: str | None = None,
    combine: Seeds = "average",
) -> list[str]:
    """The conditions that answer next, from the scores on `ids`. If the baseline wins, none is to confirm."""
    scores, among = combined(scores, combine)[0], _finishers(scores, ids, names)
    if not held_out:
        return [BASELINE, *survivors(scores, BASELINE, ids, keep, among, objective)]
    best = winner(scores, BASELINE, ids, among, objective)
    return [] if best == BASELINE else [BASELINE, best]


def with_tokens(table: pl.DataFrame, scores: pl.DataFrame, ids: Sequence[str]) -> pl.DataFrame:
    """Add each condition's mean `tokens` written for a response to `ids`, over all its steps.

    `tokens_ratio` is that over the baseline's on the same problems. Both are null if any count is unknown.
    """
    counted = {"reasoning_tokens", "reply_tokens"} <= set(scores.columns)
    tokens = pl.col("reasoning_tokens") + pl.col("reply_tokens") if counted else pl.lit(None, pl.Int64)
    rows = scores.filter(answered(scores), pl.col("id").is_in(ids)).select(
        "condition", "language", "id", tokens=tokens
    )
    base = rows.filter(condition=BASELINE).select("language", "id", base="tokens")
    own, other = (pl.when(~pl.col(name).has_nulls()).then(pl.col(name).mean()) for name in ("tokens", "base"))
    paired = rows.join(base, on=["language", "id"]).group_by("condition")
    costs = paired.agg(tokens=own, tokens_ratio=pl.when(other > 0).then(own / other))
    return table.join(costs, on="condition", how="left", maintain_order="left")


@dataclass(frozen=True)
class Outcome:
    """`compared` has the scores on the choosing problems of the conditions that answered all of them.

    `held_out` has every score on the held-out problems.
    """

    winner: str
    arms: pl.DataFrame
    confirmation: pl.DataFrame
    compared: pl.DataFrame
    held_out: pl.DataFrame


def outcome(
    scores: pl.DataFrame,
    corpus: pl.DataFrame,
    parts: Mapping[str, Sequence[int]],
    described: Sequence[Sequence],
    objective: str | None = None,
    truncation_gap: float = TRUNCATION_GAP,
    combine: Seeds = "average",
) -> Outcome:
    """Choose the winner, and test it. `parts` has the positions that are `choosing` and `held_out`.

    `described` has each candidate's name, arm and strength, in the config's order.
    `combine` says how a problem's samples count, which the test's `caveat` then tells.
    """
    choosing, held_out = (problem_ids(corpus, parts[name]) for name in ("choosing", "held_out"))
    as_scored, (scores, notes) = scores, combined(scores, combine)
    pairs = {name: (arm, strength) for name, arm, strength in described}
    among = _finishers(scores, choosing, list(pairs))
    best = winner(scores, BASELINE, choosing, among, objective)
    arms = arms_table(scores, BASELINE, choosing, pairs, objective, truncation_gap)
    tested = confirmation(
        scores, BASELINE, best, held_out, pairs, objective, arms=arms, truncation_gap=truncation_gap
    )
    if notes:
        tested = tested.with_columns(caveat=pl.lit(" ".join(filter(None, [*notes, *tested["caveat"]]))))
    return Outcome(
        best,
        with_tokens(arms, scores, choosing),
        with_tokens(tested, scores, held_out),
        scores.filter(pl.col("id").is_in(choosing), pl.col("condition").is_in([BASELINE, *among])),
        as_scored.filter(pl.col("id").is_in(held_out)),
    )
