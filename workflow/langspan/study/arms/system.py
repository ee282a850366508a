"""A system prompt."""

from typing import Any

from langspan.study.arms.kind import Kind, Trial
from langspan.study.fields import setting


class System(Kind):
    KEY = "system"

    system: str | None = setting(None, "A system prompt. `{language_name}` and `{language}` are filled in.")

    def settings(self, trial: Trial, language: str) -> dict[str, Any]:
        named = str(self.system).replace("{language_name}", self.name_of(language))
        return {"system": named.replace("{language}", language)}

    def words(self) -> str:
        return f"The system prompt is “{self.system}”."
