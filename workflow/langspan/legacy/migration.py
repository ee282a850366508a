"""Takes over a study of an earlier release, whose recipes do not say where its outputs belong in the store.

That is worked out from the outputs' stamps and the stored corpora, never from today's config. The first
release (144d27c, format 1) had no store and no recipes. The second (2db2b66) had a digest in each recipe.
"""

import base64
import json
import logging
import re
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl

from langspan.data.generation import Decoding
from langspan.errors import InputError
from langspan.models import checkpoints
from langspan.stages import keys
from langspan.stages.activations import dump_place, dump_prompts
from langspan.stages.arms import arm_edits
from langspan.stages.inputs import Inputs
from langspan.stages.models import as_stored
from langspan.stages.responses import arm_sketches, response_place, shard_requests
from langspan.storage import read_rows, read_stamp
from langspan.storage.digests import digest
from langspan.storage.models import keep_record, stored_records
from langspan.storage.provenance import what_ran
from langspan.storage.recipes import Recipe, read_recipes, write_recipe
from langspan.storage.store import damaged, link
from langspan.study.cells import Cell
from langspan.study.settings import (
    BandFit,
    DumpSettings,
    EditsSettings,
    Fitted,
    ModelSetup,
    ScheduleSettings,
    Served,
    ShardSettings,
    shard_settings,
)
from langspan.study.shards import Shard

Settings = dict[str, Any]  # as a stamp has them
log = logging.getLogger(__name__)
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
SEED = 0  # the first release's random control ignored `capture.seed`


class Untraceable(Exception):
    """A file was not made from the inputs that now lie beside it."""


def earlier_recipes(results: Path) -> dict[Path, Recipe]:
    """Each output's recipe: its rule and, if it can be traced to its inputs, its place in the store."""
    return _Study(results).recipes()


def adopt(results: Path) -> None:
    """Write an old study's recipes. Call it before any job replaces the outputs' inputs."""
    for path, recipe in earlier_recipes(results).items():
        write_recipe(results, path, recipe)
        costly = {"responses", "activations"} & set(path.relative_to(results).parts[:2])
        if costly and not {"file", "rows"} & set(recipe) and path.stat().st_nlink == 1:
            aside = results / "store" / "untraced" / path.relative_to(results)
            log.warning("%s is from earlier settings that cannot be traced. It is kept as %s.", path, aside)
            link(path, aside)
    for path in sorted(results.glob("models/[!.]*.json")):
        record = next(stored_records(results, path.stem))
        with suppress(InputError):  # the folder is gone
            if record["local"] and "files" not in record:
                now = as_stored(results, record | {"revision": checkpoints.folder_digest(record["path"])})
                record = now if now["revision"] == record["revision"] else record
        keep_record(results, path.stem, record)


class _Study:
    """The stored outputs, and the settings that today's rules would have had for the same jobs."""

    def __init__(self, results: Path) -> None:
        self.results, self.stored, self.ledger = results, Inputs(results), read_recipes(results)
        self.stamp = cache(read_stamp)

    def recipes(self) -> dict[Path, Recipe]:
        recipes = dict(self.ledger)
        for folder in {place.partition("/")[0] for place in PLACES.values()}:
            for path in (self.results / folder).rglob("[!.]*.*"):
                if path not in recipes and (rule := self._first_release_rule(path)):
                    tables = self.results.glob(f"tables/{path.stem}.*") if folder == "statistics" else ()
                    recipes |= {path: {"rule": rule}} | {table: {"rule": "table"} for table in tables}
        places = {"activations": self._dump_place, "edits": self._edits_place, "responses": self._rows_place}
        for path, recipe in recipes.items():
            parts = path.relative_to(self.results).parts
            folder = parts[1] if parts[0] == "methods" else parts[0]
            # The second release noted no digest for a file that it could not trace to its inputs.
            traced = recipe.get("recipe", path not in self.ledger)
            if folder in places and traced and recipe["rule"] != "export_edit":
                with suppress(Untraceable, InputError, FileNotFoundError):
                    recipes[path] = recipe | places[folder](path)
        return recipes

    def _first_release_rule(self, path: Path) -> str | None:
        """The rule by which the first release wrote this file here, or None if it did not."""
        if path.suffix not in (".parquet", ".safetensors") or damaged(path):
            return None
        with suppress(InputError):
            made = self.stamp(path)["made_by"]
            if self.stamp(path)["format"] == 1 and made.get("rule") in PLACES:
                place = PLACES[made["rule"]].format(**made["settings"])
                return (
                    made["rule"] if re.fullmatch(place, path.relative_to(self.results).as_posix()) else None
                )
        return None

    def _told(self, path: Path) -> Settings:
        settings: Settings = self.stamp(path)["made_by"]["settings"]
        return settings

    def _input(self, name: str, made_into: Path) -> Settings:
        """The settings of an input, which must be as it was when something was made of it."""
        path = self.results / name
        if made_into not in self.ledger:  # the second release deleted what was made of other inputs
            used = _finished_at(made_into)
            if self.stamp(path)["format"] != 1 or (used and (_finished_at(path) or 0) > used):
                raise Untraceable
        return self._told(path)

    def _dump_place(self, path: Path) -> Recipe:
        settings = self._dump(path)
        model, prompts = keys.model_key(settings.model, self.stored), dump_prompts(settings, self.stored)
        if path in self.ledger and self.ledger[path]["recipe"] != digest(digest(model, prompts), []):
            raise Untraceable
        return dump_place(f"activations/{model}", prompts[path.stem])

    def _dump(self, path: Path) -> DumpSettings:
        old = self._told(path)
        if self.stamp(path)["format"] > 1:  # a dump has the stamp of the first job that needed it
            settings = DumpSettings.taken_from(old["settings"])
            languages = self.stored.questions(settings.role)
            if path.stem not in settings.keywords or not set(settings.keywords) <= set(languages):
                raise Untraceable
            return settings
        if sorted(self._input(f"corpora/{old['role']}.parquet", path)["languages"]) != sorted(old["words"]):
            raise Untraceable
        words = {code: row["keyword"] if old["role"] == "eval" else "" for code, row in old["words"].items()}
        return DumpSettings(model=self._model(old["model"], path), role=old["role"], keywords=words)

    def _model(self, name: str, path: Path) -> ModelSetup:
        options = self._told(path)["options"]
        if list(self.stamp(path)["made_by"]["models"].values()) != [self.stored.record(name)["revision"]]:
            raise Untraceable
        return ModelSetup(name=name, thinking=options["thinking"], dtype=options["dtype"])

    def _edits_place(self, path: Path) -> Recipe:
        old, family = self._told(path), path.parent.name
        if path.stem == "schedule":
            fitted = self.results / "edits" / ("grid" if family == "search" else family)
            if family != "search":
                self._input(f"edits/{family}/0.parquet", path)
            matched = self._parts(self.results / "edits" / "grid") if family == "controls" else []
            key = keys.schedule_key(
                ScheduleSettings.taken_from(self._told(path)), matched + self._parts(fitted)
            )
        elif self.stamp(path)["format"] > 1:
            key = keys.edits_key(EditsSettings.taken_from(old["settings"]), self.stored)
        else:
            edits = {cell.edit: Fitted.of(cell, SEED) for cell in (Cell(*edit) for edit in old["edits"])}
            share = (int(old["part"]), old["settings"]["parts"])
            key = keys.edits_key(EditsSettings(fit=self._fit(path), edits=edits, share=share), self.stored)
        return {"file": f"edits/{key}{path.suffix}"}

    def _parts(self, folder: Path) -> list[Path]:
        """The files in this folder of edits that hold their energies."""
        settings = self._told(folder / "0.parquet")["settings"]
        return [folder / f"{n}.parquet" for n in range(settings.get("parts") or settings["share"][1])]

    def _fit(self, edits: Path) -> BandFit:
        """What these edits were fitted from. Format 1 gives the model's revision, but not its name."""
        old, models = self._told(edits), self.stamp(edits)["made_by"]["models"]
        if self.stamp(edits)["format"] > 1:
            return BandFit.taken_from(old["settings"]["fit"])
        dumps = self.results.glob(f"activations/*/fit/{old['languages'][0]}.safetensors")
        fitted = [path for path in dumps if self.stamp(path)["made_by"]["models"] == models]
        if len(fitted) > 1:
            shards = filter(self._first_release_rule, self.results.glob("responses/grid/*.parquet"))
            names = {self._told(shard)["shard"]["model"] for shard in shards}
            fitted = [path for path in fitted if path.parts[-3] in names]
        if len(fitted) != 1:
            raise Untraceable
        self._input(str(fitted[0].relative_to(self.results)), edits)
        dump, shaped = self._dump(fitted[0]), {key: old["settings"][key] for key in ("bands", "shrinkage")}
        if sorted(dump.keywords) != sorted(old["languages"]):
            raise Untraceable
        return BandFit(model=dump.model, languages=tuple(sorted(old["languages"])), **shaped)

    def _rows_place(self, path: Path) -> Recipe:
        rows, old, family = read_rows(path), self._told(path), path.parent.name
        if self.stamp(path)["format"] == 1:
            settings = self._first_release_shard(path, rows)
        else:
            arms = {name: arm | arm.get("source", {}) for name, arm in old["settings"]["arms"]}
            settings = ShardSettings.taken_from(old["settings"] | {"arms": arms})
            settings = settings if settings.run else settings.with_arms(rows["condition"].to_list())
        places = old.get("places", {})
        if settings.fit and not places:
            places["parts"] = len(self._parts(self.results / "edits" / family.replace("search", "grid")))
        sketches = arm_sketches(settings, arm_edits(settings, self.stored, family, **places))
        asked = {item.labels[:3]: item for item in shard_requests(settings, self.stored)}
        labels = rows.select("id", "language", "condition").rows()
        if set(labels) != set(asked):
            raise Untraceable
        ran = json.dumps(what_ran(path)[-1], sort_keys=True)
        items = (asked[label] for label in labels)
        return response_place(
            f"responses/{keys.setup_key(settings.model, settings.decoding, self.stored)}",
            ({"key": item.key, "sketch": sketches[item.request.arm], "ran": ran} for item in items),
        )

    def _first_release_shard(self, path: Path, rows: pl.DataFrame) -> ShardSettings:
        old = self._told(path)
        shard = replace(Shard(**old["shard"]), decoding=Decoding(**old["shard"]["decoding"]))
        for name in ("eval", "examples"):
            if not set(old["words"]) <= set(self._input(f"corpora/{name}.parquet", path)["languages"]):
                raise Untraceable
        problems = self.stored.rows("eval").filter(language=shard.languages[0])[shard.start : shard.stop]
        if set(problems.select("id", "answer").rows()) != set(rows.select("id", "gold").rows()):
            raise Untraceable
        model = self._model(shard.model, path)
        if shard.run:
            server = Served.taken_from(old["server"]) if old.get("server") else None
            return shard_settings(shard, model, old["words"], server=server)
        # Edited responses that the study's last scores left out are older than the stored schedule.
        scores, labels = (
            self.results / f"scores/{shard.family}/paper.parquet",
            ["id", "language", "condition"],
        )
        unproven = path not in self.ledger and not _finished_at(path) and scores.is_file()
        if unproven and len(rows.join(read_rows(scores).select(labels), on=labels, how="anti")):
            raise Untraceable
        schedule, fitted = f"edits/{shard.family}/schedule.parquet", shard.family.replace("search", "grid")
        self._input(schedule, path)
        self._input(f"edits/{fitted}/0.parquet", path)
        if shard.family != "search":
            self._input(f"edits/{fitted}/0.parquet", self.results / schedule)
        edits = ScheduleSettings.taken_from(self._told(self.results / schedule)).arms(SEED)
        fit = self._fit(self.results / "edits" / fitted / "0.parquet")
        if list(fit.bands) != old["bands"]:
            raise Untraceable
        return shard_settings(shard, model, old["words"], edits=edits, fit=fit)


def _finished_at(path: Path) -> float | None:
    """When the file's job ended, if Snakemake's own records came with the study."""
    record = Path(".snakemake/metadata", base64.urlsafe_b64encode(str(path).encode()).decode())
    return json.loads(record.read_bytes()).get("endtime") if record.is_file() else None
