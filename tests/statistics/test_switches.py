"""Where responses first leave the language asked."""

import json
import re

import polars as pl
import pytest

from langspan.data.languages import language_code
from langspan.project import ROOT
from langspan.scoring import score_table
from langspan.statistics import switches
from langspan.statistics.switches import Switches, parts, summary

GERMAN = "Zuerst zählen wir die Äpfel, die noch in dem großen Korb liegen, und dann die anderen. "
ENGLISH = "Then we should check whether the remaining apples were counted twice, just to be sure. "
FRENCH = "Nous comptons d'abord les pommes qui restent dans le grand panier, puis toutes les autres. "


def scored(*responses, **columns):
    rows = pl.DataFrame({"response": responses, "id": [str(n) for n in range(len(responses))]})
    rows = rows.with_columns(language=pl.lit("de"), condition=pl.lit("a"), group=pl.lit(""))
    rows = rows.with_columns(pl.Series(name, values) for name, values in columns.items())
    return score_table(rows, "robust", task="none", workers=1).with_columns(rows["response"])


def test_a_switch_is_placed_in_the_prose_of_its_own_part():
    formula = "$$" + "x^2 + " * 100 + "1$$ "
    scores = scored(f"<think>{GERMAN * 3}{formula}{ENGLISH}</think>{GERMAN}", ENGLISH + GERMAN, "42")
    places = Switches(scores).places
    assert places["id", "part"].rows() == [("0", "reasoning"), ("0", "reply"), ("1", "reply")]
    assert places["first"].to_list() == [pytest.approx(0.75, abs=0.01), None, 0]
    assert places["other"].to_list() == pytest.approx([0.25, 0, 0.5], abs=0.01)
    assert pl.DataFrame(Switches(scores).columns()).to_dict(as_series=False) == {
        "reasoning_switch": ["in_second_half", None, None],
        "reasoning_mixed": [True, False, False],
        "reply_switch": ["never", "at_start", None],
        "reply_mixed": [False, True, False],
    }


def test_the_words_of_a_models_marks_are_no_switch():
    text = f"<|channel|>analysis<|message|>{GERMAN}{ENGLISH}<|channel|>final<|message|>{GERMAN}"
    scores = scored(text)
    found = Switches(scores).spans(scores.row(0, named=True), "reasoning")
    assert [(text[span.start : span.end], span.language) for span in found] == [
        (GERMAN, "de"),
        (ENGLISH, "en"),
    ]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"response": "b", "reasoning": "a", "reply_start": 0}, ("a", "b")),
        ({"response": "a</think>b", "reasoning": "a", "reply_start": 9}, ("a</think>", "b")),
        ({"response": "a b", "reasoning": "a b", "reply_start": 3}, ("a b", "")),  # it never closed
        ({"response": "a b", "reasoning": "a b", "reply_start": 2}, ("a ", "b")),  # it ended without its mark
        ({"response": None}, ("", "")),
    ],
)
def test_no_text_is_in_a_response_twice(row, expected):
    assert tuple(parts(row).values()) == expected


def test_problems_count_alike_and_so_do_pooled_languages():
    scores = scored(
        *(ENGLISH, ENGLISH, GERMAN * 2 + ENGLISH, GERMAN, FRENCH + ENGLISH * 2),
        id=["1", "1", "1", "2", "1"],
        language=["de"] * 4 + ["fr"],
    )
    shares = summary(Switches(scores).places).select("language", "texts", *switches.WHERE)
    assert shares.rows() == [
        pytest.approx(("pooled", 5, 1 / 6, 1 / 2, 1 / 12, 1 / 4)),
        pytest.approx(("de", 4, 1 / 3, 0, 1 / 6, 1 / 2)),
        pytest.approx(("fr", 1, 0, 1, 0, 0)),
    ]


def test_too_much_text_is_sampled_by_problem_in_every_group_and_that_is_said(monkeypatch):
    scores = scored(*[ENGLISH] * 40, id=[str(n % 10) for n in range(40)], group=["x"] * 20 + ["y"] * 20)
    assert Switches(scores).remarks == []
    monkeypatch.setattr(switches, "MAX_CHARACTERS", 12 * len(ENGLISH))
    sampled = Switches(scores)
    sizes = sampled.places.group_by("group", "id").len()
    assert sorted(sizes["group", "len"].rows()) == [("x", 2)] * 3 + [("y", 2)] * 3
    assert "12 of 40 responses" in sampled.remarks[0]
    assert pl.DataFrame(sampled.columns())["reasoning_mixed"].null_count() == 28


def test_a_language_that_cannot_be_identified_has_no_spans():
    scores = scored(GERMAN).with_columns(language=pl.lit("qaa"), prose_share=None)
    assert Switches(scores).spans(scores.row(0, named=True), "reply") is None
    assert Switches(scores).places.is_empty()


def test_the_manuals_table_is_that_of_r1s_reasoning(shared_data):
    page = (ROOT / "docs" / "real-data.md").read_text(encoding="utf-8")
    stated = {
        language_code(name): cells for name, cells in re.findall(r"^\| (\w+) \| (\d.*→.*) \|$", page, re.M)
    }
    traces = pl.DataFrame(
        {
            "condition": file.parent.name,
            "language": file.stem,
            "id": row["doc_id"],
            "reasoning": row["reasoning"],
        }
        for file in sorted((shared_data / "responses" / "r1_distill_7b").glob("*/*.json"))
        if file.stem in stated
        for row in json.loads(file.read_bytes())
    )
    shares = summary(Switches(traces.with_columns(response=pl.lit(""), group=pl.lit("")), workers=1).places)
    assert len(stated) == 5
    for code, cells in stated.items():
        columns = shares.filter(language=code).select(pl.selectors.float())
        assert " | ".join(" → ".join(f"{100 * x:.1f}" for x in column) for column in columns) == cells
