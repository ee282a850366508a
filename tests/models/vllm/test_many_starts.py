"""Each test starts a vLLM of its own: for an architecture, an adapter, compilation or several workers."""

import json
import shutil

import numpy as np
import pytest
import yaml

import langspan
from langspan.cluster.slurm import Site
from langspan.data.generation import Request
from langspan.errors import InputError
from langspan.models.engines.vllm import session as engine
from langspan.models.engines.vllm.environment import VARIABLE
from models.vllm.inside_vllm import (
    PROMPTS,
    answers,
    arms,
    assert_as_in_transformers,
    on_second_runner,
    save_model,
    vllm_session,
)
from tiny import save_tiny_adapter
from workflow.tiny_study import SAMPLED, offline, snakemake, tiny_config

pytestmark = [pytest.mark.many_starts, pytest.mark.usefixtures("vllm")]


# Between them: a block's output as one tensor, as the first of a pair and as a pair's sum, and a model that
# vLLM takes from transformers. qwen2 and qwen3 are below.
FAMILIES = [
    "cohere",
    "gemma3_text",
    "glm4",
    "granite",
    "granitemoehybrid",
    "llama",
    "mistral",
    "olmo2",
    "qwen3_moe",
]


@pytest.mark.parametrize("family", FAMILIES)
def test_architecture(tmp_path, family):
    with vllm_session(save_model(tmp_path, family)) as session:
        assert_as_in_transformers(session, arms())


def test_compiled(tmp_path):
    """The second start may take the graph from vLLM's cache, and the third must not: it has more hooks."""
    folder = save_model(tmp_path)
    fewer = {name: arms()[name] for name in ("baseline", "vector")}
    for swept in (fewer, fewer, arms()):
        with vllm_session(folder, enforce_eager=False, max_num_batched_tokens=256) as session:
            assert_as_in_transformers(session, swept)


def test_tensor_parallel(tmp_path):
    with vllm_session(save_model(tmp_path), gpus=2) as session:
        assert_as_in_transformers(session, arms())


def test_an_adapter_beside_the_weights(tmp_path):
    folder = save_model(tmp_path / "model")
    adapter = save_tiny_adapter(tmp_path / "adapter", folder)
    shutil.copytree(adapter, folder, dirs_exist_ok=True)
    with vllm_session(folder) as session:
        assert_as_in_transformers(session, arms())


def test_adapters_take_turns_and_a_new_or_retrained_one_needs_no_restart(tmp_path, monkeypatch):
    monkeypatch.setattr(engine, "MOST_ADAPTERS", 2)
    folder = save_model(tmp_path / "model")

    def check(seeds):
        """`seeds` has each adapter's, by its name. Each answers as a model that was loaded with it does."""
        folders = [
            save_tiny_adapter(tmp_path / name, folder, seed, r=2 + seed) for name, seed in seeds.items()
        ]
        requests = [Request(PROMPTS[1], "vector", adapter=own and str(own)) for own in (None, *folders)]
        models = [langspan.Model(folder, engine="plain", adapter=own) for own in (None, *folders)]
        expected = [model.generate(PROMPTS[1:2], arms()["vector"], max_new_tokens=12)[0] for model in models]
        assert answers(session, requests, arms()) == expected and len(set(expected)) == len(expected)
        return session._process

    with vllm_session(folder) as session:
        assert check({"a": 0, "b": 1, "c": 2}) is check({"a": 3, "b": 1, "d": 4})


def test_the_proof_finds_the_output_in_bfloat16_and_refuses_blocks_that_have_it_elsewhere(
    tmp_path, monkeypatch
):
    """The second time, whatever the proof asks for, the hooks subtract a pair's second part."""
    with vllm_session(save_model(tmp_path), dtype="bfloat16") as session:
        session.start(list(arms().values()))
        assert session._second == 1
        write_job = engine.write_job
        monkeypatch.setattr(engine, "write_job", lambda job, queue, _, file: write_job(job, queue, -1, file))
        with pytest.raises(InputError, match=r"for an edit of block \d in \w+, its logits differ"):
            session._prove(session._reference([0, 3], []))


def test_the_library(tmp_path):
    folder = save_model(tmp_path, "qwen3")
    model, plain = (
        langspan.Model(folder, engine=e, dtype="float32", batch_tokens=4096) for e in ("vllm", "plain")
    )
    assert model.engine == "vllm"
    np.testing.assert_allclose(model.activations(PROMPTS), plain.activations(PROMPTS), atol=1e-2)
    assert model.generate(PROMPTS, max_new_tokens=12) == plain.generate(PROMPTS, max_new_tokens=12)
    process = model._session._process
    assert model.sweep(PROMPTS, arms(), max_new_tokens=12) == plain.sweep(PROMPTS, arms(), max_new_tokens=12)
    assert model._session._process is process
    model.close()
    assert process._keeper.poll() is not None
    assert model.generate(PROMPTS, max_new_tokens=4) == plain.generate(PROMPTS, max_new_tokens=4)  # restarts


def test_a_study_of_an_architecture_that_we_list_nowhere_ends_on_the_second_runner(tmp_path, monkeypatch):
    monkeypatch.setenv(VARIABLE, str(on_second_runner(tmp_path / "vllm")))
    grid = {"examples": 0, "problems": 2, "max_new_tokens": 4, "cells": ["mean_svd-projection-r2-d1"]}
    runs = {"mistral": SAMPLED | {"conditions": ["switch"], "max_new_tokens": 4}}
    conditions = {"runs": runs, "examples": 0, "problems": 2}
    config = tiny_config(tmp_path, ["mistral"], grid=grid, conditions=conditions, compute={"engine": "vllm"})
    save_model(tmp_path / "models" / "mistral", "mistral")  # with heads that vLLM's kernels take
    snakemake(tmp_path, "all", "--configfile", config, "--cores", "1")
    results = tmp_path / "results" / "tiny"
    assert (results / "report.html").exists()
    logs = [log.read_text() for log in results.glob("logs/**/*.log")]
    assert sum("'runner': 2" in log for log in logs) == sum("Starting vLLM" in log for log in logs) > 1


def test_a_study_goes_on_in_vllm_over_two_workers_and_says_so(tmp_path):
    """Its baseline and first cell stay those of the fast engine. `doctor` then starts the same engine."""
    cells = ["mean_svd-projection-r1-d1", "mean_svd-projection-r2-d1"]
    models = {"m": {"path": str(save_model(tmp_path / "model")), "gpus": 2}}
    config = json.loads(tiny_config(tmp_path, conditions={"runs": None}, grid={"examples": 0}).read_text())
    config |= {"models": models}
    rows = "results/tiny/responses/grid/de-0.parquet"
    for count, name in ((1, "auto"), (2, "vllm")):
        config["grid"]["cells"], config["compute"] = cells[:count], {"engine": name, "layer_jobs": 1}
        (tmp_path / "study.yaml").write_text(json.dumps(config))
        snakemake(tmp_path, rows, "--configfile", "study.yaml", "--cores", "1")
    said = offline(tmp_path, "-m", "langspan", "compare", rows, "--baseline", "baseline").stdout
    assert f"fast in float32 (baseline, {cells[0]}); vllm in float32 ({cells[1]})" in said
    said = offline(tmp_path, "-m", "langspan", "doctor", "--configfile", "study.yaml").stdout
    assert "its edits agree with transformers' to 0.0%" in said
    assert Site(**yaml.safe_load(said.partition("7.6B model:")[2].splitlines()[1])).throughput.start != 180
