"""Simply asking: the prompt opens with the paper's request for the language, in English or translated."""

from typing import Annotated, Any, Literal

from langspan.data.prompts import INSTRUCTION
from langspan.study.arms.kind import Kind, Trial
from langspan.study.fields import one_of, setting

Wording = Annotated[
    Literal["english", "native"] | dict[str, str], one_of("`english`, `native`, or a text for each language")
]


class Instruction(Kind):
    KEY = "instruction"

    instruction: Wording | None = setting(
        None, "The prompt first asks for the language: in `english`, `native`, or a text for each language."
    )

    def baselines(self) -> dict[str, dict[str, Any]]:
        return {f"instruction_{wording}": {"instruction": wording} for wording in ("english", "native")}

    def settings(self, trial: Trial, language: str) -> dict[str, Any]:
        return {"instruction": self._requests()[language]}

    def words(self) -> str:
        how = {"english": ", in English", "native": ", in that language"}.get(str(self.instruction), "")
        return f"The prompt first asks for the language{how}: “{next(iter(self._requests().values()))}”"

    def _requests(self) -> dict[str, str]:
        if self.instruction == "english":
            return {code: INSTRUCTION.format(name=self.name_of(code)) for code in self.languages}
        own = self.instruction if isinstance(self.instruction, dict) else self.shipped_texts("instruction")
        return self.by_language(own)
