"""What the readers of all formats share: a file's name, bytes and text, and the table that they return."""

import gzip
import json
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from langspan.errors import InputError

Record = tuple[str, Any]  # its place in the file, such as "line 3", and its values by column


class Table(NamedTuple):
    """Records as they were written. `sheet` is set where a workbook has several tables."""

    records: list[Record]
    sheet: str | None = None
    continental: bool = False  # saved by a spreadsheet whose decimal mark may be a comma

    @property
    def first(self) -> dict[str, Any]:
        """The first record, which shows the table's layout. Empty unless it is an object."""
        return self.records[0][1] if self.records and isinstance(self.records[0][1], dict) else {}


def numbered(word: str, records: Iterable[Any]) -> list[Record]:
    return [(f"{word} {number}", record) for number, record in enumerate(records, 1)]


def _unzipped(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def suffix(path: Path) -> str:
    """The extension that says a file's format: `.csv` for `a.CSV.gz`."""
    return _unzipped(path).suffix.lower()


def stem(path: Path) -> str:
    """A file's name without its extensions: `a` for `a.csv.gz`."""
    return _unzipped(path).stem


def read_bytes(path: Path, size: int = -1) -> bytes:
    """A clone made without Git LFS has a few lines of text in place of each large file: they are refused."""
    try:
        with path.open("rb") as file:
            content = file.read(size)
        if content.startswith(b"version https://git-lfs.github.com/spec/"):
            raise InputError(f"{path} is only a Git LFS pointer. Run `git lfs pull` in its repository.")
        return content if _unzipped(path) == path else gzip.decompress(content)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from None


def read_text(path: Path, encoding: str = "utf-8-sig", errors: str = "strict") -> str:
    try:
        return read_bytes(path).decode(encoding, errors)
    except (UnicodeError, LookupError) as error:
        name = "UTF-8" if encoding == "utf-8-sig" else encoding
        advice = "Save it as UTF-8, or for responses give --encoding."
        raise InputError(f"{path} is not {name} text ({error}). {advice}") from None


def parse_json(text: str | bytes, where: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{where}: not valid JSON ({error}).") from None


def read_document(path: Path, encoding: str = "utf-8-sig") -> dict[str, Any]:
    """The object in a JSON file that a tool may have left beside its log. Empty if there is none."""
    document = parse_json(read_text(path, encoding), str(path)) if path.is_file() else None
    return document if isinstance(document, dict) else {}


def validated(kind: Any, value: object) -> Any:
    """The value as that type, or an `InputError` that names its first fault."""
    try:
        return TypeAdapter(kind).validate_python(value)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"{'.'.join(map(str, fault['loc'])) or 'the file'}: {fault['msg']}.") from None
