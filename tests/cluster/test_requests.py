import json
import re
import tomllib
from types import SimpleNamespace

import pytest
import yaml
from packaging.requirements import Requirement
from snakemake_executor_plugin_slurm.utils import set_gres_string
from snakemake_executor_plugin_slurm.validation import validate_slurm_extra

from langspan.cluster import costs
from langspan.cluster.costs import LIGHT, Cost, Throughput
from langspan.cluster.plan import Plan
from langspan.cluster.slurm import SITE_VARIABLE, Site, load_site, request
from langspan.config import load_study
from langspan.errors import InputError
from langspan.project import ROOT
from workflow.tiny_study import shards, snakemake, tiny_config

MODEL = Cost(mem_mb=20_000, gpu=True, decode_tokens=650 * 60 * 50)
LARGE = {"path": "Qwen/Qwen2.5-32B-Instruct", "gpus": 2}


class Resources(dict):
    __getattr__ = dict.get


def gpu_flags(site, cost):
    """What the executor plugin makes of a request."""
    job = SimpleNamespace(resources=Resources(request(site, cost, 1)))
    validate_slurm_extra(job)
    return f"{set_gres_string(job)} {job.resources.slurm_extra or ''}".split()


@pytest.mark.parametrize(
    ("settings", "flag"),
    [
        ({}, "--gpus=a100:1"),
        ({"gpu_request": "gres"}, "--gres=gpu:a100:1"),
        ({"gpu_model": None}, "--gpus=1"),
        ({"gpu_request": "gres", "gpu_model": None}, "--gres=gpu:1"),
        ({"gpu_model": "a100-80gb"}, "--gpus-per-node=a100-80gb:1"),
    ],
)
def test_a_model_job_asks_for_its_gpu_once_and_another_job_never(settings, flag):
    assert gpu_flags(Site(**settings), MODEL) == [flag]
    assert gpu_flags(Site(**settings), LIGHT) == []
    study = load_study({"preset": "paper", "models": {"qwen2.5": LARGE}, "conditions": {"runs": None}})
    for cost in (costs.activations(study, "qwen2.5", "fit", 11), costs.generation(study, shards(study)[0])):
        assert gpu_flags(Site(**settings), cost) == [flag.removesuffix("1") + "2"]
        assert "--gpus=" not in flag or request(Site(**settings), cost, 1)["nodes"] == 1


def test_only_model_jobs_take_the_gpu_partition_constraint_and_qos():
    site = Site(partition="cpu", gpu_partition="gpu", gpu_constraint="80gb", gpu_qos="long", account=123)
    expected = {"slurm_partition": "gpu", "constraint": "80gb", "qos": "long", "slurm_account": "123"}
    assert request(site, MODEL, 1).items() >= expected.items()
    assert request(site, LIGHT, 1) == {
        "slurm_partition": "cpu",
        "slurm_account": "123",
        "runtime": 30,
        "mem_mb": 4000,
    }


def test_requests_grow_with_each_retry_up_to_the_sites_limits():
    asked = [request(Site(max_minutes=150, max_mem_mb=35_000), MODEL, attempt) for attempt in (1, 2, 3)]
    assert [(r["runtime"], r["mem_mb"]) for r in asked] == [(60, 20_000), (120, 30_000), (150, 35_000)]


def test_requests_follow_the_model_and_the_shard():
    paper, small = load_study({"preset": "paper"}), load_study({"preset": "small"})
    (big, short, *_), (little, *_) = (
        [request(Site(), costs.generation(study, s), 1) for s in shards(study) if s.name == "bn-0"]
        for study in (paper, small)
    )
    assert big["mem_mb"] == short["mem_mb"] > 2 * 7600 > little["mem_mb"]
    assert big["runtime"] > short["runtime"] and big["runtime"] > little["runtime"]


def test_a_run_on_someone_elses_server_asks_for_no_gpu():
    runs = {"there": {"server": {"url": "http://127.0.0.1:1"}}, "here": {"server": {}}}
    study = load_study({"preset": "paper", "conditions": {"runs": runs}})
    assert {s.run: costs.generation(study, s).gpu for s in shards(study) if s.run} == {
        "there": False,
        "here": True,
    }


def test_the_device_cpu_asks_for_no_gpu():
    study = load_study({"preset": "paper", "compute": {"device": "cpu"}})
    jobs = [
        costs.activations(study, "qwen3", "fit", 11),
        *(costs.generation(study, s) for s in shards(study)),
    ]
    assert not any(gpu_flags(Site(), cost) for cost in jobs)


def test_a_model_job_on_a_node_stops_without_its_gpu(tmp_path):
    """`--mode remote` is how an executor starts Snakemake on the node."""
    dump = "results/tiny/activations/qwen2/eval/de.safetensors"
    arguments = [dump, "--configfile", tiny_config(tmp_path), "--cores", "1"]
    snakemake(tmp_path, *arguments, "--dry-run")  # the login node builds the DAG first
    done = snakemake(tmp_path, *arguments, "--mode", "remote", check=False, env={"CUDA_VISIBLE_DEVICES": ""})
    assert re.search(r"finds no GPU\. NVIDIA driver: .* torch \S+ is built for", done.stdout)
    assert done.returncode and not (tmp_path / dump).exists()


def test_the_example_site_file_shows_every_setting(tmp_path, monkeypatch):
    text = (ROOT / "profiles" / "slurm" / "site.example.yaml").read_text()
    (tmp_path / "site.yaml").write_text(re.sub(r"(?m)^# (\w+: )", r"\1", text))
    monkeypatch.setenv(SITE_VARIABLE, str(tmp_path / "site.yaml"))
    assert load_site().model_fields_set == set(Site.model_fields)
    assert load_site().throughput == Throughput()


@pytest.mark.parametrize(
    ("settings", "valid"),
    [({"partiton": "a"}, "partition"), ({"gpu_request": "both"}, "gres"), ({"account": "a; b"}, "A-Z")],
)
def test_a_wrong_site_setting_is_named_with_what_is_valid(tmp_path, monkeypatch, settings, valid):
    (tmp_path / "site.yaml").write_text(yaml.safe_dump(settings))
    monkeypatch.setenv(SITE_VARIABLE, str(tmp_path / "site.yaml"))
    with pytest.raises(InputError, match=rf"site\.yaml: {next(iter(settings))}: .*{valid}"):
        load_site()


def test_the_profile_plans_the_paper_in_jobs_of_at_most_four_hours(tmp_path, monkeypatch):
    monkeypatch.delenv("LANGSPAN_VLLM", raising=False)
    (tmp_path / "site.yaml").write_text(json.dumps({"partition": "a-b"}))
    env = {SITE_VARIABLE: str(tmp_path / "site.yaml")}
    output = snakemake(tmp_path, "--profile", ROOT / "slurm", "--dry-run", "all", env=env).stdout
    assert set(re.findall(r"results/(\w+)/", output)) == {"paper"} and "RuntimeWarning" not in output
    rules = re.findall(r"(?m)^rule (\w+):\n(?:    .*\n)*?    resources: (.*)", output)
    jobs = [(name, dict(re.findall(r"(\w+)=([^,]+)", listed))) for name, listed in rules]
    assert "vllm_environment" in dict(jobs) and not (tmp_path / "envs").exists()
    for name, asked in jobs:
        assert asked["slurm_partition"] == "a-b" and int(asked["runtime"]) <= 240 and int(asked["mem_mb"]), (
            name
        )
    with_gpu = [name for name, asked in jobs if "gpu" in asked]
    assert set(with_gpu) == {"activations", "edited_responses", "prompted_responses"}

    plan = Plan(load_study({"preset": "paper"}), Throughput())
    assert len(with_gpu) == len(plan.jobs)
    assert len(jobs) < 200


def test_the_conda_environment_pins_every_dependency_within_its_range():
    environment = yaml.safe_load((ROOT / "envs" / "langspan.yaml").read_text())
    pins = dict(pin.split("==") for pin in environment["dependencies"][-1]["pip"])
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for needed in map(Requirement, project["dependencies"]):
        if not needed.name.startswith("snakemake"):  # scripts use the copy that started them
            assert pins.get(needed.name, "0") in needed.specifier, f"pin {needed} in envs/langspan.yaml"
