import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold

from langspan import fit_subspace
from langspan.geometry.containment import containment, containment_folds
from langspan.geometry.probes import Probes, problem_folds


def test_clean_frozen_and_retrained_are_a_plain_cross_validation(layer):
    layer = layer - 1000 * np.eye(24)[0] + 3 * np.random.default_rng(1).normal(size=layer.shape)
    basis = fit_subspace(layer, "mean_svd", 3)
    rows, labels, groups = layer.reshape(-1, 24), np.repeat(range(6), 30), np.tile(range(30), 6)
    ablated = rows - 0.75 * rows @ basis @ basis.T

    def accuracy(trained_on, tested_on):
        probe = LogisticRegression(C=1.0, max_iter=3000, random_state=0)
        folds = GroupKFold(5).split(rows, labels, groups)
        return np.mean([probe.fit(trained_on[a], labels[a]).score(tested_on[b], labels[b]) for a, b in folds])

    expected = [accuracy(rows, rows), accuracy(rows, ablated), accuracy(ablated, ablated)]
    probes = Probes(layer, threads=2)
    assert [r.accuracy for r in (probes.clean(), *probes.ablated(basis, 0.75))] == pytest.approx(expected)
    assert len(set(expected)) == 3
    assert probes.chance(5, 0).accuracy == pytest.approx(1 / 6, abs=0.05)


@pytest.mark.parametrize("problems", [7, 40, 250])
def test_folds_deal_the_problems_out_from_the_last(problems):
    tested = [sorted(set(test % problems)) for _, test in problem_folds(problems, 11, 5)]
    assert tested == [sorted(range(problems - 1 - fold, -1, -5)) for fold in range(5)]


def test_no_test_problem_is_in_any_containment_fit():
    folds = containment_folds(23, 40, 5, seed=0)
    for fold in folds:
        assert sorted([*fold.eraser, *fold.train, *fold.test]) == list(range(23))
    assert sorted(problem for fold in folds for problem in fold.test) == list(range(23))


def test_containment_tells_a_shift_between_corpora_from_what_survives():
    """Language is only a mean here, in other directions in each corpus."""
    rng = np.random.default_rng(0)
    probed, other = (rng.normal(size=(4, 1, 30)) + 0.3 * rng.normal(size=(4, 120, 30)) for _ in range(2))
    rows = containment(probed, other, folds=3, rounds=6, seed=0)
    found = {(row["method"], row["fitted_on"]): row for row in rows}  # the largest fit, the last round
    assert found["none", None]["accuracy"] == 1
    for method in ("projection", "leace"):
        assert found[method, "cross_corpus"]["problems"] == found[method, "same_corpus"]["problems"] == 40
        assert (
            found[method, "cross_corpus"]["accuracy"] > 0.95
            and found[method, "same_corpus"]["accuracy"] < 0.45
        )
    assert found["inlp", "same_corpus"]["at_chance"] and found["inlp", "same_corpus"]["dimensions"] in (3, 6)
