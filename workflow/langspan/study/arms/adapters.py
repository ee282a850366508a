"""LoRA adapters, such as a run's checkpoints, which all answer on one loaded model."""

import re
from glob import glob
from pathlib import Path
from typing import Any

from langspan.data.generation import ADAPTER_FILES
from langspan.data.series import in_order
from langspan.storage.digests import files_digest
from langspan.study.arms.kind import Kind, Trial
from langspan.study.fields import setting
from langspan.study.settings import Adapter

_WILDCARD = re.compile(r"[*?]|\[.+?\]")


class Adapters(Kind):
    KEY = "adapters"
    WEIGHTS = EDITS = True

    adapters: str | None = setting(
        None,
        "Folders of LoRA adapters, such as `run/checkpoint-*`. Each is tried. `{model}` is filled in.",
        min_length=1,
    )

    def _folders(self) -> dict[str, str]:
        """Each folder, by the part of its path that the wildcards match."""
        pattern = str(Path(self.for_model(str(self.adapters))).expanduser())
        fixed = _WILDCARD.split(pattern)
        found = sorted(folder for folder in glob(pattern) if Path(folder).is_dir())  # noqa: PTH207
        self.require(found, "adapters", f"no folder matches {pattern}")
        return {folder.removeprefix(fixed[0]).removesuffix(fixed[-1]): folder for folder in found}

    def check(self) -> None:
        adapted = self._study.models[self._arm.model].adapter
        self.require(not adapted, "adapters", f"the model {self._arm.model!r} has an `adapter` already")
        for folder in self._folders().values():
            for file in ADAPTER_FILES:
                self.require(Path(folder, file).is_file(), "adapters", f"{folder} has no {file}")

    def trials(self, name: str) -> list[Trial]:
        named = {f"{name}@{part}" if part else name: folder for part, folder in self._folders().items()}
        return [Trial(own, name, adapter=named[own]) for own in in_order(named)]

    def settings(self, trial: Trial, language: str) -> dict[str, Any]:
        content = files_digest(Path(str(trial.adapter)), ADAPTER_FILES)
        return {"adapter": Adapter(folder=str(trial.adapter), content=content)}

    def words(self) -> str:
        return f"The model has a LoRA adapter, {Path(str(self.adapters)).name}."
