"""A user's own edits, from a file of `save_edits`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from langspan.edit import Edit, load_edits
from langspan.study.arms.kind import Scaled, Trial
from langspan.study.fields import setting
from langspan.study.settings import Loaded

if TYPE_CHECKING:
    from langspan.config import Study


class SavedEdits(Scaled):
    KEY = "edits"

    edits: str | None = setting(
        None, "A file of `save_edits`. `{language}` in its path is filled in.", min_length=1
    )

    def edits_path(self, language: str) -> str:
        return str(self.edits).replace("{language}", language)

    def file_edits(self, language: str) -> dict[int, Edit]:
        return load_edits(Path(self.edits_path(language)).expanduser())

    def settings(self, trial: Trial, language: str, study: "Study") -> dict[str, Any]:
        content = {str(block): edit.digest for block, edit in self.file_edits(language).items()}
        strength = 1.0 if trial.strength is None else trial.strength
        loaded = Loaded(content=content, strength=strength, phase=self.phase)
        return {"edits": loaded, "file": self.edits_path(language)}

    def words(self, study: "Study") -> str:
        return f"The edits in {Path(str(self.edits)).name} are applied{self.when()}"
