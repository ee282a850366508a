"""Studies that earlier releases stored open with the same tables, and no model work."""

import re
import shutil
from pathlib import Path

import polars as pl
import pytest

from langspan.bookkeeping.planned import StoredWork
from langspan.bookkeeping.upkeep import copy_outputs_to_store
from langspan.config import load_study, read_config
from langspan.legacy.history import FORMER_PLACE
from langspan.methods.history import read_history
from langspan.stages import keys
from langspan.storage import read_rows
from langspan.storage.store import FOLDERS
from langspan.study.experiment import grid
from models.server.mock_chat import chat_server
from workflow.tiny_study import OUT, Study, shards, unpack_release

TABLES = ["table1", "table6", "grid", "calibration", "controls", "search"]


def undone(config="study.yaml"):
    """The model jobs of the study in the current folder that the store does not spare their model."""
    study = load_study(read_config(config))
    done, jobs = StoredWork(study), shards(study)
    dumps = [(model, role) for model in study.local_models for role in ("fit", "eval")]
    return [s.family for s in jobs if not all(done.generated(s))] + [
        dump for dump in dumps if done.dumped(study.dump_settings(*dump, study.languages)) < 1
    ]


@pytest.mark.parametrize(("release", "deleted"), [(1, []), (2, [".snakemake", f"{OUT}/store"])])
def test_an_upgrade_gives_the_same_tables_and_loads_no_model(tmp_path, release, deleted):
    study = Study(unpack_release(release, tmp_path))
    for folder in deleted:
        shutil.rmtree(tmp_path / folder)
    study.shuffle_times()
    study.change(statistics={"rule": "paper"})  # as those releases' tables were
    tables = {path: pl.read_csv(tmp_path / path) for path in (f"{OUT}/tables/{name}.csv" for name in TABLES)}
    edits = {path: path.read_bytes() for path in study.results.glob("edits/*/*")}
    before = sorted(study.results.rglob("*"))
    assert study.gpu_jobs("extended", *["methods"] * (release > 1)) == {}
    assert sorted(study.results.rglob("*")) == before
    study.run(*tables, model=False)
    for path, table in tables.items():
        assert pl.read_csv(tmp_path / path).select(table.columns).equals(table), path
    assert all(path.read_bytes() == content for path, content in edits.items())  # none was fitted again


def test_the_third_release_opens_with_its_history_and_needs_neither_weights_nor_a_response(tmp_path):
    study = Study(unpack_release(3, tmp_path))
    for folder in ("model", "lora"):
        shutil.rmtree(tmp_path / folder)
    tables = {
        path: pl.read_csv(tmp_path / path) for path in (f"{OUT}/tables/{name}.csv" for name in TABLES[:2])
    }
    responses = {path: read_rows(path) for path in study.results.glob("responses/*/*")}
    history = read_history(study.results, FORMER_PLACE)
    with chat_server() as api:
        config = tmp_path / "study.yaml"
        config.write_text(re.sub(r'http://[^"]+', api.url, config.read_text()))
        study.change(statistics={"rule": "paper"})
        assert study.gpu_jobs("extended", "methods") == {}
        study.run(*tables, f"{OUT}/methods/confirmation.csv", model=False)
    assert all(body["messages"] == [{"role": "user", "content": "Hello."}] for body in api.bodies)
    for path, table in tables.items():
        assert pl.read_csv(tmp_path / path).select(table.columns).equals(table), path
    assert all(read_rows(path).select(rows.columns).equals(rows) for path, rows in responses.items())
    verdict, now = pl.read_csv(study.results / "methods/confirmation.csv"), read_history(study.results)
    assert verdict.select("condition", "seen").row(0) == ("asked", 0) and len(now.looks) == 1
    assert [(p.id, p.held_out) for p in now.problems] == [(p.id, p.held_out) for p in history.problems]


@pytest.mark.parametrize("deleted", [[], [".snakemake"]])
@pytest.mark.parametrize("release", [1, 2, 3])
def test_the_store_takes_over_all_that_was_costly(tmp_path, monkeypatch, release, deleted):
    monkeypatch.chdir(unpack_release(release, tmp_path))
    for folder in deleted:
        shutil.rmtree(folder)
    assert undone() == []  # `langspan plan` counts it before any run
    copy_outputs_to_store(Path(OUT))
    study = load_study(read_config("study.yaml"))
    key = keys.edits_key(grid(study).edits[0], StoredWork(study).inputs)
    assert Path(OUT, "store", "edits", f"{key}.safetensors").samefile(f"{OUT}/edits/grid/0.safetensors")
    for folder in ("activations", "responses", "edits", "models", "recipes"):
        shutil.rmtree(Path(OUT, folder))
    assert undone() == [] and not Path(OUT, "store", "untraced").exists()


@pytest.mark.parametrize("release", [1, 2])
def test_a_release_can_recall_the_stored_responses(tmp_path, monkeypatch, release):
    monkeypatch.chdir(unpack_release(release, tmp_path))
    monkeypatch.setitem(FOLDERS, "responses", "responses-2")
    copy_outputs_to_store(Path(OUT))
    assert set(undone()) - {"methods"} == {"grid", "controls", "search", "conditions"}


def test_an_old_response_that_is_older_than_its_schedule_is_kept_but_not_trusted(tmp_path, monkeypatch):
    monkeypatch.chdir(unpack_release(1, tmp_path))
    record = next(f for f in Path(".snakemake/metadata").iterdir() if '"grid_schedule"' in f.read_text())
    record.write_text(re.sub(r'"endtime": [\d.]+', '"endtime": 9e9', record.read_text()))
    copy_outputs_to_store(Path(OUT))
    assert undone() == ["grid"] and Path(OUT, "store/untraced/responses/grid/de-0.parquet").is_file()


def test_a_folder_keeps_the_revision_of_the_second_release_until_a_file_that_counts_changes(
    tmp_path, monkeypatch
):
    """That release digested `eval_results.json`, and no further chat template."""
    monkeypatch.chdir(unpack_release(2, tmp_path))
    copy_outputs_to_store(Path(OUT))
    Path("model/additional_chat_templates").mkdir()
    Path("model/additional_chat_templates/default.jinja").write_text("{{ messages[0]['content'] }}")
    assert {"grid", "conditions", "methods", ("tiny", "fit")} < set(undone())
    shutil.rmtree("model/additional_chat_templates")
    Path("model/eval_results.json").write_text('{"accuracy": 1}')
    assert undone() == []
