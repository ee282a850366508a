"""Files as each release stored them must open whole in this one. Never rewrite a `format…` folder."""

from pathlib import Path

import numpy as np
import pytest

from langspan import InputError, load_edits
from langspan.scoring import score_table
from langspan.stages.arms import scheduled_arms
from langspan.stages.capture import stored_bases
from langspan.storage import Arrays, read_rows, read_stamp, stamps
from langspan.storage.activations import BEFORE_THINK, Activations
from langspan.storage.responses import ResponseStore

FIRST = Path(__file__).parent / "format1"


def test_the_current_format_has_its_samples():
    samples = list(FIRST.with_name(f"format{stamps.FORMAT}").iterdir())
    assert {read_stamp(file)["format"] for file in samples} == {stamps.FORMAT}


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_activations(dtype):
    stored, expected = (
        Activations([FIRST / f"activations-{dtype}.safetensors"]),
        np.arange(36).reshape(3, 2, 2, 3),
    )
    np.testing.assert_array_equal(stored.layer(1)[0], expected[:, 0, 1])
    np.testing.assert_array_equal(stored.layer(0, BEFORE_THINK)[0], expected[:, 1, 0])


def test_subspaces():
    bases = stored_bases(Arrays(FIRST / "subspaces.safetensors"), "last", 0)
    np.testing.assert_array_equal(np.hstack(list(bases.values())), np.eye(4))


def test_edits():
    arm = scheduled_arms(
        FIRST / "schedule.parquet", [FIRST / "edits.safetensors"], "de", (range(1), range(1, 2))
    )["c"]
    edits = [load_edits(FIRST / "exported.safetensors")[12], arm[0], arm[1]]
    assert [edit([3.0, 4.0]).tolist() for edit in edits] == [[-1, 4], [-1, 4], [7, 4]]


def test_responses():
    rows = read_rows(FIRST / "responses.parquet")
    assert rows.rows() == [("7", "zh", "switch-en", 18, "glm", 1, "想</think>答案是 18。", False, True)]
    assert score_table(rows, "paper")["joint"].item()


def test_a_later_format_and_a_cut_file_are_refused(tmp_path, monkeypatch):
    (tmp_path / "cut.safetensors").write_bytes((FIRST / "exported.safetensors").read_bytes()[:-8])
    with pytest.raises(InputError, match="cannot be read"):
        load_edits(tmp_path / "cut.safetensors")
    monkeypatch.setattr(stamps, "FORMAT", 0)
    with pytest.raises(InputError, match="upgrade langspan"):
        load_edits(FIRST / "exported.safetensors")


def test_format_2_has_steering_vectors_token_counts_and_the_store():
    second = FIRST.with_name("format2")
    edit = load_edits(second / "steering.safetensors")[3]
    assert (edit([0.0, 0.0]).tolist(), edit.phase, edit.fitted_on["revision"]) == ([2, 4], "decode", "abc")
    row = read_rows(second / "responses.parquet").row(0, named=True)
    assert (row["gold"], row["reasoning_tokens"], row["reply_tokens"]) == ("B", 3, 1)
    assert ResponseStore(second).find(["k"]).rows() == [("k", [0.5], "B", False, False, 0, 1, "{}")]
