"""Responses whose opening the model was made to write. It may lead into the answer, but earns no fidelity."""

import re
from collections.abc import Callable

import polars as pl

from langspan.errors import InputError
from langspan.scoring.reasoning import Marks, all_marks

FORCED = "forced_prefix"  # the column that has such an opening
_OF_ANSWER = ("answer", "correct", "found_by", "exact_match")


def score_forced(
    responses: pl.DataFrame, score: Callable[[pl.DataFrame], pl.DataFrame], marks: Marks | None
) -> pl.DataFrame:
    """Each answer is read from the whole response, and all else from what the model wrote by itself."""
    texts = responses.select("response", pl.col(FORCED).cast(pl.String)).iter_rows()
    own = [_blanked(text, prefix, marks, number) for number, (text, prefix) in enumerate(texts, 1)]
    plain, forced = responses.drop(FORCED), responses[FORCED].is_not_null()
    scores = score(plain.with_columns(response=pl.Series(own, dtype=pl.String)))
    whole, places = score(plain.filter(forced)), forced.arg_true()
    # Where the prefix changes the verdict, it is the doubt of that reading that counts.
    turned = whole["correct"].ne_missing(scores["correct"].gather(places))
    scores = scores.with_columns(
        *(scores[name].clone().scatter(places, whole[name]) for name in _OF_ANSWER),
        scores["doubt"].clone().scatter(places.filter(turned), whole["doubt"].filter(turned)),
    )
    return scores.with_columns(
        joint=pl.when(pl.col("correct").is_not_null()).then(pl.all_horizontal("correct", "faithful"))
    )


def _blanked(text: str | None, prefix: str | None, marks: Marks | None, number: int) -> str | None:
    """With spaces for the prefix, so that places in the text still hold. Its reasoning marks stay."""
    if not (prefix := (prefix or "").strip()) or text == "":
        return text
    if text is None or prefix not in text:
        raise InputError(f"Row {number} of the responses does not hold its `{FORCED}`, {prefix!r:.60}.")
    kept = "|".join(re.escape(mark) for pair in all_marks(marks) for mark in pair)
    return text.replace(prefix, re.sub(f"({kept})|.", lambda found: found[1] or " ", prefix), 1)
