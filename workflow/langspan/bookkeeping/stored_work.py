"""How much of a study's model work is in its store, or will be once a run has filled it from the outputs."""

from collections.abc import Sequence
from functools import cached_property

from langspan.bookkeeping.planned import NotAtHand, PlannedInputs
from langspan.bookkeeping.upkeep import every_record
from langspan.stages.activations import dump_folder, dump_prompts
from langspan.stages.arms import still_answering
from langspan.stages.keys import neurons_key
from langspan.stages.responses import Asked, response_folders, shard_requests
from langspan.storage.digests import digest
from langspan.storage.dumps import DumpStore
from langspan.storage.responses import ResponseStore
from langspan.storage.store import FOLDERS
from langspan.study.schema import Study
from langspan.study.settings import DumpSettings, Fit, Shard


class StoredWork:
    """How far one study's jobs have come. Work that needs a download first counts as not done."""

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
        if not self.results.is_dir():
            return 0
        try:
            prompts, folder = dump_prompts(settings, self.inputs), dump_folder(settings, self.inputs)
        except NotAtHand:
            return 0
        missing = DumpStore(self.results / "store" / folder).missing(prompts).values()
        absent = sum((folder, digest(text)) not in self._in_outputs for texts in missing for text in texts)
        return 1 - absent / sum(map(len, prompts.values()))

    def has_neurons(self, fit: Fit) -> bool:
        try:
            key = neurons_key(fit, self.inputs)
        except NotAtHand:
            return False
        return (self.results / "store" / FOLDERS["edits"] / f"{key}.safetensors").exists()

    def has_scan(self, arm: str, first_round: Sequence[Shard]) -> bool:
        """Whether this arm's scan needs no model: it has ended once, and its first round is stored.

        The later rounds cannot be checked here, because scores decide what they hold.
        """
        ended = (self.results / "logs" / "method_scan" / f"{arm}.seconds.json").exists()
        return ended and all(all(self.generated(settings)) for settings in first_round)

    def _asked(self, settings: Shard) -> list[Asked] | None:
        try:
            return shard_requests(still_answering(settings, self.inputs), self.inputs)
        except NotAtHand:
            return None

    def keys(self, settings: Shard) -> list[str] | None:
        """The store's keys of a generation job's responses. None until its inputs are downloaded."""
        asked = self._asked(settings)
        return None if asked is None else [item.key for item in asked]

    def generated(self, settings: Shard) -> list[bool]:
        """For each of a generation job's responses, whether it is done."""
        if not self.results.is_dir() or (asked := self._asked(settings)) is None:
            return [False]
        keys, stored = [item.key for item in asked], set[str]()
        for folder in {item.folder for item in asked}:
            stored.update(ResponseStore(self.results / "store" / folder).find(keys, ["key"])["key"])
        return [item.key in stored or (item.folder, item.key) in self._in_outputs for item in asked]
