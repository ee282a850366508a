"""A comparison as one value, from which every table, figure and page of it is made."""

from base64 import b64encode
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from langspan.api.frames import UNRECORDED
from langspan.api.given import Given, paths
from langspan.api.loading import load, refuse_replacing
from langspan.api.options import CompareOptions
from langspan.errors import InputError
from langspan.presentation.analysis import Grouped, analyse_groups
from langspan.presentation.tables import comparison as tables
from langspan.presentation.tables import markup, overview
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
    """Every condition against its baseline. In a notebook it shows its verdicts, table and changes."""

    def __init__(self, given: list[Given], options: CompareOptions) -> None:
        self._given, self._options = given, options
        metrics = [
            metric_named(name.strip()).name for names in options.metric or () for name in names.split(",")
        ]
        sheet = read_sheet(options.audit, options.known_languages) if options.audit else None
        self.loaded = load(given, options, common=options.common, trusting=True)
        groups = self.loaded.groups
        conditions = self.loaded.scores["condition"].unique(maintain_order=True).to_list()
        names = dict.fromkeys(
            [*conditions, *(str(name) for group in groups for name in group.labels.values())]
        )
        self._descriptions = by_name(options.describe, conditions, "--describe", "conditions")
        self._labels = by_name(options.label, names, "--label", "conditions and groups")
        doubts_unknown = self.loaded.rule == UNRECORDED and not self.loaded.scores["doubt"].count()
        unknown = ["doubt"] if doubts_unknown else []  # which is not the same as no doubts
        self.analysis = analyse_groups(
            [Group(group.labels, group.scores.drop(unknown), group.baseline) for group in groups],
            metrics=metrics or None,
            seeds=self.loaded.options.seeds,
            audit=None if sheet is None else self._audit(sheet),
            gain=options.gain,
            truncation_gap=options.truncation_gap,
            splits=options.splits,
            seed=options.seed,
        )
        self._short = self.analysis.renamed(self._labels) if self._labels else self.analysis

    @property
    def table(self) -> pl.DataFrame:
        """A row for each condition and metric, and with `by="language"` for each language too."""
        return self._changes(self.analysis)

    @property
    def selection(self) -> pl.DataFrame:
        """The held-out gain of picking the best condition."""
        return self.analysis.selection

    @property
    def verdicts(self) -> dict[str, str]:
        """Each condition's verdict. With groups its name follows its group's, as in `r1 / mgsm / tuned`."""
        return {
            f"{part.name} / {condition}" if part.labels else condition: verdict
            for part in self.analysis.parts
            for condition, verdict in part.verdicts.items()
        }

    @cached_property
    def notes(self) -> list[str]:
        """How the responses were read, and what a reader must know before trusting the result."""
        return [*self.loaded.notes, *self.analysis.cautions, *self.loaded.scoring_notes()]

    @cached_property
    def figures(self) -> Mapping[str, Any]:
        """matplotlib's figures by name: `changes`, `curves`, `trade_off`, `languages` and `switches`."""
        return _Figures(self._drawings())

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
        refuse_replacing(paths(self._given), self._options, [Path(path)])
        if suffix in PAGES:
            self._write_page(path)
        elif suffix in TYPESET:
            write_text(self._typeset(suffix), path)
        else:
            write_table(tables.changes(self.table).data, path)

    def save_selection(self, path: PathLike) -> None:
        """Write the held-out gain of picking the best, as .csv, .jsonl, .parquet, .tex or .md."""
        refuse_replacing(paths(self._given), self._options, [Path(path)])
        if (suffix := table_format(path, (*FORMATS, *TYPESET))) in TYPESET:
            write_text(self._typeset(suffix, "selection"), path)
        else:
            write_table(tables.selection(self.selection).data, path)

    def save_figures(self, folder: PathLike) -> list[str]:
        """Write each figure as PDF and PNG, and return their names."""
        from langspan.presentation.figures.groups import write_figures

        return write_figures(self._drawings(), Path(folder))

    @cached_property
    def _switches(self) -> Switches:
        options = self.loaded.options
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
        from langspan.presentation.report import comparison_page

        options, loaded = self._options, self.loaded
        comparison_page(
            self.analysis,
            loaded.scores,
            rule=loaded.rule,
            task={group.name: group.task for group in loaded.groups},
            sources=paths(self._given),
            corpora=[str(corpus) for corpus in (*(options.questions or ()), options.golds) if corpus],
            notices=loaded.notes,
            about=options.about,
            descriptions=self._descriptions,
            labels=self._labels,
            switches=self._switches,
        ).save(path)


class _Figures(Mapping[str, Any]):
    """Each figure is drawn when it is first asked for, since `switches` reads every response again."""

    def __init__(self, drawings: list["Drawing"]) -> None:
        self._drawings, self._drawn = {drawing.name: drawing for drawing in drawings}, dict[str, Any]()

    def __getitem__(self, name: str) -> Any:
        import matplotlib

        from langspan.presentation.figures import rendered
        from langspan.presentation.figures.style import RC

        if name not in self._drawn:
            with matplotlib.rc_context(RC):
                self._drawn[name] = figure = self._drawings[name].draw()[0]
            setattr(figure, "_repr_png_", partial(rendered, figure, "png"))  # noqa: B010 (shows it without pyplot)
        return self._drawn[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._drawings)

    def __len__(self) -> int:
        return len(self._drawings)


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
