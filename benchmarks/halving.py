"""Successive halving against trying every arm, by simulation: `python -m benchmarks.halving`."""

from collections.abc import Sequence

import numpy as np

from langspan.methods.choice import leading
from langspan.methods.experiment import halving_plan, planned_problems
from langspan.statistics.exact import ALPHA
from langspan.statistics.inference import Changes
from langspan.statistics.splitting import first_best
from langspan.study.experiment import Round

ARMS, PROBLEMS, RUNS = 37, 250, 1000
NOISE = 0.05  # the share of responses that an arm turns right by chance, and the share that it turns wrong
WORLDS = {  # each arm's true change in joint accuracy
    "All useless": np.zeros(ARMS),
    "One gains 5 points, the rest nothing": np.eye(ARMS)[0] * 0.05,
    "One gains 2 points, the rest nothing": np.eye(ARMS)[0] * 0.02,
    "Evenly from +5 to −13 points": np.linspace(0.05, -0.13, ARMS),
    "Evenly from +2 to −2 points": np.linspace(0.02, -0.02, ARMS),
}


def draw(rng: np.random.Generator, gains: np.ndarray, languages: int, problems: int) -> np.ndarray:
    """Each arm's change on each problem, averaged over languages: (arms, problems).

    The baseline gets half of the responses right. Problems differ in difficulty, in every language alike.
    """
    right = rng.binomial(languages, rng.random(problems))
    up, down = (2 * NOISE + 2 * np.maximum(side * gains, 0)[:, None] for side in (1, -1))
    return (rng.binomial(languages - right, up) - rng.binomial(right, down)) / languages


def choose(changes: np.ndarray, plan: Sequence[Round]) -> int | None:
    """The arm that wins under a plan, or None if the baseline does."""
    running = np.arange(len(changes))
    for step in plan[1:-1]:
        running = running[leading(changes[running].take(step.chosen_on, axis=1).mean(axis=1), step.arms)]
    best = first_best(np.append(0, changes[running].take(plan[-1].chosen_on, axis=1).mean(axis=1)))
    return int(running[best - 1]) if best else None


def confirmed(changes: np.ndarray) -> bool:
    """Whether one arm's changes on the held-out problems pass the test."""
    tested = Changes.of(changes[None, None], np.ones((1, len(changes)), dtype=bool))
    return bool(tested.p()[0] < ALPHA and tested.delta[0] > 0)


def simulate(gains: np.ndarray, languages: int, problems: int, runs: int) -> np.ndarray:
    """(halving, all arms) × (share that finds a best arm, mean true gain of the winner, share confirmed)."""
    rng, half, results = np.random.default_rng(0), problems // 2, []
    halving = halving_plan(len(gains), range(half), range(half, problems))
    plans = halving, [Round(range(half)), halving[-1]]
    for _ in range(runs):
        order = rng.permutation(gains)  # ties go to the earlier arm, which must not favour the best
        changes = draw(rng, order, languages, problems)
        for arm in (choose(changes, plan) for plan in plans):
            gain = 0 if arm is None else order[arm]
            results.append((gain == gains.max(), gain, arm is not None and confirmed(changes[arm, half:])))
    return np.reshape(results, (runs, 2, 3)).mean(axis=0)


def main() -> None:
    half = PROBLEMS // 2
    plan = halving_plan(ARMS, range(half), range(half, PROBLEMS))
    share = planned_problems(plan) / ((ARMS + 1) * PROBLEMS)
    print(", ".join(f"{step.arms} arms on {len(step.problems)} new problems" for step in plan))
    print(
        f"That is {share:.1%} of the full grid's generations. Cells are halving / all, over {RUNS:,} runs.\n"
    )
    print("| Arms | Languages | Finds the best (%) | Winner's true gain (points) | Confirms (%) |")
    print("|---|---|---|---|---|")
    for name, gains in WORLDS.items():
        for languages in (11, 2):
            cells = [
                f"{100 * a:.1f} / {100 * b:.1f}" for a, b in simulate(gains, languages, PROBLEMS, RUNS).T
            ]
            print(f"| {name} | {languages} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
