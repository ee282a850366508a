"""The records of a study's models: which files, or what a server served, its results are known by."""

import json
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from langspan.storage.files import write_text
from langspan.storage.store import damaged

Record = dict[str, Any]  # of `checkpoints.fetch`


def stored_records(results: Path, model: str = "*") -> Iterator[Record]:
    """The records in `models/`, then all that the store has had, newest first."""
    earlier = sorted(results.glob(f"store/models/{model}/[!.]*.json"), key=lambda path: path.name)
    for path in (*results.glob(f"models/{model}.json"), *reversed(earlier)):
        if not (path.name.startswith(".") or damaged(path)):
            yield json.loads(path.read_bytes())


def keep_record(results: Path, model: str, record: Record) -> None:
    folder = results / "store" / "models" / model
    kept = sorted(folder.glob("[!.]*.json"))
    if not kept or kept[-1].read_text(encoding="utf-8") != json.dumps(record):
        write_text(json.dumps(record), folder / f"{time.time_ns()}.json")


def recorded_folders(record: Mapping[str, Any]) -> dict[str, str]:
    """The digest of each folder that the model was read from. Earlier releases noted only the weights'."""
    weights = {record["path"]: record["revision"]} if record.get("local") else {}
    return dict(record.get("folders", weights))
