"""A user's own edits, from a file of `save_edits`."""

from pathlib import Path
from typing import Any

from langspan.edit import Edit, load_edits
from langspan.errors import located
from langspan.study.arms.kind import Extent, Scaled, Trial
from langspan.study.fields import setting
from langspan.study.settings import Loaded


class SavedEdits(Scaled):
    KEY = "edits"

    edits: str | None = setting(
        None, "A file of `save_edits`. `{language}` and `{model}` in its path are filled in.", min_length=1
    )

    def edits_path(self, language: str) -> str:
        return self.for_model(str(self.edits)).replace("{language}", language)

    def file_edits(self, language: str) -> dict[int, Edit]:
        with located(f"{self._key}.edits, for {language}"):
            edits = load_edits(Path(self.edits_path(language)).expanduser())
        self.require(edits, "edits", f"{self.edits_path(language)} holds no edit.")
        return edits

    def extents(self) -> list[Extent]:
        return [
            (f"{self._key}.edits: {self.edits_path(code)}", block, edit.width)
            for code in self.languages
            for block, edit in self.file_edits(code).items()
        ]

    def settings(self, trial: Trial, language: str) -> dict[str, Any]:
        content = {str(block): edit.digest for block, edit in self.file_edits(language).items()}
        strength = 1.0 if trial.strength is None else trial.strength
        loaded = Loaded(content=content, strength=strength, phase=self.phase)
        return {"edits": loaded, "file": self.edits_path(language)}

    def words(self) -> str:
        return f"The edits in {Path(str(self.edits)).name} are applied{self.when()}"
