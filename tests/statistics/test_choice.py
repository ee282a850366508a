import numpy as np
import polars as pl
import pytest

from langspan import InputError
from langspan.methods.choice import Choice
from langspan.presentation.finding import confirmation_sentence

CHOOSING, HELD_OUT = range(20), range(20, 40)
ARMS = ["c1", "c2", "c3", "c4"]


def choice(scores, *settings, baseline="c0", **options):
    return Choice(scores, *settings, baseline=baseline, **options)


@pytest.fixture
def scores_of(as_scores):
    """Scores from each condition's number of right answers in (the choosing, the held-out) problems."""

    def build(*counts, faithful=True):
        right = np.array([np.concatenate([np.arange(20) < n for n in pair]) for pair in counts])
        return as_scores(right[:, None].repeat(2, axis=1), faithful)

    return build


def test_the_choice_reads_only_its_problems_and_goes_by_joint_accuracy(scores_of):
    faithful = np.array([True, True, False, True, True])[:, None, None]
    scores = scores_of((10, 0), (8, 20), (20, 20), (12, 0), (8, 20), faithful=faithful)
    assert choice(scores).survivors(CHOOSING, ARMS, 2) == ["c0", "c1", "c3"]
    assert choice(scores).survivors(CHOOSING, ["c4", "c1"], 1) == ["c0", "c4"]
    assert choice(scores).to_confirm(CHOOSING, ARMS) == ["c0", "c3"]
    assert choice(scores.with_columns(correct=None), baseline="c2").winner(CHOOSING, ["c0", *ARMS]) == "c0"


def test_the_baseline_wins_ties_and_then_nothing_is_tested(scores_of):
    scores = scores_of((10, 0), (10, 20), (4, 20)).filter(pl.col("id") < 20).reverse()
    assert choice(scores).winner(CHOOSING, ARMS) == "c0" and not choice(scores).to_confirm(CHOOSING, ARMS)
    result = choice(scores).confirmation(HELD_OUT, "c0")
    assert result.select("condition", "confirmed", "p").rows() == [("c0", False, None)]
    assert "baseline is kept" in confirmation_sentence(result)


@pytest.mark.parametrize(
    ("held_out", "p", "words"),
    [(17, 2 / 2**7, "Confirmed:"), (14, 0.125, "Not confirmed:"), (2, 2 / 2**8, "Refuted:")],
)
def test_only_the_held_out_test_confirms(scores_of, held_out, p, words):
    scores = scores_of((0, 10), (20, held_out), (0, 20))
    result = choice(scores).outcome(CHOOSING, HELD_OUT, [("c1", "mine", 2), ("c2", "c2", None)]).confirmation
    found = result.select("arm", "strength", "baseline_value", "value", "p", "confirmed", "problems").row(0)
    assert found == ("mine", 2, 0.5, held_out / 20, p, held_out == 17, 20)
    assert confirmation_sentence(result).startswith(words)


def test_an_arm_that_stopped_early_is_set_against_the_baseline_on_its_own_problems(scores_of):
    scores = scores_of((10, 0), (5, 20), (12, 0)).filter((pl.col("condition") != "c1") | (pl.col("id") < 5))
    table = choice(scores).arms_table(CHOOSING, [("c1", "mine", 1), ("c2", "mine", 2)])
    assert table.select(
        "condition", "strength", "problems", "stopped", "winner", "joint", "joint_delta"
    ).rows() == [
        ("c0", None, 20, False, False, 0.5, 0),
        ("c1", 1, 5, True, False, 1, 0),
        ("c2", 2, 20, False, True, 0.6, 0.1),
    ]
    assert choice(scores).winner(CHOOSING, ARMS) == "c2"
    with pytest.raises(InputError, match="'c1' has scores for 5 of the 20"):
        choice(scores).confirmation(CHOOSING, "c1")


def test_any_metric_can_be_the_objective_and_less_looping_is_better(scores_of):
    scores = scores_of((5, 5), (20, 20), (5, 5)).with_columns(
        looping=pl.col("condition") != "c2",
        prose_share=pl.when(pl.col("condition") == "c1").then(0.2).otherwise(0.9),
    )
    winners = [
        choice(scores, metric).winner(CHOOSING, ARMS) for metric in ("joint", "looping", "prose_share")
    ]
    assert winners == ["c1", "c2", "c0"]
    sentence = confirmation_sentence(choice(scores, "looping").confirmation(HELD_OUT, "c2"))
    assert sentence.startswith("Confirmed:") and "changes looping by -100.0 points" in sentence
    with pytest.raises(InputError, match="No response has reasoning"):
        choice(scores, "reasoning_fidelity").winner(CHOOSING, ARMS)


def test_a_kept_baseline_says_that_every_arm_scored_zero_and_was_truncated(scores_of):
    scores = scores_of((0, 0), (0, 0), (0, 0)).with_columns(truncated=True)
    _, sentence = verdict_on(scores)
    zero, cut = (part for part in sentence.split(". ") if "baseline and every arm" in part)
    assert "zero" in zero and "joint accuracy" in zero
    assert cut.startswith("All") and "truncated" in cut and "`max_new_tokens`" in cut


def verdict_on(scores, **options):
    arms = [(name, name, None) for name in scores["condition"].unique(maintain_order=True)[1:]]
    found = choice(scores, **options).outcome(CHOOSING, HELD_OUT, arms)
    return found.arms, confirmation_sentence(found.confirmation)


def test_a_tie_is_said_with_how_it_was_broken(scores_of):
    table, said = verdict_on(scores_of((5, 5), (15, 15), (15, 20), (14, 20), (15, 0)))
    assert table["tied"].to_list() == [False, False, True, False, True]
    assert "c1 tied with c2 and c4" in said and "config lists first" in said and " won " not in said
    assert "tie" not in verdict_on(scores_of((5, 5), (15, 15), (14, 20)))[1]
    assert "a tie goes to the baseline" in verdict_on(scores_of((5, 5), (5, 15)))[1]


def test_an_arm_that_a_tie_stopped_early_is_named(scores_of):
    scores = scores_of((2, 5), (15, 15), (20, 20), (4, 20))
    table, said = verdict_on(scores.filter(pl.col("condition").is_in(["c0", "c1"]) | (pl.col("id") < 5)))
    assert table["tied"].to_list() == [False, False, True, False]
    assert "c1 won" in said and "stopped c2 early" in said


@pytest.mark.parametrize(("gap", "flagged"), [(0.05, True), (0.5, False)])
def test_every_flag_of_a_choice_obeys_the_truncation_gap(scores_of, gap, flagged):
    cut = (pl.col("condition") != "c0") & (pl.col("id") % 5 == 0)
    table, said = verdict_on(
        scores_of((5, 5), (15, 15), (9, 9)).with_columns(truncated=cut), truncation_gap=gap
    )
    assert table["flagged"].any() == ("truncation changes" in said) == ("cost c2" in said) == flagged
