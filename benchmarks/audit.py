"""Simulated coverage of `compare --audit` under biased scorers: `python -m benchmarks.audit`."""

from dataclasses import dataclass

import numpy as np

from benchmarks.error_rates import coverage, exact, head, line
from langspan.statistics.audit.correction import Responses, corrected, errors
from langspan.statistics.audit.sample import draw
from langspan.statistics.inference import Changes

GAIN = 0.04
FALSE_DOUBT = 0.05  # the share of rightly read responses that are doubted


@dataclass(frozen=True)
class Scorer:
    """A scorer that reads the baseline rightly, and misreads the other condition.

    It takes a share `loses` of the right responses for wrong, and `credits` of the wrong ones for right, and
    it `doubts` a share of its misreadings. A problem's translations are misread together.
    """

    name: str
    loses: float = 0
    credits: float = 0
    doubts: float = 0
    languages: int = 1
    problems: int = 500

    def run(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The truth, the scorer's verdicts and its doubts, each (2 conditions, languages, problems).

        The baseline gets half right. Of the responses, 5% turn wrong, and 5% plus `GAIN` turn right.
        """
        shape = (self.languages, self.problems)
        before = rng.random(shape) < 0.5
        truth = np.array([before, before ^ (rng.random(shape) < np.where(before, 0.1, 0.1 + 2 * GAIN))])
        misread = np.zeros_like(truth)
        misread[1] = rng.random(self.problems) < np.where(truth[1], self.loses, self.credits)
        return truth, truth ^ misread, rng.random(truth.shape) < np.where(misread, self.doubts, FALSE_DOUBT)


SCORERS = (
    Scorer("Misreads nothing"),
    Scorer("Loses 40% of the right answers, and doubts 80% of those", loses=0.4, doubts=0.8),
    Scorer("Loses 40%, and doubts none", loses=0.4),
    Scorer("Loses 5%, and doubts none", loses=0.05),
    Scorer("Loses all, and doubts none", loses=1),
    Scorer("Credits 30% of the wrong answers, and doubts half", credits=0.3, doubts=0.5),
    Scorer("Loses 20% in 11 languages at once, and doubts half", 0.2, 0, 0.5, languages=11, problems=250),
)


def audit(truth: np.ndarray, scored: np.ndarray, doubtful: np.ndarray, read: np.ndarray) -> np.ndarray:
    """The audited change and its bounds, if the responses that are `read` get their true labels."""
    weight = np.full(truth[0].size, 1 / truth[0].size)
    arrays = (scored, doubtful, np.where(read, truth, np.nan), read)
    sides = [errors(Responses(weight, *(a[side].ravel() for a in arrays))) for side in (0, 1)]
    return corrected(_changes(np.where(read, truth, scored)), [sides])[:, 0]


def _changes(right: np.ndarray) -> Changes:
    return Changes.of(np.diff(right.astype(int), axis=0), np.ones(right.shape[1:], dtype=bool))


def simulate(scorer: Scorer, size: int, runs: int) -> dict[str, float]:
    """The share of runs whose interval holds the true gain, as scored and audited; and the audit's error."""
    rng, as_scored, results = np.random.default_rng(0), [], []
    for _ in range(runs):
        truth, scored, doubtful = scorer.run(rng)
        order = draw(rng.random(truth.size), np.arange(2).repeat(truth[0].size), doubtful.ravel())
        read = np.isin(np.arange(truth.size), order[:size]).reshape(truth.shape)
        results.append(audit(truth, scored, doubtful, read))
        as_scored.append(coverage(exact(_changes(scored)), GAIN))
    delta, low, high = np.transpose(results)
    return {
        "as_scored": float(np.mean(as_scored)),
        "audited": coverage({"low": low, "high": high}, GAIN),
        "reach": float(np.median(high - low) / 2),
        "bias": float(delta.mean() - GAIN),
    }


def main() -> None:
    sizes = (100, 400)
    columns = [f"{name}, {size} rows" for name in ("Audited", "Half-width", "Bias") for size in sizes]
    head("Coverage of a true gain of 4 points (%, 2,000 runs)", "The scorer", "As scored", *columns)
    for scorer in SCORERS:
        found = [simulate(scorer, size, 2000) for size in sizes]
        figures = (each[name] for name in ("audited", "reach", "bias") for each in found)
        line(scorer.name, found[0]["as_scored"], *figures)


if __name__ == "__main__":
    main()
