"""`--reader` of `score`, `compare` and `audit`, against a chat API on loopback."""

import json
from pathlib import Path

import polars as pl
import pytest

from answering import GERMAN, responses
from langspan import InputError
from langspan.models.servers import connection
from models.server.mock_chat import chat_server

READING = "a.csv b.csv --workers 1"


def read(body):
    """A reader who is right, and first drafts the opposite."""
    if body["messages"][0]["role"] != "system":
        return {"content": "Hello."}
    correct = "-1" not in json.loads(body["messages"][1]["content"])["response"]
    draft, label = (json.dumps({"correct": c, "response_language": "German"}) for c in (not correct, correct))
    return {"reasoning_content": draft, "content": f"```json\n{label}\n```"}


@pytest.fixture
def api(run, monkeypatch):
    for name, right in (("a", 10), ("b", 20)):
        rows = responses(GERMAN, right, 30).with_columns(question=pl.format("Frage {}", "id"))
        rows.with_columns(response="<think>secret</think>" + pl.col("response")).write_csv(f"{name}.csv")
    monkeypatch.setattr(connection, "FIRST_PAUSE", 0.0)
    with chat_server(read) as server:
        yield server


def audit(run, reader):
    said = run(f"audit {READING} --size 40 --reader {reader} --reader-model its-name")
    return said, pl.read_csv("sheet.csv", infer_schema=False)


def test_a_model_fills_the_sheet_and_the_comparison_says_so(run, api, monkeypatch):
    monkeypatch.setenv("KEY", "sk-1234")
    said, sheet = audit(run, f"{api.url} --reader-key-variable KEY")
    assert "a model's reading, by its-name; 0 rows have a ?" in said
    assert sheet["correct"].to_list() == [str(int("-1" not in text)) for text in sheet["response"]]
    assert set(sheet["response_language"]) == {"de"} and set(api.keys) == {"Bearer sk-1234"}
    assert "secret" not in json.dumps(api.bodies)
    assert sorted(path.name for path in Path().iterdir()) == [".langspan", "a.csv", "b.csv", "sheet.csv"]
    assert "its-name" in run(f"compare {READING} --baseline a --audit sheet.csv")


@pytest.mark.parametrize("reply", ["It is right.", '{"correct": 2, "response_language": "Xqz!"}'])
def test_a_reply_without_labels_is_no_wrong_answer(run, api, reply):
    api.answer = lambda body: {"content": reply}
    said, sheet = audit(run, api.url)
    assert {*sheet["correct"], *sheet["response_language"]} == {"?"} and "40 rows have a ?" in said


def test_a_failing_api_leaves_no_sheet_and_a_second_run_asks_for_the_rest(run, api):
    Path("reader.yaml").write_text(f"{{url: '{api.url}', concurrency: 1, retries: 0}}")
    api.meddle = lambda body, reply: 500 if len(api.bodies) > 11 else None
    with pytest.raises(InputError, match="gave no response to the reading of"):
        audit(run, "reader.yaml")
    assert not Path("sheet.csv").exists()
    answered = api.bodies[1:11]
    api.meddle, api.bodies = lambda body, reply: None, []
    assert "?" not in audit(run, "reader.yaml")[1]["correct"]
    assert not [body for body in api.bodies if body in answered]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--reader gpt", "no file, and no address"),
        ("--reader http://127.0.0.1:1/v1", "give --reader-model"),
        ("--reader-model m", "only with --reader"),
    ],
)
@pytest.mark.parametrize("command", ["audit", "score"])
def test_an_incomplete_reader_is_refused_first(run, command, options, message):
    with pytest.raises(InputError, match=message):
        run(f"{command} none.csv {options}")


@pytest.fixture
def unstated(run, api):
    """Both conditions get all 30 right, but `a` writes 20 in a way that the rules cannot read."""
    rows = responses(GERMAN, 30, 30)
    rows.write_csv("b.csv")
    tally = [f"Sie hat am Ende so viele übrig, wie hier Sterne stehen: {'★' * n}" for n in range(20)]
    rows.with_columns(response=pl.Series([*tally, *rows["response"][20:]])).write_csv("a.csv")
    api.answer = lambda body: {"content": json.dumps({"answer": body["messages"][-1]["content"].count("★")})}
    return f"{READING} --reader {api.url} --reader-model its-name"


def accuracy(run, options):
    said = run(f"compare {options} --baseline a --out c.csv")
    return said, pl.read_csv("c.csv").filter(condition="b", metric="accuracy").row(0, named=True)


def test_a_reader_takes_away_a_gain_that_the_rules_made(run, api, unstated):
    assert accuracy(run, READING)[1]["flagged_for"] == "reading"
    assert "settled 20 of 20" in run(f"score {unstated} --out s.csv")
    assert pl.read_csv("s.csv")["read_by"].to_list() == ["its-name"] * 20 + ["rules"] * 40
    api.bodies = []
    said, row = accuracy(run, unstated)
    assert (row["delta"], bool(row["flagged"]), api.bodies) == (0, False, []) and "its-name" in said


def test_a_sheet_that_was_drawn_without_the_reader_corrects_it(run, api, unstated):
    run(f"audit {READING}")
    pl.read_csv("sheet.csv").with_columns(correct=1).write_csv("sheet.csv")
    api.answer = lambda body: {"content": '{"answer": null}'}
    row = accuracy(run, f"{unstated} --audit sheet.csv")[1]
    assert (round(row["delta"], 2), row["delta_audited"]) == (0.67, 0)
