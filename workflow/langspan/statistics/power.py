"""What a sample could detect, and how many problems a gain needs, given the noise that the sample shows.

A true gain is taken to come on top of the changes that cancel out in the sample, in steps of the size seen
there. The exact test's power is then approximated by the normal law, with a continuity correction.
"""

from bisect import bisect_left
from collections.abc import Callable
from statistics import NormalDist

import numpy as np

from langspan.statistics.exact import ALPHA
from langspan.statistics.inference import Changes
from langspan.statistics.panel import TIE

POWER = 0.8
FEWEST_CLUSTERS = 30  # in simulations, a change of the estimated size is found in 15% of samples with 7
CHURN = 0.1  # of a planned study's answers are assumed to turn right or wrong, equally often, under any arm
_HALVINGS = 30
_STUDIES = 200  # simulated for each gain
_POINTS = range(1, 91)


def problems_needed(changes: Changes, asked: np.ndarray, gain: float, family: int) -> np.ndarray:
    """For each condition, the problems with which a true `gain` would be shown in 80% of samples.

    `asked` is how many it took to get the observations that have a pair.
    """
    return np.ceil(np.ceil(_need(changes, family)(gain)) * (asked / np.maximum(changes.clusters, 1)))


def detectable(changes: Changes, family: int) -> np.ndarray:
    """For each condition, the smallest true change shown in 80% of samples of this size.

    It is NaN if none is, and where the problems form too few clusters for the normal law.
    """
    needed, observations = _need(changes, family), changes.clusters
    too_few = (observations < changes.problems) & (observations < FEWEST_CLUSTERS)
    low, high = np.zeros(len(changes.parts)), np.ones(len(changes.parts))
    possible = needed(high) <= observations
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        enough = needed(middle) <= observations
        low, high = np.where(enough, low, middle), np.where(enough, middle, high)
    return np.where(possible & ~too_few, high, np.nan)


def smallest_gain(cluster: np.ndarray, languages: int, samples: int, family: int) -> int | None:
    """`detectable` for a planned study, in points. It simulates, since many are too small for the normal law.

    `cluster` numbers each problem's cluster. Each of the `samples`, of which greedy decoding has 0, brings
    as much noise again, and they are averaged.
    """
    asked = np.ones((languages, len(cluster)), bool)

    def is_shown(points: int, seed: int) -> bool:
        rng = np.random.default_rng(seed)
        draw = rng.random(asked.shape)
        turned = (draw < points / 100 + CHURN / 2).astype(float) - (draw > 1 - CHURN / 2)
        up, down = rng.binomial(samples, CHURN / 2, (2, *asked.shape)) / max(samples, 1)
        changed = np.where(turned, turned, up - down)
        changes = Changes.of(changed[None], asked, shares=samples > 1, clusters=cluster)
        return bool(changes.delta[0] > 0 and changes.p()[0] < ALPHA / family)

    def power(points: int) -> float:
        return sum(is_shown(points, seed) for seed in range(_STUDIES)) / _STUDIES

    first = bisect_left(_POINTS, POWER, key=power)
    return _POINTS[first] if first < len(_POINTS) else None


def _need(changes: Changes, family: int) -> Callable[[float | np.ndarray], np.ndarray]:
    """The function from a gain to the observations that each condition needs for it."""
    n = np.maximum(changes.clusters, 1)
    sizes = np.abs(changes.parts) * n[:, None]  # of the observations' changes
    moved = sizes.sum(axis=1) / n
    typical = np.where(moved > TIE, (sizes**2).sum(axis=1) / n / np.maximum(moved, TIE), 1)
    least = np.where(sizes > TIE, sizes, 1).min(axis=1)
    noise = typical * np.maximum(moved - np.abs(changes.delta), 0)  # the mean square of those that cancel
    added = 2 * changes.shares * (n / changes.size) ** 2  # the squares that a share's test adds
    alpha = ALPHA / family
    bar, margin = -NormalDist().inv_cdf(alpha / 2), NormalDist().inv_cdf(POWER)

    def needed(gain: float | np.ndarray) -> np.ndarray:
        square = noise + gain * np.maximum(typical, gain)
        spread = bar * np.sqrt(square) + margin * np.sqrt(np.maximum(square - gain**2, 0))
        correction = least * np.minimum(1, 2 * noise / square)  # changes all one way need none
        # The added problems raise the sum that it takes, by less the more noise there is to drown them.
        total = (spread / gain) ** 2 * square
        correction = correction + bar * (np.sqrt(total + added) - np.sqrt(total))
        root = (spread + np.sqrt(spread**2 + 4 * gain * correction)) / (2 * gain)
        return np.maximum(root**2, np.floor(np.log2(2 / alpha)) + 1)  # fewer coins cannot be that surprising

    return needed
