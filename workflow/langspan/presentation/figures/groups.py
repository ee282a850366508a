"""Every figure of a comparison, for each of its groups, and their files."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from langspan.presentation.analysis import Grouped
from langspan.presentation.figures import Drawing, comparison, curves, files
from langspan.statistics.metrics import metrics_for
from langspan.storage import atomic, write_text


def every_figure(grouped: Grouped) -> Iterator[Drawing]:
    """The changes of all groups, and then each group's own figures."""
    yield Drawing.of(comparison.changes, "All changes", grouped)
    for part, ending in zip(grouped.parts, endings(grouped), strict=True):
        own, pooled = partial(Drawing.of, group=part.name, ending=ending), part.pooled
        if found := curves.numbered(pooled):
            yield own(curves.curves, "Along the number", pooled, found)
        if {"accuracy", "fidelity"} <= set(pooled["metric"]):
            yield own(
                comparison.trade_off, f"{metrics_for(pooled)['accuracy'].label} against fidelity", pooled
            )
        yield own(comparison.languages, "The languages one by one", part.by_language)


def endings(grouped: Grouped) -> list[str]:
    """What tells each group's files from the others': `-r1-mgsm`, or nothing without groups."""
    if not grouped.columns:
        return [""]
    names = [re.sub(r"\W+", "-", part.name.casefold()).strip("-")[:50] for part in grouped.parts]
    return [f"-{name}.{n}" if names.count(name) > 1 else f"-{name}" for n, name in enumerate(names, 1)]


def write_figures(drawings: Iterable[Drawing], folder: Path) -> list[str]:
    """Write each figure as PDF and PNG, and their captions to `captions.txt`. Returns the figures' names."""
    captions = {}
    for drawing in drawings:
        sentences, contents = files(drawing)
        for kind, content in contents.items():
            with atomic(folder / f"{drawing.name}.{kind}") as scratch:
                scratch.write_bytes(content)
        captions[drawing.name] = " ".join([f"{drawing.name}: {drawing.title}.", drawing.caption, *sentences])
    write_text("\n\n".join(captions.values()) + "\n", folder / "captions.txt")
    return list(captions)
