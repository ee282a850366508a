"""`langspan plan`."""

from pathlib import Path
from typing import Annotated

import typer

from langspan.errors import InputError


def plan(
    preset: Annotated[str | None, typer.Option(help="demo (the default), small or paper.")] = None,
    configfile: Annotated[Path | None, typer.Option(help="Your own study's config.")] = None,
) -> None:
    """Print what a study will cost, before it runs. Exits with 1 if a prompt does not fit its model."""
    from langspan.cluster import load_site
    from langspan.config import load_study, read_config
    from langspan.planning import describe, make_plan

    if preset and configfile:
        raise InputError(
            "Give --preset or --configfile. A config can start from a preset with `preset: NAME`."
        )
    study = load_study(read_config(configfile) if configfile else {"preset": preset or "demo"})
    result = make_plan(study, load_site().throughput)
    typer.echo(describe(result))
    if result.overlong:
        raise typer.Exit(1)
