"""`langspan compare`, which prints a comparison as plain text for a terminal."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from langspan.api.given import listed
from langspan.api.loading import refuse_replacing
from langspan.api.options import CompareOptions
from langspan.api.result import PAGES, TYPESET, Report
from langspan.cli.inputs import Files, reads_responses
from langspan.errors import InputError
from langspan.presentation.analysis import Analysis, Grouped
from langspan.presentation.tables import comparison
from langspan.presentation.tables.layout import Column, Table
from langspan.presentation.verdict import sample_size
from langspan.presentation.wording import MISSING
from langspan.scoring.notes import notes
from langspan.storage.export import FORMATS, table_format
from langspan.terminal import inert, text_table
from langspan.words import counted

_ASCII = str.maketrans({"−": "-", "†": "!", "‡": "#", MISSING: ""})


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
    text = _comparison_text(result.analysis, result.loaded.rule, by_language=bool(options.by))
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


def _comparison_text(grouped: Grouped, rule: str, *, by_language: bool) -> Iterator[str]:
    """Each group's tables and verdicts, then what a reader must know of them."""
    several = bool(grouped.columns)
    for analysis in grouped.parts:
        if several:
            yield f"== {inert(analysis.name)} (task: {analysis.task})"
        yield from _findings(analysis, grouped, rule, by_language=by_language)
        yield from [] if several else analysis.cautions
        yield from notes(analysis.scores, rule, analysis.task)
        if several:
            yield ""
    if several:
        yield f"p and the intervals allow for {comparison.family_words(grouped.pooled)}."
        yield from map(inert, grouped.cautions)


def _findings(analysis: Analysis, family: Grouped, rule: str, *, by_language: bool) -> Iterator[str]:
    """The tables, then each condition's verdict, and what the sample could have detected."""
    pooled = analysis.pooled
    if pooled.is_empty():
        return
    problems = sample_size(*pooled["problems", "clusters"].row(0))
    languages = counted(analysis.by_language["language"].n_unique(), "language")
    yield f"Against {inert(analysis.baseline)}: {problems} in {languages}, {rule} rule, changes in points"
    yield _text(comparison.changes(pooled, family.pooled))
    if by_language:
        yield "By language"
        yield _text(comparison.by_language(analysis.by_language, family.by_language))
    if analysis.by_language["condition"].n_unique() > 2 and analysis.selection.height:
        splits = counted(analysis.selection["splits"][0], "split")
        yield f"The best, baseline included: picked on half of the problems, the rest held out ({splits})"
        yield _text(comparison.selection(analysis.selection))
        yield from comparison.selection_ties(analysis.selection)
    for condition, sentence in analysis.verdicts.items():
        yield inert(f"{condition}: {sentence}")
    if analysis.verdicts:
        yield ""
    yield from analysis.power


def _text(table: Table) -> str:
    """The same table as in the report, with numbers in ASCII."""

    def cell(column: Column, text: str) -> str:
        return text.translate(_ASCII) if column.numeric or text == MISSING else text

    left = [index for index, column in enumerate(table.columns) if not column.numeric]
    rows = [map(cell, table.columns, row) for row in table.rows()]
    return text_table([[column.header for column in table.columns], *rows], left)
