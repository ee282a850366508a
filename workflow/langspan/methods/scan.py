"""Finding a block and a strength to steer at, for under a fifth of the cost of trying them all.

Neighbouring blocks steer alike. So every third block is tried at every strength on a few problems, then the
neighbours of the best, and then fewer and fewer of these on more and more problems.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from langspan.statistics.panel import TIE

SHARE = 5  # a scan takes under one in so many of the full grid's generations
FIRST_ROUND = 0.4  # of that
REFINED = 6  # one in so many of the first round's places has its neighbours tried


class Place(NamedTuple):
    block: int
    strength: float


class Tried(NamedTuple):
    """A place's gains on the first `problems`. The first of `gains` decides; the others break ties.

    It is `tied` if it was dropped with the same deciding gain as a place that was kept.
    """

    place: Place
    problems: int
    gains: tuple[float, ...]
    tied: bool = False


Measure = Callable[[Sequence[Place], int], Sequence[tuple[float, ...]]]  # gains on the first so many problems


def scan_budget(blocks: int, strengths: int, problems: int) -> int:
    """The most generations that a scan takes in each language."""
    return math.ceil(blocks * strengths * problems / SHARE) - 1


def first_round(blocks: int, strengths: Sequence[float], problems: int) -> tuple[Sequence[Place], int]:
    """The (block, strength) pairs that a scan starts with, and on how many problems.

    Every block is among them, or next to one that is.
    """
    places = tuple(Place(min(k, blocks - 1), own) for k in range(1, blocks + 1, 3) for own in strengths)
    return places, max(1, int(FIRST_ROUND * scan_budget(blocks, len(strengths), problems) / len(places)))


def scan(blocks: int, strengths: Sequence[float], problems: int, measure: Measure) -> list[Tried]:
    """Every place that was tried, on as many problems as it came to. The chosen one is first."""
    left, tried = scan_budget(blocks, len(strengths), problems), dict[Place, Tried]()

    def best_first(one: Tried) -> tuple[float, ...]:
        """Sort by gain. Ties go to the weaker edit, then to the later block: both change less."""
        gains = -np.round(np.divide(one.gains, 1000 * TIE))
        return (-one.problems, *gains, abs(one.place.strength), -one.place.block)

    def attempt(places: Sequence[Place], count: int) -> list[Place]:
        nonlocal left
        left -= sum(count - (tried[place].problems if place in tried else 0) for place in places)
        for place, gains in zip(places, measure(places, count) if places else (), strict=True):
            tried[place] = Tried(place, count, gains)
        return [one.place for one in sorted(tried.values(), key=best_first) if one.problems == count]

    def best(ranked: Sequence[Place], keep: int) -> Sequence[Place]:
        for place in ranked[keep:]:
            tied = abs(tried[place].gains[0] - tried[ranked[keep - 1]].gains[0]) <= TIE
            tried[place] = tried[place]._replace(tied=tied)
        return ranked[:keep]

    places, count = first_round(blocks, strengths, problems)
    leaders = attempt(places, count)[: math.ceil(len(places) / REFINED)]
    beside = dict.fromkeys(Place(k + step, strength) for k, strength in leaders for step in (1, -1))
    new = [place for place in beside if 0 <= place.block < blocks and place not in tried]
    ranked = attempt(new[: max(left, 0) // count], count)
    while count < problems and len(ranked) > 1:
        rounds = max(1, round(math.log2(problems / count)))
        more = problems if rounds == 1 else 2 * count
        keep = min(max(left // rounds // (more - count), 2), len(ranked))
        if (more := min(more, count + left // keep)) <= count:
            break
        ranked, count = attempt(best(ranked, keep), more), more
    best(ranked, 1)
    return sorted(tried.values(), key=best_first)
