"""An arm is a model, a prompt condition and a list of kinds."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import create_model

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

_FIELDS = {name: field for kind in KINDS for name, field in kind.model_fields.items()}
_KEYS: dict[str, Any] = {name: (field.annotation, field) for name, field in _FIELDS.items()}
AnyArm: Any = create_model("Arm", __base__=Arm, **_KEYS)  # with the keys of every kind


class Method:
    """An arm on one model, with a kind for each `KEY` that it has set. `key` is its place in the config.

    To make one fills in its defaults, and refuses it if this study cannot run it.
    """

    def __init__(self, name: str, written: Arm, model: str, study: Study, key: str) -> None:
        methods = study.asked_methods
        known_model(f"{key}.model", model, study)
        self.name, self.model = name, model
        self.condition = checked_condition(f"{key}.condition", written.condition or methods.condition, study)
        arm = written.model_copy(update={"model": model, "condition": self.condition})
        self.kinds = [kind.of(arm, study, key) for kind in KINDS if getattr(arm, kind.KEY) is not None]
        _check(arm, self.kinds, study, key)
        said = [] if model in methods.models else [f"The model is {study.models[model].label}."]
        if self.condition != methods.condition:
            said.append(_condition_words(self.condition, study))
        self.words = " ".join([*said, *(kind.words() for kind in self.kinds)])
        require(self.words, key, "nothing sets it apart from the baseline")

    def trials(self) -> list[Trial]:
        """Its candidates: itself, or one for each strength, cell or adapter."""
        several = [trial for kind in self.kinds for trial in kind.trials(self.name)]
        return several or [Trial(self.name, self.name)]

    def settings(self, trial: Trial, language: str) -> ArmSettings:
        """What a job in this language is told of a trial. Each kind must add to it."""
        fields: dict[str, Any] = {"condition": self.condition}
        rewrites: dict[str, Any] = {}
        for kind in self.kinds:
            if not (own := kind.settings(trial, language)):
                raise NotImplementedError(f"The kind of arm `{kind.KEY}` tells its job nothing.")
            rewrites |= own.pop("rewrites", {})
            fields |= own
        return ArmSettings(**fields, rewrites=rewrites or None)


def _check(arm: Arm, kinds: Sequence[Kind], study: Study, key: str) -> None:
    methods = study.asked_methods
    for kind in kinds:
        kind.check()
        what = "edits" if kind.EDITS else f"a `{kind.KEY}`"
        runs = arm.model in study.local_models or not kind.WEIGHTS
        require(runs, key, f"{arm.model!r} is a chat API, which cannot apply {what}")
        require(arm.model in methods.models or not kind.FITTED, key, "fits on `methods.model` only")
        require(not (methods.grouped and kind.ONE_MODEL), key, f"`{kind.KEY}` takes only one `methods.model`")
        if kind.FITTED and "fit" in study.lacks:
            raise InputError(study.lacks["fit"])
    editing = ", ".join(kind.KEY for kind in KINDS if kind.EDITS)
    require(sum(kind.EDITS for kind in kinds) < 2, key, f"give one of {editing}")
    for name in sorted(arm.model_fields_set - {*Arm.model_fields, *(kind.KEY for kind in KINDS)}):
        needed = " or ".join(f"`{kind.KEY}`" for kind in KINDS if name in kind.model_fields)
        require(any(kind.given(name) for kind in kinds), f"{key}.{name}", f"needs {needed}")


def every_arm(study: Study) -> list[Method]:
    """The study's own arms and then the built-in ones, each on every model that it runs on."""
    methods, found = study.asked_methods, []
    for name, arm in methods.arms.items():
        key, models = f"methods.arms.{name}", [arm.model] if arm.model else methods.models
        require(name != BASELINE, key, "the unedited model has this name; choose another")
        require(not (methods.grouped and arm.model), f"{key}.model", "every arm runs on each: leave it out")
        found += [Method(name, arm, model, study, key) for model in models]
    return found + _built_in(study)[0]


def _built_in(study: Study) -> tuple[list[Method], dict[str, list[str]]]:
    """The arms that `baselines` asks for, and by each reason those of `all` that this study cannot run."""
    methods, key = study.asked_methods, "methods.baselines"
    by_kind = {kind.KEY: kind.of(Arm(), study, key).baselines() for kind in KINDS}
    offered = {name: AnyArm(**keys) for own in by_kind.values() for name, keys in own.items()}
    written = offered if methods.baselines == "all" else methods.baselines
    # A kind's key stands for its arms.
    asked = [name for own in written for name in by_kind.get(own) or [own]]
    for name in asked:
        require(name in offered, key, f"there is no {name!r}; choose from {', '.join(offered)}")
        require(name not in methods.arms, f"methods.arms.{name}", "one of the `baselines` has this name")
    found, left_out = [], defaultdict(list)
    for name in (name for name in offered if name in asked):
        try:
            found += [Method(name, offered[name], model, study, f"{key}.{name}") for model in methods.models]
        except InputError as error:
            if methods.baselines != "all":
                raise
            why = re.sub(r"^methods\.\S+: ", "", str(error)).rstrip(".")
            left_out[why].append(name)
    return found, left_out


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
    return {BASELINE: baseline} | {arm.name: arm.words for arm in every_arm(study)}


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
    own = ((arm.name, kind.caution()) for arm in every_arm(study) for kind in arm.kinds)
    said = [f"The arm {name} {caution}" for name, caution in dict.fromkeys(own) if caution]
    left_out = _built_in(study)[1].items()
    return said + [f"`baselines: all` leaves out {', '.join(names)}: {why}." for why, names in left_out]


def arm_extents(study: Study, model: str) -> list[Extent]:
    """What the arms ask of one model. A file of edits that cannot be read is an error."""
    arms = [arm for arm in every_arm(study) if arm.model == model] if study.methods else []
    kinds = [kind for arm in arms for kind in arm.kinds]
    return [extent for kind in kinds for extent in kind.extents()]


def check_extents(extents: Sequence[Extent], sizes: Mapping[str, Any]) -> None:
    """Refuse an arm that needs other blocks or another width than `sizes` has as `layers` and `width`."""
    last = sizes["layers"] - 1
    for what, block, width in extents:
        if block > last:
            raise InputError(f"{what} names block {block}, but the model has blocks 0 to {last}.")
        if width not in (None, sizes["width"]):
            raise InputError(f"{what} has width {width}, but the model has width {sizes['width']}.")
