"""The response, or its reasoning, is made to open in the language. Scoring gives that no credit."""

from typing import Annotated, Any, Literal

from langspan.data.generation import Prefix
from langspan.study.arms.kind import Kind, Trial
from langspan.study.fields import one_of, setting


class ForcedPrefix(Kind):
    KEY = "prefix"
    WEIGHTS = True

    prefix: Annotated[str | dict[str, str], one_of("a text, or one for each language")] | None = setting(
        None, "The response is made to open with this text, or with one for each language."
    )
    prefix_in: Literal["reasoning", "response"] | None = setting(
        None,
        "What `prefix` opens. By default the reasoning, if `thinking` is on or the template opens it.",
    )

    def baselines(self) -> dict[str, dict[str, Any]]:
        return {"prefix": {"prefix": self.shipped_texts("opening")}}

    def check(self) -> None:
        if self._study.models[self._arm.model].thinking:
            self.default(prefix_in="reasoning")

    def settings(self, trial: Trial, language: str) -> dict[str, Any]:
        return {"prefix": Prefix(self._openings()[language], self.prefix_in)}

    def words(self) -> str:
        first, *others = dict.fromkeys(self._openings().values())
        like = " or its like in the language asked" if others else ""
        part = self.prefix_in or "response"
        return f"The {part} is made to open with “{first}”{like}. Only what follows counts towards fidelity."

    def _openings(self) -> dict[str, str]:
        same = dict.fromkeys(self.languages, str(self.prefix))
        return self.by_language(self.prefix if isinstance(self.prefix, dict) else same)
