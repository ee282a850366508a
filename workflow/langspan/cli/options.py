"""The options that name a study."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from langspan.errors import InputError
from langspan.study.files import PRESETS, preset_path, read_config

Preset = Annotated[str | None, typer.Option(metavar="|".join(PRESETS), help="By default demo.")]
Configfile = Annotated[Path | None, typer.Option(help="Your own study's config.")]
Device = Annotated[Literal["auto", "cpu", "cuda"] | None, typer.Option(help="Replaces compute.device.")]


def chosen_config(preset: str | None, configfile: Path | None) -> Path:
    if preset and configfile:
        raise InputError("Give --preset or --configfile. A config can start from one with `preset: NAME`.")
    return configfile or preset_path(preset or "demo")


def config_arguments(preset: str | None, configfile: Path | None) -> list[str]:
    """The chosen config for Snakemake, which would give a traceback if it cannot be read."""
    if not (preset or configfile):
        return []
    read_config(chosen := chosen_config(preset, configfile))
    return ["--configfile", str(chosen)]
