"""A paper's table as Markdown, and as LaTeX that fits a page of two columns."""

import math
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from langspan.presentation.analysis import Grouped
from langspan.presentation.tables import overview
from langspan.presentation.tables.comparison import FLAGS
from langspan.presentation.tables.markup import Rows, floats, md, paginated, pipe_table, tex, tex_row
from langspan.presentation.tables.overview import FALL, RISE, Block

# In points. A table may be a sixth wider than the text of an ACL paper, and then shrinks to it.
_PAGE, _COLUMN, _LETTER, _GAP = 540, 240, 4.4, 8
_PAGE_LINES, _CAPTION_LETTERS = 48, 80  # the rows that fit a page, and a caption's letters that take up one
_FEWEST_LANGUAGES = 4  # side by side, however long the names are
_MARKS = RISE + FALL + "".join(mark for mark, _ in FLAGS.values())


class _Band(NamedTuple):
    """Those columns of a block that stand together."""

    heading: str
    header: list[str]
    rows: Rows


def markdown(grouped: Grouped) -> str:
    """A table for each block, under its heading."""
    tables = (f"*{md(block.heading)}*\n\n{pipe_table(block.table)}" for block in overview.blocks(grouped))
    return "\n\n".join([f"**{overview.TITLE}.** {md(' '.join(overview.notes(grouped)))}", *tables]) + "\n"


def latex(grouped: Grouped) -> str:
    """One table to `\\input`, labelled `tab:results`.

    If the languages do not fit side by side, the intervals give way to them, and then the rest go on below.
    Rows that do not fit a page go on in another float.
    """
    for intervals in (True, False):
        blocks = overview.blocks(grouped, intervals=intervals)
        most = max(len(block.languages) for block in blocks)
        names = sum(not column.numeric for column in blocks[0].table.columns)
        sides, each = _widths(blocks, names)
        if sides + most * each <= _PAGE:
            break
    across = math.ceil(most / math.ceil(most / max(_FEWEST_LANGUAGES, (_PAGE - sides) // each)))
    caption = " ".join([f"{overview.TITLE}.", *overview.notes(grouped, intervals=intervals)])
    bands = [band for block in blocks for band in _bands(block, names, across)]
    free = max(_PAGE_LINES - len(caption) // _CAPTION_LETTERS, _PAGE_LINES // 4)
    parts = [
        [line for n, rows in page.items() for line in _lines(bands[n], rows, names, first=n == min(page))]
        for page in paginated([band.rows for band in bands], free, _PAGE_LINES, lambda row: 1, head=3)
    ]
    align = "l" * names + "r" * (len(bands[0].header) - names)
    return floats(parts, align, "results", caption, wide=sides + across * each > _COLUMN)


def _rows(block: Block) -> list[list[str]]:
    return [[column.header for column in block.table.columns], *block.table.rows()]


def _widths(blocks: list[Block], names: int) -> tuple[float, float]:
    """The width of all that is not a language's column, and that of a language's."""
    sides, each = [], []
    for block in blocks:
        end, rows = names + len(block.languages), _rows(block)
        sides += [row[:names] + row[end:] for row in rows]
        each.append(_width([row[names:end] for row in rows]) / len(block.languages))
    return _width(sides), max(each)


def _width(rows: list[list[str]]) -> float:
    """Roughly, in points. Marks take up no room."""
    columns = zip_longest(*rows, fillvalue="")
    return sum(_LETTER * max(len(cell.rstrip(_MARKS)) for cell in cells) + _GAP for cells in columns)


def _bands(block: Block, names: int, across: int) -> Iterator[_Band]:
    """The block with `across` columns for languages. The mean follows the last of them."""
    end = names + len(block.languages)
    for start in range(names, end, across):
        stop, rows = min(start + across, end), []
        for row in _rows(block):
            means = row[end:] if stop == end else [""] * len(row[end:])
            rows.append([*row[:names], *row[start:stop], *[""] * (start + across - stop), *means])
        yield _Band(f"{block.heading}, continued" if start > names else block.heading, rows[0], rows[1:])


def _lines(band: _Band, rows: Rows, names: int, *, first: bool) -> Iterator[str]:
    header = band.header
    yield r"\toprule" if first else r"\midrule"
    yield tex_row([rf"\multicolumn{{{len(header)}}}{{l}}{{\textit{{{tex(band.heading)}}}}}"])
    yield tex_row([tex(cell) for cell in header])
    yield rf"\cmidrule{{1-{len(header)}}}"
    for place, row in enumerate(rows):
        if place > 0 and any(row[: names - 1]):
            yield r"\addlinespace[2pt]"
        yield tex_row([*map(tex, row[:names]), *map(_figure, row[names:])])


def _figure(cell: str) -> str:
    """Marks hang to the right of a value, so that digits stay in line. A significant change is bold too."""
    value = cell.rstrip(_MARKS)
    marks = cell[len(value) :]
    value = rf"\textbf{{{tex(value)}}}" if RISE in marks or FALL in marks else tex(value)
    return value + rf"\rlap{{\textsuperscript{{{tex(marks)}}}}}" if marks else value
