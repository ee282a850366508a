"""Tokens with letters of another script cannot be written. `models.core.script_mask` finds them."""

from typing import TYPE_CHECKING, Any, Literal

import regex

from langspan.data.generation import Script
from langspan.data.languages import SECOND_SCRIPTS, language_row
from langspan.study.arms.kind import Kind, Trial, methods_of, name_of
from langspan.study.fields import setting

if TYPE_CHECKING:
    from langspan.config import Study

LETTERED_TASKS = ("choice", "math")  # their answers are options' letters, or have variables


class OnlyScript(Kind):
    KEY = "script"
    WEIGHTS = True

    script: Literal["only"] | None = setting(None, "Tokens with letters of another script cannot be written.")

    @classmethod
    def baselines(cls, study: "Study") -> dict[str, dict[str, Any]]:
        return {"script": {"script": "only"}}

    def caution(self, study: "Study") -> str:
        latin = _in_latin_letters(study)
        return (
            latin and f"cannot tell Latin-script languages apart, so it does not keep English out of {latin}."
        )

    def settings(self, trial: Trial, language: str, study: "Study") -> dict[str, Any]:
        return {"script": Script(_scripts(language, study), study.corpora.eval.task in LETTERED_TASKS)}

    def words(self, study: "Study") -> str:
        lone = ", and so can a Latin letter that stands alone" * (study.corpora.eval.task in LETTERED_TASKS)
        return (
            "Letters of other scripts cannot be written. "
            f"Digits, symbols and common LaTeX commands can{lone}. "
            "It cannot tell languages of one script apart, such as those in Latin letters."
        )


def _scripts(language: str, study: "Study") -> tuple[str, ...]:
    own = language_row(language, study.language_table).script
    if _writes(own, "あ"):
        return ("Hiragana", "Katakana", "Han")
    return (own, SECOND_SCRIPTS[language]) if language in SECOND_SCRIPTS else (own,)


def _writes(script: str, letter: str) -> bool:
    return bool(regex.match(rf"\p{{Script={script}}}", letter))


def _in_latin_letters(study: "Study") -> str:
    codes = [code for code in methods_of(study).languages if code != "en"]
    return ", ".join(name_of(c, study) for c in codes if any(_writes(s, "a") for s in _scripts(c, study)))
