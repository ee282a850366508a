"""Each preset runs on downloads alone, and on the problems that its shipped responses answer."""

import re
import shutil
from pathlib import Path

import polars as pl
import pytest
from typer.testing import CliRunner

from langspan import InputError
from langspan.bookkeeping.planned import PlannedInputs
from langspan.cli import app
from langspan.config import PRESETS, load_study, preset_path, read_config
from langspan.corpora import corpus_files, load_examples
from langspan.project import RESOURCES, ROOT
from manual import code_blocks

ON_GRANITE = ("granite", "granite-grid", "remedies", "remedies-xquad")


def ids_in(name, pattern):
    return {
        str(id)
        for file in (RESOURCES / "examples" / name).glob(pattern)
        for id in pl.read_parquet(file)["id"]
    }


def held_out_ids(study):
    return set(study.facts["eval"].rows["id"].unique(maintain_order=True)[study.sides["held_out"]])


def test_every_config_is_a_preset_that_the_help_lists():
    assert set((ROOT / "config").iterdir()) == set(map(preset_path, PRESETS))
    assert set(PRESETS) <= set(re.findall(r"[\w-]+", CliRunner().invoke(app, ["run", "--help"]).stdout))


@pytest.mark.parametrize("preset", PRESETS)
def test_a_preset_names_its_study_and_needs_only_downloads(preset, downloaded):
    assert load_study({"preset": preset}).study == preset


@pytest.mark.parametrize("preset", ON_GRANITE)
def test_the_downloads_give_what_the_folders_gave_and_the_shipped_responses_answer(
    preset, downloaded, shared_data
):
    config = read_config(preset_path(preset))
    for corpus in config["corpora"].values():
        corpus["source"] = str(shared_data / corpus["source"])
    now, before = load_study({"preset": preset}), load_study(config)
    ours, theirs = (PlannedInputs(study, study.results) for study in (now, before))
    assert all(ours.rows(name).equals(theirs.rows(name)) for name in ("fit", "eval", "examples"))
    assert now.sides == before.sides
    assert set(ours.rows("eval")["id"]) == ids_in(preset, "*.parquet")
    if preset.startswith("remedies"):
        assert held_out_ids(now) == ids_in(preset, "held_out.parquet")


def test_the_guides_study_holds_out_the_problems_of_its_shipped_result(downloaded):
    Path("steer.yaml").write_text(code_blocks("test-your-method", "yaml")[0], encoding="utf-8")
    config = read_config("steer.yaml")
    del config["methods"]["arms"]  # its vectors are not made here
    assert held_out_ids(load_study(config)) == ids_in("steer", "held_out.parquet")


def test_mgsms_first_problems_have_the_same_sides_before_their_download(downloaded):
    after = load_study({"preset": "granite"})
    shutil.rmtree("resources")
    before = load_study({"preset": "granite"})
    assert before.facts["eval"].rows is None and before.sides == after.sides


def test_a_users_folder_that_is_called_xquad_is_still_read(downloaded):
    Path("resources/downloads/xquad").rename("xquad")
    assert corpus_files("xquad", ["de"])[0] == [Path("xquad/xquad.de.json")]
    assert len(load_study({"preset": "remedies-xquad"}).sides["held_out"]) == 47
    assert not Path("resources/downloads/xquad").exists()


def test_other_worked_examples_do_not_pass_for_mgsms(downloaded):
    assert len(load_examples("mgsm", ["de"])) == 8
    folder = Path("resources/downloads/mgsm")
    shutil.copy(RESOURCES / "demo" / "eval" / "exemplars.json", folder)
    assert corpus_files("mgsm", ["de"])[1] == [folder / "exemplars.py"]
    (folder / "exemplars.py").write_text("MGSM_EXEMPLARS = {}")
    with pytest.raises(InputError, match="wrong checksum"):
        load_examples("mgsm", ["de"])
