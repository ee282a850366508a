"""What the stamps of the first two releases say: format 1 of 144d27c, and format 2 of 2db2b66."""

import base64
import json
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from langspan.errors import InputError
from langspan.stages.inputs import Inputs
from langspan.storage import read_stamp
from langspan.storage.output_records import read_records
from langspan.storage.store import damaged
from langspan.study.settings import BandFit, DumpSettings, ModelSetup

Settings = dict[str, Any]  # as a stamp has them
Typed = TypeVar("Typed", bound=BaseModel)
SEED = 0  # the first release's random control ignored `capture.seed`
# rule → where the first release put its outputs, from the settings in their stamps
PLACES = {
    "activations": r"activations/{model}/{role}/[a-z]+\.safetensors",
    "edits": r"edits/{family}/{part}\.(safetensors|parquet)",
    "grid_schedule": r"edits/grid/schedule\.parquet",
    "controls_schedule": r"edits/controls/schedule\.parquet",
    "search_schedule": r"edits/search/schedule\.parquet",
    "edited_responses": r"responses/{family}/{shard[name]}\.parquet",
    "prompted_responses": r"responses/{family}/{shard[name]}\.parquet",
    "subspaces": r"subspaces/{model}/{part}\.safetensors",
    "capture": r"capture/{model}/{part}\.parquet",
    "minimum": r"capture/{model}/minima\.parquet",
    "depth_probes": r"probes/{model}/depth{part}\.parquet",
    "designated_probes": r"probes/{model}/designated\.parquet",
    "containment": r"probes/{model}/containment\.parquet",
    "scores": r"scores/{family}/(paper|robust)\.parquet",
    "controls_frame": r"statistics/controls\.parquet",
    "search_frame": r"statistics/search\.parquet",
    "export_edit": r"edits/export/{cell}/{language}\.safetensors",
}


class Untraceable(Exception):
    """A file was not made from the inputs that now lie beside it."""


def typed(kind: type[Typed], settings: Settings) -> Typed:
    """Today's value from a stamp's settings, which have other fields too."""
    return kind.model_validate(settings, extra="ignore")


class OldStudy:
    """A study's stored outputs, and what their stamps say that they were made from."""

    def __init__(self, results: Path) -> None:
        self.results, self.inputs, self.records = results, Inputs(results), read_records(results)
        self._stamp = cache(read_stamp)

    def of_first_release(self, path: Path) -> bool:
        return bool(self._stamp(path)["format"] == 1)

    def settings(self, path: Path) -> Settings:
        settings: Settings = self._stamp(path)["made_by"]["settings"]
        return settings

    def first_release_rule(self, path: Path) -> str | None:
        """The rule by which the first release wrote this file here, or None if it did not."""
        if path.suffix not in (".parquet", ".safetensors") or damaged(path):
            return None
        with suppress(InputError):
            rule: str = self._stamp(path)["made_by"].get("rule")
            if self.of_first_release(path) and rule in PLACES:
                place = PLACES[rule].format(**self.settings(path))
                return rule if re.fullmatch(place, path.relative_to(self.results).as_posix()) else None
        return None

    def input(self, name: str, made_into: Path) -> Settings:
        """The settings of an input, which must be as it was when something was made of it."""
        path = self.results / name
        if made_into not in self.records:  # the second release deleted what was made of other inputs
            used = finished_at(made_into)
            if not self.of_first_release(path) or (used and (finished_at(path) or 0) > used):
                raise Untraceable
        return self.settings(path)

    def model(self, name: str, path: Path) -> ModelSetup:
        """The model that made a file of the first release, which must still be the study's of this name."""
        options = self.settings(path)["options"]
        if list(self._stamp(path)["made_by"]["models"].values()) != [self.inputs.record(name)["revision"]]:
            raise Untraceable
        return ModelSetup(name=name, thinking=options["thinking"], dtype=options["dtype"])

    def dump(self, path: Path) -> DumpSettings:
        old = self.settings(path)
        if not self.of_first_release(path):  # a dump has the stamp of the first job that needed it
            settings = typed(DumpSettings, old["settings"])
            languages = self.inputs.questions(settings.role)
            if path.stem not in settings.keywords or not set(settings.keywords) <= set(languages):
                raise Untraceable
            return settings
        if sorted(self.input(f"corpora/{old['role']}.parquet", path)["languages"]) != sorted(old["words"]):
            raise Untraceable
        words = {code: row["keyword"] if old["role"] == "eval" else "" for code, row in old["words"].items()}
        return DumpSettings(model=self.model(old["model"], path), role=old["role"], keywords=words)

    def energies(self, family: str) -> list[Path]:
        """The files that hold the energies of a family's edits. The search scales an edit of the grid."""
        folder = self.results / "edits" / ("grid" if family == "search" else family)
        settings = self.settings(folder / "0.parquet")["settings"]
        return [folder / f"{n}.parquet" for n in range(settings.get("parts") or settings["share"][1])]

    def fit(self, edits: Path) -> BandFit:
        """What these edits were fitted from. Format 1 gives the model's revision, but not its name."""
        old, models = self.settings(edits), self._stamp(edits)["made_by"]["models"]
        if not self.of_first_release(edits):
            return typed(BandFit, old["settings"]["fit"])
        dumps = self.results.glob(f"activations/*/fit/{old['languages'][0]}.safetensors")
        fitted = [path for path in dumps if self._stamp(path)["made_by"]["models"] == models]
        if len(fitted) > 1:
            shards = filter(self.first_release_rule, self.results.glob("responses/grid/*.parquet"))
            names = {self.settings(shard)["shard"]["model"] for shard in shards}
            fitted = [path for path in fitted if path.parts[-3] in names]
        if len(fitted) != 1:
            raise Untraceable
        self.input(str(fitted[0].relative_to(self.results)), edits)
        dump, shaped = self.dump(fitted[0]), {key: old["settings"][key] for key in ("bands", "shrinkage")}
        if sorted(dump.keywords) != sorted(old["languages"]):
            raise Untraceable
        return BandFit(model=dump.model, languages=tuple(sorted(old["languages"])), **shaped)


def finished_at(path: Path) -> float | None:
    """When the file's job ended, if Snakemake's own records came with the study."""
    record = Path(".snakemake/metadata", base64.urlsafe_b64encode(str(path).encode()).decode())
    return json.loads(record.read_bytes()).get("endtime") if record.is_file() else None
