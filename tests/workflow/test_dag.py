"""The real DAG, end to end, as a user has it: from a wheel, in a folder with a space in its name.

The study is the docs' example with Korean and Italian, on tiny Qwen2, Qwen3 and GLM-4 checkpoints.
"""

import json
import re
import shlex
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import polars as pl
import pytest
import yaml

import langspan
from langspan.config import load_study
from langspan.presentation.catalogue import FIGURES, TABLES
from langspan.project import ROOT, commit
from langspan.storage import read_rows, read_stamp
from manual import code_blocks
from tiny import save_tiny_model
from workflow.tiny_study import MODEL_RULES, SAMPLED, jobs_in, offline, snakemake
from workflow.warm_jobs import warm_jobs

WORDING = {
    "de": ("Addiere {} und {}.", "Tom hat {} Eier und kauft {}. Wie viele?", "Antwort"),
    "en": ("Add {} and {}.", "Tom has {} eggs and buys {}. How many?", "Answer"),
    "it": ("Somma {} e {}.", "Tom ha {} uova e ne compra {}. Quante?", "Risposta"),
    "ko": ("{}와 {}를 더하세요.", "달걀 {}개에 {}개를 더 사면 몇 개입니까?", "정답"),
}
RUNS = {
    "mine": {"max_new_tokens": 6},
    "thinking": SAMPLED | {"model": "qwen3", "thinking": True, "conditions": ["switch"]},
    "qwen3": SAMPLED | {"conditions": ["switch"]},
    "glm4": SAMPLED | {"conditions": ["switch", "instruction"], "seeds": [0, 1]},
}
SMALL = {
    "probes": {"folds": 2, "shuffles": 1, "inlp_rounds": 2, "strengths": [0, 1]},
    "grid": {"languages": ["ko"], "problems": 4, "max_new_tokens": 6, "search": [0, 0.4]},
    "conditions": {"languages": ["it", "ko"], "problems": 2, "runs": RUNS},
    "statistics": {"replicates": 200, "splits": 20},
    "compute": {"layer_jobs": 1},
}


def examples(kind):
    return code_blocks("input" if kind == "json" else "own-study", kind)


class Installed:
    def __init__(self, folder):
        self.packages, self.folder = folder / "site packages", folder / "my study"
        self.results = self.folder / "results" / "korean"
        (seen := folder / "scripts").mkdir()
        self.env = warm_jobs(self.packages, first_cold=seen)
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation"]
        subprocess.run([*pip, "--target", self.packages, ROOT], check=True)
        self.shipped = self.package_files()

    def package_files(self):
        files = (file for file in self.packages.rglob("*") if "__pycache__" not in file.parts)
        return {file: file.stat().st_mtime_ns for file in files if file.is_file()}

    def python(self, *arguments):
        return offline(self.folder, *arguments, env=self.env).stdout

    def run(self, *arguments):
        return self.python("-m", "langspan", "run", "--configfile", "korean.yaml", *arguments)

    def snakemake(self, *arguments):
        """Without the command around it, which is quicker."""
        options = {"root": self.packages / "langspan" / "_project", "env": self.env}
        arguments += "--configfile", "korean.yaml", "--cores", "1"
        return snakemake(self.folder, *arguments, **options).stdout

    def planned(self):
        return jobs_in(self.snakemake("extended", "--dry-run", "--quiet", "rules"))

    def table(self, name):
        return pl.read_csv(self.results / "tables" / f"{name}.csv")


@contextmanager
def changed(file, edit):
    before = file.read_text(encoding="utf-8")
    file.write_text(edit(before), encoding="utf-8")
    try:
        yield
    finally:
        file.write_text(before, encoding="utf-8")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    installed = Installed(tmp_path_factory.mktemp("installed"))
    for index, role in enumerate(("fit", "eval")):
        (folder := installed.folder / "data" / role).mkdir(parents=True)
        for code, wording in WORDING.items():
            rows = ({"id": i, "question": wording[index].format(i, 7 * i), "answer": 8 * i} for i in range(6))
            (folder / f"{code}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    worked = {code: {"1": {"q": w[1].format(1, 8), "a": f"{w[2]}: 9"}} for code, w in WORDING.items()}
    (folder / "exemplars.json").write_text(json.dumps(worked | json.loads(examples("json")[0])))

    config = yaml.safe_load(examples("yaml")[-1]) | SMALL
    save_tiny_model(installed.folder / "my-model")
    for family in ("qwen3", "glm4"):
        config["models"][family] = {"path": str(save_tiny_model(installed.folder / family, family))}
    (installed.folder / "korean.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    installed.run("extended", "representation", "--cores", "2", "--max-threads", "1")
    installed.left = installed.package_files()
    return installed


def test_every_output_is_written_and_nothing_into_the_package(study):
    names = [f"tables/{name}.{suffix}" for name in TABLES for suffix in ("csv", "md", "tex")]
    names += [f"figures/{name}.{suffix}" for name in FIGURES for suffix in ("pdf", "png")]
    assert [name for name in names if not (study.results / name).stat().st_size] == []
    page = (study.results / "report.html").read_text(encoding="utf-8")
    assert re.search(r'<figure id="table-controls"[^>]*data-state="run"', page) and "random-r3" in page
    assert "Old and new code" not in page
    assert (study.results / "representation" / "report.html").stat().st_size
    assert study.left == study.shipped
    assert str(study.packages) in study.python("-c", "import langspan; print(langspan.__file__)")


@pytest.mark.parametrize("target", ["all", "extended"])
def test_a_second_run_has_nothing_to_do(study, target):
    assert "Nothing to be done" in study.run(target, "--cores", "1")


def test_one_table_needs_one_job_and_no_other_frame(study):
    planned = study.snakemake("results/korean/tables/table4.csv", "--dry-run", "--forceall")
    exhibits = {rule for rule in jobs_in(planned) if rule.startswith(("tables", "figures"))}
    assert exhibits == {"tables_capture"} and not {"depth_probes", "scores"} & set(jobs_in(planned))


def test_snakemakes_summary_and_report_cover_the_whole_study(study):
    rows = [line.split("\t") for line in study.run("extended", "--summary").splitlines() if "\t" in line][1:]
    assert {row[2] for row in rows} > {*MODEL_RULES, "corpus", "edits", "report"}
    assert {tuple(row[4:]) for row in rows} == {("ok", "no update")}
    study.snakemake("extended", "--report", "workflow.html")
    assert "edited_responses" in (study.folder / "workflow.html").read_text(encoding="utf-8")


def test_each_models_capture_is_what_the_front_door_gives(study):
    for label, folder in (("mine", "my-model"), ("qwen3", "qwen3"), ("glm4", "glm4")):
        model = langspan.Model(study.folder / folder, thinking=False)
        fit, evaluated = (
            np.stack(
                [model.activations([text(w).format(i, 7 * i) for i in range(6)]) for w in WORDING.values()]
            )
            for text in (lambda w: w[0], lambda w: f"{w[1]}\n{w[2]}:")
        )
        expected = langspan.capture(evaluated[:, :, 2], langspan.fit_subspace(fit[:, :, 2], "diffpca", 3))
        row = study.table("capture").filter(model=label, corpus="eval", layer=2, subspace="diffpca", rank=3)
        assert row["capture"].item() == pytest.approx(expected, abs=1e-4)


def test_only_a_template_that_opens_reasoning_has_a_boundary_and_a_second_position(study):
    assert set(study.table("boundary")["model"]) == set(study.table("position")["model"]) == {"glm4"}
    rows = read_rows(*(study.results / "responses" / "conditions").glob("*.parquet"))
    assert set(rows.filter("reasoning_open")["run"]) == {"glm4"}
    texts = rows.filter(condition="native").sort("language", "id").group_by("run", "seed").agg("response")
    assert texts["response"].n_unique() == len(texts) == 5  # thinking and seeds each change the responses


def test_an_exported_edit_gives_the_grids_responses_and_the_docs_examples_run(study):
    command = shlex.split(examples("sh")[-1])
    stored = read_rows(study.results / "responses" / "grid" / "ko-0.parquet")
    texts = dict(stored.group_by("condition", maintain_order=True).agg("response").rows())
    cell = next(name for name in texts if texts[name] != texts["baseline"])  # one whose edit shows
    exported = command[-1].replace("mean_svd-projection-r1-d1", cell)
    study.python("-m", *command, exported)
    model, edits = langspan.Model(study.folder / "my-model"), langspan.load_edits(study.folder / command[-1])
    assert {block: edit.strength for block, edit in edits.items()} == {1: 0.3, 2: 0.3, 3: -0.3}
    worked = json.loads(examples("json")[0])["ko"]["1"]
    prompts = [
        f"{worked['q']}\n{worked['a']}\n\n{WORDING['ko'][1].format(i, 7 * i)}\n정답:" for i in range(4)
    ]
    for name, path in (("mean_svd-projection-r1-d1", command[-1]), (cell, exported)):
        responses = model.generate(prompts, langspan.load_edits(study.folder / path), max_new_tokens=6)
        assert [response.text for response in responses] == texts[name]
    assert "edited" in study.python("-c", "\n".join(examples("python")))


def test_the_docs_other_configs_resolve(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    rows = [
        {"sample_id": i, "language": code, "question": f"{code} {i}?", "options": ["x", "y"], "answer": "A"}
        for code in ("en", "pt", "yo")
        for i in range(40)
    ]
    pl.DataFrame(rows).write_parquet(tmp_path / "data" / "global_mmlu.parquet")
    another, fewer, quiz = (load_study(yaml.safe_load(text)) for text in examples("yaml")[:3])
    assert (another.grid.model, another.rank, fewer.rank, fewer.grid.problems) == ("llama", 10, 2, 100)
    assert (quiz.languages, quiz.corpora.fit.problems, quiz.grid.problems) == (["en", "pt", "yo"], 12, 28)


def test_results_say_what_made_them(study):
    record = json.loads((study.results / "models" / "mine.json").read_text())
    for name in ("activations/mine/fit/ko.safetensors", "scores/grid/paper.parquet"):
        stamp = read_stamp(study.results / name)
        assert stamp["made_by"]["models"] == {record["path"]: record["revision"]}
        ran = {(r["device"], r["dtype"], r["engine"]) for r in stamp["made_by"]["ran"] if r["device"]}
        assert ran == {("cpu", "float32", "fast")} and stamp["commit"] == commit()


def test_new_scoring_statistics_and_plotting_code_reruns_no_model(study):
    files = [
        study.packages / "langspan" / name for name in ("scoring/rules.py", "presentation/figures/grid.py")
    ]
    with changed(files[0], lambda code: code + "#"), changed(files[1], lambda code: code + "#"):
        rules = set(study.planned())
    assert rules >= {"scores", "grid_frames", "figures_grid", "tables_grid", "report"}
    assert not rules & {*MODEL_RULES, "corpus", "subspaces", "edits"}


def test_a_change_to_the_held_out_split_refits_the_subspaces_and_reruns_no_model(study):
    with changed(study.packages / "langspan" / "geometry" / "capture.py", lambda code: code + "#"):
        rules = set(study.planned())
    assert rules >= {"subspaces", "capture"} and not rules & {*MODEL_RULES, "edits", "corpus"}


@pytest.mark.parametrize(("new", "said"), [('"activations": 1,  ', False), ('"activations": 2,', True)])
def test_the_report_says_that_old_code_made_the_activations_only_if_their_code_has_changed(study, new, said):
    page = "results/korean/representation/report.html"
    versions = study.packages / "langspan" / "storage" / "provenance.py"
    with changed(versions, lambda code: code.replace('"activations": 1,', new)):
        if said:
            assert not set(study.planned()) & MODEL_RULES
        study.snakemake(page, "--force", "--allowed-rules", "representation_report")
    assert ("Old and new code" in (study.folder / page).read_text(encoding="utf-8")) == said


@pytest.mark.parametrize(
    ("old", "new", "rerun", "model_jobs"),
    [
        ("replicates: 200", "replicates: 300", "grid_frames", {}),
        ("shuffles: 1", "shuffles: 2", "designated_probes", {}),
        ("grid:\n", "grid:\n  strength: 0.2\n", "schedule", {"edited_responses": 2}),
        (
            "mine:\n      max_new_tokens: 6",
            "mine:\n      max_new_tokens: 7",
            "scores",
            {"prompted_responses": 1},
        ),
    ],
)
def test_a_changed_setting_reruns_what_it_affects_and_no_other_model_job(study, old, new, rerun, model_jobs):
    with changed(study.folder / "korean.yaml", lambda text: text.replace(old, new)):
        jobs = study.planned()
    assert rerun in jobs and {rule: jobs[rule] for rule in MODEL_RULES & set(jobs)} == model_jobs
