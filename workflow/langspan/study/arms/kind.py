"""What a kind of arm is, and the parts that several kinds share."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Self

import yaml

from langspan.data.generation import Request
from langspan.project import RESOURCES
from langspan.study.cells import Cell
from langspan.study.fields import Section, Some, require, setting
from langspan.study.names import language_codes
from langspan.study.schema import Arm, Study
from langspan.study.settings import Phase

Extent = tuple[str, int, int | None]  # what edits, its highest block, and its width if it has one already


@dataclass(frozen=True)
class Trial:
    """One arm at one strength, cell or adapter. `curve` names those that differ only in strength.

    `scanned` has the strengths that a scan is to choose among.
    """

    name: str
    curve: str
    strength: float | None = None
    cell: Cell | None = None
    adapter: str | None = None
    scanned: tuple[float, ...] = ()


class Kind(Section):
    """A kind of arm. Its fields are its keys in the config, and it applies to an arm that has `KEY` set.

    It needs `words`, and either `rewrite` or `settings`.
    """

    KEY: ClassVar[str]
    WEIGHTS: ClassVar[bool] = False  # a chat API cannot run it
    FITTED: ClassVar[bool] = False  # it is fitted on the `fit` corpus
    ONE_MODEL: ClassVar[bool] = False  # a study can fit it on only one model
    EDITS: ClassVar[bool] = False  # it changes activations, as only one kind of an arm may
    ENGINE: ClassVar[str | None] = None  # the only one that can run it

    _study: Study
    _arm: Arm
    _key: str  # the arm's place in the config, which starts a message

    @classmethod
    def of(cls, arm: Arm, study: Study, key: str) -> Self:
        """This kind's part of an arm."""
        kind = cls(**{name: getattr(arm, name) for name in arm.model_fields_set & set(cls.model_fields)})
        kind._study, kind._arm, kind._key = study, arm, key
        return kind

    def words(self) -> str:
        """What it does, for the report. It is first asked when the config is loaded, after `check`."""
        raise NotImplementedError

    def rewrite(self, request: Request) -> Request:
        """The request as this kind changes it. It runs in the job, which has the fields but no study."""
        raise NotImplementedError(f"The kind of arm `{self.KEY}` has neither `rewrite` nor `settings`.")

    def settings(self, trial: Trial, language: str) -> dict[str, Any]:
        """This kind's fields of the `ArmSettings`, for a job in this language. All enter the store's key."""
        return {"rewrites": {self.KEY: self.model_dump(mode="json")}}

    def baselines(self) -> dict[str, dict[str, Any]]:
        """Its built-in arms by name, as a user would write them."""
        return {}

    def check(self) -> None:
        """Fill in defaults and refuse mistakes."""

    def trials(self, name: str) -> list[Trial]:
        """The arm's candidates, if this kind makes it more than one."""
        return []

    def extents(self) -> list[Extent]:
        """What it asks of the model's shape."""
        return []

    def caution(self) -> str:
        """What a user must know of the arm in this study, worded to follow the arm's name."""
        return ""

    def require(self, holds: object, field: str, problem: str) -> None:
        require(holds, f"{self._key}.{field}", problem)

    @property
    def languages(self) -> list[str]:
        return self._study.asked_methods.languages

    def for_model(self, path: str) -> str:
        return path.replace("{model}", self._arm.model)

    def name_of(self, language: str) -> str:
        return self._study.words([language])[language]["name"]

    def by_language(self, texts: Mapping[str, str]) -> dict[str, str]:
        """The texts of the `languages`, by their codes. Each must have one."""
        codes = language_codes(f"{self._key}.{self.KEY}", list(texts), self._study)
        known = dict(zip(codes, texts.values(), strict=True))
        lacking = ", ".join(code for code in self.languages if not known.get(code, "").strip())
        self.require(not lacking, self.KEY, f"it has no text for {lacking}; give one for each language")
        return {code: unicodedata.normalize("NFC", known[code]) for code in self.languages}

    def shipped_texts(self, name: str) -> dict[str, str]:
        """Our `instruction` or `opening`, in those of the languages that have one."""
        return {code: _texts()[code][name] for code in self.languages if code in _texts()}


class Scaled(Kind):
    """An edit that is tried at several strengths."""

    WEIGHTS = EDITS = True

    phase: Phase | None = setting(
        None, "When `vector` or `edits` act. By default `all` for a vector, and as saved for `edits`."
    )
    strengths: Some[float] = setting(
        [1], "Factors on `vector` or `edits`. Each is tried. A scan's default is 0.5, 1 and 2."
    )

    def check(self) -> None:
        distinct = len({f"{strength:g}" for strength in self.strengths}) == len(self.strengths)
        self.require(distinct, "strengths", "two are too close")

    def trials(self, name: str) -> list[Trial]:
        if not self.given("strengths"):
            return [Trial(name, name, 1.0)]
        return [Trial(f"{name}@{strength:g}", name, strength) for strength in self.strengths]

    def when(self) -> str:
        """The end of a sentence on what the edit does."""
        endings = {"prefill": ", in the prompt only.", "decode": ", in the response only."}
        return endings.get(str(self.phase), ".")


@cache
def _texts() -> dict[str, dict[str, str]]:
    return yaml.safe_load((RESOURCES / "remedies.yaml").read_bytes())
