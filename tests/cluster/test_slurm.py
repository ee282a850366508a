"""The tiny-model DAG through the shipped profile and a real SLURM, with two model jobs killed on the way."""

import json
import re
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
import polars as pl
import pytest

from cluster.one_node import MISSING, one_node_cluster, wait_for
from langspan import InputError
from langspan.presentation.catalogue import FIGURES, TABLES
from langspan.project import ROOT
from langspan.storage import Arrays, read_rows
from workflow.tiny_study import OUT, snakemake, tiny_config, unpack_release

pytestmark = pytest.mark.cluster

MODEL_RULES = {"activations", "edited_responses", "prompted_responses"}
SITE = {"partition": "cpu-part", "gpu_partition": "gpu-part", "account": "lab"}
# Only the pace differs from a user's command. One thread a job also makes the two runs round alike.
PACE = ["--slurm-init-seconds-before-status-checks", "1", "--seconds-between-status-checks", "1"]
PACE += ["--jobs", "3", "--max-threads", "1", "--latency-wait", "5"]
DUMPS = [f"results/tiny/activations/qwen2/fit/{language}.safetensors" for language in ("de", "en", "zh")]
GRID = "results/tiny/responses/grid/de-0.parquet"


def saved_batches(results):
    files = (results / "progress" / "activations" / "qwen2" / "fit").rglob("from-*.safetensors")
    return {(file, file.stat().st_mtime_ns) for file in files}


def saved_edited_responses(results):
    pieces = (read_rows(file) for file in (results / "store" / "responses").glob("*/[0-9]*.parquet"))
    return {row for piece in pieces for row in piece.filter(pl.col("sketch").list.len() > 0)["key"]}


@dataclass
class Victim:
    """A job to end once it has saved some of its work, and what was seen of that work."""

    comment: str
    work: Callable
    output: str
    kill: bool  # SIGKILL, as when memory runs out; else `scancel`, which ends it as a time limit does
    ended: str | None = None
    output_left: bool | None = None
    saved: set = field(default_factory=set)  # when it had ended
    latest: set = field(default_factory=set)

    def watch(self, slurm, folder):
        if (folder / self.output).exists():
            return
        try:
            self.latest |= self.work(folder / "results" / "tiny")
        except (FileNotFoundError, InputError):  # a finished job is clearing up
            return
        if self.ended is None and len(self.latest) >= 3:
            (self.ended,) = (job["JobId"] for job in slurm.jobs() if job["Comment"] == self.comment)
            slurm.run("scancel", *(["--signal=KILL", f"{self.ended}.0"] if self.kill else [self.ended]))
            wait_for(lambda: self.ended not in slurm.active(), "the job to end")
            self.output_left = (folder / self.output).exists()
            self.saved = self.work(folder / "results" / "tiny")


@pytest.fixture(scope="module")
def slurm():
    assert not MISSING, f"Install Debian's slurmctld, slurmd, slurm-client and munge: {MISSING} not found."
    with one_node_cluster() as cluster:
        yield cluster


def submit(slurm, folder, site, *arguments, meanwhile=lambda: None, succeeds=True):
    """Run Snakemake with the shipped profile, and return SLURM's records of the jobs that it queued."""
    (folder / "profiles" / "slurm").mkdir(parents=True)
    (folder / "profiles" / "slurm" / "site.yaml").write_text(json.dumps(site))
    env = {name: value for name, value in slurm.env.items() if name != "LANGSPAN_SITE"}
    with (folder / "output.txt").open("w") as output:
        command = [sys.executable, "-m", *arguments, *PACE]
        run = subprocess.Popen(
            command, cwd=folder, env=env | {"HF_HUB_OFFLINE": "1"}, stdout=output, stderr=output
        )
        try:
            wait_for(lambda: meanwhile() or run.poll() is not None, "the workflow", seconds=900, pause=0.05)
        finally:
            run.kill()
    assert (run.returncode == 0) == succeeds, (folder / "output.txt").read_text()[-6000:]
    return [job for job in slurm.jobs() if job["WorkDir"] == str(folder)]


@pytest.fixture(scope="module")
def finished(slurm, tmp_path_factory):
    folder, unbroken = tmp_path_factory.mktemp("cluster"), tmp_path_factory.mktemp("unbroken")
    (folder / "fit").mkdir()
    wording = {"de": "Addiere {} und {}.", "en": "Add {} and {}.", "zh": "求 {} 与 {} 的和。"}
    for language, text in wording.items():  # enough batches for a job to be caught halfway
        rows = (json.dumps({"id": i, "question": text.format(i, 7 * i)}) + "\n" for i in range(150))
        (folder / "fit" / f"{language}.jsonl").write_text("".join(rows))
    config = tiny_config(
        folder,
        corpora={"fit": {"source": str(folder / "fit")}},
        compute={"batch_tokens": 256, "device": "cpu"},
    )
    victims = [
        Victim("rule_activations_wildcards_qwen2_fit", saved_batches, DUMPS[-1], True),
        Victim("rule_edited_responses_wildcards_grid_de-0", saved_edited_responses, GRID, False),
    ]

    def watch():
        for victim in victims:
            victim.watch(slurm, folder)

    with ThreadPoolExecutor() as pool:
        reference = pool.submit(snakemake, unbroken, GRID, "--configfile", config, "--cores", "1")
        command = ["langspan", "run", "--configfile", str(config), "--profile", "slurm", "all"]
        jobs = submit(slurm, folder, SITE, *command, meanwhile=watch)
        reference.result()
    return folder, unbroken, jobs, victims


def rule(job):
    return job["Comment"].removeprefix("rule_").partition("_wildcards_")[0]


def gpus(job):
    return {name: value for name, value in job.items() if name.startswith("TresPer") and "gpu" in value}


def minutes(job):
    hours, rest, _ = job["TimeLimit"].split(":")
    return 60 * int(hours) + int(rest)


def test_every_table_and_figure_and_the_report_are_written(finished):
    names = [f"tables/{name}.csv" for name, spec in TABLES.items() if not spec.extended]
    names += [f"figures/{name}.pdf" for name in FIGURES] + ["report.html"]
    assert [name for name in names if not (finished[0] / "results" / "tiny" / name).is_file()] == []


def test_with_the_device_cpu_no_job_asked_for_a_gpu(finished):
    jobs = finished[2]
    assert {rule(job) for job in jobs} > MODEL_RULES
    for job in jobs:
        assert (gpus(job), job["Partition"], job["Account"]) == ({}, "cpu-part", "lab")
        assert 10 <= minutes(job) <= 240


def test_model_jobs_ask_for_one_a100_and_stop_when_it_does_not_work(slurm, tmp_path):
    """The node's GPU is a dummy, which torch finds as little as one behind an old driver."""
    command = ["langspan", "run", "--configfile", str(tiny_config(tmp_path)), "--profile", "slurm", "all"]
    jobs = submit(slurm, tmp_path, SITE, *command, "--retries", "0", succeeds=False)
    assert {rule(job) for job in jobs} == {"activations", "prompted_responses"}
    for job in jobs:
        assert list(gpus(job).values()) in (["gres:gpu:a100:1"], ["gres/gpu:a100:1"]), job
        assert (job["Partition"], job["Account"], job["JobState"]) == ("gpu-part", "lab", "FAILED")
    assert "finds no GPU" in (tmp_path / "output.txt").read_text()
    assert not [
        *tmp_path.glob("results/tiny/activations/*/*/*"),
        *tmp_path.glob("results/tiny/responses/*/*"),
    ]


def test_a_model_job_that_finds_its_responses_in_the_store_asks_for_no_gpu(slurm, tmp_path):
    target = f"{OUT}/responses/conditions/sampled-seed0-0.parquet"
    before = read_rows(unpack_release(2, tmp_path) / target)
    command = ["langspan", "run", "--configfile", "study.yaml", "--profile", "slurm", target]
    (job,) = submit(slurm, tmp_path, SITE, *command)
    assert (rule(job), gpus(job), job["Partition"]) == ("prompted_responses", {}, "cpu-part")
    assert read_rows(tmp_path / target)["response"].equals(before["response"])


def test_nothing_that_needs_the_network_was_queued(finished):
    assert not {"download", "fetch_model"} & {rule(job) for job in finished[2]}


def test_only_the_ended_jobs_were_retried_and_with_more_time_and_memory(finished):
    *_, jobs, victims = finished
    assert {job["JobId"] for job in jobs if job["JobState"] != "COMPLETED"} == {v.ended for v in victims}
    for victim in victims:
        first, second = (job for job in jobs if job["Comment"] == victim.comment)
        assert minutes(second) > minutes(first)
        assert int(second["MinMemoryNode"].removesuffix("M")) > int(first["MinMemoryNode"].removesuffix("M"))


def test_a_retry_goes_on_from_what_was_saved(finished):
    folder, *_, (dump, generation) = finished
    assert dump.output_left is False and generation.output_left is False
    assert 3 <= len(dump.saved) < len(dump.latest)
    assert len(dict(dump.latest)) == len(dump.latest)  # no batch was written twice
    log = (folder / "results" / "tiny" / "logs" / "responses" / "grid" / "de-0.log").read_text()
    left, whole = map(int, re.findall(r"Generating (\d+) of (\d+)", log)[-1])
    assert left > 0 and len(generation.saved) >= 3 and left + len(generation.saved) <= whole


def test_resumed_jobs_give_the_results_of_an_unbroken_run(finished):
    folder, unbroken, *_ = finished
    for dump in DUMPS:
        np.testing.assert_equal(dict(Arrays(folder / dump)), dict(Arrays(unbroken / dump)))
    responses = read_rows(folder / GRID)
    assert responses.equals(read_rows(unbroken / GRID))
    assert responses["response"].n_unique() > 4


SMALL_WORKFLOW = """
from langspan.cluster.slurm import resources
from langspan.cluster.costs import Cost

rule all:
    input: "model", "bare"

rule model:
    output: "model"
    resources: **resources(Cost(mem_mb=500, gpu=True))
    shell: "echo $CUDA_VISIBLE_DEVICES > {output}"

rule bare:
    output: touch("bare")
    shell: "true"
"""


def test_a_site_that_asks_by_gres_and_a_rule_that_states_no_resources(slurm, tmp_path):
    (tmp_path / "Snakefile").write_text(SMALL_WORKFLOW)
    site = {"partition": "cpu-part", "gpu_request": "gres"}
    jobs = submit(slurm, tmp_path, site, "snakemake", "--profile", str(ROOT / "slurm"))
    bare, model = sorted(jobs, key=rule)
    assert list(gpus(model)) == ["TresPerNode"] and "gpu:a100:1" in model["TresPerNode"]
    assert (tmp_path / "model").read_text() == "0\n"
    assert (gpus(bare), bare["Partition"], minutes(bare), bare["MinMemoryNode"]) == (
        {},
        "cpu-part",
        30,
        "4000M",
    )
