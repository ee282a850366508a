"""A table as Markdown and as LaTeX. Whatever a label holds, it stays text."""

import re
from collections.abc import Iterable

from langspan.presentation.tables.layout import Column, Table

# What a page of LaTeX's `article` holds in a table's small type. Journals' pages hold as much or more.
_PAGE_LINES, _HEAD_LINES, _COLUMN_LETTERS = 47, 3, 68
_CAPTION_LETTERS = 65  # that take up as much room as a row
_PROSE_WIDTH, _LETTER = 520, 4.6  # in points: a table of wrapped text before it shrinks, and a letter
_WAITING_FLOATS = 12  # LaTeX stops when too many floats wait for a page

Section = tuple[list[str], list[tuple[str, float]]]  # in LaTeX: a head, and rows with their height in lines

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


def pipe_table(rows: list[list[str]], align: str) -> str:
    """A header and its rows in Markdown. `align` has an `l` or an `r` for each column."""
    header, *body = ([md(text) for text in row] for row in rows)
    rule = ["---:" if side == "r" else ":---" for side in align]
    return "\n".join(f"| {' | '.join(line)} |" for line in (header, rule, *body))


def _align(table: Table) -> str:
    return "".join("r" if column.numeric else "l" for column in table.columns)


def markdown(table: Table, title: str, caption: str, note: str | None) -> str:
    """The table under its title and caption, then its notes and the study's."""
    blocks = [f"**{md(title)}.** {md(caption)}"]
    if table.records():
        header = [f"{c.group}: {c.header}" if c.group else c.header for c in table.columns]
        blocks += [pipe_table([header, *table.rows()], _align(table)), md(" ".join(table.notes))]
    else:
        blocks.append(md(table.if_empty))
    if note:
        blocks.append(f"**Note.** {md(note)}")
    return "\n\n".join(block for block in blocks if block) + "\n"


def tex_row(texts: Iterable[str]) -> str:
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
    return [*groups, tex_row(headers), r"\midrule"]


def _height(table: Table, row: list[str]) -> float:
    """The lines that a row takes up."""
    wrapped = [(column.prose, text) for column, text in zip(table.columns, row, strict=True) if column.prose]
    return max((1 + len(text) // (share * _PROSE_WIDTH / _LETTER) for share, text in wrapped), default=1)


def latex(table: Table, name: str, caption: str, note: str | None) -> str:
    """The table as a fragment to `\\input`, labelled `tab:<name>`, for a page of one column or two."""
    said = " ".join([caption, *(table.notes if table.records() else [table.if_empty]), note or ""])
    rows = [(tex_row(map(_tex_cell, table.columns, row)), _height(table, row)) for row in table.rows()]
    columns = zip([column.header for column in table.columns], *table.rows(), strict=True)
    # A wide table would shrink too far to be read in one column of two.
    wide = sum(max(map(len, texts)) + 2 for texts in columns) > _COLUMN_LETTERS
    return floats([(_tex_head(table), rows)], _align(table), name, said, wide=wide)


def _pages(sections: list[Section], free: float) -> list[list[str]]:
    """The lines of each page, where the first has room for `free`. Only a section that fits none is cut."""
    pages: list[list[str]] = [[]]
    for head, rows in sections:
        if pages[-1] and _HEAD_LINES + sum(height for _, height in rows) > free:
            pages.append([])
            free = _PAGE_LINES
        pages[-1] += [r"\midrule", *head] if pages[-1] else head
        free -= _HEAD_LINES
        for place, (line, height) in enumerate(rows):
            if place and height > free:
                pages.append([*head])
                free = _PAGE_LINES - _HEAD_LINES
            pages[-1].append(line)
            free -= height
    return pages


def floats(sections: list[Section], align: str, name: str, caption: str, *, wide: bool) -> str:
    """A float for each page, because `longtable` refuses two columns. A `wide` one spans them both."""
    environment = "table*" if wide else "table"
    lines = [r"% Needs \usepackage{booktabs,graphicx}"]
    for number, page in enumerate(_pages(sections, _PAGE_LINES - len(caption) / _CAPTION_LETTERS)):
        heading = rf"\tablename~\ref{{tab:{name}}}, continued\par"
        lines += [
            *([r"\clearpage"] if number and number % _WAITING_FLOATS == 0 else []),
            rf"\begin{{{environment}}}[htbp]",
            r"\centering",
            heading if number else rf"\caption{{{tex(caption)}}}\label{{tab:{name}}}",
            r"\smallskip\footnotesize\setlength{\tabcolsep}{4pt}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{align}}}",
            r"\toprule",
            *page,
            r"\bottomrule",
            r"\end{tabular}}",
            rf"\end{{{environment}}}",
        ]
    return "\n".join(lines) + "\n"
