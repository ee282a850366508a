"""Tables, figures, claims and the report, all made from a study's statistics and nothing else.

Those statistics come as *frames*: data frames with fixed names, which `stages.frames` computes.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Context:
    """The names and settings of a study that its tables, figures and report print.

    `note` is printed on every output. `paper_models` and `hub_ids` are keyed by the label of a model or a
    run: the first gives its name in resources/published.csv, only where both the model and the data are the
    paper's; the second the path that it was loaded from. `language_names` has the study's own languages.
    `replicates` is the bootstrap's, which bounds the smallest p that it can tell from zero. `rule` is
    the scoring rule behind the tables and claims. `cluster_size` is the evaluation corpus's number of
    problems for each observation.
    """

    study: str
    note: str | None
    reference_rank: int
    paper_models: Mapping[str, str] = field(default_factory=dict)
    hub_ids: Mapping[str, str] = field(default_factory=dict)
    language_names: Mapping[str, str] = field(default_factory=dict)
    replicates: int = 4000
    rule: str = "robust"
    cluster_size: float = 1

    @property
    def other_rule(self) -> str:
        return "paper" if self.rule == "robust" else "robust"
