"""The smallest gain that `methods` could show, before any response exists."""

from bisect import bisect_left

import numpy as np

from langspan.corpora import clusters
from langspan.data.generation import BASELINE
from langspan.methods.experiment import methods
from langspan.statistics.exact import ALPHA
from langspan.statistics.inference import Changes
from langspan.statistics.power import POWER
from langspan.study.schema import Study
from langspan.words import counted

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


def describe_gain(study: Study) -> str:
    """The winner has one test on the held-out problems. With none held out, each arm has one on them all."""
    own, rows = study.asked_methods, study.facts["eval"].rows
    tested = study.sides["held_out"] or study.sides["choosing"]
    cluster = np.arange(len(tested))
    if rows is not None:
        problems = clusters(rows)[tested]
        cluster = np.unique(problems["cluster"].fill_null(problems["id"]).to_numpy(), return_inverse=True)[1]
    arms = {(job.group, arm) for job in methods(study).groups for arm in job.arms if arm != BASELINE}
    family = 1 if study.sides["held_out"] else len(arms)
    averaged = own.samples if own.combine == "average" else 1
    gain = smallest_gain(cluster, len(own.languages), averaged if own.temperature else 0, family)

    size = counted(len(tested), "held-out problem" if study.sides["held_out"] else "problem")
    if (observations := len(set(cluster))) < len(tested):
        size += f" in {counted(observations, 'cluster')}"
    tests = f"{size}, {counted(len(own.languages), 'language')} and {counted(family, 'test')}"
    if gain is None:
        return f"With {tests}, no gain could be shown, however large. Raise `problems`."
    return (
        f"With {tests}, the smallest gain "
        f"that {POWER:.0%} of studies would show is about {counted(gain, 'point')},\n"
        f"if an arm also turns {CHURN:.0%} of the answers right or wrong by chance."
    )
