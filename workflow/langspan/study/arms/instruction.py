"""Simply asking: the prompt opens with the paper's request for the language, in English or translated."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from langspan.data.prompts import INSTRUCTION
from langspan.study.arms.kind import Kind, Trial, by_language, methods_of, name_of, shipped_texts
from langspan.study.fields import one_of, setting

if TYPE_CHECKING:
    from langspan.config import Study

Wording = Annotated[
    Literal["english", "native"] | dict[str, str], one_of("`english`, `native`, or a text for each language")
]


class Instruction(Kind):
    KEY = "instruction"

    instruction: Wording | None = setting(
        None, "The prompt first asks for the language: in `english`, `native`, or a text for each language."
    )

    @classmethod
    def baselines(cls, study: "Study") -> dict[str, dict[str, Any]]:
        return {f"instruction_{wording}": {"instruction": wording} for wording in ("english", "native")}

    def check(self, key: str, study: "Study") -> None:
        self._requests(study, f"{key}.instruction")

    def settings(self, trial: Trial, language: str, study: "Study") -> dict[str, Any]:
        return {"instruction": self._requests(study)[language]}

    def words(self, study: "Study") -> str:
        how = {"english": ", in English", "native": ", in that language"}.get(str(self.instruction), "")
        return f"The prompt first asks for the language{how}: “{next(iter(self._requests(study).values()))}”"

    def _requests(self, study: "Study", key: str = "") -> dict[str, str]:
        if self.instruction == "english":
            return {
                code: INSTRUCTION.format(name=name_of(code, study)) for code in methods_of(study).languages
            }
        own = self.instruction if isinstance(self.instruction, dict) else shipped_texts("instruction", study)
        return by_language(key, own, study)
