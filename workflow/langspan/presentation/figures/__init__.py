"""Each figure of the catalogue as PDF and PNG."""

from collections.abc import Callable

import matplotlib as mpl
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from langspan.presentation.catalogue import FIGURES
from langspan.presentation.context import Context
from langspan.presentation.figures import grid, representation
from langspan.presentation.figures.style import RC, footnote
from langspan.presentation.views import Frames
from langspan.storage import PathLike, atomic

DPI = 200

_DRAWERS: dict[str, Callable[[Frames, Context], representation.Drawn]] = {
    "figure1": representation.figure1,
    "figure2": representation.figure2,
    "figure3": grid.figure3,
    "figure4": representation.figure4,
    "figure5": grid.figure5,
    "containment": representation.containment,
}


def draw(name: str, frames: Frames, context: Context) -> Figure:
    """A drawer sees only the frames that the catalogue lists, so the DAG knows all that it depends on."""
    with mpl.rc_context(RC):
        figure, sentences = _DRAWERS[name](
            {source: frames[source] for source in FIGURES[name].sources}, context
        )
        footnote(figure, sentences, context.note)
        FigureCanvasAgg(figure)
    return figure


def write(name: str, frames: Frames, context: Context, pdf: PathLike, png: PathLike) -> None:
    figure = draw(name, frames, context)
    with mpl.rc_context(RC):
        with atomic(pdf) as scratch:
            figure.savefig(scratch, format="pdf", metadata={"CreationDate": None})
        with atomic(png) as scratch:
            figure.savefig(scratch, format="png", dpi=DPI)
