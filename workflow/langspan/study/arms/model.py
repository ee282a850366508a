"""Another model answers: a checkpoint, one with an adapter, or a chat API."""

from typing import TYPE_CHECKING, Any

from langspan.study.arms.kind import Kind, Trial, methods_of
from langspan.study.fields import derived
from langspan.study.names import known_model

if TYPE_CHECKING:
    from langspan.config import Study


class OtherModel(Kind):
    KEY = "model"

    model: str = derived(
        "", "Another of the `models`: a checkpoint, or one with an adapter.", "the baseline's"
    )

    def check(self, key: str, study: "Study") -> None:
        self.default(model=methods_of(study).model)
        known_model(f"{key}.model", self.model, study)

    def settings(self, trial: Trial, language: str, study: "Study") -> dict[str, Any]:
        return {}  # each model has jobs of its own

    def words(self, study: "Study") -> str:
        return f"The model is {study.models[self.model].label}." * (self.model != methods_of(study).model)
