"""An *output record* names the rule that wrote an output and, if that was costly, its place in the store.

Records lie in `results/<study>/recipes/`. They decide no rerun: `langspan clean` removes only files that have
one, and a store that was deleted is filled again from them.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from langspan.storage.digests import signature
from langspan.storage.files import PathLike, write_text

OutputRecord = dict[str, Any]


def record_path(results: Path, path: PathLike) -> Path:
    return results / "recipes" / f"{Path(path).relative_to(results)}.json"


def write_record(results: Path, path: PathLike, record: OutputRecord) -> None:
    write_text(json.dumps(record | {"signature": signature(path)}), record_path(results, path))


def noted(results: Path) -> dict[Path, Path]:
    """Each record's file, and the output that it is of."""
    folder = results / "recipes"
    files = sorted(folder.rglob("[!.]*.json"))
    return {file: results / file.relative_to(folder).with_suffix("") for file in files}


def read_record(results: Path, path: Path) -> OutputRecord:
    """Empty unless the output is there, and nobody has changed it since the workflow wrote it."""
    # A damaged record is named when a run starts.
    with suppress(FileNotFoundError, NotADirectoryError, ValueError):
        record: OutputRecord = json.loads(record_path(results, path).read_bytes())
        if record["signature"] == signature(path):
            return record
    return {}


def read_records(results: Path) -> dict[Path, OutputRecord]:
    return {path: record for path in noted(results).values() if (record := read_record(results, path))}


def remove(results: Path, paths: list[Path]) -> None:
    """Delete outputs with their records, and the folders that this leaves empty."""
    for path in paths:
        for file in (path, record_path(results, path)):
            file.unlink(missing_ok=True)
            for folder in file.parents[: len(file.relative_to(results).parts) - 1]:
                if folder.is_dir() and not folder.is_symlink() and not any(folder.iterdir()):
                    folder.rmdir()
