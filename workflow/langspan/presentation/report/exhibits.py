"""A table or a figure as a page shows it, with the files that its buttons save."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath

from langspan.presentation import figures
from langspan.presentation.tables import markup
from langspan.presentation.tables.layout import Table
from langspan.storage.export import csv_text

DRAWN_GROUPS = 6  # further groups have no figures of their own, which would take the responses' room
_PNG_WIDTH = slice(16, 20)  # in the file's header
_SHRINK = 0.6  # CSS pixels for each pixel of a PNG
_FORMATS = {  # a button's label, and the media type
    ".csv": ("CSV", "text/csv"),
    ".tex": ("LaTeX", "application/x-tex"),
    ".md": ("Markdown", "text/markdown"),
    ".pdf": ("PDF", "application/pdf"),
}


@dataclass(frozen=True)
class Exhibit:
    """A titled table or picture, with `files` by name. With neither, it stands for a table that was not run.

    `see_also` has the anchors of other exhibits, to which every row that names a condition links.
    """

    anchor: str
    title: str
    caption: str
    table: Table | None = None
    png: bytes = b""
    files: Mapping[str, bytes] = field(default_factory=dict)
    for_paper: Mapping[str, bytes] = field(default_factory=dict)  # files of another layout
    see_also: Sequence[str] = ()

    @property
    def picture(self) -> tuple[str, int]:
        """Its address, and the width at which all figures have letters of one size."""
        return _address(self.png, "image/png"), round(_SHRINK * int.from_bytes(self.png[_PNG_WIDTH]))

    def downloads(self) -> Iterator[tuple[str, str, str]]:
        """Each file's label, name and address."""
        for name, content in {**self.files, **self.for_paper}.items():
            label, media_type = _FORMATS[PurePath(name).suffix]
            label += " for a paper" if name in self.for_paper else ""
            yield label, name, _address(content, media_type)

    @property
    def words(self) -> str:
        """Its caption and headers, in which a reader may meet a term for the first time."""
        headers = [f"{column.group} {column.header}" for column in self.table.columns] if self.table else []
        return " ".join([self.caption, *headers])


def _address(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def of_table(name: str, title: str, caption: str, table: Table, note: str | None) -> Exhibit:
    """A table with its LaTeX and its CSV."""
    texts = {"csv": csv_text(table.data), "tex": markup.latex(table, name, caption, note)}
    files = {f"{name}.{suffix}": text.encode() for suffix, text in texts.items()}
    return Exhibit(f"table-{name}", title, caption, table, files=files)


def of_figure(name: str, title: str, sentences: Sequence[str], png: bytes, pdf: bytes) -> Exhibit:
    """A figure under a caption of these sentences, with its PDF."""
    return Exhibit(f"figure-{name}", title, " ".join(sentences), png=png, files={f"{name}.pdf": pdf})


def drawn(drawing: figures.Drawing, note: str | None) -> Exhibit:
    """A figure that is drawn now, with the study's note under it."""
    sentences, files = figures.files(drawing, note)
    return of_figure(drawing.name, drawing.title, [drawing.caption, *sentences], **files)
