"""The smallest gain that `methods` could show, before any response exists."""

from bisect import bisect_left

import numpy as np

from langspan.statistics.exact import ALPHA
from langspan.statistics.inference import Changes
from langspan.statistics.power import POWER

CHURN = 0.1  # of the answers are assumed to turn right or wrong, equally often, under any arm
STUDIES = 200  # simulated for each gain
POINTS = range(1, 91)


def smallest_gain(cluster: np.ndarray, languages: int, samples: int, family: int) -> int | None:
    """The fewest points of true gain that one of `family` tests shows in 80% of simulated studies, if any.

    `cluster` numbers each problem's cluster. Each of the `samples`, of which greedy decoding has 0, brings
    as much noise again, and they are averaged. `power.detectable` has no answer for few clusters.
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
        return sum(is_shown(points, seed) for seed in range(STUDIES)) / STUDIES

    first = bisect_left(POINTS, POWER, key=power)
    return POINTS[first] if first < len(POINTS) else None
