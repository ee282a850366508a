"""The stated detectable change is one that the test finds, with clusters too."""

import numpy as np
import polars as pl
import pytest

from langspan.presentation.analysis import analyse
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


@pytest.mark.parametrize("noise", [0, 0.2])
def test_problems_without_the_metric_add_no_power_and_take_none_away(as_scores, noise):
    looping = np.random.default_rng(0).random(800) < noise
    scores = as_scores(np.ones((2, 1, 400))).with_columns(looping=pl.when(pl.col("id") < 100).then(looping))
    partly, wholly = (
        analyse(rows, "c0", metrics=["looping"]).pooled.row(1, named=True)
        for rows in (scores, scores.drop_nulls("looping"))
    )
    assert partly["detectable"] == pytest.approx(wholly["detectable"])
    assert partly["problems_needed"] == 4 * wholly["problems_needed"]
