"""Figures of capture and probes: a column of panels for each model."""

from typing import Any

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from langspan.presentation import Context
from langspan.presentation.figures import style
from langspan.presentation.figures.style import COLOURS, GREY, MARKERS, PALETTE, ZERO, Style, blank, legend
from langspan.presentation.views import Frames, distinct, last_token
from langspan.presentation.wording import FITTED_ON, METHODS, SPLITS, SUBSPACES

_CHANCE: Style = {"color": GREY, "linestyle": ":"}
_RING: Style = {"marker": "o", "markersize": 8, "fillstyle": "none", "color": "k", "linestyle": ""}
_PROPORTION = (0, 1.06)
_DESIGNATED: Style = {"color": "0.7", "linewidth": 0.8}
_CORPORA = {"cross_corpus": PALETTE[1], "same_corpus": PALETTE[0]}
_METHODS: dict[str, Style] = {
    "projection": {"marker": "o", "linestyle": "-", "markersize": 4},
    "leace": {"marker": "s", "linestyle": "--", "markersize": 6, "fillstyle": "none"},
    "inlp": {"marker": "^", "linestyle": "-", "markersize": 4},
}
_DEPTH: dict[str, Any] = {"xlim": (0, 1), "xticks": [0, 0.25, 0.5, 0.75, 1], "xlabel": "Relative depth"}


def _panels(data: pl.DataFrame, rows: int) -> tuple[Figure, dict[str, list[Axes]]]:
    """Each model's panels, for the accuracy of probes."""
    figure, panels = style.panels(distinct(data, "model"), rows)
    figure.axes[0].set_ylim(_PROPORTION)
    figure.supylabel("Probe accuracy", fontsize="medium")
    return figure, panels


def _curve(ax: Axes, rows: pl.DataFrame, x: str, y: str, **look: Any) -> None:
    if rows.height:
        line = rows.select(x, y).drop_nulls().drop_nans().sort(x, y)
        ax.plot(line[x], line[y], **look)


def _ticks(ax: Axes, rows: pl.DataFrame, x: str, label: str, scale: str = "log") -> None:
    """An x axis that is labelled at the values that were measured."""
    ax.set(xscale=scale, xlabel=label)
    ticks = distinct(rows, x)
    ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    ax.minorticks_off()


def figure1(frames: Frames, context: Context) -> Figure:
    """The share of translation variation that each subspace captures at the reference rank, against depth.
    Bands are two standard errors; the ring marks the interior minimum of Mean-SVD.
    """
    capture, minima = last_token(frames["capture"]), last_token(frames["minima"])
    if minima.is_empty():
        return blank("This study measures no capture.")
    splits = [split for split in SPLITS if split in minima["split"]]
    dashes = {"mean_svd": "-", "diffpca": "-", "activation_pca": "--"}
    figure, panels = style.panels(distinct(minima, "model"), len(splits))
    for minimum in minima.iter_rows(named=True):
        model, split, rank = minimum["model"], minimum["split"], minimum["rank"]
        ax = panels[model][splits.index(split)]
        for subspace, dash in dashes.items():
            rows = capture.filter(model=model, split=split, rank=rank, subspace=subspace).sort("depth")
            _curve(ax, rows, "depth", "capture", color=COLOURS[subspace], linestyle=dash)
            low, high = (rows["capture"] + side * rows["se"] for side in (-2, 2))
            ax.fill_between(rows["depth"], low, high, color=COLOURS[subspace], alpha=0.18, linewidth=0)
        spot = (minimum["depth"], minimum["mean_svd"])
        ax.plot(*spot, **_RING)
        ax.annotate(
            f"layer {minimum['layer']}",
            spot,
            xytext=(0, -15 if spot[1] > 0.15 else 9),
            textcoords="offset points",
            ha="right" if spot[0] > 0.85 else "center",
            fontsize=8,
            bbox={"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 1},
        )
        ax.set(**_DEPTH, ylim=_PROPORTION)
        ax.set_ylabel(f"Rank-{rank} capture\n{minimum['corpus']}, {SPLITS[split]}")
        ax.label_outer()
    keys = {SUBSPACES[name]: {"color": COLOURS[name], "linestyle": dash} for name, dash in dashes.items()}
    legend(figure, keys | {"Minimum": _RING})
    return figure


def _frozen(rows: pl.DataFrame, *, marked: bool) -> dict[str, Style]:
    """The style of a frozen probe for each of the rows' subspaces."""
    return {
        name: {"color": COLOURS[name], "marker": MARKERS[name] if marked else None, "markersize": 3.5}
        for name in SUBSPACES
        if name in rows["subspace"]
    }


def _probe_curves(ax: Axes, rows: pl.DataFrame, x: str, styles: dict[str, Style]) -> None:
    """Retrained curves often coincide at 1, so their dashes interleave and every colour stays visible."""
    for turn, (subspace, look) in enumerate(styles.items()):
        frozen, retrained = (rows.filter(subspace=subspace, probe=p) for p in ("frozen", "retrained"))
        dashes = {"linestyle": (2.2 * turn, (1.5, 2.2 * max(len(styles), 2) - 1.5)), "linewidth": 2.2}
        marker = "x" if retrained.height == 1 else None  # a single point has no line
        _curve(ax, frozen, x, "accuracy", **look)
        _curve(ax, retrained, x, "accuracy", color=look["color"], marker=marker, zorder=3, **dashes)


def _probe_keys(styles: dict[str, Style], dot: str | None = None) -> dict[str, Style]:
    return {SUBSPACES[name]: look for name, look in styles.items()} | {
        "Frozen probe": {"color": "k", "marker": dot, "markersize": 3.5},
        "Retrained probe": {"color": "k", "linestyle": (0, (1.5, 0.7)), "linewidth": 2.2},
        "Chance": _CHANCE,
    }


def figure2(frames: Frames, context: Context) -> Figure:
    """Language-probe accuracy after full removal of a subspace, against depth. Chance is measured at the
    dots; the other layers show their mean.
    """
    probes = last_token(frames["probes"])
    sweep = probes.filter(sweep="depth")
    if sweep.is_empty():
        return blank("This study has no depth sweep.")
    figure, panels = _panels(sweep, 1)
    styles = _frozen(sweep, marked=False)
    for model, (ax,) in panels.items():
        rows, measured = sweep.filter(model=model), probes.filter(model=model, probe="chance")
        layers = rows["layer", "depth"].unique().join(measured["layer", "accuracy"], on="layer", how="left")
        _curve(ax, layers.fill_null(strategy="mean"), "depth", "accuracy", **_CHANCE)
        ax.plot(measured["depth"], measured["accuracy"], ".", color=GREY, clip_on=False)
        for depth in distinct(rows.filter("designated"), "depth"):
            ax.axvline(depth, **_DESIGNATED)
        _probe_curves(ax, rows, "depth", styles)
        ax.set(**_DEPTH)
    legend(figure, _probe_keys(styles) | {"Designated layer": _DESIGNATED})
    return figure


def figure4(frames: Frames, context: Context) -> Figure:
    """Language-probe accuracy at the designated layer, against the rank of the removed subspace (top) and the
    strength of removal (bottom).
    """
    probes = last_token(frames["probes"]).filter("designated")
    sweeps = probes.filter(pl.col("sweep").is_in(["rank", "strength"]))
    if sweeps.is_empty():
        return blank("This study has no rank or strength sweep.")
    figure, panels = _panels(sweeps, 2)
    styles = _frozen(sweeps, marked=True)
    for model, (top, bottom) in panels.items():
        rows = probes.filter(model=model)
        for ax, sweep in ((top, "rank"), (bottom, "strength")):
            for chance in rows.filter(probe="chance")["accuracy"]:
                ax.axhline(chance, **_CHANCE)
            _probe_curves(ax, rows.filter(sweep=sweep), sweep, styles)
        _ticks(top, rows.filter(sweep="rank"), "rank", "Rank (λ = 1)")
        label = f"Strength λ (rank {context.reference_rank})"
        _ticks(bottom, rows.filter(sweep="strength"), "strength", label, "linear")
        top.set_title(f"{top.get_title()}, layer {rows['layer'][0]}")
    legend(figure, _probe_keys(styles, "o"))
    return figure


def containment(frames: Frames, context: Context) -> Figure:
    """Accuracy of a retrained probe after one removal, against the problems that the removal was fitted on
    (top), and after repeated removal by INLP (bottom). Bars are two standard errors.
    """
    data = frames["containment"]
    if data.is_empty():
        return blank("This study has no containment test.")
    figure, panels = _panels(data, 2)
    for model, (top, bottom) in panels.items():
        rows = data.filter(model=model)
        once = rows.filter(pl.col("method").is_in(["projection", "leace"]))
        rounds = rows.filter(method="inlp").filter(pl.col("problems") == pl.max("problems").over("fitted_on"))
        for ax, shown, x in ((top, once, "problems"), (bottom, rounds, "dimensions")):
            for (method, corpus), line in shown.sort(x).group_by("method", "fitted_on", maintain_order=True):
                look = {"color": _CORPORA[corpus], "elinewidth": 0.8, **_METHODS[method]}
                ax.errorbar(line[x], line["accuracy"], 2 * line["se"].fill_null(0), **look)
            ax.axhline(rows["chance"][0], **_CHANCE)
            for accuracy in rows.filter(method="none")["accuracy"]:
                ax.axhline(accuracy, **ZERO)
        _ticks(top, once, "problems", "Problems in the fit")
        bottom.set(xlabel="Dimensions removed by INLP", xlim=(0, None))
        bottom.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        top.set_title(f"{top.get_title()}, layer {rows['layer'][0]}")
    keys = {f"Fitted on {FITTED_ON[name]}": {"color": _CORPORA[name], "linewidth": 4} for name in _CORPORA}
    keys |= {METHODS[name]: {"color": "k", **look} for name, look in _METHODS.items()}
    legend(figure, keys | {METHODS["none"]: ZERO, "Chance": _CHANCE})
    return figure
