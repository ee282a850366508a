"""The task `number`: one numeric answer, as in MGSM."""

from contextlib import suppress
from decimal import Decimal
from numbers import Real

import polars as pl

from langspan.data.gold import gold_text, read_gold
from langspan.errors import InputError
from langspan.scoring.tasks.interface import Found, Reply, Task, Verdict

TOLERANCE = 1e-6


def find(reply: Reply) -> Found:
    from langspan.scoring.tasks.number import answers  # slow to import, and every job lists the tasks

    return answers.find(reply)


def is_solved(reply: Reply, following: str) -> bool:
    from langspan.scoring.tasks.number import answers

    return answers.is_solved(reply, following)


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
        return read_gold(gold if isinstance(gold, Real | Decimal) else gold_text(gold))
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
