"""Fits edits at every edited block, and calibrates their strengths to each cell's dose.

A *family* is one part of a study, such as the `grid` or the `controls`. Its *schedule* has each arm's
strengths in each language.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

import numpy as np
import polars as pl

from langspan.edit import Edit, edit_arrays
from langspan.geometry.operators import LayerStatistics, energies, operators
from langspan.geometry.subspaces import fit_subspace
from langspan.stages.inputs import Inputs
from langspan.storage import PathLike, read_rows
from langspan.storage.activations import Activations
from langspan.study.cells import LEAST_ALPHA, MOST_ALPHA, Cell, band_blocks, search_pairs
from langspan.study.settings import EditsSettings, ScheduleSettings
from langspan.terminal import progress_bar

ENERGIES = {"edit": pl.String, "language": pl.String, "layer": pl.Int64, "energy": pl.Float64}


def layer_edits(layer: np.ndarray, cells: Sequence[Cell], shrinkage: float, seed: int = 0) -> dict[str, Edit]:
    """The cells' distinct edits by name. Each subspace is fitted once."""
    statistics, edits = LayerStatistics(layer, shrinkage), {}
    for subspace in dict.fromkeys(cell.subspace for cell in cells):
        own = sorted((c for c in cells if c.subspace == subspace), key=lambda cell: -(cell.rank or 0))
        basis = fit_subspace(layer, subspace, own[0].rank or 1, seed=seed)
        for cell in own:
            if cell.edit not in edits:
                edits[cell.edit] = operators[cell.operator](statistics, subspace, basis[:, : cell.rank])
    return edits


def fit_edits(settings: EditsSettings, inputs: Inputs) -> tuple[dict[str, np.ndarray], pl.DataFrame]:
    """Arrays named `<edit>/<block>/…`, and each edit's energy per language, for a share of the blocks."""
    fit, (part, parts), languages = settings.fit, settings.share, settings.fit.languages
    prompts = [inputs.questions("fit")[code] for code in languages]
    dumps = Activations(inputs.dumps(fit.model.name, languages), prompts)
    cells = [Cell(edit.subspace, edit.operator, edit.rank) for edit in settings.edits.values()]
    seed = max(edit.seed or 0 for edit in settings.edits.values())
    middle, upper = band_blocks(dumps.layers, fit.bands)
    arrays: dict[str, np.ndarray] = {}
    rows = []
    for block in progress_bar([*middle, *upper][part::parts], "Edits", unit="layer"):
        layer = dumps.layer(block)
        edits = layer_edits(layer, cells, fit.shrinkage, seed)
        for (name, edit), energy in zip(edits.items(), energies(layer, list(edits.values())), strict=True):
            arrays |= edit_arrays(edit, f"{name}/{block}")
            rows += [(name, language, block, e) for language, e in zip(languages, energy, strict=True)]
    return arrays, pl.DataFrame(rows, schema=ENERGIES, orient="row")


def fit_schedule(settings: ScheduleSettings, energies: Sequence[PathLike]) -> pl.DataFrame:
    """Each arm's strengths in each language, from the files of its edits' energies."""
    if search := settings.search:
        edit, pairs = Cell("mean_svd", "projection", search.rank).edit, search_pairs(search.strengths)
        rows = [(name, edit, code, *pair) for name, pair in pairs.items() for code in search.languages]
        return pl.DataFrame(rows, ["cell", "edit", "language", "middle", "upper"], orient="row")
    if settings.matches:
        return match_energy(dict(settings.matches), read_rows(*energies), settings.strength, settings.most)
    return calibrate(settings.cells, read_rows(*energies), settings.strength)


def _scaled(rows: pl.DataFrame, strength: float, wanted: pl.Expr, most: float = MOST_ALPHA) -> pl.DataFrame:
    """Scale both bands by `wanted`, held to its range, and say what dose that reaches."""
    alpha = wanted.clip(LEAST_ALPHA, most)
    return rows.with_columns(
        alpha=alpha,
        middle=strength * alpha,
        upper=-strength * alpha,
        held=alpha != wanted,
        achieved_dose=alpha**2 * pl.col("energy") / pl.col("reference_energy"),
    )


def _schedule_energy(cells: Sequence[Cell], measured: pl.DataFrame, strength: float) -> pl.DataFrame:
    """A row per cell and language with E = Σ_k λ_k² e_k, from rows of edit, language, layer and energy."""
    total = pl.col("energy").sum() * strength**2
    summed = measured.group_by("edit", "language", maintain_order=True).agg(total)
    described = pl.DataFrame(
        [{"cell": cell.name, "edit": cell.edit, **asdict(cell)} for cell in cells],
        schema_overrides={"rank": pl.Int64, "dose": pl.Float64},
    )
    return described.join(summed, on="edit", maintain_order="left_right")


def calibrate(cells: Sequence[Cell], measured: pl.DataFrame, strength: float) -> pl.DataFrame:
    """Each cell's strengths per language. Dose 1 is the reference schedule itself, in every language."""
    rows = _schedule_energy(cells, measured, strength).with_columns(
        reference_energy=pl.col("energy").log().mean().exp().over("cell")
    )
    wanted = (pl.col("dose") * pl.col("reference_energy") / pl.col("energy")).sqrt()
    return _scaled(rows, strength, pl.when(pl.col("dose") == 1).then(1.0).otherwise(wanted))


def match_energy(
    controls: Mapping[Cell, Cell], measured: pl.DataFrame, strength: float, most: float = MOST_ALPHA
) -> pl.DataFrame:
    """Strengths, up to `most` × `strength`, at which each control has its grid cell's energy per language."""
    targets = _schedule_energy(list(dict.fromkeys(controls.values())), measured, strength).select(
        "language", matched_to="cell", reference_energy="energy"
    )
    rows = (
        _schedule_energy(list(controls), measured, strength)
        .with_columns(
            matched_to=pl.col("cell").replace_strict({c.name: t.name for c, t in controls.items()}),
            cell=pl.col("cell").replace_strict({c.name: c.control_name for c in controls}),
        )
        .join(targets, on=["matched_to", "language"], maintain_order="left")
    )
    return _scaled(rows, strength, (pl.col("reference_energy") / pl.col("energy")).sqrt(), most)
