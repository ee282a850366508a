"""Tokens with letters of another script cannot be written. `models.core.script_mask` finds them."""

from typing import Any, Literal

import regex

from langspan.data.generation import Script
from langspan.data.languages import SECOND_SCRIPTS, language_row
from langspan.scoring.tasks import task_named
from langspan.study.arms.kind import Kind, Trial
from langspan.study.fields import setting


class OnlyScript(Kind):
    KEY = "script"
    WEIGHTS = True

    script: Literal["only"] | None = setting(None, "Tokens with letters of another script cannot be written.")

    def baselines(self) -> dict[str, dict[str, Any]]:
        return {"script": {"script": "only"}}

    def caution(self) -> str:
        others = [code for code in self.languages if code != "en"]
        latin = [self.name_of(code) for code in others if any(_writes(s, "a") for s in self._scripts(code))]
        if not (names := ", ".join(latin)):
            return ""
        return f"cannot tell Latin-script languages apart, so it does not keep English out of {names}."

    def settings(self, trial: Trial, language: str) -> dict[str, Any]:
        return {"script": Script(self._scripts(language), self._needs_letters())}

    def words(self) -> str:
        lone = ", and so can a Latin letter that stands alone" if self._needs_letters() else ""
        return (
            "Letters of other scripts cannot be written. "
            f"Digits, symbols and common LaTeX commands can{lone}. "
            "It cannot tell languages of one script apart, such as those in Latin letters."
        )

    def _needs_letters(self) -> bool:
        task = task_named(self._study.corpora.eval.task)
        return task.has_options or task.has_variables

    def _scripts(self, language: str) -> tuple[str, ...]:
        own = language_row(language, self._study.language_table).script
        if _writes(own, "あ"):
            return ("Hiragana", "Katakana", "Han")
        return (own, SECOND_SCRIPTS[language]) if language in SECOND_SCRIPTS else (own,)


def _writes(script: str, letter: str) -> bool:
    return bool(regex.match(rf"\p{{Script={script}}}", letter))
