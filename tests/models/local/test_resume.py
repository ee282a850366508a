"""A job that is killed, fills the disk or runs out of memory ends with the result of an unbroken one."""

import errno
import hashlib
import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import torch

import langspan
from langspan.data.generation import Decoding, Request
from langspan.errors import InputError
from langspan.models.core import sampling, session
from langspan.models.engines.fast import decode
from langspan.models.engines.fast import engine as fast
from langspan.storage import Arrays, versions, write_arrays
from langspan.storage.progress import Progress
from references import backend, generate, random_edit, random_shift

PROMPTS = [f"Addiere {i} und {7 * i}." for i in range(60)]
REQUESTS = [Request(prompt, seed=i) for i, prompt in enumerate(PROMPTS)]
SAMPLED = Decoding(24, temperature=0.8)
JOB = """
import json, sys, langspan

model = langspan.Model(sys.argv[1], dtype="bfloat16", batch_tokens=256)._session
model.dump_activations({"de": json.loads(sys.argv[2])}, {"de": "de.safetensors"}, "progress", {})
"""


def saved(folder):
    return {file.name: file.stat().st_mtime_ns for file in folder.glob("progress/**/from-*.safetensors")}


def killed_halfway(checkpoint, folder):
    command = [sys.executable, "-c", JOB, checkpoint, json.dumps(PROMPTS)]
    threads = {"OMP_NUM_THREADS": str(torch.get_num_threads()), "HF_HUB_OFFLINE": "1"}
    with subprocess.Popen(command, cwd=folder, env=os.environ | threads) as job:
        while len(saved(folder)) < 2 and job.poll() is None:
            time.sleep(0.01)
        job.kill()
    assert job.returncode == -signal.SIGKILL
    return saved(folder)


def test_a_killed_dump_resumes(checkpoint, tiny_model, tmp_path):
    before, path = killed_halfway(checkpoint("qwen2"), tmp_path), tmp_path / "de.safetensors"
    assert not path.exists()
    model = tiny_model(dtype="bfloat16", batch_tokens=256)
    backend(model).dump_activations({"de": PROMPTS}, {"de": path}, tmp_path / "progress", {})
    assert before.items() < saved(tmp_path).items()
    backend(model).dump_activations({"de": PROMPTS}, {"de": tmp_path / "whole"}, tmp_path / "other", {})
    np.testing.assert_equal(dict(Arrays(path)), dict(Arrays(tmp_path / "whole")))


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_stopped_generation_goes_on_from_the_tokens_so_far(tiny_model, tmp_path, monkeypatch, dtype):
    """The second call is asked only for what the first did not yield, as a store of responses would."""
    monkeypatch.setattr(session, "SAVE_SECONDS", 0)
    model, drawn, real = tiny_model(engine="fast", dtype=dtype, batch_tokens=700), [], sampling.next_tokens
    requests, arms = REQUESTS[:16], {"baseline": {1: random_shift(64, 0, "decode")}}

    def stop_once(logits, *rest):
        if len(drawn) == 36 and not stopped:
            stopped.append(sum(drawn))
            raise KeyboardInterrupt
        drawn.append(len(logits))
        return real(logits, *rest)

    found, stopped = {}, []
    monkeypatch.setattr(sampling, "next_tokens", stop_once)
    with pytest.raises(KeyboardInterrupt):
        for finished in backend(model).generate(requests, arms, SAMPLED, tmp_path):
            found.update(finished)
    missing = [i for i in range(len(requests)) if i not in found]
    assert found and stopped[0] > sum(len(r.token_ids) + 1 for r in found.values())  # some were under way
    found.update(
        zip(missing, generate(model, [requests[i] for i in missing], arms, SAMPLED, tmp_path), strict=True)
    )
    assert sum(drawn) == sum(len(r.token_ids) + (not r.truncated) for r in found.values())  # none twice
    if dtype == "float32":
        assert found == dict(enumerate(generate(model, requests, arms, SAMPLED, None)))


@pytest.mark.parametrize("failing", [1, 2, 3, 6, 7])
def test_a_full_disk_leaves_nothing_that_looks_finished(tiny_model, tmp_path, monkeypatch, failing):
    model, path, writes = tiny_model(batch_tokens=256), tmp_path / "de.safetensors", []

    def sync(_):
        writes.append(None)
        if len(writes) == failing:  # the budget, a piece, or the dump itself
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", sync)
    with pytest.raises(InputError, match="cannot be written: No space"):
        backend(model).dump_activations({"de": PROMPTS[:3]}, {"de": path}, tmp_path / "progress", {})
    assert [file.name for file in tmp_path.iterdir()] == ["progress"]
    backend(model).dump_activations({"de": PROMPTS[:3]}, {"de": path}, tmp_path / "progress", {})
    np.testing.assert_array_equal(Arrays(path)["last/2"], model.activations(PROMPTS[:3])[:, 2])


@pytest.mark.parametrize("change", ["decoding", "seed", "prompt", "edit", "model"])
def test_progress_under_other_settings_is_never_reused(tiny_model, tmp_path, change):
    def run(folder, change=None):
        request = Request("Zwei" if change == "prompt" else "Eins", "arm", seed=int(change == "seed"))
        arms = {"arm": {1: random_edit(64, 0, 0.8 if change == "edit" else 0.1)}}
        decoding = Decoding(12, temperature=2.0 if change == "decoding" else 0.8)
        return generate(
            tiny_model("qwen3" if change == "model" else "qwen2"), [request], arms, decoding, folder
        )

    first = run(tmp_path)
    assert run(tmp_path, change) == run(None, change) != first


def sha256(value):
    return hashlib.sha256(repr(value).encode()).hexdigest()


def as_released(folder):
    """What the first release knew a model's progress by: in float32, on the CPU and the fast engine."""
    files = [(file.name, file.stat()) for file in (folder / "config.json", folder / "model.safetensors")]
    return {
        "path": str(folder),
        "revision": None,
        "commit": None,
        "files": [(name, status.st_size, status.st_mtime_ns) for name, status in files],
        "dtype": "torch.float32",
        "device": torch.get_num_threads(),
        "batch_tokens": None,
        "engine": "fast",
        "versions": versions(),
    }


@pytest.mark.parametrize("change", [None, "dtype", "engine", "device"])
def test_a_releases_progress_is_continued_only_as_it_was_begun(checkpoint, tmp_path, monkeypatch, change):
    stored = as_released(checkpoint("qwen2"))
    if change == "device":
        monkeypatch.setattr(torch, "get_num_threads", lambda: stored["device"] + 1)
    options = {"dtype": {"dtype": "bfloat16"}, "engine": {"engine": "plain"}}.get(change, {})
    model = langspan.Model(checkpoint("qwen2"), device="cpu", **options)
    tokenizer = backend(model).tokenizer
    prompt, unedited = sha256(tuple(tokenizer.encode("Eins"))), sha256((("",) * 4,) * 2)

    responses = Progress(tmp_path / "responses", [stored, vars(SAMPLED), sorted(tokenizer.end_tokens), None])
    responses.save("tokens", {f"{prompt[:24]} {unedited[:24]} 0": [[70, 71, 72], False]})
    (response,) = generate(model, [Request("Eins")], {}, SAMPLED, tmp_path / "responses")
    assert (response.token_ids[:3] == (70, 71, 72)) is (change is None)

    pieces = Progress(tmp_path / "de", {"model": stored, "prompts": prompt, "positions": ["last"]})
    write_arrays({"last/0": np.ones((1, 64), np.float32)}, pieces.folder / "from-0.safetensors", {})
    backend(model).dump_activations({"de": ["Eins"]}, {"de": tmp_path / "dump"}, tmp_path, {})
    assert (Arrays(tmp_path / "dump")["last/0"] == 1).all() == (change is None)


def test_running_out_of_memory_shrinks_the_batch_and_goes_on(tiny_model, monkeypatch, caplog):
    model, real, steps = tiny_model(engine="fast", batch_tokens=4096), decode.DecodeStep.logits, []
    expected = generate(model, REQUESTS[:20], {}, SAMPLED, None)

    def small_memory(step):
        steps.append(None)
        if len(steps) in (5, 9):
            raise torch.OutOfMemoryError("CUDA out of memory")
        return real(step)

    monkeypatch.setattr(decode.DecodeStep, "logits", small_memory)
    assert generate(model, REQUESTS[:20], {}, SAMPLED, None) == expected
    assert "going on with 1024" in caplog.text


def test_a_dump_that_runs_out_of_memory_keeps_its_smaller_batches(tiny_model, tmp_path, monkeypatch):
    model, real, budgets = tiny_model(batch_tokens=1024), fast.FastEngine.activations, []
    expected = model.activations(PROMPTS)[:, 2]

    def small_memory(engine, prompts, picks, budget):
        budgets.append(budget)
        if len(budgets) in (2, 4):
            raise torch.OutOfMemoryError("CUDA out of memory") if len(budgets) == 2 else KeyboardInterrupt
        return real(engine, prompts, picks, budget)

    monkeypatch.setattr(fast.FastEngine, "activations", small_memory)
    job = {"de": PROMPTS}, {"de": tmp_path / "dump"}, tmp_path / "progress", {}
    with pytest.raises(KeyboardInterrupt):
        backend(model).dump_activations(*job)
    backend(model).dump_activations(*job)
    assert budgets[:2] == [1024, 1024] and set(budgets[2:]) == {512}
    np.testing.assert_allclose(Arrays(tmp_path / "dump")["last/2"], expected, rtol=1e-4, atol=1e-4)
