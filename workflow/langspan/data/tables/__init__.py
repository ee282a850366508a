"""Users' tables, of responses or of problems, in every format that langspan reads."""

from collections.abc import Callable
from pathlib import Path

from langspan.data.tables.columns import Columns, MissingColumnError, Row
from langspan.data.tables.delimited import read_delimited
from langspan.data.tables.files import Table, parse_json, read_document, read_text, stem, suffix
from langspan.data.tables.records import read_json, read_parquet
from langspan.data.tables.sheets import read_sheets
from langspan.errors import InputError

FORMATS: dict[str, Callable[[Path, Columns, str], list[Table]]] = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), read_delimited),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), read_json),
    ".parquet": read_parquet,
    ".xlsx": read_sheets,
}
__all__ = [
    "FORMATS",
    "Columns",
    "MissingColumnError",
    "Row",
    "Table",
    "parse_json",
    "read_document",
    "read_tables",
    "read_text",
    "stem",
    "suffix",
]


def read_tables(path: Path, columns: Columns, encoding: str = "utf-8-sig") -> list[Table]:
    """A file's records: one table, or one for each sheet of a workbook. `columns` finds the header."""
    if suffix(path) not in FORMATS:
        raise InputError(f"{path}: cannot tell its format. Save it as one of {', '.join(FORMATS)}.")
    return FORMATS[suffix(path)](path, columns, encoding)
