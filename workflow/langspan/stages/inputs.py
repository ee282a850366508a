"""What a job has beside its settings: the study's models and corpora, how to compute, and the store."""

import json
import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl

from langspan.data.prompts import Prompts, questions
from langspan.storage import PathLike, read_rows
from langspan.storage.digests import digest
from langspan.storage.output_records import OutputRecord
from langspan.storage.store import FOLDERS, link

# Snakemake does not tell a job that it is forced. Jobs inherit this variable, and it ends with the run.
FORCED_VARIABLE = "LANGSPAN_FORCED"
EVERY_RULE = "*"


class Inputs:
    """The inputs as they are stored in a study's results folder. Each is read once."""

    def __init__(self, results: PathLike) -> None:
        self.results, self.store = Path(results), Path(results, "store")
        self.record = cache(self._record)
        self.rows = cache(self._rows)
        self.questions = cache(lambda role: questions(self.rows(role)))
        self.question_digests = cache(self._question_digests)

    def _record(self, model: str) -> dict[str, Any]:
        """What `checkpoints.fetch` recorded."""
        return json.loads((self.results / "models" / f"{model}.json").read_bytes())

    def _rows(self, name: str) -> pl.DataFrame:
        """The corpus `fit` or `eval`, or the `examples`."""
        return read_rows(self.results / "corpora" / f"{name}.parquet")

    def _question_digests(self, role: str) -> dict[str, str]:
        return {code: digest(texts) for code, texts in self.questions(role).items()}

    def prompts(self, words: Mapping[str, Mapping[str, str]]) -> Prompts:
        worked = self.rows("examples").select("language", "question", "solution").rows_by_key("language")
        return Prompts(self.questions("eval"), worked, words)

    def dumps(self, model: str, languages: Iterable[str]) -> list[Path]:
        """A model's activations of the `fit` corpus."""
        return [self.results / "activations" / model / "fit" / f"{code}.safetensors" for code in languages]


@dataclass
class Work:
    """`progress` is a folder of the job's own, which outlives a retry. `since` is from `forced_since`.

    The job enters each output in `stored`, with where it belongs in the store.
    """

    inputs: Inputs
    progress: Path
    compute: Mapping[str, Any] = field(default_factory=dict)
    since: int = 0
    stored: dict[str, OutputRecord] = field(default_factory=dict)

    def look_up(self, kind: str, key: str, outputs: Sequence[PathLike], make: Callable[..., None]) -> None:
        """Link the outputs from the store. If they are not there, `make(*paths)` writes them there first."""
        places = [f"{FOLDERS[kind]}/{key}{Path(output).suffix}" for output in outputs]
        paths = [self.inputs.store / place for place in places]
        if self.since or not all(path.exists() for path in paths):
            make(*paths)
        for output, place, path in zip(outputs, places, paths, strict=True):
            link(path, output)
            self.stored[str(output)] = {"file": place}


def force(names: Iterable[str]) -> None:
    """From now on, the jobs of these rules or output files take nothing that the store already has."""
    os.environ[FORCED_VARIABLE] = json.dumps(dict.fromkeys(names, time.time_ns()))


def forced_since(*names: str) -> int:
    """When a job with this rule and these outputs was forced, in nanoseconds of the epoch; else 0."""
    forced: dict[str, int] = json.loads(os.environ.get(FORCED_VARIABLE, "{}"))
    return max(forced.get(name, 0) for name in (*names, EVERY_RULE))
