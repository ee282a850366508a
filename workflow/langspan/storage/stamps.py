"""Stored rows and arrays. The *stamp* in each file has its format version and what made it."""

import io
import json
from collections import UserDict
from collections.abc import Mapping
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import TYPE_CHECKING, Any

from safetensors import SafetensorError, safe_open

from langspan.errors import InputError
from langspan.project import commit
from langspan.storage.files import PathLike, atomic, write_bytes

if TYPE_CHECKING:  # each is loaded on use: a model needs no tables, and `langspan run` no arrays
    import numpy as np
    import polars as pl

FORMAT = 2
SCORING_LIBRARIES = (
    *("langdetect", "pycld2", "py3langid", "math-verify", "latex2sympy2-extended", "sympy"),
    *("icu4py", "opencc", "pystemmer", "rjieba", "regex", "babel", "more-itertools"),
)
LIBRARIES = ("langspan", "numpy", "scipy", "scikit-learn", "polars", "torch", "transformers")


@cache
def versions(names: tuple[str, ...] = LIBRARIES) -> dict[str, str]:
    """The versions of those of the packages that are installed."""
    found = {name: next(iter(distributions(name=name)), None) for name in names}
    return {name: package.version for name, package in found.items() if package}


def stamp(made_by: Mapping[str, Any]) -> dict[str, str]:
    """The metadata entry that every stored file carries."""
    installed = versions() | versions(SCORING_LIBRARIES)
    record = {"format": FORMAT, "made_by": made_by, "versions": installed, "commit": commit()}
    return {"langspan": json.dumps(record, ensure_ascii=False, sort_keys=True)}


def read_stamp(path: PathLike) -> dict[str, Any]:
    """A stored file's `format`, `made_by`, `versions` and `commit`. Refuses what this release cannot read."""
    try:
        metadata = read_metadata(Path(path))
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read: {error}") from error
    if "langspan" not in metadata:
        raise InputError(f"{path} was not written by langspan.")
    record: dict[str, Any] = json.loads(metadata["langspan"])
    if record["format"] > FORMAT:
        raise InputError(f"{path} has format {record['format']}, newer than {FORMAT}: upgrade langspan.")
    return record


def read_metadata(path: Path) -> dict[str, str]:
    """What describes a file of rows or arrays. One that is not whole is a `ValueError`."""
    if path.suffix == ".parquet":
        import polars as pl

        try:
            return pl.read_parquet_metadata(path)
        except pl.exceptions.PolarsError as error:
            raise ValueError(error) from error
    try:
        return safe_open(path, "np").metadata() or {}
    except SafetensorError as error:
        raise ValueError(error) from error


def write_rows(rows: "pl.DataFrame", path: PathLike, made_by: Mapping[str, Any]) -> None:
    content = io.BytesIO()  # polars would report a full disk as an error of its own
    rows.write_parquet(content, metadata=stamp(made_by))
    write_bytes(content.getvalue(), path)


def read_rows(*paths: PathLike) -> "pl.DataFrame":
    """The rows of one or more stored files, in the order given. A column that one lacks is null."""
    import polars as pl

    for path in paths:
        read_stamp(path)
    return pl.concat([pl.read_parquet(Path(path), glob=False) for path in paths], how="diagonal_relaxed")


def write_arrays(arrays: Mapping[str, "np.ndarray"], path: PathLike, made_by: Mapping[str, Any]) -> None:
    import numpy as np
    from safetensors.numpy import save_file

    with atomic(path) as scratch:
        scratch.touch()
        mode = scratch.stat().st_mode  # safetensors would leave the file unreadable to the user's group
        try:
            save_file({name: np.asarray(a, order="C") for name, a in arrays.items()}, scratch, stamp(made_by))
        except SafetensorError as error:
            raise OSError(error) from error
        scratch.chmod(mode)


class Arrays(UserDict[str, Any]):
    """The arrays of one or more stored files, each read only when it is asked for. `data` has their files."""

    def __init__(self, *paths: PathLike) -> None:
        super().__init__()
        for path in paths:
            read_stamp(path)
            with safe_open(path, "np") as file:
                self.data |= dict.fromkeys(file.keys(), path)

    def __getitem__(self, name: str) -> "np.ndarray":
        with safe_open(self.data[name], "np") as file:
            if file.get_slice(name).get_dtype() == "BF16":
                import ml_dtypes  # noqa: F401  (teaches numpy the type; slow to load)
            return file.get_tensor(name)
