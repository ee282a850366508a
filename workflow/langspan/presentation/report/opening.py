"""A study's own results in three sentences: the unedited model, its best edit, and its best prompt."""

import polars as pl

from langspan.data.generation import BASELINE
from langspan.presentation.verdict import doubted
from langspan.presentation.views import Frames, best, has_accuracy, main_seed, named_prompts
from langspan.presentation.wording import Row, percent, points
from langspan.statistics.claims import GAIN, LOSS, SUPPORTED, shows
from langspan.statistics.metrics import metric_of, metrics_for
from langspan.words import counted, listed


def _changes(rows: pl.DataFrame) -> str:
    """One condition's changes. Each is called significant only where a claim could rest on it."""
    tested, changes = rows.drop_nulls("delta").to_dicts(), []
    for row in tested:
        test = "significant" if SUPPORTED in (shows(GAIN, row), shows(LOSS, row)) else "not significant"
        changes.append(f"{metric_of(row).words} by {points(row['delta'])} points ({test})")
    flag = "; it is flagged" if doubted(tested) or rows["flagged"].any() else ""
    return f"changes {listed(changes)}{flag}"


def results(frames: Frames) -> dict[str, Row]:
    """The sentences that the study has numbers for, each with the row that leads to its responses."""
    grid, said = frames["grid"], dict[str, Row]()
    metric = "accuracy" if has_accuracy(grid) else "fidelity"
    words = metrics_for(grid)[metric].words
    if unedited := grid.filter(cell=BASELINE).drop_nulls("value").to_dicts():
        values = listed(f"{percent(row['value'])}% {metric_of(row).words}" for row in unedited)
        said[f"Unedited, {unedited[0]['model']} has {values}."] = {}
    if winner := best(grid, metric):
        cell, edits = winner.cell["cell"], counted(grid.drop_nulls("subspace")["cell"].n_unique(), "edit")
        sentence = f"Of {edits}, the best in {words} is {cell}, which {_changes(grid.filter(cell=cell))}."
        said[sentence] = {"group": "grid", "condition": cell}
    prompts = named_prompts(main_seed(frames["conditions"])).drop_nulls("p")
    if (tried := prompts.filter(metric=metric)).height:
        group, prompt = tried.sort("delta", descending=True, maintain_order=True)["group", "prompt"].row(0)
        changes = _changes(prompts.filter(group=group, prompt=prompt))
        sentence = f"Among the prompts, {prompt} ({group}) does the most for {words}: it {changes}."
        said[sentence] = {"group": group, "condition": prompt}
    return said
