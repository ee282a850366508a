"""Simulated error rates with clusters and with repeated seeds: `python -m benchmarks.observations`."""

import numpy as np
from scipy.special import expit

from benchmarks.error_rates import head, line
from langspan.statistics.exact import ALPHA
from langspan.statistics.inference import Changes

RUNS = 2000
QUESTIONS, LANGUAGES, SEEDS = 5, 6, 16


def shown(changes: Changes) -> float:
    """The share of runs that show a change."""
    return float(np.mean(changes.p() < ALPHA))


def passages(count: int, spread: float, gain: float, runs: int = RUNS) -> tuple[Changes, Changes]:
    """The changes by problem and by cluster, where a passage's effect is normal in logits about `gain`.

    Passages and their questions differ in difficulty, and the baseline gets half of the responses right.
    """
    rng, clusters = np.random.default_rng(0), np.arange(count).repeat(QUESTIONS)
    ease = rng.normal(size=(runs, 1, count))[..., clusters] + rng.normal(size=(runs, 1, len(clusters)))
    effect = rng.normal(gain, spread, (runs, 1, count))[..., clusters]
    shape = (runs, LANGUAGES, len(clusters))
    before, after = (rng.random(shape) < expit(logit) for logit in (ease, ease + effect))
    changes, asked = after.astype(int) - before, np.ones(shape[1:], dtype=bool)
    return Changes.of(changes, asked), Changes.of(changes, asked, clusters=clusters)


def samples(
    problems: int, accuracy: float, gain: float, *, greedy: bool, runs: int = RUNS
) -> tuple[Changes, Changes]:
    """The changes by sign flips alone and with the guard for shares, where a problem has 16 samples.

    A `greedy` baseline gives one response under every seed.
    """
    rng, shape = np.random.default_rng(0), (runs, 1, problems)
    draws = 1 if greedy else SEEDS
    changes = (
        rng.binomial(SEEDS, accuracy + gain, shape) / SEEDS - rng.binomial(draws, accuracy, shape) / draws
    )
    asked = np.ones(shape[1:], dtype=bool)
    return Changes.of(changes, asked), Changes.of(changes, asked, shares=True)


def main() -> None:
    title = f"Runs that show a change (%, {RUNS:,} runs)"
    head(title, "Passages", "Spread (logits)", "True gain", "By problem", "By cluster")
    for count, spread, gain in ((48, 0.5, 0), (7, 0.5, 0), (48, 0.5, 0.3), (48, 0, 0.3), (7, 0, 0.6)):
        runs = passages(count, spread, gain)
        line(count, str(spread), float(runs[0].delta.mean()), *map(shown, runs))

    head(title, "Baseline", "Problems", "Accuracy", "True gain", "Sign flips alone", "With the guard")
    for problems in (30, 100, 250):
        for accuracy in (0.02, 0.05, 0.2, 0.5):
            line("greedy", problems, accuracy, 0.0, *map(shown, samples(problems, accuracy, 0, greedy=True)))
    for problems, gain in ((30, 0.0), (30, 0.1), (30, 0.15), (100, 0.05), (250, 0.03)):
        line("sampled", problems, 0.5, gain, *map(shown, samples(problems, 0.5, gain, greedy=False)))


if __name__ == "__main__":
    main()
