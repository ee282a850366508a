"""A table as Markdown and as LaTeX. Whatever a label holds, it stays text."""

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate

from langspan.presentation.tables.layout import Column, Table

# What a page of LaTeX's `article` holds in a table's small type. Journals' pages hold as much or more.
_PAGE_LINES, _LINE_LETTERS, _COLUMN_LETTERS = 44, 85, 68
_PROSE_WIDTH, _LETTER = 520, 4.6  # in points: a table of wrapped text before it shrinks, and a letter
_WAITING_FLOATS = 12  # LaTeX stops when too many floats wait for a page

Rows = list[list[str]]

_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])")
_LATEX = str.maketrans(
    {char: "\\" + char for char in "{}$&#_%"}
    | {char: "{" + char + "}" for char in "[]*"}  # or the `\\` before a row would read them as its options
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "−": "$-$",
        "–": "--",
        "≤": r"$\leq$",
        "≥": r"$\geq$",
        "→": r"$\to$",
        "↑": r"$\uparrow$",
        "↓": r"$\downarrow$",
        "±": r"$\pm$",
        "†": r"\dag{}",
        "‡": r"\ddag{}",
        "λ": r"$\lambda$",
        "α": r"$\alpha$",
    }
)


def _one_line(text: str) -> str:
    return " ".join("".join(char if char.isprintable() else " " for char in text).split())


def md(text: str) -> str:
    """Any text as one line of Markdown that shows just that text."""
    return _MARKDOWN.sub(r"\\\g<0>", _one_line(text))


def tex(text: str) -> str:
    """Any text as one line of LaTeX that shows just that text."""
    return _one_line(text).translate(_LATEX)


def pipe_table(table: Table) -> str:
    """The header and the rows alone, in Markdown."""
    header = [f"{c.group}: {c.header}" if c.group else c.header for c in table.columns]
    lines = [
        [md(text) for text in header],
        ["---:" if column.numeric else ":---" for column in table.columns],
        *([md(text) for text in row] for row in table.rows()),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def markdown(table: Table, title: str, caption: str, note: str | None) -> str:
    """The table under its title and caption, then its notes and the study's."""
    blocks = [f"**{md(title)}.** {md(caption)}"]
    if table.records():
        blocks += [pipe_table(table), md(" ".join(table.notes))]
    else:
        blocks.append(md(table.if_empty))
    if note:
        blocks.append(f"**Note.** {md(note)}")
    return "\n\n".join(block for block in blocks if block) + "\n"


def tex_row(texts: list[str]) -> str:
    """A row of a `tabular`, from cells that are LaTeX already."""
    return " & ".join(texts) + r" \\"


def _tex_cell(column: Column, text: str) -> str:
    wrapped = rf"\parbox[t]{{{column.prose * _PROSE_WIDTH:.0f}pt}}{{\raggedright {tex(text)}\strut}}"
    return wrapped if column.prose else tex(text)


def _tex_head(table: Table) -> list[str]:
    """In a table of many columns, the words of a numeric column's header stand one above the other."""
    headers = [
        r"\shortstack[r]{" + r"\\".join(map(tex, column.header.split())) + "}"
        if len(table.columns) > 7 and column.numeric
        else tex(column.header)
        for column in table.columns
    ]
    headings, rules, start = [], "", 1
    for name, span in table.groups():
        headings.append(rf"\multicolumn{{{span}}}{{c}}{{{tex(name)}}}")
        rules += rf"\cmidrule(lr){{{start}-{start + span - 1}}}" if name else ""
        start += span
    groups = [tex_row(headings), rules] if headings else []
    return [r"\toprule", *groups, tex_row(headers), r"\midrule"]


def _is_wide(table: Table) -> bool:
    """Whether the table would shrink too far to be read in one column of two."""
    columns = zip([column.header for column in table.columns], *table.rows(), strict=True)
    return sum(max(map(len, texts)) + 2 for texts in columns) > _COLUMN_LETTERS


def _height(table: Table, row: list[str]) -> float:
    """The lines that a row takes up."""
    wrapped = [(column.prose, text) for column, text in zip(table.columns, row, strict=True) if column.prose]
    return max((1 + len(text) // (share * _PROSE_WIDTH / _LETTER) for share, text in wrapped), default=1)


def paginated(
    blocks: Sequence[Rows], first: float, later: float, height: Callable[[list[str]], float], head: int = 0
) -> list[dict[int, Rows]]:
    """The rows of each block on each page, given the free lines of the `first` page and of `later` ones.

    A block is cut only if it is longer than a page. Its `head` takes up lines on each of its pages.
    """
    pages: list[dict[int, Rows]] = [{}]
    free = first
    for number, rows in enumerate(blocks):
        while rows:
            needs = [head + lines for lines in accumulate(map(height, rows))]
            if pages[-1] and needs[-1] > free:
                pages.append({})
                free = later
            fitting = max(1, bisect_right(needs, free))
            pages[-1][number], rows = rows[:fitting], rows[fitting:]
            free -= needs[fitting - 1]
    return pages


def latex(table: Table, name: str, caption: str, note: str | None) -> str:
    """The table as a fragment to `\\input`, labelled `tab:<name>`, for a page of one column or two.

    A long table is a series of floats, because `longtable` refuses two columns.
    """
    said = " ".join([caption, *(table.notes if table.records() else [table.if_empty]), note or ""])
    align = "".join("r" if column.numeric else "l" for column in table.columns)
    free = _PAGE_LINES - 1.3 * len(said) / _LINE_LETTERS  # a caption's letters are larger
    parts = [
        [*_tex_head(table), *(tex_row(list(map(_tex_cell, table.columns, row))) for row in page.get(0, []))]
        for page in paginated([table.rows()], free, _PAGE_LINES, partial(_height, table))
    ]
    return floats(parts, align, name, said, wide=_is_wide(table))


def floats(parts: list[list[str]], align: str, name: str, caption: str, *, wide: bool) -> str:
    """A float for each part, which is the lines of a `tabular`. A `wide` one spans both columns of a page."""
    environment = "table*" if wide else "table"
    lines = [r"% Needs \usepackage{booktabs,graphicx}"]
    for number, part in enumerate(parts):
        heading = rf"\tablename~\ref{{tab:{name}}}, continued\par"
        lines += [
            *([r"\clearpage"] if number and number % _WAITING_FLOATS == 0 else []),
            rf"\begin{{{environment}}}[htbp]",
            r"\centering",
            heading if number else rf"\caption{{{tex(caption)}}}\label{{tab:{name}}}",
            r"\smallskip\footnotesize\setlength{\tabcolsep}{4pt}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{align}}}",
            *part,
            r"\bottomrule",
            r"\end{tabular}}",
            rf"\end{{{environment}}}",
        ]
    return "\n".join(lines) + "\n"
