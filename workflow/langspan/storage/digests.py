"""Digests, by which a result is known. Stored keys are made of them, so they must never change."""

import hashlib
import json
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from langspan.errors import InputError
from langspan.storage.files import PathLike, write_text

CACHE = Path(".snakemake/langspan/digests")
CACHED_FROM = 1 << 24  # bytes: a smaller file is hashed every time
SETTLED = 2 * 10**9  # nanoseconds: a file changed more recently could change again within one clock tick
_ENDS = 1 << 16


def digest(*values: Any) -> str:
    """A hash of JSON data. Neither the order of keys, nor 1 against 1.0, nor a key set to None changes it."""
    return hashlib.sha256(json.dumps(_canonical(values), sort_keys=True).encode()).hexdigest()[:32]


def _canonical(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _canonical(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [_canonical(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def file_digest(path: PathLike) -> bytes:
    """The SHA-256 of a file's content. A large file is read again only if it may have changed.

    That is told by its inode and its time of last change, which `cp -p` and `rsync -a` cannot set back.
    """
    file = Path(path).resolve()
    status = file.stat()
    cached = CACHE / digest(str(file), status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)
    if cached.is_file():
        return bytes.fromhex(cached.read_text())
    settled = time.time_ns() - status.st_ctime_ns > SETTLED
    with file.open("rb") as content:
        found = hashlib.file_digest(content, "sha256").digest()
    if status.st_size >= CACHED_FROM and settled:
        with suppress(InputError):  # in a read-only folder it is hashed again next time
            write_text(found.hex(), cached)
    return found


def files_digest(files: Path, patterns: Sequence[str]) -> str:
    """A digest of the names and contents of a folder's files that match."""
    found = hashlib.sha256()
    for file in sorted({file for pattern in patterns for file in files.glob(pattern)}):
        found.update(file.relative_to(files).as_posix().encode() + b"\0" + file_digest(file))
    return f"sha256:{found.hexdigest()}"


def signature(path: PathLike) -> str:
    """A quick digest of a file's size and both its ends, where stored files have their stamps."""
    size = Path(path).stat().st_size
    with Path(path).open("rb") as file:
        head = file.read(_ENDS)
        file.seek(max(size - _ENDS, 0))
        return digest(size, hashlib.sha256(head + file.read()).hexdigest())
