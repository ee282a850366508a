"""CSV and TSV, as spreadsheets save them."""

import csv
import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from langspan.errors import InputError
from langspan.readers.source import Layout, Row, Source, read_text

DELIMITERS = ",;\t|"
_HEADER_WITHIN = 50  # lines
_HEADER_LENGTH = 100_000


def read_delimited(path: Path, layout: Layout) -> Source:
    """The header is the first line that names the columns; it also shows the delimiter."""
    lines = list(io.StringIO(read_text(path, layout.encoding), newline=""))
    if not any(line.strip() for line in lines):
        raise InputError(f"{path} is empty.")
    limit = csv.field_size_limit(2**31 - 1)  # a response's length has its own limit and message
    try:
        first, delimiter = _header(lines, layout)
        records = _records(path, lines, first, delimiter)
        header = next(records, (0, [""]))[1]
        columns = layout.locate(header, f"{path}, line {first + 1}")
        width = max(index for index, name in enumerate(header) if name.strip()) + 1
        rows = []
        for line, cells in records:
            if len(cells) < width or any(cell.strip() for cell in cells[len(header) :]):
                raise InputError(
                    f"{path}, line {line}: {len(cells)} cells where the header has {width}. "
                    f"A cell that holds {delimiter!r} or a line break must be in double quotes."
                )
            if [cell.lstrip("\ufeff") for cell in cells] != header:  # files joined end to end repeat it
                rows.append(Row(f"line {line}", {name: cells[index] for name, index in columns.items()}))
    finally:
        csv.field_size_limit(limit)
    return Source(rows, (path.stem,), continental=delimiter == ";")


def _header(lines: list[str], layout: Layout) -> tuple[int, str]:
    """The line and delimiter that give the most of the required columns."""

    def merit(choice: tuple[int, str]) -> tuple[int, int]:
        line = lines[choice[0]][:_HEADER_LENGTH]
        cells = next(csv.reader([line], delimiter=choice[1], skipinitialspace=True), [])
        found = len(layout.find(cells).keys() & layout.required)
        return found, min(sum(bool(cell.strip()) for cell in cells), 3)

    choices = ((index, d) for index in range(min(len(lines), _HEADER_WITHIN)) for d in DELIMITERS)
    return max(choices, key=merit)


def _records(path: Path, lines: list[str], first: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each record that is not blank, with the line on which it starts."""
    reader = csv.reader(islice(lines, first, None), delimiter=delimiter, strict=True, skipinitialspace=True)
    line = first + 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield line, cells
            line = first + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: a quoted cell is not closed properly ({error}). "
            'Inside a quoted cell, a quote is written "".'
        ) from None
