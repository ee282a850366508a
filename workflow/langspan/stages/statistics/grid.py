"""The statistics of the edited arms: the grid, its counts, and the matched controls."""

from typing import Any

import polars as pl

from langspan.data.generation import BASELINE
from langspan.statistics.bootstrap import FOR_CLAIMS, paired_bootstrap, significant
from langspan.statistics.splitting import selection
from langspan.study.cells import REBATCHED

DESCRIPTION = ("subspace", "operator", "rank", "dose")


def _described(compared: pl.DataFrame, description: pl.DataFrame, model: str) -> pl.DataFrame:
    """Put the model and each cell's description in front of a comparison."""
    rows = compared.rename({"condition": "cell"}).join(
        description, on="cell", how="left", maintain_order="left"
    )
    return rows.select(pl.lit(model).alias("model"), *description.columns, pl.exclude(description.columns))


def grid_frame(scores: pl.DataFrame, schedule: pl.DataFrame, model: str, **bootstrap: Any) -> pl.DataFrame:
    """Every cell against the baseline by the paper's bootstrap, with the exact p that the claims need."""
    compared = paired_bootstrap(scores, BASELINE, **bootstrap)
    return _described(compared, schedule.select("cell", *DESCRIPTION).unique(), model)


def selection_frame(scores: pl.DataFrame, **splits: Any) -> pl.DataFrame:
    """What picking the best cell gains, as picked and on held-out problems."""
    return selection(scores, BASELINE, **splits).rename({"condition": "cell"})


def grid_by_language(
    scores: pl.DataFrame, schedule: pl.DataFrame, model: str, **bootstrap: Any
) -> pl.DataFrame:
    """Every cell against the baseline in each language. Holm's family is the cells within one language."""
    return pl.concat(
        grid_frame(rows, schedule, model, **bootstrap)
        .drop(FOR_CLAIMS)
        .insert_column(2, pl.lit(language).alias("language"))
        for (language,), rows in scores.group_by("language", maintain_order=True)
    )


def grid_counts(pooled: pl.DataFrame, by_language: pl.DataFrame, rule: str = "robust") -> pl.DataFrame:
    """How many cells, and pairs of a cell and a language, gain or are flagged for truncation."""
    rows = []
    for scope, frame in (("cells", pooled), ("language_cells", by_language)):
        edited = frame.filter(pl.col("cell") != BASELINE)
        once = edited.filter(metric="fidelity")
        counts = {"total": len(once), "truncation_flagged": int(once["flagged"].sum())}
        for metric in ("accuracy", "joint") if "joint" in frame["metric"] else ():
            up = edited.filter(pl.col("delta") > 0, metric=metric)
            counts[f"{metric}_up"] = len(up)
            if scope == "cells":
                counts[f"{metric}_up_after_holm"] = len(up.filter(significant(rule)))
        rows += [{"scope": scope, "quantity": quantity, "count": count} for quantity, count in counts.items()]
    return pl.DataFrame(rows)


def controls_frame(
    scores: pl.DataFrame, responses: pl.DataFrame, schedule: pl.DataFrame, model: str, **bootstrap: Any
) -> pl.DataFrame:
    """The controls against the baseline, corrected among themselves, and their grid cells against them.

    `scores` and `responses` hold the grid's rows and the controls'. `schedule` has the controls' strengths.
    """
    description = (
        schedule.filter(pl.col("language").is_in(scores["language"].unique().to_list()))
        .group_by("cell", "subspace", "rank", "matched_to", maintain_order=True)
        .agg(
            energy_ratio=pl.col("achieved_dose").log().mean().exp(),
            languages_out_of_reach=pl.col("held").sum(),
        )
    )
    family = pl.col("condition").is_in([BASELINE, REBATCHED, *description["cell"]])
    baseline = responses.filter(condition=BASELINE).select("id", "language", unedited="response")
    changed = (
        responses.join(baseline, on=["id", "language"])
        .group_by(cell="condition")
        .agg(changed_responses=(pl.col("response") != pl.col("unedited")).sum())
    )
    versus = pl.concat(
        paired_bootstrap(scores.filter(pl.col("condition").is_in([control, target])), control, **bootstrap)
        .filter(condition=target)
        .select("metric", cell=pl.lit(control), versus_delta="delta", versus_low="low", versus_high="high")
        for control, target in description.select("cell", "matched_to").iter_rows()
    )
    return (
        _described(paired_bootstrap(scores.filter(family), BASELINE, **bootstrap), description, model)
        .drop(FOR_CLAIMS)
        .join(changed, on="cell", how="left", maintain_order="left")
        .join(versus, on=["cell", "metric"], how="left", maintain_order="left")
    )
