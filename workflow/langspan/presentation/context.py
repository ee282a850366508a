"""What an output must know about its study beyond the numbers."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Context:
    """`note` is printed on every output. Both mappings are keyed by the label of a model or a run.

    `paper_models` gives the label's name in resources/published.csv, and has it only where both the model
    and the data are the paper's. `hub_ids` gives the path that the model was loaded from.
    """

    study: str
    note: str | None
    reference_rank: int
    paper_models: Mapping[str, str] = field(default_factory=dict)
    hub_ids: Mapping[str, str] = field(default_factory=dict)
