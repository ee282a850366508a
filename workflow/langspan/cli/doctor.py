"""`langspan doctor`."""

from typing import Annotated, Literal

import typer

from langspan.cli import options
from langspan.errors import InputError


def doctor(
    preset: options.Preset = None,
    configfile: options.Configfile = None,
    profile: Annotated[
        Literal["slurm"] | None, typer.Option(help="Run on a GPU node, asked for as site.yaml says.")
    ] = None,
    device: options.Device = None,
) -> None:
    """Start the study's engine, check its edits and its servers, and measure rates. Exits 1 on a fault."""
    from langspan.cluster.doctor import checks, on_a_node
    from langspan.config import load_study, read_config
    from langspan.models.diagnosis import machine

    config = options.chosen_config(preset, configfile)
    study = load_study(read_config(config))
    chosen = device or study.compute.device
    if profile:
        raise typer.Exit(on_a_node(study, config, "cpu" if chosen == "cpu" else "cuda"))
    place, status = None if chosen == "auto" else chosen, 0
    if study.local_models:  # vLLM has a torch of its own, but the dumps run on ours
        typer.echo("\n".join(machine(place)))
    for subject, check in checks(study, place):
        try:
            typer.echo(f"ok: {subject}, {check()}")
        except InputError as error:
            typer.echo(f"FAULT: {subject}, {error}")
            status = 1
    raise typer.Exit(status)
