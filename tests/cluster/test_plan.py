import json
from pathlib import Path

import pytest
from huggingface_hub import constants
from typer.testing import CliRunner

from langspan.bookkeeping.planned import PlannedInputs
from langspan.cli import app
from langspan.cluster.costs import Throughput
from langspan.cluster.plan import describe, make_plan
from langspan.config import load_study, read_config
from langspan.models.options import ModelOptions
from langspan.models.tokenizer import ChatTokenizer
from langspan.stages.responses import shard_requests
from workflow.tiny_study import shards, tiny_config


@pytest.fixture(autouse=True)
def nothing_fetched(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


def requests_of(study, shard):
    inputs = PlannedInputs(study, Path("results", study.study))
    return [asked.request for asked in shard_requests(shard, inputs)]


def test_the_papers_plan_needs_no_files_and_says_what_it_assumed():
    plan = make_plan(load_study({"preset": "paper"}), Throughput())
    generations = {job.stage: 0 for job in plan.jobs}
    for job in plan.jobs:
        generations[job.stage] += job.generations
    assert generations["grid"] == 38 * 11 * 250
    assert generations["run qwen2.5"] == 7 * 9 * 250
    assert generations["run glm-z1"] == (9 + 5) * 9 * 250
    stored = 11 * (7500 + 250) * (2 * 28 * 3584 + 36 * 4096 + 40 * 4096) * 2
    assert plan.disk["activations"] == (stored, 2 * stored)
    text = describe(plan)
    assert "not checked against the context" in text and "Every prompt fits" not in text
    assert "8,000 prompt and 650 new tokens a second" in text


def test_gpu_hours_follow_the_stated_throughput():
    study = load_study({"preset": "paper"})
    plan = make_plan(study, Throughput(prefill=1e30, decode=1000))
    grid = [job.gpu_hours for job in plan.jobs if job.stage == "grid"]
    assert sum(grid) == pytest.approx(38 * 11 * 250 * 512 / 1000 / 3600)


def test_counted_tokens_are_those_of_the_jobs_own_requests(tmp_path):
    study = load_study(read_config(tiny_config(tmp_path, ("qwen2", "glm4"))))
    plan = make_plan(study, Throughput())
    tokenizer = ChatTokenizer(ModelOptions(study.models["qwen2"].path))
    for job, shard in zip([job for job in plan.jobs if job.generations], shards(study), strict=True):
        lengths = [len(tokenizer.encode(request.prompt)) for request in requests_of(study, shard)]
        assert (job.generations, job.prompt_tokens, job.counted) == (len(lengths), sum(lengths), True)
    one_position = 3 * (12 + 6) * 4 * 64 * 2
    assert plan.disk["activations"] == (3 * one_position,) * 2  # GLM's template opens <think>
    assert describe(plan).endswith("Every prompt fits its model's context.")


def test_exactly_the_prompts_that_a_job_would_refuse_are_named(tmp_path):
    config = tiny_config(tmp_path, conditions={"examples": 0})
    study = load_study(read_config(config))
    model = tmp_path / "models" / "qwen2"
    tokenizer = ChatTokenizer(ModelOptions(model))
    lengths = {r.label: len(tokenizer.encode(r.prompt)) for r in requests_of(study, shards(study)[0])}
    *_, second, longest = sorted(lengths, key=lengths.get)
    assert lengths[second] < lengths[longest]
    context = lengths[second] + study.grid.max_new_tokens  # the second longest fits exactly
    settings = json.loads((model / "config.json").read_text()) | {"max_position_embeddings": context}
    (model / "config.json").write_text(json.dumps(settings))

    result = CliRunner().invoke(app, ["plan", "--configfile", str(config)])
    assert result.exit_code == 1
    named = [line.strip() for line in result.stdout.splitlines() if ", problem " in line]
    problem = longest.rpartition(" ")[2]
    assert named == [f"qwen2, grid, de, problem {problem}: {lengths[longest]} tokens + 6 new > {context}"]


def test_the_command_plans_a_preset_and_writes_nothing(tmp_path):
    result = CliRunner().invoke(app, ["plan", "--preset", "paper"])
    assert result.exit_code == 0 and "104,500" in result.stdout
    assert not list(tmp_path.iterdir())
