"""A steering vector that is fitted on the `fit` corpus, at given blocks or where a scan finds it best."""

from typing import Annotated, Any, Literal

from langspan.geometry.steering import VECTORS, VectorName
from langspan.study.arms.kind import Extent, Scaled, Trial
from langspan.study.fields import Distinct, Whole, one_of, setting
from langspan.study.names import language_codes
from langspan.study.settings import Fit, Vector

SCAN, SCANNED_STRENGTHS = "scan", [0.5, 1.0, 2.0]
FEWEST_PROBLEMS = 3  # with fewer, a scan's first round alone would be over its budget
Blocks = Annotated[Distinct[Whole] | Literal["scan"], one_of("`scan`, or a list of distinct blocks from 0")]


class SteeringVector(Scaled):
    KEY = "vector"
    FITTED = True

    vector: VectorName | None = setting(
        None, "Adds a direction from the other languages to the problem's: `mean_difference` or `probe`."
    )
    against: str | None = setting(None, "For `vector`: from this one language instead.")
    blocks: Blocks = setting([], "For `vector`: the blocks, from 0, whose output it is added to, or `scan`.")

    def baselines(self) -> dict[str, dict[str, Any]]:
        """An arm for each kind of vector. It steers away from the prompt's other language, if any."""
        pivot = self._study.asked_methods.condition.partition("-")[2] or None
        return {f"vector_{name}": {"vector": name, "against": pivot, "blocks": SCAN} for name in VECTORS}

    @property
    def scans(self) -> bool:
        return self.blocks == SCAN

    def check(self) -> None:
        super().check()
        self.require(self.blocks, "blocks", "a vector needs the blocks that it is added to, or `scan`")
        if self.against:
            key, study = f"{self._key}.against", self._study
            (self.against,) = language_codes(key, [self.against], study, study.languages)
        if self.scans:
            self.default(strengths=SCANNED_STRENGTHS)
            sides = self._study.sides
            self.require(sides["held_out"], "blocks", "a scan chooses, so it needs `held_out` above 0")
            enough = len(sides["choosing"]) >= FEWEST_PROBLEMS
            self.require(enough, "blocks", f"a scan needs at least {FEWEST_PROBLEMS} problems to choose on")

    def trials(self, name: str) -> list[Trial]:
        return [Trial(name, name, scanned=tuple(self.strengths))] if self.scans else super().trials(name)

    def extents(self) -> list[Extent]:
        return [] if isinstance(self.blocks, str) else [(f"{self._key}.blocks", max(self.blocks), None)]

    def settings(self, trial: Trial, language: str) -> dict[str, Any]:
        vector = Vector(
            vector=str(self.vector),
            against=self.against,
            blocks=() if isinstance(self.blocks, str) else tuple(sorted(self.blocks)),
            strength=1.0 if trial.strength is None else trial.strength,
            phase=self.phase or "all",
        )
        fitted_on = {language, self.against} if self.against else self._study.languages
        fit = Fit(model=self._study.setup(self._arm.model), languages=tuple(sorted(fitted_on)))
        return {"edits": vector, "fit": fit}

    def words(self) -> str:
        others = self.name_of(self.against) if self.against else "the other languages"
        blocks = f"block{'s' if len(self.blocks) > 1 else ''} {', '.join(map(str, self.blocks))}"
        return (
            f"A vector from {others} to the language asked, {VECTORS[str(self.vector)].words}, is added at "
            f"{'the block that a scan chose' if self.scans else blocks}{self.when()}"
        )
