"""A comparison as plain text for a terminal."""

from collections.abc import Iterator

from langspan.presentation.analysis import Analysis, Grouped
from langspan.presentation.tables import comparison
from langspan.presentation.tables.layout import Table
from langspan.presentation.verdict import sample_size
from langspan.presentation.wording import MISSING
from langspan.scoring.notes import notes
from langspan.terminal import inert, text_table
from langspan.words import counted

_ASCII = str.maketrans({"−": "-", "†": "!", "‡": "#", MISSING: ""})


def comparison_text(grouped: Grouped, rule: str, *, by_language: bool) -> Iterator[str]:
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
    left = [index for index, column in enumerate(table.columns) if not column.numeric]
    rows = [
        [
            text if index in left and text != MISSING else text.translate(_ASCII)
            for index, text in enumerate(row)
        ]
        for row in table.rows()
    ]
    return text_table([[column.header for column in table.columns], *rows], left)
