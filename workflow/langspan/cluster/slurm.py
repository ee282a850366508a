"""A site's SLURM settings, and a rule's `resources:` from them and from the job's cost.

rule generate:
    resources:
        **resources(lambda wildcards: costs.generation(study, SHARDS[wildcards.shard])),
"""

import math
import os
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from langspan.cluster.costs import LIGHT, Cost, Throughput
from langspan.data.tables.files import validated
from langspan.errors import InputError, located
from langspan.project import ROOT
from langspan.study.fields import Section
from langspan.study.files import read_config

SITE_FILE = Path("profiles/slurm/site.yaml")
SITE_VARIABLE = "LANGSPAN_SITE"
WRAPPERS = ROOT / "profiles" / "slurm" / "wrappers"  # a folder each, since a site may lack either command
START_MINUTES = 10  # to start Python and load a model from a shared disk
WORD = r"^[A-Za-z0-9_.-]+$"

Resource = int | str | None


class Site(Section):
    """A cluster's settings, explained in `profiles/slurm/site.example.yaml`. None changes a result."""

    partition: str | None = Field(None, pattern=r"^[\w.,-]+$")
    gpu_partition: str | None = Field(None, pattern=r"^[\w.,-]+$")
    account: str | None = Field(None, pattern=WORD)
    gpu_request: Literal["gpus", "gres"] = "gpus"
    gpu_model: str | None = Field("a100", pattern=WORD)
    gpu_constraint: str | None = None
    gpu_qos: str | None = Field(None, pattern=WORD)
    max_minutes: int | None = Field(None, ge=1)
    max_mem_mb: int | None = Field(None, ge=1)
    throughput: Throughput = Throughput()


def load_site() -> Site:
    """The site's settings: from the file in `LANGSPAN_SITE`, else a `SITE_FILE` here or in the checkout."""
    named = os.environ.get(SITE_VARIABLE)
    paths = [Path(named)] if named else [path for path in (SITE_FILE, ROOT / SITE_FILE) if path.exists()]
    if not paths:
        return Site()
    settings = read_config(paths[0])
    with located(paths[0]):
        unknown = [name for name in settings if name not in Site.model_fields]
        if unknown:
            raise InputError(f"{unknown[0]}: unknown. The settings are {', '.join(Site.model_fields)}.")
        return validated(Site, settings)


def placement(site: Site, gpu: bool, gpus: int = 1) -> dict[str, Resource]:
    """Where a job runs. A GPU is asked for in exactly one form, and never by a job that needs none."""
    where: dict[str, Resource] = {"slurm_account": site.account, "slurm_partition": site.partition}
    if gpu:
        where["slurm_partition"] = site.gpu_partition or site.partition
        where |= {"constraint": site.gpu_constraint, "qos": site.gpu_qos} | _gpus(site, gpus)
    return {name: value for name, value in where.items() if value is not None}


def _gpus(site: Site, count: int) -> dict[str, Resource]:
    model = site.gpu_model
    if model and "-" in model:  # the executor plugin takes no hyphen in `gpu_model` or `gres`
        return {"slurm_extra": f"--gpus-per-node={model}:{count}"}
    if site.gpu_request == "gres":
        return {"gres": f"gpu:{model}:{count}" if model else f"gpu:{count}"}
    return {"gpu": count, "gpu_model": model, "nodes": 1}  # else `--gpus` may spread them over nodes


def request(site: Site, cost: Cost, attempt: int) -> dict[str, Resource]:
    """What a job asks SLURM for. A retry adds the first time and half the memory, up to the site's limits."""
    start = START_MINUTES + cost.start_minutes(site.throughput)
    minutes = (start + cost.minutes + cost.model_minutes(site.throughput)) * attempt
    mem_mb = cost.mem_mb * (1 + (attempt - 1) / 2)
    return placement(site, cost.gpu, cost.gpus) | {
        "runtime": math.ceil(min(minutes, site.max_minutes or math.inf)),
        "mem_mb": math.ceil(min(mem_mb, site.max_mem_mb or math.inf)),
    }


def resources(work: Cost | Callable[[Any], Cost] = LIGHT) -> dict[str, Callable[..., Resource]]:
    """A rule's `resources:`. `work` is the job's cost, or a function from its wildcards to it."""
    if callable(work):
        return job_resources(lambda wildcards, files, attempt: work(wildcards))
    return job_resources(lambda wildcards, files, attempt: work, gpu=work.gpu)


def job_resources(
    cost: Callable[[Any, Any, int], Cost], gpu: bool = True
) -> dict[str, Callable[..., Resource]]:
    """As `resources`, from a function of a job's wildcards, its input files and its attempt."""
    site = load_site()

    def resource(name: str) -> Callable[..., Resource]:
        def value(wildcards: Any, attempt: int, input: Any = ()) -> Resource:
            return request(site, cost(wildcards, input, attempt), attempt).get(name)

        return value

    # What the site leaves unset is not named at all, so that `--default-resources` can still set it.
    return {name: resource(name) for name in {**request(site, LIGHT, 1), **placement(site, gpu)}}


def default_resources() -> list[str]:
    """The profile's `default-resources`, for rules that state none. Snakemake evaluates each value.

    SLURM is asked for no disk, and Snakemake's own formula for it prints a Python warning.
    """
    return [f"{name}={value!r}" for name, value in (request(load_site(), LIGHT, 1) | {"disk_mb": 0}).items()]


def status_command() -> str:
    """The command with which the executor plugin follows jobs: `sacct`, or `squeue` without accounting.

    The plugin would wait for ever on a job that is `CANCELLED by 1000` or `PREEMPTED`, so this also puts
    the profile's wrappers of both commands first on `PATH`. They report such a job as `CANCELLED`.
    """
    unwrapped = os.pathsep.join(part for part in os.get_exec_path() if Path(part).parent != WRAPPERS)
    real = {name: path for name in ("sacct", "squeue") if (path := shutil.which(name, path=unwrapped))}
    os.environ.update({f"LANGSPAN_{name.upper()}": path for name, path in real.items()})
    os.environ["PATH"] = os.pathsep.join([*(str(WRAPPERS / name) for name in real), unwrapped])
    sacct = real.get("sacct")
    answers = sacct and subprocess.run([sacct, "--jobs=1"], capture_output=True, check=False).returncode == 0
    return "sacct" if answers else "squeue"
