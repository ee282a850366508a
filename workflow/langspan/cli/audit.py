"""`langspan audit`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from langspan.api.given import listed
from langspan.api.loading import chosen_reader, load, refuse_replacing
from langspan.cli.inputs import Files, reads_responses
from langspan.readers.audit_sheet import check_output, write_sheet
from langspan.readers.options import Options
from langspan.statistics.audit.sample import as_shown, ordered, sheet

INSTRUCTIONS = """\
Label the rows from the top, unsorted, and stop where you like. Judge the reply, not any reasoning before it.
  correct            1 if the answer that it gives is the gold one, else 0
  response_language  a code or name (de, German); mixed; bare if only a number, letter or name;
                     none if it is empty, or only repeats the question
Write ? where you cannot tell."""


@reads_responses
def audit(
    files: Files,
    options: Options,
    out: Annotated[Path, typer.Option(help="The sheet to write: .csv or .xlsx.")] = Path("sheet.csv"),
    size: Annotated[int, typer.Option(min=1, max=1_000_000, help="At most this many responses.")] = 400,
    seed: Annotated[int, typer.Option(min=0, max=2**32, help="Another seed draws another sample.")] = 0,
    baseline: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only needed where it decides how logs are grouped.")
    ] = None,
) -> None:
    """Write a blind sample of responses for a reader to label, so that `compare --audit` can correct ours.

    With --reader, that model fills the sheet.
    """
    check_output(out)
    refuse_replacing(files, options, [out])
    reader = chosen_reader(options)
    by_rules = replace(options, baseline=baseline, reader=None, reader_model=None, reader_key_variable=None)
    loaded = load(listed(files), by_rules, common=True)
    for note in loaded.left_out:
        typer.echo(note)
    drawn = as_shown(ordered(loaded.scores, seed))
    rows, on_labels = sheet(drawn.head(size)), INSTRUCTIONS
    if reader:
        from langspan.models.reader.labels import UNSURE, filled

        rows = rows.with_columns(**filled(reader, drawn.head(size), options.known_languages))
        unsure = ((rows["correct"] == UNSURE) | (rows["response_language"] == UNSURE)).sum()
        on_labels = f"The labels are a model's reading, by {rows['reader'][0]}; {unsure:,} rows have a ?."
    write_sheet(rows, out)
    typer.echo(f"Wrote {rows.height:,} of the {drawn.height:,} responses to {out}.")
    typer.echo(on_labels)
    typer.echo(f"Then give `langspan compare` the same files and options, with --audit {out}")
