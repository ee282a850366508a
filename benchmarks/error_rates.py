"""Simulated error rates of `compare` and of the paper's bootstrap: `python -m benchmarks.error_rates`."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from langspan.statistics import power
from langspan.statistics.exact import ALPHA, holm
from langspan.statistics.inference import Changes, infer

REPLICATES = 4000
CELLS = 37


@dataclass(frozen=True)
class World:
    """How responses change. The baseline gets half of them right.

    With no true effect, a share `noise` of the responses turns right and as many turn wrong. A true gain
    turns further wrong ones right: each by itself, or with `whole`, in all languages of a problem at once.
    """

    name: str
    languages: int
    noise: float
    whole: bool = False

    def draw(self, rng: np.random.Generator, problems: int, gains: np.ndarray, *, shared: bool) -> Changes:
        """A condition for each true gain: all against one baseline if `shared`, else each against its own."""
        shape = (len(gains), self.languages, problems)
        wrong = rng.random((1 if shared else len(gains), 1 if self.whole else self.languages, problems)) < 0.5
        flips = rng.random(shape, np.float32) < 2 * self.noise
        helped = rng.random((len(gains), *wrong.shape[1:])) < 2 * gains[:, None, None] / (1 - 2 * self.noise)
        changes = np.where(wrong, 1, -1) * (flips | (wrong & helped))
        return Changes.of(changes, np.ones(shape[1:], dtype=bool))


QUIET = World("1 language, no noise", 1, 0)
NOISY = World("1 language, 5% noise", 1, 0.05)
LOUD = World("1 language, 20% noise", 1, 0.2)
MANY = World("11 languages, 5% noise", 11, 0.05)
WHOLE = World("11 languages that gain together, 1% noise", 11, 0.01, whole=True)


def bootstrap(changes: Changes, *, interval: bool = True) -> dict[str, np.ndarray]:
    """The paper's p and percentile interval for each condition, from the draws of `paired_bootstrap`."""
    draws = (changes.parts @ _counts(changes.parts.shape[1])).round(12)
    p = np.minimum(1, 2 * np.minimum((draws <= 0).mean(axis=1), (draws >= 0).mean(axis=1)))
    if not interval:
        return {"p": p}
    low, high = np.percentile(draws, [2.5, 97.5], axis=1)
    return {"p": p, "low": low, "high": high}


@cache
def _counts(problems: int) -> np.ndarray:
    drawn = np.random.default_rng(0).integers(problems, size=(REPLICATES, problems))
    return np.array([np.bincount(row, minlength=problems) for row in drawn], dtype=float).T


def exact(changes: Changes) -> dict[str, np.ndarray]:
    """The exact p and its interval for each condition alone."""
    p = changes.p()
    low, high = changes.interval(p)
    return {"p": p, "low": low, "high": high}


def alone(world: World, problems: int, gain: float, runs: int) -> Changes:
    """Independent runs with one condition each."""
    return world.draw(np.random.default_rng(0), problems, np.full(runs, gain), shared=False)


def coverage(found: dict[str, np.ndarray], gain: float) -> float:
    """The share of intervals that hold the true gain."""
    return float(np.mean((found["low"] <= gain + 1e-12) & (gain - 1e-12 <= found["high"])))


def among_cells(world: World, problems: int, gain: float, runs: int) -> dict[str, float]:
    """Runs with 37 conditions, of which only the first has the `gain`. Each result is a share of the runs."""
    rng, gains, results = np.random.default_rng(0), np.eye(CELLS)[0] * gain, []
    tested = slice(1) if gain else slice(None)
    for _ in range(runs):
        changes = world.draw(rng, problems, gains, shared=True)
        p = changes.p()
        found = infer(changes, p, holm(p), len(p))
        resampled = holm(bootstrap(changes, interval=False)["p"]) < ALPHA
        covered = (found["low_simultaneous"] <= gains) & (gains <= found["high_simultaneous"])
        results.append((resampled[tested].any(), found["shown"][tested].any(), covered.all()))
    return dict(zip(("bootstrap", "exact", "covered"), np.mean(results, axis=0), strict=True))


def head(title: str, *columns: str) -> None:
    """Print the start of a Markdown table."""
    print(f"\n{title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")


def line(*cells: object) -> None:
    """Print a row of it, with proportions in percent."""
    print(
        f"| {' | '.join(f'{100 * c:.1f}' if isinstance(c, float) else str(c) for c in cells)} |", flush=True
    )


def main() -> None:
    sizes = (30, 100, 250)
    head("Coverage of a true gain of 2 points, bootstrap → exact (%, 2,000 runs)", "World", *map(str, sizes))
    for world in (QUIET, NOISY, MANY, WHOLE):
        runs = [alone(world, problems, 0.02, 2000) for problems in sizes]
        pairs = [[100 * coverage(method(run), 0.02) for method in (bootstrap, exact)] for run in runs]
        line(world.name, *(f"{old:.1f} → {new:.1f}" for old, new in pairs))

    gains = (0.005, 0.01, 0.02, 0.03, 0.05, 0.08, 0.15, 0.3)
    head("Lowest coverage over gains of 0.5 to 30 points, exact (%, 1,000 runs)", "World", *map(str, sizes))
    for world in (QUIET, NOISY, MANY, WHOLE):
        line(world.name, *(min(coverage(exact(alone(world, n, g, 1000)), g) for g in gains) for n in sizes))

    title = "37 useless conditions: runs that show an effect (%, 1,000 runs)"
    head(title, "World", "Problems", "Bootstrap", "Exact", "All 37 intervals cover")
    for world, problems in ((NOISY, 30), (LOUD, 30), (MANY, 30), (LOUD, 250)):
        line(world.name, problems, *among_cells(world, problems, 0, 1000).values())

    title = "Power at 250 problems (%, 2,000 runs alone, 300 among 37)"
    head(title, "World", "Gain", "Conditions", "Bootstrap", "Exact", "Interval's width, exact / bootstrap")
    for world, gain in (
        (QUIET, 0.02),
        (QUIET, 0.05),
        (NOISY, 0.05),
        (NOISY, 0.08),
        (MANY, 0.02),
        (WHOLE, 0.05),
    ):
        run = alone(world, 250, gain, 2000)
        found = [bootstrap(run), exact(run)]
        old, new = (np.mean(f["high"] - f["low"]) for f in found)
        line(world.name, gain, 1, *(float(np.mean(f["p"] < ALPHA)) for f in found), f"{new / old:.2f}")
    for world, gain in ((NOISY, 0.1), (MANY, 0.03)):
        shares = among_cells(world, 250, gain, 300)
        line(world.name, gain, CELLS, shares["bootstrap"], shares["exact"], "")

    head("The detectable change at 250 problems (2,000 runs)", "World", "Points", "Runs that show it (%)")
    for world in (QUIET, NOISY, LOUD, MANY):
        least = float(np.median(power.detectable(alone(world, 250, 0, 200), 1)))
        line(world.name, least, float(np.mean(alone(world, 250, least, 2000).p() < ALPHA)))


if __name__ == "__main__":
    main()
