"""The grid's cells, the schedule of strengths over blocks, and dose calibration."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import product

import polars as pl

from langspan.errors import InputError
from langspan.vocabulary import CONTROLS, ESTIMATORS, OPERATORS

ALPHA_RANGE = (0.3, 3.0)
REBATCHED = "baseline-rebatched"


@dataclass(frozen=True)
class Cell:
    """`rank` is None for `mean_svd` × `wiener`, which has no such setting."""

    subspace: str
    operator: str
    rank: int | None
    dose: float = 1.0

    @property
    def edit(self) -> str:
        """The name of the fitted edit, which cells that differ only in dose share."""
        return f"{self.subspace}-{self.operator}" + (f"-r{self.rank}" if self.rank else "")

    @property
    def name(self) -> str:
        return f"{self.edit}-d{self.dose:g}"

    @property
    def control_name(self) -> str:
        """A control is always a projection, and has a matched energy in place of a dose."""
        return f"{self.subspace}-r{self.rank}"


def grid_cells(rank: int, doses: Sequence[float], further_ranks: Mapping[str, Sequence[int]]) -> list[Cell]:
    """Every dose at the reference rank, then the further ranks at dose 1: the paper's 37 by default."""
    cells = []
    for subspace, operator in product(ESTIMATORS, OPERATORS):
        ranked = (subspace, operator) != ("mean_svd", "wiener")
        cells += [Cell(subspace, operator, rank if ranked else None, dose) for dose in doses]
        cells += [Cell(subspace, operator, r) for r in further_ranks[subspace] if ranked and r != rank]
    return cells


def control_cells(cells: Sequence[Cell], rank: int) -> dict[Cell, Cell]:
    """Label-free projections → the grid cell whose energy each must match: the reference and rank 1."""
    targets = [Cell("mean_svd", "projection", r) for r in (rank, 1)]
    return {Cell(s, "projection", t.rank): t for t in targets if t in cells for s in CONTROLS}


def search_pairs(strengths: Sequence[float]) -> dict[str, tuple[float, float]]:
    """Zhao et al.'s edited pairs of middle and upper strength, by name."""
    return {f"middle{m:g}-upper{u:g}": (m, -u) for m, u in product(strengths, repeat=2) if m or u}


def band_blocks(layers: int, bands: Sequence[int]) -> tuple[range, range]:
    """The middle and upper blocks of a model, from where they start in a model of `bands[2]` blocks."""
    middle, upper = (round(start * layers / bands[2]) for start in bands[:2])
    if not middle < upper < layers:
        raise InputError(f"grid.bands {list(bands)} leaves a band empty in a model of {layers} blocks.")
    return range(middle, upper), range(upper, layers)


def _scaled(rows: pl.DataFrame, strength: float, wanted: pl.Expr) -> pl.DataFrame:
    """Scale both bands by `wanted`, held to its range, and say what dose that reaches."""
    alpha = wanted.clip(*ALPHA_RANGE)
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


def match_energy(controls: Mapping[Cell, Cell], energies: pl.DataFrame, strength: float) -> pl.DataFrame:
    """Strengths at which each control removes, per language, the energy that its grid cell does."""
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
    return _scaled(rows, strength, (pl.col("reference_energy") / pl.col("energy")).sqrt())


def search_schedule(strengths: Sequence[float], rank: int, languages: Sequence[str]) -> pl.DataFrame:
    """The search's pairs as a schedule: the same strengths in every language."""
    edit = Cell("mean_svd", "projection", rank).edit
    rows = [(name, edit, code, *pair) for name, pair in search_pairs(strengths).items() for code in languages]
    schema = {
        "cell": pl.String,
        "edit": pl.String,
        "language": pl.String,
        "middle": pl.Float64,
        "upper": pl.Float64,
    }
    return pl.DataFrame(rows, schema=schema, orient="row")
