"""Before Snakemake deletes any output to make it again, the store must hold all that is costly in it."""

import json
import uuid
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from langspan.bookkeeping.records import ever_run, recheck_folder, recorded, unfinished
from langspan.errors import log
from langspan.legacy.history import FORMER_PLACE, any_history
from langspan.legacy.migration import adopt, earlier_records
from langspan.methods.history import read_history
from langspan.stages.responses import Asked
from langspan.storage import read_rows, write_text
from langspan.storage.models import keep_record
from langspan.storage.output_records import (
    OutputRecord,
    noted,
    read_record,
    read_records,
    remove,
    write_record,
)
from langspan.storage.responses import ResponseStore, response_folders, stored_row
from langspan.storage.store import FOLDERS, damaged, link, set_aside


def every_record(results: Path) -> dict[Path, OutputRecord]:
    """The record of each unchanged output, those of earlier releases too. It writes nothing."""
    return read_records(results) if ever_run(results) else earlier_records(results)


def damaged_files(results: Path) -> list[Path]:
    """The files that are not whole, among the store, the records and the workflow's outputs."""
    folders, records = [results / "store" / name for name in (*FOLDERS.values(), "models")], noted(results)
    stored = [path for folder in folders for path in folder.rglob("[!.]*.*")]
    empty = (path for path in records.values() if path.is_file() and not path.stat().st_size)
    emptied = [path for path in empty if not read_record(results, path)]
    return sorted({*emptied, *filter(damaged, [*records, *records.values(), *stored])})


def recheck(results: Path, rules: Iterable[str]) -> None:
    """Have the jobs run again whose results Snakemake would wrongly take to be current."""
    records, broken = noted(results), damaged_files(results)
    reasons = [f"{path} is damaged." for path in broken if path not in records.values()]
    if not recorded(results) and results.is_dir():
        reasons.append(f"Snakemake has no record here of the last run on {results}.")
    if reasons:
        log.warning("%s Every job runs again, and takes what was costly from the store.", " ".join(reasons))
    # Snakemake records a job that failed as done, deletes its output, and keeps the older files below it.
    lost = [path for path in records.values() if not path.exists()] if unfinished(results).exists() else []
    outputs = set() if reasons else {*broken, *lost}
    failed = {json.loads(file.read_bytes())["rule"] for file, path in records.items() if path in outputs}
    folder = recheck_folder(results)
    for path in {*(folder / rule for rule in rules), *folder.glob("[!.]*")}:  # of other configs' rules too
        if reasons or path.name in failed or not path.exists():
            write_text(uuid.uuid4().hex, path)


def copy_outputs_to_store(results: Path) -> None:
    """Set damaged files aside, and put in the store whatever only the outputs have."""
    if not read_history(results) and (history := any_history(results)):
        history.write(results)
        (results / FORMER_PLACE).unlink(missing_ok=True)
    for path in damaged_files(results):
        set_aside(path, results, "damaged", "What it held is made again.")
    remove(results, [output for output in noted(results).values() if not output.exists()])
    if not ever_run(results):
        adopt(results)
    for path, record in read_records(results).items():
        if "rows" in record:
            _store_responses(path, record, results / "store")
        elif "file" in record:
            _store_file(path, record, results / "store" / record["file"])
        elif record["rule"] == "fetch_model" and not (results / "store" / "models" / path.stem).exists():
            keep_record(results, path.stem, json.loads(path.read_bytes()))


def _store_file(path: Path, record: OutputRecord, place: Path) -> None:
    if "prompts" in record and not place.with_suffix(".json").exists():
        write_text(json.dumps(record["prompts"]), place.with_suffix(".json"))
    if not place.exists():
        link(path, place)


def _store_responses(path: Path, record: OutputRecord, root: Path) -> None:
    folders, origins = response_folders(record), {key: record["origins"][n] for key, n in record["rows"]}
    for folder in set(folders.values()):
        store = ResponseStore(root / folder)
        sketches = {key: sketch for key, (sketch, _) in origins.items() if folders[key] == folder}
        if lost := sketches.keys() - store.matching(sketches, ["key", "sketch"]).keys():
            rows = dict(zip((key for key, _ in record["rows"]), read_rows(path).to_dicts(), strict=True))
            store.add([stored_row(key, rows[key], *origins[key]) for key in lost])


def mark_outdated(
    results: Path, wanted: Mapping[Path, Callable[[], list[Asked] | None]], *, only_if_wrong: bool = False
) -> None:
    """Note which files of responses are not today's, so that a reader of their folder leaves them out.

    `wanted` has the files of today's config, and for each a function that gives its responses.
    With `only_if_wrong`, nothing is written unless a file that is marked has become current again.
    """
    records = {path: own for path, own in read_records(results).items() if path.parts[2] == "responses"}

    def current(path: Path) -> bool:
        stored = sorted(key for key, _ in records[path].get("rows", ()))
        asked = wanted[path]() if path in wanted else None
        return asked is not None and sorted(item.key for item in asked) == stored

    if not only_if_wrong or any(current(path) for path, record in records.items() if record.get("outdated")):
        for path, record in records.items():
            if (now := current(path)) == record.get("outdated", False):
                write_record(results, path, record | {"outdated": not now})


def is_current(results: Path, path: Path) -> bool:
    """Whether a file of responses is there, and of the config that ran last."""
    record = read_record(results, path)
    return bool(record) and not record.get("outdated")
