"""Cells of the paper's grid."""

from typing import TYPE_CHECKING, Any

from langspan.study.arms.kind import Kind, Trial
from langspan.study.fields import Cells, setting
from langspan.study.names import checked_cells
from langspan.study.settings import schedule_settings
from langspan.study.shards import cells

if TYPE_CHECKING:
    from langspan.config import Study


class PaperCells(Kind):
    KEY = "cells"
    WEIGHTS = FITTED = EDITS = True

    cells: Cells | None = setting(None, "`all` of the grid's cells, or a list of names. Each is tried.")

    def check(self, key: str, study: "Study") -> None:
        self.cells = self.cells and checked_cells(f"{key}.cells", self.cells, study)

    def trials(self, name: str, study: "Study") -> list[Trial]:
        return [Trial(f"{name}:{c.name}", f"{name}:{c.edit}", c.dose, c) for c in cells(study, self.cells)]

    def settings(self, trial: Trial, language: str, study: "Study") -> dict[str, Any]:
        assert trial.cell
        dosed = schedule_settings(study, "methods").arms(study.capture.seed)
        return {"edits": dosed[trial.cell.name], "cell": trial.cell.name}

    def words(self, study: "Study") -> str:
        return "The paper's edit of the prompt: a subspace is weakened in middle blocks, then amplified."
