"""The numbers that the paper gives in prose, and all those behind its figures."""

import polars as pl

from langspan.presentation.context import Context
from langspan.presentation.tables import changes
from langspan.presentation.tables.layout import Table, condition, decimal, label, number
from langspan.presentation.tables.paper import CORPUS, unconverged
from langspan.presentation.tables.prompts import changes_by_pivot
from langspan.presentation.views import Frames, last_token, named_prompts, spread
from langspan.presentation.wording import SUBSPACES, subspace_name

NO_THINKING = "No model of this study has a chat template that opens a reasoning block."
_COUNTS = {
    "total": "All",
    "accuracy_up": "Accuracy above the baseline",
    "joint_up": "Joint accuracy above the baseline",
    "accuracy_up_after_holm": "Accuracy above the baseline, after Holm's correction",
    "joint_up_after_holm": "Joint accuracy above the baseline, after Holm's correction",
    "truncation_flagged": "Flagged for truncation",
}
_CAPTURE = (
    label("Model", "model"),
    CORPUS,
    number("Layer", "layer"),
    decimal("Depth", "depth", 2),
    number("Rank", "rank"),
    *(decimal(name, subspace, 4) for subspace, name in SUBSPACES.items()),
)


def _by_subspace(capture: pl.DataFrame) -> pl.DataFrame:
    index = ["model", "corpus", "split", "layer", "depth", "rank"]
    wide = spread(capture, index, "capture", {subspace: {"subspace": subspace} for subspace in SUBSPACES})
    profiles = wide.partition_by("model", "split") or [wide]
    return pl.concat(profile.sort("layer", "rank") for profile in profiles)


def capture(frames: Frames, context: Context) -> Table:
    """Capture of all four subspaces at every layer."""
    data = last_token(frames["capture"])
    notes = ["The CSV has every rank, with standard errors."]
    if data["skipped"].sum():
        notes.append("Pairs of identical translations are left out; the CSV counts them.")
    return Table(data, _CAPTURE, notes, shown=_by_subspace(data.filter(rank=context.reference_rank)))


def capture_by_rank(frames: Frames, context: Context) -> Table:
    """Capture at the layer of the minimum, for every rank."""
    at_minimum = last_token(frames["capture"]).join(
        last_token(frames["minima"]), on=["model", "split", "layer"], how="semi", maintain_order="left"
    )
    notes = ["Mean-SVD has no rank above the number of languages less one."]
    return Table(_by_subspace(at_minimum), _CAPTURE, notes)


def probes(frames: Frames, context: Context) -> Table:
    """Every probe of the depth, rank and strength sweeps."""
    data = last_token(frames["probes"])
    columns = [
        label("Model", "model"),
        label("Sweep", "sweep"),
        number("Layer", "layer"),
        label("Subspace", "subspace", subspace_name),
        number("Rank", "rank"),
        number("λ", "strength"),
        label("Probe", "probe"),
        decimal("Accuracy", "accuracy", 4),
        decimal("Standard error", "se", 4),
        number("Converged", "converged"),
    ]
    return Table(data, columns, unconverged(data))


def boundary(frames: Frames, context: Context) -> Table:
    """How far the activation moves from the token before the thinking prefix to the last prompt token."""
    columns = [
        label("Model", "model"),
        label("Language", "language"),
        decimal("Cosine", "cosine"),
        decimal("Relative change", "relative_change"),
        number("Problems", "problems"),
    ]
    return Table(frames["boundary"], columns, ["Means over problems and layers."], if_empty=NO_THINKING)


def calibration(frames: Frames, context: Context) -> Table:
    """The strengths that give each cell its dose, per language."""
    columns = [
        condition("Cell", "cell"),
        label("Language", "language"),
        decimal("Energy", "energy", 5),
        decimal("Reference energy", "reference_energy", 5),
        decimal("α", "alpha"),
        decimal("λ middle", "middle", 4),
        decimal("λ upper", "upper", 4),
        decimal("Achieved dose", "achieved_dose"),
        number("Held", "held"),
    ]
    notes = [
        "α multiplies both bands. Where it is held at a limit, the cell misses its dose in that language."
    ]
    return Table(frames["calibration"], columns, notes)


def grid(frames: Frames, context: Context) -> Table:
    """Every cell against the baseline, with languages weighted equally."""
    data, columns = frames["grid"], [condition("Cell", "cell"), *changes.columns(context)]
    return Table(data, columns, changes.NOTES, changes.with_families(data))


def grid_by_language(frames: Frames, context: Context) -> Table:
    """Every cell against the baseline, in each language."""
    data = frames["grid_by_language"]
    columns = [label("Language", "language"), condition("Cell", "cell"), *changes.columns(context)]
    notes = [*changes.NOTES, "Intervals and Holm's correction allow for the cells within one language."]
    return Table(data, columns, notes, changes.with_families(data, "language"))


def grid_counts(frames: Frames, context: Context) -> Table:
    """How many cells gain, and how many change truncation."""
    data = frames["grid_counts"]
    scopes = {"cells": "Cells", "language_cells": "Cells by language"}
    columns = [label("Outcome", "quantity", _COUNTS.__getitem__)]
    columns += [number(header, scope) for scope, header in scopes.items()]
    notes = [] if context.rule == "paper" else ["After Holm's correction, the exact test must agree."]
    return Table(data, columns, notes, spread(data, ["quantity"], "count", {s: {"scope": s} for s in scopes}))


def conditions(frames: Frames, context: Context) -> Table:
    """Every prompt condition against the native prompts of the same run and seed."""
    data = frames["conditions"]
    columns = [label("Run", "run"), number("Seed", "seed"), condition("Prompt", "prompt")]
    shown = changes.with_families(named_prompts(data), "run", "seed")
    return Table(data, [*columns, *changes.columns(context)], changes.NOTES, shown)


def cue(frames: Frames, context: Context) -> Table:
    """Changes when the examples switch language but the answer cue stays in the problem's language."""
    return changes_by_pivot(frames["conditions"], {"cue": ""}, context)
