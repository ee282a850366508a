"""JSON Lines, JSON and Parquet: formats whose rows name their own fields."""

import re
from pathlib import Path
from typing import Any

import polars as pl

from langspan.errors import InputError
from langspan.readers.logs import harness_source, inspect_source, is_harness_row
from langspan.readers.source import Layout, Row, Source, parse_json, read_text


def read_json_lines(path: Path, layout: Layout) -> Source:
    lines = re.split(r"\r\n?|\n", read_text(path, layout.encoding))  # U+2028 is text, not a line end
    numbered = ((f"line {n}", line) for n, line in enumerate(lines, 1) if line.strip())
    return _source(
        path, [Row(place, parse_json(line, f"{path}, {place}")) for place, line in numbered], layout
    )


def read_json(path: Path, layout: Layout) -> Source:
    """An Inspect log, a list of records, or JSON Lines under another name."""
    text = read_text(path, layout.encoding).strip()
    if re.match(r"\{[^\n]*\}\s*\n\s*\{", text):
        return read_json_lines(path, layout)
    data = parse_json(text, str(path))
    if isinstance(data, dict) and "eval" in data:
        return inspect_source(path, data, data.get("samples") or [])
    if isinstance(data, dict) and {"results", "configs"} <= data.keys():
        raise InputError(
            f"{path} holds no responses: give the samples_*.jsonl files that --log_samples writes."
        )
    records = data if isinstance(data, list) else [data]
    return _source(path, [Row(f"record {n}", record) for n, record in enumerate(records, 1)], layout)


def read_parquet(path: Path, layout: Layout) -> Source:
    try:
        header = list(pl.scan_parquet(path, glob=False).collect_schema())
        columns = layout.locate(header, str(path))
        chosen = {name: pl.nth(index) for name, index in columns.items()}
        frame = pl.scan_parquet(path, glob=False).select(**chosen).collect()
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{path} cannot be read as Parquet: {str(error).splitlines()[0]}") from None
    rows = [Row(f"row {n}", fields) for n, fields in enumerate(frame.iter_rows(named=True), 1)]
    return Source(rows, (path.stem,))


def _source(path: Path, records: list[Row], layout: Layout) -> Source:
    for place, record in records:
        if not isinstance(record, dict):
            raise InputError(f"{path}, {place}: expected an object with named fields, not {record!r:.40}.")
    if records and is_harness_row(records[0].fields):
        return harness_source(path, records, layout)
    located: dict[tuple[str, ...], dict[str, int]] = {}
    rows = []
    for place, record in records:
        keys = tuple(record)
        if keys not in located:
            located[keys] = layout.locate(list(keys), f"{path}, {place}")
        fields: dict[str, Any] = {name: record[keys[index]] for name, index in located[keys].items()}
        rows.append(Row(place, fields))
    return Source(rows, (path.stem,))
