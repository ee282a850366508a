"""`methods` with nothing held out: two tiny models, each with its checkpoints, sampled across languages."""

import json
import shutil

import polars as pl
import pytest

import langspan
from langspan import InputError
from langspan.bookkeeping.planned import StoredWork
from langspan.bookkeeping.upkeep import copy_outputs_to_store
from langspan.cluster.costs import Throughput
from langspan.cluster.plan import Plan
from langspan.cluster.plan.text import describe_gain
from langspan.config import load_study
from langspan.data.generation import Decoding, Response
from langspan.methods.experiment import methods
from langspan.methods.history import read_history
from langspan.methods.looks import arm_names
from langspan.stages.inputs import Inputs, Work
from langspan.stages.responses import Responder, connection, shard_requests
from langspan.storage import read_rows
from tiny import save_tiny_adapter, save_tiny_model
from workflow.tiny_study import Study

STEPS = (20, 100, 1000)
ARMS = ["baseline", *(f"step@{step}" for step in STEPS), "toward"]
CONFIG = {
    "study": "mine",
    "note": "Random weights.",
    "languages": ["de", "en"],
    "corpora": {"fit": {"source": "demo-fit", "problems": 4}, "eval": {"source": "demo-eval", "problems": 6}},
    "models": {"a": {"path": "./a"}, "b": {"path": "./b", "label": "Model B"}},
    "methods": {
        "model": ["a", "b"],
        "languages": ["de"],
        "condition": "crosslingual-en",
        "examples": 0,
        "max_new_tokens": 6,
        "temperature": 1,
        "samples": 2,
        "combine": "any",
        "arms": {
            "step": {"adapters": "run-{model}/checkpoint-*"},
            "toward": {"vector": "mean_difference", "blocks": [1]},
        },
    },
}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("described")
    for name, family in (("a", "qwen2"), ("b", "llama")):
        model = save_tiny_model(folder / name, family)
        for step in STEPS:
            save_tiny_adapter(folder / f"run-{name}" / f"checkpoint-{step}", model, seed=step)
    (folder / "study.yaml").write_text(json.dumps(CONFIG))
    Study(folder).run("methods")
    return folder


@pytest.fixture
def results(made, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(made, tmp_path / "copy"))
    return load_study(CONFIG).results


def changed(**settings):
    return load_study(CONFIG | {"methods": CONFIG["methods"] | settings})


def stored(study):
    return [done for shard in methods(study).shards for done in StoredWork(study).generated(shard)]


def test_models_are_groups_of_one_table_with_their_checkpoints_in_order(results):
    table = pl.read_csv(results / "methods" / "arms.csv").filter(metric="joint")
    assert table["model", "condition"].rows() == [(model, arm) for model in ("a", "Model B") for arm in ARMS]
    assert set(table["problems"]) == {6} and not (results / "methods" / "confirmation.csv").exists()
    paper = (results / "methods" / "results.tex").read_text()
    assert "Model B" in paper and "step@1000" in paper
    assert {"curves-a.pdf", "curves-model-b.png"} <= {f.name for f in results.glob("methods/figures/*")}
    assert 'id="figure-curves-a"' in (results / "methods" / "report.html").read_text()
    assert "pass@k" in (results / "methods" / "findings.txt").read_text()


def test_each_checkpoint_answers_as_the_model_with_that_adapter_does(results):
    job, inputs = methods(changed()).shards[1], Inputs(results)
    rows = read_rows(results / "responses" / "methods" / f"{job.name}.parquet")
    assert (set(rows["run"]), set(rows["seed"]), rows.height) == ({"b"}, {0, 1}, len(ARMS) * 6 * 2)
    asked = [item.request for item in shard_requests(job, inputs) if item.request.arm == "step@100"]
    question = inputs.questions("eval")["en"][0]
    assert asked[0].prompt == f"Give your final answer and its explanation in German.\n\n{question}\nAnswer:"
    greedy = job.but(decoding=Decoding(6), samples=1)
    greedy = greedy.with_arms(ARMS[:-1])
    with connection(greedy, work := Work(inputs, results)) as backend:
        rows, _ = Responder(greedy, {}, work, backend, {}).respond()
    texts = dict(rows.group_by("condition").agg("response").rows())
    alone = langspan.Model("b", adapter="run-b/checkpoint-100")
    expected = alone.generate([request.prompt for request in asked[::2]], max_new_tokens=6)
    assert texts["step@100"] == [response.text for response in expected]
    assert len(set(map(tuple, texts.values()))) == 4


def test_a_model_with_that_adapter_finds_the_same_responses_even_in_a_store_that_was_filled_again(results):
    models = {"tuned": {"path": "./a", "adapter": "./run-a/checkpoint-20"}}
    own = CONFIG["methods"] | {"model": "a", "arms": {"tuned": {"model": "tuned"}}}
    study = load_study(CONFIG | {"models": CONFIG["models"] | models, "methods": own})
    shutil.rmtree(results / "store" / "responses")
    assert all(stored(study)) and all(stored(changed()))
    copy_outputs_to_store(results)
    shutil.rmtree(results / "responses")
    assert stored(study) == [True] * 24 and all(stored(changed()))

    history, tuned = read_history(results), methods(study).groups[1]
    ((_, known_by),) = arm_names(tuned, StoredWork(study).inputs)
    (seen,) = (showing for showing in history.showings if known_by in showing.arms)
    assert len(seen.problems) == 6 and "held_out: 0" in seen.target and not history.problems


def test_the_plan_counts_each_models_dumps_samples_and_tests(results):
    plan = Plan(changed(), Throughput(), "methods")
    assert [(job.generations, job.done) for job in plan.jobs] == [(0, 1)] * 2 + [(len(ARMS) * 6 * 2, 1)] * 2
    assert "8 tests" in describe_gain(changed())


def test_more_samples_generate_only_the_new_ones(results):
    requests = []

    class Backend:
        def generate(self, asked, *settings, **options):
            requests.extend(asked)
            yield [(n, Response("new", (), False)) for n in range(len(asked))]

        def ran_on(self):
            return {}

    assert all(stored(changed(samples=1, combine="average")))
    job = methods(changed(samples=3)).shards[0].with_arms(ARMS[:2])
    rows, _ = Responder(job, {}, Work(Inputs(results), results), Backend, {}).respond()
    assert len(requests) == 2 * 6 and rows.height == job.generations == 3 * len(requests)
    assert ((rows["response"] == "new") == (rows["seed"] == 2)).all()
    assert rows.filter(seed=0)["response"].to_list() != rows.filter(seed=1)["response"].to_list()


def test_a_checkpoint_that_was_saved_again_is_a_new_arm_and_stops_a_job_that_knew_the_old(results):
    job = methods(changed()).shards[0]
    shutil.copytree("run-a/checkpoint-20", "run-a/checkpoint-100", dirs_exist_ok=True)
    save_tiny_adapter("run-a/checkpoint-20", "a", seed=1)
    assert stored(changed()).count(False) == 6 * 2
    work = Work(Inputs(results), results)
    with connection(job, work) as backend, pytest.raises(InputError, match="checkpoint-20 has changed"):
        backend()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"temperature": 0}, "samples: .* set a `temperature`"),
        ({"samples": 1}, "combine: `any` needs several"),
        ({"held_out": 0.5}, "held_out: several models"),
        ({"search": "halving"}, "search: halving needs `held_out`"),
        ({"model": []}, "model: give a model's name"),
        ({"model": ["a", "c"]}, "model: 'c' is not among"),
        ({"arms": {"x": {"model": "b"}}}, "arms.x.model: .* on each"),
        ({"arms": {"x": {"neurons": 0.01}}}, "arms.x: `neurons` takes only one"),
        ({"arms": {"x": {"vector": "probe", "blocks": "scan"}}}, "arms.x.blocks: a scan chooses"),
        ({"arms": {"x": {"translate": "both"}}}, "arms.x.translate: under crosslingual-en"),
        ({"arms": {"x": {"adapters": "run/step-*"}}}, "arms.x.adapters: no folder matches"),
        ({"arms": {"x": {"adapters": "run-*"}}}, "arms.x.adapters: run-a has no adapter_config.json"),
    ],
)
def test_what_cannot_be_run_is_refused_by_name(made, monkeypatch, settings, message):
    monkeypatch.chdir(made)
    with pytest.raises(InputError, match=f"^methods.{message}"):
        changed(**settings)
