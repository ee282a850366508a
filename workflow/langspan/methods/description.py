"""`held_out: 0`: every arm against its model's baseline on all problems, with one correction."""

from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from langspan.data.generation import BASELINE
from langspan.data.series import by_condition
from langspan.presentation.analysis import analyse_groups
from langspan.presentation.report import Page, comparison_page
from langspan.presentation.report.provenance import Provenance, models_fact
from langspan.statistics.comparison import Group
from langspan.statistics.metrics import DEFAULT, metrics_in

ABOUT = "Every arm is set against the baseline on all problems, with Holm's correction. None is chosen."


def described(
    scores: pl.DataFrame, provenance: Provenance, descriptions: Mapping[str, str]
) -> tuple[pl.DataFrame, Page]:
    """The pooled comparison and its page, from scores with their texts. Several models are each a `run`."""
    config = provenance["config"]
    own, note = config["methods"], config["note"] or None
    labels = {name: model["label"] for name, model in config["models"].items()}
    scores = scores.with_columns(group=pl.col("run").replace(labels))
    groups = [
        Group({"model": model} if model else {}, by_condition(rows), BASELINE)
        for (model,), rows in scores.group_by("group", maintain_order=True)
    ]
    metrics = [metric.name for metric in metrics_in(scores, [*DEFAULT, own["objective"]])]
    gap, task = config["statistics"]["truncation_gap"], config["corpora"]["eval"]["task"]
    compared = analyse_groups(groups, metrics=metrics, seeds=own["combine"], truncation_gap=gap)
    page = comparison_page(
        compared, scores, rule=own["rule"], task=task, about=ABOUT, descriptions=descriptions, note=note
    )
    verdicts = [
        f"{part.name}, {name}: {said}" if part.name else f"{name}: {said}"
        for part in compared.parts
        for name, said in part.verdicts.items()
    ]
    facts, summary = models_fact(provenance) | dict(page.facts), [ABOUT, *verdicts, *compared.cautions]
    return compared.pooled, replace(
        page, title=config["study"], facts=facts, provenance=provenance, summary=summary
    )
