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
    """The table of that name, with notes on the sample, and the study's `note` on every row of its data."""
    spec = TABLES[name]
    table = spec.build(frames, context)
    own = [frames[source] for source in spec.sources if source in frames and source not in RESCORED.values()]
    notes = dict.fromkeys(note for frame in own for note in sample_notes(frame))
    if "note" in table.data:
        raise ValueError(f"The table {name} has a column `note`, which is kept for the study's note.")
    data = table.data.with_columns(note=pl.lit(context.note or None, pl.String))
    return replace(table, data=data, notes=[*table.notes, *notes])


def write(name: str, frames: Frames, context: Context, csv: PathLike, md: PathLike, tex: PathLike) -> None:
    """Write the table of that name in all three formats."""
    spec, table = TABLES[name], build(name, frames, context)
    write_text(csv_text(table.data), csv)
    write_text(markup.markdown(table, spec.title, spec.caption, context.note), md)
    write_text(markup.latex(table, name, spec.caption, context.note), tex)
