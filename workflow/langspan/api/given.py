"""What a caller can give as responses: paths, tables in memory, and lists or dicts of those."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from langspan.data.tables.files import Table, numbered
from langspan.errors import InputError
from langspan.readers.files import read_path, source_of
from langspan.readers.options import Options, named_path
from langspan.readers.source import Source

Cells = dict[str, Any]  # a table's columns, each a list or a polars series


class Given(NamedTuple):
    """A file, a folder or a table, and any name that the caller gives its condition."""

    name: str | None
    data: Path | Cells


def listed(responses: Any, name: str | None = None) -> list[Given]:
    """Each path and table. A dict names their conditions, and so does a text such as `NAME=PATH`."""
    if isinstance(responses, Given):
        return [responses]
    if isinstance(responses, str) and name is None:
        return [Given(*named_path(responses))]
    if isinstance(responses, str | os.PathLike):
        return [Given(name, Path(responses).expanduser())]
    if isinstance(responses, Mapping):
        return [part for key, each in responses.items() for part in listed(each, str(key))]
    if not isinstance(responses, list | tuple | Iterator):
        return [Given(name, _cells(responses))]
    items = list(responses)
    if not all(isinstance(item, Mapping) for item in items):
        return [part for item in items for part in listed(item, name)]
    header = dict.fromkeys(key for item in items for key in item)
    return [Given(name, {str(key): [item.get(key) for item in items] for key in header})]


def _cells(frame: Any) -> Cells:
    """The columns of any data frame, with None for whatever its library takes for a null."""
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy().collect().to_dict()
    if hasattr(frame, "features") and hasattr(frame, "column_names"):  # a Dataset of Hugging Face's
        return dict(frame.to_dict())
    import narwhals

    try:
        table = narwhals.from_native(frame).lazy().collect()
    except (TypeError, narwhals.exceptions.DuplicateError) as error:
        raise InputError(
            "Responses are a path, a data frame, a Dataset, a list of dicts, or a dict that names them. "
            f"This {type(frame).__name__} is none ({str(error).splitlines()[0]})."
        ) from None
    return {
        str(column.name): [
            None if is_null else cell.tolist() if hasattr(cell, "tolist") else cell  # as numpy's arrays have
            for cell, is_null in zip(column.to_list(), column.is_null().to_list(), strict=True)
        ]
        for column in table.iter_columns()
    }


def sources(given: list[Given], options: Options) -> list[Source]:
    """The rows of each file and table. In messages, and as conditions, tables are `table 1` and so on."""
    found = []
    for number, (name, data) in enumerate(given, 1):
        if isinstance(data, Path):
            found += [replace(source, given=name) for source in read_path(data, options)]
            continue
        columns = (cells.to_list() if isinstance(cells, pl.Series) else cells for cells in data.values())
        rows = (dict(zip(data, row, strict=True)) for row in zip(*columns, strict=True))
        table, label = Table(numbered("row", rows)), Path(f"table {number}")
        if not table.records:
            raise InputError(f"{label} holds no responses.")
        found.append(replace(source_of(label, table, options), given=name, folders=()))
    if not found:
        raise InputError("There are no responses: give a path or a table.")
    return found


def files(responses: Any) -> list[tuple[str | None, Path]]:
    """The files and folders among the responses, each with any name."""
    return [(name, data) for name, data in listed(responses) if isinstance(data, Path)]
