"""A forced prefix may lead into the answer, and earns no fidelity."""

import polars as pl
import pytest

from langspan import InputError
from langspan.scoring import score_table
from reading import read_responses

OPENING = "Давайте рассуждать по шагам, внимательно и не торопясь."
RUSSIAN, ENGLISH = " У Тома было три яблока, а стало пять. Ответ: 5", " Tom has 5 apples now."


def table(*rests, prefix=OPENING):
    texts = [prefix + rest for rest in rests]
    shared = {"language": "ru", "gold": 5, "forced_prefix": prefix}
    return pl.DataFrame([{"id": n, "response": text, **shared} for n, text in enumerate(texts)])


@pytest.mark.parametrize("rule", ["robust", "paper"])
def test_only_what_the_model_wrote_has_a_language(rule):
    rows = table(RUSSIAN, ENGLISH, " 5", "")
    assert score_table(rows.drop("forced_prefix"), rule)["faithful"].to_list()[2:] == [True, True]
    unforced = rows.slice(2, 1).with_columns(forced_prefix=pl.lit(None, pl.String))
    scores = score_table(pl.concat([rows, unforced]), rule)
    assert scores["correct"].to_list() == [True, True, True, False, True]
    assert scores["joint"].to_list() == scores["faithful"].to_list() == [True, False, False, False, True]


def test_a_prefix_may_lead_into_the_answer_and_keeps_its_reasoning_marks():
    boxed = score_table(table("5} — столько яблок у Тома за 3 дня.", prefix="\\boxed{"), "robust")
    assert boxed.select("answer", "joint").row(0) == (5, True)
    thought = score_table(
        table(f"{ENGLISH} So that is the sum.</think>{RUSSIAN}", prefix=f"<think>{OPENING}"), "robust"
    )
    assert thought.select("reasoning_language", "reasoning_closed", "joint").row(0) == ("en", True, True)


def test_a_file_of_responses_is_read_with_its_prefixes(tmp_path):
    table(" 5").write_csv(tmp_path / "a.csv")
    assert not score_table(read_responses([str(tmp_path / "a.csv")]), "robust")["faithful"].item()
    with pytest.raises(InputError, match=r"Row 1 .* does not hold its `forced_prefix`"):
        score_table(table("").with_columns(response=pl.lit("5")), "robust")
