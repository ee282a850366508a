"""`langspan plan`."""

from typing import Annotated, Literal

import typer

from langspan.cli import options


def plan(
    target: Annotated[
        Literal["all", "extended", "representation", "conditions", "methods"] | None,
        typer.Argument(help="By default `methods` if the config has any, else `all`."),
    ] = None,
    preset: options.Preset = None,
    configfile: options.Configfile = None,
    device: options.Device = None,
) -> None:
    """Print a target's cost, what is done, and its first prompt. Exits with 1 if a prompt is too long.

    The device `auto` is a GPU if one is here or a cluster is set up.
    """
    from langspan.cluster.plan import CpuThroughput, Plan
    from langspan.cluster.plan.text import describe, describe_inputs
    from langspan.cluster.slurm import load_site
    from langspan.config import load_study, read_config
    from langspan.models.gpus import driver_version
    from langspan.stages.checks import check_study

    study, site = load_study(read_config(options.chosen_config(preset, configfile))), load_site()
    target = target or ("methods" if study.methods else "all" if study.local_models else "conditions")
    check_study(study, {target})
    asked = device or study.compute.device
    on_gpu = bool(site.model_fields_set or driver_version()) if asked == "auto" else asked == "cuda"
    result = Plan(study, site.throughput if on_gpu else CpuThroughput(), target)
    typer.echo(f"{describe(result)}\n\n{describe_inputs(result)}")
    if result.overlong:
        raise typer.Exit(1)
