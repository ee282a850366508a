"""The task `number`: one numeric answer, as in MGSM."""

from contextlib import suppress
from decimal import Decimal
from numbers import Real

import polars as pl

from langspan.data.gold import gold_text, read_gold
from langspan.errors import InputError
from langspan.scoring.tasks.interface import Reply, Task, Verdict
from langspan.scoring.tasks.number.answers import find, is_solved

TOLERANCE = 1e-6


def _judge(answer: float, gold: float, reply: Reply) -> Verdict:
    """An answer that is the gold's but for a factor of 1,000 may be a misread `8.000`."""
    if abs(answer - gold) <= TOLERANCE:
        return Verdict(True)
    other_mark = not (answer.is_integer() and gold.is_integer()) or f"{answer:.0f}.000" in reply.text
    misread = other_mark and min(abs(1000 * answer - gold), abs(answer - 1000 * gold)) <= TOLERANCE
    return Verdict(False, "near_match" if misread else None)


def _read_gold(gold: object) -> float | None:
    """The value itself, or else the one answer that it holds, as a list of one does."""
    with suppress(InputError):
        return read_gold(gold)
    if not isinstance(gold, Real | Decimal) and (text := gold_text(gold)):
        with suppress(InputError):
            return read_gold(text)
    return None


TASK = Task(
    "the answer is a number",
    find,
    _judge,
    is_solved,
    _read_gold,
    gold_is="a number of at most 15 digits",
    gold_type=pl.Float64(),
    same_gold=True,
    numeric=True,
    has_passage=False,
)
