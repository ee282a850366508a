"""The report of a study: the paper's claims, every table and figure, the responses and their origin."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from langspan.presentation import claims, figures, tables
from langspan.presentation.catalogue import FIGURES, TABLES
from langspan.presentation.context import Context
from langspan.presentation.report import beside_paper, exhibits, switches
from langspan.presentation.report.browser import Responses
from langspan.presentation.report.exhibits import Exhibit
from langspan.presentation.report.page import MAX_BYTES, write_page
from langspan.presentation.report.provenance import (
    Provenance,
    languages_fact,
    models_fact,
    origin,
    rule_fact,
    task_fact,
)
from langspan.presentation.tables.claims import claims as claims_table
from langspan.presentation.views import Frames, best
from langspan.statistics.switches import Switches
from langspan.storage import PathLike
from langspan.words import counted

_SECTIONS = {
    "capture": ("What is captured", ["figure-figure1", "table-table4"]),
    "probes": ("What survives removal", ["figure-figure2", "table-table5", "figure-figure4"]),
    "edits": ("What edits change", ["table-table1", "figure-figure3", "figure-figure5"]),
    "prompts": ("What prompts change", ["table-table2", "table-table6", "table-table7"]),
    "questions": (
        "Open questions",
        [
            *("table-selection", "table-scorer_audit", "table-controls", "figure-containment"),
            *("table-containment", "table-position", "table-search"),
        ],
    ),
}
_SEE_ALSO = {"table1": ("table-grid", "table-grid_by_language", "figure-figure3")}


def _exhibits(
    frames: Frames, context: Context, pictures: Mapping[str, PathLike], *, generated: bool
) -> dict[str, Exhibit]:
    """The catalogue's tables and figures by anchor; unless `generated`, only those of the representation."""
    found = []
    for name, spec in TABLES.items():
        if spec.extended and generated and not frames.keys() >= set(spec.sources):
            found.append(Exhibit(f"table-{name}", spec.title, spec.caption))
        elif generated or spec.representation or name == "claims":
            table = claims_table(frames, context) if name == "claims" else tables.build(name, frames, context)
            csv = tables.csv_with_note(table, context.note)
            exhibit = exhibits.of_table(name, spec.title, spec.caption, table, csv, context.note)
            found.append(replace(exhibit, see_also=_SEE_ALSO.get(name, ())))
    for name, spec in FIGURES.items():
        if generated or spec.representation:
            png, sentences = Path(pictures[name]), [spec.caption, *figures.remarks(name, frames, context)]
            files = png.read_bytes(), png.with_suffix(".pdf").read_bytes()
            found.append(exhibits.of_figure(name, spec.title, sentences, *files))
    return {exhibit.anchor: exhibit for exhibit in found}


def _facts(frames: Frames, context: Context, provenance: Provenance, *, generated: bool) -> dict[str, str]:
    """What the first screen says was run."""
    config = provenance["config"]
    fit, evaluated = (config["corpora"][role] for role in ("fit", "eval"))
    facts = {
        "Models" if len(provenance["models"]) > 1 else "Model": models_fact(provenance),
        "Languages": languages_fact(config["languages"], context.language_names),
        "Data": f"subspaces fitted on {counted(fit['problems'], 'problem')} of {fit['label']}, and tested on "
        f"{evaluated['problems']:,} of {evaluated['label']}",
    }
    if not generated:
        return facts

    def size(part: Mapping[str, Any]) -> str:
        return f"{counted(part['problems'], 'problem')} in {counted(len(part['languages']), 'language')}"

    cells = counted(frames["grid"].drop_nulls("subspace")["cell"].n_unique(), "edit")
    edited = ", ".join(frames["grid"]["model"].unique()) or "the model"
    runs = counted(frames["conditions"]["run"].n_unique(), "run")
    return facts | {
        "Task": task_fact(evaluated.get("task", "number")),
        "Sizes": f"{cells} of {edited} on {size(config['grid'])}; "
        f"{runs} of prompt conditions on {size(config['conditions'])}",
        "Scoring": rule_fact(context.rule),
    }


def _values(
    frames: Frames,
    context: Context,
    pictures: Mapping[str, PathLike],
    provenance: Provenance,
    *,
    generated: bool,
) -> dict[str, Any]:
    every = _exhibits(frames, context, pictures, generated=generated)
    sections = {
        anchor: (title, shown)
        for anchor, (title, names) in _SECTIONS.items()
        if (shown := [every[name] for name in names if name in every])
    }
    placed = {"table-claims", *(name for _, names in _SECTIONS.values() for name in names)}
    published = beside_paper.compare(frames, context)
    return {
        "title": context.study,
        "note": context.note,
        "language_names": context.language_names,
        "notices": provenance.get("notices", ()),
        "facts": _facts(frames, context, provenance, generated=generated),
        "generated": generated,
        "claims": claims.judge(frames, context),
        "other_rule": context.other_rule,
        "exhibits": every,
        "sections": sections,
        "supporting": [exhibit for anchor, exhibit in every.items() if anchor not in placed],
        "published": {f"table-{source}": numbers for source, numbers in published.items()},
        "prose": published["text"],
        "origin": origin(provenance),
    }


def write(
    path: PathLike,
    frames: Frames,
    context: Context,
    figures: Mapping[str, PathLike],
    responses: pl.DataFrame,
    provenance: Provenance,
    *,
    max_bytes: int = MAX_BYTES,
) -> None:
    """Write a study's report. `figures` has each figure's PNG, with its PDF beside it.

    The browser of responses opens on the cell best in accuracy. The switches of language are counted for
    that cell and for the first run of prompt conditions.
    """
    winner = best(frames["grid"], "accuracy")
    cell, group, condition = winner.cell["cell"] if winner else None, pl.col("group"), pl.col("condition")
    of_cell = (group == "grid") & ((condition == pl.col("baseline")) | condition.eq_missing(cell))
    counted_in = Switches(responses.filter(of_cell | (group == group.filter(group != "grid").first())))
    more = switches.shown(counted_in, "Run", context.note)
    shown = Responses(responses, cell, context.language_names, switches=counted_in)
    values = _values(frames, context, figures, provenance, generated=True)
    values["exhibits"] |= {exhibit.anchor: exhibit for exhibit in more}
    write_page(path, "study.html", values, shown, max_bytes)


def write_representation(
    path: PathLike, frames: Frames, context: Context, figures: Mapping[str, PathLike], provenance: Provenance
) -> None:
    """Write the report of capture and probes alone, which needs no response and no gold answer."""
    write_page(path, "study.html", _values(frames, context, figures, provenance, generated=False), None)
