"""Who answers which problems: the split into a choosing and a held-out part, and successive halving.

Both follow from the config alone, so the workflow knows its jobs before any response exists.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from langspan.errors import InputError

BUDGET = 0.25  # of the generations that trying every arm on every problem would take
FINALISTS = 2


@dataclass(frozen=True)
class Split:
    """Problem ids. `choosing` is shuffled, so that its first few are a random sample of it."""

    choosing: list[Any]
    held_out: list[Any]


@dataclass(frozen=True)
class Round:
    """By the end of a round, at most `arms` arms and the baseline have answered `choosing[:problems]`."""

    problems: int
    arms: int


def split_problems(ids: Sequence[Any], held_out: float = 0.5, seed: int = 0) -> Split:
    """Split ids, given once each in the corpus's order. An id stands for a problem in all its languages.

    The smaller part takes one problem at random from each stretch of the list. Its size is thus within one of
    the share asked for, and a problem keeps its side when more are added to the end.
    """
    if not 0 < held_out < 1 or seed < 0:
        raise InputError("`held_out` must lie between 0 and 1, and its seed must be at least 0.")
    if len(set(ids)) < len(ids):
        raise InputError("Give each problem's id once, for all of its translations.")
    share = min(held_out, 1 - held_out)
    edges = np.floor(np.arange(math.ceil(len(ids) * share) + 2) / share + 1e-9)
    picks = np.floor(edges[:-1] + np.random.default_rng([seed, 0]).random(len(edges) - 1) * np.diff(edges))
    held = np.isin(np.arange(len(ids)), picks) == (held_out <= 0.5)
    if held.all() or not held.any():
        part = "to choose on" if held.any() else "to confirm on"
        raise InputError(
            f"Holding out {held_out:g} of {len(ids)} problems leaves none {part}. Raise `problems`, or move "
            "`held_out` towards 0.5."
        )
    shuffled = np.argsort(np.random.default_rng([seed, 1]).random(len(ids)))
    return Split([ids[i] for i in shuffled if not held[i]], [ids[i] for i in np.flatnonzero(held).tolist()])


def halving_plan(arms: int, choosing: int, held_out: int) -> list[Round]:
    """The rounds for `arms` arms besides the baseline, given the sizes of the two parts.

    Each round keeps the better half of the arms and doubles the problems, down to two arms on all choosing
    problems. With many arms that costs under a quarter of trying everything. What is left of the quarter then
    makes the early rounds longer, since that is where a good arm is lost by bad luck.
    """
    if min(arms, choosing, held_out) < 1:
        raise InputError("Successive halving needs an arm, a problem to choose on and one to confirm on.")
    counts = [arms]
    while counts[-1] > FINALISTS:
        counts.append(math.ceil(counts[-1] / 2))
    budget, shortest = BUDGET * (arms + 1) * (choosing + held_out), choosing / 2 ** (len(counts) - 1)
    plan = _rounds(counts, shortest, choosing)
    for first in range(math.ceil(shortest), choosing + 1):
        longer = _rounds(counts, first, choosing)
        if planned_problems(longer, held_out) > budget:
            break
        plan = longer
    return plan


def planned_problems(plan: Sequence[Round], held_out: int) -> int:
    """The most generations that a plan takes in each language, the baseline's and held-out ones included."""
    starts = [0, *(step.problems for step in plan[:-1])]
    choice = sum((step.arms + 1) * (step.problems - start) for step, start in zip(plan, starts, strict=True))
    return choice + 2 * held_out


def _rounds(counts: Sequence[int], first: float, choosing: int) -> list[Round]:
    """Rounds that double from `first` problems. One that would add no problem is left out."""
    plan: list[Round] = []
    for doublings, arms in enumerate(counts):
        problems = min(choosing, math.ceil(first * 2**doublings))
        if not plan or problems > plan[-1].problems:
            plan.append(Round(problems, arms))
    return plan
