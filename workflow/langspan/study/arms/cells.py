"""Cells of the paper's grid."""

from typing import Any

from langspan.study.arms.kind import Kind, Trial
from langspan.study.fields import setting
from langspan.study.names import checked_cells
from langspan.study.schema import Cells
from langspan.study.settings import ScheduleSettings


class PaperCells(Kind):
    KEY = "cells"
    WEIGHTS = FITTED = ONE_MODEL = EDITS = True

    cells: Cells | None = setting(None, "`all` of the grid's cells, or a list of names. Each is tried.")

    def check(self) -> None:
        self.cells = self.cells and checked_cells(f"{self._key}.cells", self.cells, self._study)

    def trials(self, name: str) -> list[Trial]:
        cells = self._study.cells(self.cells)
        return [Trial(f"{name}:{cell.name}", f"{name}:{cell.edit}", cell.dose, cell) for cell in cells]

    def settings(self, trial: Trial, language: str) -> dict[str, Any]:
        assert trial.cell
        schedule = ScheduleSettings(strength=self._study.grid.strength, cells=(trial.cell,))
        return {"edits": schedule.arms(self._study.capture.seed)[trial.cell.name], "cell": trial.cell.name}

    def words(self) -> str:
        return "The paper's edit of the prompt: a subspace is weakened in middle blocks, then amplified."
