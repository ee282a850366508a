"""The response, or its reasoning, is made to open in the language. `scoring.forced` gives that no credit."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from langspan.data.generation import Prefix
from langspan.study.arms.kind import Trial, by_language, methods_of, shipped_texts
from langspan.study.arms.model import OtherModel
from langspan.study.fields import one_of, setting

if TYPE_CHECKING:
    from langspan.config import Study


class ForcedPrefix(OtherModel):
    KEY = "prefix"
    WEIGHTS = True

    prefix: Annotated[str | dict[str, str], one_of("a text, or one for each language")] | None = setting(
        None, "The response is made to open with this text, or with one for each language."
    )
    prefix_in: Literal["reasoning", "response"] | None = setting(
        None,
        "What `prefix` opens. By default the reasoning, if `thinking` is on or the template opens it.",
    )

    @classmethod
    def baselines(cls, study: "Study") -> dict[str, dict[str, Any]]:
        return {"prefix": {"prefix": shipped_texts("opening", study)}}

    def check(self, key: str, study: "Study") -> None:
        self._openings(study, f"{key}.prefix")
        if study.models[self.model].thinking:
            self.default(prefix_in="reasoning")

    def settings(self, trial: Trial, language: str, study: "Study") -> dict[str, Any]:
        return {"prefix": Prefix(self._openings(study)[language], self.prefix_in)}

    def words(self, study: "Study") -> str:
        first, *others = dict.fromkeys(self._openings(study).values())
        like = " or its like in the language asked" * bool(others)
        part = self.prefix_in or "response"
        return f"The {part} is made to open with “{first}”{like}. Only what follows counts towards fidelity."

    def _openings(self, study: "Study", key: str = "") -> dict[str, str]:
        same = dict.fromkeys(methods_of(study).languages, str(self.prefix))
        return by_language(key, self.prefix if isinstance(self.prefix, dict) else same, study)
