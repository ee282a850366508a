import base64
import json
import zlib

import polars as pl
import pytest

import synthetic
from langspan.presentation.report.archive import embed
from langspan.presentation.report.browser import Responses
from langspan.statistics.shares import language_shares
from langspan.statistics.switches import Switches
from synthetic_representation import frame


def responses(*rows, columns="condition id response correct:b response_language"):
    constants = {"group": "grid", "baseline": "base", "language": "de", "question": "Q", "gold": 10.0}
    return frame(columns, rows).with_columns(
        **{name: pl.lit(value) for name, value in constants.items()},
        answer=1234567.0,
        faithful=pl.col("response_language").eq_missing("de"),
    )


def unpacked(data):
    """The pairs of the first view, as the page's script reads them: id, sample, and the two responses."""
    blocks = [json.loads(zlib.decompress(base64.b64decode(block))) for block in data["blocks"]]

    def side(place):
        scores = blocks[place[0]][place[1]]
        block, text = scores["response"]
        return scores | {"response": blocks[block][text]}

    pairs = data["views"][0]["pairs"]
    return [(id, sample, *map(side, places)) for id, sample, _, *places in pairs if all(places)]


def test_pairs_are_matched_by_id_and_each_square_and_kind_of_change_comes_before_any_repeats():
    outcomes = {
        "a": (True, "de"),
        "b": (True, "zh"),
        "c": (True, "en"),
        "d": (True, "en"),
        "e": (False, "de"),
    }
    rows = responses(
        *(("edit", id, f"edited {id}", *outcome) for id, outcome in outcomes.items()),
        *(("base", id, f"plain {id}", True, "de") for id in "fedcba"),
    )
    data = Responses(Switches(rows)).data(10_000)
    (view,) = data["views"]
    order = [pair[0] for pair in view["pairs"]]  # only the baseline answered f
    assert order[0] == "c" and set(order[1:3]) == {"b", "e"} and order.index("a") < order.index("d")
    assert (view["counts"]["all"], view["counts"]["before:answered:de"]) == (5, 6)
    assert view["problems"] == 5
    assert [view["counts"].get(kind, 0) for kind in ("gained", "lost", "left", "returned")] == [0, 1, 3, 0]
    for id, _, before, after in unpacked(data):
        assert (before["response"]["text"], after["response"]["text"]) == (f"plain {id}", f"edited {id}")
        assert (after["gold"], after["answer"]) == ("10", "1234567")


def test_samples_pair_by_seed_and_weigh_as_one_problem():
    rows = responses(
        *(("edit", "1", seed, f"e{seed}", True, "en") for seed in (2, 0, 1)),
        ("edit", "2", 0, "e", True, "de"),
        *(("base", id, seed, f"b{seed}", True, "de") for id in "12" for seed in (1, 0)),
        columns="condition id seed:i response correct:b response_language",
    )
    shown = Responses(Switches(rows))
    pairs = unpacked(shown.data(10_000))
    seeds = sorted((id, sample, before["seed"], after["seed"]) for id, sample, before, after in pairs)
    assert seeds == [("1", 0, 0, 0), ("1", 1, 1, 1), ("1", 2, 0, 2), ("2", 0, 0, 0), ("2", 1, 1, 0)]
    counts = shown.data(10_000)["views"][0]["counts"]  # a repeated sample is one response
    assert [counts[kind] for kind in ("all", "answered:de", "answered:en", "before:answered:de")] == [
        5,
        1,
        3,
        4,
    ]
    shares = language_shares(shown.rows, "answered").filter(condition="edit")
    assert shares["responses"].to_list() == [3, 1] and shares["share"].to_list() == pytest.approx([0.5, 0.5])


def test_a_long_text_is_kept_whole_and_compressed():
    long = "ก" * 90_000 + " the middle " + "ข" * 90_000
    rows = responses(("base", "1", long, True, "de"), ("edit", "1", "", False, None))
    data = Responses(Switches(rows)).data(50_000)
    ((_, _, before, after),) = unpacked(data)
    assert (before["response"]["text"], after["response"]["text"]) == (long, "")


def test_the_budget_holds_in_bytes_and_is_shared_evenly():
    rows = synthetic.small().responses().with_columns(pl.col("response") + "<" * 300)
    data = Responses(Switches(rows)).data(100_000)
    assert 90_000 < len(embed(data).encode()) <= 100_000
    shown = [len(view["pairs"]) for view in data["views"]]
    assert 0 < min(shown) >= max(shown) - 1 and min(shown) < 6
    assert {view["problems"] for view in data["views"]} == {6}


def test_embedded_json_cannot_close_its_element():
    text = "</script><!-- \\u003c \u2028 \0"
    assert "<" not in embed(text) and json.loads(embed(text)) == text
