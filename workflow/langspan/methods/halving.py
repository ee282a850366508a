"""Successive halving. Its rounds follow from the config, so its jobs are known before any response is."""

import math
from collections.abc import Sequence

from langspan.study.experiment import Round

BUDGET = 0.25  # of the generations that trying every arm on every problem would take
FINALISTS = 2


def halving_plan(arms: int, choosing: Sequence[int], held_out: Sequence[int]) -> list[Round]:
    """The rounds for `arms` arms besides the baseline. The last is the winner's, on the held-out problems.

    Each round keeps the better half of the arms and doubles the problems, down to two arms on all choosing
    problems. With many arms that costs under a quarter of trying everything. What is left of the quarter then
    makes the early rounds longer, since that is where a good arm is lost by bad luck.
    """
    counts = [arms]
    while counts[-1] > FINALISTS:
        counts.append(math.ceil(counts[-1] / 2))

    def doubling_from(first: float) -> list[Round]:
        """A round that would add no problem is left out."""
        rounds, done = [], 0
        for doublings, count in enumerate(counts):
            if new := choosing[done : math.ceil(first * 2**doublings)]:
                rounds.append(Round(new, count, chosen_on=choosing[:done]))
                done += len(new)
        return [*rounds, Round(held_out, 1, chosen_on=choosing, held_out=True)]

    shortest = len(choosing) / 2 ** (len(counts) - 1)
    plan, budget = doubling_from(shortest), BUDGET * (arms + 1) * (len(choosing) + len(held_out))
    for longer in map(doubling_from, range(math.ceil(shortest), len(choosing) + 1)):
        if planned_problems(longer) > budget:
            break
        plan = longer
    return plan


def planned_problems(plan: Sequence[Round]) -> int:
    """The most generations that a plan takes in each language, the baseline's included."""
    return sum((step.arms + 1) * len(step.problems) for step in plan)
