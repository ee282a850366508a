"""Jobs side by side on one machine. They are real processes, and nvidia-smi is a stand-in."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack

import pytest

JOB = """
import json, os, sys
from langspan.models import gpus
gpus.take_gpus(*map(int, sys.argv[1:]))
devices = os.environ.get("CUDA_VISIBLE_DEVICES")
print(json.dumps([devices, gpus.gpu_share(), gpus.compile_caches()]), flush=True)
sys.stdin.read()
"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Starts a job on a machine with four GPUs. Returns it, its GPUs, its share of them and its caches."""
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\nprintf '0\\n1\\n2\\n3\\n'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    with ExitStack() as running:

        def start(jobs, gpus=1):
            command = [sys.executable, "-c", JOB, str(jobs), str(gpus)]
            job = running.enter_context(
                subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            )
            return job, *json.loads(job.stdout.readline())

        yield start


def test_four_jobs_have_a_gpu_and_a_cache_each_and_the_next_takes_a_killed_ones(start, tmp_path):
    jobs, devices, shares, caches = zip(*(start(4) for _ in range(4)), strict=True)
    assert devices == ("0", "1", "2", "3") and set(shares) == {1}
    folders = [folder for own in caches for folder in own.values()]
    assert len(set(folders)) == len(folders) and all(folder.startswith(str(tmp_path)) for folder in folders)
    jobs[2].kill()
    jobs[2].wait()
    assert start(4)[1:] == ("2", 1, caches[2])


@pytest.mark.parametrize(
    ("visible", "jobs", "gpus", "expected"),
    [
        ("5,7", 3, 1, [("5", 0.5), ("7", 1), ("5", 0.5)]),
        ("0,1,2,3", 2, 2, [("0,1", 1), ("2,3", 1)]),
        ("0,1", 1, 1, [("0,1", 1)]),
        ("", 2, 1, [("", 1)]),
    ],
    ids=["too few", "two for each", "one job", "none"],
)
def test_jobs_share_only_what_they_must_of_the_users_gpus(start, monkeypatch, visible, jobs, gpus, expected):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert [start(jobs, gpus)[1:3] for _ in expected] == expected
