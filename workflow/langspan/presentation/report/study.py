"""The report of a study: its results, the paper's claims, every exhibit, the responses and their origin."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from langspan.data.generation import BASELINE
from langspan.presentation import Context, figures, tables
from langspan.presentation.catalogue import EXHIBITS, SECTIONS, Spec
from langspan.presentation.report import beside_paper, exhibits, languages
from langspan.presentation.report.browser import Responses
from langspan.presentation.report.exhibits import Exhibit
from langspan.presentation.report.page import Page
from langspan.presentation.report.provenance import Provenance, languages_fact, models_fact, scoring_facts
from langspan.presentation.tables import claims
from langspan.presentation.tables.questions import under_rule
from langspan.presentation.verdict import doubted
from langspan.presentation.views import Frames, best, has_accuracy, main_seed, named_prompts
from langspan.presentation.wording import Row, percent, points
from langspan.statistics.claims import GAIN, LOSS, SUPPORTED, shows
from langspan.statistics.metrics import metric_of, metrics_for
from langspan.statistics.switches import Switches
from langspan.storage import PathLike
from langspan.words import counted, listed

_SEE_ALSO = {"table1": ("table-grid", "table-grid_by_language", "figure-figure3")}


def _exhibit(spec: Spec, frames: Frames, context: Context, pictures: Mapping[str, PathLike]) -> Exhibit:
    if spec.kind == "figure":
        sentences = [spec.caption, *figures.remarks(spec.name, frames, context)]
        png, pdf = (Path(pictures[spec.name]).with_suffix(suffix).read_bytes() for suffix in (".png", ".pdf"))
        return exhibits.of_figure(spec.name, spec.title, sentences, png, pdf)
    if spec.extended and not frames.keys() >= set(spec.sources):
        return Exhibit(spec.anchor, spec.title, spec.caption)
    table = tables.build(spec.name, frames, context)
    exhibit = exhibits.of_table(spec.name, spec.title, spec.caption, table, context.note)
    return replace(exhibit, see_also=_SEE_ALSO.get(spec.name, ()))


def _facts(frames: Frames, context: Context, provenance: Provenance) -> dict[str, str]:
    """What the first screen says was run."""
    config = provenance["config"]
    fit, evaluated = (config["corpora"][role] for role in ("fit", "eval"))
    facts = models_fact(provenance) | {
        "Languages": languages_fact(config["languages"], context.language_names),
        "Data": f"subspaces fitted on {counted(fit['problems'], 'problem')} of {fit['label']}, and tested on "
        f"{evaluated['problems']:,} of {evaluated['label']}",
    }
    if "grid" not in frames:
        return facts

    def size(part: Mapping[str, Any]) -> str:
        return f"{counted(part['problems'], 'problem')} in {counted(len(part['languages']), 'language')}"

    cells = counted(frames["grid"].drop_nulls("subspace")["cell"].n_unique(), "edit")
    edited = ", ".join(frames["grid"]["model"].unique()) or "the model"
    runs = counted(frames["conditions"]["run"].n_unique(), "run")
    return facts | {
        "Sizes": f"{cells} of {edited} on {size(config['grid'])}; "
        f"{runs} of prompt conditions on {size(config['conditions'])}",
        **scoring_facts([evaluated.get("task", "number")], context.rule),
    }


def _changes(rows: pl.DataFrame) -> str:
    """One condition's changes. Each is called significant only where a claim could rest on it."""
    tested, changes = rows.drop_nulls("delta").to_dicts(), []
    for row in tested:
        test = "significant" if SUPPORTED in (shows(GAIN, row), shows(LOSS, row)) else "not significant"
        changes.append(f"{metric_of(row).words} by {points(row['delta'])} points ({test})")
    flag = "; it is flagged" if doubted(tested) or rows["flagged"].any() else ""
    return f"changes {listed(changes)}{flag}"


def _results(frames: Frames) -> dict[str, Row]:
    """Any sentences on the unedited model, its best edit and prompt, each with a row to find responses by."""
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


def _responses(scores: pl.DataFrame, cell: str | None, context: Context) -> Responses:
    """Switches are counted for this cell and the first run of prompts."""
    group, condition = pl.col("group"), pl.col("condition")
    of_cell = (group == "grid") & ((condition == pl.col("baseline")) | condition.eq_missing(cell))
    switches = Switches(scores, among=of_cell | (group == group.filter(group != "grid").first()))
    return Responses(switches, group_label="Run", names=context.language_names)


def study_page(
    frames: Frames,
    context: Context,
    pictures: Mapping[str, PathLike],
    provenance: Provenance,
    scores: pl.DataFrame | None = None,
    rescored: pl.DataFrame | None = None,
) -> Page:
    """A study's report. `pictures` has each figure's PNG, with its PDF beside it.

    Without the `scores` and their texts it is that of capture and probes alone, which needs no generation.
    `rescored` has the same under the other scoring rule, which a reader finds as groups of their own.
    """
    if scores is not None and rescored is not None:
        rescored = rescored.with_columns(group=under_rule(pl.lit(context.other_rule)))
        scores = pl.concat([scores, rescored], how="diagonal_relaxed")
    winner = None if scores is None else best(frames["grid"], "accuracy")
    cell = winner.cell["cell"] if winner else None
    responses = None if scores is None else _responses(scores, cell, context)
    specs = [spec for spec in EXHIBITS if responses or spec.representation or spec.name == "claims"]
    shown = [_exhibit(spec, frames, context, pictures) for spec in specs]
    sections: dict[str, list[Exhibit]] = {}
    for spec, exhibit in zip(specs, shown, strict=True):
        sections.setdefault(spec.section, []).append(exhibit)
    if responses:
        shown += languages.switches(responses, context.note)
    values = {
        "results": _results(frames) if responses else {},
        "claims": claims.judge(frames, context),
        "other_rule": context.other_rule,
        "sections": {key: (heading, sections[key]) for key, heading in SECTIONS.items() if key in sections},
        "supporting": sections[""],
        "published": {f"table-{name}": rows for name, rows in beside_paper.compare(frames, context).items()},
    }
    facts, summary = _facts(frames, context, provenance), claims.summary(frames, context)
    of_study = provenance, context.note, context.language_names
    return Page("study.html", context.study, facts, shown, responses, values, *of_study, summary, start=cell)
