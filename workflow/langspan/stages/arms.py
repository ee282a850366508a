"""A generation job's arms: those that still answer, and the edits and neurons of each."""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from langspan.data.generation import BASELINE, Neurons
from langspan.edit import Edit, edit_from, load_edits, save_edits, shift
from langspan.errors import InputError
from langspan.geometry.neurons import steering_neurons
from langspan.geometry.steering import VECTORS
from langspan.stages.inputs import Inputs
from langspan.storage import Arrays, PathLike, read_rows
from langspan.storage.activations import Activations
from langspan.storage.store import damaged
from langspan.study.cells import band_blocks
from langspan.study.settings import Dosed, Loaded, ModelSetup, Shard, Vector

ArmEdits = dict[str, dict[int, Edit]]  # arm → block → edit. A study's edits are arrays, never functions.
PROBES = 8


def still_answering(shard: Shard, inputs: Inputs) -> Shard:
    """The shard less the arms that halving has stopped or no scan has placed, and with the scans' places."""
    folder, arms = inputs.results / shard.family, {}
    for name, arm in shard.arms.items():
        if not arm.scans:
            arms[name] = arm
        elif _decided(path := folder / "scans" / f"{name}.parquet"):
            arms[name] = arm.placed(*read_rows(path).filter("chosen").select("block", "strength").row(0))
    shard, path = shard.but(arms=arms), folder / "rounds" / f"{shard.round}.json"
    if not shard.round:
        return shard
    return shard.with_arms(json.loads(path.read_bytes()) if _decided(path) else [BASELINE])


def _decided(path: Path) -> bool:
    return path.exists() and not damaged(path)


def arm_edits(shard: Shard, inputs: Inputs, *, cells: Sequence[PathLike] = (), dumps: str = "") -> ArmEdits:
    """The edits in the shard's language.

    `cells` are the files of the edits that its family's schedule scales, and `dumps` is the folder that
    vectors are fitted from.
    """
    language, arms = shard.languages[0], {}

    @cache
    def scheduled() -> ArmEdits:
        assert shard.fit
        bands = band_blocks(inputs.record(shard.fit.model.name)["layers"], shard.fit.bands)
        schedule = inputs.results / "edits" / shard.family / "schedule.parquet"
        return scheduled_arms(schedule, cells, language, bands)

    @cache
    def vector(kind: str, languages: tuple[str, ...], block: int) -> Edit:
        layer = Activations([Path(dumps, f"{code}.safetensors") for code in languages]).layer(block)
        return shift(VECTORS[kind].fit(layer, languages.index(language)))

    for name, arm in shard.arms.items():
        match arm.edits:
            case Dosed():
                arms[name] = scheduled()[arm.cell or name]
                continue
            case Vector() as own if arm.fit:
                edits = {block: vector(own.vector, arm.fit.languages, block) for block in own.blocks}
            case Loaded() as own if arm.file:
                edits = dict(load_edits(Path(arm.file).expanduser()))
            case _:
                continue
        arms[name] = {
            block: edit.scaled(own.strength).in_phase(own.phase or edit.phase)
            for block, edit in edits.items()
        }
    return arms


def scheduled_arms(
    schedule: PathLike, fitted: Sequence[PathLike], language: str, bands: tuple[range, range]
) -> ArmEdits:
    """Each cell's edits at its strengths in `language`. A band of strength 0 is left alone."""
    arrays = Arrays(*fitted)
    stored = cache(lambda name, block: edit_from(arrays, f"{name}/{block}"))
    rows = read_rows(schedule).filter(language=language).select("cell", "edit", "middle", "upper")
    return {
        cell: {
            block: stored(name, block).scaled(strength)
            for band, strength in zip(bands, strengths, strict=True)
            for block in band
            if strength
        }
        for cell, name, *strengths in rows.iter_rows()
    }


def sketch(edits: Mapping[int, Edit]) -> list[float]:
    """What an arm's edits do to random activations, and to zero, as a few numbers.

    A refit that differs by rounding has nearly the same sketch. One by changed code does not.
    """
    total = np.zeros((2, PROBES))
    for block, edit in edits.items():
        given, seen = np.random.RandomState(block).standard_normal((2, PROBES, edit.width))  # a fixed stream
        at_zero = edit(np.zeros_like(given))
        total += np.einsum("kpd,pd->kp", [edit(given) - given - at_zero, at_zero], seen)
    return total.ravel().tolist() if edits else []


def arm_neurons(shard: Shard, name: str, inputs: Inputs) -> Neurons:
    """Those that an arm holds in the shard's language, if it has any."""
    if not ((arm := shard.arms.get(name)) and arm.neurons and arm.fit):
        return ()
    stored, language = Arrays(inputs.results / "methods" / "neurons.safetensors"), shard.languages[0]
    held = steering_neurons(stored["active"], stored["means"], arm.neurons, arm.fit.languages.index(language))
    if not held:
        raise InputError(f"The arm {name} finds no neuron particular to a language in the `fit` corpus.")
    return held


def export_edits(
    edits: Mapping[int, Edit], path: PathLike, model: ModelSetup, inputs: Inputs, made_by: Mapping[str, Any]
) -> None:
    """Save edits with what they were made for: the model, its revision and its template's thinking mode."""
    record = inputs.record(model.name)
    fitted_on = {"model": record["path"], "revision": record["revision"], "thinking": model.thinking}
    save_edits(edits, path, {**made_by, **fitted_on})
