"""From scores to *frames*: the tables of statistics that a study's tables, figures and report are made of."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from langspan.data.generation import BASELINE
from langspan.data.prompts import NATIVE
from langspan.statistics.bootstrap import FOR_CLAIMS, paired_bootstrap, significant
from langspan.statistics.panel import answered
from langspan.statistics.shares import ANSWERED, language_shares
from langspan.statistics.splitting import selection
from langspan.study.cells import REBATCHED

Runs = Mapping[str, Mapping[str, Any]]  # a run's name → its `label`, its model's label and `thinking`
DESCRIPTION = ("subspace", "operator", "rank", "dose")
_AUDITED = {
    "accuracy": {"accuracy": "value", "accuracy_delta": "delta", "low": "low", "high": "high"},
    "fidelity": {"fidelity_delta": "delta"},
    "joint": {"joint_delta": "delta"},
}


def _described(compared: pl.DataFrame, description: pl.DataFrame, model: str) -> pl.DataFrame:
    """Put the model and each cell's description in front of a comparison."""
    cells = compared.rename({"condition": "cell"})
    rows = cells.join(description, on="cell", how="left", maintain_order="left")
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
    rules_together = pl.min("index").over("group", "condition"), "index"
    return pl.concat(audits).with_row_index().sort(rules_together).drop("index")


def _destinations(scores: pl.DataFrame, baseline: str) -> pl.DataFrame:
    """The accuracy change, split by where the changed condition's response ended up.

    A truncated response counts as truncated whatever its language; an unidentified one counts as drifted.
    Languages weigh equally.
    """
    scores, share = scores.filter(answered(scores)), pl.col("prose_share").fill_null(0)
    unchanged = scores.filter(condition=baseline)
    before = unchanged.select("id", "language", was_correct="correct", had_share=share)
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
