"""A paper's table: rows of models and conditions, columns of languages, and a block for each benchmark."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from langspan.presentation.analysis import Analysis, Grouped
from langspan.presentation.tables import comparison
from langspan.presentation.tables.markup import Section, floats, md, pipe_table, tex, tex_row
from langspan.presentation.views import distinct
from langspan.presentation.wording import MISSING, Row, interval, percent, points
from langspan.statistics.comparison import with_languages
from langspan.statistics.metrics import metrics_for

TITLE = "Results by language"
RISE, FALL = "↑", "↓"
BENCHMARKS = ("benchmark", "dataset", "task")  # names of group columns whose values head a block
# In points. A table may be a sixth wider than the text of an ACL paper, and then shrinks to it.
_PAGE, _COLUMN, _LETTER, _GAP = 540, 240, 4.4, 8
_FEWEST_LANGUAGES = 4  # side by side, however long the names are
_MARKS = RISE + FALL + "".join(mark for mark, _ in comparison.FLAGS.values())


class _Line(NamedTuple):
    """The cells of a block's header, or of a condition. A value is in percent, followed by its marks."""

    names: list[str]
    languages: list[str]
    means: list[str]  # the mean and its change


def markdown(grouped: Grouped) -> str:
    """A table for each block, under its heading."""
    parts = [f"**{TITLE}.** {md(_caption(grouped, intervals=True))}"]
    for heading, lines in _blocks(grouped, intervals=True):
        rows = [line.names + line.languages + line.means for line in lines]
        parts += [f"*{md(heading)}*", pipe_table(rows, _align(lines[0], len(lines[0].languages)))]
    return "\n\n".join(parts) + "\n"


def latex(grouped: Grouped) -> str:
    """One table to `\\input`, labelled `tab:results`.

    If the languages do not fit side by side, the intervals give way to them, and then the rest go on below.
    Rows that do not fit a page go on in another float.
    """
    for intervals in (True, False):
        blocks = list(_blocks(grouped, intervals=intervals))
        every = [line for _, lines in blocks for line in lines]
        most = max(len(line.languages) for line in every)
        sides = _width([line.names + line.means for line in every])
        languages = [[line.languages for line in lines] for _, lines in blocks]
        each = max(_width(rows) / len(rows[0]) for rows in languages)
        if sides + most * each <= _PAGE:
            break
    bands = math.ceil(most / max(_FEWEST_LANGUAGES, (_PAGE - sides) // each))
    across = math.ceil(most / bands)
    sections = [section for heading, lines in blocks for section in _sections(heading, lines, across)]
    caption = f"{TITLE}. {_caption(grouped, intervals=intervals)}"
    wide = sides + across * each > _COLUMN
    return floats(sections, _align(every[0], across), "results", caption, wide=wide)


def _caption(grouped: Grouped, *, intervals: bool) -> str:
    """What the table's numbers and marks mean, and what a reader must know of them."""
    pooled = grouped.pooled
    sets = {frozenset(part.by_language["language"]) for part in grouped.parts}
    with_interval = f", with the {comparison.interval_name(pooled).lower()}" if intervals else ""
    audited = [f"{comparison.AUDITED} The other columns are as scored."] if "delta_audited" in pooled else []
    sentences = [
        "The first row of each comparison is its baseline. The mean weighs "
        f"{'the languages of its row' if len(sets) > 1 else 'languages'} equally, and its change is in "
        f"percentage points{with_interval}.",
        f"{RISE} and {FALL} mark a change from the baseline with p under 0.05 in an exact paired test, after "
        "Holm's correction within each metric: over all means, and over all cells of single languages.",
        *comparison.terms(pooled),
        *audited,
        *comparison.flag_notes(with_languages(pooled, grouped.by_language)),
    ]
    return " ".join(sentences + grouped.cautions)


def _blocks(grouped: Grouped, *, intervals: bool) -> Iterator[tuple[str, list[_Line]]]:
    """The heading and the lines of each benchmark and metric, in the order in which they were given."""
    heads = [name for name in grouped.columns if any(word in name.casefold() for word in BENCHMARKS)]
    if len(grouped.columns) > 1 and not heads:
        heads = grouped.columns[-1:]
    names = [name for name in grouped.columns if name not in heads]
    benchmarks: dict[str, list[Analysis]] = {}
    for part in grouped.parts:
        benchmarks.setdefault(" / ".join(str(part.labels[name]) for name in heads), []).append(part)
    for benchmark, parts in benchmarks.items():
        pooled = Grouped(parts).pooled
        for metric in distinct(pooled, "metric"):
            heading = f"{metrics_for(pooled)[metric].label} (%)"
            yield f"{benchmark}: {heading}" if heads else heading, _lines(parts, names, metric, intervals)


def _lines(parts: list[Analysis], names: list[str], metric: str, intervals: bool) -> list[_Line]:
    """The header, then each group's conditions. A baseline has its group's names, and no change."""
    codes = sorted({code for part in parts for code in part.by_language.filter(metric=metric)["language"]})
    lines = []
    for part in parts:
        for mean in part.pooled.filter(metric=metric).iter_rows(named=True):
            languages = part.by_language.filter(metric=metric, condition=mean["condition"])
            values = {row["language"]: _value(row) for row in languages.iter_rows(named=True)}
            is_baseline, changes = mean["condition"] == part.baseline, _changes(mean, intervals)
            own = [str(part.labels[name]) if is_baseline else "" for name in names]
            means = [_value(mean), *("" if is_baseline else text for text in changes.values())]
            cells = [values.get(code, MISSING) for code in codes]
            lines.append(_Line([*own, mean["condition"]], cells, means))
    headers = [name[:1].upper() + name[1:] for name in (*names, "condition")]
    return [_Line(headers, codes, ["Mean", *changes]), *lines]


def _changes(mean: Row, intervals: bool) -> dict[str, str]:
    """The cells that follow a mean, by their headers."""
    cells = {"Change": points(mean["delta"], 1)}
    if intervals:
        cells["95% interval"] = interval(mean["low_simultaneous"], mean["high_simultaneous"], 1)
    if "delta_audited" in mean:
        cells["Audited"] = points(mean["delta_audited"], 1)
        cells["Audited interval"] = interval(mean["low_audited"], mean["high_audited"], 1)
    return cells


def _value(row: Row) -> str:
    arrow = (RISE if row["delta"] > 0 else FALL) if row["shown"] else ""
    return percent(row["value"], 1) + arrow + comparison.marks(row)


def _align(header: _Line, languages: int) -> str:
    return "l" * len(header.names) + "r" * (languages + len(header.means))


def _width(rows: list[list[str]]) -> float:
    """Roughly, in points. Marks take up no room."""
    columns = zip(*rows, strict=True)
    return sum(_LETTER * max(len(cell.rstrip(_MARKS)) for cell in cells) + _GAP for cells in columns)


def _sections(heading: str, lines: list[_Line], across: int) -> Iterator[Section]:
    """A block with `across` columns for languages. The mean follows the last of them."""
    count, width = len(lines[0].languages), len(_align(lines[0], across))
    for start in range(0, count, across):
        rows = []
        for place, (names, languages, means) in enumerate(lines):
            padded = (languages[start:] + [""] * across)[:across]
            figures = padded + (means if start + across >= count else [""] * len(means))
            gap = "\\addlinespace[2pt]\n" if place > 1 and any(names[:-1]) else ""  # between groups
            rows.append(gap + tex_row([*map(tex, names), *map(_figure, figures)]))
        title = tex(f"{heading}, continued" if start else heading)
        above = tex_row([rf"\multicolumn{{{width}}}{{l}}{{\textit{{{title}}}}}"])
        yield [above, rows[0], rf"\cmidrule{{1-{width}}}"], [(row, 1) for row in rows[1:]]


def _figure(cell: str) -> str:
    """Marks hang to the right of a value, so that digits stay in line. A significant change is bold too."""
    value = cell.rstrip(_MARKS)
    marks = cell[len(value) :]
    value = rf"\textbf{{{tex(value)}}}" if RISE in marks or FALL in marks else tex(value)
    return value + rf"\rlap{{\textsuperscript{{{tex(marks)}}}}}" if marks else value
