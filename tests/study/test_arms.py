"""The kinds of arm: what each tells its job, and what each refuses."""

from dataclasses import is_dataclass, replace
from pathlib import Path

import pytest
from pydantic import BaseModel, ValidationError

from langspan import InputError
from langspan.bookkeeping.planned import PlannedInputs
from langspan.config import load_study
from langspan.data.generation import Prefix, Response, Script
from langspan.methods.experiment import methods
from langspan.methods.scanning import scans
from langspan.project import ROOT
from langspan.stages.responses import shard_requests
from langspan.study.arms import KINDS
from langspan.study.arms.arm import cautions, descriptions, every_arm
from langspan.study.arms.kind import Kind
from langspan.study.arms.system import System
from langspan.study.arms.translate import translation_steps
from langspan.study.settings import Adapter, ArmSettings, Dosed, Fit, Fitted, Loaded, Translation, Vector

LOCAL = {"path": "org/model"}
CHAT = {"server": {"kind": "chat", "url": "http://localhost:1/v1", "model": "m"}}  # never asked


def study_of(model=LOCAL, study=None, **block):
    return load_study({"study": "s", "models": {"m": model}, "methods": block} | (study or {}))


def told(arm, language="ru", **options):
    study = study_of(arms={"a": arm}, languages=[language], **options)
    return methods(study).shards[-1].arms["a"]


def test_every_kind_is_one_module_and_the_manual_names_its_key_and_its_baselines():
    modules = {file.stem for file in (ROOT / "workflow/langspan/study/arms").glob("*.py")}
    assert {kind.__module__.rpartition(".")[2] for kind in KINDS} == modules - {"__init__", "arm", "kind"}
    page = (ROOT / "docs" / "arms.md").read_text(encoding="utf-8")
    names = [*(kind.KEY for kind in KINDS), *(arm.name for arm in every_arm(study_of(baselines="all")))]
    assert [name for name in names if f"`{name}" not in page] == []


def test_an_instruction_is_in_english_in_the_language_or_ones_own():
    assert told({"instruction": "english"}).instruction.endswith("its explanation in Russian.")
    assert told({"instruction": "native"}).instruction.endswith("на русском языке.")
    assert told({"instruction": {"Russian": "По-русски!"}}).instruction == "По-русски!"


def test_a_prefix_opens_the_reasoning_of_a_model_that_thinks():
    assert told({"prefix": "Решим."}).prefix == Prefix("Решим.")
    thinking = told({"prefix": {"ru": "Решим.", "de": "Also."}}, model=LOCAL | {"thinking": True})
    assert thinking.prefix == Prefix("Решим.", "reasoning")


def test_of_several_models_only_those_that_think_get_the_prefix_in_their_reasoning():
    models = {"thinks": LOCAL | {"thinking": True}, "plain": LOCAL}
    block = {"model": list(models), "languages": ["ru"], "arms": {"a": {"prefix": "Решим."}}}
    study = load_study({"study": "s", "models": models, "methods": block})
    assert [job.arms["a"].prefix.part for job in methods(study).groups] == ["reasoning", None]


def test_a_script_follows_the_language_and_the_task_and_says_where_it_is_no_use():
    assert told({"script": "only"}).script == Script(("Cyrillic",))
    assert told({"script": "only"}, "ja").script == Script(("Hiragana", "Katakana", "Han"))
    maths = {"corpora": {"eval": {"source": "demo-eval", "task": "math"}}, "languages": ["en", "zh"]}
    assert told({"script": "only"}, "zh", study=maths).script.lone_letters
    (caution,) = cautions(study_of(baselines=["script"], languages=["de", "en", "ru", "sw"]))
    assert "cannot tell Latin-script languages apart" in caution and caution.endswith("German, Swahili.")
    assert cautions(study_of(baselines=["script"], languages=["ru"])) == []


def walk(translation, *replies):
    chain, prompts = translation_steps(translation, "Beispiel P\n\nP\nAnswer:", "P", None), []
    step = next(chain)
    for reply in replies:
        prompts.append(tuple(step))
        try:
            step = chain.send(reply)
        except StopIteration as end:
            return prompts, end.value
    pytest.fail("It asks for a further step.")


def test_translation_replaces_the_problem_and_the_reply_and_counts_every_step():
    both = Translation(problem="en: {text}", response="de: {text}")
    prompts, response = walk(
        both,
        Response("<think>hm</think> Problem", (), True, False, 3, 10),
        Response("so</think>\nFive.", (), False, True, 100, 1000),
        Response(" Fünf.", (), False, False, 0, 7),
    )
    assert prompts == [("en: P", False), ("Beispiel P\n\nProblem\nAnswer:", True), ("de: Five.", False)]
    assert response == Response("so</think>Fünf.", (), True, True, 1113, 7)
    back, unclosed = Translation(response="de: {text}"), Response("so", (), True, True, 9, 0)
    assert walk(back, unclosed)[1] == unclosed
    assert (
        walk(back, Response("Five.", (), False), Response("Fünf.", (), False, False, 0, 7))[1].reply_tokens
        is None
    )
    assert told({"translate": "both"}).condition == "switch-en"
    assert told({"translate": "both"}, "en").translate.problem is None


def test_neurons_have_jobs_of_their_own_on_the_plain_engine_and_say_so():
    study = study_of(study={"compute": {"engine": "vllm"}}, baselines=["neurons", "prefix"], languages=["ru"])
    jobs = [(list(shard.arms), shard.engine) for shard in methods(study).shards]
    assert jobs == [(["baseline", "prefix"], None), (["neurons"], "plain")]
    (caution,) = cautions(study)
    assert all(words in caution for words in ("arm neurons", "plain", "slower"))


def test_a_scan_is_told_of_no_held_out_problem():
    study = study_of(baselines=["vector"], condition="switch-en", languages=["de", "ru"])
    found = scans(study, methods(study))
    assert list(found) == ["vector_mean_difference", "vector_probe"]
    for scan in found.values():
        assert [shard.arms[scan.arm].edits.against for shard in scan.shards] == ["en"] * 2
        assert scan.strengths == (0.5, 1, 2) and list(scan.problems) == study.sides["choosing"]
        assert not any(shard.problems for shard in scan.shards)


def test_all_baselines_stand_beside_ones_own_and_a_chat_api_is_told_which_it_lacks():
    study = study_of(baselines="all", arms={"mine": {"system": "Hi."}})
    assert len(every_arm(study)) == 10 and "leaves out" not in " ".join(cautions(study))
    assert len(set(descriptions(study).values())) == 11
    chat = study_of(CHAT, baselines="all")
    assert [arm.name.partition("_")[0] for arm in every_arm(chat)] == ["instruction"] * 2 + ["translate"] * 2
    (on_prefix,) = (caution for caution in cautions(chat) if "prefix" in caution)
    assert all(words in on_prefix for words in ("`baselines: all`", "leaves out prefix:", "'m'", "chat API"))
    assert "methods." not in on_prefix  # no key that the user never wrote
    others = ("script", "vector_mean_difference", "vector_probe", "neurons")
    assert all(name in " ".join(cautions(chat)) for name in others)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "arms: give an arm, or `baselines`"),
        ({"baselines": "every"}, "baselines: give `all`, or a list"),
        ({"baselines": ["lape"]}, "baselines: there is no 'lape'; choose from instruction_english, "),
        ({"baselines": "all", "arms": {"script": {"system": "Hi."}}}, "arms.script: one of the `baselines`"),
        ({"baselines": ["script"], "model": CHAT}, "baselines.script: 'm' is a chat API"),
        (
            {"baselines": ["neurons"], "study": {"compute": {"engine": "fast"}}},
            "baselines.* the plain engine",
        ),
        ({"baselines": ["vector"], "problems": 4}, "baselines.* at least 3 problems to choose on"),
        ({"baselines": ["translate"], "study": {"languages": ["de", "ru"]}}, "baselines.* add en to"),
        (
            {"arms": {"a": {"prefix": {"ru": "Так."}}}, "languages": ["de", "ru"]},
            "arms.a.prefix: .* no text for de",
        ),
        ({"arms": {"a": {"prefix": " "}}}, "arms.a.prefix: it has no text"),
        ({"arms": {"a": {"system": "Hi.", "prefix_in": "response"}}}, "arms.a.prefix_in: needs `prefix`"),
        ({"arms": {"a": {"instruction": "nativ"}}}, "arms.a.instruction: give `english`, `native`, or"),
        ({"arms": {"a": {"translate": "both", "script": "only"}}}, "arms.a.script: would not reach"),
        ({"arms": {"a": {"vector": "probe", "blocks": "all"}}}, "arms.a.blocks: give `scan`, or"),
        ({"arms": {"a": {"neurons": 0.01, "cells": "all"}}}, "arms.a: give one of"),
    ],
)
def test_what_cannot_run_is_refused_with_the_config(options, message):
    with pytest.raises(InputError, match=f"^methods.{message}"):
        study_of(**options)


def test_a_field_that_a_job_would_not_be_told_is_an_error(monkeypatch):
    monkeypatch.setattr(System, "settings", lambda *_: {"suffix": "Be brief."})
    with pytest.raises(ValidationError, match="suffix"):
        told({"system": "Hi."})
    monkeypatch.setattr(System, "settings", lambda *_: {})
    with pytest.raises(NotImplementedError):
        told({"system": "Hi."})


def test_a_kind_that_rewrites_requests_has_keys_of_its_own_and_one_that_does_not_is_an_error(monkeypatch):
    def asked(text):
        study = study_of(study={"preset": "demo"}, arms={"a": {"system": text}}, languages=["ru"])
        inputs = PlannedInputs(study, Path("none"))
        inputs.record = lambda name: {"revision": name}
        return shard_requests(methods(study).shards[0].but(problems=(0,)), inputs)

    monkeypatch.setattr(System, "settings", Kind.settings)
    with pytest.raises(NotImplementedError):
        asked("Hi.")
    monkeypatch.setattr(System, "rewrite", lambda self, request: replace(request, system=self.system))
    both = [*asked("Hi."), *asked("Ho.")]
    assert [item.request.system for item in both] == [None, "Hi.", None, "Ho."]
    assert len({item.key for item in both}) == 3


def variations(value):
    """Each field's path, and a copy of the value in which only that field differs."""
    fields = dict(value) if isinstance(value, BaseModel) else vars(value)
    for name, own in fields.items():
        if name == "rewrites":
            continue  # the test of a new kind varies it
        nested = isinstance(own, BaseModel) or is_dataclass(own)
        for path, other in variations(own) if nested else [("", another(own))]:
            copy = value.model_copy(update={name: other}) if isinstance(value, BaseModel) else None
            yield f"{name}.{path}".rstrip("."), copy or replace(value, **{name: other})


def another(value):
    assert value is not None, "give every field a value"
    if isinstance(value, bool):
        return not value
    if isinstance(value, dict):
        return {key: another(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return (value[-1], *value[1:])
    return {"cue-en": "switch-en", "all": "decode", "response": "reasoning"}.get(value, value * 2)


CELL = Fitted(subspace="random", operator="projection", rank=2, seed=1)


@pytest.mark.parametrize(
    "edits",
    [
        Dosed(edit=CELL, strengths=(1, 2), strength=1, dose=1, matched_to=CELL),
        Vector(vector="probe", against="en", blocks=(1, 2), strength=1, phase="all"),
        Loaded(content={"1": "digest"}, strength=1, phase="all"),
    ],
)
def test_every_field_of_an_arm_changes_the_key_of_its_responses(edits):
    study = study_of(study={"preset": "demo"}, arms={"a": {"condition": "cue-en"}}, languages=["ru"])
    job, inputs = methods(study).shards[0], PlannedInputs(study, Path("none"))
    inputs.record = lambda name: {"revision": name}
    arm = ArmSettings(
        edits=edits,
        condition="cue-en",
        system="Hi.",
        cell="c",
        file="f",
        fit=Fit.model_construct(model="m", languages=("en", "ru")),
        instruction="Please.",
        prefix=Prefix("So", "response"),
        script=Script(("Han", "Latin")),
        translate=Translation(problem="{text}", response="{text}"),
        neurons=0.1,
        adapter=Adapter(folder="f", content="digest"),
    )

    def key(own):
        own = own.model_copy(update={"fit": Fit(model={"name": own.fit.model}, languages=own.fit.languages)})
        return shard_requests(job.model_copy(update={"arms": {"a": own}, "problems": (0,)}), inputs)[0].key

    alike = {path for path, other in variations(arm) if key(other) == key(arm)}
    assert alike == {
        "cell",
        "file",
        "adapter.folder",
        "translate.steps",
    }  # they locate edits, or size the job
