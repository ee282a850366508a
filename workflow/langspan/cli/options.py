"""The options that name a study."""

from pathlib import Path
from typing import Annotated

import typer

from langspan.errors import InputError
from langspan.study.files import PRESETS, preset_path

Preset = Annotated[str | None, typer.Option(metavar="|".join(PRESETS), help="By default demo.")]
Configfile = Annotated[Path | None, typer.Option(help="Your own study's config.")]


def chosen_config(preset: str | None, configfile: Path | None) -> Path:
    if preset and configfile:
        raise InputError("Give --preset or --configfile. A config can start from one with `preset: NAME`.")
    return configfile or preset_path(preset or "demo")
