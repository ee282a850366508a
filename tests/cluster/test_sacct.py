"""A cancelled or pre-empted job is retried: the shipped profile and the real plugin, on stand-in commands."""

import json
import os
import subprocess
import sys

import pytest

from langspan.cluster.slurm import SITE_VARIABLE, status_command
from langspan.project import ROOT
from workflow.tiny_study import snakemake

# A job's number picks its line of `fates`. Only the second runs, and it only makes its output.
COMMANDS = {
    "sbatch": 'echo >> queued; n=$(wc -l < queued); [ "$n" -lt 2 ] || touch made; echo $n',
    "sacct": 'case "$*" in *JobIdRaw*) cat fates ;; esac',
    "squeue": "cat controller",
    "scontrol": "echo 'MinJobAge = 300 sec'",
    "sacctmgr": "echo lab",
    "sinfo": "echo 'main*'",
    "scancel": "true",
}
SNAKEFILE = 'rule make:\n    output: "made"\n    shell: "touch made"\n'


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    for name, script in COMMANDS.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)
    (tmp_path / "controller").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", os.pathsep.join([str(tmp_path / "bin"), os.environ["PATH"]]))
    for name in ("LANGSPAN_SACCT", "LANGSPAN_SQUEUE"):
        monkeypatch.setenv(name, "")
    return tmp_path


def test_the_workflow_retries_a_cancelled_job(cluster, monkeypatch):
    (cluster / "fates").write_text("1|CANCELLED by 1000\n2|COMPLETED\n")
    (cluster / "Snakefile").write_text(SNAKEFILE)
    (cluster / "site.yaml").write_text(json.dumps({"partition": "main", "account": "lab"}))
    monkeypatch.setenv(SITE_VARIABLE, "site.yaml")
    pace = ["--slurm-init-seconds-before-status-checks", "1", "--seconds-between-status-checks", "1"]
    command = [sys.executable, "-m", "snakemake", "--profile", ROOT / "profiles" / "slurm", *pace]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    assert (cluster / "queued").read_text().count("\n") == 2


def test_vllms_environment_is_built_on_the_login_node(cluster, monkeypatch):
    """Compute nodes are offline. Here pip has nowhere to look either, so the job ends with its refusal."""
    monkeypatch.delenv("LANGSPAN_VLLM", raising=False)
    env = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(cluster / "bin")}
    arguments = "envs/vllm/bin/vllm", "--profile", ROOT / "slurm", "--retries", "0"
    done = snakemake(
        cluster, *arguments, "--slurm-init-seconds-before-status-checks", "1", env=env, check=False
    )
    assert "localrule vllm_environment:" in done.stdout and not (cluster / "queued").exists()
    assert (cluster / "envs" / "vllm" / "pyvenv.cfg").exists()


def states(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    return done.returncode, done.stdout.split()


def test_a_pre_empted_job_that_slurm_has_queued_again_is_not_run_twice(cluster):
    (cluster / "fates").write_text("1|PREEMPTED\n2|PREEMPTED\n3|PREEMPTED\n4|CANCELLED by 0\n5|RUNNING\n")
    (cluster / "controller").write_text("1|PENDING\n2|PREEMPTED\n")
    assert status_command() == status_command() == "sacct"  # Snakemake may read a profile twice
    expected = ["1|PENDING", "2|CANCELLED", "3|CANCELLED", "4|CANCELLED", "5|RUNNING"]
    assert states("sacct", "--format=JobIdRaw,State") == (0, expected)
    (cluster / "controller").unlink()  # while it does not answer, nothing is known
    assert states("sacct", "--format=JobIdRaw,State") == (1, [])


def test_without_accounting_squeue_follows_the_jobs_and_other_calls_are_untouched(cluster):
    (cluster / "bin" / "sacct").write_text("#!/bin/sh\nexit 1\n")
    (cluster / "controller").write_text("1|PREEMPTED\n2|RUNNING\n")
    assert status_command() == "squeue"
    assert states("squeue", "--format=%i|%T") == (0, ["1|CANCELLED", "2|RUNNING"])
    assert states("squeue", "--me") == (0, ["1|PREEMPTED", "2|RUNNING"])
