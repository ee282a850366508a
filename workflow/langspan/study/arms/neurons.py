"""Language-specific MLP neurons, which `geometry.neurons` finds by their entropy (LAPE)."""

from typing import TYPE_CHECKING, Any

from langspan.study.arms.kind import Kind, Trial, methods_of
from langspan.study.fields import Share, require, setting
from langspan.study.settings import Fit, model_setup

if TYPE_CHECKING:
    from langspan.config import Study


class Neurons(Kind):
    KEY = "neurons"
    WEIGHTS = FITTED = EDITS = True

    neurons: Share | None = setting(
        None, "The share of MLP neurons taken as language-specific. It runs on the plain engine.", gt=0
    )

    @classmethod
    def baselines(cls, study: "Study") -> dict[str, dict[str, Any]]:
        return {"neurons": {"neurons": 0.01}}

    def check(self, key: str, study: "Study") -> None:
        allowed = study.compute.engine != "fast"
        require(allowed, f"{key}.neurons", "needs the plain engine, which `compute.engine: fast` forbids")

    def caution(self, study: "Study") -> str:
        return "runs on the plain, slower engine, the only one that can set neurons." * (
            study.compute.engine != "plain"
        )

    def settings(self, trial: Trial, language: str, study: "Study") -> dict[str, Any]:
        return {"neurons": self.neurons, "fit": neuron_fit(study)}

    def words(self, study: "Study") -> str:
        return (
            f"Of the {100 * (self.neurons or 0):g}% of MLP neurons that are most particular to a language "
            "(LAPE), the asked language's are held at their mean, and the other languages' at zero."
        )


def neuron_fit(study: "Study") -> Fit:
    return Fit(model=model_setup(study, methods_of(study).model), languages=tuple(sorted(study.languages)))
