"""Logs that lm-evaluation-harness 0.4.13 and Inspect 0.3.298 wrote: see logs/write_logs.py."""

import json
import shutil
from pathlib import Path

import pytest

from langspan import InputError
from langspan.readers import Layout, read_responses

LOGS = Path(__file__).with_name("logs")
HARNESS = sorted(LOGS.glob("samples_*.jsonl"))
PROBLEMS = [(str(n), language, gold) for language in ("de", "zh") for n, gold in enumerate([8000, 12, 9])]


def read(*paths, **layout):
    return read_responses(list(map(str, paths)), Layout(**layout))


def test_a_harness_document_counts_once_with_its_raw_response():
    assert len(HARNESS[0].read_bytes().splitlines()) == 6  # two filters
    responses = read(*HARNESS)
    assert responses.select("id", "language", "gold").rows() == PROBLEMS
    assert responses["response"][0].endswith("Die Antwort lautet 8.000.")
    assert responses.select("condition", "truncated").unique().rows() == [("toy_en_cot", None)]


@pytest.mark.parametrize("name", ["toy.eval", "toy.json"])
def test_inspect_gives_the_same_responses_and_knows_truncation(name):
    responses = read(LOGS / name).sort("language", "id")
    columns = ["id", "language", "gold", "response"]
    assert responses.select(columns).equals(read(*HARNESS).select(columns))
    assert responses["truncated"].to_list() == [False, False, True, False, False, False]


def test_each_epoch_is_a_condition():
    counts = read(LOGS / "toy-epochs.eval").group_by("condition", maintain_order=True).len()
    assert counts.rows() == [("toy (epoch 1)", 6), ("toy (epoch 2)", 6)]


def test_runs_of_one_task_are_named_by_their_folders(tmp_path):
    for run in ("base", "tuned"):
        (tmp_path / run).mkdir()
        for log in HARNESS:
            shutil.copy(log, tmp_path / run)
    assert set(read(tmp_path)["condition"]) == {"base/toy_en_cot", "tuned/toy_en_cot"}


def test_an_unknown_language_is_not_mistaken_for_the_examples_english(tmp_path):
    log = shutil.copy(HARNESS[0], tmp_path / HARNESS[0].name.replace("_de_", "_ko_"))
    with pytest.raises(InputError, match="'toy_en_cot_ko' does not end in a known language"):
        read(log)
    assert set(read(log, language="fr")["language"]) == {"fr"}


def test_a_document_logged_twice_by_one_filter_is_a_duplicate(tmp_path):
    (tmp_path / HARNESS[0].name).write_bytes(HARNESS[0].read_bytes() * 2)
    with pytest.raises(InputError, match="Duplicates"):
        read(tmp_path)


def test_a_failed_sample_is_a_failed_response_and_is_reported(tmp_path, caplog):
    log = json.loads((LOGS / "toy.json").read_bytes())
    log["status"] = "error"
    log["samples"][0] |= {"error": {"message": "timeout"}, "output": {"choices": [], "completion": ""}}
    (tmp_path / "log.json").write_text(json.dumps(log))
    responses = read(tmp_path / "log.json")
    assert (responses.height, responses["response"][0]) == (6, "")
    assert "did not finish" in caplog.text and "1 samples ended in an error" in caplog.text
