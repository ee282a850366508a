"""`study.yaml` is the whole config, runs the same study, and costs a user no file and no secret."""

import json
from pathlib import Path

import pytest

from langspan.config import PRESETS, load_study, read_config
from langspan.config.as_run import keep_config, whole_config
from langspan.methods.experiment import experiments

RESULTS = Path("results/demo")
FILE = RESULTS / "study.yaml"
CHAT = {"kind": "chat", "url": "http://127.0.0.1:9/v1", "model": "m", "extra_body": {"temperature": None}}
MIXED = {
    "preset": "demo",
    "note": "{braces}: ü",
    "models": {"own": {"path": "some/model", "thinking": None}, "remote": {"server": CHAT}},
    "reader": {"url": CHAT["url"], "model": "judge"},
    "methods": {"baselines": "all", "arms": {"told": {"model": "remote", "system": "In {language_name}."}}},
}


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def keep(given, being_run=()):
    keep_config(whole_config(load_study(given)), RESULTS, being_run)


def assert_runs_the_same(given):
    first = load_study(given)
    keep_config(whole_config(first), RESULTS, [])
    written, again = FILE.read_bytes(), load_study(read_config(FILE))
    assert again.model_dump() == first.model_dump()
    assert (again.sides, again.lacks) == (first.sides, first.lacks)
    assert experiments(again) == experiments(first)
    keep_config(whole_config(again), RESULTS, [FILE])
    assert list(RESULTS.iterdir()) == [FILE] and FILE.read_bytes() == written


@pytest.mark.parametrize("preset", PRESETS)
def test_a_presets_file_is_the_same_study_with_no_preset(preset, downloaded):
    assert_runs_the_same({"preset": preset})
    assert "preset" not in read_config(FILE) and read_config(FILE)["statistics"]["replicates"] == 4000


def test_so_is_that_of_a_chat_api_a_reader_and_built_in_arms():
    assert_runs_the_same(MIXED)


def test_so_is_that_of_a_chat_api_alone():
    assert_runs_the_same({"study": "x", "models": {"remote": {"server": CHAT}}})


def test_so_is_that_of_samples_of_several_models():
    methods = {
        "model": ["own", "remote"],
        "samples": 2,
        "temperature": 1,
        "baselines": ["instruction_native"],
    }
    assert_runs_the_same(MIXED | {"methods": methods})


def test_so_is_that_of_a_new_language_with_nothing_to_fit_on():
    Path("own").mkdir()
    for code in ("en", "ko"):
        rows = (json.dumps({"id": n, "question": f"{code} {n}?", "answer": n}) for n in range(8))
        Path("own", f"{code}.jsonl").write_text("\n".join(rows))
    korean = {"ko": {"name": "Korean", "keyword": "답", "script": "Hangul"}}
    given = {"study": "x", "languages": ["en", "ko"], "new_languages": korean, "models": MIXED["models"]}
    assert_runs_the_same(given | {"corpora": {"eval": {"source": "own"}}})


def test_a_hub_model_is_at_the_commit_that_was_fetched():
    (RESULTS / "models").mkdir(parents=True)
    record = {"path": "some/model", "revision": "abc123", "local": False}
    (RESULTS / "models" / "own.json").write_text(json.dumps(record))
    keep(MIXED)
    assert load_study(read_config(FILE)).models["own"].revision == "abc123"


def test_no_secret_is_written():
    command = ["env", "HF_TOKEN=sk-1", "serve", "--api-key", "sk-2", "--hf-token=sk-3", "--max-tokens", "9"]
    body = {"api_key": "sk-4", "headers": {"Authorization": "Bearer sk-5"}, "eos_token": "</s>"}
    runs = {
        "started": {"server": {"command": [*command, "serve --api-key sk-6 --port {port}"]}},
        "running": {"server": {"url": "http://127.0.0.1:9/v1?key=sk-7", "api_key_variable": "MY_KEY"}},
    }
    keep({"preset": "demo", "conditions": {"runs": runs}, "reader": CHAT | {"extra_body": body}})
    text = FILE.read_text(encoding="utf-8")
    assert "sk-" not in text and text.count("REMOVED") == 7
    assert all(kept in text for kept in ("MY_KEY", "</s>", "'9'")) and load_study(read_config(FILE))


def test_a_later_run_replaces_the_file():
    keep({"preset": "demo"})
    keep({"preset": "demo", "note": "later"})
    assert list(RESULTS.iterdir()) == [FILE] and read_config(FILE)["note"] == "later"


@pytest.mark.parametrize("whose", ["the user's", "edited", "being run"])
def test_a_file_that_would_be_lost_stays(whose, caplog):
    keep({"preset": "demo"})
    ours = FILE.read_bytes()
    FILE.write_bytes(content := {"the user's": b"# \xe9\n", "edited": ours + b"# why\n"}.get(whose, ours))
    for note in ("first", "second"):
        keep({"preset": "demo", "note": note}, [FILE.absolute()] if whose == "being run" else [])
    assert FILE.read_bytes() == content and "study.2.yaml" in caplog.text
    assert len(list(RESULTS.iterdir())) == 2 and read_config(RESULTS / "study.2.yaml")["note"] == "second"
    FILE.unlink()
    keep({"preset": "demo"})
    assert list(RESULTS.iterdir()) == [FILE]
