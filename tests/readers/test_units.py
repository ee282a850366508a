"""Which rows are one observation, and which hold no response at all."""

import json

import polars as pl
import pytest

from langspan import InputError
from langspan.readers.pairing import paired


@pytest.fixture
def table(read):
    def read_rows(rows, **options):
        usual = {"language": "de", "gold": 5, "response": "Fünf."}
        return read(json.dumps([{"id": n} | usual | row for n, row in enumerate(rows)]), "t.json", **options)

    return read_rows


@pytest.mark.parametrize("pattern", ["{code}_{n}", "{n}-{code}", "{code}{n}", "mgsm/{code}/{n}"])
def test_ids_that_name_their_language_are_translations_unasked(table, pattern):
    rows = [{"id": pattern.format(code=c, n=n), "language": c} for c in ("de", "zh", "sw") for n in range(4)]
    assert table(rows)["id"].value_counts()["count"].to_list() == [3] * 4
    assert table(rows, pair_by="id")["id"].n_unique() == 12


def test_ids_that_run_on_are_translations_only_if_their_golds_show_it(table):
    golds = {"de": range(12), "zh": range(12), "sw": range(1, 13)}
    responses = table([{"language": code, "gold": gold} for code, own in golds.items() for gold in own])
    assert responses["id"].cast(int).to_list() == [*range(12), *range(12), *range(24, 36)]


def test_one_question_under_several_ids_is_one_problem_in_every_condition(table):
    def run(name, rounds):
        return [{"id": n, "condition": name, "question": f"Wie viel ist {n % 3}?"} for n in range(3 * rounds)]

    responses, _ = paired(table(run("a", 1) + run("b", 4)), "a")
    assert responses.select("id", "seed").rows()[3:] == [(str(n), s) for s in range(4) for n in range(3)]


@pytest.mark.parametrize(
    "rows",
    [
        [{"question": "Was zeigt das Bild?"}] * 4,
        [{"question": ["Wie viele?", "Wie alt?"][n % 2], "gold": n // 4} for n in range(8)],
        [{"question": "Worum geht es?", "context": f"Text {n}"} for n in range(4)],
    ],
)
def test_a_question_that_does_not_tell_the_problem_joins_nothing(table, rows):
    assert table(rows)["id"].n_unique() == len(rows)


@pytest.mark.parametrize(
    ("row", "layout"),
    [
        (lambda n: {"context": f"Text {n // 3}"}, {}),
        (lambda n: {"cluster": n // 3, "passage": f"Text {n}"}, {}),
        (lambda n: {"article": n // 3}, {"columns": {"cluster": "article"}}),
        (lambda n: {"prompt": f"{'Lies. ' * 90}\n{f'Text {n // 3}. ' * 40}\nWer ist {n}?"}, {}),
    ],
)
def test_a_passages_questions_are_one_cluster(table, row, layout):
    rows = list(map(row, range(6)))
    assert table(rows, **layout)["cluster"].rle_id().to_list() == [0, 0, 0, 1, 1, 1]
    assert "cluster" not in table(rows, cluster_column="none").columns


@pytest.mark.parametrize(
    "row",
    [
        lambda n: {"context": "You are a helpful assistant."},
        lambda n: {"question": f"{f'Anweisung {n % 2}. ' * 40}\nWer ist {n}?"},
    ],
)
def test_an_instruction_is_no_passage(table, row):
    assert "cluster" not in table(list(map(row, range(80)))).columns


def test_a_null_is_missing_unless_the_model_wrote_something(table):
    rows = [
        {},
        {"response": ""},
        {"finish_reason": "length"},
        {"reasoning": "Hm."},
        {"finish_reason": "SAFETY"},
    ]
    responses = table([{"response": None, "ok": 0} | row for row in rows] + [{"response": None, "ok": None}])
    assert responses["missing"].to_list() == ["null", None, None, None, "filtered", "null"]
    assert set(responses["response"]) == {""}


@pytest.mark.parametrize(
    ("finished", "is_open"),
    [
        ([{"response": "Hm.</think>Fünf."}] * 2, True),
        ([{"reasoning": "Hm."}] * 2, True),
        ([{"response": "<think>Hm.</think>Fünf."}] * 2, False),
        ([{"response": "Hm.</think>Fünf."}, {}, {}], False),
    ],
)
@pytest.mark.parametrize("ending", ["length", None])
def test_a_cut_off_response_is_reasoning_where_its_condition_reasons(table, finished, is_open, ending):
    cut = {"response": "Es sind 5, aber ich prüfe das noch", "finish_reason": ending}
    rows = [{"condition": "a"} | row for row in (*finished, cut)] + [cut | {"condition": "b"}]
    assert table(rows)["reasoning_open"].to_list() == [False] * len(finished) + [is_open, False]
    assert not table(rows, reasoning_open=False)["reasoning_open"].any()


def test_finished_responses_whose_reasoning_was_not_saved_are_replies(table):
    rows = [{"prompt": "Frage<think>\n", "finish_reason": why} for why in ("stop", "stop", "length")]
    assert table(rows)["reasoning_open"].to_list() == [False, False, True]


def test_the_option_replaces_a_recorded_language_aloud(table, caplog):
    assert table([{"language": "Japanese"}], language="ja")["language"][0] == "ja" and not caplog.text
    assert (
        table([{"language": "en"}, {"language": "python"}], language="ja")["language"].to_list() == ["ja"] * 2
    )
    assert "--language ja replaces" in caplog.text


@pytest.mark.parametrize("code", ["zh-Hant", "sr-Latn", "kk-Latn"])
def test_a_script_counts_wherever_the_language_is_written(table, read, code):
    spelt = code.replace("-", "_")
    named = read("id,gold,response\n1,5,a", f"{spelt}.csv")
    in_ids = read(f"id,gold,response\nde_7,5,a\n{spelt}_7,5,a").tail(1)
    found = [table([{"language": spelt}]), table([{}], language=code), named, in_ids]
    assert [rows["language"][0] for rows in found] == [code] * 4 and in_ids["id"][0] == "7"


def test_golds_may_differ_between_runs_only_as_shuffled_options(table):
    def runs(golds, questions):
        rows = [{"id": n, "condition": "a", "gold": "A", "question": f"{n}?\nA. x\nB. y"} for n in range(8)]
        others = [
            row | {"condition": "b", "gold": gold, "question": questions(row["question"])}
            for row, gold in zip(rows, golds, strict=True)
        ]
        return paired(table(rows + others, task="choice"), "a")[0]

    def swapped(question):
        return question.translate(str.maketrans("xy", "yx"))

    assert runs("B" * 8, swapped).group_by("condition").agg(pl.first("gold"))["gold"].n_unique() == 2
    for golds, questions in (("B" * 8, str), ("B" + "A" * 7, lambda question: None)):
        with pytest.raises(InputError, match="not one problem"):
            runs(golds, questions)
