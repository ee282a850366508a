"""The kinds of arm. Each is one module with a `Kind` in it, and the bases of `Arm` are the only list of them.

The config's keys, its reference page, the built-in baselines and the report's words all follow from that.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from langspan.errors import InputError
from langspan.study.arms import (
    cells,
    condition,
    edits,
    instruction,
    model,
    neurons,
    prefix,
    script,
    system,
    translate,
    vector,
)
from langspan.study.arms.kind import Kind, Trial
from langspan.study.fields import require
from langspan.study.settings import ArmSettings

if TYPE_CHECKING:
    from langspan.config import Study


class Arm(  # last to first, which is how pydantic lists their keys
    neurons.Neurons,
    cells.PaperCells,
    edits.SavedEdits,
    vector.SteeringVector,
    translate.Translate,
    script.OnlyScript,
    prefix.ForcedPrefix,
    instruction.Instruction,
    system.System,
    condition.Condition,
    model.OtherModel,
):
    """An arm of the config. It has every kind's keys, and is of each kind whose own key is set."""

    @property
    def kinds(self) -> list[type[Kind]]:
        return [kind for kind in KINDS if getattr(self, kind.KEY) is not None]

    def complete(self, key: str, study: "Study") -> None:
        """Fill in its defaults, and refuse it if this study cannot run it. `key` starts the message."""
        for kind in self.kinds:
            kind.check(self, key, study)
        require(self.description(study), key, "nothing sets it apart from the baseline")
        editing = [kind.KEY for kind in KINDS if kind.EDITS]
        require(sum(kind.EDITS for kind in self.kinds) < 2, key, f"give one of {', '.join(editing)}")
        for name in sorted(self.model_fields_set - {kind.KEY for kind in KINDS}):
            owners = [kind for kind in KINDS if name in kind.model_fields]
            needed = " or ".join(f"`{kind.KEY}`" for kind in owners)
            require(set(owners) & set(self.kinds), f"{key}.{name}", f"needs {needed}")
        for kind in self.kinds:
            what = "edits" if kind.EDITS else f"a `{kind.KEY}`"
            local = self.model in study.local_models
            require(
                local or not kind.WEIGHTS, key, f"{self.model!r} is a chat API, which cannot apply {what}"
            )
            own = study.methods and self.model == study.methods.model
            require(own or not kind.FITTED, key, "fits on `methods.model` only")
            if kind.FITTED and "fit" in study.lacks:
                raise InputError(study.lacks["fit"])

    def all_trials(self, name: str, study: "Study") -> list[Trial]:
        found = (kind.trials(self, name, study) for kind in self.kinds)
        return next(filter(None, found), [Trial(name, name)])

    def job_settings(self, trial: Trial, language: str, study: "Study") -> ArmSettings:
        parts = (kind.settings(self, trial, language, study) for kind in self.kinds)
        return ArmSettings(**{name: value for part in parts for name, value in part.items()})

    def description(self, study: "Study") -> str:
        """What it does, in words. Empty for an arm that is the baseline."""
        return " ".join(filter(None, (kind.words(self, study) for kind in self.kinds)))


KINDS: list[type[Kind]] = list(reversed(Arm.__bases__))


def built_in(study: "Study") -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each arm of `baselines: all`: its name, its kind's key, and the keys that a user would give it."""
    for kind in KINDS:
        yield from ((name, kind.KEY, keys) for name, keys in kind.baselines(study).items())
