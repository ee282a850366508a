"""From a file to its tables, in each format as people and spreadsheets save it."""

import csv
import io
import logging
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import polars as pl

from langspan.data.tables.columns import HEADER_WITHIN, Columns, MissingColumnError
from langspan.data.tables.files import Record, Table, numbered, parse_json, read_bytes, read_text, suffix
from langspan.errors import InputError, log

CELL_LIMIT = 32_767  # characters; Excel cuts a longer text
_DELIMITERS = ",;\t|"
_HEADER_LENGTH = 100_000
_HIDDEN = re.compile(r"\.|~\$|__MACOSX")  # the start of such a name; Excel's lock files have the second
_QUOTING = 'A cell that holds a quote must be in double quotes, with that quote written "".'


def read_tables(path: Path, columns: Columns) -> list[Table]:
    """A file's records: one table, or one for each sheet of a workbook. `columns` finds the header."""
    if suffix(path) not in FORMATS:
        raise InputError(f"{path}: cannot tell its format. Save it as one of {', '.join(FORMATS)}.")
    return FORMATS[suffix(path)](path, columns)


def tables_among(files: Iterable[Path], folder: Path, *more: str) -> list[Path]:
    """Those of a folder's files that are not hidden, and have a table's extension or one of `more`."""
    extensions = {*FORMATS, *more} - {".txt"}
    tables = sorted(file for file in files if suffix(file) in extensions and file.is_file())
    return [file for file in tables if not any(map(_HIDDEN.match, file.relative_to(folder).parts))]


def _read_delimited(path: Path, columns: Columns) -> list[Table]:
    """CSV and TSV. The header is the line that names the most fields; it also shows the delimiter."""
    lines = list(io.StringIO(read_text(path, columns.encoding, columns.errors), newline=""))
    if not any(line.strip() for line in lines):
        raise InputError(f"{path} is empty.")
    limit = csv.field_size_limit(2**31 - 1)  # a response's length has its own limit and message
    try:
        first, delimiter = _header(lines, columns)
        rows = _split(path, lines, first, delimiter)
        header = next(rows, (0, [""]))[1]
        columns.locate(header, f"{path}, line {first + 1}")
        width = max(index for index, name in enumerate(header) if name.strip()) + 1
        records = []
        for line, cells in rows:
            if len(cells) < width or any(cell.strip() for cell in cells[len(header) :]):
                raise InputError(
                    f"{path}, line {line}: {len(cells)} cells where the header has {width}. "
                    f"A cell that holds {delimiter!r} or a line break must be in double quotes."
                )
            if [cell.lstrip("\ufeff") for cell in cells] != header:  # files joined end to end repeat it
                records.append((f"line {line}", dict(zip(header[:width], cells, strict=False))))
    finally:
        csv.field_size_limit(limit)
    return [Table(records, continental=delimiter == ";")]


def _header(lines: list[str], columns: Columns) -> tuple[int, str]:
    def merit(choice: tuple[int, str]) -> tuple[int, int]:
        line = lines[choice[0]][:_HEADER_LENGTH]
        return columns.merit(next(csv.reader([line], delimiter=choice[1], skipinitialspace=True), []))

    choices = ((index, d) for index in range(min(len(lines), HEADER_WITHIN)) for d in _DELIMITERS)
    return max(choices, key=merit)


def _split(path: Path, lines: list[str], first: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The cells of each row that is not blank, with the line on which it starts."""
    reader = csv.reader(lines[first:], delimiter=delimiter, strict=True, skipinitialspace=True)
    line = first + 1
    try:
        for cells in reader:
            last = first + reader.line_num
            if last > line and _are_rows(lines[line - 1 : last], cells, delimiter):
                raise InputError(
                    f'{path}, line {line}: a quote (") opens a cell that ends only on line {last}, though '
                    f"these lines look like rows of their own. {_QUOTING}"
                )
            if any(cell.strip() for cell in cells):
                yield line, cells
            line = last + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: a quoted cell is not closed ({error}). {_QUOTING}") from None


def _are_rows(lines: list[str], cells: list[str], delimiter: str) -> bool:
    """Whether the lines that quotes joined into one row are each a row, as a pair of stray quotes leaves."""
    split = [line.split(delimiter) for line in lines if line.strip()]
    if len(cells) < 2 or any(len(parts) < len(cells) for parts in split):
        return False
    if delimiter == "\t" and all(len(parts) == len(cells) for parts in split):
        return True
    # Prose has commas too, so there the cells beside the quoted one must look alike on every line.
    quoted = next(index for index, cell in enumerate(cells) if "\n" in cell or "\r" in cell)
    beside = slice(quoted) if quoted else slice(1 - len(cells), None)
    return len({tuple(map(_shape, parts[beside])) for parts in split}) == 1


def _shape(cell: str) -> str:
    """A cell with every word as `a` and every number as `0`."""
    return re.sub(r"-?\d[\d.]*", "0", re.sub(r"[^\W\d]+", "a", cell.strip()))


def _read_json(path: Path, columns: Columns) -> list[Table]:
    """JSON Lines, a list of records or a single one. The first two are read under either's extension."""
    text = read_text(path, columns.encoding)
    by_name = suffix(path) != ".json" and not re.match(r"\s*\[\s*\{", text)
    if by_name or re.match(r"\s*\{[^\n]*\}[ \t\r]*\n\s*\{", text):
        lines = filled_lines(text)
        return [Table([(at, parse_json(line.lstrip("\ufeff"), f"{path}, {at}")) for at, line in lines])]
    data = parse_json(text, str(path))
    return [Table(numbered("record", data if isinstance(data, list) else [data]))]


def filled_lines(text: str) -> list[Record]:
    """The lines that are not blank, each with its place. U+2028 is text, and no line end."""
    return [(place, line) for place, line in numbered("line", re.split(r"\r\n?|\n", text)) if line.strip()]


def _read_parquet(path: Path, columns: Columns) -> list[Table]:
    """Lists of numbers that no field wants, such as token ids, are left in the file."""
    try:
        frame = pl.scan_parquet(read_bytes(path))
        schema = frame.collect_schema()
        wanted = {route[0] for routes in columns.find(list(schema)).values() for route in routes}
        bulky = pl.selectors.list(pl.selectors.numeric()) | pl.selectors.binary()
        slim = [_without_tokens(name, kind) for name, kind in schema.items() if isinstance(kind, pl.Struct)]
        rows = frame.with_columns(slim).select(~bulky | pl.selectors.by_name(wanted)).collect()
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{path} cannot be read as Parquet: {str(error).splitlines()[0]}") from None
    return [Table(numbered("row", rows.iter_rows(named=True)))]


def _without_tokens(name: str, kind: pl.Struct) -> pl.Expr:
    column = pl.selectors.by_name(name).as_expr()
    bulky = [f.name for f in kind.fields if f.dtype.is_nested() and f.name.endswith(("tokens", "logits"))]
    return column.struct.drop(bulky) if 0 < len(bulky) < len(kind.fields) else column


def _read_workbook(path: Path, columns: Columns) -> list[Table]:
    """A table for each sheet that has the required columns."""
    import fastexcel

    logging.getLogger("fastexcel").setLevel(logging.ERROR)  # it warns of every empty column
    sheets, faults = {}, {}
    try:
        book = fastexcel.read_excel(read_bytes(path))
        for name in book.sheet_names:
            try:
                if records := _read_sheet(book, name, columns, path):
                    sheets[name] = records
            except MissingColumnError as error:
                faults[name] = error
    except fastexcel.FastExcelError as error:
        raise InputError(f"{path} cannot be read as a workbook: {str(error).splitlines()[0]}") from None
    if not sheets:
        raise next(iter(faults.values()), InputError(f"{path} has no rows below a header."))
    for name, fault in faults.items():
        log.warning("Skipping the sheet %r of %s: it has no %s column.", name, path, fault.field)
    return [Table(records, name if len(sheets) > 1 else None) for name, records in sheets.items()]


def _read_sheet(book: Any, name: str, columns: Columns, path: Path) -> list[Record]:
    texts = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
    if not (rows := texts.fill_null("").rows()):
        return []
    first = max(range(min(len(rows), HEADER_WITHIN)), key=lambda index: columns.merit(rows[index]))
    header, places = rows[first], numbered(f"sheet {name!r}, row", rows)
    columns.locate(header, f"{path}, {places[first][0]}")
    # A column of numbers is read as numbers, which no decimal mark can make ambiguous.
    typed = book.load_sheet(name, header_row=None, skip_rows=first + 1, schema_sample_rows=None).to_polars()
    numeric = {index: column for index, column in enumerate(typed) if column.dtype.is_numeric()}
    records = []
    for offset, (place, cells) in enumerate(places[first + 1 :]):
        if any(cell.strip() for cell in cells) and cells != header:
            values = [numeric[i][offset] if cell and i in numeric else cell for i, cell in enumerate(cells)]
            whole = [int(v) if isinstance(v, float) and v.is_integer() else v for v in values]
            records.append((place, dict(zip(header, whole, strict=True))))
    if cut := sum(len(cell) == CELL_LIMIT for cells in rows for cell in cells):
        log.warning(
            "%s: %d cells have %d characters, the most that Excel keeps, so their ends were probably lost. "
            "Save long texts as CSV, JSON Lines or Parquet.",
            *(path, cut, CELL_LIMIT),
        )
    return records


FORMATS: dict[str, Callable[[Path, Columns], list[Table]]] = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), _read_delimited),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), _read_json),
    ".parquet": _read_parquet,
    ".xlsx": _read_workbook,
}
