"""The registry of a study's exhibits: every table and figure, and the frames of statistics behind it.

The workflow builds its DAG from this list, and the report its page. Builders are named as text, so that
reading the list imports no plotting library. A new exhibit is a function, whose docstring is its caption, and
one line of `EXHIBITS`.
"""

import pkgutil
from collections.abc import Mapping
from typing import Any

from langspan.presentation import Context

_WITHOUT_GENERATION = {"capture", "minima", "probes", "boundary", "containment", "position"}
# The frames that the claims read scores from, and their twins under the other scoring rule.
RESCORED = {name: f"{name}_other_rule" for name in ("grid", "selection", "conditions")}
_BOTH_RULES = (*RESCORED, *RESCORED.values())
SECTIONS = {
    "capture": "What is captured",
    "probes": "What survives removal",
    "edits": "What edits change",
    "prompts": "What prompts change",
    "questions": "Open questions",
}


def caption_of(builder: Any) -> str:
    """The docstring of a function that makes a table or a figure."""
    return " ".join(builder.__doc__.split())


class Spec:
    """A table or a figure. Its builder is a function of frames and a `Context`, and gives it its name.

    `builder` is "tables.<module>:<function>" or "figures.<module>:<function>". Without a `section` of the
    report, it is among the supporting tables. An `extended` one needs generation beyond the paper's. One of
    the target `representation` needs no generation at all.
    """

    def __init__(self, builder: str, title: str, sources: tuple[str, ...], section: str = "") -> None:
        self.title, self.sources, self.section = title, sources, section
        self._builder = f"{__package__}.{builder}"
        self.module, self.name = self._builder.split(":")
        self.kind = "table" if builder.startswith("tables.") else "figure"
        self.anchor = f"{self.kind}-{self.name}"
        self.extended = not {"controls", "search"}.isdisjoint(sources)
        self.representation = _WITHOUT_GENERATION.issuperset(sources)

    @property
    def caption(self) -> str:
        return caption_of(pkgutil.resolve_name(self._builder))

    def build(self, frames: Mapping[str, Any], context: Context) -> Any:
        """Call the builder. It gets no frame but its `sources`, since the DAG provides no other."""
        own = {source: frames[source] for source in self.sources if source in frames}
        return pkgutil.resolve_name(self._builder)(own, context)


EXHIBITS = (  # in the order of the report
    Spec("tables.claims:claims", "Claims", ("capture", "minima", "probes", *_BOTH_RULES), "claims"),
    Spec("figures.representation:figure1", "Figure 1", ("capture", "minima"), "capture"),
    Spec("tables.representation:table4", "Table 4", ("minima",), "capture"),
    Spec("figures.representation:figure2", "Figure 2", ("probes",), "probes"),
    Spec("tables.representation:table5", "Table 5", ("probes",), "probes"),
    Spec("figures.representation:figure4", "Figure 4", ("probes",), "probes"),
    Spec("tables.grid:table1", "Table 1", ("grid",), "edits"),
    Spec("figures.grid:figure3", "Figure 3", ("grid",), "edits"),
    Spec("figures.grid:figure5", "Figure 5", ("grid",), "edits"),
    Spec("tables.prompts:table2", "Table 2", ("conditions",), "prompts"),
    Spec("tables.prompts:table6", "Table 6", ("conditions",), "prompts"),
    Spec("tables.prompts:table7", "Table 7", ("conditions",), "prompts"),
    Spec("tables.questions:selection", "Selection", ("selection",), "questions"),
    Spec("tables.questions:scorer_audit", "Scorer audit", ("scorer_audit",), "questions"),
    Spec("tables.questions:controls", "Matched controls", ("controls",), "questions"),
    Spec("figures.representation:containment", "Containment", ("containment",), "questions"),
    Spec("tables.representation:containment", "Containment", ("containment",), "questions"),
    Spec("tables.representation:position", "Position", ("position",), "questions"),
    Spec("tables.questions:search", "Per-language search", ("search",), "questions"),
    Spec("tables.representation:capture", "Capture by layer", ("capture",)),
    Spec("tables.representation:capture_by_rank", "Capture by rank", ("capture", "minima")),
    Spec("tables.representation:probes", "Probe sweeps", ("probes",)),
    Spec("tables.representation:boundary", "Boundary check", ("boundary",)),
    Spec("tables.grid:calibration", "Dose calibration", ("calibration",)),
    Spec("tables.grid:grid", "The grid", ("grid",)),
    Spec("tables.grid:grid_by_language", "The grid by language", ("grid_by_language",)),
    Spec("tables.grid:grid_counts", "Counts over the grid", ("grid_counts",)),
    Spec("tables.prompts:conditions", "Prompt conditions", ("conditions",)),
    Spec("tables.prompts:cue", "The cue control", ("conditions",)),
    Spec("tables.questions:drift", "Drift", ("drift",)),
)
TABLES = {spec.name: spec for spec in EXHIBITS if spec.kind == "table"}
FIGURES = {spec.name: spec for spec in EXHIBITS if spec.kind == "figure"}
