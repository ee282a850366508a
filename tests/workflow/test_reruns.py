"""What runs again when a study is edited, from a tiny one that today's code has made."""

import re
import shutil
import subprocess
from itertools import pairwise
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from langspan import InputError
from langspan.bookkeeping import records, upkeep
from langspan.methods.history import read_history
from langspan.storage import Arrays, read_rows, read_stamp
from reading import read_responses
from workflow.tiny_study import MODEL_RULES, OUT, Study, jobs_in, offline, unpack_release

GRID, SAMPLED = f"{OUT}/responses/grid/de-0.parquet", f"{OUT}/responses/conditions/sampled-seed0-0.parquet"
TABLES = [f"{OUT}/tables/{name}.csv" for name in ("table1", "table6", "controls")]
RUN = {"max_new_tokens": 6, "temperature": 0.6, "conditions": ["switch"]}
WARMER = {"runs": {"sampled": RUN | {"temperature": 0.9}}}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    study = Study(unpack_release(1, tmp_path_factory.mktemp("finished"), results=False))
    study.change(conditions={"runs": {"sampled": RUN}})
    study.run(*TABLES)
    return study


@pytest.fixture
def study(finished, tmp_path):
    subprocess.run(["cp", "-a", finished.folder, tmp_path / "copy"], check=True)
    return Study(tmp_path / "copy")


def model_jobs(study, *arguments):
    planned = jobs_in(study.run(*(arguments or TABLES), "--dry-run"))
    return {rule: count for rule, count in planned.items() if rule in MODEL_RULES}


def files(study):
    return {path: path.stat().st_mtime_ns for path in study.results.rglob("*") if path.is_file()}


def test_todays_code_computes_what_a_release_stored(finished, tmp_path):
    """If a change is meant to fail this, raise its kind's number in `storage.provenance.CODE_VERSIONS`."""
    old, new = unpack_release(1, tmp_path) / OUT, finished.results
    for name in ("activations/tiny/fit/de.safetensors", "activations/tiny/fit/zh.safetensors"):
        for block, array in Arrays(old / name).items():
            assert Arrays(new / name)[block] == pytest.approx(array, abs=1e-4)
    for name in ("edits/grid/0.parquet", "edits/grid/schedule.parquet"):
        before = read_rows(old / name)
        now = read_rows(new / name).select(before.columns)
        assert_frame_equal(now, before, check_row_order=False, rel_tol=1e-3)
    before, now = (read_rows(results / "responses/grid/de-0.parquet") for results in (old, new))
    same = before.join(now, on=["id", "condition", "response"])
    assert len(same) >= 0.95 * len(before)  # another processor may round a near tie the other way


def test_the_rule_graph_of_a_finished_study_is_the_whole_of_it(finished):
    graph = finished.run(*TABLES, "--rulegraph")
    nodes = dict(re.findall(r'(\d+)\[label = "(\w+)"', graph))
    edges = {(nodes[a], nodes[b]) for a, b in re.findall(r"(\d+) -> (\d+)", graph)}
    chain = [
        "corpus",
        "activations",
        "edits",
        "schedule",
        "edited_responses",
        "scores",
        "grid_frames",
        "tables_grid",
    ]
    assert set(pairwise(chain)) <= edges


def test_snakemake_says_which_setting_has_changed_and_touch_accepts_the_old_result(study):
    before = files(study)
    study.change(conditions=WARMER)
    output = study.run(*TABLES, "--dry-run")
    (reason,) = re.findall(r"rule prompted_responses:.*?reason: (.*?)\n +wildcards", output, re.DOTALL)
    assert "arams" in reason and "'temperature': 0.6" in reason and "'temperature': 0.9" in reason
    assert set(jobs_in(output)) == {"prompted_responses", "scores", "conditions_frame", "tables_conditions"}
    assert SAMPLED in study.run(*TABLES, "--list-changes", "params").split()
    assert files(study) == before
    study.run(*TABLES, "--touch")
    assert not jobs_in(study.run(*TABLES, "--dry-run"))


def test_file_times_labels_compute_settings_and_other_files_beside_the_weights_repeat_no_model_job(study):
    (study.folder / "model" / "model.safetensors").touch()
    (study.folder / "model" / "eval_results.json").write_text("{}")
    (study.folder / "data" / "fit" / "de.jsonl").touch()
    study.change(
        compute={"batch_tokens": 512, "engine": "plain", "device": "cpu"},
        models={"tiny": {"path": "./model", "label": "Tiny {x}"}},
    )
    assert model_jobs(study, *TABLES, "--config", "statistics={replicates: 300}") == {}


def replace_under_its_old_time(file, edit):
    shutil.copy2(file, file.with_name("before"))
    file.write_bytes(edit(file.read_bytes()))
    shutil.copystat(file.with_name("before"), file)


def test_new_weights_under_an_old_time_need_a_gpu_for_every_model_job(study):
    replace_under_its_old_time(study.folder / "model" / "model.safetensors", lambda old: old[:-4] + bytes(4))
    assert study.gpu_jobs(*TABLES) == {"activations": 1, "edited_responses": 2, "prompted_responses": 1}


def test_without_its_weights_a_study_is_scored_again_and_is_not_cleaned(study):
    before = (study.folder / TABLES[1]).read_bytes()
    (study.folder / "model").rename(study.folder / "elsewhere")
    refused = offline(study.folder, "-m", "langspan", "clean", "--configfile", "study.yaml", check=False)
    assert refused.returncode and "model is gone" in refused.stdout and (study.folder / SAMPLED).exists()
    shutil.rmtree(study.results / "scores")
    output = study.run(TABLES[1], "--forcerun", "scores", model=False)
    assert "model is gone" in output and not MODEL_RULES & set(jobs_in(output))
    assert (study.folder / TABLES[1]).read_bytes() == before
    study.change(conditions=WARMER)
    assert "this job must run its model" in study.run(SAMPLED, model=False, status=1)


def test_a_corrected_gold_reaches_the_scores_with_no_model_and_the_history_has_what_was_scored(study):
    assert {own.target for own in read_history(study.results).showings} == {
        "the grid",
        "the prompt conditions",
    }
    for file in (study.folder / "data" / "eval").glob("*.jsonl"):
        pl.read_ndjson(file).with_columns(answer=123).write_ndjson(file)
    study.run(scores := f"{OUT}/scores/conditions/robust.parquet", model=False)
    assert set(read_rows(study.folder / scores)["gold"]) == {123}


def test_a_new_corpus_file_under_an_old_time_repeats_what_was_made_of_it(study):
    replace_under_its_old_time(study.folder / "data/fit/zh.jsonl", lambda old: old.replace(b'"}', b' ?"}', 1))
    assert model_jobs(study) == {"activations": 1, "edited_responses": 2}


def test_without_snakemakes_records_all_is_looked_up_and_only_what_changed_needs_a_gpu(study):
    shutil.rmtree(study.folder / ".snakemake")
    study.shuffle_times()
    study.change(conditions=WARMER)
    assert study.gpu_jobs(*TABLES) == {"prompted_responses": 1}
    before = read_rows(study.folder / GRID)
    assert "edits" in jobs_in(study.run(GRID, model=False))
    assert read_rows(study.folder / GRID).equals(before)
    assert model_jobs(study, GRID, SAMPLED) == {"prompted_responses": 1}


def test_results_copied_in_from_elsewhere_are_not_judged_by_the_records_that_lie_here(study, monkeypatch):
    def rechecked():
        upkeep.recheck(Path(OUT), [])
        return (records.recheck_folder(Path(OUT)) / "prompted_responses").read_bytes()

    monkeypatch.chdir(study.folder)
    assert rechecked() == (before := rechecked())
    (study.results / "recipes" / "last-run.txt").write_text("a run on another machine")
    assert rechecked() != before


def test_a_run_deletes_nothing_that_was_not_asked_for_and_clean_does(study):
    folder, before = study.results / "responses" / "grid", set(files(study))
    study.change(conditions=WARMER, grid={"languages": ["en"]})
    study.run(f"{OUT}/responses/grid/en-0.parquet")
    assert before <= set(files(study))
    assert set(read_responses([str(folder)])["language"]) == {"en"}  # not the outdated file too

    (folder / "notes.txt").write_text("mine")
    shutil.copy(study.folder / GRID, folder / "my copy.parquet")
    (study.folder / TABLES[0]).write_text("I have changed this one")
    before = files(study)
    listed = study.langspan("clean", "--dry-run")
    assert f"{GRID}: not in the config" in listed and f"{SAMPLED}: outdated" in listed
    assert files(study) == before
    study.langspan("clean")
    gone = {path.relative_to(study.folder) for path in set(before) - set(files(study))}
    assert {str(path) for path in gone if "recipes" not in path.parts} == set(
        re.findall(r"(?m)^(\S+): ", listed)
    )
    assert sorted(file.name for file in folder.iterdir()) == ["en-0.parquet", "my copy.parquet", "notes.txt"]
    assert [(study.folder / table).exists() for table in TABLES] == [True, False, False]
    assert (study.results / "activations" / "tiny" / "fit" / "de.safetensors").exists()

    study.change(grid={"languages": ["de"]}, compute={"layer_jobs": 2})  # the edits are fitted again
    assert jobs_in(study.run(GRID, model=False))["edits"] == 2
    assert read_rows(study.folder / GRID).equals(read_rows(folder / "my copy.parquet"))


def test_responses_that_are_current_again_are_read_again_though_no_job_runs(study):
    study.change(conditions=WARMER)
    study.run(f"{OUT}/corpora/examples.parquet", "--force")
    with pytest.raises(InputError, match="not of the study's last config"):
        read_responses([str((study.folder / SAMPLED).parent)])
    study.change(conditions={"runs": {"sampled": RUN}})
    assert not jobs_in(study.run(SAMPLED))
    assert len(read_responses([str((study.folder / SAMPLED).parent)])) == 6


def test_a_job_that_failed_runs_again_though_the_table_of_its_earlier_output_is_there(study):
    study.change(conditions=WARMER)
    study.run(TABLES[1], model=False, status=1)
    assert (study.folder / TABLES[1]).exists() and not (study.folder / SAMPLED).exists()
    planned = jobs_in(study.run(*TABLES, "--dry-run"))
    assert {"prompted_responses", "tables_conditions"} < set(planned) and "activations" not in planned


def test_a_new_version_of_a_scoring_library_gives_new_scores_that_name_it(study):
    (package := study.folder / "upgraded" / "pycld2-99.dist-info").mkdir(parents=True)
    (package / "METADATA").write_text("Metadata-Version: 2.1\nName: pycld2\nVersion: 99\n")
    scores = f"{OUT}/scores/conditions/robust.parquet"
    assert jobs_in(study.run(scores, path=[package.parent])) == {"scores": 1}
    stamp = read_stamp(study.folder / scores)
    assert stamp["versions"]["pycld2"] == stamp["made_by"]["ran"][-1]["versions"]["pycld2"] == "99"
    assert {"py3langid", "math-verify", "icu4py", "opencc", "pystemmer", "rjieba"} < set(stamp["versions"])


def test_forcing_a_model_rule_generates_again_and_ends_with_its_run(study):
    study.run(GRID, "--forcerun", "edited_responses", "--until", "corpus", model=False)
    (study.folder / GRID).unlink()
    before = read_rows(study.folder / SAMPLED)
    study.run(GRID, SAMPLED, "--forcerun", "prompted_responses")
    assert study.computed("responses/grid/de-0") == (0, 18 * 4)
    assert study.computed("responses/conditions/sampled-seed0-0") == (6, 6)
    assert read_rows(study.folder / SAMPLED).equals(before)


def test_forcing_the_edits_fits_them_again_and_generates_nothing_where_they_are_the_same(study):
    stored = {path: path.stat().st_ino for path in study.results.glob("store/edits/*.safetensors")}
    study.run(GRID, "--forcerun", "edits", model=False)
    assert sum(path.stat().st_ino != inode for path, inode in stored.items()) == 1


def test_after_the_store_was_deleted_one_more_dose_and_problem_compute_only_those(study):
    before = read_rows(study.folder / GRID)
    shutil.rmtree(study.results / "store")
    study.change(languages=["zh", "de", "en"], grid={"doses": [0.5, 1, 2], "problems": 5})
    study.run(GRID)
    assert study.computed("activations/tiny/fit")[0] == 0
    assert study.computed("responses/grid/de-0") == (6 * 4 + 24, 24 * 5)
    assert before.join(
        read_rows(study.folder / GRID), on=["id", "condition", "response"], how="anti"
    ).is_empty()


def test_damaged_files_are_named_set_aside_and_made_again(study):
    dump, before = study.results / "activations/tiny/fit/de.safetensors", read_rows(study.folder / GRID)
    arrays = dict(Arrays(dump))
    pieces = study.results.glob("store/responses/*/*.parquet")
    damaged = [dump, study.results / "recipes/edits/grid/0.parquet.json", *pieces]
    for file in damaged:
        file.write_bytes(file.read_bytes()[:50])
    output = study.run(GRID)
    for file in damaged:
        assert f"{file.relative_to(study.folder)} is set aside" in output
        assert (study.results / "store" / "damaged" / file.relative_to(study.results)).stat().st_size == 50
    assert study.computed("activations/tiny/fit") == (len(arrays["last/0"]), 3 * len(arrays["last/0"]))
    assert Arrays(dump)["last/3"] == pytest.approx(arrays["last/3"], abs=1e-4) and damaged[1].exists()
    assert study.computed("responses/grid/de-0")[0] == 0 and read_rows(study.folder / GRID).equals(before)


def test_a_missing_chat_template_stops_the_run_before_any_job(study):
    shutil.copytree(study.folder / "model", study.folder / "base")
    (study.folder / "base" / "chat_template.jinja").unlink()
    study.change(models={"tiny": {"path": "./model"}, "base": {"path": "./base"}})
    output = study.run(status=2)
    assert not jobs_in(output) and "Traceback" not in output
    assert re.match(r"langspan: models\.base: .*\bbase\b.* no chat", output.splitlines()[-1])


def test_representation_needs_no_answers_and_plans_no_generation(study):
    for file in (study.folder / "data" / "eval").glob("*.jsonl"):
        pl.read_ndjson(file).drop("answer").write_ndjson(file)
    rules = set(jobs_in(study.run("representation", "--dry-run")))
    assert {"representation_report", "capture", "depth_probes"} <= rules
    assert not rules & {"edits", "edited_responses", "prompted_responses", "scores"}
    assert re.search(r"langspan: corpora\.eval: .*de\.jsonl.*answer", study.run("--dry-run", status=2))


def test_another_limit_on_the_controls_scale_gives_new_strengths_and_new_responses(study):
    assert pl.read_csv(study.folder / TABLES[2])["languages_out_of_reach"].max() == 0
    study.change(grid={"control_scale": 1})
    study.run(TABLES[2])
    random = pl.read_csv(study.folder / TABLES[2]).filter(subspace="random")
    assert random["energy_ratio"].max() < 1 and random["languages_out_of_reach"].min() > 0
    assert study.computed("responses/controls/de-0")[0] > 0


def test_extended_can_leave_out_the_search_the_noise_floor_and_a_control(study):
    before = pl.read_csv(study.folder / TABLES[2])
    study.change(grid={"controls": ["random"], "noise_floor": False, "search": []})
    planned = study.run("all", "--dry-run")  # the store has all that `extended` now asks for
    assert re.search(r"rule report:\n +input: .*statistics/controls\.parquet", planned)
    assert "/search" not in planned
    study.run(TABLES[2], model=False)
    expected = {cell for cell in before["cell"] if cell == "baseline" or cell.startswith("random")}
    assert set(pl.read_csv(study.folder / TABLES[2])["cell"]) == expected < {*before["cell"]}
