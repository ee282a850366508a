import numpy as np
import pytest

from langspan import InputError, save_edits, shift
from langspan.cluster.costs import Throughput
from langspan.cluster.plan import Plan
from langspan.cluster.plan.text import describe
from langspan.config import load_study
from langspan.methods.experiment import methods, vector_languages
from langspan.stages.checks import check_study
from workflow.tiny_study import shards, unpack_release

MINE = {"study": "mine", "models": {"base": {"path": "org/model"}, "other": {"path": "org/other"}}}
VECTOR = {"vector": "mean_difference", "blocks": [2]}


def study_of(arms, **methods):
    return load_study(MINE | {"methods": {"arms": arms} | methods})


def test_arms_become_candidates_and_each_model_its_own_jobs():
    arms = {
        "tuned": {"model": "other"},
        "toward": VECTOR | {"strengths": [0.5, 2]},
        "told": {"system": "Answer in {language_name} {as JSON}."},
        "paper": {"cells": ["diffpca-wiener-r4-d1"]},
    }
    study = study_of(arms, languages=["de"], problems=10)
    names = ["tuned", "toward@0.5", "toward@2", "told", "paper:diffpca-wiener-r4-d1"]
    assert [candidate.name for candidate in methods(study).trials] == names
    base, other = methods(study).shards
    assert (list(base.arms), list(other.arms), base.generations) == (["baseline", *names[1:]], ["tuned"], 50)
    assert base.arms["told"].system == "Answer in German {as JSON}."


def test_halving_over_the_papers_cells_costs_at_most_a_quarter_of_the_grid_and_holds_problems_out():
    study = study_of({"paper": {"cells": "all"}}, search="halving")
    full = sum(shard.generations for shard in shards(study) if shard.family == "grid")
    assert full == 104_500 and sum(shard.generations for shard in methods(study).shards) <= full / 4
    *choosing, last = methods(study).rounds
    assert sorted(problem for step in [*choosing, last] for problem in step.problems) == list(range(250))
    assert (last.arms, len(last.problems)) == (1, 125)
    assert all(set(step.chosen_on).isdisjoint(last.problems) for step in [*choosing, last])
    assert "\n0 of " in describe(Plan(study, Throughput(), "methods"))


def test_the_objective_is_one_of_the_metrics():
    assert study_of({"a": VECTOR}, objective="lines").methods.objective == "lines"
    with pytest.raises(InputError, match=r"methods\.objective: There is no metric 'speed'"):
        study_of({"a": VECTOR}, objective="speed")


def test_only_a_vector_needs_dumps_and_only_of_the_languages_that_it_is_fitted_on():
    def dumped(arm):
        study = study_of({"a": arm}, languages=["th"])
        return vector_languages(study, methods(study))

    assert dumped({"system": "Hi."}) == []
    assert dumped(VECTOR | {"against": "English"}) == ["en", "th"]
    assert len(dumped(VECTOR)) == 11


@pytest.mark.parametrize(
    ("arm", "message"),
    [
        ({}, "a: nothing sets it apart"),
        ({"model": "absent"}, "a.model: 'absent' is not among"),
        ({"vector": "mean_difference"}, "a.blocks: a vector needs"),
        (VECTOR | {"cells": "all"}, "a: give one of"),
        (VECTOR | {"model": "other"}, "a: fits on `methods.model` only"),
        ({"system": "Hi.", "strengths": [1, 2]}, "a.strengths: needs `vector` or `edits`"),
        ({"condition": "switch"}, "a.condition: 'switch' is neither native nor"),
        ({"cells": ["mean_svd-projection-r11-d1"]}, "a.cells: .* rank 10 at most"),
        ({"cells": "mean_svd-projection-r1-d1"}, "a.cells: give `all`, or a list"),
    ],
)
def test_an_arm_that_makes_no_sense_is_named(arm, message):
    with pytest.raises(InputError, match=f"^methods.arms.{message}"):
        study_of({"a": arm})


@pytest.mark.parametrize(
    ("arm", "message"),
    [
        ({"edits": "wide.safetensors"}, r"wide\.safetensors has width 48, but the model has width 32"),
        ({"edits": "deep.safetensors"}, "names block 4, but the model has blocks 0 to 3"),
        ({"edits": "{language}.safetensors"}, r"for en: en\.safetensors cannot be read"),
        (VECTOR | {"blocks": [1, 9]}, "blocks names block 9"),
    ],
)
def test_an_edit_that_does_not_fit_its_model_is_named_before_any_job(tmp_path, monkeypatch, arm, message):
    monkeypatch.chdir(unpack_release(1, tmp_path))
    for name, block, width in (("wide", 1, 48), ("deep", 4, 32), ("de", 1, 32)):
        save_edits({block: shift(np.ones(width))}, f"{name}.safetensors")
    config = {"study": "s", "models": {"m": {"path": "./model"}}, "languages": ["de", "en"]}
    with pytest.raises(InputError, match=message):
        check_study(load_study(config | {"methods": {"arms": {"a": arm}}}), {"methods"})


def test_methods_that_fit_nothing_need_no_fit_corpus_in_their_languages(tmp_path):
    for code in ("yo", "ha"):
        rows = (f'{{"id": {i}, "question": "{code} {i}", "answer": {i}}}\n' for i in range(6))
        (tmp_path / f"{code}.jsonl").write_text("".join(rows))
    config = MINE | {"languages": ["yor", "hau_Latn"], "corpora": {"eval": {"source": str(tmp_path)}}}
    study = load_study(config | {"methods": {"arms": {"a": {"model": "other"}}}})
    assert study.languages == ["yo", "ha"]
    check_study(study, {"methods"})
    with pytest.raises(InputError, match=r"^corpora\.fit: "):
        check_study(study, {"all"})
    with pytest.raises(InputError, match=r"^corpora\.fit: "):
        load_study(config | {"methods": {"arms": {"a": VECTOR}}})
