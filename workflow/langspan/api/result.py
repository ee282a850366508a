"""A comparison as one value, from which every table, figure and page of it is made."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from langspan.api.loading import load
from langspan.api.options import CompareOptions
from langspan.errors import InputError
from langspan.presentation.analysis import Grouped, analyse_groups
from langspan.presentation.tables import comparison as tables
from langspan.presentation.tables import markup, overview_markup
from langspan.readers.audit_sheet import read_sheet
from langspan.statistics.audit import Audit, OtherResponsesError, labelled
from langspan.statistics.comparison import Group, with_languages
from langspan.statistics.metrics import metric_named
from langspan.statistics.switches import Switches
from langspan.storage import PathLike, write_text
from langspan.storage.export import FORMATS, table_format, write_table

if TYPE_CHECKING:
    from langspan.presentation.figures.groups import Drawing

TYPESET, PAGES = (".tex", ".md"), (".html", ".htm")


class Report:
    """Every condition against its baseline."""

    def __init__(self, files: Sequence[str], options: CompareOptions) -> None:
        self._files, self.options = files, options
        metrics = [
            metric_named(name.strip()).name for names in options.metric or () for name in names.split(",")
        ]
        sheet = read_sheet(options.audit, options.known_languages) if options.audit else None
        self.loaded = load(files, options, common=options.common)
        groups = self.loaded.groups
        for group in groups:
            if group.scores["id"].n_unique() < 2:
                where = f" of {group.name}" if group.labels else ""
                raise InputError(f"The conditions{where} share one problem; a comparison needs at least two.")
        conditions = self.loaded.scores["condition"].unique(maintain_order=True).to_list()
        names = dict.fromkeys(
            [*conditions, *(str(name) for group in groups for name in group.labels.values())]
        )
        self._descriptions = by_name(options.describe, conditions, "--describe", "conditions")
        self._labels = by_name(options.label, names, "--label", "conditions and groups")
        self.analysis = analyse_groups(
            [Group(group.labels, group.scores, group.baseline) for group in groups],
            metrics=metrics or None,
            audit=None if sheet is None else self._audit(sheet),
            gain=options.gain,
            splits=options.splits,
            seed=options.seed,
        )
        self._short = self.analysis.renamed(self._labels) if self._labels else self.analysis

    def _audit(self, sheet: pl.DataFrame) -> Audit:
        """The sheet's labels. If `common` left rows out, it may have been drawn from the whole files."""
        try:
            return labelled(self.loaded.scores, sheet)
        except OtherResponsesError:
            if not self.options.common:
                raise
        return labelled(load(self._files, replace(self.options, baseline=None)).scores, sheet)

    def _changes(self, analysis: Grouped) -> pl.DataFrame:
        return with_languages(analysis.pooled, analysis.by_language) if self.options.by else analysis.pooled

    def _typeset(self, suffix: str, name: str = "changes") -> str:
        """The table `changes` or `selection` as a reader sees it, in LaTeX or Markdown."""
        short, is_latex = self._short, suffix == ".tex"
        layout = self.options.layout or ("paper" if short.columns else "long")
        if name == "changes" and layout == "paper":
            return overview_markup.latex(short) if is_latex else overview_markup.markdown(short)
        table = (
            tables.changes(self._changes(short)) if name == "changes" else tables.selection(short.selection)
        )
        (title, caption), note = tables.CAPTIONS[name], " ".join(short.cautions)
        return (
            markup.latex(table, name, caption, note)
            if is_latex
            else markup.markdown(table, title, caption, note)
        )

    def save(self, path: PathLike) -> None:
        """Write the page as .html, the numbers as .csv, .jsonl or .parquet, or the table as .tex or .md."""
        suffix = table_format(path, (*PAGES, *FORMATS, *TYPESET))
        if suffix in PAGES:
            self._write_page(path)
        elif suffix in TYPESET:
            write_text(self._typeset(suffix), path)
        else:
            write_table(tables.changes(self._changes(self.analysis)).data, path)

    def save_selection(self, path: PathLike) -> None:
        """Write the held-out gain of picking the best, as .csv, .jsonl, .parquet, .tex or .md."""
        if (suffix := table_format(path, (*FORMATS, *TYPESET))) in TYPESET:
            write_text(self._typeset(suffix, "selection"), path)
        else:
            write_table(tables.selection(self.analysis.selection).data, path)

    def save_figures(self, folder: PathLike) -> list[str]:
        """Write each figure as PDF and PNG, and return their names."""
        from langspan.presentation.figures.groups import write_figures

        return write_figures(self._drawings(), Path(folder))

    @cached_property
    def _switches(self) -> Switches:
        options = self.options
        return Switches(
            self.loaded.scores,
            languages=options.known_languages,
            reasoning_marks=options.reasoning_marks,
            workers=options.workers,
        )

    def _drawings(self) -> list["Drawing"]:
        from langspan.presentation.figures.groups import endings, every_figure
        from langspan.presentation.figures.switches import drawing

        drawings = list(every_figure(self._short))
        for part, ending in zip(self.analysis.parts, endings(self._short), strict=True):
            drawings.append(drawing(self._switches, part.name, part.baseline, ending, self._labels))
        return drawings

    def _write_page(self, path: PathLike) -> None:
        from langspan.presentation.report import write_comparison

        options, loaded = self.options, self.loaded
        write_comparison(
            path,
            self.analysis,
            loaded.scores,
            rule=loaded.rule,
            task={group.name: group.task for group in loaded.groups},
            sources=self._files,
            corpora=[str(corpus) for corpus in (*(options.questions or ()), options.golds) if corpus],
            notices=loaded.notes,
            about=options.about,
            descriptions=self._descriptions,
            labels=self._labels,
            switches=self._switches,
        )


def by_name(given: Sequence[str] | None, known: Collection[str], option: str, kind: str) -> dict[str, str]:
    """The texts of an option that takes NAME=TEXT, by their names. A name and a text may each hold `=`."""
    lines = {}
    for entry in given or ():
        names = [name for name in known if entry.startswith(f"{name}=")]
        if not names:
            raise InputError(
                f"{option} takes NAME=TEXT, and {entry!r:.60} starts with none of the {kind}: "
                f"{', '.join(known)}."
            )
        name = max(names, key=len)
        if name in lines:
            raise InputError(f"{option} is given twice for {name!r}.")
        lines[name] = entry[len(name) + 1 :].strip()
    return lines
