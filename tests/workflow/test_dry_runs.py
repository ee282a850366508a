"""What the workflow plans, with no network, weights or GPU."""

import os
import re

from langspan.project import ROOT
from workflow.tiny_study import MODEL_RULES, jobs_in, snakemake


def dry_run(folder, *arguments):
    env = {"HF_HOME": str(folder / "no-weights")}
    return snakemake(folder, *arguments, "--dry-run", "--profile", ROOT / "slurm", env=env).stdout


def test_the_profile_plans_the_whole_paper_and_nothing_of_the_demo(tmp_path):
    output = dry_run(tmp_path, "all")
    jobs = jobs_in(output)
    assert (jobs["fetch_model"], jobs["download"], jobs["activations"], jobs["edited_responses"]) == (
        4,
        23,
        8,
        11,
    )
    assert "results/paper/report.html" in output and sum(jobs.values()) < 300
    assert "results/demo" not in output and "smollm" not in output.lower()
    assert output.count("gpu_model=a100") == 8 + 11 + jobs["prompted_responses"]


def test_figure_1_plans_no_generation(tmp_path):
    rules = set(jobs_in(dry_run(tmp_path, "results/paper/figures/figure1.pdf")))
    assert "capture" in rules and not rules & {
        "edits",
        "edited_responses",
        "prompted_responses",
        "depth_probes",
    }


def test_threads_come_from_the_cores_asked_for_so_that_one_model_job_runs_at_a_time(tmp_path):
    (tmp_path / "mine.yaml").write_text("preset: demo\ncompute: {model_jobs: 1, layer_jobs: 3}\n")
    cores = 4 * os.cpu_count()
    output = snakemake(tmp_path, "all", "--dry-run", "--configfile", "mine.yaml", "--cores", cores).stdout
    threads = {rule: int(n) for rule, n in re.findall(r"rule (\w+):\n(?: .*\n)*? +threads: (\d+)", output)}
    assert {threads[rule] for rule in (*MODEL_RULES, "designated_probes", "containment")} == {cores}
    assert 1 < cores // threads["capture"] <= 3


def test_a_corpus_file_that_was_put_in_place_before_an_upgrade_is_not_fetched_again(tmp_path, shared_data):
    (file := tmp_path / "resources" / "downloads" / "mgsm" / "mgsm_de.tsv").parent.mkdir(parents=True)
    file.write_bytes(content := (shared_data / "mgsm" / file.name).read_bytes())
    os.utime(file, (1e9, 1e9))
    output = snakemake(tmp_path, file.relative_to(tmp_path), "--cores", "1").stdout
    assert jobs_in(output) == {"download": 1} and file.read_bytes() == content


def test_a_question_under_the_clusters_profile_needs_no_cores(tmp_path):
    graph = snakemake(tmp_path, "all", "--rulegraph", "--profile", ROOT / "slurm").stdout
    assert 'label = "edited_responses"' in graph


def test_a_wrong_key_stops_the_run_with_one_line(tmp_path):
    (tmp_path / "mine.yaml").write_text("preset: demo\ngrid: {problem: 3}\n")
    done = snakemake(tmp_path, "--dry-run", "--configfile", "mine.yaml", check=False)
    (line,) = done.stdout.splitlines()
    assert done.returncode and line.startswith("langspan: grid.problem: unknown") and "`problems`" in line
