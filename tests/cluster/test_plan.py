import json
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import constants
from typer.testing import CliRunner

from langspan.bookkeeping.planned import PlannedInputs
from langspan.cli import app
from langspan.cluster.costs import PROBLEM_TOKENS, Throughput
from langspan.cluster.plan import CpuThroughput, Plan
from langspan.cluster.plan.text import describe, describe_gain, describe_inputs, disk
from langspan.config import load_study, read_config
from langspan.models.options import ModelOptions
from langspan.models.tokenizer import ChatTokenizer
from langspan.stages.responses import shard_requests
from langspan.statistics.inference import Changes
from langspan.statistics.power import smallest_gain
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
    plan = Plan(load_study({"preset": "paper"}), Throughput())
    generations = {job.stage: 0 for job in plan.jobs}
    for job in plan.jobs:
        generations[job.stage] += job.generations
    assert generations["grid"] == 38 * 11 * 250
    assert generations["run qwen2.5"] == 7 * 9 * 250
    assert generations["run glm-z1"] == (9 + 5) * 9 * 250
    stored = 11 * (7500 + 250) * (2 * 28 * 3584 + 36 * 4096 + 40 * 4096) * 2
    assert disk(plan)["activations"] == stored
    assert not {"controls", "search"} & set(generations)
    text = describe(plan)
    assert "not checked against the context" in text and "Every prompt fits" not in text
    assert "8,000 prompt and 650 new tokens a second" in text


def test_gpu_hours_follow_the_stated_throughput():
    study = load_study({"preset": "paper"})
    plan = Plan(study, Throughput(prefill=1e30, decode=1000))
    grid = [plan.hours(job) for job in plan.jobs if job.stage == "grid"]
    assert sum(grid) == pytest.approx(38 * 11 * 250 * 512 / 1000 / 3600)


def test_counted_tokens_are_those_of_the_jobs_own_requests(tmp_path):
    study = load_study(read_config(tiny_config(tmp_path, ("qwen2", "glm4"))))
    plan = Plan(study, Throughput(), "extended")
    tokenizer = ChatTokenizer(ModelOptions(study.models["qwen2"].path))
    for job, shard in zip([job for job in plan.jobs if job.generations], shards(study), strict=True):
        lengths = [len(tokenizer.encode(request.prompt)) for request in requests_of(study, shard)]
        assert (job.generations, job.prompts.total, job.prompts.counted) == (len(lengths), sum(lengths), True)
    one_position = 3 * (12 + 6) * 4 * 64 * 2
    assert disk(plan)["activations"] == 3 * one_position  # GLM's template opens <think>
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


def planned(*arguments, **settings):
    Path("s.yaml").write_text(json.dumps({"preset": "demo"} | settings))
    return (
        CliRunner().invoke(app, ["plan", "--configfile", "s.yaml", *arguments], catch_exceptions=False).stdout
    )


DEMO = {"preset": "demo"}
ASKING = {"languages": ["de", "es"], "baselines": ["instruction_native"]}


@pytest.mark.parametrize(
    ("target", "generations", "dumps"),
    [([], 2 * 2 * 10, False), (["conditions"], (9 + 2 * 3) * 2 * 3, False), (["representation"], 0, True)],
)
def test_only_the_target_that_is_asked_is_planned(target, generations, dumps):
    text = planned(*target, methods=ASKING)
    assert f"\n0 of {generations} generations" in text and ("  activations" in text) == dumps
    assert ("held-out problems" in text) == (not target)
    assert "corpora.eval.problems" in text and ("corpora.fit.problems" in text) == dumps
    assert ("  | Frage:" in text) == bool(generations)  # worked examples


@pytest.mark.parametrize(
    ("arm", "stage", "languages"),
    [
        ({"vector": "mean_difference", "against": "en", "blocks": [2]}, "activations", 3),
        ({"cells": "all"}, "activations", 11),
        ({"neurons": 0.01}, "neurons", 11),
    ],
)
def test_a_fitted_arm_plans_the_fit_corpus_in_the_languages_that_it_needs(arm, stage, languages):
    plan = Plan(load_study(DEMO | {"methods": ASKING | {"arms": {"mine": arm}}}), Throughput(), "methods")
    fitting = [(job.stage, job.prompts.total) for job in plan.jobs if not job.generations]
    assert fitting == [(stage, languages * 12 * PROBLEM_TOKENS)]
    assert "fit: 12 of 12 problems" in describe_inputs(plan)


def test_the_time_is_that_of_the_device(monkeypatch):
    monkeypatch.setattr("langspan.models.gpus.driver_version", lambda: None)
    assert "CPU core" in planned() and "on GPUs" in planned("--device", "cuda")
    assert "on GPUs" in planned(compute={"device": "cuda"})
    Path("site.yaml").write_text("partition: short")
    monkeypatch.setenv("LANGSPAN_SITE", "site.yaml")
    assert "on GPUs" in planned() and "CPU core" in planned(compute={"device": "cpu"})

    plan = Plan(load_study({"preset": "demo"}), CpuThroughput(prefill=1e30, decode=8))
    seconds = sum(job.cost.decode_tokens for job in plan.jobs) / 8 * 134_515_008 / 7.6e9
    assert sum(map(plan.hours, plan.jobs)) == pytest.approx(seconds / 3600)


def test_a_gain_of_the_planned_size_is_shown_about_four_times_in_five():
    gain = smallest_gain(np.arange(60), 2, 0, 1) / 100
    changes = np.random.default_rng(1).choice([-1, 0, 1], (500, 2, 60), p=[0.05, 0.9 - gain, 0.05 + gain])
    assert 0.72 < (Changes.of(changes, np.ones((2, 60), bool)).p() < 0.05).mean() < 0.92


def test_more_problems_and_samples_show_smaller_gains_and_more_tests_larger_ones():
    def gain(problems=60, samples=1, family=1):
        return smallest_gain(np.arange(problems), 2, samples, family)

    assert gain(problems=240) < gain(samples=4) < gain() < gain(family=10)
    assert smallest_gain(np.arange(500) % 5, 2, 0, 1) is None  # five coins cannot reach p < 0.05


def test_the_gain_counts_a_passages_questions_as_one(downloaded):
    assert "47 held-out problems in 7 clusters" in describe_gain(load_study({"preset": "remedies-xquad"}))


def test_samples_and_models_multiply_the_generations_and_each_arm_is_a_test_if_none_is_held_out():
    models = {name: {"path": f"some/{name}"} for name in "ab"}
    arms = {"toward": {"vector": "mean_difference", "against": "en", "blocks": [2], "strengths": [1]}}
    several = ASKING | {"model": ["a", "b"], "temperature": 1, "arms": arms}
    one, four = (
        Plan(
            load_study(DEMO | {"models": models, "methods": several | {"samples": k}}),
            Throughput(),
            "methods",
        )
        for k in (1, 4)
    )
    assert sum(job.generations for job in four.jobs) == 2 * 3 * 2 * 10 * 4
    assert [job.model for job in four.jobs if job.stage == "activations"] == ["a", "b"]
    assert [job.prompts for job in four.jobs] == [job.prompts for job in one.jobs]
    assert "With 10 problems, 2 languages and 4 tests" in describe_gain(four.study)
