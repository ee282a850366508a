import json

import polars as pl

import synthetic
from langspan.presentation.report.browser import HEAD, TAIL, embed, sample
from synthetic_representation import frame


def responses(*rows):
    """Rows as (condition, id, response, correct, faithful)."""
    constants = {"group": "grid", "baseline": "base", "language": "de", "question": "Q", "gold": "10"}
    return frame("condition id response correct:b faithful:b", rows).with_columns(
        **{name: pl.lit(value) for name, value in constants.items()},
        answer=1234567.0,
        response_language=pl.lit("de"),
        joint=pl.col("correct") & pl.col("faithful"),
        truncated=False,
    )


def test_pairs_are_matched_by_id_and_each_kind_of_change_comes_before_any_repeats():
    outcomes = {
        "a": (True, True),
        "b": (True, False),
        "c": (True, False),
        "d": (False, True),
        "e": (True, True),
    }
    rows = responses(
        *(("edit", id, f"edited {id}", *outcome) for id, outcome in outcomes.items()),
        *(("base", id, f"plain {id}", True, True) for id in "edcba"),
    )
    data = sample(rows, 10_000)
    (view,) = data["views"]
    assert [pair[0] for pair in view["pairs"]] == ["b", "d", "a", "c", "e"]
    assert [view[count] for count in ("problems", "gained", "lost", "left", "returned")] == [5, 0, 1, 2, 0]
    for id, gold, question, before, after in view["pairs"]:
        texts = [data["texts"][index][0] for index in (question, before[0], after[0])]
        assert (gold, texts, after[1]) == ("10", ["Q", f"plain {id}", f"edited {id}"], "1234567")


def test_a_long_text_keeps_both_ends_and_counts_what_it_drops():
    long = "ก" * HEAD + "-" * 77 + "ข" * TAIL
    data = sample(responses(("base", "1", long, True, True), ("edit", "1", "", False, False)), 100_000)
    assert data["texts"][1:] == [("ก" * HEAD, 77, "ข" * TAIL), ("", 0, "")]


def test_the_budget_holds_in_bytes_and_is_shared_evenly():
    rows = synthetic.small().responses().with_columns(pl.col("response") + "<" * 300)
    bare = len(embed(sample(rows, 0)).encode())
    data = sample(rows, 600_000)
    assert 590_000 < len(embed(data).encode()) - bare <= 600_000
    shown = [len(view["pairs"]) for view in data["views"]]
    assert 0 < min(shown) >= max(shown) - 1
    assert {view["problems"] for view in data["views"]} == {6}


def test_embedded_json_cannot_close_its_element():
    text = "</script><!-- \\u003c \u2028 \0"
    assert "<" not in embed(text) and json.loads(embed(text)) == text
