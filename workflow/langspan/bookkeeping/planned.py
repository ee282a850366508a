"""What a study's jobs will find when they run: their inputs, and how much of their model work is stored."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from langspan.bookkeeping.upkeep import every_record
from langspan.config import Study
from langspan.corpora import corpus_files, load_corpus, load_examples
from langspan.corpora.sources import is_pinned
from langspan.project import PACKAGE
from langspan.stages.activations import dump_prompts, dump_store
from langspan.stages.arms import still_answering
from langspan.stages.inputs import Inputs, forced_since
from langspan.stages.keys import neurons_key
from langspan.stages.models import known_record
from langspan.stages.responses import Asked, shard_requests
from langspan.stages.servers import stored_chat_record
from langspan.storage import read_stamp
from langspan.storage.digests import digest, files_digest
from langspan.storage.responses import ResponseStore, response_folders
from langspan.storage.store import FOLDERS, damaged
from langspan.study.settings import DumpSettings, Fit, Shard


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
            return files_digest(PACKAGE, ["data/**/*.py", "corpora/**/*.py"])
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
        """Whether the study's own file of this corpus was made with today's settings."""
        if not (path := self.results / "corpora" / f"{name}.parquet").is_file() or damaged(path):
            return False
        made = read_stamp(path)["made_by"]["settings"]
        if sorted(made["languages"]) != sorted(self._study.languages):
            return False
        if name == "examples":
            return bool(made["source"] == self._study.corpora.eval.source)
        defaults = {"role": name, "answered": name == "eval", "task": "number", "pair_by": "id"}  # format 1's
        return digest(defaults | made["corpus"]) == digest(self._study.corpus_settings(name))


class StoredWork:
    """What is in the store, or will be once a run has filled it from the outputs.

    Work that needs a download first counts as not done.
    """

    def __init__(self, study: Study) -> None:
        self.results = study.results
        self.inputs = PlannedInputs(study, self.results)

    @cached_property
    def _in_outputs(self) -> set[tuple[str, str]]:
        """What the outputs could give back to the store: (folder, a response's key or a prompt's digest)."""
        found = set()
        for record in every_record(self.results).values():
            found |= {(folder, key) for key, folder in response_folders(record).items()}
            found |= {(record["file"].rpartition("/")[0], prompt) for prompt in record.get("prompts", ())}
        return found

    def dumped(self, settings: DumpSettings) -> float:
        """The share of an activation job's prompts that need no model."""
        if self.results.is_dir():
            with suppress(NotAtHand):
                prompts, store = dump_prompts(settings, self.inputs), dump_store(settings, self.inputs)
                missing = (text for texts in store.missing(prompts).values() for text in texts)
                absent = sum((store.folder, digest(text)) not in self._in_outputs for text in missing)
                return 1 - absent / sum(map(len, prompts.values()))
        return 0

    def has_neurons(self, fit: Fit) -> bool:
        with suppress(NotAtHand):
            key = neurons_key(fit, self.inputs)
            return (self.inputs.store / FOLDERS["edits"] / f"{key}.safetensors").exists()
        return False

    def has_scan(self, arm: str, first_round: Sequence[Shard]) -> bool:
        """Whether this arm's scan needs no model: it has ended once, and its first round is stored.

        The later rounds cannot be checked here, because scores decide what they hold.
        """
        ended = (self.results / "logs" / "method_scan" / f"{arm}.seconds.json").exists()
        return ended and all(all(self.generated(shard)) for shard in first_round)

    def asked(self, shard: Shard) -> list[Asked] | None:
        """A generation job's responses. None until its inputs are downloaded."""
        with suppress(NotAtHand):
            return shard_requests(still_answering(shard, self.inputs), self.inputs)
        return None

    def generated(self, shard: Shard) -> list[bool]:
        """For each of a generation job's responses, whether it is done."""
        if not self.results.is_dir() or (asked := self.asked(shard)) is None:
            return [False]
        keys, stored = [item.key for item in asked], set[str]()
        for folder in {item.folder for item in asked}:
            stored.update(ResponseStore(self.inputs.store / folder).find(keys, ["key"])["key"])
        return [item.key in stored or (item.folder, item.key) in self._in_outputs for item in asked]
