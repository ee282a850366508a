"""Stored results: rows as Parquet, arrays as safetensors, each with a format version and what made it."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from langspan.errors import InputError

if TYPE_CHECKING:
    import polars as pl  # loaded on use: running a model needs no tables

FORMAT = 1
LIBRARIES = ("langspan", "numpy", "scipy", "scikit-learn", "polars", "torch", "transformers", "langdetect")
PathLike = str | os.PathLike[str]


@cache
def versions() -> dict[str, str]:
    found = {name: next(iter(distributions(name=name)), None) for name in LIBRARIES}
    return {name: package.version for name, package in found.items() if package}


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only once it is whole and on disk."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".partial.{target.name}")
    try:
        yield scratch
        with scratch.open("rb") as file:
            os.fsync(file.fileno())
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(text: str, path: PathLike) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def stamp(made_by: Mapping[str, Any]) -> dict[str, str]:
    """The metadata entry that every stored file carries."""
    record = {"format": FORMAT, "made_by": made_by, "versions": versions()}
    return {"langspan": json.dumps(record, ensure_ascii=False, sort_keys=True)}


def read_stamp(path: PathLike) -> dict[str, Any]:
    """A stored file's `format`, `made_by` and `versions`. Refuses what this release cannot read."""
    try:
        metadata = _metadata(Path(path))
    except (OSError, SafetensorError) as error:
        raise InputError(f"{path} cannot be read: {error}") from error
    if "langspan" not in metadata:
        raise InputError(f"{path} was not written by langspan.")
    record: dict[str, Any] = json.loads(metadata["langspan"])
    if record["format"] > FORMAT:
        raise InputError(f"{path} has format {record['format']}, newer than {FORMAT}: upgrade langspan.")
    return record


def _metadata(path: Path) -> dict[str, str]:
    if path.suffix != ".parquet":
        with safe_open(path, "np") as file:
            return file.metadata() or {}
    import polars as pl

    try:
        return pl.read_parquet_metadata(path)
    except pl.exceptions.PolarsError as error:
        raise OSError(error) from error


def write_rows(rows: "pl.DataFrame", path: PathLike, made_by: Mapping[str, Any]) -> None:
    with atomic(path) as scratch:
        rows.write_parquet(scratch, metadata=stamp(made_by))


def read_rows(*paths: PathLike) -> "pl.DataFrame":
    """The rows of one or more stored files, in the order given."""
    import polars as pl

    for path in paths:
        read_stamp(path)
    return pl.concat([pl.read_parquet(Path(path), glob=False) for path in paths], how="vertical_relaxed")


def write_arrays(arrays: Mapping[str, np.ndarray], path: PathLike, made_by: Mapping[str, Any]) -> None:
    with atomic(path) as scratch:
        scratch.touch()
        mode = scratch.stat().st_mode  # safetensors would leave the file unreadable to the user's group
        save_file({name: np.asarray(a, order="C") for name, a in arrays.items()}, scratch, stamp(made_by))
        scratch.chmod(mode)


class Arrays(Mapping[str, np.ndarray]):
    """The arrays of one or more stored files, each read only when it is asked for."""

    def __init__(self, *paths: PathLike) -> None:
        self._homes: dict[str, PathLike] = {}
        for path in paths:
            read_stamp(path)
            with safe_open(path, "np") as file:
                self._homes |= dict.fromkeys(file.keys(), path)

    def __getitem__(self, name: str) -> np.ndarray:
        with safe_open(self._homes[name], "np") as file:
            if file.get_slice(name).get_dtype() == "BF16":
                import ml_dtypes  # noqa: F401  (teaches numpy the type; slow to load)
            return file.get_tensor(name)

    def __contains__(self, name: object) -> bool:
        return name in self._homes

    def __iter__(self) -> Iterator[str]:
        return iter(self._homes)

    def __len__(self) -> int:
        return len(self._homes)
