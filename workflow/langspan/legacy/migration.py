"""Takes over a study of an earlier release, whose outputs have no record of where they belong in the store.

That is worked out from the outputs' stamps and the stored corpora, never from today's config. The first
release had no store and no output records. The second had a digest in each record.
"""

import json
from contextlib import suppress
from pathlib import Path

from langspan.errors import InputError, log
from langspan.legacy.stamps import LABELS, PLACES, SEED, OldStudy, Untraceable, require, typed
from langspan.models import checkpoints
from langspan.stages import keys
from langspan.stages.activations import dump_prompts
from langspan.stages.arms import arm_edits, sketch
from langspan.stages.models import as_stored
from langspan.stages.responses import shard_requests
from langspan.storage import read_rows
from langspan.storage.activations import DumpStore
from langspan.storage.digests import digest
from langspan.storage.models import keep_record, stored_records
from langspan.storage.output_records import OutputRecord, write_record
from langspan.storage.provenance import what_ran
from langspan.storage.responses import response_place
from langspan.storage.store import link
from langspan.study.cells import Cell
from langspan.study.settings import Dosed, EditsSettings, Fitted, ScheduleSettings


def adopt(results: Path) -> None:
    """Write an old study's output records. Call it before any job replaces the outputs' inputs."""
    for path, record in earlier_records(results).items():
        write_record(results, path, record)
        costly = {"responses", "activations"} & set(path.relative_to(results).parts[:2])
        if costly and not {"file", "rows"} & set(record) and path.stat().st_nlink == 1:
            aside = results / "store" / "untraced" / path.relative_to(results)
            log.warning("%s is from earlier settings that cannot be traced. It is kept as %s.", path, aside)
            link(path, aside)
    for path in sorted(results.glob("models/[!.]*.json")):
        model = next(stored_records(results, path.stem))
        with suppress(InputError):  # the folder is gone
            if model["local"] and "files" not in model:
                now = as_stored(results, model | {"revision": checkpoints.folder_digest(model["path"])})
                model = now if now["revision"] == model["revision"] else model
        keep_record(results, path.stem, model)


def earlier_records(results: Path) -> dict[Path, OutputRecord]:
    """Each output's record: its rule and, if it can be traced to its inputs, its place in the store."""
    study = OldStudy(results)
    records = dict(study.records)
    for folder in {place.partition("/")[0] for place in PLACES.values()}:
        for path in (results / folder).rglob("[!.]*.*"):
            if path not in records and (rule := study.first_release_rule(path)):
                tables = results.glob(f"tables/{path.stem}.*") if folder == "statistics" else ()
                records |= {path: {"rule": rule}} | {table: {"rule": "table"} for table in tables}
    places = {"activations": _dump_place, "edits": _edits_place, "responses": _rows_place}
    for path, record in records.items():
        parts = path.relative_to(results).parts
        folder = parts[1] if parts[0] == "methods" else parts[0]
        # The second release noted no digest for a file that it could not trace to its inputs.
        traced = record.get("recipe", path not in study.records)
        if folder in places and traced and record["rule"] != "export_edit":
            with suppress(Untraceable, InputError, FileNotFoundError):
                records[path] = record | places[folder](study, path)
    return records


def _dump_place(study: OldStudy, path: Path) -> OutputRecord:
    settings = study.dump(path)
    model, prompts = keys.model_key(settings.model, study.inputs), dump_prompts(settings, study.inputs)
    if path in study.records:
        require(study.records[path]["recipe"] == digest(digest(model, prompts), []))
    return DumpStore(study.inputs.store, f"activations/{model}").place(prompts[path.stem])


def _edits_place(study: OldStudy, path: Path) -> OutputRecord:
    old, family = study.settings(path), path.parent.name
    if path.stem == "schedule":
        if family != "search":
            study.input(path.with_stem("0"), path)
        matched = study.energies("grid") if family == "controls" else []
        key = keys.schedule_key(typed(ScheduleSettings, old), matched + study.energies(family))
    elif study.of_first_release(path):
        edits = {cell.edit: Fitted.of(cell, SEED) for cell in (Cell(*edit) for edit in old["edits"])}
        share = (int(old["part"]), old["settings"]["parts"])
        key = keys.edits_key(EditsSettings(fit=study.fit(path), edits=edits, share=share), study.inputs)
    else:
        key = keys.edits_key(typed(EditsSettings, old["settings"]), study.inputs)
    return {"file": f"edits/{key}{path.suffix}"}


def _rows_place(study: OldStudy, path: Path) -> OutputRecord:
    rows, inputs = read_rows(path), study.inputs
    shard, labels = study.shard(path, rows), rows.select(LABELS).rows()
    asked = {item.labels[: len(LABELS)]: item for item in shard_requests(shard, inputs)}
    require(set(labels) == set(asked))
    dosed = any(isinstance(arm.edits, Dosed) for arm in shard.arms.values())
    cells = [file.with_suffix(".safetensors") for file in study.energies(shard.family)] if dosed else []
    edits = arm_edits(shard, inputs, cells=cells, dumps=study.settings(path).get("places", {}).get("dumps"))
    sketches = {name: sketch(edits.get(name, {})) for name in shard.arms}
    ran = json.dumps(what_ran(path)[-1], sort_keys=True)
    ordered = (asked[label] for label in labels)
    stored = [{"key": item.key, "sketch": sketches[item.request.arm], "ran": ran} for item in ordered]
    return response_place(f"responses/{keys.setup_key(shard.model, shard.decoding, inputs)}", stored)
