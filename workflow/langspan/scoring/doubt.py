"""Why a score may be wrong. A response's `doubt` lists the reasons that apply to it."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import polars as pl

Reading = Literal["answer", "language"]
SEPARATOR = ", "


class Doubt(NamedTuple):
    """Which readings of a response a reason puts in doubt, and the reason in words."""

    bears_on: tuple[Reading, ...]
    words: str


DOUBTS = {
    "no_answer": Doubt(("answer",), "no answer was found"),
    "competing_answers": Doubt(("answer",), "it can be read as giving another answer"),
    "last_resort": Doubt(("answer",), "it states no answer, so one was taken by its place"),
    "near_match": Doubt(("answer",), "its answer is close to an accepted one, and not the same"),
    "other_language": Doubt(("answer",), "its answer may be the accepted one in another language"),
    "not_compared": Doubt(("answer",), "Math-Verify could not compare its answer with the gold"),
    "odd_reasoning": Doubt(("answer", "language"), "its reasoning ended oddly"),
    "unknown_marks": Doubt(("answer", "language"), "it has tags that may mark reasoning"),
    "little_prose": Doubt(("language",), "it has too little prose to be sure of the language"),
    "competing_languages": Doubt(("language",), "the two rules disagree on its language"),
    "unknown_language": Doubt(("language",), "it may be in a language or script that the identifier lacks"),
    "mixed_language": Doubt(("language",), "about half of its prose is in the language asked"),
}


def joined(reasons: Iterable[str | None]) -> str | None:
    """A score's `doubt`: the reasons in the order of `DOUBTS`, or None if there is none."""
    given = set(reasons)
    return SEPARATOR.join(reason for reason in DOUBTS if reason in given) or None


def bears_on(reading: Reading) -> pl.Expr:
    """Whether a row's `doubt` puts that reading in doubt. A reason of a user's own bears on both."""
    others = [reason for reason, doubt in DOUBTS.items() if reading not in doubt.bears_on]
    reasons = pl.col("doubt").cast(pl.String).str.split(SEPARATOR)
    return reasons.list.eval(~pl.element().is_in(["", *others])).list.any().fill_null(False)
