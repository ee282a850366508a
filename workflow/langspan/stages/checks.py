"""Refuses, before any job is queued, a study whose targets cannot be made."""

from collections.abc import Set
from pathlib import Path

from langspan.errors import InputError, located, log
from langspan.models import checkpoints
from langspan.models.engines.vllm.environment import environment_to_build, find_environment
from langspan.scoring.tasks import task_named
from langspan.stages.models import folder_digests
from langspan.study.arms.arm import arm_extents, cautions, check_extents
from langspan.study.schema import Study
from langspan.study.server import VLLM_ENVIRONMENT
from langspan.study.settings import Shard


def check_study(study: Study, targets: Set[str]) -> None:
    """Refuse targets (rules' names or files) that this study cannot make.

    A model that is still to download is checked when it arrives.
    """
    for needed in ("weights", "fit"):
        if needed in study.lacks and targets & {"all", "extended", "representation"}:
            raise InputError(study.lacks[needed])
    task = study.corpora.eval.task
    if "extended" in targets and not task_named(task).needs_gold:
        raise InputError(f"The target `extended` is about accuracy, which the task `{task}` does not have.")
    if "extended" in targets and not study.controls:
        raise InputError(
            f"grid.cells: the controls of `extended` are matched to mean_svd-projection-r{study.rank}-d1 "
            "and mean_svd-projection-r1-d1. Add one of the two."
        )
    for caution in cautions(study) if study.methods and "methods" in targets else ():
        log.warning("%s", caution)
    for name in study.local_models:
        model = study.models[name]
        for folder in folder_digests(study.results, name, model.path, model.adapter):
            if not Path(folder).is_dir():
                log.warning("models.%s: %s is gone. The study goes on with its stored results.", name, folder)
        with located(f"models.{name}"):
            checkpoints.check_at_hand(model.path, model.revision, model.adapter, model.chat_template)
        extents = arm_extents(study, name)
        if extents and (sizes := checkpoints.sizes_at_hand(model.path, model.revision)):
            check_extents(extents, sizes)


def vllm_folder(study: Study, shard: Shard) -> str | None:
    """The setting that says where vLLM is, if this generation job starts it as its engine or a server."""
    if server := study.server_of(shard.model.name, shard.run):
        return server.environment if server.starts_vllm else None
    return VLLM_ENVIRONMENT if (shard.engine or study.compute.engine) == "vllm" else None


def check_vllm(study: Study, shard: Shard, device: str, *, on_node: bool) -> None:
    """Refuse what would stop the vLLM that a job starts. One that is still to install counts as CUDA's."""
    if folder := vllm_folder(study, shard):
        environment = find_environment(folder) or environment_to_build(folder)
        as_server = bool(study.server_of(shard.model.name, shard.run))
        environment.check(device, on_node=on_node, any_release=as_server)
