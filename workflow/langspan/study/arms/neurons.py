"""Language-specific MLP neurons, which `geometry.neurons` finds by their entropy (LAPE)."""

from typing import Any

from langspan.study.arms.kind import Kind, Trial
from langspan.study.fields import Share, setting
from langspan.study.settings import Fit


class Neurons(Kind):
    KEY = "neurons"
    WEIGHTS = FITTED = ONE_MODEL = EDITS = True
    ENGINE = "plain"

    neurons: Share | None = setting(
        None, "The share of MLP neurons taken as language-specific. It runs on the plain engine.", gt=0
    )

    def baselines(self) -> dict[str, dict[str, Any]]:
        return {"neurons": {"neurons": 0.01}}

    def check(self) -> None:
        allowed = self._study.compute.engine != "fast"
        self.require(allowed, "neurons", "needs the plain engine, which `compute.engine: fast` forbids")

    def caution(self) -> str:
        if self._study.compute.engine == "plain":
            return ""
        return "runs on the plain, slower engine, the only one that can set neurons."

    def settings(self, trial: Trial, language: str) -> dict[str, Any]:
        fit = Fit(model=self._study.setup(self._arm.model), languages=tuple(sorted(self._study.languages)))
        return {"neurons": self.neurons, "fit": fit}

    def words(self) -> str:
        return (
            f"Of the {100 * (self.neurons or 0):g}% of MLP neurons that are most particular to a language "
            "(LAPE), the asked language's are held at their mean, and the other languages' at zero."
        )
