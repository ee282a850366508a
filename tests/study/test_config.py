import json
import re

import pytest

from langspan import InputError
from langspan.config import load_study, read_config, reference
from langspan.project import ROOT

MINE = {"study": "mine", "models": {"m": {"path": "org/model"}}}


def test_the_paper_preset_is_the_paper_and_nothing_of_the_demo():
    study = load_study({"preset": "paper"})
    assert [model.path for model in study.models.values()] == [
        "Qwen/Qwen2.5-7B-Instruct",
        "Qwen/Qwen3-8B",
        "deepseek-ai/DeepSeek-R1-Distill-Qwen-7B",
        "zai-org/GLM-Z1-9B-0414",
    ]
    assert " ".join(study.languages) == " ".join(study.grid.languages) == "bn de en es fr ja ru sw te th zh"
    assert " ".join(study.conditions.languages) == "bn de es fr ja ru sw te th"
    assert (study.corpora.fit.problems, study.grid.problems, study.conditions.problems) == (7500, 250, 250)
    assert (study.grid.examples, study.grid.max_new_tokens, study.rank) == (8, 512, 10)
    assert study.capture.ranks == [1, 2, 3, 5, 10, 20, 50, 100]
    decodings = [(r.max_new_tokens, r.temperature, r.top_p, r.top_k) for r in study.conditions.runs.values()]
    assert decodings == [(1024, 0, 1, 0), *[(16384, 0.6, 0.95, 20)] * 2, *[(16384, 0.6, 0.95, 0)] * 2]
    assert not re.search("demo|smol", study.model_dump_json(), re.IGNORECASE)


def test_the_preset_granite_keeps_the_arms_that_users_configs_build_on():
    assert list(load_study({"preset": "granite"}).methods.arms) == ["paper", "toward"]


def test_ranks_and_pivots_follow_from_the_languages():
    study = load_study(MINE | {"languages": ["DE", "English", "th"]})
    assert (study.languages, study.rank, study.grid.ranks.mean_svd) == (["de", "en", "th"], 2, [1])
    assert (study.conditions.pivots, study.conditions.languages) == (["en"], ["de", "th"])


def test_new_languages_join_the_papers_and_replace_a_known_ones_words(tmp_path):
    mine = MINE | {"new_languages": {"ko": {"name": "Korean", "keyword": "답", "script": "Hangul"}}}
    with pytest.raises(InputError, match=r"corpora\.eval: mgsm has no ko\b"):
        load_study(mine)
    for code in (*load_study(MINE).languages, "ko"):
        rows = (json.dumps({"id": i, "question": f"{code} {i}?", "answer": i}) + "\n" for i in range(12))
        (tmp_path / f"{code}.jsonl").write_text("".join(rows))
    study = load_study(mine | {"corpora": {"eval": {"source": str(tmp_path), "split": 0.5}}})
    assert (len(study.languages), study.words(["ko"])["ko"]["keyword"]) == (12, "답")


def test_own_models_replace_a_presets():
    study = load_study({"preset": "small"} | MINE)
    assert list(study.models) == list(study.conditions.runs) == ["m"] and study.corpora.fit.problems == 1000


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"grid": {"dose": [1]}}, "grid.dose: unknown setting. Did you mean `doses`?"),
        ({"models": {"m": {"pth": "a/b"}}}, "models.m.pth: unknown setting. Did you mean `path`?"),
        ({"rank": 11}, "rank: mean_svd has rank at most L − 1 = 10"),
        (
            {"languages": ["de", "en"], "grid": {"ranks": {"mean_svd": [4]}}},
            "grid.ranks.mean_svd: mean_svd has",
        ),
        ({"languages": ["de", "xx"]}, "languages: unknown language 'xx'"),
        ({"languages": ["de", "DE"]}, "languages: de is listed twice"),
        ({"languages": ["de", False]}, "languages.1: YAML reads no"),
        ({"languages": ["de", "en"], "grid": {"languages": ["fr"]}}, "grid.languages: fr is not among"),
        ({"grid": {"problems": 251}}, "grid.problems: the `eval` corpus has only 250"),
        ({"grid": {"examples": 9}}, "grid.examples: the `eval` corpus has 8"),
        ({"grid": {"model": "other"}}, "grid.model: 'other' is not among"),
        ({"grid": {"doses": [2]}}, "grid.doses: must include 1"),
        ({"conditions": {"runs": {"m": {"top_p": 0.9}}}}, "conditions.runs.m.temperature"),
        ({"corpora": {"fit": {"source": "nowhere"}}}, "corpora.fit: nowhere is not a folder"),
        (
            {"corpora": {"fit": {"source": "demo-eval"}, "eval": {"source": "demo-eval"}}},
            "corpora: `fit` and",
        ),
        ({"study": "../up"}, "study: "),
        ({"preset": "dem"}, "Unknown preset 'dem'"),
        ({"grid": {"doses": [1, 1]}}, "grid.doses: 1.0 is listed twice"),
        ({"grid": {"cells": ["mean_svd"]}}, "grid.cells: 'mean_svd' is no cell's name"),
        ({"grid": {"cells": ["diffpca-wiener-d1"]}}, "grid.cells: diffpca-wiener-d1 needs a rank"),
        ({"probes": {"folds": 1}}, "probes.folds: "),
        ({"statistics": {"replicates": 1}}, "statistics.replicates: "),
        ({"grid": {"problems": 1}}, "grid.problems: "),
        ({"grid": {"ranks": {"diffpca": [10**6]}}}, "grid.ranks.diffpca: "),
        ({"capture": {"ranks": [40_000]}}, "capture.ranks: "),
        ({"conditions": {"runs": {"m": {"seeds": [0, 1]}}}}, "conditions.runs.m.seeds: "),
        ({"conditions": {"runs": {"a": {"label": "x"}, "b": {"label": "x"}}}}, "conditions.runs: "),
        ({"reader": {"kind": "vllm", "url": "http://127.0.0.1:9", "model": "m"}}, "reader.kind: "),
        (
            {"corpora": {"eval": {"source": "demo-eval", "task": "judged"}}, "languages": ["de", "en"]},
            "reader: ",
        ),
    ],
)
def test_a_wrong_setting_gets_one_message_that_names_it(change, message):
    with pytest.raises(InputError) as error:
        load_study(MINE | change)
    assert str(error.value).startswith(message) and "\n" not in str(error.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_as_windows_saves_it(tmp_path, encoding):
    (tmp_path / "c.yaml").write_bytes("study: mine\r\n\r\nnote: Äpfel \r\n".encode(encoding))
    assert read_config(tmp_path / "c.yaml") == {"study": "mine", "note": "Äpfel"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rank: 1\nrank: 2\n", "set twice\n.*line 2"),
        ("grid:\n\trank: 1\n", "line 2"),
        ("", "must hold settings"),
    ],
)
def test_a_malformed_config_is_refused_with_its_line(tmp_path, text, message):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_config(tmp_path / "c.yaml")


def test_the_documented_reference_is_the_generated_one():
    assert reference.markdown() in (ROOT / "docs" / "config.md").read_text(encoding="utf-8")
