"""What a kind of arm is, and the parts that several kinds share."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar

import yaml

from langspan.errors import InputError
from langspan.project import RESOURCES
from langspan.study.cells import Cell
from langspan.study.fields import Distinct, Section, require, setting
from langspan.study.names import language_codes
from langspan.study.settings import Phase

if TYPE_CHECKING:
    from langspan.config import Study
    from langspan.study.method_settings import MethodSettings


@dataclass(frozen=True)
class Trial:
    """One arm at one strength, or at one of its cells. `curve` names those that differ only in strength."""

    name: str
    curve: str
    strength: float | None = None
    cell: Cell | None = None


class Kind(Section):
    """A kind of arm. Its fields are its keys in the config, and it applies to an arm that has `KEY` set."""

    KEY: ClassVar[str]
    WEIGHTS: ClassVar[bool] = False  # a chat API cannot run it
    FITTED: ClassVar[bool] = False  # it is fitted on the `fit` corpus
    EDITS: ClassVar[bool] = False  # it changes activations, as only one kind of an arm may

    @classmethod
    def baselines(cls, study: "Study") -> dict[str, dict[str, Any]]:
        """Its built-in arms by name, as a user would write them."""
        return {}

    def check(self, key: str, study: "Study") -> None:
        """Fill in defaults and refuse mistakes, in a message that starts with `key`."""

    def trials(self, name: str, study: "Study") -> list[Trial]:
        """The arm's candidates, if this kind makes it more than one."""
        return []

    def settings(self, trial: Trial, language: str, study: "Study") -> dict[str, Any]:
        """This kind's fields of the `ArmSettings`, for a job in this language."""
        raise NotImplementedError

    def words(self, study: "Study") -> str:
        """What it does, for the report."""
        raise NotImplementedError

    def caution(self, study: "Study") -> str:
        """What a user must know of the arm in this study, worded to follow the arm's name."""
        return ""


class Scaled(Kind):
    """An edit that is tried at several strengths."""

    WEIGHTS = EDITS = True

    phase: Phase | None = setting(
        None, "When `vector` or `edits` act. By default `all` for a vector, and as saved for `edits`."
    )
    strengths: Distinct[float] = setting(
        [1], "Factors on `vector` or `edits`. Each is tried. A scan's default is 0.5, 1 and 2.", min_length=1
    )

    def check(self, key: str, study: "Study") -> None:
        distinct = len({f"{strength:g}" for strength in self.strengths}) == len(self.strengths)
        require(distinct, f"{key}.strengths", "two are too close")

    def trials(self, name: str, study: "Study") -> list[Trial]:
        if not self.given("strengths"):
            return [Trial(name, name, 1.0)]
        return [Trial(f"{name}@{strength:g}", name, strength) for strength in self.strengths]

    def when(self) -> str:
        """The end of a sentence on what the edit does."""
        return {"prefill": ", in the prompt only.", "decode": ", in the response only."}.get(
            str(self.phase), "."
        )


def methods_of(study: "Study") -> "MethodSettings":
    if study.methods is None:
        raise InputError(
            "The target `methods` needs a `methods` block in the config: see docs/test-your-method.md."
        )
    return study.methods


def name_of(language: str, study: "Study") -> str:
    return study.words([language])[language]["name"]


def by_language(key: str, texts: Mapping[str, str], study: "Study") -> dict[str, str]:
    """The texts of the languages that `methods` generates in, by their codes. Each must have one."""
    known = dict(zip(language_codes(key, list(texts), study), texts.values(), strict=True))
    lacking = [code for code in methods_of(study).languages if not known.get(code, "").strip()]
    require(
        not lacking, key, f"it has no text for {', '.join(lacking)}; an arm can give one for each language"
    )
    return {code: unicodedata.normalize("NFC", known[code]) for code in methods_of(study).languages}


def shipped_texts(name: str, study: "Study") -> dict[str, str]:
    """Our `instruction` or `opening`, in those of the languages that have one."""
    return {code: _texts()[code][name] for code in methods_of(study).languages if code in _texts()}


@cache
def _texts() -> dict[str, dict[str, str]]:
    texts: dict[str, dict[str, str]] = yaml.safe_load((RESOURCES / "remedies.yaml").read_bytes())
    return texts
