"""Other tools' files, from the command to its numbers."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest

from reading import load_scores


@pytest.fixture
def changes(run):
    shutil.copytree(Path(__file__).parents[1] / "readers" / "faults", ".", dirs_exist_ok=True)

    def compare(arguments):
        text = run(f"compare {arguments} --out changes.csv")
        return text, pl.read_csv("changes.csv").filter(metric="accuracy").drop_nulls("p")

    return compare


def test_shuffled_options_are_compared(changes):
    text, table = changes("shuffled_options.jsonl --task choice --baseline direct")
    assert table.select("value", "delta").rows() == [(1, 0)] and "shuffled options" in text


def test_opencompass_repeats_are_samples_of_forty_problems(changes):
    text, table = changes("opencompass_repeats --baseline base")
    assert "40 problems" in text and table["p"][0] == pytest.approx(0.29, abs=0.005)


def test_a_third_condition_that_lacks_problems_changes_no_other_pair(changes):
    def write(name, ids, right):
        texts = [f"Die Antwort ist {5 if n in right else 6}." for n in ids]
        pl.DataFrame({"id": ids, "language": "de", "gold": 5, "response": texts}).write_csv(f"{name}.csv")

    write("a", range(20), right=range(5))
    write("b", range(20), right=range(15))
    write("c", [0, 1, 2, 3, 4, 5, 99], right=[0, 1, 2, 99])
    _, alone = changes("a.csv b.csv --baseline a")
    text, table = changes("a.csv b.csv c.csv --baseline a --common")
    assert table.select("delta", "p").row(0) == pytest.approx(alone.select("delta", "p").row(0))
    assert table["delta"][1] == pytest.approx(-2 / 6) and "not in 'c'" in text


def test_runs_are_compared_on_the_subjects_that_both_have(changes):
    text, table = changes("opencompass_subjects --task choice --language en --common --baseline base")
    assert "4 problems" in text and "astronomy" in text and table.select("value", "delta").rows() == [(1, 0)]


@pytest.mark.parametrize("folder", ["evalscope", "lmms_eval_flat_resps"])
def test_a_log_is_read_as_it_is(changes, run, folder):
    run(f"score {folder} --out s.csv")
    scores = pl.read_csv("s.csv").select("id", "language", "joint", "log_correct")
    assert scores.rows() == [(n, "de", True, True) for n in range(3)]


def test_real_evalscope_logs_are_two_models_with_their_judges_verdicts(shared_data):
    folder = str(shared_data / "responses" / "evalscope")
    (group,) = load_scores([folder], task="text", baseline="qwen-plus").groups
    assert group.scores.select(pl.n_unique("condition", "id", "language")).row(0) == (2, 192, 1)
    assert (group.scores["correct"] == group.scores["log_correct"]).mean() > 0.8


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_scores_keep_their_task_clusters_missing_rows_and_logged_verdicts(changes, run, suffix):
    rows = [
        {"id": n, "language": "de", "condition": name, "context": f"Text {n // 2}", "gold": "Rom"}
        | {"response": "Die Antwort ist Rom." if name == "a" or n > 1 else None, "log_correct": True}
        for name in "ab"
        for n in range(8)
    ]
    Path("r.json").write_text(json.dumps(rows))
    run(f"score r.json --task text --out s.{suffix}")
    first, again = (
        load_scores([file], task=task).scores.select("cluster", "missing", "log_correct", "correct")
        for file, task in (("r.json", "text"), (f"s.{suffix}", None))
    )
    assert again.equals(first) and again["cluster"].n_unique() == 4 and again["missing"].count() == 2
    assert changes(f"s.{suffix} --baseline a")[1]["delta"].to_list() == [0]


def test_the_named_language_is_scored_and_cut_off_reasoning_is_no_reply(run):
    reply = "りんごは全部で五つあります。答えは5です。"
    texts = [f"Let me count.</think>{reply}"] * 2 + [f"{reply}でも、もう一度"]
    rows = {"id": range(3), "language": "en", "gold": 5, "response": texts, "truncated": [0, 0, 1]}
    pl.DataFrame(rows).write_csv("r.csv")
    assert "--language ja replaces" in run("score r.csv --language ja --out s.csv")
    scores = pl.read_csv("s.csv").select("joint", "reasoning_closed")
    assert scores.rows() == [(True, True), (True, True), (False, False)]
