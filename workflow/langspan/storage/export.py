"""Tables for other programs to open: CSV, JSON Lines or Parquet, by the file's extension."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from langspan.errors import InputError
from langspan.storage import PathLike, atomic

FORMATS = (".csv", ".jsonl", ".parquet")
_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r\n])"
_CONTROLS = {  # Unicode's pictures of them, where it has one
    chr(code): chr(0x2400 + code) if code < 0x20 else "\N{REPLACEMENT CHARACTER}"
    for code in (*range(0x20), *range(0x7F, 0xA0))
    if chr(code) not in "\t\n\r"
}
_PLAIN_NUMBER = r"^[+-]?[0-9][0-9,]*(\.[0-9]+)?([eE][+-]?[0-9]+)?%?$"


def table_format(path: PathLike, formats: Sequence[str] = FORMATS) -> str:
    """The extension of an output file, which must be one of `formats`: by default, `write_table`'s."""
    suffix = Path(path).suffix.lower()
    if suffix not in formats:
        raise InputError(f"{path}: the name must end in one of {', '.join(formats)}.")
    return suffix


def csv_text(frame: pl.DataFrame) -> str:
    """CSV in which text that a spreadsheet would run as a formula starts with an apostrophe.

    A control character, which a terminal would obey and some readers stop at, is shown as `␛` is.
    """
    texts = frame.select(pl.selectors.string(include_categorical=True) | pl.selectors.enum())
    frame = frame.with_columns(_inert(column.cast(pl.String)) for column in texts)
    header = _inert(pl.Series(frame.columns, dtype=pl.String))
    return frame.rename(dict(zip(frame.columns, header, strict=True))).write_csv()


def write_table(frame: pl.DataFrame, path: PathLike) -> None:
    """Write a table in the format that the file's extension names: the whole file or none of it."""
    suffix = table_format(path)
    with atomic(path) as scratch:
        if suffix == ".csv":
            scratch.write_text(csv_text(frame), encoding="utf-8", newline="")
        elif suffix == ".jsonl":
            frame.write_ndjson(scratch)
        else:
            frame.write_parquet(scratch)


def _inert(texts: pl.Series) -> pl.Series:
    texts = texts.str.replace_many(_CONTROLS).str.replace_all(r"\r+([^\n]|$)", "\n${1}")
    runs = texts.str.contains(_FORMULA) & ~texts.str.contains(_PLAIN_NUMBER)
    return ("'" + texts).zip_with(runs.fill_null(False), texts).alias(texts.name)
