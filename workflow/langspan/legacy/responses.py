"""The keys of responses that the first two releases stored, from a frozen copy of their job's description."""

import json
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import polars as pl
from pydantic import BaseModel

from langspan.data.generation import Decoding, stream_seed
from langspan.data.prompts import Prompts
from langspan.edit import Edit, load_edits, shift
from langspan.geometry.steering import VECTORS
from langspan.legacy.stamps import SEED, OldStudy, Settings, Untraceable, finished_at, typed
from langspan.stages import keys
from langspan.stages.edits import family_arms
from langspan.stages.inputs import Inputs
from langspan.stages.responses import response_place, sketch
from langspan.storage import read_rows
from langspan.storage.activations import Activations
from langspan.storage.digests import digest
from langspan.storage.output_records import OutputRecord
from langspan.storage.provenance import what_ran
from langspan.study.settings import BandFit, Fit, ModelSetup, ScheduleSettings

LABELS = ["id", "language", "condition"]


class OldJob(BaseModel):
    """A generation job as the second release stamped it. An arm's `edits` are as they enter its key."""

    model: ModelSetup
    decoding: Decoding
    arms: list[tuple[str, Settings]]
    fit: BandFit | None = None
    conditions: list[str]
    languages: list[str]
    problems: list[int]
    examples: int
    words: dict[str, dict[str, str]]
    run: str | None = None
    seed: int


def rows_place(study: OldStudy, path: Path) -> OutputRecord:
    """Where the rows of a file of responses belong in the store."""
    rows = read_rows(path)
    if study.of_first_release(path):
        job = _first_release_job(study, path, rows)
    else:
        job = typed(OldJob, study.settings(path)["settings"])
        if not job.run:  # halving stopped some of the arms
            job.arms = [(name, arm) for name, arm in job.arms if name in rows["condition"]]
    setup = keys.setup_key(job.model, job.decoding, study.inputs)
    asked = {labels: (name, key) for labels, name, key in _asked(job, setup, study.inputs)}
    if set(rows.select(LABELS).rows()) != set(asked):
        raise Untraceable
    sketches = {name: sketch(edits) for name, edits in _edits(study, path, job)}
    ran = json.dumps(what_ran(path)[-1], sort_keys=True)
    ordered = (asked[labels] for labels in rows.select(LABELS).rows())
    return response_place(
        f"responses/{setup}",
        ({"key": key, "sketch": sketches.get(name, []), "ran": ran} for name, key in ordered),
    )


def _asked(job: OldJob, setup: str, inputs: Inputs) -> Iterator[tuple[tuple[str, str, str], str, str]]:
    """Each response's `LABELS`, the name of its arm, and its key."""
    prompts = Prompts.of(inputs.rows("eval"), inputs.rows("examples"), job.words)
    ids = inputs.rows("eval").filter(language=job.languages[0])["id"]
    for (name, arm), language in product(job.arms, job.languages):
        parts = {"system": arm.get("system"), "again": arm.get("again")}
        if edits := arm.get("edits"):
            fit = job.fit if "edit" in edits else arm.get("fit") and typed(Fit, arm["fit"])
            parts |= {"edits": edits, "language": language, "fit": fit and keys.fit_key(fit, inputs)}
        for condition, index in product(job.conditions, job.problems):
            prompt = prompts.prompt(arm.get("condition") or condition, language, index, job.examples)
            stream = None if job.decoding.greedy else stream_seed(job.seed, condition, language, ids[index])
            key = keys.response_key(setup, digest(parts), digest(prompt), stream)
            yield (ids[index], language, condition if job.run else name), name, key


def _edits(study: OldStudy, path: Path, job: OldJob) -> Iterator[tuple[str, dict[int, Edit]]]:
    """Each edited arm's name, and its edits by block."""
    family, language = path.parent.name, job.languages[0]
    cells = {}
    if job.fit and any("edit" in (arm.get("edits") or {}) for _, arm in job.arms):
        cells = family_arms(study.inputs, family, job.fit, language, len(study.energies(family)))
    for name, arm in job.arms:
        if not (own := arm.get("edits")):
            continue
        if "edit" in own:
            yield name, cells[arm.get("source", {}).get("cell", name)]
            continue
        if "vector" in own:
            folder, codes = study.settings(path)["places"]["dumps"], arm["fit"]["languages"]
            dumps = Activations([Path(folder, f"{code}.safetensors") for code in codes])
            fit = VECTORS[own["vector"]].fit
            edits = {block: shift(fit(dumps.layer(block), codes.index(language))) for block in own["blocks"]}
        else:
            edits = dict(load_edits(Path(arm["source"]["file"]).expanduser()))
        yield name, {b: e.scaled(own["strength"]).in_phase(own["phase"] or e.phase) for b, e in edits.items()}


def _first_release_job(study: OldStudy, path: Path, rows: pl.DataFrame) -> OldJob:
    old = study.settings(path)
    shard = old["shard"]
    for name in ("eval", "examples"):
        if not set(old["words"]) <= set(study.input(f"corpora/{name}.parquet", path)["languages"]):
            raise Untraceable
    problems = range(shard["start"], shard["stop"])
    corpus = study.inputs.rows("eval").filter(language=shard["languages"][0])[problems.start : problems.stop]
    if set(corpus.select("id", "answer").rows()) != set(rows.select("id", "gold").rows()):
        raise Untraceable
    model = study.model(shard["model"], path).model_dump()
    model |= {"thinking": shard["thinking"], "server": old.get("server") or None}
    fit, edited = (None, {}) if shard["run"] else _first_release_edits(study, path, rows)
    offered = {"baseline": {}, "baseline-rebatched": {"again": True}} | edited
    arms = [(name, offered[name]) for name in shard["arms"] if name in offered]
    return typed(
        OldJob,
        shard | {"model": model, "arms": arms, "fit": fit, "problems": problems, "words": old["words"]},
    )


def _first_release_edits(study: OldStudy, path: Path, rows: pl.DataFrame) -> tuple[BandFit, Settings]:
    """What the edits behind these responses were fitted from, and the edited arms by name."""
    family = path.parent.name
    # Edited responses that the study's last scores left out are older than the stored schedule.
    scores = study.results / f"scores/{family}/paper.parquet"
    unproven = path not in study.records and not finished_at(path) and scores.is_file()
    if unproven and len(rows.join(read_rows(scores).select(LABELS), on=LABELS, how="anti")):
        raise Untraceable
    schedule, fitted = (
        f"edits/{family}/schedule.parquet",
        f"edits/{family.replace('search', 'grid')}/0.parquet",
    )
    arms = typed(ScheduleSettings, study.input(schedule, path)).arms(SEED)
    study.input(fitted, path)
    if family != "search":
        study.input(fitted, study.results / schedule)
    fit = study.fit(study.results / fitted)
    if list(fit.bands) != study.settings(path)["bands"]:
        raise Untraceable
    return fit, {name: {"edits": dosed.model_dump(exclude_defaults=True)} for name, dosed in arms.items()}
