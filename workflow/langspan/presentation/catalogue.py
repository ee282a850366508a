"""Every table and figure, with the frames (tables of statistics) that it is made from.

The workflow builds its DAG from this list.
"""

from dataclasses import dataclass

_WITHOUT_GENERATION = {"capture", "minima", "probes", "boundary", "containment", "position"}
# The frames that the claims read scores from, and their twins under the other scoring rule.
RESCORED = {name: f"{name}_other_rule" for name in ("grid", "selection", "conditions")}


@dataclass(frozen=True)
class Spec:
    """A table or a figure: its title, the frames of statistics that it reads, and its caption."""

    title: str
    sources: tuple[str, ...]
    caption: str

    @property
    def extended(self) -> bool:
        """Whether it needs generation beyond the paper's."""
        return not {"controls", "search"}.isdisjoint(self.sources)

    @property
    def representation(self) -> bool:
        """Whether it needs no generation at all, and so belongs to the target `representation`."""
        return _WITHOUT_GENERATION.issuperset(self.sources)


TABLES = {
    "table1": Spec(
        "Table 1",
        ("grid",),
        "The baseline, the cell best in accuracy and the cell best in joint accuracy. A response counts as "
        "joint when it is both correct and in the problem's language.",
    ),
    "table2": Spec(
        "Table 2",
        ("conditions",),
        "Changes in accuracy and fidelity when the examples and the answer cue switch language, beside those "
        "that Zhao et al. published for their intervention.",
    ),
    "table4": Spec(
        "Table 4",
        ("minima",),
        "Capture at the interior layer where Mean-SVD captures least, and Pearson's r between the two "
        "estimators' profiles over all layers.",
    ),
    "table5": Spec(
        "Table 5",
        ("probes",),
        "Accuracy of the frozen / retrained language probe after a subspace is removed at the designated "
        "layer.",
    ),
    "table6": Spec(
        "Table 6",
        ("conditions",),
        "Changes under a prompt-language switch and under translate-test, against each run's native prompts.",
    ),
    "table7": Spec(
        "Table 7",
        ("conditions",),
        "Joint accuracy per seed, with and without an instruction to answer in the problem's language.",
    ),
    "capture": Spec("Capture by layer", ("capture",), "Capture of all four subspaces at every layer."),
    "capture_by_rank": Spec(
        "Capture by rank", ("capture", "minima"), "Capture at the layer of the minimum, for every rank."
    ),
    "probes": Spec("Probe sweeps", ("probes",), "Every probe of the depth, rank and strength sweeps."),
    "boundary": Spec(
        "Boundary check",
        ("boundary",),
        "How far the activation moves from the token before the thinking prefix to the last prompt token.",
    ),
    "calibration": Spec(
        "Dose calibration", ("calibration",), "The strengths that give each cell its dose, per language."
    ),
    "grid": Spec("The grid", ("grid",), "Every cell against the baseline, with languages weighted equally."),
    "grid_by_language": Spec(
        "The grid by language", ("grid_by_language",), "Every cell against the baseline, in each language."
    ),
    "grid_counts": Spec(
        "Counts over the grid", ("grid_counts",), "How many cells gain, and how many change truncation."
    ),
    "conditions": Spec(
        "Prompt conditions",
        ("conditions",),
        "Every prompt condition against the native prompts of the same run and seed.",
    ),
    "cue": Spec(
        "The cue control",
        ("conditions",),
        "Changes when the examples switch language but the answer cue stays in the problem's language.",
    ),
    "selection": Spec(
        "Selection",
        ("selection",),
        "Does the chosen cell hold up? It is picked on some problems and scored on the others, over repeated "
        "splits.",
    ),
    "scorer_audit": Spec(
        "Scorer audit",
        ("scorer_audit",),
        "Is the gain the scorer's? Each change under both scoring rules, with the accuracy change split by "
        "where the responses ended up.",
    ),
    "containment": Spec(
        "Containment",
        ("containment",),
        "Why does language survive removal? Accuracy of a retrained probe after a removal fitted on the "
        "other corpus or on other problems of the same one.",
    ),
    "position": Spec(
        "Position",
        ("position",),
        "Does the position matter? Capture and probes at the last prompt token and at the token before the "
        "thinking prefix, each at its own minimum.",
    ),
    "drift": Spec("Drift", ("drift",), "The language of the responses, for each language of the problems."),
    "controls": Spec(
        "Matched controls",
        ("controls",),
        "Is it the language subspace at all? Random and Activation-PCA edits matched in energy to cells of "
        "the grid, and the baseline again in other batches as the noise floor.",
    ),
    "search": Spec(
        "Per-language search",
        ("search",),
        "The coefficient search of Zhao et al., with its gain as selected and on held-out problems.",
    ),
    "claims": Spec(
        "Claims",
        ("capture", "minima", "probes", *RESCORED, *RESCORED.values()),
        "The paper's claims, each with this study's evidence and a verdict by a fixed rule.",
    ),
}

FIGURES = {
    "figure1": Spec(
        "Figure 1",
        ("capture", "minima"),
        "The share of translation variation that each subspace captures at the reference rank, against "
        "depth. Bands are two standard errors; the ring marks the interior minimum of Mean-SVD.",
    ),
    "figure2": Spec(
        "Figure 2",
        ("probes",),
        "Language-probe accuracy after full removal of a subspace, against depth. Chance is measured at the "
        "dots; the other layers show their mean.",
    ),
    "figure3": Spec(
        "Figure 3", ("grid",), "The cells of the grid by their changes in fidelity and in accuracy."
    ),
    "figure4": Spec(
        "Figure 4",
        ("probes",),
        "Language-probe accuracy at the designated layer, against the rank of the removed subspace (top) and "
        "the strength of removal (bottom).",
    ),
    "figure5": Spec(
        "Figure 5",
        ("grid",),
        "The change in joint accuracy in every cell, by rank and by dose. * Its p is under 0.05 "
        "after Holm's correction. † Flagged for truncation.",
    ),
    "containment": Spec(
        "Containment",
        ("containment",),
        "Accuracy of a retrained probe after one removal, against the problems that the removal was fitted "
        "on (top), and after repeated removal by INLP (bottom). Bars are two standard errors.",
    ),
}
