"""The whole grid's statistics against a loop over replicates: `python -m benchmarks.statistics`."""

import numpy as np
import polars as pl

from benchmarks.timing import timed
from langspan.statistics.bootstrap import paired_bootstrap, resample
from langspan.statistics.splitting import selection

ARMS, LANGUAGES, PROBLEMS, REPLICATES = 38, 11, 250, 4000
ROUNDS = 9


def synthetic_grid(problems: int) -> tuple[np.ndarray, pl.DataFrame]:
    """Outcomes (metrics, arms, languages, problems), and the same as a table of scores."""
    rng = np.random.default_rng(0)
    correct, faithful = rng.random((2, ARMS, LANGUAGES, problems)) < rng.random((2, 1, 1, problems))
    outcomes = np.stack([correct, faithful, correct & faithful])
    keys = dict(zip(("condition", "language", "id"), np.indices(correct.shape).reshape(3, -1), strict=True))
    flags = dict(zip(("correct", "faithful", "joint"), outcomes.reshape(3, -1), strict=True))
    return outcomes, pl.DataFrame(keys | flags).with_columns(pl.col(*keys).cast(str), truncated=False)


def ours(outcomes: np.ndarray) -> np.ndarray:
    """What `loop` gives, from the same array."""
    changes = outcomes[:, 1:].astype(np.int8) - outcomes[:, :1]
    return resample(changes, np.ones(changes.shape[1:], bool), REPLICATES, seed=0)[:3]


def loop(outcomes: np.ndarray) -> np.ndarray:
    """low, high and p (3, cells, metrics). Each replicate does all cells at once, from a ready array."""
    rng, outcomes, changes = np.random.default_rng(0), outcomes.astype(float), []
    for _ in range(REPLICATES):
        pooled = outcomes[..., rng.integers(PROBLEMS, size=PROBLEMS)].mean(axis=3).mean(axis=2)
        changes.append((pooled[:, 1:] - pooled[:, :1]).T)
    draws = np.round(changes, 12)
    p = np.minimum(1, 2 * np.minimum((draws <= 0).mean(axis=0), (draws >= 0).mean(axis=0)))
    return np.stack([*np.percentile(draws, [2.5, 97.5], axis=0), p])


def main() -> None:
    outcomes, scores = synthetic_grid(PROBLEMS)
    larger = synthetic_grid(10 * PROBLEMS)[0]
    # Ours is over in milliseconds. The sides take turns, so that a busy moment cannot fall on it alone.
    seconds = np.empty((3, ROUNDS))
    for turn in range(ROUNDS):
        expected, seconds[0, turn] = timed(lambda: loop(outcomes))
        found, seconds[1, turn] = timed(lambda: ours(outcomes))
        seconds[2, turn] = timed(lambda: ours(larger))[1]
    slow, fast, tenfold = np.median(seconds, axis=1)
    ratios = seconds[0] / seconds[1]
    whole = np.median([timed(lambda: paired_bootstrap(scores, "0"))[1] for _ in range(ROUNDS)])
    np.testing.assert_allclose(found, expected, atol=1e-9)
    print(f"{ARMS} arms x {LANGUAGES} languages x {PROBLEMS} problems, {REPLICATES} replicates")
    print(f"loop over replicates   {slow:8.3f} s")
    print(f"resample               {fast:8.3f} s   {slow / fast:.0f}x, same intervals and p")
    print(f"the whole table        {whole:8.3f} s   from scores, with the exact test")
    print(f"medians of {ROUNDS} rounds, whose ratios run from {ratios.min():.0f}x to {ratios.max():.0f}x")
    print(f"ten times the problems {tenfold / fast:8.1f}x the time")
    print(f"selection, 1000 splits {timed(lambda: selection(scores, '0'), 3)[1]:8.3f} s")


if __name__ == "__main__":
    main()
