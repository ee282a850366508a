"""`langspan compare`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from langspan.api.given import listed
from langspan.api.loading import refuse_replacing
from langspan.api.options import CompareOptions
from langspan.api.result import PAGES, TYPESET, Report
from langspan.cli.inputs import Files, reads_responses
from langspan.cli.printing import comparison_text
from langspan.errors import InputError
from langspan.storage.export import FORMATS, table_format


@reads_responses
def compare(
    files: Files,
    options: CompareOptions,
    baseline: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="The condition that the others are set against. Where groups name it differently: A,B.",
        ),
    ],
    out: Annotated[
        Path | None, typer.Option(help="Write the comparison: .csv, .jsonl, .parquet, .tex or .md.")
    ] = None,
    figures: Annotated[
        Path | None, typer.Option(metavar="DIR", file_okay=False, help="Write each figure as PDF and PNG.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(help="Write one offline .html page, with figures and the responses.")
    ] = None,
    selection_out: Annotated[
        Path | None, typer.Option(help="Write the held-out gain of picking the best, in --out's formats.")
    ] = None,
    gain: Annotated[
        float, typer.Option(metavar="POINTS", help="Say how many problems a gain of this size needs.")
    ] = 2,
) -> None:
    """Compare conditions on the same problems: does an accuracy gain hold in the language asked?"""
    if not 0.01 <= gain <= 100:
        raise InputError(f"--gain is in percentage points, from 0.01 to 100, not {gain:g}.")
    for path in filter(None, (out, selection_out)):
        table_format(path, (*FORMATS, *TYPESET))
    if report:
        table_format(report, PAGES)
    if options.layout == "paper" and not (out and out.suffix.lower() in TYPESET):
        raise InputError("--layout paper needs --out with a name that ends in .tex or .md.")
    refuse_replacing(files, options, [out, selection_out, report])

    result = Report(listed(files), replace(options, baseline=baseline, gain=gain / 100))
    for group in result.loaded.groups:
        if group.scores["id"].n_unique() < 2:
            where = f" of {group.name}" if group.labels else ""
            raise InputError(f"The conditions{where} share one problem; a comparison needs at least two.")
    text = comparison_text(result.analysis, result.loaded.rule, by_language=bool(options.by))
    typer.echo("\n".join([*result.loaded.left_out, *text]))
    if out:
        result.save(out)
    if selection_out:
        result.save_selection(selection_out)
    if figures:
        typer.echo(f"Figures: {', '.join(result.save_figures(figures))}, in {figures}")
    if report:
        result.save(report)
        typer.echo(f"Report: {report}")
