"""Which problems a winner is chosen on, and which are held out."""

import hashlib
import math
from collections.abc import Sequence

import numpy as np
from more_itertools import map_reduce

from langspan.errors import InputError
from langspan.methods.history import History, Problem, Sides, places_among

_NEARLY_ALL = 0.9  # of the problems stand alone, or of a range of numbers are ids
_HIGHEST = 5  # digits of an id that counts as a number


def sides(problems: list[Problem], held_out: float, seed: int, history: History | None = None) -> Sides:
    """The positions of the problems on each side, those to choose on in the order that halving takes them.

    A problem in the `history` keeps its side, and a new one joins those with which it shares a passage.
    The others are drawn by id. With `held_out` 0 nothing is split, and the history keeps its sides.
    """
    if not held_out:
        return {"choosing": list(range(len(problems))), "held_out": []}
    placed = history.problems if history else []
    places = places_among(placed, problems)
    kept = {n: placed[place].held_out for n, place in enumerate(places) if place is not None}
    groups = map_reduce(range(len(problems)), lambda n: problems[n].related_to or problems[n].id)
    held = dict(kept)
    for group in groups.values():
        if known := [kept[n] for n in group if n in kept]:
            held |= {n: all(known) for n in group if n not in kept}
    ids, new = [problem.id for problem in problems], [g for g in groups.values() if g[0] not in held]
    ranks = _by_number(ids, held_out, seed) if len(groups) >= _NEARLY_ALL * len(ids) else None
    drawn = held | {n: ids[group[0]] not in ranks for group in new for n in group} if ranks else {}
    if ranks and len(set(drawn.values())) == 2:
        held, order = drawn, [ranks.get(id, 0) for id in ids]
    else:
        held, order = _filled(ids, new, held, held_out, seed), [_draw(seed + 1, id) for id in ids]
    if len(set(held.values())) < 2:
        raise InputError(
            f"Holding out {held_out:g} of {len(ids)} problems leaves none to "
            f"{'choose' if all(held.values()) else 'confirm'} on"
            f"{', since those of one passage stay together' if len(groups) < len(ids) else ''}. "
            "Raise `problems`, or move `held_out` towards 0.5."
        )
    choosing = [n for n in range(len(ids)) if not held[n]]
    choosing.sort(key=lambda n: (places[n] is None, places[n] or 0, order[n]))
    return {"choosing": choosing, "held_out": [n for n in range(len(ids)) if held[n]]}


def split_numbers(count: int, held_out: float, seed: int) -> Sides:
    """Split the numbers below `count`. `choosing` is shuffled, so its first few are a random sample of it.

    The smaller part takes one number at random from each stretch of them. Its size is thus within one of the
    share asked for, and a number keeps its side when the count grows.
    """
    share = min(held_out, 1 - held_out)
    edges = np.floor(np.arange(math.ceil(count * share) + 2) / share + 1e-9)
    picks = np.floor(edges[:-1] + np.random.default_rng([seed, 0]).random(len(edges) - 1) * np.diff(edges))
    held = np.isin(np.arange(count), picks) == (held_out <= 0.5)
    shuffled = np.argsort(np.random.default_rng([seed, 1]).random(count))
    return {"choosing": shuffled[~held[shuffled]].tolist(), "held_out": np.flatnonzero(held).tolist()}


def _by_number(ids: Sequence[str], held_out: float, seed: int) -> dict[str, int] | None:
    """Where ids count the problems, the numbers to choose on, each with its turn.

    A side then depends on nothing but the id. Many gaps between the ids would leave the share to chance.
    """
    if not all(id.isdecimal() and len(id) <= _HIGHEST and id == str(int(id)) for id in ids):
        return None
    lowest, highest = min(map(int, ids)), max(map(int, ids))
    if len(ids) < _NEARLY_ALL * (highest - lowest + 1):
        return None
    enough = round(2 / min(held_out, 1 - held_out)) + 2  # for a number on each side
    choosing = split_numbers(max(highest, enough) + 1, held_out, seed)["choosing"]
    return {str(number): turn for turn, number in enumerate(choosing)}


def _filled(
    ids: Sequence[str], groups: list[list[int]], held: dict[int, bool], share: float, seed: int
) -> dict[int, bool]:
    """Groups are held out, in the order of their ids' digests, while that brings the share nearer."""
    held, lacking = dict(held), share * len(ids) - sum(held.values())
    for group in sorted(groups, key=lambda group: _draw(seed, min(ids[n] for n in group))):
        is_held = lacking > len(group) / 2
        lacking = lacking - len(group) if is_held else 0
        held |= dict.fromkeys(group, is_held)
    return held


def _draw(seed: int, id: str) -> int:
    return int.from_bytes(hashlib.sha256(f"{seed}/{id}".encode()).digest()[:8])
