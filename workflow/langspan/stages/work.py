"""What a costly job has beside its settings: how to compute, and what to do with the store."""

import json
import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from langspan.storage import PathLike
from langspan.storage.output_records import OutputRecord
from langspan.storage.store import FOLDERS, link

# Snakemake does not tell a job that it is forced. Jobs inherit this variable, and it ends with the run.
FORCED_VARIABLE = "LANGSPAN_FORCED"
EVERY_RULE = "*"


def force(names: Iterable[str]) -> None:
    """From now on, the jobs of these rules or output files take nothing that the store already has."""
    os.environ[FORCED_VARIABLE] = json.dumps(dict.fromkeys(names, time.time_ns()))


def forced_since(*names: str) -> int:
    """When a job with this rule and these outputs was forced, in nanoseconds of the epoch; else 0."""
    forced: dict[str, int] = json.loads(os.environ.get(FORCED_VARIABLE, "{}"))
    return max(forced.get(name, 0) for name in (*names, EVERY_RULE))


@dataclass(frozen=True)
class Work:
    """`progress` is a folder of the job's own, which outlives a retry. `since` is from `forced_since`.

    The job enters each output in `stored`, with where it belongs in the store.
    """

    results: Path
    progress: Path
    compute: Mapping[str, Any] = field(default_factory=dict)
    since: int = 0
    stored: dict[str, OutputRecord] = field(default_factory=dict)

    def look_up(self, kind: str, key: str, outputs: Sequence[PathLike], make: Callable[..., None]) -> None:
        """Link the outputs from the store. If they are not there, `make(*paths)` writes them there first."""
        places = [f"{FOLDERS[kind]}/{key}{Path(output).suffix}" for output in outputs]
        paths = [self.results / "store" / place for place in places]
        if self.since or not all(path.exists() for path in paths):
            make(*paths)
        for output, place, path in zip(outputs, places, paths, strict=True):
            link(path, output)
            self.stored[str(output)] = {"file": place}
