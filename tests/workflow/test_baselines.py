"""`baselines: all` on a tiny model, from the config to the report."""

import html
import json
import shutil
from contextlib import chdir
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest
import regex

import langspan
from langspan.bookkeeping.planned import PlannedInputs, StoredWork
from langspan.cluster.costs import Throughput
from langspan.cluster.plan import Plan
from langspan.config import load_study
from langspan.methods.experiment import methods, neuron_fit
from langspan.methods.scanning import run_scan, scans
from langspan.scoring.reasoning import split
from langspan.stages.activations import write_dumps, write_neurons
from langspan.stages.arms import arm_edits, still_answering
from langspan.stages.inputs import Inputs, Work
from langspan.stages.keys import arm_key, neurons_key
from langspan.stages.responses import write_responses
from langspan.storage import read_rows, read_stamp, write_rows, write_text
from langspan.storage.digests import digest
from langspan.storage.provenance import running_now
from langspan.storage.responses import ResponseStore
from langspan.study.arms.arm import descriptions
from langspan.study.arms.translate import REQUEST
from tiny import save_tiny_model
from workflow.tiny_study import Study, offline

LIMIT, PROBLEM = 6, 3  # on this problem every step of a translation has a reply
CONFIG = {
    "study": "all",
    "languages": ["en", "zh"],
    "corpora": {
        "fit": {"source": "demo-fit", "problems": 6},
        "eval": {"source": "demo-eval", "problems": 10},
    },
    "models": {"tiny": {"path": "./model"}},
    "methods": {
        "baselines": "all",
        "condition": "switch-en",
        "languages": ["zh"],
        "examples": 1,
        "max_new_tokens": LIMIT,
    },
}


def run_model_stages(study, results):
    """In this process, which has torch loaded already. They leave their work in the store of `results`."""
    planned, inputs = PlannedInputs(study, results), Inputs(results)
    work = Work(inputs, results / "progress")
    made = {"rule": "test", "models": {}, "ran": [ran := running_now("method_responses")]}
    write_text(json.dumps(planned.record("tiny")), results / "models" / "tiny.json")
    for name in ("fit", "eval", "examples"):
        write_rows(planned.rows(name), results / "corpora" / f"{name}.parquet", made)
    dumps = [results / f"{code}.safetensors" for code in study.languages]
    write_dumps(study.dump_settings("tiny", "fit", study.languages), dumps, work, made)
    count = partial(write_neurons, fit := neuron_fit(methods(study)), work=work, made_by=made)
    work.look_up("edits", neurons_key(fit, inputs), [results / "methods" / "neurons.safetensors"], count)
    scoring = {"rule": "robust", "task": "number", "languages": {}}
    for name, scan in scans(study, methods(study)).items():
        table = run_scan(scan, work, str(results), ran, scoring)
        write_rows(table, results / "methods" / "scans" / f"{name}.parquet", made)
    for shard in methods(study).shards:
        settings = still_answering(shard, inputs)
        edits = arm_edits(settings, inputs, dumps=str(results))
        write_responses(settings, edits, results / f"{shard.name}.parquet", work, made)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The workflow gets only the stages' store, and must find all that it needs there without a model."""
    folder = tmp_path_factory.mktemp("baselines")
    save_tiny_model(folder / "model")
    (folder / "study.yaml").write_text(json.dumps(CONFIG))
    with chdir(folder):
        run_model_stages(load_study(CONFIG), Path("stages"))
        shutil.copytree("stages/store", "results/all/store")
    Study(folder).run("methods", model=False)
    return folder


@pytest.fixture
def study(folder, monkeypatch):
    monkeypatch.chdir(folder)
    return load_study(CONFIG)


def responses(study, name):
    return read_rows(*(study.results / "responses" / "methods").iterdir()).filter(condition=name)


def test_each_arm_answers_as_its_steps_do_in_the_library(study):
    inputs, model = Inputs(study.results), langspan.Model("model", thinking=False)
    prompts = inputs.prompts(study.words(study.languages))
    asked, problem = prompts.prompt("switch-en", "zh", PROBLEM, 1), prompts.problems["zh"][PROBLEM]
    spent = []

    def answer(prompt, edits=None):
        (response,) = model.generate([prompt], edits, max_new_tokens=LIMIT)
        spent.append(len(response.token_ids))
        return response.text

    def translated(text, name):
        return split(answer(REQUEST.format(name=name, text=split(text).reply.strip()))).reply.strip()

    both = translated(answer(asked.replace(problem, translated(problem, "English"))), "Chinese")
    counted = responses(study, "translate_both").select("reasoning_tokens", "reply_tokens").row(PROBLEM)
    assert sum(counted) == sum(spent) > 2 * LIMIT
    scan = pl.read_csv(study.results / "methods" / "scans" / "vector_mean_difference.csv")
    block, strength = scan.filter("chosen").select("block", "strength").row(0)
    zh, en = (model.activations(inputs.questions("fit")[code])[:, block].mean(0) for code in ("zh", "en"))
    opening = "让我们一步一步来思考。"
    expected = {
        "baseline": answer(asked),
        "instruction_english": answer(prompts.prompt("instruction-en", "zh", PROBLEM, 1)),
        "instruction_native": answer(f"请用中文给出最终答案及其解释。\n\n{asked}"),
        "prefix": opening
        + answer([{"role": "user", "content": asked}, {"role": "assistant", "content": opening}]),
        "translate_response": translated(answer(asked), "Chinese"),
        "translate_both": both,
        "vector_mean_difference": answer(asked, {block: langspan.shift(zh - en).scaled(strength)}),
    }
    assert {name: responses(study, name)["response"][PROBLEM] for name in expected} == expected
    written = {name: responses(study, name)["response"].to_list() for name in descriptions(study)}
    assert len(set(map(tuple, written.values()))) == 10
    assert not any(
        regex.search(r"\p{Latin}", regex.sub(r"\\[a-z]+|</?think>", "", t)) for t in written["script"]
    )


def test_a_scan_is_cheap_and_answers_no_held_out_problem(study):
    inputs, done, sides = Inputs(study.results), StoredWork(study), study.sides
    scan = read_rows(study.results / "methods" / "scans" / "vector_probe.parquet")
    assert 5 * scan["problems"].sum() < 4 * 3 * len(sides["choosing"]) and scan["chosen"].sum() == 1
    whole = scans(study, methods(study))["vector_probe"].but(
        problems=(*sides["choosing"], *sides["held_out"])
    )
    (store,) = map(ResponseStore, (inputs.results / "store" / "responses").iterdir())
    for block, strength, problems in (
        scan.filter(~pl.col("chosen")).select("block", "strength", "problems").rows()
    ):
        own = whole.at([(block, strength)], 10)[0].with_arms([str((block, strength))])
        stored = set(store.find(keys := [item.key for item in done.asked(own)])["key"])
        assert [key in stored for key in keys] == [True] * problems + [False] * (10 - problems)


def test_the_report_says_what_each_arm_does_and_costs(study):
    arms = pl.read_csv(study.results / "methods" / "arms.csv")
    cost = dict(arms.select("condition", "tokens_ratio").rows())
    assert len(cost) == 10 and 1 == cost["baseline"] < cost["translate_response"] < cost["translate_both"]
    page = html.unescape((study.results / "methods" / "report.html").read_text(encoding="utf-8"))
    assert all(words in page for words in [*descriptions(study).values(), "× baseline"])
    assert 'id="figure-scan-vector_probe"' in page
    findings = (study.results / "methods" / "findings.txt").read_text()
    assert "vector_probe: The scan chose block" in findings and "neurons runs on the plain" in findings
    scores = read_rows(study.results / "scores" / "methods" / "robust.parquet").filter(condition="prefix")
    assert not scores["faithful"].all()  # as each would be, if its prefix counted


def test_any_arm_can_be_set_against_another_on_the_held_out_problems_alone(study):
    file, ids = study.results / "methods" / "held_out.parquet", Inputs(study.results).rows("eval")["id"]
    held_out = set(ids.unique(maintain_order=True).gather(study.sides["held_out"]))
    assert set(read_rows(file)["id"]) == held_out and len(read_rows(file)) == 10 * len(held_out)
    scores = read_rows(study.results / "scores" / "methods" / "robust.parquet")
    assert read_rows(file).drop("rule").equals(scores.filter(pl.col("id").is_in(held_out)))
    assert "config" not in read_stamp(file)["made_by"]["settings"]
    said = offline(".", "-m", "langspan", "compare", file, "--baseline", "instruction_native").stdout
    assert f"Against instruction_native: {len(held_out)} problems" in said
    assert "robust rule" in said
    assert "plain in float32 (neurons)" in " ".join(said.split())


def test_the_plan_then_finds_everything_done(study):
    assert all(all(StoredWork(study).generated(shard)) for shard in methods(study).shards)
    jobs = Plan(study, Throughput(), "methods").jobs
    assert {"neurons", "scan vector_probe"} < {job.stage for job in jobs} and {job.done for job in jobs} == {
        1
    }


def test_the_built_in_arms_keep_the_keys_with_which_they_first_entered_the_store(study):
    inputs = SimpleNamespace(
        record=lambda _: {"revision": "r"}, question_digests=lambda _: {"en": "a", "zh": "b"}
    )
    arms = {name: arm for s in methods(study).groups for name, arm in s.arms.items()}
    assert (
        digest({name: arm_key(arm, "zh", None, inputs) for name, arm in arms.items()})
        == "b0623ec143d0db0b6acdb8384ca2c31d"
    )
