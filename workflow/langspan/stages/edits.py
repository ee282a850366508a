"""Fits edits at every edited block, and gives them their strengths.

A *family* is one part of a study, such as the `grid` or the `controls`. Its *schedule* has each arm's
strengths in each language.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from langspan.edit import Edit, edit_arrays
from langspan.geometry.operators import LayerStatistics, energies, operators
from langspan.geometry.subspaces import fit_subspace
from langspan.stages.inputs import Inputs
from langspan.storage import PathLike, read_rows
from langspan.storage.activations import Activations
from langspan.study.cells import Cell, band_blocks
from langspan.study.doses import calibrate, match_energy, search_schedule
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
        return search_schedule(search.strengths, search.rank, search.languages)
    if settings.matches:
        return match_energy(dict(settings.matches), read_rows(*energies), settings.strength, settings.most)
    return calibrate(settings.cells, read_rows(*energies), settings.strength)
