"""Each table of the catalogue as CSV, Markdown and LaTeX."""

from dataclasses import replace

import polars as pl

from langspan.presentation import Context
from langspan.presentation.catalogue import RESCORED, TABLES
from langspan.presentation.tables import markup
from langspan.presentation.tables.layout import Table
from langspan.presentation.verdict import sample_notes
from langspan.presentation.views import Frames
from langspan.storage import PathLike, write_text
from langspan.storage.export import csv_text


def build(name: str, frames: Frames, context: Context) -> Table:
    """The table of that name, with what a reader must know of the sample behind its frames."""
    spec = TABLES[name]
    table = spec.build(frames, context)
    own = [frames[source] for source in spec.sources if source in frames and source not in RESCORED.values()]
    notes = dict.fromkeys(note for frame in own for note in sample_notes(frame))
    return replace(table, notes=[*table.notes, *notes])


def csv_with_note(table: Table, note: str | None) -> str:
    """A study's table as CSV, with the study's note on every row."""
    return csv_text(table.data.with_columns(note=pl.lit(note or None, pl.String)))


def write(name: str, frames: Frames, context: Context, csv: PathLike, md: PathLike, tex: PathLike) -> None:
    """Write the table of that name in all three formats."""
    spec, table = TABLES[name], build(name, frames, context)
    write_text(csv_with_note(table, context.note), csv)
    write_text(markup.markdown(table, spec.title, spec.caption, context.note), md)
    write_text(markup.latex(table, name, spec.caption, context.note), tex)
