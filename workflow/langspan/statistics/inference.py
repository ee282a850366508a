"""Changes against a baseline with their tests and intervals, on arrays. `comparison` makes tables of them."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import scipy  # it loads its slow submodules only when they are used

from langspan.statistics.exact import ALPHA, STEPS, sign_flip_p
from langspan.statistics.metrics import Metric
from langspan.statistics.panel import TIE, Panel, language_weights

SHARE_STEPS = 32  # the changes in a share have every size, and the test's cost is the square of their number


@dataclass(frozen=True)
class Changes:
    """What each observation adds to each condition's change. Languages weigh equally, as in the paper.

    An observation is a problem with its translations and samples, or a cluster of problems, since those tend
    to change together.
    """

    parts: np.ndarray  # (conditions, observations); a row adds up to the condition's change
    variance: np.ndarray  # of each condition's change
    size: np.ndarray  # each one's number of observations; where their weights differ, Kish's effective number
    problems: np.ndarray  # each one's number of problems that have a pair
    clusters: np.ndarray  # and of the observations that those make
    shares: np.ndarray  # whether its outcomes can lie between 0 and 1

    @classmethod
    def of(
        cls,
        changes: np.ndarray,
        asked: np.ndarray,
        *,
        shares: bool | np.ndarray = False,
        clusters: np.ndarray | None = None,
    ) -> "Changes":
        """Weigh `changes` (conditions, languages, problems), of which those count where `asked` is true.

        `asked` has that shape too, or is (languages, problems) for all conditions alike. `clusters` numbers
        each problem's cluster.
        """
        weights = np.broadcast_to(language_weights(asked), changes.shape)
        parts = np.einsum("clp,clp->cp", changes, weights)
        language_means = (changes * asked).sum(axis=2) / np.maximum(asked.sum(axis=-1), 1)
        residuals = parts - np.einsum("cl,clp->cp", language_means, weights)
        weight = weights.sum(axis=1)
        problems = (weight > 0).sum(axis=1)
        if clusters is not None:
            order = np.argsort(clusters, kind="stable")
            starts = np.unique(clusters[order], return_index=True)[1]
            by_cluster = np.array([parts, residuals, weight])[..., order]
            parts, residuals, weight = np.add.reduceat(by_cluster, starts, 2)
        size = 1 / np.where(problems > 0, (weight**2).sum(axis=1), 1)
        variance, observed = (residuals**2).sum(axis=1), (weight > 0).sum(axis=1)
        return cls(parts, variance, size, problems, observed, np.broadcast_to(shares, size.shape))

    @classmethod
    def in_panel(cls, panel: Panel, column: pl.Series, among: Metric | None = None) -> "Changes":
        """Each row's change in a column, where both responses have the metric. The baseline's have no pairs.

        Setting all that have it in one condition against all in the other would take a change in which
        problems are measured for a change in the metric. The mean of samples that disagree is a share too:
        that of many less a single one is skewed.
        """
        values, present = panel.values(column, among)
        both, between = present & present[:1], (values > 0) & (values < 1)
        both[0] = False
        averaged = np.asarray(panel.by_row((between | between[:1]) & both).any(axis=(1, 2)))
        shares, changes = averaged | bool(among and among.share), panel.by_row(values - values[:1])
        return cls.of(changes, panel.by_row(both), shares=shares, clusters=panel.clusters)

    @property
    def delta(self) -> np.ndarray:
        total = self.parts.sum(axis=1).round(14)
        return np.where(np.abs(total) > TIE, total.clip(-1, 1), 0.0)

    def p(self) -> np.ndarray:
        """Each condition's exact p, before any allowance for the others.

        Shares can change by a little on most problems and by much, the other way, on a few that a sample
        misses. Flipping signs would take that for a change in their mean, so where that shows one,
        Student's t must agree.
        """
        steps = np.where(self.shares, SHARE_STEPS, STEPS).tolist()
        p = np.array(list(map(sign_flip_p, self.parts, steps)))
        centre, error = self._adjusted()
        student = 2 * scipy.special.stdtr(self.size + 1, -np.abs(centre) / np.maximum(error, TIE))
        return np.where(self.shares & (p < ALPHA), np.maximum(p, student), p)

    def _adjusted(self) -> tuple[np.ndarray, np.ndarray]:
        """The change and its standard error after adding two observations, one that goes up and one down.

        They change by as much as any did, and for shares by as much as any could.
        """
        n, delta = self.size, self.delta
        centre = delta * n / (n + 2)
        largest = np.maximum((self.parts**2).max(axis=1), self.shares / n**2)
        return centre, np.sqrt(n**2 * (self.variance + 2 * largest) + 2 * delta * centre) / (n + 2)

    def interval(self, p: np.ndarray, family: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """95% intervals that hold for `family` changes at once, and exclude zero just where `p` < 0.05.

        They are Student's t intervals after adding two problems: with one response a problem, the adjustment
        of Bonett and Price. They also reach as far as a change that the sample could have missed altogether,
        3/n for one condition.
        """
        n, delta, alpha = self.size, self.delta, ALPHA / family
        centre, error = self._adjusted()
        reach = scipy.special.stdtrit(n + 1, 1 - alpha / 2) * error
        unseen = -np.log(alpha) / n

        sign, gain, centre = np.where(delta < 0, -1, 1), np.abs(delta), np.abs(centre)
        far, near = np.maximum(centre + reach, gain + unseen), np.minimum(centre - reach, gain)
        # The exact test has the last word on zero. Miettinen's test-based bound always agrees with it.
        tested = gain * (1 - scipy.special.ndtri(ALPHA / 2) / scipy.special.ndtri(np.minimum(p, ALPHA) / 2))
        covering_zero = np.minimum(np.minimum(near, gain - unseen), 0)
        near = np.where(p < ALPHA, np.where(near > 0, near, tested), covering_zero)
        low, high = np.sort([sign * near, sign * far], axis=0).clip(-1, 1) + 0.0
        return low, high


def infer(changes: Changes, p: np.ndarray, p_holm: np.ndarray, family: int) -> dict[str, np.ndarray]:
    """The columns of a comparison, for conditions that are among `family` tests corrected together."""
    low, high = changes.interval(p)
    all_low, all_high = changes.interval(p_holm, family)
    return {
        "delta": changes.delta,
        "low": low,
        "high": high,
        "p": p,
        "p_holm": p_holm,
        "low_simultaneous": np.minimum(low, all_low),
        "high_simultaneous": np.maximum(high, all_high),
        "shown": p_holm < ALPHA,
    }
