"""The frames between scores and tables, on outcomes small enough to count by eye."""

import numpy as np
import polars as pl
import pytest

from langspan.config import load_study
from langspan.config.context import context
from langspan.scoring import score_table
from langspan.stages.frames import (
    conditions_frame,
    controls_frame,
    drift_frame,
    grid_by_language,
    grid_counts,
    grid_frame,
    grouped,
    scorer_audit,
)
from langspan.stages.probes import boundary_check
from langspan.storage import write_arrays
from langspan.storage.activations import Activations

LOCAL = "Sie bezahlt für alle Äpfel zusammen sehr viel. Die Antwort lautet 8.000."
RIGHT, WRONG = LOCAL.replace("8.000", "8000"), LOCAL.replace("8.000", "7")
ENGLISH = "She pays a great deal for all of the apples together. The answer is 8,000."
RUNS = {"a": {"label": "A", "model": "M", "thinking": None}}


def responses(conditions, run=None, seed=0):
    """condition → German problems' responses. One that ends in … was truncated."""
    rows = [
        (str(i), "de", condition, 8000, run, seed, text, text.endswith("…"), False)
        for condition, texts in conditions.items()
        for i, text in enumerate(texts)
    ]
    columns = ["id", "language", "condition", "gold", "run", "seed", "response"]
    columns += ["truncated", "reasoning_open"]
    return pl.DataFrame(rows, columns, schema_overrides={"run": pl.String, "gold": pl.Float64}, orient="row")


def test_the_audit_shows_a_gain_that_is_only_the_scorers():
    rows = responses(
        {"baseline": [LOCAL, LOCAL, WRONG, RIGHT], "cell": [ENGLISH, ENGLISH, RIGHT, "Sie hat 3 …"]}
    )
    scores = {rule: grouped(score_table(rows, rule), RUNS) for rule in ("paper", "robust")}
    audit = scorer_audit(scores, replicates=50)
    assert audit.select("rule", "accuracy_delta", "same_language", "drifted", "truncated").rows() == [
        ("paper", 0.5, 0.25, 0.5, -0.25),
        ("robust", 0, 0.25, 0, -0.25),
    ]
    more = responses(dict.fromkeys(("baseline", "z", "a"), (RIGHT, WRONG)))
    both = {rule: grouped(score_table(more, rule), RUNS) for rule in ("robust", "paper")}
    ordered = scorer_audit(both, replicates=50).select("condition", "rule").rows()
    assert ordered == [(condition, rule) for condition in "za" for rule in both]
    drift = drift_frame(scores["paper"]).filter(condition="cell")
    assert dict(drift.select("response_language", "share").rows()) == {
        "en": 0.5,
        "de": 0.25,
        "unidentified": 0.25,
    }


def test_a_condition_is_set_against_the_native_prompts_of_its_own_seed():
    natives = {0: [RIGHT, RIGHT], 1: [RIGHT, WRONG]}
    rows = pl.concat(
        responses({"native": n, "translate_test-en": [ENGLISH] * 2}, "a", s) for s, n in natives.items()
    )
    found = conditions_frame(score_table(rows, "paper"), RUNS, replicates=50).filter(pivot="en")
    assert set(found["condition"]) == {"translate_test"}
    assert found["delta"].to_list() == [0, -1, -1, 0.5, -1, -0.5]


def test_controls_are_a_family_of_their_own_and_face_their_cell():
    base = [WRONG] * 4
    rows = responses(
        {
            "baseline": base,
            "cell": [RIGHT] * 3 + [WRONG],
            "baseline-rebatched": base,
            "random-r1": [RIGHT, *base[1:]],
        }
    )
    schedule = pl.DataFrame(
        {"cell": "random-r1", "subspace": "random", "rank": 1, "matched_to": "cell"}
        | {"language": ["de", "fr"], "achieved_dose": [0.25, 9.0], "held": True}
    )
    found = controls_frame(score_table(rows, "paper"), rows, schedule, "M", replicates=50).filter(
        metric="joint"
    )
    columns = ["cell", "delta", "changed_responses", "versus_delta", "energy_ratio", "languages_out_of_reach"]
    assert found.select(columns).rows()[1:] == [
        ("baseline-rebatched", 0, 0, None, None, None),
        ("random-r1", 0.25, 1, 0.5, 0.25, 1),
    ]


def test_published_numbers_are_matched_only_to_the_papers_own_protocol():
    assert context(load_study({"preset": "paper", "study": "again"}))["paper_models"]["Qwen2.5"] == "Qwen2.5"
    assert context(load_study({"preset": "paper", "grid": {"problems": 50}}))["paper_models"] == {}
    assert context(load_study({"preset": "small"}))["paper_models"] == {}


def test_the_boundary_check_and_identical_translations(tmp_path):
    before = np.float32([[1, 0], [1, 0], [9, 9]])
    for name, last in (("de", [[0, 2], [0, 2], [1, 1]]), ("en", [[3, 0], [3, 0], [2, 2]])):
        write_arrays({"before_think/0": before, "last/0": np.float32(last)}, tmp_path / name, {})
    paths = [tmp_path / "de", tmp_path / "en"]
    found = boundary_check(Activations(paths), ["de", "en"], problems=2)
    assert found["cosine"].to_list() == [0, 1, 0.5]
    assert found["relative_change"].to_list() == pytest.approx([5**0.5, 2, (5**0.5 + 2) / 2])
    twins = Activations(paths, [["eins", "zwei", "$x$"], ["one", "two", "$x$"]])
    assert twins.layer(0)[1].tolist() == [[3, 0], [3, 0], [1, 1]]


def test_five_changed_problems_count_as_a_gain_only_by_the_papers_rule():
    rows = responses({"baseline": [WRONG] * 30, "cell": [RIGHT] * 5 + [WRONG] * 25})
    cell = {"cell": "cell", "subspace": "mean_svd", "operator": "wiener", "rank": 1, "dose": 1}
    given = score_table(rows, "robust"), pl.DataFrame(cell), "M"
    frames = grid_frame(*given), grid_by_language(*given)
    for rule, count in (("paper", 1), ("robust", 0)):
        assert grid_counts(*frames, rule).filter(quantity="joint_up_after_holm")["count"].item() == count
