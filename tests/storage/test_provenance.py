"""Which stored results count as made by older code."""

from pathlib import Path

import pytest

from langspan.storage.provenance import CODE_VERSIONS, KEPT_STAGES, kept_code, what_ran
from workflow.tiny_study import OUT, unpack_release


def older_stages(folder):
    results = Path(folder, OUT)
    files = [*results.glob("responses/*/*"), *results.glob("edits/*/*.*"), *results.glob("activations/*/*/*")]
    ran = [entry for file in files for entry in what_ran(file) if entry["stage"] in KEPT_STAGES]
    assert {"activations", "edits", "edited_responses"} < {entry["stage"] for entry in ran}
    return {entry["stage"] for entry in ran if entry["code"] != kept_code(entry["stage"])}


@pytest.mark.parametrize("release", [1, 2])
def test_results_of_the_first_two_releases_are_older(tmp_path, release):
    assert {"activations", "edits", "edited_responses"} < older_stages(unpack_release(release, tmp_path))


def test_results_of_89e9d70_are_current_until_the_version_of_their_kind_is_raised(tmp_path, monkeypatch):
    assert older_stages(unpack_release(3, tmp_path)) == set()
    monkeypatch.setitem(CODE_VERSIONS, "edits", CODE_VERSIONS["edits"] + 1)
    assert older_stages(tmp_path) == {"edits", "schedule"}
