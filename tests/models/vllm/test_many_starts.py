"""Each test starts a vLLM of its own: for an architecture, an adapter, compilation or several workers."""

import json
import shutil

import numpy as np
import pytest
import yaml

import langspan
from langspan.cluster.slurm import Site
from langspan.errors import InputError
from langspan.models.engines.vllm import slots
from models.vllm.inside_vllm import PROMPTS, arms, assert_as_in_transformers, save_model, vllm_session
from tiny import save_tiny_adapter
from workflow.tiny_study import offline, snakemake, tiny_config

pytestmark = [pytest.mark.many_starts, pytest.mark.usefixtures("vllm")]


@pytest.mark.parametrize("family", sorted(slots.OUTPUTS.keys() - {"qwen2", "qwen3"}))  # those are below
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


def test_a_wrong_guess_at_a_blocks_output_is_refused(tmp_path, monkeypatch):
    monkeypatch.setitem(slots.OUTPUTS, "qwen2", "first")
    with (
        vllm_session(save_model(tmp_path), dtype="bfloat16") as session,
        pytest.raises(InputError, match=r"for an edit in \w+, its logits differ"),
    ):
        session.start(list(arms().values()))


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


def test_a_study_goes_on_in_vllm_over_two_workers_and_says_so(tmp_path):
    """Its baseline and first cell stay those of the fast engine. `doctor` then starts the same engine."""
    cells = ["mean_svd-projection-r1-d1", "mean_svd-projection-r2-d1"]
    models = {"m": {"path": str(save_model(tmp_path / "model")), "gpus": 2}}
    config = json.loads(tiny_config(tmp_path, conditions={"runs": None}, grid={"examples": 0}).read_text())
    config |= {"models": models}
    rows = "results/tiny/responses/grid/de-0.parquet"
    for count, engine in ((1, "auto"), (2, "vllm")):
        config["grid"]["cells"], config["compute"] = cells[:count], {"engine": engine, "layer_jobs": 1}
        (tmp_path / "study.yaml").write_text(json.dumps(config))
        snakemake(tmp_path, rows, "--configfile", "study.yaml", "--cores", "1")
    said = offline(tmp_path, "-m", "langspan", "compare", rows, "--baseline", "baseline").stdout
    assert f"fast in float32 (baseline, {cells[0]}); vllm in float32 ({cells[1]})" in said
    said = offline(tmp_path, "-m", "langspan", "doctor", "--configfile", "study.yaml").stdout
    assert "its edits agree with transformers' to 0.0%" in said
    assert Site(**yaml.safe_load(said.partition("7.6B model:")[2].splitlines()[1])).throughput.start != 180
