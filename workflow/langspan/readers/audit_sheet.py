"""The sheet of an audit as a file: written for a spreadsheet, and read back as a spreadsheet saved it."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from unicodedata import normalize

import polars as pl

from langspan.data.languages import Language, cldr_code, language_code
from langspan.data.tables.columns import Columns
from langspan.data.tables.formats import CELL_LIMIT, read_tables
from langspan.errors import InputError, located
from langspan.readers import cells
from langspan.storage import atomic, write_text
from langspan.storage.export import csv_text, table_format

FORMATS = (".csv", ".xlsx")
LABELS = ("correct", "response_language")
NO_LANGUAGE = ("bare", "none", "mixed", "other")  # what `response_language` may hold besides a language
_UNSURE = ("?", "unsure", "unclear")
_KEPT = CELL_LIMIT // 2 - 100  # of each end of a text that is too long for a cell
_WIDTHS = {"row": 8, "question": 50, "response": 90, "response_language": 20}
_FLAGS = dict.fromkeys(("correct", *(f"{name}/unsure" for name in LABELS)), pl.Boolean)
_SCHEMA = dict.fromkeys(("place", "row", "language", "response_language", "reader"), pl.String) | _FLAGS
_COLUMNS = Columns(
    dict.fromkeys(("row", "language", *LABELS, "reader"), ()),
    required=("row", "correct"),
    unless={"correct": "response_language"},
    advice=lambda _: "An audit's sheet is written by `langspan audit`, and must keep its header.",
    errors="replace",  # only keys and labels are read, so an encoding that loses the texts will do
)


def check_output(path: Path) -> None:
    """Refuse a name of another format, and a file that is there already, unless it is an empty sheet."""
    table_format(path, FORMATS)
    if not path.exists():
        return
    with suppress(InputError):
        records = [record for table in read_tables(path, _COLUMNS) for _, record in table.records]
        written = {"row", "language", "question", "gold", "response"}
        labels = [cell for record in records for name, cell in record.items() if name not in written]
        if not any(str(label).strip() for label in labels):
            return
    raise InputError(f"{path} exists and may hold a reader's work, so it is kept. Give another --out.")


def write_sheet(sheet: pl.DataFrame, path: Path) -> None:
    """Write `statistics.audit.sheet`'s rows, with any labels and a column `reader` if a model gave them."""
    check_output(path)
    sheet = sheet.cast(pl.String)
    sheet = sheet.with_columns(pl.Series(c.name, map(_fitting, c), pl.String) for c in sheet)
    if path.suffix.lower() == ".csv":
        write_text("\ufeff" + csv_text(sheet), path)  # without that mark, Excel garbles most scripts
    else:
        _write_workbook(sheet, path)


def _fitting(text: str | None) -> str | None:
    """A text less its middle, if a cell cannot hold it. Excel counts in UTF-16."""
    units = (text or "").encode("utf-16-le")
    if len(units) < 2 * (CELL_LIMIT - 1):
        return text
    start, end = (part.decode("utf-16-le", "ignore") for part in (units[: 2 * _KEPT], units[-2 * _KEPT :]))
    return f"{start}\n[… the middle is left out: a cell cannot hold it …]\n{end}"


def _write_workbook(sheet: pl.DataFrame, path: Path) -> None:
    import xlsxwriter

    with atomic(path) as scratch, xlsxwriter.Workbook(scratch, {"in_memory": True}) as book:
        page = book.add_worksheet("audit")
        style = book.add_format({"text_wrap": True, "valign": "top", "num_format": "@"})
        page.freeze_panes(1, 0)
        for column, texts in enumerate(sheet):
            page.set_column(column, column, _WIDTHS.get(texts.name, 12), style)
            for row, text in enumerate([texts.name, *texts]):
                if text:
                    page.write_string(row, column, text)


def read_sheet(path: Path, languages: Mapping[str, Language] | None = None) -> pl.DataFrame:
    """The keys and labels of a sheet, for `statistics.audit.labelled`.

    `place` says where each row is, and `<label>/unsure` whether the reader wrote `?` for that label.
    """
    rows = []
    for table in read_tables(path, _COLUMNS):
        for where, fields, _ in _COLUMNS.rows(path, table.records):
            with located(where):
                rows.append({"place": where} | _labels(fields, languages))
    sheet = pl.DataFrame(rows, schema=_SCHEMA).drop_nulls("row")
    if sheet.is_empty():
        raise InputError(f"{path} has no rows below its header.")
    return sheet


def _labels(fields: Mapping[str, Any], languages: Mapping[str, Language] | None) -> dict[str, Any]:
    texts = {name: normalize("NFKC", str(cell)).strip() for name, cell in fields.items() if cell is not None}
    unsure = {f"{name}/unsure": texts.get(name, "").lower() in _UNSURE for name in LABELS}
    given = {name: text for name, text in texts.items() if text.lower() not in ("", "-", *_UNSURE)}
    if "row" not in given and set(LABELS) & set(given):
        raise InputError("the row has a label, and no key in `row`")
    written = given.get("response_language", "")
    may_be_norwegian = "reader" in given or cldr_code(given.get("language", "")) == "no"
    if written.lower() == "no" and not may_be_norwegian:
        raise InputError("`response_language` takes a language, not yes or no. For Norwegian, write nb")
    correct = given.get("correct")
    if cells.verdict(correct) is None and not cells.is_blank(correct):
        raise InputError(f"`correct` must be 1 or 0, or ? where you cannot tell, not {correct!r:.40}")
    labels = {"correct": cells.verdict(correct), "response_language": language_label(written, languages)}
    return given | labels | unsure | {"row": given.get("row", "").lower() or None}


def language_label(written: str, languages: Mapping[str, Language] | None) -> str | None:
    """A reader's label as a language's code or one of `NO_LANGUAGE`. None for a blank, such as R's `NA`."""
    if (word := written.strip().lower()) in NO_LANGUAGE:
        return word
    try:
        return None if cells.is_blank(written) else language_code(written, languages)
    except InputError as error:
        raise InputError(f"`response_language`: {error}, or one of {', '.join(NO_LANGUAGE)}") from None
