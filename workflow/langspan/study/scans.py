"""The jobs of `blocks: scan`, and an arm's settings at the places that its scan tries."""

from collections.abc import Sequence
from dataclasses import replace

from langspan.config import Study
from langspan.data.generation import BASELINE
from langspan.statistics.scan import Place, first_round, scan_budget
from langspan.study.arms.kind import methods_of
from langspan.study.methods import problem_split, settings_on, whole_shard
from langspan.study.settings import ArmSettings, ShardSettings
from langspan.study.shards import Shard


def scanned_arms(study: Study) -> list[str]:
    return [name for name, arm in methods_of(study).arms.items() if arm.scans]


def scan_shard(study: Study, name: str, blocks: int) -> Shard:
    """For sizing only: a job as large as the scan of this arm can be, in a model of so many blocks."""
    methods = methods_of(study)
    budget = scan_budget(blocks, len(methods.arms[name].strengths), len(problem_split(study).choosing))
    return replace(whole_shard(study, methods.model, [name], budget), name=name)


def scan_settings(study: Study, name: str) -> list[ShardSettings]:
    """For each language, the baseline and this arm on the choosing problems. A scan sees no held-out one."""
    methods, choosing = methods_of(study), problem_split(study).choosing
    shard = whole_shard(study, methods.model, [BASELINE, name], len(choosing))
    return [settings_on(study, replace(shard, languages=[code]), choosing) for code in methods.languages]


def first_settings(study: Study, name: str, blocks: int) -> list[ShardSettings]:
    """For each language, the scan's first round: the only one that follows from the config."""
    first = first_round(blocks, methods_of(study).arms[name].strengths, len(problem_split(study).choosing))
    return [at_places(settings, *first) for settings in scan_settings(study, name)]


def at_places(settings: ShardSettings, places: Sequence[Place], problems: int) -> ShardSettings:
    """A scan's settings as the baseline and an arm for each place, on its first so many problems."""
    (arm,) = (arm for name, arm in settings.arms.items() if name != BASELINE)
    arms = {BASELINE: settings.arms[BASELINE]} | {str(place): placed(arm, *place) for place in places}
    return settings.model_copy(update={"arms": arms, "problems": settings.problems[:problems]})


def placed(arm: ArmSettings, block: int, strength: float) -> ArmSettings:
    """An arm with its vector at this block and strength."""
    assert arm.edits
    vector = arm.edits.model_copy(update={"blocks": (block,), "strength": strength})
    return arm.model_copy(update={"edits": vector})
