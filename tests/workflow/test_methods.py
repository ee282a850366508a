"""The target `methods` on a tiny model: a `choice` task from one table, with an arm of every kind."""

import json
import shutil
from pathlib import Path

import numpy as np
import peft
import polars as pl
import pytest
import torch
from transformers import AutoModelForCausalLM

import langspan
from langspan.config import load_study
from langspan.methods.experiment import methods
from langspan.methods.export import export_winner
from langspan.methods.history import FILE, read_history
from langspan.stages.inputs import Inputs
from langspan.storage import read_rows, read_stamp
from tiny import save_tiny_model
from workflow.tiny_study import jobs_in, offline, snakemake
from workflow.warm_jobs import warm_jobs

CELL = "mean_svd-projection-r1-d1"
WORDING = {"en": "What is {} + 1?", "yo": "Kí ni {} + 1?", "pt": "Quanto é {} + 1?"}
CONFIG = {
    "study": "mine",
    "languages": list(WORDING),
    "corpora": {"eval": {"source": "quiz.csv", "task": "choice", "split": 0.5}},
    "models": {"base": {"path": "./model"}, "tuned": {"path": "./model", "adapter": "./lora"}},
    "compute": {"layer_jobs": 1},
    "methods": {
        "languages": ["yo"],
        "max_new_tokens": 6,
        "arms": {
            "lora": {"model": "tuned"},
            "mine": {"edits": "vectors/{language}.safetensors", "strengths": [0.5, 2]},
            "toward": {"vector": "mean_difference", "blocks": [2], "strengths": [4]},
            "told": {"system": "Answer in {language_name}."},
            "english": {"condition": "translate_test-en"},
            "paper": {"cells": [CELL]},
        },
    },
}
VECTOR = 3 * np.random.default_rng(0).standard_normal(64)


def run(folder, config, *arguments):
    (folder / "study.yaml").write_text(json.dumps(config))
    options = "--configfile", "study.yaml", "--cores", "1"
    return snakemake(folder, "methods", *options, *arguments, env=warm_jobs()).stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("methods")
    network = AutoModelForCausalLM.from_pretrained(save_tiny_model(folder / "model"))
    torch.manual_seed(0)
    lora = peft.LoraConfig(r=2, target_modules=["v_proj"], init_lora_weights=False)
    peft.get_peft_model(network, lora).save_pretrained(folder / "lora")
    langspan.save_edits({1: langspan.shift(VECTOR)}, folder / "vectors" / "yo.safetensors")
    rows = [
        {
            "id": i,
            "language": code,
            "question": text.format(i),
            "option_a": i + 1,
            "option_b": i,
            "answer": "A",
        }
        for code, text in WORDING.items()
        for i in range(24)
    ]
    pl.DataFrame(rows).write_csv(folder / "quiz.csv")
    (folder / "study.yaml").write_text(json.dumps(CONFIG))
    env = warm_jobs(first_cold=tmp_path_factory.mktemp("scripts"))
    output = offline(folder, "-m", "langspan", "run", "--configfile", "study.yaml", "methods", env=env).stdout
    (folder / "output.txt").write_text(output)
    return folder


def test_each_arm_answers_as_the_library_does(folder, monkeypatch):
    monkeypatch.chdir(folder)
    inputs, study = Inputs("results/mine"), load_study(CONFIG)
    stored = read_rows(*sorted((inputs.results / "responses" / "methods").iterdir()))
    texts = dict(stored.group_by("condition").agg("response").rows())
    asked = {
        code: [langspan.build_prompt(text, study.words([code])[code]["keyword"]) for text in problems]
        for code, problems in inputs.questions("eval").items()
    }
    model = langspan.Model("model", thinking=False)
    means = {code: model.activations(own)[:, 2].mean(axis=0) for code, own in inputs.questions("fit").items()}
    toward = langspan.shift(means["yo"] - (means["en"] + means["pt"]) / 2)
    system = {"role": "system", "content": "Answer in Yoruba."}
    expected = {
        "baseline": (model, asked["yo"], {}),
        "lora": (langspan.Model("model", adapter="lora"), asked["yo"], {}),
        "mine@2": (model, asked["yo"], {1: langspan.shift(2 * VECTOR)}),
        "toward@4": (model, asked["yo"], {2: toward.scaled(4)}),
        "told": (model, [[system, {"role": "user", "content": text}] for text in asked["yo"]], {}),
        "english": (model, asked["en"], {}),
    }
    for name, (own, prompts, edits) in expected.items():
        assert texts[name] == [r.text for r in own.generate(prompts, edits, max_new_tokens=6)], name
    assert len({tuple(texts[name]) for name in expected}) == len(expected)


def test_the_outputs_and_nothing_that_the_arms_do_not_need(folder):
    results = folder / "results" / "mine"
    arms, confirmation = (
        pl.read_csv(results / "methods" / f"{name}.csv") for name in ("arms", "confirmation")
    )
    assert len(arms) == 8 and set(arms["problems"]) == {6} and len(confirmation) == 1
    assert not confirmation["confirmed"].item()  # random weights
    sides = [problem.held_out for problem in read_history(results).problems]
    assert sides == [False] * 6 + [True] * 6 and confirmation["seen"].item() == 0
    assert read_rows(results / "scores" / "methods" / "robust.parquet")["doubt"].str.len_chars().sum() > 0
    findings = (results / "methods" / "findings.txt").read_text().splitlines()[0]
    output = " ".join((folder / "output.txt").read_text().split())
    assert findings in output and "results/mine/methods/report.html" in output
    assert [path.parts[-2:] for path in results.glob("activations/*/*")] == [("base", "fit")]
    assert not {"subspaces", "capture", "probes"} & {path.name for path in results.iterdir()}
    assert "Nothing to be done" in run(folder, CONFIG)


def test_a_winning_edit_is_exported_as_it_ran_and_an_arm_without_edits_has_no_file(
    folder, monkeypatch, tmp_path
):
    monkeypatch.chdir(shutil.copytree(folder, tmp_path / "copy"))
    named_in = Path("results/mine/methods/best/winner.txt")
    inputs, shards = Inputs("results/mine"), methods(load_study(CONFIG)).groups

    def win(name):
        tested = pl.DataFrame({"condition": name, "confirmed": True})
        export_winner(tested, shards, inputs, {}, {"rule": "method_report"})
        assert named_in.read_text() == f"{name}\n"
        return named_in.parent

    best = win("mine@2")
    (edit,) = langspan.load_edits(best / "yo.safetensors").values()
    np.testing.assert_allclose(edit(np.zeros(64)), 2 * VECTOR)
    made = read_stamp(best / "yo.safetensors")["made_by"]
    assert (made["revision"], made["confirmed"]) == (inputs.record("base")["revision"], True)
    assert made["formula"]
    shutil.copy(best / "yo.safetensors", best / "old.safetensors")
    assert sorted(path.name for path in win("told").iterdir()) == ["old.safetensors", "winner.txt"]


def test_what_was_deleted_or_emptied_is_made_again_and_a_users_file_is_kept(folder):
    methods = folder / "results" / "mine" / "methods"
    made = set((methods / "best").iterdir())
    verdict = {path: path.read_bytes() for path in (methods / "confirmation.csv", methods.parent / FILE)}
    (methods / "best" / "winner.txt").unlink()
    (notes := methods / "best" / "notes.txt").write_text("mine")
    (methods / "report.html").write_text("")
    assert set(jobs_in(run(folder, CONFIG))) == {"method_report", "methods"}
    assert set((methods / "best").iterdir()) == {*made, notes} and (methods / "report.html").stat().st_size
    assert all(path.read_bytes() == content for path, content in verdict.items())  # it is no second look


def test_halving_stops_arms_and_takes_their_responses_from_the_store(folder):
    arms = {name: CONFIG["methods"]["arms"][name] for name in ("mine", "toward", "told", "english")}
    config = CONFIG | {"methods": CONFIG["methods"] | {"search": "halving", "arms": arms}}
    assert "method_round" in jobs_in(run(folder, config))
    offline(folder, "-m", "langspan", "clean", "--configfile", "study.yaml")
    results = folder / "results" / "mine"
    assert (results / "methods" / "best" / "winner.txt").exists()
    logs = [log.read_text() for log in (results / "logs" / "responses" / "methods").glob("round[1-9]*.log")]
    assert logs and all("Generating 0 of" in log for log in logs)
    table = pl.read_csv(results / "methods" / "arms.csv")
    assert len(table) == 6 and table["stopped"].any()
    answered = read_rows(*(results / "responses" / "methods").iterdir()).group_by("id").len()
    winner = table.filter("winner")["condition"].item()
    assert len(answered) == (6 if winner == "baseline" else 12)
    assert not (results / "edits").exists()  # no arm has cells any more
    assert "Nothing to be done" in run(folder, config)


def test_with_nothing_held_out_an_earlier_verdict_is_set_aside(folder):
    results, arms = folder / "results" / "mine", {"told": CONFIG["methods"]["arms"]["told"]}
    verdict = (results / "methods" / "confirmation.csv").read_bytes()
    run(folder, CONFIG | {"methods": CONFIG["methods"] | {"held_out": 0, "arms": arms}})
    left = {path.name for path in (results / "methods").rglob("*.*")}
    assert left.isdisjoint({"confirmation.csv", "held_out.parquet", "winner.txt", "yo.safetensors"})
    assert (results / "store" / "superseded" / "methods" / "confirmation.csv").read_bytes() == verdict
