"""A steering vector that is fitted on the `fit` corpus, at given blocks or where a scan finds it best."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from langspan.geometry.steering import VECTORS, VectorName
from langspan.statistics.scan import FEWEST_PROBLEMS
from langspan.study.arms.kind import Scaled, Trial, methods_of, name_of
from langspan.study.fields import Distinct, Whole, one_of, require, setting
from langspan.study.names import language_codes
from langspan.study.settings import Fit, Vector, model_setup

if TYPE_CHECKING:
    from langspan.config import Study

SCAN, SCANNED_STRENGTHS = "scan", [0.5, 1.0, 2.0]
Blocks = Annotated[Distinct[Whole] | Literal["scan"], one_of("`scan`, or a list of distinct blocks from 0")]


class SteeringVector(Scaled):
    KEY = "vector"
    FITTED = True

    vector: VectorName | None = setting(
        None, "Adds a direction from the other languages to the problem's: `mean_difference` or `probe`."
    )
    against: str | None = setting(None, "For `vector`: from this one language instead.")
    blocks: Blocks = setting([], "For `vector`: the blocks, from 0, whose output it is added to, or `scan`.")

    @classmethod
    def baselines(cls, study: "Study") -> dict[str, dict[str, Any]]:
        """An arm for each kind of vector. It steers away from the prompt's other language, if any."""
        pivot = methods_of(study).condition.partition("-")[2] or None
        return {f"vector_{name}": {"vector": name, "against": pivot, "blocks": SCAN} for name in VECTORS}

    @property
    def scans(self) -> bool:
        return self.blocks == SCAN

    def fitted_on(self, languages: list[str], study: "Study") -> list[str]:
        """The languages whose activations its vectors in these `languages` need."""
        return sorted({*languages, self.against} if self.against else study.languages)

    def check(self, key: str, study: "Study") -> None:
        Scaled.check(self, key, study)
        require(self.blocks, f"{key}.blocks", "a vector needs the blocks that it is added to, or `scan`")
        if self.against:
            (self.against,) = language_codes(f"{key}.against", [self.against], study, study.languages)
        if self.scans:
            self.default(strengths=SCANNED_STRENGTHS)
            enough = len(study.sides["choosing"]) >= FEWEST_PROBLEMS
            require(enough, f"{key}.blocks", f"a scan needs at least {FEWEST_PROBLEMS} problems to choose on")

    def trials(self, name: str, study: "Study") -> list[Trial]:
        return [Trial(name, name)] if self.scans else Scaled.trials(self, name, study)

    def settings(self, trial: Trial, language: str, study: "Study") -> dict[str, Any]:
        vector = Vector(
            vector=str(self.vector),
            against=self.against,
            blocks=() if isinstance(self.blocks, str) else tuple(sorted(self.blocks)),
            strength=1.0 if trial.strength is None else trial.strength,
            phase=self.phase or "all",
        )
        model = model_setup(study, methods_of(study).model)
        return {"edits": vector, "fit": Fit(model=model, languages=tuple(self.fitted_on([language], study)))}

    def words(self, study: "Study") -> str:
        others = name_of(self.against, study) if self.against else "the other languages"
        blocks = f"block{'s' * (len(self.blocks) > 1)} {', '.join(map(str, self.blocks))}"
        return (
            f"A vector from {others} to the language asked, {VECTORS[str(self.vector)].words}, is added at "
            f"{'the block that a scan chose' if self.scans else blocks}{self.when()}"
        )
