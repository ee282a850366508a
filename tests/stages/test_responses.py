"""Which responses a job asks its model for, given what the store has."""

from pathlib import Path

import numpy as np
import pytest

from langspan import Edit
from langspan.bookkeeping.planned import PlannedInputs
from langspan.config import load_study, read_config
from langspan.config.files import _merged
from langspan.data.generation import Response
from langspan.stages.inputs import Work
from langspan.stages.responses import Responder, shard_requests
from workflow.tiny_study import shards, unpack_release

EDIT = Edit(*np.random.default_rng(0).standard_normal((2, 32, 2)), np.ones(32))


class Counting:
    """A backend that answers with its arm's name, and counts."""

    def __init__(self):
        self.loaded, self.requests = False, []

    def connect(self):
        self.loaded = True
        return self

    def generate(self, requests, arms, decoding, progress_folder, *, max_rows=None):
        self.requests += requests
        for index, request in reversed(list(enumerate(requests))):
            yield [(index, Response(f"{request.arm} {request.label}", (), False))]

    def ran_on(self):
        return {"device": "cpu"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(unpack_release(1, tmp_path))


def jobs(family, changes):
    study = load_study(_merged(read_config("study.yaml"), changes))
    own = [shard for shard in shards(study) if shard.family == family]
    return own, PlannedInputs(study, Path("results/new"))


def run(family="grid", edit=EDIT, **changes):
    (own, inputs), backend = jobs(family, changes), Counting()
    work = Work(inputs, Path("progress"))
    for settings in own:
        arms = {name: {1: edit} for name, arm in settings.arms.items() if arm.edits}
        backend.rows, _ = Responder(settings, arms, work, backend.connect, {"stage": "test"}).respond()
    return backend


def sampled(**changes):
    run = {"max_new_tokens": 6, "temperature": 0.6, "conditions": ["switch"], "seeds": [0, 1], "top_p": 0.95}
    return {"runs": {"sampled": run | changes}}


def test_a_second_job_loads_no_model_and_gives_the_same_rows():
    first, second = run(), run()
    assert (first.loaded, len(first.requests), second.loaded) == (True, 18 * 4, False)
    assert second.rows.equals(first.rows)
    labels = first.rows.select("condition", "id", "response").rows()
    assert all(text == f"{arm} Language de, condition native, problem {id_}" for arm, id_, text in labels)


@pytest.mark.parametrize(
    ("family", "change", "new"),
    [
        ("grid", {"grid": {"doses": [0.5, 1, 2]}}, 6 * 4),
        ("grid", {"grid": {"problems": 6}}, 18 * 2),
        ("grid", {"corpora": {"eval": {"problems": 9}}}, 0),
        ("grid", {"languages": ["zh", "en", "de"]}, 0),
        ("grid", {"compute": {"tokens_per_job": 200}}, 0),
        ("grid", {"grid": {"cells": ["diffpca-wiener-r1-d1", "diffpca-wiener-r1-d2"]}}, 4),
        ("grid", {"grid": {"strength": 0.2}}, 17 * 4),
        ("grid", {"corpora": {"fit": {"problems": 10}}}, 17 * 4),
        ("grid", {"grid": {"bands": [7, 20, 28]}}, 17 * 4),
        ("grid", {"grid": {"shrinkage": 0.2}}, 17 * 4),
        ("grid", {"grid": {"examples": 0}}, 18 * 4),
        ("grid", {"grid": {"max_new_tokens": 7}}, 18 * 4),
        ("grid", {"models": {"tiny": {"path": "./model", "thinking": True}}}, 18 * 4),
        ("grid", {"models": {"tiny": {"path": "./model", "dtype": "bfloat16"}}}, 18 * 4),
        ("grid", {"models": {"renamed": {"path": "./model"}}}, 0),
        ("controls", {"capture": {"seed": 1}}, 2 * 4),
        ("conditions", {"conditions": {"languages": ["de", "zh"]}}, 2 * 3 * 2),
        ("conditions", {"conditions": sampled(seeds=[0, 1, 2])}, 3 * 2),
        ("conditions", {"conditions": sampled(temperature=0.7)}, 2 * 3 * 2),
    ],
)
def test_a_changed_study_generates_only_what_is_new(family, change, new):
    run(family)
    assert len(run(family, **change).requests) == new


def test_a_refit_is_the_same_edit_if_it_differs_by_rounding_and_another_if_by_more():
    run()
    assert not run(edit=Edit(EDIT.a * (1 + 1e-6), EDIT.b, EDIT.centre)).loaded
    assert not run(edit=Edit(-EDIT.a, -EDIT.b, EDIT.centre)).loaded  # a basis has no sign
    for other in (Edit(EDIT.a, EDIT.b, 2 * EDIT.centre), EDIT.scaled(-1), EDIT.scaled(1.01)):
        assert len(run(edit=other).requests) == 17 * 4
    assert not run().loaded


def test_how_a_server_is_reached_is_no_part_of_a_key_but_its_kind_is():
    def key(server):
        own, inputs = jobs("conditions", {"conditions": sampled(server=server)})
        return shard_requests(own[0], inputs)[0].key

    assert key({"url": "http://a:1"}) == key({"url": "http://b:2", "timeout": 5, "concurrency": 2})
    assert len({key(server) for server in (None, {"kind": "vllm"}, {"kind": "transformers"})}) == 3


def test_keys_are_those_that_stores_of_format_2_hold():
    own, inputs = jobs("grid", {})
    baseline, cell = shard_requests(own[0], inputs)[:2]
    assert (baseline.key, cell.key[-12:]) == ("3c950c5e40625cf0f76e9a5e70430eea", "e0e40267677e")
