"""A study's models: each stays at the revision that its stored results are known by."""

from pathlib import Path
from typing import Any

from langspan.models import checkpoints
from langspan.stages.inputs import Work
from langspan.storage.models import Record, recorded_folders, stored_records
from langspan.study.settings import ModelSetup


def opening(model: ModelSetup, work: Work, engine: str | None = None) -> dict[str, Any]:
    """The arguments of `open_backend` and `open_local`, once the model's files are seen to be unchanged.

    An `engine` replaces the study's.
    """
    record = work.inputs.record(model.name)
    if "served" not in record:  # a chat API is checked at each reply
        checkpoints.verify(record)
    options = model.model_dump(include={"thinking", "dtype", "chat_template", "reasoning_marks"})
    compute = {**work.compute, "engine": engine} if engine else work.compute
    return {"record": record, "adapter": record.get("adapter"), **options, **compute}


def folder_digests(results: Path, model: str, path: str, adapter: str | None) -> dict[str, str]:
    """A digest of each of the model's folders. One that is gone keeps the last that the study recorded."""
    own = (r for r in stored_records(results, model) if (r["path"], r.get("adapter")) == (path, adapter))
    return recorded_folders(next(own, {})) | checkpoints.local_digests(path, adapter)


def known_record(
    results: Path, model: str, path: str, revision: str | None, adapter: str | None
) -> Record | None:
    """The model's record, if it takes no download.

    A hub model stays at the commit that was fetched first, and a folder that is gone as it was last seen.
    """
    if all(Path(folder).is_dir() for folder in (path, adapter) if folder):
        return as_stored(results, checkpoints.fetch(path, revision, adapter))
    records = (own for own in stored_records(results, model) if "served" not in own)
    return next((own for own in records if checkpoints.still_holds(own, path, revision, adapter)), None)


def as_stored(results: Path, record: Record) -> Record:
    """A folder's record with its digest under `files`, and the `revision` that its results are stored by.

    The two differ where an earlier release, which digested other files of a folder, made those results.
    """
    if not record["local"]:
        return record
    files, earlier = record["revision"], list(stored_records(results))
    known = {own["files"]: own["revision"] for own in earlier if "files" in own}
    if files not in known and (unclaimed := {own["revision"] for own in earlier} - {*known.values()}):
        before = checkpoints.files_digest(Path(record["path"]), checkpoints.PATTERNS)
        known[files] = before if before in unclaimed else files
    return record | {"revision": known.get(files, files), "files": files}
