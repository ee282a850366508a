"""Summaries of scores, and the notes on why they are low."""

import polars as pl
import pytest

from langspan import InputError
from langspan.cli.score import scores_text
from langspan.scoring import score_table
from langspan.scoring.notes import CAUSES, doubts, notes
from langspan.scoring.summary import summarise
from langspan.statistics.metrics import METRICS

GOOD = "Sie hat am Ende noch genug übrig. Die Antwort ist 18."


def table(texts, **columns):
    base = {"id": range(len(texts)), "condition": "a", "language": "de", "gold": 18, "response": texts}
    return pl.DataFrame(base | columns)


def summary(scores):
    return summarise(scores, [metric.of(scores) for metric in METRICS.values()])


def test_doubts_are_counted_by_reason_with_what_to_do():
    scores = score_table(table([GOOD] * 4), "robust")
    assert doubts(scores) == doubts(scores.drop("doubt")) == []
    reasons = pl.Series(["no_answer, unknown_marks", "unknown_marks", "my own", None])
    first, marks, own, _ = doubts(scores.with_columns(doubt=reasons))
    assert "doubtful" in first.lower() and "75.0%" in first and "3 of 4 responses" in first
    assert own.split() == ["25.0%", "my", "own"]
    assert marks.split()[:2] == ["50.0%", "unknown_marks:"] and "--reasoning-marks" in marks


@pytest.mark.parametrize(("truncated", "blamed"), [(True, True), (None, True), (False, False)])
def test_the_token_limit_is_not_blamed_for_reasoning_that_finished(truncated, blamed):
    rows = table(["<think>Let me think about all of this once more"], truncated=[truncated])
    said = " ".join(notes(score_table(rows, "robust"), "robust"))
    assert "easoning" in said and ("token limit" in said) == blamed


def test_each_cause_is_counted_and_named():
    texts = {
        "unclosed_reasoning": "<think>Let me think about all of this once more",
        "no_reply": "<think>Let me think about all of this once more</think>\n\n",
        "empty": " ",
        "next_problem": GOOD + "\n\nFrage: Was ist 2 + 2? Die Antwort ist 4.",
        "no_answer": "Das kann ich leider nicht sagen.",
        "no_prose": "18",
    }
    scores = score_table(table([*texts.values(), texts["no_reply"], GOOD]), "robust")
    assert scores["cause"].to_list() == [*texts, "no_reply", None]
    said = notes(scores, "robust")
    assert [note.partition(":")[0] for note in said] == [CAUSES[cause].partition(":")[0] for cause in texts]
    assert "2 of 8 responses" in said[1] and "stop string" in said[1]
    _, printed, _ = scores_text(scores.with_columns(truncated=False), "robust", "number")
    assert printed.splitlines()[0].endswith("reasoned in") and printed.splitlines()[1].endswith("  en 3")


def test_clean_scores_need_no_note():
    assert notes(score_table(table([GOOD]), "robust"), "robust") == []


@pytest.mark.parametrize(("bare", "warned"), [(1, False), (5, True)])
def test_bare_answers_are_counted_and_many_make_fidelity_mean_little(bare, warned):
    texts = ["B"] * bare + ["Die richtige Antwort ist B."] * (10 - bare)
    scores = score_table(table(texts, gold="B"), "robust", task="choice")
    said = " ".join(notes(scores, "robust", "choice"))
    assert f"{bare} of 10 responses" in said and ("fidelity means little" in said) == warned
    assert summary(scores).select("fidelity", "bare").row(0) == (1, bare / 10)


def test_the_paper_rule_says_what_it_handed_over():
    scores = score_table(table(["B"], gold="B", language="yo"), "paper", task="choice")
    said = " ".join(notes(scores, "paper", "choice"))
    assert "reads only numbers" in said and "does not know Yoruba" in said


def test_samples_are_averaged_within_their_problem():
    scores = score_table(table([GOOD, GOOD, GOOD, "Die Antwort ist 3."], id=[0, 0, 0, 1]), "robust")
    assert summary(scores).select("responses", "accuracy", "truncation").rows() == [(4, 0.5, None)] * 2


def test_open_prompts_have_fidelity_alone():
    mixed = GOOD + "\n" + GOOD + "\nI hope that this helps you."
    rates = summary(score_table(table([GOOD, mixed]).drop("gold"), "robust", task="none"))
    assert rates.select("accuracy", "fidelity", "joint", "lines").row(1) == (None, 1, None, 0.5)


def test_a_users_verdicts_need_no_gold():
    scores = score_table(table([GOOD, GOOD], correct=[1.0, 0.0]).drop("gold"), "robust")
    assert scores.select("correct", "joint", "found_by").rows() == [(v, v, "given") for v in (True, False)]
    with pytest.raises(InputError, match=r"Row 2.*`correct` must be"):
        score_table(table([GOOD, GOOD], correct=[1, 2]), "robust")
    assert score_table(table([GOOD, GOOD], correct=[1.0, 0.5]), "robust")["joint"].to_list() == [1, 0.5]


@pytest.mark.parametrize(("gold", "task"), [("B", "choice"), (r"\sqrt{2}", "math"), ("Paris", "text")])
def test_a_gold_that_does_not_fit_names_its_task(gold, task):
    with pytest.raises(InputError, match=f"Row 1.*--task {task}"):
        score_table(table([GOOD], gold=gold), "robust")


@pytest.mark.parametrize("more", [{}, {"forced_prefix": "Sie"}, {"correct": [True, None]}])
def test_a_missing_response_is_counted_and_left_out_of_every_measure(more):
    rows = table([GOOD, ""], missing=[None, "failed"], truncated=[False, None], **more)
    scores = score_table(rows, "robust")
    assert scores.select("missing", "correct", "faithful", "joint", "doubt", "cause", "read_by").rows() == [
        (None, True, True, True, None, None, "rules"),
        ("failed", None, None, None, None, "missing", "rules"),
    ]
    assert summary(scores).select("responses", "accuracy", "fidelity", "truncation").row(1) == (1, 1, 1, 0)
    assert "1 of 2 responses" in notes(scores, "robust")[0]


def test_a_missing_response_that_has_text_needs_no_verdict():
    rows = table([GOOD, GOOD], missing=[None, "filtered"], correct=[True, None])
    assert score_table(rows, "robust")["correct"].to_list() == [True, None]
