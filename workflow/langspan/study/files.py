"""Config files and presets, as they are written. It is quick to import, for commands that check nothing."""

from pathlib import Path
from typing import Any

import yaml

from langspan.errors import InputError
from langspan.project import ROOT

PRESETS = ("demo", "granite", "granite-grid", "remedies", "remedies-xquad", "small", "paper")


class _Loader(yaml.SafeLoader):
    """YAML keeps the last of two equal keys in silence. This refuses them."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        keys = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in keys[:index]:
                raise yaml.MarkedYAMLError(problem=f"`{key.value}` is set twice", problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


def preset_path(name: str) -> Path:
    if name not in PRESETS:
        raise InputError(f"Unknown preset {name!r}; choose from {', '.join(PRESETS)}.")
    return ROOT / "config" / ("config.yaml" if name == "demo" else f"{name}.yaml")


def read_config(path: str | Path) -> dict[str, Any]:
    try:
        with Path(path).open("rb") as file:
            content = yaml.load(file, _Loader)
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"The config {path} cannot be read: {error}") from None
    if not isinstance(content, dict):
        raise InputError(f"The config {path} must hold settings, such as `study: mine`.")
    return content
