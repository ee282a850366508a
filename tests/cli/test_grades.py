"""Graded answers, the user's and a judge's, and `--seeds any`, through the commands and in Python."""

import json
from pathlib import Path

import polars as pl
import pytest

import langspan
from langspan.data.generation import BASELINE
from langspan.stages.scores import scored
from langspan.statistics.bootstrap import paired_bootstrap
from models.server.mock_chat import chat_server

pytestmark = pytest.mark.filterwarnings("ignore::langspan.errors.LangspanWarning")
GERMAN = "Die Stadt liegt an einem großen Fluss und ist für ihre alten Brücken bekannt."
ENGLISH = "The city lies on a large river and is well known for its many old bridges."
OWN = "--correct-column judge --correct-range 1,5"


def responses():
    """`tuned` is better but half of it drifts, and lacks four grades. `dull` is German, and useless."""

    def reply(name, n):
        if name == "tuned":
            return (ENGLISH if n % 2 else GERMAN), (None if n < 4 else 5)
        return (ENGLISH if n % 4 == 1 else GERMAN, 3) if name == "base" else (GERMAN, 1)

    return pl.DataFrame(
        {"id": n, "language": "de", "condition": name, "prompt": f"Beschreibe die Stadt Nummer {n}."}
        | {"response": f"{text} ({grade})", "judge": grade}
        for name in ("base", "tuned", "dull")
        for n in range(40)
        for text, grade in [reply(name, n)]
    )


def judge(body):
    """It gives the grade that ends the response."""
    if body["messages"][0]["role"] != "system":
        return {"content": "Hello."}
    grade = json.loads(body["messages"][1]["content"])["response"].rpartition("(")[2][:-1]
    return {
        "content": "I cannot say." if grade == "None" else json.dumps({"reason": "so", "grade": int(grade)})
    }


def values(table):
    return {name: rows["value"].to_list() for (name,), rows in table.group_by("condition")}


WANTED = {"base": [0.5, 0.75, 0.375], "tuned": [1, 0.5, 0.5], "dull": [0, 1, 0]}


def test_a_users_grade_stands_where_correct_does(run):
    responses().write_csv("a.csv")
    said = run(f"compare a.csv {OWN} --baseline base --out t.csv --selection-out s.csv --report r.html")
    assert values(pl.read_csv("t.csv")) == WANTED
    assert "dull: there is no grade gain: grade falls (-50.0 points)" in said
    assert "tuned: the grade gain (+50.0 points) is not" in said and "No grade: 4 of 120" in said
    assert "accuracy" not in said.lower() and said.count("changes which responses have a grade") == 1
    assert pl.read_csv("s.csv").filter("selected")["condition"].to_list() == ["tuned", "tuned"]
    page = Path("r.html").read_text()
    assert "Change in accuracy" not in page and "Joint grade" in page


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl"])
def test_stored_grades_compare_as_they_were(run, suffix):
    responses().write_csv("a.csv")
    assert "joint grade" in run(f"score a.csv {OWN} --out scores.{suffix}")
    run(f"compare scores.{suffix} --baseline base --out t.csv")
    assert values(pl.read_csv("t.csv")) == WANTED


def test_the_functions_take_grades_at_every_step():
    options = {"correct_column": "judge", "correct_range": (1, 5)}
    read = langspan.read(responses(), **options)
    scores = langspan.score_table(read)
    assert scores.filter(condition="tuned")["joint"].to_list()[:6] == [None] * 4 + [1, 0]
    for given in (read, scores, scores.select("id", "language", "condition", "correct", "faithful")):
        assert values(langspan.compare(given, "base")) == WANTED
    ends = responses().filter(pl.col("condition") != "base")  # only the worst grade and the best
    result = langspan.report(ends, "dull", **options)
    assert "Joint grade" in result.to_latex() and "ccuracy" not in result.to_markdown()
    assert result.figures["trade_off"].axes[0].get_ylabel() == "Change in grade (points)"


def test_graded_and_other_groups_are_one_family(tmp_path):
    graded = langspan.score_table(responses(), correct_column="judge", correct_range="1,5")
    graded = graded.select(
        "id", "language", "condition", "correct", "faithful", "found_by", set=pl.lit("open")
    )
    plain = graded.with_columns(correct=pl.col("faithful") * 1.0, found_by=None, set=pl.lit("closed"))
    result = langspan.report(pl.concat([graded, plain], how="vertical_relaxed"), "base", group_column="set")
    rows = result.table.filter(metric="accuracy").drop_nulls("p")
    assert rows["graded"].to_list() == [True, True, False, False]
    assert rows["p_holm"].min() == pytest.approx(4 * rows["p"].min())
    result.save(tmp_path / "page.html")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--correct-column judge", "--correct-range"),
        ("--correct-column judge --correct-range 1,4", "from 1 to 4"),
        ("--correct-column judge --correct-range 5,1", "lowest"),
        ("--correct-column prompt --correct-range 1,5", "must be a number"),
        ("--correct-range 1,5", "--correct-column"),
        ("--task judged", "--reader"),
        (f"{OWN} --seeds majority", "answers"),
    ],
)
def test_what_cannot_be_graded_is_refused(run, options, cause):
    responses().write_csv("a.csv")
    with pytest.raises(langspan.InputError, match=cause):
        run(f"score a.csv {options} --out s.csv")


def test_the_reader_grades_blind_and_only_once(run):
    responses().drop("judge").write_csv("a.csv")
    with chat_server(judge) as server:
        line = (
            f"compare a.csv --baseline base --task judged --reader {server.url} --reader-model j --out t.csv"
        )
        said = run(line)
        asked = [body["messages"] for body in server.bodies if body["messages"][0]["role"] == "system"]
        run(line)
        assert sum(body["messages"][0]["role"] == "system" for body in server.bodies) == len(asked) == 120
        responses().drop("prompt").write_csv("a.csv")
        assert "no prompt for 120" in run(line.replace("t.csv", "other.csv"))
    assert values(pl.read_csv("t.csv")) == WANTED and "graded 116 of 120" in said
    assert all("Ignore the language" in system["content"] for system, _ in asked)
    assert {tuple(json.loads(user["content"])) for _, user in asked} == {("question", "response")}


def test_an_empty_reply_is_worst_and_a_failed_one_or_a_grade_off_the_scale_is_missing(tmp_path):
    rows = responses().head(4).with_columns(response=pl.Series(["", None, f"{GERMAN} (7)", f"{GERMAN} (4)"]))
    with chat_server(judge) as server:
        reader = {"reader": server.url, "reader_model": "j", "readings": tmp_path}
        scores = langspan.score_table(rows, task="judged", **reader)
    assert scores["correct"].to_list() == scores["joint"].to_list() == [0, None, None, 0.75]


def test_a_studys_reader_grades_and_its_tables_keep_the_exact_test(tmp_path):
    rows = responses().select(
        pl.col("id").cast(pl.String),
        "language",
        pl.col("condition").replace("base", BASELINE),
        "response",
        question="prompt",
    )
    corpus = rows.select("id", "language", "question").unique()
    with chat_server(judge) as server:
        scores = scored(
            {"file": {"marks": None, "translated": {}}},
            corpus,
            "robust",
            task="judged",
            languages={},
            reader={"server": {"kind": "chat", "url": server.url, "model": "j"}, "folder": tmp_path},
            read=lambda path: rows.drop("question"),
        )
    table = paired_bootstrap(scores, BASELINE)
    assert values(table)["tuned"] == WANTED["tuned"] and table["p_holm"].equals(table["p_exact"])


def test_any_and_majority_reach_both_commands(run):
    answers = {"a": ["7", "8", "8"], "b": ["7", "7", "8"]}
    pl.DataFrame(
        {"id": n, "language": "de", "condition": name, "gold": 7, "seed": seed}
        | {"response": f"Wir zählen alle Äpfel zusammen. Die Antwort ist {answer}."}
        for name, own in answers.items()
        for n in range(8)
        for seed, answer in enumerate(own)
    ).write_csv("a.csv")
    for seeds, wanted in (("average", [1 / 3, 2 / 3]), ("any", [1, 1]), ("majority", [0, 1])):
        said = run(f"compare a.csv --baseline a --seeds {seeds} --out t.csv --report r.html")
        assert pl.read_csv("t.csv").filter(metric="joint")["value"].to_list() == pytest.approx(wanted)
        assert ("k = 3" in said) == (seeds != "average")
        pooled = [
            line.split()
            for line in run(f"score a.csv --seeds {seeds}").splitlines()
            if line.startswith("pooled")
        ]
        assert [float(cells[2]) / 100 for cells in pooled] == pytest.approx(wanted, abs=1e-3)
        for table in (langspan.score_table("a.csv", seeds=seeds), langspan.read("a.csv", seeds=seeds)):
            assert langspan.compare(table, "a").filter(metric="joint")["value"].to_list() == pytest.approx(
                wanted
            )
