"""The error rates that the docs state, on the benchmarks' own simulations with fewer runs."""

import numpy as np
import pytest

from langspan.methods.choice import Choice
from langspan.methods.experiment import halving_plan
from langspan.presentation.analysis import analyse
from langspan.statistics import power
from langspan.statistics.audit.labels import Audit
from langspan.statistics.audit.sample import with_row_columns
from langspan.statistics.bootstrap import paired_bootstrap
from langspan.statistics.inference import Changes
from langspan.statistics.metrics import METRICS


def test_the_simulated_bootstrap_is_the_papers(benchmark, as_scores):
    correct = np.random.default_rng(0).random((2, 3, 30)) < 0.5
    expected = paired_bootstrap(as_scores(correct), "c0").row(3, named=True)
    changes = Changes.of(np.diff(correct.astype(int), axis=0), np.ones((3, 30), dtype=bool))
    for name, found in benchmark("error_rates").bootstrap(changes).items():
        assert found[0] == pytest.approx(expected[name])


@pytest.mark.parametrize("problems", [30, 100, 250])
def test_intervals_cover_a_true_gain_of_two_points(benchmark, problems):
    rates = benchmark("error_rates")
    for world in (rates.QUIET, rates.NOISY, rates.WHOLE):
        assert rates.coverage(rates.exact(rates.alone(world, problems, 0.02, 400)), 0.02) >= 0.92


def test_37_useless_conditions_fool_the_bootstrap_but_not_the_exact_test(benchmark):
    rates = benchmark("error_rates")
    shares = rates.among_cells(rates.LOUD, 30, 0, 150)
    assert shares["exact"] <= 0.05 < shares["bootstrap"] and shares["covered"] >= 0.95


def test_power_at_250_problems_is_close_to_the_bootstraps_and_to_the_one_promised(benchmark):
    rates = benchmark("error_rates")
    least = float(np.median(power.detectable(rates.alone(rates.MANY, 250, 0, 50), 1)))
    runs = rates.alone(rates.MANY, 250, least, 400)
    exact, resampled = (np.mean(method(runs)["p"] < 0.05) for method in (rates.exact, rates.bootstrap))
    assert 0.74 < exact < 0.88 and exact > resampled - 0.03


def test_halving_seldom_confirms_a_useless_arm_and_finds_a_good_one(benchmark):
    halving = benchmark("halving")
    useless = halving.simulate(np.zeros(37), 2, 250, 300)
    assert 0 < useless[0, 2] <= 0.05
    assert halving.simulate(np.eye(37)[0] * 0.05, 11, 250, 60)[0, 0] > 0.8


def test_the_simulated_search_is_the_librarys(benchmark, as_scores):
    plan = halving_plan(9, range(16), range(16, 32))
    for seed in range(3):
        right = np.random.default_rng(seed).random((10, 2, 16)) < 0.5
        choice, running = Choice(as_scores(right), baseline="c0"), [f"c{n}" for n in range(1, 10)]
        for step in plan[1:-1]:
            running = choice.survivors(step.chosen_on, running, step.arms)
        arm = benchmark("halving").choose(right[1:].mean(axis=1) - right[0].mean(axis=0), plan)
        assert choice.winner(range(16), running) == f"c{0 if arm is None else arm + 1}"


@pytest.mark.parametrize("size", [100, 400])
def test_an_audit_covers_the_true_gain_under_a_biased_scorer(benchmark, size):
    audit = benchmark("audit")
    for scorer in (audit.SCORERS[1], audit.SCORERS[2], audit.SCORERS[5]):
        found = audit.simulate(scorer, size, 100)
        assert found["as_scored"] < 0.1 and found["audited"] >= 0.93
        assert abs(found["bias"]) < 0.02 and found["reach"] < 1.7 / size**0.5


def test_the_simulated_audit_is_the_librarys(benchmark, as_scores):
    audit, rng = benchmark("audit"), np.random.default_rng(0)
    truth, scored, doubtful = audit.Scorer("", 0.3, 0.1, 0.5, languages=2, problems=60).run(rng)
    read = rng.random(truth.shape) < 0.3
    scores = as_scores(scored).with_columns(doubt=np.where(doubtful, "no_answer", "").ravel())
    labels = with_row_columns(scores).with_columns(accuracy=truth.ravel(), **{"accuracy/read": True})
    sheet = Audit(labels.filter(read.ravel()), [METRICS["accuracy"]], [])
    found = analyse(scores, "c0", audit=sheet, splits=1).pooled.drop_nulls("delta_audited")
    expected = audit.audit(truth, scored, doubtful, read)
    assert found.select("^.*_audited$").row(0) == pytest.approx(expected)


def test_shares_and_metrics_that_some_lack_keep_the_error_rates(benchmark):
    rates = benchmark("metric_error_rates")
    for world in rates.WORLDS:
        assert rates.shown(rates.simulated(world, 30, 0, 600)) <= 0.07
        assert rates.coverage(rates.exact(rates.simulated(world, 60, 0.05, 150)), 0.05) >= 0.92
    skewed = rates.simulated(rates.skewed_share, 30, 0, 100)
    assert rates.shown(skewed) <= 0.05 and rates.shown_by_flips(skewed) > 0.25


def test_passages_and_a_greedy_run_under_many_seeds_keep_the_error_rate(benchmark):
    rates = benchmark("observations")
    for naive, ours in (rates.passages(48, 0.5, 0, 400), rates.samples(30, 0.05, 0, greedy=True, runs=400)):
        assert rates.shown(ours) <= 0.05 < rates.shown(naive)
    assert rates.shown(rates.passages(48, 0, 0.3, 100)[1]) > 0.8
