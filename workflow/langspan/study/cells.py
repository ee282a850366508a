"""The grid's cells: a subspace, an operator, a rank and a dose each, and the blocks that they edit."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from langspan.errors import InputError
from langspan.geometry.vocabulary import ESTIMATORS, OPERATORS, has_rank

REBATCHED = "baseline-rebatched"  # the noise floor: the baseline again, in other batches
LEAST_ALPHA, MOST_ALPHA = 0.3, 3.0  # the paper's limits on the factor that reaches a dose


@dataclass(frozen=True)
class Cell:
    """One edited arm of the grid. `rank` is None for `mean_svd` × `wiener`, which has no such setting."""

    subspace: str
    operator: str
    rank: int | None
    dose: float = 1.0

    @classmethod
    def named(cls, name: str) -> "Cell":
        """The cell whose `name` this is."""
        parts = re.fullmatch(r"(\w+)-(\w+)(?:-r([1-9][0-9]*))?-d([0-9]*\.?[0-9]+)", name)
        if not parts or not float(parts[4]):
            raise InputError(f"{name!r} is no cell's name; one is mean_svd-projection-r10-d0.5")
        cell = cls(parts[1], parts[2], int(parts[3]) if parts[3] else None, float(parts[4]))
        if has_rank(cell.subspace, cell.operator) != bool(cell.rank):
            raise InputError(f"{name} takes no rank" if cell.rank else f"{name} needs a rank, such as -r1")
        return cell

    @property
    def edit(self) -> str:
        """The name of the fitted edit, which cells that differ only in dose share."""
        return f"{self.subspace}-{self.operator}" + (f"-r{self.rank}" if self.rank else "")

    @property
    def name(self) -> str:
        return f"{self.edit}-d{self.dose:g}"

    @property
    def control_name(self) -> str:
        """The name of a control. It has no operator or dose: it is a projection of a matched energy."""
        return f"{self.subspace}-r{self.rank}"


def grid_cells(rank: int, doses: Sequence[float], further_ranks: Mapping[str, Sequence[int]]) -> list[Cell]:
    """Every dose at the reference rank, then the further ranks at dose 1: the paper's 37 by default."""
    cells = []
    for subspace, operator in product(ESTIMATORS, OPERATORS):
        ranked = has_rank(subspace, operator)
        cells += [Cell(subspace, operator, rank if ranked else None, dose) for dose in doses]
        cells += [Cell(subspace, operator, r) for r in further_ranks[subspace] if ranked and r != rank]
    return cells


def search_pairs(strengths: Sequence[float]) -> dict[str, tuple[float, float]]:
    """Zhao et al.'s edited pairs of middle and upper strength, by name."""
    return {f"middle{m:g}-upper{u:g}": (m, -u) for m, u in product(strengths, repeat=2) if m or u}


def band_blocks(layers: int, bands: Sequence[int]) -> tuple[range, range]:
    """The middle and upper blocks of a model, from where they start in a model of `bands[2]` blocks."""
    middle, upper = (round(start * layers / bands[2]) for start in bands[:2])
    if not middle < upper < layers:
        raise InputError(f"grid.bands {list(bands)} leaves a band empty in a model of {layers} blocks.")
    return range(middle, upper), range(upper, layers)
