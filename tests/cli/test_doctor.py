"""`langspan doctor` on tiny models. `srun` is a stand-in that notes its arguments."""

import os
import re

import pytest
import torch
import typer
import yaml
from typer.testing import CliRunner

from langspan.cli.doctor import doctor as command
from langspan.cluster.slurm import Site
from langspan.config import read_config
from langspan.errors import InputError
from langspan.models.engines.fast import decode
from models.server.mock_chat import chat_server
from models.vllm.stand_in import stand_in_environment
from tiny import save_tiny_model


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    folder = tmp_path_factory.mktemp("doctor")
    models = {
        "wide": {"path": str(save_tiny_model(folder / "wide", "qwen3", head_dim=128)), "dtype": "bfloat16"},
        "capped": {"path": str(save_tiny_model(folder / "capped", "gemma2", layers=2))},
    }
    (folder / "study.yaml").write_text(yaml.safe_dump({"study": "s", "models": models}, sort_keys=False))
    return str(folder / "study.yaml")


def doctor(config, *arguments):
    app = typer.Typer()
    app.command()(command)
    return CliRunner().invoke(app, ["--configfile", config, *arguments], catch_exceptions=False)


def test_it_checks_each_model_and_ends_with_a_line_that_site_yaml_takes(config):
    result = doctor(config)
    assert result.exit_code == 0
    assert re.search(r"ok: wide, 4 heads of width 128: .*float32 and bfloat16", result.stdout)
    assert "ok: capped, takes the plain engine: it soft-caps" in result.stdout
    assert Site(**yaml.safe_load(result.stdout.splitlines()[-1])).throughput != Site().throughput


def test_a_fault_that_only_a_batch_of_several_arms_shows_is_found(config, monkeypatch):
    real = decode._edits_at
    monkeypatch.setattr(
        decode, "_edits_at", lambda block, arms, *rest: real(block, arms, *rest) if len(arms) == 1 else []
    )
    result = doctor(config)
    assert result.exit_code == 1 and "FAULT: wide" in result.stdout


def test_a_chat_api_is_asked_for_its_model_and_a_refusal_is_a_fault(tmp_path):
    with chat_server() as api:
        server = {"kind": "chat", "url": api.url, "model": "alias"}
        (config := tmp_path / "study.yaml").write_text(
            yaml.safe_dump({"study": "s", "models": {"remote": {"server": server}}})
        )
        answered = doctor(str(config))
        api.meddle = lambda *_: 401
        refused = doctor(str(config))
    assert answered.exit_code == 0 and re.search(r"ok: remote.*its-name", answered.stdout)
    assert refused.exit_code == 1 and re.search(r"FAULT: remote.*401", refused.stdout)


def test_it_stops_where_a_gpu_was_asked_for_and_there_is_none(config, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InputError, match=r"finds no GPU\. NVIDIA driver"):
        doctor(config, "--device", "cuda")


@pytest.mark.parametrize(
    ("site", "gpu"),
    [
        ("", "--gpus=a100:1"),
        ("gpu_request: gres", "--gres=gpu:a100:1"),
        ("gpu_model: a-1", "--gpus-per-node=a-1:1"),
    ],
)
def test_the_profile_sends_it_to_a_gpu_node_of_the_site(config, tmp_path, monkeypatch, site, gpu):
    (tmp_path / "site.yaml").write_text(f"account: mine\ngpu_partition: fast\n{site}")
    (tmp_path / "srun").write_text('#!/bin/sh\nprintf "%s\\n" "$@" > "$0.arguments"\nexit 1\n')
    (tmp_path / "srun").chmod(0o755)
    monkeypatch.setenv("LANGSPAN_SITE", str(tmp_path / "site.yaml"))
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.chdir(tmp_path)
    assert doctor(config, "--profile", "slurm").exit_code == 1
    arguments = (tmp_path / "srun.arguments").read_text().splitlines()
    assert {"--account=mine", "--partition=fast", "--time=30"} < set(arguments)
    assert [word for word in arguments if word.startswith("--g")] == [gpu]
    assert arguments[-3:] == ["doctor", f"--configfile={config}", "--device=cuda"]


@pytest.mark.parametrize(
    "uses", [{"compute": {"engine": "vllm"}}, {"conditions": {"runs": {"r": {"server": {}}}}}]
)
def test_a_vllm_that_dies_at_its_start_is_a_fault(config, tmp_path, monkeypatch, uses):
    dies = "echo no nvcc; exit 1"
    monkeypatch.setenv(
        "LANGSPAN_VLLM", str(stand_in_environment(tmp_path / "env", f"#!/bin/sh\n{dies}", dies))
    )
    wide = read_config(config)["models"]["wide"]
    (tmp_path / "study.yaml").write_text(yaml.safe_dump({"study": "s", "models": {"wide": wide}} | uses))
    result = doctor(str(tmp_path / "study.yaml"))
    assert result.exit_code == 1 and re.search(r"FAULT: .*last words were:\nno nvcc", result.stdout)
