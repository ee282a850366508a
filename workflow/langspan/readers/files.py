"""From a path to its sources: which files a folder stands for, and which reader each file gets."""

import re
from dataclasses import replace
from pathlib import Path

from langspan.data.tables.columns import MissingColumnError
from langspan.data.tables.files import Record, Table, numbered, stem
from langspan.data.tables.formats import FORMATS, read_tables, tables_among
from langspan.errors import InputError, log
from langspan.readers.formats import LOG_FORMATS
from langspan.readers.options import Options
from langspan.readers.source import Source
from langspan.readers.stored import current, responses_folder, stored_row, with_study

_ARCHIVES = {known.ARCHIVE: known for known in LOG_FORMATS.values() if known.ARCHIVE}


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
    golds = options.golds and options.golds.resolve()
    files = [file for file in tables_among(folder.rglob("*"), folder, *_ARCHIVES) if file.resolve() != golds]
    log_names = "|".join(known.FILE_NAME for known in LOG_FORMATS.values())
    logs = {file for file in files if re.fullmatch(log_names, file.name)}
    return [file for file in files if not logs or file in logs or file.suffix == ".parquet"]


def _read_file(path: Path, options: Options) -> list[Source]:
    if known := _ARCHIVES.get(path.suffix.lower()):
        sources = [known(path, [], options).source()]
    else:
        tables = read_tables(path, options.table_columns)
        sources = [source_of(path, table, options) for table in tables if table.records]
    if not any(source.rows for source in sources):
        raise InputError(f"{path} holds no responses.")
    return sources


def source_of(path: Path, table: Table, options: Options) -> Source:
    """A table's records, as the log that its first one shows, or else as a table of responses or scores."""
    for known in LOG_FORMATS.values():
        if known.recognises(table.first):
            return known(path, table.records, options).source()
    if {"results", "configs"} <= table.first.keys():
        advice = "give the samples_*.jsonl files that --log_samples writes"
        raise MissingColumnError(f"{path} holds no responses: {advice}.", "response")
    rows = options.table_columns.rows(path, _unwrapped(table, options))
    name = (stem(path), table.sheet) if table.sheet else (stem(path),)
    source = Source(path, rows, name, continental=table.continental, partial=bool(table.sheet))
    if not any("response" in row.fields for row in rows):
        source = replace(source, rows=list(map(stored_row, rows)), kind="scores")
    return with_study(source)


def _unwrapped(table: Table, options: Options) -> list[Record]:
    """The records of a JSON file that keeps them in one field, as `{"model": …, "results": […]}` does."""
    is_whole = len(table.records) == 1 and "response" not in options.table_columns.find(list(table.first))
    values = table.first.values()
    lists = [own for own in values if isinstance(own, list) and own and isinstance(own[0], dict)]
    return numbered("record", lists[0]) if is_whole and len(lists) == 1 else table.records
