"""Finished pieces of a long job, kept outside its outputs so that a retry can go on from them."""

import hashlib
import json
import shutil
from pathlib import Path
from typing import Any

from langspan.storage import PathLike, write_text


class Progress:
    """A folder that belongs to one job. What was saved there under other settings is dropped."""

    def __init__(self, folder: PathLike, settings: Any) -> None:
        """`settings` is JSON data that covers everything the job's result depends on."""
        key = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()
        self.folder = Path(folder) / key
        self.folder.mkdir(parents=True, exist_ok=True)
        for other in Path(folder).glob("[0-9a-f]" * len(key)):
            if other != self.folder:
                shutil.rmtree(other)

    def save(self, name: str, piece: Any) -> None:
        write_text(json.dumps(piece), self.folder / f"{name}.json")

    def load(self, name: str) -> Any:
        """The piece saved under `name`, or None."""
        path = self.folder / f"{name}.json"
        return json.loads(path.read_text(encoding="utf-8")) if path.exists() else None
