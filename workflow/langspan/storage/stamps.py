"""The stamp in every stored file: its format version and what made it."""

import json
from collections.abc import Mapping
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from langspan.errors import InputError
from langspan.project import commit
from langspan.storage.files import PathLike

FORMAT = 2
SCORING_LIBRARIES = (
    *("langdetect", "pycld2", "py3langid", "math-verify", "latex2sympy2-extended", "sympy"),
    *("icu4py", "opencc", "pystemmer", "rjieba", "regex", "babel"),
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
