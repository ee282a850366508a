"""An arm is a model, a prompt condition and a list of kinds."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from langspan.data.generation import BASELINE, Request
from langspan.data.prompts import IN_PIVOT, Prompts
from langspan.errors import InputError
from langspan.study.arms import KINDS
from langspan.study.arms.kind import Extent, Kind, Trial
from langspan.study.fields import require
from langspan.study.names import checked_condition, known_model
from langspan.study.schema import Arm, Study
from langspan.study.settings import ArmSettings


def kinds_of(arm: Arm, study: Study, key: str) -> list[Kind]:
    """A kind for each `KEY` that the arm has set. `key` is the arm's place in the config."""
    return [kind.of(arm, study, key) for kind in KINDS if getattr(arm, kind.KEY) is not None]


def every_arm(study: Study) -> Iterator[tuple[str, Arm, list[Kind]]]:
    """Each of the study's own arms: its name, its keys and its kinds."""
    for name, arm in study.methods.arms.items() if study.methods else ():
        yield name, arm, kinds_of(arm, study, f"methods.arms.{name}")


def complete_arm(arm: Arm, study: Study, key: str) -> None:
    """Fill in an arm's defaults, and refuse it if this study cannot run it."""
    methods = study.asked_methods
    arm.default(model=methods.model, condition=methods.condition)
    known_model(f"{key}.model", arm.model, study)
    arm.condition = checked_condition(f"{key}.condition", arm.condition, study)
    kinds = kinds_of(arm, study, key)
    for kind in kinds:
        kind.check()
        for name in kind.model_fields_set:
            setattr(arm, name, getattr(kind, name))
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
        require(arm.model == methods.model or not kind.FITTED, key, "fits on `methods.model` only")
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
    request = Request(prompt, system=arm.system, prefix=arm.prefix, script=arm.script)
    for kind in KINDS:
        if arm.rewrites and kind.KEY in arm.rewrites:
            request = kind(**arm.rewrites[kind.KEY]).rewrite(request)
    return request


def descriptions(study: Study) -> dict[str, str]:
    """What the baseline and each arm do, in words."""
    methods = study.asked_methods
    baseline = f"{study.models[methods.model].label}, unedited. {_condition_words(methods.condition, study)}"
    return {BASELINE: baseline} | {
        name: _description(arm, kinds, study) for name, arm, kinds in every_arm(study)
    }


def _description(arm: Arm, kinds: Sequence[Kind], study: Study) -> str:
    said = []
    if arm.model != study.asked_methods.model:
        said.append(f"The model is {study.models[arm.model].label}.")
    if arm.condition != study.asked_methods.condition:
        said.append(_condition_words(arm.condition, study))
    return " ".join([*said, *(kind.words() for kind in kinds)])


def _condition_words(condition: str, study: Study) -> str:
    kind, _, pivot = condition.partition("-")
    if not pivot:
        return "The whole prompt is in the language asked."
    names = {"examples": "worked examples", "problem": "problem", "keyword": "closing keyword"}
    *others, last = (names[part] for part in IN_PIVOT[kind])
    parts = f"{', '.join(others)} and {last}" if others else last
    asks = " It asks in English for the problem's language." if kind == "instruction" else ""
    return f"The prompt has its {parts} in {study.words([pivot])[pivot]['name']}.{asks}"


def cautions(study: Study) -> list[str]:
    """What a user must know of the arms, before the run and beside its verdict."""
    said = [
        f"The arm {name} {caution}"
        for name, _, kinds in every_arm(study)
        for kind in kinds
        if (caution := kind.caution())
    ]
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
