"""From a path to its sources: which files a folder stands for, and which reader each file gets."""

import logging
from dataclasses import replace
from pathlib import Path

from langspan.data.tables import FORMATS, MissingColumnError, Table, read_tables, stem, suffix
from langspan.data.tables.files import Record
from langspan.errors import InputError
from langspan.readers.formats import LOG_FORMATS
from langspan.readers.options import Options
from langspan.readers.source import Source
from langspan.readers.stored import stored_row
from langspan.readers.studies import current, responses_folder, with_study

_ARCHIVES = {known.ARCHIVE: known for known in LOG_FORMATS.values() if known.ARCHIVE}
log = logging.getLogger(__name__)


def read_path(path: Path, options: Options) -> list[Source]:
    """A file's sources, or those of the files below a folder. There, one without responses is skipped."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if not path.is_dir():
        return _read_file(path, options)
    sources, faults = [], {}
    for file in current(_files_below(responses_folder(path), options)):
        try:
            sources += _read_file(file, options)
        except MissingColumnError as error:
            if error.field != "response":
                raise
            faults[file] = error
    if not sources:
        empty = InputError(f"The folder {path} holds no file of {', '.join([*FORMATS, *_ARCHIVES])}.")
        raise next(iter(faults.values()), empty)
    raw = [source for source in sources if source.kind != "scores"]
    scored = [source.path for source in sources if source.kind == "scores"] if raw else []
    if skipped := [*faults, *scored]:
        log.warning("Skipping what has no response column: %s.", ", ".join(map(str, skipped)))
    return [replace(source, in_folder=True) for source in raw or sources]


def _files_below(folder: Path, options: Options) -> list[Path]:
    """Every table that is not hidden. Beside a tool's logs, its other text files are summaries."""
    files = sorted(
        file
        for file in folder.rglob("*")
        if file.is_file()
        and suffix(file) in {*FORMATS, *_ARCHIVES} - {".txt"}
        and not any(part.startswith((".", "~$", "__MACOSX")) for part in file.relative_to(folder).parts)
        and not (options.golds and file.resolve() == options.golds.resolve())
    )
    logs = {file for file in files if any(known.is_log(file) for known in LOG_FORMATS.values())}
    return [file for file in files if not logs or file in logs or file.suffix == ".parquet"]


def _read_file(path: Path, options: Options) -> list[Source]:
    if known := _ARCHIVES.get(path.suffix.lower()):
        sources = [known(path, [], options).source()]
    else:
        tables = read_tables(path, options.table_columns, options.encoding)
        sources = [source_of(path, table, options) for table in tables if table.records]
    if not any(source.rows for source in sources):
        raise InputError(f"{path} holds no responses.")
    return sources


def source_of(path: Path, table: Table, options: Options) -> Source:
    """A table's records, as the log that its first one shows, or else as a table of responses or scores."""
    first = table.records[0][1] if isinstance(table.records[0][1], dict) else {}
    for known in LOG_FORMATS.values():
        if known.recognises(first):
            return known(path, table.records, options).source()
    if {"results", "configs"} <= first.keys():
        raise MissingColumnError(
            f"{path} holds no responses: give the samples_*.jsonl files that --log_samples writes.",
            "response",
        )
    rows = options.table_columns.rows(path, _unwrapped(table.records, options))
    name = (stem(path), table.sheet) if table.sheet else (stem(path),)
    source = Source(path, rows, name, continental=table.continental, partial=bool(table.sheet))
    if not any("response" in row.fields for row in rows):
        source = replace(source, rows=list(map(stored_row, rows)), kind="scores")
    return with_study(source)


def _unwrapped(records: list[Record], options: Options) -> list[Record]:
    """The records of a JSON file that keeps them in one field, as `{"model": …, "results": […]}` does."""
    whole = records[0][1]
    if (
        len(records) > 1
        or not isinstance(whole, dict)
        or "response" in options.table_columns.find(list(whole))
    ):
        return records
    lists = [
        value for value in whole.values() if isinstance(value, list) and value and isinstance(value[0], dict)
    ]
    return [(f"record {n}", record) for n, record in enumerate(lists[0], 1)] if len(lists) == 1 else records
