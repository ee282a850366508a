"""What counts as one observation, and what is left out: clusters, samples and missing responses."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from langspan import compare
from langspan.methods.choice import Choice
from langspan.presentation.analysis import analyse
from langspan.presentation.finding import confirmation_sentence
from langspan.presentation.tables import comparison as tables
from langspan.statistics.bootstrap import paired_bootstrap
from langspan.statistics.splitting import search, selection

TESTED = ["condition", "metric", "delta", "low", "high", "p", "clusters"]


@pytest.fixture
def right():
    return np.random.default_rng(0).random((3, 2, 40)) < np.array([0.4, 0.7, 0.5])[:, None, None]


@pytest.fixture
def passages(as_scores, right):
    """Every problem of `right` as five questions on one passage."""
    return as_scores(right.repeat(5, axis=2)).with_columns(cluster=pl.format("p{}", pl.col("id") // 5))


def without(scores, lacking):
    """The scores, with no response where `lacking` holds."""
    measures = pl.when(~lacking).then(pl.col("correct", "faithful", "joint"))
    return scores.with_columns(measures, missing=pl.when(lacking).then(pl.lit("filtered")))


def test_copies_in_a_cluster_add_no_evidence(as_scores, right, passages):
    expected, found = compare(as_scores(right), "c0"), compare(passages, "c0")
    assert_frame_equal(found.select(*TESTED, "detectable"), expected.select(*TESTED, "detectable"))
    assert_frame_equal(paired_bootstrap(passages, "c0").select(TESTED), expected.select(TESTED))
    assert found["problems_needed"].equals(5 * expected["problems_needed"]) and found["problems"][0] == 200
    assert "200 problems in 40 clusters" in " ".join(tables.changes(found).notes)


@pytest.mark.parametrize("pick", [selection, search])
def test_a_cluster_stays_on_one_side_of_a_split(as_scores, right, passages, pick):
    assert_frame_equal(pick(passages, "c0", splits=50), pick(as_scores(right), "c0", splits=50))
    assert pick(passages.with_columns(cluster=1), "c0").is_empty()


def test_the_held_out_test_goes_by_cluster(as_scores, right, passages):
    tested = Choice(passages, baseline="c0").confirmation(range(100, 200), "c1")
    alone = Choice(as_scores(right), baseline="c0").confirmation(range(20, 40), "c1")
    assert tested["p"].item() == alone["p"].item()
    assert "100 held-out problems in 20 clusters" in confirmation_sentence(tested)


def test_problems_that_share_a_cluster_in_any_language_are_one(as_scores):
    """0 and 1 share a passage in one language, and 1 and 2 in the other. 3 and 4 have none."""
    names = ["a", "a", "b", None, "", "c", "d", "d", None, ""]
    scores = as_scores(np.ones((2, 2, 5))).with_columns(cluster=pl.Series(names * 2))
    assert set(compare(scores, "c0", by="language")["clusters"]) == {3}


def test_a_third_condition_leaves_a_pairs_own_test_alone(as_scores):
    right = np.random.default_rng(0).random((4, 3, 1, 60)) < np.array([0.4, 0.6, 0.5])[:, None, None]
    scores = pl.concat(as_scores(rows).with_columns(seed=seed) for seed, rows in enumerate(right))
    third = pl.col("condition") == "c2"
    more = without(scores.filter(~third | (pl.col("seed") == 0)), third & (pl.col("id") < 30))
    alone, beside = (compare(rows, "c0").filter(condition="c1") for rows in (scores.filter(~third), more))
    assert_frame_equal(alone.select(TESTED), beside.select(TESTED))
    assert alone["shown"][0]


def test_a_greedy_run_under_many_seeds_is_no_worse_than_samples_that_are_seldom_right(as_scores):
    """At 5%, one greedy run in five gets none of 30 problems, while 16 samples get many of them once."""
    right = np.random.default_rng(0).random((16, 2, 1, 30)) < np.array([0, 0.05])[:, None, None]
    scores = pl.concat(as_scores(rows).with_columns(seed=seed) for seed, rows in enumerate(right))
    assert right[:, 1].any(axis=0).sum() > 6 and not compare(scores, "c0")["shown"].any()


@pytest.mark.parametrize("method", [compare, paired_bootstrap])
def test_a_missing_response_is_left_out_with_its_partner(as_scores, right, method):
    scores, side = as_scores(right[:2]), pl.col("condition") == "c1"
    gone = (pl.col("language") == "l0") & (pl.col("id") < 9)
    found = method(without(scores, gone & (side == (pl.col("id") < 6))), "c0")
    expected = method(scores.filter(~gone), "c0")
    assert_frame_equal(found.select(*TESTED, "value"), expected.select(*TESTED, "value"))
    assert found.filter(metric="joint")["missing"].to_list() == [3, 6]


def test_an_identical_arm_gains_nothing_from_the_baselines_missing_responses(as_scores, right):
    scores = without(as_scores(right[[1, 1]]), (pl.col("condition") == "c0") & (pl.col("id") % 4 == 0))
    scores = scores.with_columns(pl.col("correct", "faithful").fill_null(False))  # as a user's scorer might
    analysis = analyse(scores, "c0", splits=20)
    tested = Choice(scores, baseline="c0").confirmation(range(40), "c1")
    assert not analysis.pooled["delta"].sum() and not analysis.selection["honest_gain"].sum()
    assert tested["delta"].item() == 0 and not search(scores, "c0", splits=5)["joint_delta"].sum()
    for said in (analysis.verdicts["c1"], confirmation_sentence(tested)):
        assert "0 of its own, and 20 of the baseline's" in said
    for table in (tables.changes(analysis.pooled), tables.confirmation(tested)):
        assert "20 missing responses" in " ".join(table.notes)


def test_a_condition_with_no_response_is_not_compared_and_the_others_are(as_scores, right):
    scores = without(as_scores(right), pl.col("condition") == "c2")
    analysis = analyse(scores, "c0", splits=5)
    assert (
        analysis.verdicts["c2"].startswith("nothing can be compared") and "holds" in analysis.verdicts["c1"]
    )
    assert paired_bootstrap(scores, "c0").filter(condition="c2")["delta"].is_null().all()
