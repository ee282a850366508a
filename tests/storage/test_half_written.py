"""A file that another job is writing, or that a killed job left, is no part of a study."""

import json
from pathlib import Path

import pytest

import langspan
from langspan.config import load_study, read_config
from langspan.legacy.history import any_history
from langspan.readers.stored import responses_folder
from langspan.stages.inputs import Inputs
from langspan.stages.reports import provenance
from langspan.storage.files import atomic, write_text
from langspan.storage.provenance import running_now
from workflow.tiny_study import unpack_release

RESULTS = Path("results/old")
pytestmark = pytest.mark.filterwarnings("ignore::langspan.errors.LangspanWarning")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def begin(path):
    """Leave what a job leaves that is killed as it starts to write `path`."""
    with atomic(path) as scratch:
        scratch.touch()
    path.unlink()
    scratch.touch()


def test_a_report_sums_the_times_of_jobs_that_have_ended():
    write_text(json.dumps({"rule": "table", "seconds": 2}), RESULTS / "logs/tables/a.seconds.json")
    begin(RESULTS / "logs/tables/b.seconds.json")
    assert provenance({"ran": [running_now("table")]}, {}, {}, Inputs(RESULTS))["seconds"] == {"table": 2}


def test_a_folder_with_no_whole_file_is_no_family_of_responses():
    for name in ("corpora/eval.parquet", "responses/grid/0.parquet"):
        write_text("whole", RESULTS / name)
    begin(RESULTS / "responses/search/0.parquet")
    assert responses_folder(RESULTS) == RESULTS / "responses/grid"


def test_a_comparisons_page_still_names_the_model():
    unpack_release(3, ".")
    folder = RESULTS / "responses/grid"
    langspan.report(folder, "baseline").save("whole.html")
    begin(folder / "new.parquet")
    langspan.report(folder, "baseline").save("begun.html")
    for page in ("whole.html", "begun.html"):
        assert "Responses of " in Path(page).read_text("utf-8")


def test_an_earlier_releases_held_out_problems_stay_the_same():
    unpack_release(2, ".")
    sides = load_study(read_config("study.yaml")).sides
    begin(RESULTS / "responses/methods/new.parquet")
    assert any_history(RESULTS) and load_study(read_config("study.yaml")).sides == sides
