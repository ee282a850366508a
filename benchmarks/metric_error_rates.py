"""Simulated error rates for shares, and for metrics that some responses lack.

Run it with `python -m benchmarks.metric_error_rates`. Each world gives the changes of independent runs.
"""

from collections.abc import Callable

import numpy as np

from benchmarks.error_rates import coverage, exact, head, line
from langspan.statistics.exact import ALPHA, sign_flip_p
from langspan.statistics.inference import SHARE_STEPS, Changes

World = Callable[[np.random.Generator, int, int, float], Changes]  # of the runs, problems and true gain


def noisy_share(rng: np.random.Generator, runs: int, problems: int, gain: float) -> Changes:
    """A share that is mostly near 0 or 1, drawn anew for half of the responses"""
    before, anew = rng.beta(0.6, 0.2, (2, runs, 1, problems))
    after = np.where(rng.random(before.shape) < 0.5, anew, before)
    after += (1 - after) * gain / 0.25
    return Changes.of(after - before, np.ones((1, problems), dtype=bool), shares=True)


def skewed_share(rng: np.random.Generator, runs: int, problems: int, gain: float) -> Changes:
    """A share that rises a little on 97% of the problems, and falls by 0.9 on the rest"""
    rise = rng.uniform(0, 2 * (0.027 + gain) / 0.97, (runs, 1, problems))
    changes = np.where(rng.random(rise.shape) < 0.03, -0.9, rise)
    return Changes.of(changes, np.ones((1, problems), dtype=bool), shares=True)


def judges_grade(rng: np.random.Generator, runs: int, problems: int, gain: float) -> Changes:
    """A judge's 1 to 5 in three languages, mostly 4 or 5, with 5% of the grades not given"""
    quality = rng.uniform(0.6, 0.95, (runs, 1, problems)).repeat(3, axis=1)
    before, after = (rng.binomial(4, quality + shift) / 4 for shift in (0, gain))
    had, has = rng.random((2, *quality.shape)) > 0.05
    return Changes.of(after - before, had & has, shares=True)


def joint_grade(rng: np.random.Generator, runs: int, problems: int, gain: float) -> Changes:
    """A joint grade, where the condition is graded higher and drifts on 10% of the problems"""
    quality = rng.uniform(0.5, 0.85, (runs, 1, problems))
    faithful = rng.random(quality.shape) > 0.1
    before, after = rng.binomial(4, quality) / 4, rng.binomial(4, (quality + gain) / 0.9) / 4
    return Changes.of(after * faithful - before, np.ones((1, problems), dtype=bool), shares=True)


def _passes(rng: np.random.Generator, chance: np.ndarray, gain: float) -> np.ndarray:
    return (rng.random(chance.shape) < chance + gain).astype(int) - (rng.random(chance.shape) < chance)


def lost_on_easy_problems(rng: np.random.Generator, runs: int, problems: int, gain: float) -> Changes:
    """A metric that the condition lacks on the problems that would most often pass it"""
    chance = rng.uniform(0.05, 0.85, (runs, 1, problems))
    return Changes.of(_passes(rng, chance, gain), rng.random(chance.shape) > chance)


def rare_in_some_languages(rng: np.random.Generator, runs: int, problems: int, gain: float) -> Changes:
    """A metric that from 2% to 90% of the pairs have, in five languages"""
    chance = np.broadcast_to(rng.uniform(0.05, 0.85, (runs, 1, problems)), (runs, 5, problems))
    having = rng.random(chance.shape) < np.array([0.02, 0.1, 0.3, 0.6, 0.9])[:, None]
    return Changes.of(_passes(rng, chance, gain), having)


WORLDS: tuple[World, ...] = (
    noisy_share,
    skewed_share,
    lost_on_easy_problems,
    rare_in_some_languages,
    judges_grade,
    joint_grade,
)


def shown(changes: Changes) -> float:
    """The share of the runs that show a change."""
    return float(np.mean(changes.p() < ALPHA))


def shown_by_flips(changes: Changes) -> float:
    """The same for a share, if Student's t did not have to agree."""
    return float(np.mean([sign_flip_p(parts, SHARE_STEPS) < ALPHA for parts in changes.parts]))


def simulated(world: World, problems: int, gain: float, runs: int) -> Changes:
    return world(np.random.default_rng(0), runs, problems, gain)


def main() -> None:
    sizes, runs = (30, 100, 250), 2000
    columns = [*(f"Shown with no effect, {size}" for size in sizes), "Lowest coverage", "5 points shown, 250"]
    head(f"Shares and metrics that some responses lack (%, {runs:,} runs)", "World", *columns)
    for world in WORLDS:
        found = {(n, gain): exact(simulated(world, n, gain, runs)) for gain in (0, 0.05) for n in sizes}
        rates = [float(np.mean(each["p"] < ALPHA)) for each in found.values()]
        lowest = min(coverage(each, gain) for (_, gain), each in found.items())
        line(world.__doc__, *rates[: len(sizes)], lowest, rates[-1])
    flips = [shown_by_flips(simulated(skewed_share, n, 0, runs)) for n in sizes]
    line("The skewed share, by sign flips alone", *flips, "", "")


if __name__ == "__main__":
    main()
