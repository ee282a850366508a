"""Figures as PDF and PNG: those of the catalogue, and those that a comparison draws."""

import importlib
from collections.abc import Callable
from io import BytesIO
from typing import NamedTuple

import matplotlib as mpl
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from langspan.presentation.catalogue import FIGURES
from langspan.presentation.context import Context
from langspan.presentation.figures.style import RC, Drawn, footnote
from langspan.presentation.views import Frames
from langspan.storage import PathLike, atomic

DPI = 200


class Drawing(NamedTuple):
    """A figure that is yet to be drawn, under `style.RC`. `name` is fit for a file."""

    name: str
    title: str
    caption: str
    draw: Callable[[], Drawn]


def draw(name: str, frames: Frames, context: Context) -> Figure:
    """The catalogue's figure of that name."""
    with mpl.rc_context(RC):
        figure = FIGURES[name].build(frames, context)
        footnote(figure, context.note)
        FigureCanvasAgg(figure)
    return figure


def remarks(name: str, frames: Frames, context: Context) -> list[str]:
    """What this study's numbers add to a figure's caption, if its module has a function `<name>_remarks`."""
    remark = getattr(importlib.import_module(FIGURES[name].module), f"{name}_remarks", None)
    return remark(frames, context) if remark else []


def files(drawing: Drawing, note: str | None = None) -> tuple[list[str], dict[str, bytes]]:
    """The sentences that a drawing adds to its caption, and its `png` and `pdf` with the note under them."""
    with mpl.rc_context(RC):
        figure, sentences = drawing.draw()
        footnote(figure, note)
    return sentences, {kind: rendered(figure, kind) for kind in ("pdf", "png")}


def rendered(figure: Figure, kind: str) -> bytes:
    """The figure as a `pdf` or `png` file. The same figure gives the same bytes."""
    file = BytesIO()
    with mpl.rc_context(RC):
        figure.savefig(file, format=kind, dpi=DPI, metadata={"CreationDate": None} if kind == "pdf" else None)
    return file.getvalue()


def write(name: str, frames: Frames, context: Context, pdf: PathLike, png: PathLike) -> None:
    """Write the figure of that name in both formats."""
    figure = draw(name, frames, context)
    for kind, path in (("pdf", pdf), ("png", png)):
        with atomic(path) as scratch:
            scratch.write_bytes(rendered(figure, kind))
