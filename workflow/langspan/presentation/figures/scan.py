"""A scan as a figure of block by strength, and as a sentence."""

import polars as pl
from matplotlib.ticker import MaxNLocator

from langspan.presentation.figures.style import Drawn, Style, canvas
from langspan.statistics.metrics import metric_of, metrics_for
from langspan.words import counted

_SIDE, _ROW = 12, 340  # in points: of the largest mark, and the room for a row of them
_SQUARE: Style = {"marker": "s", "edgecolors": "0.4", "linewidths": 0.4}


def scan_sentence(scan: pl.DataFrame) -> str:
    chosen = scan.filter("chosen").row(0, named=True)
    words, tied = metric_of(chosen).words, scan["tied"].sum() if "tied" in scan else 0
    said = [
        f"The scan chose block {chosen['block']} at strength {chosen['strength']:g}, for "
        f"{scan['share'].sum():.1%} of the generations of trying every block at every strength."
    ]
    if tied:
        said.append(
            f"It dropped {counted(int(tied), 'place')} that tied in {words} with one that it kept; a tie "
            "goes to the higher fidelity, then to the weaker strength, then to the later block."
        )
    if chosen["gain"] <= 0:
        said.append(f"No place that lasted beat the baseline in {words}.")
    return " ".join(said)


def scan(tried: pl.DataFrame) -> Drawn:
    """Each block and strength that was tried, against the baseline on choosing problems only."""
    panels = {tried["metric"][0]: "gain"}  # for the metric that decides, and for fidelity if that is another
    panels.setdefault("fidelity", "fidelity_gain")
    strengths = tried["strength"].unique().sort().to_list()
    last = int(tried["block"].to_numpy().max())
    largest = min(_SIDE, _ROW / (last + 1)) ** 2
    tried = tried.with_columns(
        row=pl.col("strength").rank("dense") - 1, area=largest * pl.col("problems") / pl.max("problems")
    )
    figure, chosen = canvas(6.6, 0.5 + len(panels) * (0.9 + 0.25 * len(strengths))), tried.filter("chosen")
    for metric, ax in figure.subplot_mosaic([[metric] for metric in panels], sharex=True).items():
        gains = 100 * tried[panels[metric]].to_numpy()
        reach = max(abs(gains).max(), 1)
        colours = {"c": gains, "cmap": "RdBu", "vmin": -reach, "vmax": reach}
        marks = ax.scatter(tried["block"], tried["row"], s=tried["area"], **colours, **_SQUARE)
        ax.scatter(chosen["block"], chosen["row"], s=3 * largest, facecolors="none", edgecolors="black")
        ax.set_yticks(range(len(strengths)), [f"{strength:g}" for strength in strengths])
        title = metrics_for(tried)[metric].words.capitalize()
        ax.set(ylim=(-0.6, len(strengths) - 0.4), ylabel="Strength", title=title)
        figure.colorbar(marks, ax=ax, label="Gain (points)", aspect=8, pad=0.02)
    ax.set(xlabel="Block", xlim=(-0.8, last + 0.8))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    sizes = (
        f"A mark's area is its number of problems, up to {tried['problems'].to_numpy().max():,}: "
        "small marks are noisy, and answered other problems than large ones. The ring is the choice."
    )
    return figure, [sizes, scan_sentence(tried)]
