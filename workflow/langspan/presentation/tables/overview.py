"""A paper's table: rows of models and conditions, columns of languages, and a block for each benchmark."""

from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple

import polars as pl

from langspan.presentation.analysis import Analysis, Grouped
from langspan.presentation.tables import comparison
from langspan.presentation.tables.layout import Column, Table
from langspan.presentation.views import distinct
from langspan.presentation.wording import MISSING, Row, interval, percent, points
from langspan.statistics.comparison import with_languages
from langspan.statistics.metrics import metrics_for

TITLE = "Results by language"
RISE, FALL = "↑", "↓"
MEAN = "Mean"
BENCHMARKS = ("benchmark", "dataset", "task")  # names of group columns whose values head a block


class Block(NamedTuple):
    """One metric on one benchmark.

    Its table has columns of names, then the `languages`, and then the mean with its change. A cell of a
    language or of the mean is a value in percent, followed by its marks.
    """

    heading: str
    table: Table
    languages: list[str]


def blocks(grouped: Grouped, *, intervals: bool = True) -> list[Block]:
    """A block for each benchmark and metric, in the order in which they were given."""
    heads = _benchmark_columns(grouped.columns)
    names = [name for name in grouped.columns if name not in heads]
    benchmarks: dict[tuple[str, ...], list[Analysis]] = {}
    for part in grouped.parts:
        benchmarks.setdefault(tuple(str(part.labels[name]) for name in heads), []).append(part)
    found = []
    for benchmark, parts in benchmarks.items():
        pooled = Grouped(parts).pooled
        for metric in distinct(pooled, "metric"):
            heading = f"{metrics_for(pooled)[metric].label} (%)"
            if heads:
                heading = f"{' / '.join(benchmark)}: {heading}"
            found.append(_block(heading, parts, names, metric, intervals))
    return found


def notes(grouped: Grouped, *, intervals: bool = True) -> list[str]:
    """The table's caption: what its numbers and marks mean, and what a reader must know of them."""
    pooled = grouped.pooled
    both = with_languages(pooled, grouped.by_language)
    sets = {frozenset(part.by_language["language"]) for part in grouped.parts}
    with_interval = f", with the {comparison.interval_name(pooled).lower()}" if intervals else ""
    audited = [f"{comparison.AUDITED} The other columns are as scored."] if "delta_audited" in pooled else []
    return [
        "The first row of each comparison is its baseline. The mean weighs "
        f"{'the languages of its row' if len(sets) > 1 else 'languages'} equally, and its change is in "
        f"percentage points{with_interval}.",
        f"{RISE} and {FALL} mark a change from the baseline with p under 0.05 in an exact paired test, after "
        "Holm's correction within each metric: over all means, and over all cells of single languages.",
        *comparison.terms(pooled),
        *audited,
        *comparison.flag_notes(both),
        *grouped.cautions,
    ]


def _benchmark_columns(columns: Sequence[str]) -> list[str]:
    """Those that are named as benchmarks are, or else the last of several."""
    named = [name for name in columns if any(word in name.casefold() for word in BENCHMARKS)]
    return [columns[-1]] if len(columns) > 1 and not named else named


def _block(
    heading: str, parts: Sequence[Analysis], names: Sequence[str], metric: str, intervals: bool
) -> Block:
    rows = [row for part in parts for row in _rows(part, names, metric)]
    cells = pl.DataFrame(rows, infer_schema_length=None).fill_null(MISSING)
    languages = sorted({code for part in parts for code in part.by_language["language"]})
    bounds = ["95% interval"] if intervals else []
    figures = [*languages, MEAN, "Change", *bounds, "Audited", "Audited interval"]
    headers = [*(name[:1].upper() + name[1:] for name in names), "Condition"]
    columns = [
        *(Column(text, _name(place), numeric=False, key=True) for place, text in enumerate(headers)),
        *(Column(name, itemgetter(name)) for name in figures if name in cells.columns),
    ]
    return Block(heading, Table(cells, columns), [code for code in languages if code in cells.columns])


def _name(place: int) -> Callable[[Row], str]:
    return lambda row: row["names"][place]


def _rows(part: Analysis, names: Sequence[str], metric: str) -> Iterator[dict[str, str | list[str]]]:
    """The cells of each of a group's conditions. Only its first row repeats the group's names."""
    own = [str(part.labels[name]) for name in names]
    for place, mean in enumerate(part.pooled.filter(metric=metric).iter_rows(named=True)):
        languages = part.by_language.filter(metric=metric, condition=mean["condition"])
        cells = {row["language"]: _value(row) for row in languages.iter_rows(named=True)} | {
            MEAN: _value(mean),
            "Change": points(mean["delta"], 1),
            "95% interval": interval(mean["low_simultaneous"], mean["high_simultaneous"], 1),
        }
        if "delta_audited" in mean:
            cells["Audited"] = points(mean["delta_audited"], 1)
            cells["Audited interval"] = interval(mean["low_audited"], mean["high_audited"], 1)
        if place:
            yield {"names": [*[""] * len(own), mean["condition"]], **cells}
        else:
            changes = [name for name in cells if name != MEAN and name not in languages["language"]]
            yield {"names": [*own, mean["condition"]], **cells, **dict.fromkeys(changes, "")}


def _value(row: Row) -> str:
    arrow = (RISE if row["delta"] > 0 else FALL) if row["shown"] else ""
    return percent(row["value"], 1) + arrow + comparison.marks(row)
