"""The probes' depth, rank and strength sweeps, the chance reference, and the boundary check."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import polars as pl

from langspan.geometry.probes import Accuracy, Probes
from langspan.geometry.vocabulary import ESTIMATORS, HELD_OUT
from langspan.stages.capture import stored_bases
from langspan.storage.activations import BEFORE_THINK, LAST, Activations
from langspan.terminal import progress_bar

PROBES = {
    "position": pl.String,
    "sweep": pl.String,
    "layer": pl.Int64,
    "depth": pl.Float64,
    "subspace": pl.String,
    "rank": pl.Int64,
    "strength": pl.Float64,
    "probe": pl.String,
    "accuracy": pl.Float64,
    "se": pl.Float64,
    "converged": pl.Boolean,
    "languages": pl.Int64,
    "problems": pl.Int64,
}
BOUNDARY = {"language": pl.String, "cosine": pl.Float64, "relative_change": pl.Float64, "problems": pl.Int64}


@dataclass(frozen=True)
class Sweeps:
    """One model's sweeps, as rows of `PROBES`. They ablate `bases`, at `rank` unless that is what varies."""

    probed: Activations
    bases: Mapping[str, np.ndarray]
    rank: int
    folds: int
    threads: int

    def by_depth(self, share: Sequence[tuple[str, int]]) -> pl.DataFrame:
        rows = []
        for position, block in progress_bar(share, "Depth sweep", unit="layer"):
            layer = _Layer(self, position, block)
            rows.append(layer.row("depth", "clean", layer.probes.clean()))
            for subspace in ESTIMATORS:
                rows += layer.ablated("depth", subspace, self.rank, 1.0)
        return pl.DataFrame(rows, schema=PROBES)

    def designated(
        self, layers: Mapping[str, int], ranks: list[int], strengths: list[float], shuffles: int, seed: int
    ) -> pl.DataFrame:
        """Rank and strength at each position's layer, then chance at that of `last` and at both ends."""
        rows: list[dict[str, Any]] = []
        for position, block in layers.items():
            layer = _Layer(self, position, block)
            for subspace, basis in progress_bar(layer.bases.items(), "Rank and strength"):
                for rank in (rank for rank in ranks if rank <= basis.shape[1]):
                    rows += layer.ablated("rank", subspace, rank, 1.0)
                for strength in strengths:
                    rows += layer.ablated("strength", subspace, self.rank, float(strength))
        for block in progress_bar(sorted({0, layers[LAST], self.probed.layers - 1}), "Chance", unit="layer"):
            layer = _Layer(self, LAST, block)
            rows.append(layer.row("chance", "chance", layer.probes.chance(shuffles, seed)))
        return pl.DataFrame(rows, schema=PROBES)


class _Layer:
    """One layer's probes, as rows."""

    def __init__(self, sweeps: Sweeps, position: str, block: int) -> None:
        layer = sweeps.probed.layer(block, position)
        self.probes = Probes(layer, sweeps.folds, sweeps.threads)
        self.bases = stored_bases(sweeps.bases, position, block)
        self._place = {"position": position, "layer": block, "depth": sweeps.probed.depth(block)}
        self._place |= {"languages": layer.shape[0], "problems": layer.shape[1]}

    def row(self, sweep: str, probe: str, result: Accuracy, **ablation: Any) -> dict[str, Any]:
        return self._place | {"sweep": sweep, "probe": probe} | ablation | asdict(result)

    def ablated(self, sweep: str, subspace: str, rank: int, strength: float) -> Iterator[dict[str, Any]]:
        basis = self.bases[subspace][:, :rank]
        for probe, result in zip(("frozen", "retrained"), self.probes.ablated(basis, strength), strict=True):
            yield self.row(sweep, probe, result, subspace=subspace, rank=basis.shape[1], strength=strength)


def boundary_check(probed: Activations, languages: Sequence[str], problems: int) -> pl.DataFrame:
    """Per language over problems and layers, then `all`. Empty unless the template opens `<think>`."""
    if BEFORE_THINK not in probed.positions:
        return pl.DataFrame(schema=BOUNDARY)
    cosines, changes = [], []
    for block in range(probed.layers):
        a, b = probed.layer(block, BEFORE_THINK), probed.layer(block)
        a, b = a[:, :problems].astype(np.float64), b[:, :problems].astype(np.float64)
        length = np.linalg.norm(a, axis=2)
        cosines.append(((a * b).sum(axis=2) / (length * np.linalg.norm(b, axis=2))).mean(axis=1))
        changes.append((np.linalg.norm(b - a, axis=2) / length).mean(axis=1))
    cosine, change = ([*np.mean(values, axis=0), np.mean(values)] for values in (cosines, changes))
    columns = [[*languages, "all"], cosine, change, [a.shape[1]] * len(cosine)]
    return pl.DataFrame(columns, schema=BOUNDARY, orient="col")


def mark_designated(probes: pl.DataFrame, minima: pl.DataFrame) -> pl.DataFrame:
    designated = minima.filter(split=HELD_OUT).select("model", "position", "layer", designated=True)
    marked = probes.join(designated, on=["model", "position", "layer"], how="left", maintain_order="left")
    return marked.with_columns(pl.col("designated").fill_null(False))


def position_frame(minima: pl.DataFrame, probes: pl.DataFrame) -> pl.DataFrame:
    """Capture and the `mean_svd` probes at each position's own minimum, for models that have two."""
    rows = minima.filter(pl.col("position").n_unique().over("model") > 1).select(
        "model", "position", "split", "layer", "depth", "mean_svd", "diffpca"
    )
    for probe in ("frozen", "retrained"):
        own = probes.filter(sweep="depth", designated=True, subspace="mean_svd", probe=probe)
        measured = own.select("model", "position", pl.col("accuracy").alias(probe), split=pl.lit(HELD_OUT))
        rows = rows.join(measured, on=["model", "position", "split"], how="left", maintain_order="left")
    return rows
