"""Dose calibration: the strengths at which each cell edits each language."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

import polars as pl

from langspan.study.cells import LEAST_ALPHA, MOST_ALPHA, Cell, search_pairs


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


def _schedule_energy(cells: Sequence[Cell], energies: pl.DataFrame, strength: float) -> pl.DataFrame:
    """A row per cell and language with E = Σ_k λ_k² e_k, from rows of edit, language, layer and energy."""
    summed = energies.group_by("edit", "language", maintain_order=True).agg(
        pl.col("energy").sum() * strength**2
    )
    described = pl.DataFrame(
        [{"cell": cell.name, "edit": cell.edit, **asdict(cell)} for cell in cells],
        schema_overrides={"rank": pl.Int64, "dose": pl.Float64},
    )
    return described.join(summed, on="edit", maintain_order="left_right")


def calibrate(cells: Sequence[Cell], energies: pl.DataFrame, strength: float) -> pl.DataFrame:
    """Each cell's strengths per language. Dose 1 is the reference schedule itself, in every language."""
    rows = _schedule_energy(cells, energies, strength).with_columns(
        reference_energy=pl.col("energy").log().mean().exp().over("cell")
    )
    wanted = (pl.col("dose") * pl.col("reference_energy") / pl.col("energy")).sqrt()
    return _scaled(rows, strength, pl.when(pl.col("dose") == 1).then(1.0).otherwise(wanted))


def match_energy(
    controls: Mapping[Cell, Cell], energies: pl.DataFrame, strength: float, most: float = MOST_ALPHA
) -> pl.DataFrame:
    """Strengths, up to `most` × `strength`, at which each control has its grid cell's energy per language."""
    targets = _schedule_energy(list(dict.fromkeys(controls.values())), energies, strength).select(
        "language", matched_to="cell", reference_energy="energy"
    )
    rows = (
        _schedule_energy(list(controls), energies, strength)
        .with_columns(
            matched_to=pl.col("cell").replace_strict({c.name: t.name for c, t in controls.items()}),
            cell=pl.col("cell").replace_strict({c.name: c.control_name for c in controls}),
        )
        .join(targets, on=["matched_to", "language"], maintain_order="left")
    )
    return _scaled(rows, strength, (pl.col("reference_energy") / pl.col("energy")).sqrt(), most)


def search_schedule(strengths: Sequence[float], rank: int, languages: Sequence[str]) -> pl.DataFrame:
    """The search's pairs as a schedule: the same strengths in every language."""
    edit = Cell("mean_svd", "projection", rank).edit
    rows = [(name, edit, code, *pair) for name, pair in search_pairs(strengths).items() for code in languages]
    return pl.DataFrame(rows, ["cell", "edit", "language", "middle", "upper"], orient="row")
