"""The example of `docs/test-your-method.md`: its scripts on a tiny model, and its verdict."""

import yaml

from langspan.config import load_study
from langspan.methods.choice import Choice
from langspan.methods.experiment import methods
from langspan.presentation.finding import confirmation_sentence
from langspan.project import RESOURCES
from langspan.scoring import score_table
from langspan.storage import read_rows
from langspan.study.arms.arm import arm_extents
from manual import code_blocks
from tiny import save_tiny_model


def test_the_pages_script_saves_the_vectors_that_its_config_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_tiny_model(tmp_path / "tiny", layers=21)
    script, config = (
        "\n".join(code_blocks("test-your-method", kind)).replace("ibm-granite/granite-4.0-350m", "./tiny")
        for kind in ("python", "yaml")
    )
    exec(script, {})
    study = load_study(yaml.safe_load(config) | {"corpora": {"eval": {"source": "demo-eval"}}})
    assert [extent[1:] for extent in arm_extents(study, "granite")] == [(20, 64), (20, 64)]
    assert {candidate.name for candidate in methods(study).trials} == {"mine", "instruction_native"}


def test_the_pages_verdict_is_that_of_the_responses_that_ship():
    folder = RESOURCES / "examples" / "steer"
    scores = score_table(read_rows(*sorted(folder.glob("round0-*"))), "robust", workers=1)
    held_out = set(read_rows(folder / "held_out.parquet")["id"])
    choice, choosing = Choice(scores), set(scores["id"]) - held_out
    tested = choice.confirmation(held_out, choice.winner(choosing, ["mine", "instruction_native"]))
    assert code_blocks("test-your-method", "text") == [f"{confirmation_sentence(tested)}\n"]
