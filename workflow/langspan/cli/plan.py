"""`langspan plan`."""

import typer

from langspan.cli import options


def plan(
    preset: options.Preset = None,
    configfile: options.Configfile = None,
) -> None:
    """Print a study's cost, what is done, and its first prompt. Exits with 1 if a prompt is too long."""
    from langspan.cluster.plan import describe, describe_inputs, make_plan
    from langspan.cluster.slurm import load_site
    from langspan.config import load_study, read_config
    from langspan.stages.checks import check_study

    study = load_study(read_config(options.chosen_config(preset, configfile)))
    check_study(study, {"methods"} if study.methods else {"all"} if study.local_models else {"conditions"})
    result = make_plan(study, load_site().throughput)
    typer.echo(f"{describe(result)}\n\n{describe_inputs(study)}")
    if result.overlong:
        raise typer.Exit(1)
