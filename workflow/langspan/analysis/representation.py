"""The frames of the representation analyses, gathered over models."""

from collections.abc import Mapping

import polars as pl

from langspan.vocabulary import HELD_OUT


def over_models(frames: Mapping[str, pl.DataFrame], corpora: Mapping[str, str] | None = None) -> pl.DataFrame:
    """Label → frame, as one frame with a `model` column; and a `corpus` column, from split → label."""
    rows = pl.concat(
        [frame.select(pl.lit(label).alias("model"), pl.all()) for label, frame in frames.items()]
    )
    if corpora:
        rows = rows.insert_column(2, pl.col("split").replace_strict(dict(corpora)).alias("corpus"))
    return rows


def by_layer(rows: pl.DataFrame) -> pl.DataFrame:
    """Undo the dealing of layers to jobs. `last` and `held_out` come first."""
    keys = [key for key in ("position", "split") if key in rows.columns]
    return rows.sort([*keys, "layer"], descending=[True] * len(keys) + [False], maintain_order=True)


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
        measured = probes.filter(sweep="depth", designated=True, subspace="mean_svd", probe=probe).select(
            "model", "position", pl.col("accuracy").alias(probe), split=pl.lit(HELD_OUT)
        )
        rows = rows.join(measured, on=["model", "position", "split"], how="left", maintain_order="left")
    return rows
