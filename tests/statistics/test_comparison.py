import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from langspan import InputError, compare
from langspan.presentation.analysis import analyse
from langspan.presentation.verdict import between, power_sentences, verdicts
from langspan.statistics.bootstrap import FOR_CLAIMS, paired_bootstrap


def row(table, condition="c1", metric="accuracy", **match):
    return table.filter(condition=condition, metric=metric, **match).row(
        by_predicate=pl.lit(True), named=True
    )


def first(*counts, of=100):
    """Outcomes in one language, in which each condition gets its first so many problems."""
    return np.arange(of) < np.array(counts)[:, None, None]


def test_four_flips_in_250_show_nothing_and_six_do(as_scores):
    four, six = (row(compare(as_scores(first(150, n, of=250)), "c0")) for n in (154, 156))
    assert (four["p"], four["shown"]) == (0.125, False) and four["low"] < 0
    assert (six["p"], six["shown"]) == (0.03125, True) and six["low"] > 0


def test_shown_allows_for_all_conditions(as_scores):
    found = row(compare(as_scores(first(50, 56, 50)), "c0"))
    assert (found["p"], found["p_holm"], found["shown"]) == (0.03125, 0.0625, False)
    assert found["low_simultaneous"] < 0 < found["low"]


def test_it_has_the_bootstraps_columns_and_values(as_scores):
    rng = np.random.default_rng(0)
    scores = as_scores(*(rng.random((3, 3, 2, 30)) < 0.6)).filter(
        (pl.col("language") == "l0") | (pl.col("id") > 9)
    )
    table, bootstrap = compare(scores, "c1"), paired_bootstrap(scores, "c1", replicates=10)
    bootstrap = bootstrap.drop("p_exact", *FOR_CLAIMS)
    assert table.columns[: bootstrap.width] == bootstrap.columns
    same = ["condition", "metric", "value", "delta", "truncation", "truncation_delta", "flagged", "problems"]
    assert_frame_equal(table.select(same), bootstrap.select(same))
    shuffled = scores.sample(fraction=1, shuffle=True, seed=0).sort("condition", maintain_order=True)
    assert_frame_equal(compare(shuffled.drop("joint").cast({"correct": pl.Int8}), "c1"), table)


def test_intervals_are_possible_and_agree_with_the_test(as_scores):
    rng, shown = np.random.default_rng(0), 0
    for problems, languages in [(1, 1), (2, 3), (6, 1), (7, 11), (30, 2), (250, 11)]:
        rates = rng.choice([0, 0.01, 0.03, 0.5, 0.97, 1], size=(2, 12, 1, 1))
        scores = as_scores(*(rng.random((2, 12, languages, problems)) < rates))
        with_languages = compare(scores, "c0", by="language").drop_nulls("p")
        for found in with_languages.iter_rows(named=True):
            names = ("low_simultaneous", "low", "delta", "high", "high_simultaneous")
            ordered = [-1, *(found[name] for name in names), 1]
            assert ordered == sorted(ordered) and found["p"] > 0
            assert (found["low"] * found["high"] > 0) == (found["p"] < 0.05)
            assert (found["low_simultaneous"] * found["high_simultaneous"] > 0) == found["shown"]
        shown += with_languages["shown"].sum()
    assert shown > 100


def test_translations_and_samples_are_one_observation(as_scores):
    one = np.random.default_rng(0).random((2, 1, 40)) < 0.5
    expected = compare(as_scores(one), "c0")
    assert_frame_equal(compare(as_scores(one.repeat(11, axis=1)), "c0"), expected)
    sampled = pl.concat(as_scores(one).with_columns(seed=seed) for seed in range(3))
    assert_frame_equal(compare(sampled, "c0"), expected)


def test_samples_are_averaged_within_the_problem(as_scores):
    sampled = pl.concat(as_scores(first(0, n, of=10)).with_columns(seed=n) for n in (10, 5, 0, 1))
    found = row(compare(sampled, "c0"))
    assert (found["delta"], found["problems"]) == (0.4, 10) and found["p"] >= 2 / 2**10


def test_more_samples_on_one_side_are_no_effect(as_scores):
    """One greedy response against eight samples, all right 95% of the time: most differences are negative."""
    rng = np.random.default_rng(0)
    right = rng.random((8, 2, 1, 40)) < 0.95
    right[0, 0] = True
    scores = pl.concat(as_scores(rows).with_columns(seed=seed) for seed, rows in enumerate(right))
    found = row(compare(scores.filter((pl.col("condition") == "c1") | (pl.col("seed") == 0)), "c0"))
    assert (~right[:, 1].all(axis=0)).sum() > 6 and not found["shown"]
    assert found["value"] == pytest.approx(right[:, 1].mean())


def test_rows_per_language_are_one_family_and_leave_the_pooled_rows(as_scores):
    scores = as_scores(np.concatenate([first(50, 56), first(50, 80), first(50, 50)], axis=1))
    table = compare(scores, "c0", by="language")
    assert_frame_equal(table.filter(language="pooled").drop("language"), compare(scores, "c0"))
    found = [row(table, language=code) for code in ("l0", "l1", "l2")]
    assert [(r["delta"], r["shown"]) for r in found] == [(0.06, False), (0.3, True), (0, False)]
    assert found[0]["p_holm"] == 2 * found[0]["p"]


def test_without_gold_there_is_only_fidelity(as_scores):
    scores = as_scores(first(0, 0, 0), first(50, 90, 50)).with_columns(correct=None, joint=None)
    analysis = analyse(scores, "c0", splits=20)
    assert set(analysis.pooled["metric"]) == set(analysis.selection["metric"]) == {"fidelity"}
    assert analysis.verdicts["c1"] == "fidelity rises (+40.0 points)."


def test_ids_that_differ_by_the_language_alone_are_translations_and_others_are_warned_of(as_scores, recwarn):
    scores = as_scores(first(5, 8, of=10).repeat(2, axis=1))
    named = row(compare(scores.with_columns(id=pl.format("{}_{}", "language", "id")), "c0"))
    assert named["p"] == row(compare(scores, "c0"))["p"] == 0.25
    assert not any("No id is shared" in str(warning.message) for warning in recwarn)
    with pytest.warns(UserWarning, match="No id is shared between languages.*--pair-by"):
        compare(scores.with_columns(id=pl.int_range(pl.len()).over("condition")), "c0")


def test_faulty_scores_are_refused(as_scores):
    scores = as_scores(first(1, 2, of=3))
    for faulty, message in [
        (scores.head(5), "1 rows are missing"),
        (pl.concat([scores, scores.head(1)]), "repeated.*`seed`"),
        (pl.concat([scores, scores.head(1)]).with_columns(seed=0), "repeated"),
        (scores.with_columns(correct=pl.when(pl.col("id") > 0).then(True)), "Row 1 .* no `correct`"),
        (scores.with_columns(correct=2), "true or false"),
        (scores.with_columns(correct=1.5), "from 0 to 1"),
    ]:
        with pytest.raises(InputError, match=message):
            analyse(faulty, "c0")
    for faulty, message in [
        (scores.drop("correct").with_columns(language=pl.lit("de")), "`correct` is missing"),
        (scores.clear(), "no responses"),
        (scores.to_numpy(), "ndarray is none"),
    ]:
        with pytest.raises(InputError, match=message):
            compare(faulty, "c0")
    with pytest.raises(InputError, match=r"by.*language"):
        compare(scores, "c0", by="id")


@pytest.mark.parametrize(
    ("right", "faithful", "words"),
    [
        (90, 100, "gain (+40.0 points) holds as a joint gain"),
        (90, 88, "38.0 of the 40.0 points came in the language asked; the other 2.0 came with drift"),
        (90, 56, "only 6.0 of the 40.0 points hold in the language asked; the other 34.0 came with drift"),
        (90, 53, "is not shown to hold as a joint gain"),
        (90, 50, "All of the gain came with drift. Fidelity falls (-50.0 points)"),
        (90, 10, "does not hold as a joint gain: joint accuracy falls (-40.0 points)"),
        (51, 100, "no significant accuracy gain"),
        (10, 100, "accuracy falls"),
    ],
)
def test_verdict(as_scores, right, faithful, words):
    table = compare(as_scores(first(50, right), first(100, faithful), first(0, 9)), "c0")
    sentence, accuracy = verdicts(table)["c1"], row(table)
    assert words in sentence and "truncation changes by +9.0 points" in sentence
    assert ("holds" in sentence) == (right == 90 and faithful >= 88)
    assert accuracy["delta_in_language"] == row(table, metric="joint")["delta"]
    assert accuracy["delta_in_language"] + accuracy["delta_with_drift"] == pytest.approx(accuracy["delta"])


def test_the_detectable_change_and_the_problems_needed_are_each_others_inverse(as_scores, useless_grid):
    scores = as_scores(useless_grid(np.random.default_rng(0))[:3])
    least = row(compare(scores, "c0"))["detectable"]
    assert row(compare(scores, "c0", gain=least))["problems_needed"] == 250
    assert row(compare(scores, "c0", gain=least / 2))["problems_needed"] > 800


def test_five_problems_can_detect_nothing(as_scores):
    table = compare(as_scores(first(0, 5, of=5)), "c0")
    assert not table["shown"].any() and table["detectable"].is_null().all()
    assert "With only 5 problems" in power_sentences(table)[0]


@pytest.mark.parametrize(("problems", "rough"), [(8, True), (100, False)])
def test_the_problems_needed_are_a_rough_guess_in_a_small_sample(as_scores, problems, rough):
    needs = analyse(as_scores(first(2, 4, of=problems)), "c0", splits=1).power[1]
    assert (f"rough guess from the noise in only {problems} problems" in needs) is rough


def test_rounding_never_makes_a_shown_interval_reach_zero():
    assert [between(low, 0.129) for low in (0.0003, 0, -0.0003)] == [
        "+0.03 to +12.90",
        *["+0.0 to +12.9"] * 2,
    ]
