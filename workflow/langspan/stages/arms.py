"""A generation job's arms: those that still answer, and their edits."""

import json
from functools import cache
from pathlib import Path

from langspan.data.generation import BASELINE
from langspan.edit import Edit, load_edits, shift
from langspan.geometry.steering import VECTORS
from langspan.stages.edits import family_arms
from langspan.stages.inputs import Inputs
from langspan.storage import read_rows
from langspan.storage.activations import Activations
from langspan.storage.store import damaged
from langspan.study.settings import Dosed, Loaded, Shard, Vector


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


def arm_edits(shard: Shard, inputs: Inputs, *, parts: int = 0, dumps: str = "") -> dict[str, dict[int, Edit]]:
    """arm → block → edit, in the shard's language. `dumps` is the folder that vectors are fitted from."""
    language = shard.languages[0]
    cells = cache(lambda: family_arms(inputs, shard.family, shard.fit, language, parts) if shard.fit else {})

    @cache
    def vector(kind: str, languages: tuple[str, ...], block: int) -> Edit:
        layer = Activations([Path(dumps, f"{code}.safetensors") for code in languages]).layer(block)
        return shift(VECTORS[kind].fit(layer, languages.index(language)))

    arms = {}
    for name, arm in shard.arms.items():
        match arm.edits:
            case Dosed():
                arms[name] = cells()[arm.cell or name]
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
