"""Subspaces and capture at every layer, and the minimum."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

import numpy as np
import polars as pl

from langspan.errors import InputError
from langspan.geometry.capture import capture_by_rank, halves
from langspan.geometry.subspaces import fit_splits
from langspan.geometry.vocabulary import CROSS_CORPUS, HELD_OUT, SUBSPACES
from langspan.storage.activations import Activations
from langspan.terminal import progress_bar

CAPTURE = {
    "position": pl.String,
    "split": pl.String,
    "layer": pl.Int64,
    "depth": pl.Float64,
    "subspace": pl.String,
    "rank": pl.Int64,
    "capture": pl.Float64,
    "se": pl.Float64,
    "skipped": pl.Int64,
}


def fit_layer(layer: np.ndarray, ranks: Sequence[int], seed: int) -> dict[str, dict[str, np.ndarray]]:
    """split → subspace → basis: from half of the problems for `held_out`, from all for `cross_corpus`."""
    fitted: dict[str, dict[str, np.ndarray]] = {HELD_OUT: {}, CROSS_CORPUS: {}}
    for subspace in SUBSPACES:
        rank = max(r for r in ranks if subspace != "mean_svd" or r < len(layer))
        bases = fit_splits(layer, subspace, rank, halves(layer.shape[1], seed), seed=seed)
        fitted[HELD_OUT][subspace], fitted[CROSS_CORPUS][subspace] = bases
    return fitted


def fit_subspaces(
    fit: Activations, share: Sequence[tuple[str, int]], ranks: Sequence[int], seed: int
) -> dict[str, np.ndarray]:
    """float32 bases named `<position>/<block>/<split>/<subspace>`."""
    arrays: dict[str, np.ndarray] = {}
    for position, block in progress_bar(share, "Subspaces", unit="layer"):
        for split, bases in fit_layer(fit.layer(block, position), ranks, seed).items():
            for name, basis in bases.items():
                arrays[f"{position}/{block}/{split}/{name}"] = basis.astype(np.float32)
    return arrays


def stored_bases(
    arrays: Mapping[str, np.ndarray], position: str, block: int, split: str = CROSS_CORPUS
) -> dict[str, np.ndarray]:
    return {name: arrays[f"{position}/{block}/{split}/{name}"].astype(np.float64) for name in SUBSPACES}


def measure_capture(
    fit: Activations,
    evaluated: Activations,
    bases: Mapping[str, np.ndarray],
    share: Sequence[tuple[str, int]],
    ranks: Sequence[int],
    seed: int,
) -> pl.DataFrame:
    rows = []
    for position, block in progress_bar(share, "Capture", unit="layer"):
        for split, source in ((HELD_OUT, fit), (CROSS_CORPUS, evaluated)):
            layer = source.layer(block, position)
            problems = halves(layer.shape[1], seed)[1] if split == HELD_OUT else None
            measured = capture_by_rank(layer, stored_bases(bases, position, block, split), ranks, problems)
            place = {"position": position, "split": split, "layer": block, "depth": fit.depth(block)}
            rows += [place | {"subspace": s, "rank": r} | asdict(value) for (s, r), value in measured.items()]
    return pl.DataFrame(rows, schema=CAPTURE)


def minima(capture: pl.DataFrame, rank: int, depths: Sequence[float]) -> pl.DataFrame:
    """Per position and split: every subspace's capture where `mean_svd`'s is lowest, and Pearson's r."""
    profiles = (
        capture.filter(pl.col("rank") == rank)
        .pivot("subspace", index=["position", "split", "rank", "layer", "depth"], values="capture")
        .with_columns(pearson=pl.corr("mean_svd", "diffpca").over("position", "split").fill_nan(None))
    )
    low, high = depths
    interior = profiles.filter(pl.col("depth").is_between(low, high))
    if interior.is_empty():
        raise InputError(f"capture.depths: the model has no layer between depths {low} and {high}.")
    lowest = interior.sort("mean_svd", "layer").unique(["position", "split"], keep="first")
    return lowest.sort("position", "split", descending=True)  # `last` and `held_out` first


def designated_layers(found: pl.DataFrame) -> dict[str, int]:
    """position → the layer of the held-out minimum."""
    return dict(found.filter(split=HELD_OUT).select("position", "layer").iter_rows())


def over_models(frames: Mapping[str, pl.DataFrame], corpora: Mapping[str, str] | None = None) -> pl.DataFrame:
    """Stack the models' tables, with each one's label as `model` and each split's as `corpus`."""
    rows = pl.concat(frame.select(pl.lit(label).alias("model"), pl.all()) for label, frame in frames.items())
    if corpora:
        rows = rows.insert_column(2, pl.col("split").replace_strict(dict(corpora)).alias("corpus"))
    return rows


def by_layer(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows of all jobs in the order of the layers, with `last` and `held_out` first."""
    keys = [key for key in ("position", "split") if key in rows.columns]
    return rows.sort([*keys, "layer"], descending=[True] * len(keys) + [False], maintain_order=True)
