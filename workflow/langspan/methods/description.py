"""`held_out: 0`: every arm against its model's baseline on all problems, with one correction."""

from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from langspan.data.generation import BASELINE
from langspan.data.series import by_condition
from langspan.presentation.analysis import analyse_groups
from langspan.presentation.report.comparison import comparison_page
from langspan.presentation.report.page import Page
from langspan.presentation.report.provenance import Provenance
from langspan.statistics.groups import Group
from langspan.statistics.metrics import DEFAULT, metrics_in

ABOUT = "Every arm is set against the baseline on all problems, with Holm's correction. None is chosen."


def described(
    scores: pl.DataFrame, provenance: Provenance, descriptions: Mapping[str, str]
) -> tuple[pl.DataFrame, Page]:
    """The pooled comparison and its page, from scores with their texts. Several models are each a `run`."""
    config = provenance["config"]
    own, task = config["methods"], config["corpora"]["eval"]["task"]
    groups = [
        Group({"model": config["models"][run]["label"]} if run else {}, by_condition(rows), BASELINE, task)
        for (run,), rows in scores.group_by("run", maintain_order=True)
    ]
    metrics = [metric.name for metric in metrics_in(scores, [*DEFAULT, own["objective"]])]
    gap = config["statistics"]["truncation_gap"]
    compared = analyse_groups(groups, metrics=metrics, seeds=own["combine"], truncation_gap=gap)
    page = comparison_page(compared, own["rule"], note=config["note"] or None).of_study(provenance)
    summary = [ABOUT, *page.summary, *compared.cautions]
    return compared.pooled, replace(page, about=ABOUT, descriptions=descriptions, summary=summary)
