"""A system prompt."""

from typing import TYPE_CHECKING, Any

from langspan.study.arms.kind import Kind, Trial, name_of
from langspan.study.fields import setting

if TYPE_CHECKING:
    from langspan.config import Study


class System(Kind):
    KEY = "system"

    system: str | None = setting(None, "A system prompt. `{language_name}` and `{language}` are filled in.")

    def settings(self, trial: Trial, language: str, study: "Study") -> dict[str, Any]:
        named = str(self.system).replace("{language_name}", name_of(language, study))
        return {"system": named.replace("{language}", language)}

    def words(self, study: "Study") -> str:
        return f"The system prompt is “{self.system}”."
