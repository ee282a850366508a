from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from langspan import InputError
from langspan.statistics.bootstrap import INFERENCE, paired_bootstrap, resample


def row(comparison, condition, metric="accuracy"):
    return comparison.filter(condition=condition, metric=metric).row(0, named=True)


@pytest.mark.parametrize("ragged", [False, True])
def test_equals_a_loop_in_exact_fractions(as_scores, ragged):
    rng = np.random.default_rng(1)
    correct = np.repeat(rng.random((1, 3, 10)) < 0.5, 3, axis=0) ^ (rng.random((3, 3, 10)) < 0.15)
    asked = [range(10), range(7), range(8, 10)] if ragged else [range(10)] * 3
    scores = pl.concat(
        as_scores(correct).filter(pl.col("id").is_in(a), language=f"l{n}") for n, a in enumerate(asked)
    )
    result = paired_bootstrap(scores, "c0", replicates=300, seed=5)

    def pooled(condition, drawn):
        kept = [[int(correct[condition, n, i]) for i in drawn if i in a] for n, a in enumerate(asked)]
        means = [Fraction(sum(outcomes), len(outcomes)) for outcomes in kept if outcomes]
        return sum(means) / len(means)

    draws = np.random.default_rng(5).integers(10, size=(300, 10))
    for condition in (1, 2):
        changes = [pooled(condition, drawn) - pooled(0, drawn) for drawn in draws]
        assert 0 in changes  # the ties that floating point would break either way
        found = row(result, f"c{condition}")
        assert found["p"] == min(1, 2 * min(sum(c <= 0 for c in changes), sum(c >= 0 for c in changes)) / 300)
        assert [found["low"], found["high"]] == pytest.approx(np.percentile(np.float64(changes), [2.5, 97.5]))
        assert found["value"] == pytest.approx(pooled(condition, range(10)))
        assert found["delta"] == pytest.approx(pooled(condition, range(10)) - pooled(0, range(10)))


def test_rows_pair_by_key_and_the_baseline_comes_first(as_scores):
    rng = np.random.default_rng(0)
    scores = as_scores(rng.random((3, 2, 30)) < 0.5, rng.random((3, 2, 30)) < 0.8)
    shuffled = scores.sample(fraction=1, shuffle=True, seed=0).sort("condition", maintain_order=True)
    result = paired_bootstrap(scores, "c1")
    assert_frame_equal(result, paired_bootstrap(shuffled.with_columns(pl.col("id").cast(str)), "c1"))
    assert result["condition"].unique(maintain_order=True).to_list() == ["c1", "c0", "c2"]
    assert (row(result, "c1")["delta"], row(result, "c1")["p"], row(result, "c1")["low"]) == (0, None, None)
    assert paired_bootstrap(scores.filter(condition="c1"), "c1").equals(result.head(3))


def test_a_draw_carries_all_languages(as_scores):
    one = np.random.default_rng(0).random((2, 1, 40)) < 0.5
    assert_frame_equal(
        paired_bootstrap(as_scores(one), "c0"), paired_bootstrap(as_scores(one.repeat(11, axis=1)), "c0")
    )


def test_an_unchanged_condition_has_p_of_one_and_leaves_the_others_intervals(as_scores):
    correct = np.random.default_rng(0).random((3, 2, 40)) < 0.5
    correct[2] = correct[0]
    result = paired_bootstrap(as_scores(correct), "c0")
    assert [row(result, "c2")[name] for name in ("p", "p_holm", "low_simultaneous", "high")] == [1, 1, 0, 0]
    alone = row(paired_bootstrap(as_scores(correct[:2]), "c0"), "c1")
    assert row(result, "c1")["low_simultaneous"] == alone["low_simultaneous"]
    assert row(result, "c1")["p_holm"] == min(1, 2 * alone["p"])


def test_no_simultaneous_interval_leaves_the_possible_range(as_scores):
    correct = np.arange(6) < np.array([0, 5, 1])[:, None, None]
    result = paired_bootstrap(as_scores(correct, correct[1:2] | (np.arange(3) == 0)[:, None, None]), "c0")
    assert result["high_simultaneous"].max() == 1 and result["low_simultaneous"].min() >= -1


def test_a_flag_needs_more_than_the_gap_and_known_truncation(as_scores):
    truncated = np.arange(100) < np.array([15, 20, 21, 9, 15])[:, None, None]
    scores = as_scores(np.ones((5, 1, 100)), truncated=truncated)
    scores = scores.with_columns(
        truncated=pl.when((pl.col("condition") != "c4") | (pl.col("id") > 0)).then("truncated")
    )
    result = paired_bootstrap(scores, "c0", replicates=10).filter(metric="joint")
    assert result["flagged"].to_list() == [False, False, True, True, None]
    assert result["truncation"].to_list() == [0.15, 0.2, 0.21, 0.09, None]


def test_faulty_tables_are_refused(as_scores):
    scores = as_scores(np.ones((2, 1, 3)))
    for faulty, baseline, message in [
        (scores.head(5), "c0", "1 rows are missing.*c1/l0/2"),
        (pl.concat([scores, scores.head(1)]), "c0", "repeated.*c0/l0/0"),
        (scores, "base", "'base' is not among"),
        (scores.with_columns(faithful=pl.when(pl.col("id") > 0).then(True)), "c0", "no `faithful`"),
        (scores.with_columns(correct=2), "c0", "true or false"),
    ]:
        with pytest.raises(InputError, match=message):
            paired_bootstrap(faulty, baseline)


def test_simultaneous_intervals_cover_37_useless_cells_where_pointwise_ones_do_not(useless_grid):
    rng, covered = np.random.default_rng(0), []
    for seed in range(200):
        correct = useless_grid(rng).astype(np.int8)
        changes = correct[1:] - correct[0]
        found = resample(changes[None], np.ones(changes.shape, bool), replicates=500, seed=seed)
        cells = dict(zip(INFERENCE, found, strict=True))
        bounds = [(cells[f"low{kind}"], cells[f"high{kind}"]) for kind in ("_simultaneous", "")]
        covered.append([((low <= 0) & (high >= 0)).all() for low, high in bounds])
    simultaneous, pointwise = np.mean(covered, axis=0)
    assert 0.91 <= simultaneous <= 0.985  # 0.95, give or take 2.5 standard errors
    assert pointwise < 0.7
