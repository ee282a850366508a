"""Writing a file whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from langspan.errors import InputError

PathLike = str | os.PathLike[str]


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only once it is whole and on disk.

    A full disk or a read-only folder is an `InputError` that names `path`.
    """
    target = Path(path)
    scratch = target.with_name(f".partial.{uuid.uuid4().hex[:8]}.{target.name}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        with scratch.open("rb") as file:
            os.fsync(file.fileno())
        scratch.replace(target)
    except OSError as error:
        raise InputError(f"{target} cannot be written: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_bytes(content: bytes, path: PathLike) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(content)


def write_text(text: str, path: PathLike) -> None:
    write_bytes(text.encode(), path)
