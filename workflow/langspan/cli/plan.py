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
    device: Annotated[
        Literal["cpu", "cuda"] | None,
        typer.Option(
            help="By default `compute.device`; for `auto`, a GPU if one is here or a cluster is set up."
        ),
    ] = None,
) -> None:
    """Print a target's cost, what is done, and its first prompt. Exits with 1 if a prompt is too long."""
    from langspan.cluster.costs import CpuThroughput
    from langspan.cluster.plan import describe, describe_gain, describe_inputs, make_plan
    from langspan.cluster.slurm import load_site
    from langspan.config import load_study, read_config
    from langspan.models.nvidia import driver_version
    from langspan.stages.checks import check_study

    study, site = load_study(read_config(options.chosen_config(preset, configfile))), load_site()
    target = target or ("methods" if study.methods else "all" if study.local_models else "conditions")
    check_study(study, {target})
    asked = device or study.compute.device
    on_gpu = bool(site.model_fields_set or driver_version()) if asked == "auto" else asked == "cuda"
    result = make_plan(study, site.throughput if on_gpu else CpuThroughput.here(), target)
    gain = [describe_gain(study)] if target == "methods" else []
    typer.echo("\n\n".join([describe(result), *gain, describe_inputs(study, target)]))
    if result.overlong:
        raise typer.Exit(1)
