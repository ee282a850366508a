"""Figures of capture and probes: a column of panels for each model."""

from typing import Any

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from langspan.presentation.context import Context
from langspan.presentation.figures.style import (
    COLOURS,
    GREY,
    MARKERS,
    PALETTE,
    blank,
    curve,
    key,
    legend,
    log_ticks,
    model_panels,
    title,
)
from langspan.presentation.views import Frames, distinct, last_token
from langspan.presentation.wording import FITTED_ON, METHODS, SPLITS, SUBSPACES

_CHANCE: dict[str, Any] = {"color": GREY, "linestyle": ":"}
_RING: dict[str, Any] = {"marker": "o", "markersize": 8, "fillstyle": "none", "color": "k", "linestyle": ""}
_PROPORTION = (0, 1.06)


def figure1(frames: Frames, context: Context) -> Figure:
    """The share of translation variation that each subspace captures at the reference rank, against depth.
    Bands are two standard errors; the ring marks the interior minimum of Mean-SVD.
    """
    capture, minima = last_token(frames["capture"]), last_token(frames["minima"])
    if minima.is_empty():
        return blank("This study measures no capture.")
    splits = [split for split in SPLITS if split in minima["split"]]
    dashes = {"mean_svd": "-", "diffpca": "-", "activation_pca": "--"}
    figure, panels = model_panels(distinct(minima, "model"), len(splits))
    for minimum in minima.iter_rows(named=True):
        model, split, rank = minimum["model"], minimum["split"], minimum["rank"]
        ax = panels[model][splits.index(split)]
        for subspace, dash in dashes.items():
            rows = capture.filter(model=model, split=split, rank=rank, subspace=subspace).sort("depth")
            curve(ax, rows, "depth", "capture", color=COLOURS[subspace], linestyle=dash)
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
        ax.set(xlim=(0, 1), ylim=_PROPORTION, xticks=[0, 0.25, 0.5, 0.75, 1], xlabel="Relative depth")
        ax.set_ylabel(f"Rank-{rank} capture\n{minimum['corpus']}, {SPLITS[split]}")
        ax.label_outer()
    for model, axes in panels.items():
        title(axes[0], model)
    keys = [key(SUBSPACES[name], color=COLOURS[name], linestyle=dash) for name, dash in dashes.items()]
    legend(figure, [*keys, key("Minimum", **_RING)])
    return figure


def _probe_curves(ax: Axes, rows: pl.DataFrame, x: str, *, marked: bool) -> None:
    """Retrained curves often coincide at 1, so their dashes interleave and every colour stays visible."""
    subspaces = [subspace for subspace in SUBSPACES if subspace in rows["subspace"]]
    for turn, subspace in enumerate(subspaces):
        frozen, retrained = (rows.filter(subspace=subspace, probe=p) for p in ("frozen", "retrained"))
        colour = {"color": COLOURS[subspace], "markeredgecolor": COLOURS[subspace]}
        curve(
            ax, frozen, x, "accuracy", marker=MARKERS[subspace] if marked else None, markersize=3.5, **colour
        )
        curve(
            ax,
            retrained,
            x,
            "accuracy",
            linestyle=(2.2 * turn, (1.5, 2.2 * max(len(subspaces), 2) - 1.5)),
            linewidth=2.2,
            marker="x" if retrained.height == 1 else None,  # a single point has no line
            zorder=3,
            **colour,
        )
    _accuracy_axis(ax)


def _accuracy_axis(ax: Axes) -> None:
    place = ax.get_subplotspec()
    ax.set(ylim=_PROPORTION, ylabel="Probe accuracy" if place is None or place.is_first_col() else "")


def _probe_keys(rows: pl.DataFrame, *, marked: bool) -> list[Line2D]:
    keys = [
        key(name, color=COLOURS[subspace], marker=MARKERS[subspace] if marked else None, markersize=3.5)
        for subspace, name in SUBSPACES.items()
        if subspace in rows["subspace"]
    ]
    dot = "o" if marked else None
    return [
        *keys,
        key("Frozen probe", color="k", marker=dot, markersize=3.5),
        key("Retrained probe", color="k", linestyle=(0, (1.5, 0.7)), linewidth=2.2),
        key("Chance", **_CHANCE),
    ]


def figure2(frames: Frames, context: Context) -> Figure:
    """Language-probe accuracy after full removal of a subspace, against depth. Chance is measured at the
    dots; the other layers show their mean.
    """
    probes = last_token(frames["probes"])
    sweep = probes.filter(sweep="depth")
    if sweep.is_empty():
        return blank("This study has no depth sweep.")
    figure, panels = model_panels(distinct(sweep, "model"), 1)
    for model, (ax,) in panels.items():
        rows, measured = sweep.filter(model=model), probes.filter(model=model, probe="chance")
        chance = (
            rows.select("layer", "depth")
            .unique()
            .join(measured.select("layer", "accuracy"), on="layer", how="left")
            .with_columns(pl.col("accuracy").fill_null(strategy="mean"))
        )
        curve(ax, chance, "depth", "accuracy", **_CHANCE)
        ax.plot(measured["depth"], measured["accuracy"], ".", color=GREY, clip_on=False)
        for depth in distinct(rows.filter("designated"), "depth"):
            ax.axvline(depth, color="0.7", linewidth=0.8)
        _probe_curves(ax, rows, "depth", marked=False)
        ax.set(xlim=(0, 1), xticks=[0, 0.25, 0.5, 0.75, 1], xlabel="Relative depth")
        title(ax, model)
    legend(figure, [*_probe_keys(sweep, marked=False), key("Designated layer", color="0.7", linewidth=0.8)])
    return figure


def figure4(frames: Frames, context: Context) -> Figure:
    """Language-probe accuracy at the designated layer, against the rank of the removed subspace (top) and the
    strength of removal (bottom).
    """
    probes = last_token(frames["probes"]).filter("designated")
    sweeps = probes.filter(pl.col("sweep").is_in(["rank", "strength"]))
    if sweeps.is_empty():
        return blank("This study has no rank or strength sweep.")
    figure, panels = model_panels(distinct(sweeps, "model"), 2)
    for model, (top, bottom) in panels.items():
        rows = probes.filter(model=model)
        for ax, sweep in ((top, "rank"), (bottom, "strength")):
            for chance in rows.filter(probe="chance")["accuracy"]:
                ax.axhline(chance, **_CHANCE)
            _probe_curves(ax, rows.filter(sweep=sweep), sweep, marked=True)
        log_ticks(top, distinct(rows.filter(sweep="rank"), "rank"))
        top.set_xlabel("Rank (λ = 1)")
        strengths = distinct(rows.filter(sweep="strength"), "strength")
        bottom.set_xticks(strengths, [f"{strength:g}" for strength in strengths])
        bottom.set_xlabel(f"Strength λ (rank {context.reference_rank})")
        title(top, f"{model}, layer {rows['layer'][0]}")
    legend(figure, _probe_keys(sweeps, marked=True))
    return figure


def containment(frames: Frames, context: Context) -> Figure:
    """Accuracy of a retrained probe after one removal, against the problems that the removal was fitted on
    (top), and after repeated removal by INLP (bottom). Bars are two standard errors.
    """
    data = frames["containment"]
    if data.is_empty():
        return blank("This study has no containment test.")
    colours = {"cross_corpus": PALETTE[1], "same_corpus": PALETTE[0]}
    methods: dict[str, dict[str, Any]] = {
        "projection": {"marker": "o", "linestyle": "-", "markersize": 4},
        "leace": {"marker": "s", "linestyle": "--", "markersize": 6, "fillstyle": "none"},
        "inlp": {"marker": "^", "linestyle": "-", "markersize": 4},
    }
    unremoved: dict[str, Any] = {"color": GREY, "linewidth": 0.8}
    figure, panels = model_panels(distinct(data, "model"), 2)
    for model, (top, bottom) in panels.items():
        rows = data.filter(model=model)
        once = rows.filter(pl.col("method").is_in(["projection", "leace"]))
        rounds = rows.filter(method="inlp").filter(pl.col("problems") == pl.max("problems").over("fitted_on"))
        for ax, shown, x in ((top, once, "problems"), (bottom, rounds, "dimensions")):
            for (method, fitted_on), line in shown.sort(x).group_by(
                "method", "fitted_on", maintain_order=True
            ):
                style = {"color": colours[fitted_on], "elinewidth": 0.8, **methods[method]}
                ax.errorbar(line[x], line["accuracy"], 2 * line["se"].fill_null(0), **style)
            ax.axhline(rows["chance"][0], **_CHANCE)
            for accuracy in rows.filter(method="none")["accuracy"]:
                ax.axhline(accuracy, **unremoved, zorder=1)
            _accuracy_axis(ax)
        log_ticks(top, distinct(once, "problems"))
        top.set_xlabel("Problems in the fit")
        bottom.set(xlabel="Dimensions removed by INLP", xlim=(0, None))
        bottom.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        title(top, f"{model}, layer {rows['layer'][0]}")
    keys = [
        key(f"Fitted on {FITTED_ON[name]}", color=colour, linewidth=4) for name, colour in colours.items()
    ]
    keys += [key(METHODS[name], color="k", **style) for name, style in methods.items()]
    legend(figure, [*keys, key(METHODS["none"], **unremoved), key("Chance", **_CHANCE)])
    return figure
