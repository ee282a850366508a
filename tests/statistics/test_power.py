"""The stated detectable change is one that the test finds, with clusters too."""

import numpy as np

from langspan.statistics import power
from langspan.statistics.inference import Changes


def sample(rng, clusters, gain):
    """In three languages, 5% of the answers turn right by chance and as many wrong."""
    draw = rng.random((3, len(clusters)))
    turned = (draw < gain + 0.05).astype(float) - (draw > 0.95)
    return Changes.of(turned[None], np.ones(turned.shape, bool), clusters=clusters)


def passages(rng, count):
    return np.repeat(np.arange(count), rng.integers(1, 13, count))


def test_a_change_of_the_stated_size_is_found_with_the_fewest_clusters_that_get_a_size():
    rng = np.random.default_rng(0)
    clusters = passages(rng, power.FEWEST_CLUSTERS)
    stated = np.median([power.detectable(sample(rng, clusters, 0), 1) for _ in range(30)])
    assert 0.73 < np.mean([sample(rng, clusters, stated).p() < 0.05 for _ in range(300)]) < 0.87


def test_a_few_clusters_get_no_size():
    rng = np.random.default_rng(0)
    assert np.isnan(power.detectable(sample(rng, passages(rng, 7), 0), 1)).all()
