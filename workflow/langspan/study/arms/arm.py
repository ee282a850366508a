"""An arm is a model, a prompt condition and a list of kinds."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from langspan.data.generation import BASELINE, Request
from langspan.data.prompts import ASKING, Prompts
from langspan.errors import InputError
from langspan.study.arms import KINDS
from langspan.study.arms.kind import Extent, Kind, Trial
from langspan.study.fields import require
from langspan.study.names import checked_condition, in_pivot, known_model
from langspan.study.schema import Arm, Study
from langspan.study.settings import ArmSettings
from langspan.words import listed


def kinds_of(arm: Arm, study: Study, key: str) -> list[Kind]:
    """A kind for each `KEY` that the arm has set. `key` is the arm's place in the config."""
    return [kind.of(arm, study, key) for kind in KINDS if getattr(arm, kind.KEY) is not None]


def every_arm(study: Study) -> Iterator[tuple[str, Arm, list[Kind]]]:
    """Each of the study's own arms, on each model that it runs on: its name, its keys and its kinds."""
    for name, arm in study.methods.arms.items() if study.methods else ():
        for own in _on_each_model(arm, study):
            yield name, own, kinds_of(own, study, f"methods.arms.{name}")


def _on_each_model(arm: Arm, study: Study) -> list[Arm]:
    models = [arm.model] if arm.model else study.asked_methods.models
    return [arm.model_copy(update={"model": model}) for model in models]


def complete_arm(arm: Arm, study: Study, key: str) -> None:
    """Fill in an arm's defaults, and refuse it if this study cannot run it."""
    methods = study.asked_methods
    if methods.grouped:
        require(not arm.model, f"{key}.model", "every arm runs on each of `methods.model`: leave it out")
    else:
        arm.default(model=methods.model)
        known_model(f"{key}.model", arm.model, study)
    arm.default(condition=methods.condition)
    arm.condition = checked_condition(f"{key}.condition", arm.condition, study)
    for own in _on_each_model(arm, study):
        kinds = kinds_of(own, study, key)
        for kind in kinds:
            kind.check()
            for name in kind.model_fields_set:
                setattr(arm, name, getattr(kind, name))
        _check_arm(own, kinds, study, key)


def _check_arm(arm: Arm, kinds: Sequence[Kind], study: Study, key: str) -> None:
    methods = study.asked_methods
    require(_description(arm, kinds, study), key, "nothing sets it apart from the baseline")
    editing = ", ".join(kind.KEY for kind in KINDS if kind.EDITS)
    require(sum(kind.EDITS for kind in kinds) < 2, key, f"give one of {editing}")
    for name in sorted(arm.model_fields_set - {*Arm.model_fields, *(kind.KEY for kind in KINDS)}):
        needed = " or ".join(f"`{kind.KEY}`" for kind in KINDS if name in kind.model_fields)
        require(any(kind.given(name) for kind in kinds), f"{key}.{name}", f"needs {needed}")
    for kind in kinds:
        what = "edits" if kind.EDITS else f"a `{kind.KEY}`"
        runs = arm.model in study.local_models or not kind.WEIGHTS
        require(runs, key, f"{arm.model!r} is a chat API, which cannot apply {what}")
        require(arm.model in methods.models or not kind.FITTED, key, "fits on `methods.model` only")
        require(not (methods.grouped and kind.ONE_MODEL), key, f"`{kind.KEY}` takes only one `methods.model`")
        if kind.FITTED and "fit" in study.lacks:
            raise InputError(study.lacks["fit"])


def built_in(study: Study) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each arm of `baselines: all`: its name, its kind's key, and the keys that a user would give it."""
    for kind in KINDS:
        offered = kind.of(Arm(), study, "methods.baselines").baselines()
        yield from ((name, kind.KEY, keys) for name, keys in offered.items())


def arm_settings(arm: Arm, kinds: Sequence[Kind], trial: Trial, language: str) -> ArmSettings:
    """What a job in this language is told of the arm. Each kind must add to it."""
    fields: dict[str, Any] = {"condition": arm.condition}
    rewrites: dict[str, Any] = {}
    for kind in kinds:
        if not (own := kind.settings(trial, language)):
            raise NotImplementedError(f"The kind of arm `{kind.KEY}` tells its job nothing.")
        rewrites |= own.pop("rewrites", {})
        fields |= own
    return ArmSettings(**fields, rewrites=rewrites or None)


def arm_request(arm: ArmSettings, prompts: Prompts, language: str, problem: int, examples: int) -> Request:
    """What one of `Shard.compared` asks of the model, on the problem at this position in the corpus."""
    prompt = prompts.prompt(str(arm.condition), language, problem, examples, arm.instruction)
    adapter = arm.adapter.folder if arm.adapter else None
    request = Request(prompt, system=arm.system, prefix=arm.prefix, script=arm.script, adapter=adapter)
    for kind in KINDS:
        if arm.rewrites and kind.KEY in arm.rewrites:
            request = kind(**arm.rewrites[kind.KEY]).rewrite(request)
    return request


def descriptions(study: Study) -> dict[str, str]:
    """What the baseline and each arm do, in words."""
    methods = study.asked_methods
    models = " or ".join(study.models[name].label for name in methods.models)
    baseline = f"{models}, unedited. {_condition_words(methods.condition, study)}"
    return {BASELINE: baseline} | {
        name: _description(arm, kinds, study) for name, arm, kinds in every_arm(study)
    }


def _description(arm: Arm, kinds: Sequence[Kind], study: Study) -> str:
    said = []
    if arm.model not in study.asked_methods.models:
        said.append(f"The model is {study.models[arm.model].label}.")
    if arm.condition != study.asked_methods.condition:
        said.append(_condition_words(arm.condition, study))
    return " ".join([*said, *(kind.words() for kind in kinds)])


def _condition_words(condition: str, study: Study) -> str:
    kind, _, pivot = condition.partition("-")
    if not pivot:
        return "The whole prompt is in the language asked."
    names = {"examples": "worked examples", "problem": "problem", "keyword": "closing keyword"}
    said = [" It asks in English for a reply in the language tested."] if kind in ASKING else []
    if parts := [names[part] for part in in_pivot(kind, study, study.asked_methods.examples)]:
        said.insert(0, f"The prompt has its {listed(parts)} in {study.words([pivot])[pivot]['name']}.")
    return "".join(said).strip() or f"Without worked examples, {condition} leaves the prompt as it is."


def cautions(study: Study) -> list[str]:
    """What a user must know of the arms, before the run and beside its verdict."""
    own = ((name, kind.caution()) for name, _, kinds in every_arm(study) for kind in kinds)
    said = [f"The arm {name} {caution}" for name, caution in dict.fromkeys(own) if caution]
    left_out = study.asked_methods.left_out
    for why in dict.fromkeys(left_out.values()):
        names = ", ".join(name for name, own in left_out.items() if own == why)
        said.append(f"`baselines: all` leaves out {names}: {why}.")
    return said


def arm_extents(study: Study, model: str) -> list[Extent]:
    """What the arms ask of one model. A file of edits that cannot be read is an error."""
    kinds = (kind for _, arm, own in every_arm(study) if arm.model == model for kind in own)
    return [extent for kind in kinds for extent in kind.extents()]


def check_extents(extents: Sequence[Extent], sizes: Mapping[str, Any]) -> None:
    """Refuse an arm that needs other blocks or another width than `sizes` has as `layers` and `width`."""
    for what, block, width in extents:
        if block >= sizes["layers"]:
            raise InputError(
                f"{what} names block {block}, but the model has blocks 0 to {sizes['layers'] - 1}."
            )
        if width not in (None, sizes["width"]):
            raise InputError(f"{what} has width {width}, but the model has width {sizes['width']}.")
