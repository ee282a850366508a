"""How a study's jobs reach vLLM. tests/models/vllm starts the real one."""

import re
import subprocess
import zipfile

import pytest

from langspan.cluster import costs
from langspan.cluster.costs import Throughput
from langspan.cluster.plan import Plan
from langspan.cluster.plan.text import describe, disk
from langspan.config import load_study, read_config
from langspan.models.engines.vllm.environment import LOCK, pinned_version
from langspan.project import ROOT
from models.vllm.stand_in import stand_in_environment
from workflow.tiny_study import jobs_in, shards, snakemake, tiny_config, unpack_release

PAPER = load_study({"preset": "paper"})


def test_the_paper_generates_in_vllm_and_its_starts_take_under_a_tenth():
    assert all(costs.generation(PAPER, shard).vllm for shard in shards(PAPER))
    thrice_the_default = Throughput(decode=1950)
    plan = Plan(PAPER, thrice_the_default)
    assert all(0 < plan.start_hours(job) < 0.1 * plan.hours(job) for job in plan.jobs if job.generations)
    assert "over 10% for" in describe(Plan(PAPER, Throughput(start=1800)))


def test_the_plan_counts_vllms_disk_and_a_start_that_grows_with_the_model():
    def start(parameters):
        shape = {"layers": 80, "width": 8192, "parameters": parameters}
        config = read_config(ROOT / "config" / "paper.yaml")
        config["models"]["qwen2.5"]["shape"] = shape
        study = load_study(config)
        return costs.generation(study, shards(study)[0]).start_minutes(Throughput(start=180))

    assert [start(size) for size in (500_000_000, 7_600_000_000, 76_000_000_000)] == [3, 3, 30]
    without = load_study({"preset": "paper", "compute": {"engine": "auto"}})
    more, less = (sum(disk(Plan(s, Throughput())).values()) for s in (PAPER, without))
    assert more - less > 8e9


def test_a_study_that_changes_to_vllm_keeps_what_the_first_release_generated(tmp_path, monkeypatch):
    monkeypatch.chdir(unpack_release(1, tmp_path))

    def done(server, **compute):
        config = read_config(tmp_path / "study.yaml")
        config["compute"] |= compute
        for run in config["conditions"]["runs"].values():
            run["server"] = server
        return {job.done for job in Plan(load_study(config), Throughput()).jobs if job.generations}

    assert done(None, engine="vllm") == done({"shares_responses": True}) == {1}
    assert done({}) == {0, 1}


def test_conda_installs_the_locked_release():
    assert f"- vllm=={pinned_version()}\n" in LOCK.with_suffix(".yaml").read_text()


def test_what_vllm_lacks_is_said_before_any_job_runs(tmp_path):
    """The environment is a stand-in for the CUDA build."""
    config = tiny_config(tmp_path, compute={"engine": "vllm"})
    env = {"LANGSPAN_VLLM": str(stand_in_environment(tmp_path / "env", cuda="13.0")), "CC": "no-such-cc"}
    done = snakemake(tmp_path, "conditions", "--configfile", config, "--cores", "1", env=env, check=False)
    assert done.returncode and "needs a C compiler, and no-such-cc" in done.stdout
    assert not (tmp_path / "results" / "tiny" / "models").exists()


def test_a_studys_job_starts_vllm_on_its_own_gpu_with_its_own_cache(tmp_path):
    """The stand-in for vLLM says what it was given, and ends."""
    config = tiny_config(tmp_path, compute={"engine": "vllm", "model_jobs": 4})
    driver = 'echo "given $CUDA_VISIBLE_DEVICES $LANGSPAN_GPU_SHARE $VLLM_CACHE_ROOT"; exit 1'
    env = {"CUDA_VISIBLE_DEVICES": "6,7", "TMPDIR": str(tmp_path)}
    env["LANGSPAN_VLLM"] = str(stand_in_environment(tmp_path / "env", driver=driver))
    done = snakemake(tmp_path, "conditions", "--configfile", config, "--cores", "1", env=env, check=False)
    assert f"given 6 0.5 {tmp_path}" in done.stdout


@pytest.mark.cluster
def test_the_rule_installs_the_locked_wheels_once(tmp_path):
    """The index is a folder with a stand-in for each locked wheel. vLLM's program prints a word."""
    for name, version in re.findall(r"^(\S+)==(\S+)", LOCK.read_text(), re.MULTILINE):
        stem = f"{name.replace('-', '_')}-{version}"
        files = {
            "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\nRequires-Dist: absent\n",
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
            "RECORD": "",
        }
        with zipfile.ZipFile(tmp_path / f"{stem}-py3-none-any.whl", "w") as wheel:
            if name == "vllm":
                wheel.writestr("vllm.py", "def main(): print('served')")
                files["entry_points.txt"] = "[console_scripts]\nvllm = vllm:main\n"
            for file, text in files.items():
                wheel.writestr(f"{stem}.dist-info/{file}", text)
    paper = ["all", "--profile", ROOT / "slurm"]
    index = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tmp_path)}
    snakemake(
        tmp_path, *paper, "--until", "vllm_environment", "--executor", "local", "--cores", "1", env=index
    )
    assert subprocess.check_output([tmp_path / "envs/vllm/bin/vllm"], text=True) == "served\n"
    assert len(list(tmp_path.glob("envs/vllm/lib/*/site-packages/nvidia_cublas-*"))) == 1
    assert "vllm_environment" not in jobs_in(snakemake(tmp_path, *paper, "--dry-run", "--forceall").stdout)
