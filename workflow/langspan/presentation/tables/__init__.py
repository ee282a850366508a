"""Each table of the catalogue as CSV, Markdown and LaTeX."""

from collections.abc import Callable
from dataclasses import replace

import polars as pl

from langspan.presentation.catalogue import RESCORED, TABLES
from langspan.presentation.context import Context
from langspan.presentation.tables import claims, markup, paper, prompts, questions, supporting
from langspan.presentation.tables.changes import sample_notes
from langspan.presentation.tables.layout import Table
from langspan.presentation.views import Frames
from langspan.storage import PathLike, write_text
from langspan.storage.export import csv_text

_BUILDERS: dict[str, Callable[[Frames, Context], Table]] = {
    "table1": paper.table1,
    "table2": prompts.table2,
    "table4": paper.table4,
    "table5": paper.table5,
    "table6": prompts.table6,
    "table7": prompts.table7,
    "capture": supporting.capture,
    "capture_by_rank": supporting.capture_by_rank,
    "probes": supporting.probes,
    "boundary": supporting.boundary,
    "calibration": supporting.calibration,
    "grid": supporting.grid,
    "grid_by_language": supporting.grid_by_language,
    "grid_counts": supporting.grid_counts,
    "conditions": supporting.conditions,
    "cue": supporting.cue,
    "selection": questions.selection,
    "scorer_audit": questions.scorer_audit,
    "containment": questions.containment,
    "position": questions.position,
    "drift": questions.drift,
    "controls": questions.controls,
    "search": questions.search,
    "claims": claims.claims,
}


def build(name: str, frames: Frames, context: Context) -> Table:
    """The table of that name. Its builder gets only the frames that the catalogue lists for the DAG."""
    sources = {source: frames[source] for source in TABLES[name].sources}
    table = _BUILDERS[name](sources, context)
    notes = [
        note
        for source, frame in sources.items()
        if source not in RESCORED.values()
        for note in sample_notes(frame)
    ]
    return replace(table, notes=[*table.notes, *dict.fromkeys(notes)])


def csv_with_note(table: Table, note: str | None) -> str:
    """A study's table as CSV, with the study's note on every row. The exact p is for the claims alone."""
    return csv_text(
        table.data.drop("p_exact", strict=False).with_columns(note=pl.lit(note or None, pl.String))
    )


def write(name: str, frames: Frames, context: Context, csv: PathLike, md: PathLike, tex: PathLike) -> None:
    """Write the table of that name in all three formats."""
    spec, table = TABLES[name], build(name, frames, context)
    write_text(csv_with_note(table, context.note), csv)
    write_text(markup.markdown(table, spec.title, spec.caption, context.note), md)
    write_text(markup.latex(table, name, spec.caption, context.note), tex)
