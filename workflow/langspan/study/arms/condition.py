"""Another of the paper's prompt conditions."""

from typing import TYPE_CHECKING, Any

from langspan.data.prompts import IN_PIVOT
from langspan.study.arms.kind import Kind, Trial, methods_of, name_of
from langspan.study.fields import derived
from langspan.study.names import checked_condition

if TYPE_CHECKING:
    from langspan.config import Study


class Condition(Kind):
    KEY = "condition"

    condition: str = derived("", "Another prompt condition, such as `instruction-en`.", "the baseline's")

    def check(self, key: str, study: "Study") -> None:
        self.default(condition=methods_of(study).condition)
        self.condition = checked_condition(f"{key}.condition", self.condition, study)

    def settings(self, trial: Trial, language: str, study: "Study") -> dict[str, Any]:
        return {"condition": self.condition}

    def words(self, study: "Study") -> str:
        return condition_words(self.condition, study) * (self.condition != methods_of(study).condition)


def condition_words(condition: str, study: "Study") -> str:
    kind, _, pivot = condition.partition("-")
    if not pivot:
        return "The whole prompt is in the language asked."
    names = {"examples": "worked examples", "problem": "problem", "keyword": "closing keyword"}
    *others, last = (names[part] for part in IN_PIVOT[kind])
    parts = f"{', '.join(others)} and {last}" if others else last
    asks = " It asks in English for the problem's language." * (kind == "instruction")
    return f"The prompt has its {parts} in {name_of(pivot, study)}.{asks}"
