"""A comparison as one value, from which every table, figure and page of it is made."""

from base64 import b64encode
from collections import UserDict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from langspan.api.frames import UNRECORDED
from langspan.api.given import Given, files
from langspan.api.loading import load, refuse_replacing
from langspan.api.options import CompareOptions
from langspan.errors import InputError
from langspan.presentation.analysis import Grouped, analyse_groups
from langspan.presentation.tables import comparison as tables
from langspan.presentation.tables import markup, overview
from langspan.presentation.views import distinct
from langspan.readers.audit_sheet import read_sheet
from langspan.statistics.audit.labels import Audit, OtherResponsesError, labelled
from langspan.statistics.comparison import with_languages
from langspan.statistics.metrics import metric_named
from langspan.statistics.switches import Switches
from langspan.storage import PathLike, write_text
from langspan.storage.export import FORMATS, table_format, write_table

if TYPE_CHECKING:
    from langspan.presentation.figures import Drawing

TYPESET, PAGES = (".tex", ".md"), (".html", ".htm")


class Report:
    """Every condition against its baseline. In a notebook it shows its verdicts, table and changes.

    `table` has a row for each condition and metric, and with `by="language"` for each language too.
    `selection` is the held-out gain of picking the best. `verdicts` is as for `Grouped`.
    """

    def __init__(self, given: list[Given], options: CompareOptions) -> None:
        self._given, self._options = given, options
        named = [name.strip() for names in options.metric or () for name in names.split(",")]
        metrics = [metric_named(name).name for name in named]
        sheet = read_sheet(options.audit, options.known_languages) if options.audit else None
        self.loaded = load(given, options, common=options.common, trusting=True)
        groups = self.loaded.groups
        conditions = distinct(self.loaded.scores, "condition")
        labels = dict.fromkeys(str(label) for group in groups for label in group.labels.values())
        self._descriptions = by_name(options.describe, conditions, "--describe", "conditions")
        self._labels = by_name(options.label, [*conditions, *labels], "--label", "conditions and groups")
        if self.loaded.rule == UNRECORDED and not self.loaded.scores["doubt"].count():
            groups = [group.with_scores(group.scores.drop("doubt")) for group in groups]  # unknown, not none
        self.analysis = analyse_groups(
            groups,
            metrics=metrics,
            seeds=self.loaded.options.seeds,
            audit=None if sheet is None else self._audit(sheet),
            gain=options.gain,
            truncation_gap=options.truncation_gap,
            splits=options.splits,
            seed=options.seed,
        )
        self._short = self.analysis.renamed(self._labels)
        self.table = self._changes(self.analysis)
        self.selection, self.verdicts = self.analysis.selection, self.analysis.verdicts

    @cached_property
    def notes(self) -> list[str]:
        """How the responses were read, and what a reader must know before trusting the result."""
        return [*self.loaded.notes, *self.analysis.cautions, *self.loaded.scoring_notes()]

    @cached_property
    def figures(self) -> Mapping[str, Any]:
        """matplotlib's figures by name: `changes`, `curves`, `trade_off`, `languages` and `switches`."""
        return _Figures({drawing.name: drawing for drawing in self._drawings()})

    def to_latex(self) -> str:
        """The table for a paper, in the `layout` that was asked for."""
        return self._typeset(".tex")

    def to_markdown(self) -> str:
        """The same in Markdown."""
        return self._typeset(".md")

    def __repr__(self) -> str:
        return "\n".join(f"{name}: {verdict}" for name, verdict in self.verdicts.items())

    def _repr_html_(self) -> str:
        table = tables.changes(self._changes(self._short))
        header = "".join(f"<th>{escape(column.header)}</th>" for column in table.columns)
        rows = ["".join(f"<td>{escape(cell)}</td>" for cell in row) for row in table.rows()]
        picture = b64encode(self.figures["changes"]._repr_png_()).decode()
        parts = [
            *(f"<p><b>{escape(name)}</b>: {escape(verdict)}</p>" for name, verdict in self.verdicts.items()),
            "<table>" + "".join(f"<tr>{row}</tr>" for row in (header, *rows)) + "</table>",
            f'<img src="data:image/png;base64,{picture}" alt="All changes" width="660">',
            *(f"<p><small>{escape(note)}</small></p>" for note in self.notes),
        ]
        return "\n".join(parts)

    def _audit(self, sheet: pl.DataFrame) -> Audit:
        """The sheet's labels. If `common` left rows out, it may have been drawn from the whole files."""
        try:
            return labelled(self.loaded.scores, sheet)
        except OtherResponsesError:
            if not self._options.common:
                raise
        return labelled(load(self._given, replace(self._options, baseline=None), trusting=True).scores, sheet)

    def _changes(self, analysis: Grouped) -> pl.DataFrame:
        return with_languages(analysis.pooled, analysis.by_language) if self._options.by else analysis.pooled

    def _typeset(self, suffix: str, name: str = "changes") -> str:
        """The table `changes` or `selection` as a reader sees it, in LaTeX or Markdown."""
        short, is_latex = self._short, suffix == ".tex"
        layout = self._options.layout or ("paper" if short.columns else "long")
        if name == "changes" and layout == "paper":
            return overview.latex(short) if is_latex else overview.markdown(short)
        is_changes = name == "changes"
        table = tables.changes(self._changes(short)) if is_changes else tables.selection(short.selection)
        (title, caption), note = tables.CAPTIONS[name], " ".join(short.cautions)
        if is_latex:
            return markup.latex(table, name, caption, note)
        return markup.markdown(table, title, caption, note)

    def save(self, path: PathLike) -> None:
        """Write the page as .html, the numbers as .csv, .jsonl or .parquet, or the table as .tex or .md."""
        self._write("changes", Path(path), (*PAGES, *FORMATS, *TYPESET))

    def save_selection(self, path: PathLike) -> None:
        """Write the held-out gain of picking the best, as .csv, .jsonl, .parquet, .tex or .md."""
        self._write("selection", Path(path), (*FORMATS, *TYPESET))

    def save_figures(self, folder: PathLike) -> list[str]:
        """Write each figure as PDF and PNG, and return their names."""
        from langspan.presentation.figures import write_figures

        return write_figures(self._drawings(), Path(folder))

    def _write(self, name: str, path: Path, formats: Sequence[str]) -> None:
        suffix = table_format(path, formats)
        refuse_replacing(self._given, self._options, [path])
        if suffix in PAGES:
            self._write_page(path)
        elif suffix in TYPESET:
            write_text(self._typeset(suffix, name), path)
        else:
            write_table(self.table if name == "changes" else self.selection, path)

    @cached_property
    def _switches(self) -> Switches:
        options = self.loaded.options
        return Switches(self.loaded.scores, options.known_languages, options.reasoning_marks, options.workers)

    def _drawings(self) -> list["Drawing"]:
        from langspan.presentation.figures.comparison import endings, every_figure
        from langspan.presentation.figures.switches import drawing

        drawings = list(every_figure(self._short))
        for part, ending in zip(self.analysis.parts, endings(self._short), strict=True):
            drawings.append(drawing(self._switches, part.name, part.baseline, ending, self._labels))
        return drawings

    def _write_page(self, path: Path) -> None:
        from langspan.presentation.report.comparison import comparison_page
        from langspan.presentation.report.inputs import with_inputs

        options = self._options
        page = comparison_page(self.analysis, self.loaded.rule, switches=self._switches, labels=self._labels)
        page = replace(page, about=options.about, descriptions=self._descriptions, notices=self.loaded.notes)
        corpora = files([options.questions or (), options.golds or ()])
        with_inputs(page, files(self._given), corpora).save(path)


class _Figures(UserDict[str, Any]):
    """Each drawing is drawn when it is first asked for, since `switches` reads every response again."""

    def __getitem__(self, name: str) -> Any:
        from langspan.presentation.figures import Drawing, rendered

        if isinstance(self.data[name], Drawing):
            self.data[name] = figure = self.data[name].draw()[0]
            setattr(figure, "_repr_png_", partial(rendered, figure, "png"))  # noqa: B010 (shows it without pyplot)
        return self.data[name]


def by_name(given: Sequence[str] | None, known: Collection[str], option: str, kind: str) -> dict[str, str]:
    """The texts of an option that takes NAME=TEXT, by their names. A name and a text may each hold `=`."""
    lines = {}
    for entry in given or ():
        names = [name for name in known if entry.startswith(f"{name}=")]
        if not names:
            every = f"{kind}: {', '.join(known)}"
            raise InputError(f"{option} takes NAME=TEXT, and {entry!r:.60} starts with none of the {every}.")
        name = max(names, key=len)
        if name in lines:
            raise InputError(f"{option} is given twice for {name!r}.")
        lines[name] = entry[len(name) + 1 :].strip()
    return lines
