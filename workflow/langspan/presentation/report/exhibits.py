"""A table or a figure as a page shows it, with the files that its buttons save."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass

import matplotlib as mpl

from langspan.presentation.analysis import Grouped
from langspan.presentation.figures import rendered
from langspan.presentation.figures.groups import Drawing
from langspan.presentation.figures.style import RC, footnote
from langspan.presentation.tables import markup, overview, overview_markup
from langspan.presentation.tables.layout import Table

DRAWN_GROUPS = 6  # further groups have no figures of their own, which would take the responses' room
_PNG_WIDTH = slice(16, 20)  # in the file's header
_SHRINK = 0.6  # CSS pixels for each pixel of a PNG


@dataclass(frozen=True)
class Download:
    """A file that the page carries in itself."""

    label: str
    filename: str
    address: str


@dataclass(frozen=True)
class Exhibit:
    """A titled table, picture or series of `blocks`. With none, it stands for a table that was not run.

    `see_also` has the anchors of other exhibits, to which every row that names a condition links.
    """

    anchor: str
    title: str
    caption: str
    table: Table | None = None
    picture: str | None = None
    downloads: Sequence[Download] = ()
    see_also: Sequence[str] = ()
    width: int = 0  # of the picture on the page, so that all figures have letters of one size
    blocks: Sequence[overview.Block] = ()
    notes: Sequence[str] = ()  # under the blocks

    @property
    def ran(self) -> bool:
        return self.table is not None or self.picture is not None or bool(self.blocks)

    @property
    def words(self) -> str:
        """Its caption and headers, in which a reader may meet a term for the first time."""
        headers = [f"{column.group} {column.header}" for column in self.table.columns] if self.table else []
        return " ".join([self.caption, *headers])


def _address(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def of_table(name: str, title: str, caption: str, table: Table, csv: str, note: str | None) -> Exhibit:
    """A table with buttons for its CSV and its LaTeX."""
    tex = markup.latex(table, name, caption, note)
    downloads = [
        Download("CSV", f"{name}.csv", _address(csv.encode(), "text/csv")),
        Download("LaTeX", f"{name}.tex", _address(tex.encode(), "application/x-tex")),
    ]
    return Exhibit(f"table-{name}", title, caption, table, downloads=downloads)


def of_figure(name: str, title: str, sentences: Sequence[str], png: bytes, pdf: bytes) -> Exhibit:
    """A figure under a caption of these sentences, with a button for its PDF."""
    download = Download("PDF", f"{name}.pdf", _address(pdf, "application/pdf"))
    picture, width = _address(png, "image/png"), round(_SHRINK * int.from_bytes(png[_PNG_WIDTH]))
    caption = " ".join(sentences)
    return Exhibit(f"figure-{name}", title, caption, picture=picture, downloads=[download], width=width)


def drawn(drawing: Drawing, note: str | None) -> Exhibit:
    """A figure that is drawn now, with the study's note under it."""
    with mpl.rc_context(RC):
        figure, sentences = drawing.draw()
        footnote(figure, note)
    files = (rendered(figure, kind) for kind in ("png", "pdf"))
    return of_figure(drawing.name, drawing.title, [drawing.caption, *sentences], *files)


def of_results(grouped: Grouped) -> Exhibit:
    """A paper's table of a comparison, with buttons for its LaTeX and its Markdown."""
    downloads = [
        Download(
            "LaTeX", "results.tex", _address(overview_markup.latex(grouped).encode(), "application/x-tex")
        ),
        Download(
            "Markdown", "results.md", _address(overview_markup.markdown(grouped).encode(), "text/markdown")
        ),
    ]
    blocks, notes = overview.blocks(grouped), overview.notes(grouped)
    caption = "The table for a paper."
    return Exhibit("table-results", overview.TITLE, caption, downloads=downloads, blocks=blocks, notes=notes)
