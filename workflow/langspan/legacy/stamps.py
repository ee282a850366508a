"""What the stamps of the first two releases say: format 1 of 144d27c, and format 2 of 2db2b66."""

import base64
import json
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import polars as pl
from pydantic import BaseModel

from langspan.errors import InputError
from langspan.stages.inputs import Inputs
from langspan.storage import read_rows, read_stamp
from langspan.storage.output_records import read_records
from langspan.storage.store import damaged
from langspan.study.settings import BandFit, DumpSettings, ModelSetup, ScheduleSettings, Shard

Settings = dict[str, Any]  # as a stamp has them
Typed = TypeVar("Typed", bound=BaseModel)
LABELS = ["id", "language", "condition"]  # of a response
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


def require(holds: bool) -> None:
    if not holds:
        raise Untraceable


def typed(kind: type[Typed], settings: Settings) -> Typed:
    """Today's value from a stamp's settings, which have other fields too."""
    return kind.model_validate(settings, extra="ignore")


class OldStudy:
    """A study's stored outputs, and what their stamps say that they were made from."""

    def __init__(self, results: Path) -> None:
        self.results, self.inputs, self.records = results, Inputs(results), read_records(results)
        self._stamp = cache(read_stamp)

    def of_first_release(self, path: Path) -> bool:
        return self._stamp(path)["format"] == 1

    def settings(self, path: Path) -> Settings:
        return self._stamp(path)["made_by"]["settings"]

    def _models(self, path: Path) -> dict[str, str]:
        return self._stamp(path)["made_by"]["models"]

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

    def input(self, path: Path, made_into: Path) -> Settings:
        """The settings of an input, which must be as it was when something was made of it."""
        if made_into not in self.records:  # the second release deleted what was made of other inputs
            used = finished_at(made_into)
            require(self.of_first_release(path) and (not used or (finished_at(path) or 0) <= used))
        return self.settings(path)

    def _languages(self, corpus: str, made_into: Path) -> set[str]:
        return set(self.input(self.results / "corpora" / f"{corpus}.parquet", made_into)["languages"])

    def model(self, name: str, path: Path) -> ModelSetup:
        """The model that made a file of the first release, which must still be the study's of this name."""
        options = self.settings(path)["options"]
        require(list(self._models(path).values()) == [self.inputs.record(name)["revision"]])
        return ModelSetup(name=name, thinking=options["thinking"], dtype=options["dtype"])

    def dump(self, path: Path) -> DumpSettings:
        old = self.settings(path)
        if not self.of_first_release(path):  # a dump has the stamp of the first job that needed it
            settings = typed(DumpSettings, old["settings"])
            require({path.stem} <= settings.keywords.keys() <= self.inputs.questions(settings.role).keys())
            return settings
        require(self._languages(old["role"], path) == set(old["words"]))
        words = {code: row["keyword"] if old["role"] == "eval" else "" for code, row in old["words"].items()}
        return DumpSettings(model=self.model(old["model"], path), role=old["role"], keywords=words)

    def energies(self, family: str) -> list[Path]:
        """The files that hold the energies of a family's edits. The search scales an edit of the grid."""
        folder = self.results / "edits" / ("grid" if family == "search" else family)
        settings = self.settings(folder / "0.parquet")["settings"]
        return [folder / f"{n}.parquet" for n in range(settings.get("parts") or settings["share"][1])]

    def fit(self, edits: Path) -> BandFit:
        """What these edits were fitted from. Format 1 gives the model's revision, but not its name."""
        old = self.settings(edits)
        if not self.of_first_release(edits):
            return typed(BandFit, old["settings"]["fit"])
        dumps = self.results.glob(f"activations/*/fit/{old['languages'][0]}.safetensors")
        fitted = [path for path in dumps if self._models(path) == self._models(edits)]
        if len(fitted) > 1:
            shards = filter(self.first_release_rule, self.results.glob("responses/grid/[!.]*.parquet"))
            names = {self.settings(shard)["shard"]["model"] for shard in shards}
            fitted = [path for path in fitted if path.parts[-3] in names]
        require(len(fitted) == 1)
        self.input(fitted[0], edits)
        dump, shaped = self.dump(fitted[0]), {key: old["settings"][key] for key in ("bands", "shrinkage")}
        require(set(dump.keywords) == set(old["languages"]))
        return BandFit(model=dump.model, languages=tuple(sorted(old["languages"])), **shaped)

    def shard(self, path: Path, rows: pl.DataFrame) -> Shard:
        """The job that wrote these responses, less the arms that halving had stopped."""
        job = self._first_job(path, rows) if self.of_first_release(path) else self.settings(path)["settings"]
        arms = {name: arm | arm.get("source", {}) for name, arm in job["arms"]}
        shard = typed(Shard, job | {"family": path.parent.name, "name": path.stem, "arms": arms})
        return shard if shard.run else shard.with_arms(rows["condition"].unique().to_list())

    def _first_job(self, path: Path, rows: pl.DataFrame) -> Settings:
        """A generation job of the first release, as the second would have stamped it."""
        old = self.settings(path)
        job, problems = old["shard"], range(old["shard"]["start"], old["shard"]["stop"])
        require(set(old["words"]) <= self._languages("eval", path) & self._languages("examples", path))
        corpus = self.inputs.rows("eval").filter(language=job["languages"][0])[problems.start : problems.stop]
        require(set(corpus.select("id", "answer").rows()) == set(rows.select("id", "gold").rows()))
        model = self.model(job["model"], path).model_dump()
        model |= {"thinking": job["thinking"], "server": old.get("server") or None}
        fit, edited = (None, {}) if job["run"] else self._first_edits(path, rows)
        offered = {"baseline": {}, "baseline-rebatched": {"again": True}} | edited
        arms = [(name, offered[name]) for name in job["arms"] if name in offered]
        return job | {"model": model, "arms": arms, "fit": fit, "problems": problems, "words": old["words"]}

    def _first_edits(self, path: Path, rows: pl.DataFrame) -> tuple[BandFit, Settings]:
        """What the edits behind these responses were fitted from, and the edited arms by name."""
        family = path.parent.name
        # Edited responses that the study's last scores left out are older than the stored schedule.
        scores = self.results / f"scores/{family}/paper.parquet"
        if path not in self.records and not finished_at(path) and scores.is_file():
            require(rows.join(read_rows(scores).select(LABELS), on=LABELS, how="anti").is_empty())
        schedule, fitted = self.results / f"edits/{family}/schedule.parquet", self.energies(family)[0]
        arms = typed(ScheduleSettings, self.input(schedule, path)).arms(SEED)
        self.input(fitted, path)
        if family != "search":
            self.input(fitted, schedule)
        fit = self.fit(fitted)
        require(list(fit.bands) == self.settings(path)["bands"])
        return fit, {name: {"edits": dosed} for name, dosed in arms.items()}


def finished_at(path: Path) -> float | None:
    """When the file's job ended, if Snakemake's own records came with the study."""
    record = Path(".snakemake/metadata", base64.urlsafe_b64encode(str(path).encode()).decode())
    return json.loads(record.read_bytes()).get("endtime") if record.is_file() else None
