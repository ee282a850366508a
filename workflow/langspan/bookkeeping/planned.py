"""A study's inputs as they will be once its first rules have run, read ahead from their sources."""

from pathlib import Path
from typing import Any

import polars as pl

from langspan.bookkeeping.code import library_digest
from langspan.config import Study
from langspan.corpora import corpus_files, load_corpus, load_examples
from langspan.corpora.sources import is_pinned
from langspan.stages.inputs import Inputs
from langspan.stages.models import known_record
from langspan.stages.servers import stored_chat_record
from langspan.stages.work import forced_since
from langspan.storage import read_stamp
from langspan.storage.digests import digest
from langspan.storage.store import damaged


class NotAtHand(Exception):
    """An input is known only after a download."""


def checkpoint_settings(study: Study, model: str) -> dict[str, Any]:
    """The arguments of `checkpoints.fetch`."""
    return study.models[model].model_dump(include={"path", "revision", "adapter"})


class PlannedInputs(Inputs):
    """Reads the config's corpora and models from what is on this machine. It uses no network."""

    def __init__(self, study: Study, results: Path) -> None:
        super().__init__(results)
        self._study = study

    def content(self, name: str) -> str:
        """A digest of a corpus. A pinned one may not be here yet, and can change only with the code."""
        if is_pinned(self._source(name)):
            return library_digest("data/**/*.py", "corpora/**/*.py")
        return digest(self.rows(name).write_json())

    def _source(self, name: str) -> str:
        return (self._study.corpora.fit if name == "fit" else self._study.corpora.eval).source

    def _record(self, model: str) -> dict[str, Any]:
        if server := self._study.models[model].server:
            record = stored_chat_record(self.results, model, server)
        else:
            record = known_record(self.results, model, **checkpoint_settings(self._study, model))
        refetched = forced_since("fetch_model", str(self.results / "models" / f"{model}.json"))
        if record is None or (refetched and not record["local"]):
            raise NotAtHand(model)
        return record

    def _rows(self, name: str) -> pl.DataFrame:
        study, source = self._study, self._source(name)
        if is_pinned(source) and self._stored_alike(name):  # its files may be gone, and are slow to read
            return super()._rows(name)
        problems, examples = corpus_files(source, study.languages)
        if is_pinned(source) and not all(file.exists() for file in problems + examples):
            raise NotAtHand(source)
        if name == "examples":
            return load_examples(source, study.languages)
        return load_corpus(languages=study.languages, **study.corpus_settings(name))

    def _stored_alike(self, name: str) -> bool:
        if not (path := self.results / "corpora" / f"{name}.parquet").is_file() or damaged(path):
            return False
        made = read_stamp(path)["made_by"]["settings"]
        if sorted(made["languages"]) != sorted(self._study.languages):
            return False
        if name == "examples":
            return bool(made["source"] == self._study.corpora.eval.source)
        defaults = {"role": name, "answered": name == "eval", "task": "number", "pair_by": "id"}  # format 1's
        return digest(defaults | made["corpus"]) == digest(self._study.corpus_settings(name))
