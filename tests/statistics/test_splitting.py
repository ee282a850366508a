import numpy as np
import polars as pl
import pytest

from langspan import InputError
from langspan.statistics.splitting import search, selection


def winner(scores, **settings):
    return selection(scores, "c0", **settings).filter("selected", metric="accuracy").row(0, named=True)


def test_with_37_useless_cells_the_honest_gain_centres_on_zero(as_scores, useless_grid):
    rng = np.random.default_rng(0)
    runs = pl.DataFrame([winner(as_scores(useless_grid(rng)), splits=100, seed=seed) for seed in range(200)])
    error = runs["honest_gain"].std() / np.sqrt(runs.height)
    assert abs(runs["honest_gain"].mean()) < 3 * error
    assert runs["selected_gain"].mean() > 15 * error
    assert runs["optimism"].mean() == pytest.approx(runs["selected_gain"].mean(), abs=3 * error)
    assert ((runs["honest_low"] <= 0) & (runs["honest_high"] >= 0)).mean() > 0.9


def test_a_real_gain_survives(as_scores, useless_grid):
    rng = np.random.default_rng(0)
    correct = useless_grid(rng)
    correct[7] |= rng.random(correct[7].shape) < 0.4
    best = winner(as_scores(correct))
    assert (best["condition"], best["win_share"]) == ("c7", 1)
    assert best["honest_gain"] == pytest.approx(correct[7].mean() - correct[0].mean(), abs=0.003)
    assert best["honest_low"] > 0


def test_no_problem_is_both_picked_on_and_scored_on(as_scores):
    """Each candidate helps on one problem and harms on the other, so the pick is always wrong."""
    scores = as_scores([[[1, 1], [0, 0]], [[1, 0], [1, 0]], [[0, 1], [0, 1]]])
    best = winner(scores)
    assert (best["selected_gain"], best["honest_gain"], best["optimism"]) == (0, -0.5, 0.5)
    held_out = search(scores, "c0").filter(estimate="held_out")
    assert held_out["accuracy_delta"].to_list() == [-1, 0, -0.5]


def test_ties_share_the_win_and_each_metric_has_its_own(as_scores):
    correct, faithful = np.ones((4, 1, 10), dtype=bool), np.ones((4, 1, 10), dtype=bool)
    correct[0] = correct[3] = faithful[1] = False
    result = selection(as_scores(correct, faithful), "c0")
    assert result["win_share"].to_list() == [0, 0.5, 0.5, 0, 0, 0, 1, 0]
    assert result.filter("selected")["condition"].to_list() == ["c1", "c2"]


def test_the_baseline_is_kept_when_no_condition_beats_it(as_scores):
    best = winner(as_scores(np.arange(100) < np.array([60, 30, 60])[:, None, None]))
    assert (best["condition"], best["win_share"], best["honest_gain"]) == ("c0", 1, 0)


def test_the_search_weighs_accuracy_twice_per_language_and_never_keeps_the_baseline(as_scores):
    right = np.array([[5, 9], [7, 8], [6, 5]])  # (conditions, languages), of 10
    faithful = np.array([[10, 10], [9, 10], [10, 10]])
    flags = (np.arange(10) < counts[:, :, None] for counts in (right, faithful))
    result = search(as_scores(*flags), "c0").filter(estimate="selected")
    assert result.select("language", "condition").rows() == [("l0", "c1"), ("l1", "c1"), ("all", None)]
    assert result["accuracy_delta"].to_list() == pytest.approx([0.2, -0.1, 0.05])
    assert result["fidelity_delta"].to_list() == pytest.approx([-0.1, 0, -0.05])


def test_the_search_gains_from_useless_cells_only_as_selected(as_scores, useless_grid):
    rng = np.random.default_rng(0)
    runs = pl.concat(search(as_scores(useless_grid(rng)), "c0", splits=30, seed=seed) for seed in range(60))
    selected, held_out = (
        runs.filter(language="all", estimate=e)["accuracy_delta"] for e in ("selected", "held_out")
    )
    error = held_out.std() / np.sqrt(60)
    assert abs(held_out.mean()) < 3 * error < selected.mean() / 3


@pytest.mark.parametrize("function", [selection, search])
def test_too_little_to_pick_from(as_scores, function):
    assert function(as_scores(np.ones((1, 1, 4))), "c0").is_empty()
    with pytest.raises(InputError, match="at least 2 problems"):
        function(as_scores(np.ones((2, 1, 1))), "c0")
