"""A study whose one model is a chat API: a mock on loopback, with no weights and no `fit` corpus."""

import json
import re
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import pytest

from langspan.bookkeeping.planned import PlannedInputs
from langspan.bookkeeping.upkeep import _store_responses
from langspan.cluster.costs import Throughput
from langspan.cluster.plan import Plan
from langspan.cluster.plan.text import describe
from langspan.config import load_study
from langspan.errors import InputError
from langspan.methods.experiment import methods
from langspan.models.servers.chat import chat_record
from langspan.stages.checks import check_study
from langspan.stages.inputs import Work
from langspan.stages.keys import response_folder
from langspan.stages.responses import Responder, connection
from langspan.storage import write_rows
from langspan.storage.responses import response_place
from models.server.mock_chat import chat_server
from workflow.tiny_study import jobs_in, snakemake
from workflow.warm_jobs import warm_jobs

KEY = "sk-never-stored"
ROWS = "results/chat/responses/conditions/remote-seed0-0.parquet"


def config_for(url="http://127.0.0.1:1/v1", **model):
    server = {"kind": "chat", "url": url, "model": "its-name", "api_key_variable": "KEY", "retries": 0}
    return {
        "study": "chat",
        "languages": ["de", "en"],
        "corpora": {"eval": {"source": "demo-eval"}},
        "models": {"remote": {"server": server} | model},
        "conditions": {"examples": 1, "runs": {"remote": {"conditions": ["switch"]}}},
        "methods": {"languages": ["de"], "examples": 0, "arms": {"told": {"system": "In {language_name}."}}},
        "statistics": {"replicates": 200},
    }


def answer(body):
    told = body["messages"][0] == {"role": "system", "content": "In German."}
    return {"content": "Wir rechnen alles zusammen. Die Antwort ist 7." if told else "The answer is 7."}


def respond(shard, inputs, server):
    with TemporaryDirectory() as progress:
        work = Work(inputs, Path(progress), {"server": server})
        with connection(shard, work) as backend:
            return Responder(shard, {}, work, backend, {}).respond()


def test_methods_and_conditions_run_and_follow_what_the_server_serves(tmp_path, monkeypatch):
    def run(*arguments):
        return snakemake(
            tmp_path,
            *arguments,
            "--configfile",
            "s.yaml",
            "--cores",
            "1",
            env=warm_jobs(model=False) | {"KEY": KEY},
        ).stdout

    with chat_server(answer) as api:
        (tmp_path / "s.yaml").write_text(json.dumps(config_for(api.url)))
        run("methods", "results/chat/conditions/report.html")
        results = tmp_path / "results" / "chat"
        scores = pl.read_parquet(results / "scores" / "methods" / "robust.parquet")
        assert dict(scores.group_by("condition").agg(pl.mean("faithful")).rows()) == {
            "baseline": 0,
            "told": 1,
        }
        assert re.search("remote, seed 0.*switch-en: ", (results / "conditions" / "findings.txt").read_text())
        assert set(api.keys) == {f"Bearer {KEY}"}

        api.listing[0]["root"], api.answer = "/models/second", lambda body: {"content": "Another model."}
        run(ROWS)
        assert set(pl.read_parquet(tmp_path / ROWS)["response"]) == {"Another model."}
    without_server = run(ROWS, "--dry-run")
    assert "had last" in without_server and not jobs_in(without_server)
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and KEY.encode() in file.read_bytes()]
    monkeypatch.chdir(tmp_path)
    plans = [Plan(load_study(config_for()), Throughput(), name) for name in ("conditions", "methods")]
    assert [[job.done for job in plan.jobs] for plan in plans] == [[1], [0]]
    assert "is unknown" in describe(plans[0])


def test_a_chat_api_translates_its_own_response_and_every_step_is_counted(tmp_path, monkeypatch):
    def translating(body):
        asked = body["messages"][-1]["content"]
        return {"content": "Sieben." if "into German" in asked and "\nSeven.\n" in asked else "Seven."}

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KEY", KEY)
    with chat_server(translating) as api:
        study = load_study(config_for(api.url) | {"methods": {"languages": ["de"], "baselines": "all"}})
        server, inputs = study.models["remote"].server, PlannedInputs(study, study.results)
        record = chat_record(server)
        inputs.record = lambda _: record
        settings = methods(study).shards[0]
        rows, _ = respond(settings, inputs, server)
    written = rows.select("condition", "response", pl.col("reasoning_tokens") + pl.col("reply_tokens"))
    assert written.unique(maintain_order=True).rows() == [
        *((name, "Seven.", 5) for name in ("baseline", "instruction_english", "instruction_native")),
        ("translate_response", "Sieben.", 10),
        ("translate_both", "Sieben.", 15),
    ]


@pytest.fixture
def job(tmp_path, monkeypatch):
    """A mock, a function that runs a job against it, and the folder of that job's store."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KEY", KEY)
    with chat_server(answer) as api:
        block = {"languages": ["de"], "examples": 0, "arms": {"back": {"translate": "response"}}}
        study = load_study(config_for(api.url) | {"methods": block})
        server, inputs = study.models["remote"].server, PlannedInputs(study, study.results)
        record, settings = chat_record(server), methods(study).shards[0]
        inputs.record = lambda _: record

        def run():
            del api.bodies[:]
            return respond(settings, inputs, server)

        yield api, run, inputs.results / "store" / response_folder(settings, inputs)


@pytest.mark.parametrize(("reason", "missing"), [("content_filter", "filtered"), ("stop", "null")])
def test_what_is_missing_stays_missing_and_only_a_null_is_asked_again(job, tmp_path, reason, missing):
    api, run, folder = job
    blank = [{"message": {"content": None}, "finish_reason": reason}]
    api.meddle = lambda request, reply: reply.update(choices=blank)
    table, rows = run()
    assert set(table.select("condition", "response", "missing").rows()) == {
        (arm, "", missing) for arm in ("baseline", "back")
    }
    for piece in folder.glob("*.parquet"):  # a store that is lost comes back from the outputs
        piece.unlink()
    write_rows(table, tmp_path / "rows.parquet", {"rule": "test"})
    place = response_place(rows[0]["folder"], rows)
    _store_responses(tmp_path / "rows.parquet", place, folder.parents[1])
    api.meddle = lambda *_: None
    again, _ = run()
    if missing == "filtered":
        assert again.equals(table) and not api.bodies
    else:
        assert "missing" not in again.columns and set(again["response"]) == {"The answer is 7."}


def test_what_an_earlier_release_stored_is_read_by_todays_rules(job):
    api, run, folder = job
    api.answer = lambda body: {"content": "Hm.</think>7"}
    table, rows = run()
    empty, silent, cut = table.with_row_index().filter(condition="baseline")["index"][:3]
    rows[empty] |= {"response": "", "reasoning_tokens": 0, "reply_tokens": 0}
    rows[silent] |= {"response": "", "reasoning_tokens": 0, "reply_tokens": 1}
    rows[cut] |= {"response": "So 7. But", "truncated": True, "reasoning_tokens": 0, "reply_tokens": 9}
    for piece in folder.glob("*.parquet"):
        piece.unlink()
    write_rows(pl.DataFrame(rows).drop("missing"), folder / "1-old.parquet", {"rule": "store"})
    table, _ = run()
    assert len(api.bodies) == 1
    assert table[[empty, silent, cut]].select("response", "reasoning_open", "reply_tokens").rows() == [
        ("Hm.</think>7", False, None),
        ("", False, 1),
        ("So 7. But", True, 0),
    ]


def test_the_configs_merge_leaves_extra_body_as_it_is():
    config, extra = config_for(), {"top_p": None, "seed": None, "provider": {"model": None}}
    config["models"]["remote"]["server"]["extra_body"] = extra
    assert load_study(config).models["remote"].server.extra_body == extra


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (config_for(path="a/b"), "models.remote.path: a chat API has none"),
        (config_for(thinking=True), "server.extra_body"),
        (config_for(server={"url": "http://127.0.0.1:1"}), "server.kind: must be chat"),
        ({"models": {"remote": {}}}, "models.remote.path: this setting is required"),
        ({"grid": {"model": "remote"}}, "grid.model: 'remote' is a chat API"),
        ({"methods": {"arms": {"a": {"edits": "a.safetensors"}}}}, "methods.arms.a: 'remote' is a chat API"),
        ({}, "Its targets are `conditions` and `methods`"),
    ],
)
def test_what_needs_weights_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        check_study(load_study(config_for() | changes), {"all"})
