"""The statistics of the prompt conditions, and the checks that apply to the grid and the runs alike."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from langspan.data.generation import BASELINE
from langspan.data.prompts import NATIVE
from langspan.statistics.bootstrap import paired_bootstrap
from langspan.statistics.panel import answered
from langspan.statistics.shares import ANSWERED, language_shares

Runs = Mapping[str, Mapping[str, Any]]  # a run's name → its `label`, its model's label and `thinking`
_AUDITED = {
    "accuracy": {"accuracy": "value", "accuracy_delta": "delta", "low": "low", "high": "high"},
    "fidelity": {"fidelity_delta": "delta"},
    "joint": {"joint_delta": "delta"},
}


def conditions_frame(scores: pl.DataFrame, runs: Runs, **bootstrap: Any) -> pl.DataFrame:
    """Every condition against the native prompts of the same run and seed."""
    parts = pl.col("condition").str.split_exact("-", 1).struct
    return pl.concat(
        paired_bootstrap(rows, NATIVE, **bootstrap).select(
            pl.lit(runs[run]["label"]).alias("run"),
            pl.lit(runs[run]["model"]).alias("model"),
            pl.lit(runs[run]["thinking"], pl.Boolean).alias("thinking"),
            pl.lit(seed, pl.Int64).alias("seed"),
            parts[0].alias("condition"),
            parts[1].alias("pivot"),
            pl.exclude("condition"),
        )
        for (run, seed), rows in scores.group_by("run", "seed", maintain_order=True)
    )


def grouped(rows: pl.DataFrame, runs: Runs) -> pl.DataFrame:
    """Add `group` (the grid, or a run and seed) and the `baseline` that its conditions are compared with."""
    label = pl.col("run").replace_strict({name: run["label"] for name, run in runs.items()}, default=None)
    edited = pl.col("run").is_null()
    return rows.with_columns(
        group=pl.when(edited).then(pl.lit("grid")).otherwise(pl.format("{}, seed {}", label, "seed")),
        baseline=pl.when(edited).then(pl.lit(BASELINE)).otherwise(pl.lit(NATIVE)),
    )


def drift_frame(scores: pl.DataFrame) -> pl.DataFrame:
    """The languages that each language's responses came in, from `grouped` scores."""
    rows = scores.filter(answered(scores)).with_columns(response_language=ANSWERED)
    return language_shares(rows, "response_language")


def scorer_audit(scores: Mapping[str, pl.DataFrame], **bootstrap: Any) -> pl.DataFrame:
    """Each change under each scoring rule. `scores` maps a rule to its `grouped` scores."""
    audits = []
    for rule, scored in scores.items():
        for (group, baseline), rows in scored.group_by("group", "baseline", maintain_order=True):
            compared = paired_bootstrap(rows, baseline, **bootstrap).filter(pl.col("condition") != baseline)
            audit = compared.filter(metric="fidelity").select(
                pl.lit(group).alias("group"), "condition", pl.lit(rule).alias("rule"), "missing"
            )
            for metric, columns in _AUDITED.items():
                part = compared.filter(metric=metric).select("condition", **columns)
                audit = audit.join(part, on="condition", how="left", maintain_order="left")
            parts = _destinations(rows, baseline)
            audits.append(audit.join(parts, on="condition", how="left", maintain_order="left"))
    return pl.concat(audits)


def _destinations(scores: pl.DataFrame, baseline: str) -> pl.DataFrame:
    """The accuracy change, split by where the changed condition's response ended up.

    A truncated response counts as truncated whatever its language; an unidentified one counts as drifted.
    Languages weigh equally.
    """
    scores, share = scores.filter(answered(scores)), pl.col("prose_share").fill_null(0)
    before = scores.filter(condition=baseline).select(
        "id", "language", was_correct="correct", had_share=share
    )
    change = pl.col("correct").cast(pl.Float64) - pl.col("was_correct").cast(pl.Float64)
    cut, faithful = pl.col("truncated"), pl.col("faithful")
    return (
        scores.join(before, on=["id", "language"], maintain_order="left")
        .group_by("condition", "language", maintain_order=True)
        .agg(
            prose_share_delta=(share - pl.col("had_share")).mean(),
            same_language=(change * (~cut & faithful)).mean(),
            drifted=(change * (~cut & ~faithful)).mean(),
            truncated=(change * cut).mean(),
        )
        .group_by("condition")
        .agg(pl.exclude("language").mean())
    )
