"""Figures as PDF and PNG: those of the catalogue, and those that a comparison draws."""

import importlib
from collections.abc import Callable, Iterable
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any
from unittest.mock import patch

import matplotlib as mpl
from fontTools.subset import load_font
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from langspan.presentation import Context
from langspan.presentation.catalogue import FIGURES, caption_of
from langspan.presentation.figures.style import RC, Drawn, footnote
from langspan.presentation.views import Frames
from langspan.storage import PathLike, write_bytes, write_text

DPI = 200
_LAYOUT_TABLES = {"GDEF", "GPOS", "GSUB", "MATH", "kern"}


class Drawing:
    """A figure that is yet to be drawn from `data`. The drawer's docstring is its caption.

    `name` is the drawer's, fit for a file. One of several has an `ending` to it, and `group` in its title.
    """

    def __init__(
        self, drawer: Callable[..., Drawn], title: str, *data: Any, group: str = "", ending: str = ""
    ) -> None:
        self.name, self.caption = drawer.__name__ + ending, caption_of(drawer)
        self.title = f"{title}: {group}" if ending else title
        self.draw = partial(mpl.rc_context(RC)(drawer), *data)


@mpl.rc_context(RC)
def draw(name: str, frames: Frames, context: Context) -> Figure:
    """The catalogue's figure of that name."""
    return footnote(FIGURES[name].build(frames, context), context.note)


def remarks(name: str, frames: Frames, context: Context) -> list[str]:
    """What this study's numbers add to a figure's caption, if its module has a function `<name>_remarks`."""
    remark = getattr(importlib.import_module(FIGURES[name].module), f"{name}_remarks", None)
    return remark(frames, context) if remark else []


@mpl.rc_context(RC)
def files(drawing: Drawing, note: str | None = None) -> tuple[list[str], dict[str, bytes]]:
    """The sentences that a drawing adds to its caption, and its `png` and `pdf` with the note under them."""
    figure, sentences = drawing.draw()
    return sentences, _both(footnote(figure, note))


@mpl.rc_context(RC)
def _both(figure: Figure) -> dict[str, bytes]:
    """The figure in both formats. It is laid out once, where `savefig` would do so for each."""
    FigureCanvasAgg(figure)
    figure.set_dpi(DPI)
    if layout := figure.get_layout_engine():
        layout.execute(figure)
        figure.set_layout_engine(None)
    return {kind: rendered(figure, kind) for kind in ("pdf", "png")}


def _without_layout_tables(*arguments: Any, **options: Any) -> Any:
    """A PDF places each glyph itself, so its font needs no tables for that.

    To cut them down takes most of the time of saving it, and matplotlib has no setting that leaves them out.
    """
    font = load_font(*arguments, **options)
    for tag in _LAYOUT_TABLES.intersection(font.keys()):
        del font[tag]
    return font


@mpl.rc_context(RC)
@patch("fontTools.subset.load_font", _without_layout_tables)
def rendered(figure: Figure, kind: str) -> bytes:
    """The figure as a `pdf` or `png` file. The same figure gives the same bytes."""
    file = BytesIO()
    figure.savefig(file, format=kind, dpi=DPI, metadata={"CreationDate": None} if kind == "pdf" else None)
    return file.getvalue()


def write(name: str, frames: Frames, context: Context, pdf: PathLike, png: PathLike) -> None:
    """Write the figure of that name in both formats."""
    for path, content in zip((pdf, png), _both(draw(name, frames, context)).values(), strict=True):
        write_bytes(content, path)


def write_figures(drawings: Iterable[Drawing], folder: Path) -> list[str]:
    """Write each figure as PDF and PNG, and their captions to `captions.txt`. Returns the figures' names."""
    captions = {}
    for drawing in drawings:
        sentences, contents = files(drawing)
        for kind, content in contents.items():
            write_bytes(content, folder / f"{drawing.name}.{kind}")
        captions[drawing.name] = " ".join([f"{drawing.name}: {drawing.title}.", drawing.caption, *sentences])
    write_text("\n\n".join(captions.values()) + "\n", folder / "captions.txt")
    return list(captions)
