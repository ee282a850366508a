"""A job runs on the devices that it asked for, or stops. The driver here is a stand-in `nvidia-smi`."""

from functools import partial

import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM

import langspan
from langspan.models import checkpoints
from langspan.models.core import devices
from langspan.models.opening import open_backend
from langspan.study.server import ServerSettings


@pytest.fixture
def machine(tmp_path, monkeypatch):
    def machine(driver, cuda):
        if driver:
            (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho {driver}\necho {driver}\n")
            (tmp_path / "nvidia-smi").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path))
        monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
        monkeypatch.setattr(torch.version, "cuda", cuda)

    return machine


@pytest.mark.parametrize(
    ("driver", "cuda", "message"),
    [
        (
            "535.104.05",
            "13.0",
            r"driver: 535\.104\.05.*CUDA 13\.0, which needs driver 580.*needs a CUDA 12 build",
        ),
        ("580.65", None, "for the CPU only.*needs a CUDA 13 build"),
        ("580.65", "13.0", "CUDA_VISIBLE_DEVICES"),
        ("470.1", "12.6", "must be 525 or newer"),
        (None, "13.0", "none found by nvidia-smi.*needs driver 580"),
    ],
)
def test_a_missing_gpu_stops_the_job_and_names_the_driver_and_the_build(
    checkpoint, machine, driver, cuda, message
):
    machine(driver, cuda)
    with pytest.raises(langspan.InputError, match=message):
        langspan.Model(checkpoint("qwen2"), device="cuda")


@pytest.mark.parametrize(
    ("driver", "device", "warns"), [("535.1", None, True), ("535.1", "cpu", False), (None, None, False)]
)
def test_an_unusable_gpu_is_reported_when_no_device_was_named(machine, caplog, driver, device, warns):
    machine(driver, "13.0")
    assert devices.resolve(device, None) == ("cpu", torch.float32)
    assert ("runs on the CPU" in caplog.text) == warns


def test_a_job_that_starts_a_server_stops_too(checkpoint, machine):
    """vLLM has a torch of its own, so tests/models/vllm has its checks."""
    machine("535.1", "13.0")
    record = checkpoints.fetch(str(checkpoint("qwen2")))
    with pytest.raises(langspan.InputError, match="needs driver 580"):
        open_backend(record, device="cuda", server=ServerSettings(kind="transformers"))


def test_a_model_is_spread_only_over_as_many_gpus_as_it_asks_for(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    asked = [(None, 1), (None, 2), ("cuda", 2), ("cpu", 2)]
    assert [devices.resolve(device, None, gpus)[0] for device, gpus in asked] == [
        "cuda",
        "auto",
        "auto",
        "cpu",
    ]
    with pytest.raises(langspan.InputError, match="on 4 GPUs, and PyTorch finds 2"):
        devices.resolve(None, None, 4)


def test_a_spread_model_has_the_activations_of_a_whole_one(checkpoint, tmp_path, monkeypatch, caplog):
    """accelerate deals blocks out to the CPU and the disk as it does to two GPUs."""
    folder, prompts = checkpoint("qwen2"), ["Addiere 4 und 5.", "What is half of twelve and thirty?"]
    whole = langspan.Model(folder, device="cpu", engine="plain").activations(prompts)
    room = (folder / "model.safetensors").stat().st_size * 3 // 4
    load = partial(AutoModelForCausalLM.from_pretrained, max_memory={"cpu": room}, offload_folder=tmp_path)
    monkeypatch.setattr(AutoModelForCausalLM, "from_pretrained", load)
    spread = langspan.Model(folder, device="auto", dtype="float32")
    blocks = spread._session.network.model.layers
    assert {block.mlp.up_proj.weight.device.type for block in blocks} == {"cpu", "meta"}
    assert "plain, slower path: it is spread over several devices" in caplog.text
    np.testing.assert_allclose(spread.activations(prompts), whole, rtol=1e-4, atol=1e-4)
