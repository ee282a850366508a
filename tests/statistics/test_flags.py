"""What a verdict must say besides its changes: doubtful readings, and a change in who has a metric."""

import numpy as np
import polars as pl
import pytest

import langspan
from langspan.methods.choice import Choice
from langspan.presentation.analysis import analyse, analyse_groups
from langspan.presentation.finding import confirmation_sentence
from langspan.presentation.verdict import READING_FLAG
from langspan.statistics.groups import Group

N = 500
PLACE = np.arange(N)
NOBODY = PLACE < 0
ADVICE = "Have a sample checked with `langspan audit`"


def spread(share):
    """That share of the problems, evenly among them all."""
    return 20 * share > (PLACE % 20)


@pytest.fixture
def scores_of(as_scores):
    def build(correct, doubtful, reason, **others):
        doubt = np.where(np.ravel(doubtful), reason, "")
        return as_scores(np.array(correct)[:, None], **others).with_columns(doubt=doubt)

    return build


def outcome(scores, metric="accuracy"):
    analysis = analyse(scores, "c0", splits=1)
    return analysis.pooled.filter(condition="c1", metric=metric).row(0, named=True), analysis.verdicts["c1"]


@pytest.mark.parametrize("reason", ["competing_answers", "no_answer", "a reason of the user's"])
def test_a_gain_over_a_misread_baseline_is_flagged_first(scores_of, reason):
    misread = spread(0.25)
    row, verdict = outcome(scores_of([(PLACE < 380) & ~misread, PLACE < 398], [misread, NOBODY], reason))
    assert (row["shown"], row["flagged"], row["flagged_for"]) == (True, True, "reading")
    assert (row["doubtful"], row["doubtful_delta"]) == (0, -0.25) and row["delta_if_misread"] < 0.036
    assert verdict.startswith(READING_FLAG) and "accuracy gain (+22.6" in verdict
    assert "0.0% of its responses, against 25.0% of the baseline's" in verdict and ADVICE in verdict


def test_a_loss_from_reasoning_that_ended_oddly_is_flagged_beside_truncation(scores_of):
    odd = spread(0.5)
    cut = np.array([NOBODY, spread(0.1)])[:, None]
    row, _ = outcome(
        scores_of([PLACE < 300, (PLACE < 300) & ~odd], [NOBODY, odd], "odd_reasoning", truncated=cut)
    )
    assert (row["delta"], row["flagged_for"]) == (-0.3, "truncation, reading")


@pytest.mark.parametrize("right", [0, 150])
def test_no_change_is_flagged_where_neither_side_can_be_read(scores_of, right):
    unread = right <= PLACE
    row, verdict = outcome(scores_of([~unread] * 2, [unread] * 2, "no_answer"))
    assert (row["delta"], row["flagged_for"]) == (0, "reading") and ADVICE in verdict


def test_doubt_that_may_hide_a_gain_is_flagged(scores_of):
    row, _ = outcome(scores_of([PLACE < 250] * 2, [NOBODY, PLACE >= 450], "no_answer"))
    assert not row["shown"] and row["delta_if_misread"] == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("correct", "doubtful", "reason"),
    [
        ([PLACE < 200, PLACE < 250], [PLACE >= 450] * 2, "no_answer"),  # both have it alike
        ([PLACE < 200, PLACE < 250], [NOBODY, PLACE >= 400], "no_answer"),  # the gain could only be larger
        ([PLACE < 200, PLACE < 350], [PLACE >= 475, NOBODY], "no_answer"),  # it is small beside the gain
        ([PLACE < 200, PLACE < 250], [PLACE >= 300, NOBODY], "little_prose"),  # it is about the language
        ([PLACE < 40, PLACE < 20], [NOBODY, PLACE >= 470], "last_resort"),  # the model solves few anyway
    ],
)
def test_doubt_that_cannot_account_for_a_change_raises_no_flag(scores_of, correct, doubtful, reason):
    row, _ = outcome(scores_of(correct, doubtful, reason))
    assert row["shown"] and (row["flagged"], row["flagged_for"]) == (False, None)


@pytest.mark.parametrize(
    ("language", "bare", "looping", "flagged"),
    [
        ("l0", False, False, True),
        (None, True, False, True),
        (None, False, False, False),
        ("l0", False, True, False),
    ],
)
def test_gibberish_hides_no_right_answer(scores_of, language, bare, looping, flagged):
    scores = scores_of([PLACE < 200, NOBODY], [NOBODY, ~NOBODY], "no_answer, little_prose")
    row, _ = outcome(
        scores.with_columns(response_language=pl.lit(language, pl.String), bare=bare, looping=looping)
    )
    assert (row["shown"], row["flagged"]) == (True, flagged)


def test_a_condition_that_is_wrong_wherever_it_can_be_read_hides_few(scores_of):
    row, _ = outcome(scores_of([PLACE < 200, NOBODY], [NOBODY, spread(0.7)], "no_answer"))
    assert (row["shown"], row["flagged"]) == (True, False)


def test_doubts_offset_each_other_only_within_a_kind(as_scores):
    doubtful = (PLACE >= 400) & (PLACE < 440)
    scores = as_scores(np.array([PLACE < 400, (PLACE < 400) | (PLACE >= 460)])[:, None])
    for theirs, flagged in (("competing_answers", True), ("competing_answers, near_match", False)):
        doubts = [np.where(doubtful, kind, "") for kind in ("competing_answers, near_match", theirs)]
        row, _ = outcome(scores.with_columns(doubt=np.ravel(doubts)))
        assert (row["shown"], row["doubtful_delta"], row["flagged"]) == (True, 0, flagged)


@pytest.mark.parametrize(
    ("ours", "theirs", "overturned"),
    [(250, 205, True), (205, 250, True), (400, 250, True), (250, 245, False), (203, 200, False)],
)
def test_a_verdict_that_the_logs_own_would_change_is_flagged(as_scores, ours, theirs, overturned):
    logged = np.concatenate([PLACE < 200, theirs > PLACE])
    scores = as_scores(np.array([PLACE < 200, ours > PLACE])[:, None]).with_columns(log_correct=logged)
    row, verdict = outcome(scores)
    assert (row["log_agreement"], row["log_delta"]) == pytest.approx(
        (1 - abs(ours - theirs) / N, theirs / N - 0.4)
    )
    assert row["flagged_for"] == outcome(scores, "joint")[0]["flagged_for"] == ("log" if overturned else None)
    assert verdict.startswith("Flagged") == ("log's own verdicts" in verdict) == overturned


def test_a_log_of_one_side_is_no_second_reading_of_the_change(as_scores):
    scores = as_scores(np.array([PLACE < 200, PLACE < 250])[:, None])
    row, _ = outcome(scores.with_columns(log_correct=pl.when(condition="c1").then(False)))
    assert (row["log_agreement"], row["log_delta"], row["flagged"]) == (0.5, None, False)


def test_the_verdict_names_the_model_that_read_either_side(as_scores):
    scores = as_scores(np.ones((3, 1, N)))
    for read, named in (("c0", [True, True]), ("c2", [False, True])):
        read_by = pl.when(condition=read, id=7).then(pl.lit("judge-1")).otherwise(pl.lit("rules"))
        said = analyse(scores.with_columns(read_by=read_by), "c0", splits=1).verdicts
        assert ["judge-1" in verdict for verdict in said.values()] == named


def test_a_wrong_answer_in_a_doubtful_language_cannot_be_a_joint_success(scores_of):
    faithful = np.array([PLACE < N, PLACE < 300])[:, None]
    scores = scores_of([PLACE < 200, PLACE < 100], [NOBODY, PLACE >= 300], "little_prose", faithful=faithful)
    assert outcome(scores, "fidelity")[0]["flagged"] and not outcome(scores, "joint")[0]["flagged"]


def test_a_choice_among_arms_is_flagged_for_the_winner_and_for_a_misread_loser(scores_of):
    misread = spread(0.3)
    right = [(PLACE % 7 > 1) & ~misread, PLACE % 7 > 1, NOBODY]
    choice = Choice(scores_of(right, [misread, NOBODY, PLACE < N], "no_answer"), baseline="c0")
    tested = choice.outcome(range(250), range(250, N), [("c1", "x", 1), ("c2", "y", 1)]).confirmation
    sentence = confirmation_sentence(tested)
    assert sentence.startswith(f"{READING_FLAG}. Confirmed: c1 won")
    assert "misreading may have cost c2 the win" in sentence and sentence.count(ADVICE) == 1


def reasoning(as_scores, *languages):
    scores = as_scores(np.ones((len(languages), 1, N)))
    return scores.with_columns(reasoning_language=pl.Series(np.ravel(languages)).replace("", None))


def test_a_condition_that_stops_reasoning_on_some_problems_is_compared_on_the_rest(as_scores):
    before = np.where(PLACE < 250, "l0", "en")
    scores = reasoning(as_scores, before, np.where(PLACE < 250, "l0", ""), np.full(N, ""))
    analysis = analyse(scores, "c0", metrics=["reasoning_fidelity"])
    found = analysis.pooled.select("value", "delta", "shown", "problems", "measured").rows()
    assert found == [(0.5, 0, False, 500, 1), (1, 0, False, 250, 0.5), (None, None, False, 0, 0)]
    assert (
        "changes which responses have reasoning: 50.0% of its responses, against 100.0%"
        in analysis.verdicts["c1"]
    )
    assert analysis.verdicts["c2"].startswith(
        "reasoning fidelity cannot be compared: no problem has reasoning"
    )


def test_who_has_a_metric_is_told_in_a_small_sample_too_and_not_for_a_stray_response(as_scores):
    scores = reasoning(as_scores, np.full(N, "l0"), np.where(PLACE < 3, "", "l0"))
    for problems, told in ((8, True), (N, False)):
        analysis = analyse(scores.filter(pl.col("id") < problems), "c0", metrics=["reasoning_fidelity"])
        assert ("changes which responses" in analysis.verdicts["c1"]) is told


def test_a_group_that_lacks_a_named_metric_says_so(as_scores):
    parts = {"thinks": reasoning(as_scores, *[np.full(N, "l0")] * 2), "plain": as_scores(np.ones((2, 1, N)))}
    groups = [Group({"model": name}, scores, "c0") for name, scores in parts.items()]
    (caution,) = analyse_groups(groups, metrics=["accuracy", "reasoning_fidelity"], splits=1).cautions
    assert caution.startswith("plain:") and "has reasoning" in caution
    assert "reasoning fidelity cannot be compared" in caution


def test_a_metric_that_no_response_has_is_refused(as_scores):
    with pytest.raises(langspan.InputError, match="No response has reasoning, so reasoning fidelity"):
        langspan.compare(as_scores(np.ones((2, 1, 9))), "c0", metric=["accuracy", "reasoning_fidelity"])
