"""From config files and presets to a checked `Study`, or to one message that names the setting."""

import difflib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from langspan.config.complete import complete
from langspan.config.reference import settings
from langspan.config.whole import WholeStudy
from langspan.errors import InputError
from langspan.project import ROOT
from langspan.storage import PathLike
from langspan.study.schema import Study

PRESETS = {
    "demo": "config.yaml",
    "granite": "granite.yaml",
    "granite-grid": "granite-grid.yaml",
    "remedies": "remedies.yaml",
    "remedies-xquad": "remedies-xquad.yaml",
    "small": "small.yaml",
    "paper": "paper.yaml",
}
REPLACED_WHOLE = ("models", "runs", "arms")  # merged key by key, a preset's models would leak into the study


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
    return ROOT / "config" / PRESETS[name]


def read_config(path: PathLike) -> dict[str, Any]:
    try:
        with Path(path).open("rb") as file:
            content = yaml.load(file, _Loader)
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"The config {path} cannot be read: {error}") from None
    if not isinstance(content, dict):
        raise InputError(f"The config {path} must hold settings, such as `study: mine`.")
    return content


def load_study(config: Mapping[str, Any]) -> Study:
    """Check and complete settings. With `preset: NAME` they are changes to that preset."""
    own = dict(config)
    base = read_config(preset_path(str(own.pop("preset")))) if "preset" in own else {}
    try:
        return complete(WholeStudy.model_validate(_merged(base, own)))
    except ValidationError as error:
        faults = sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise InputError(_message(faults[0])) from None


def _merged(base: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """`own` over `base`. An empty value restores the default; a new `source` is a new corpus."""
    merged = {} if "source" in own else dict(base)
    for key, value in own.items():
        inherited = merged.get(key)
        if value is None and key != "thinking" and _is_setting(key):
            merged.pop(key, None)
        elif isinstance(value, Mapping) and key != "extra_body":  # its fields are an API's, nulls too
            keep = isinstance(inherited, Mapping) and key not in REPLACED_WHOLE
            merged[key] = _merged(merged[key] if keep else {}, value)
        else:
            merged[key] = value
    return merged


def _is_setting(key: object) -> bool:
    return any(key == path.rpartition(".")[2] for path, _ in settings())


def _message(fault: Mapping[str, Any]) -> str:
    key = ".".join(str(part) for part in fault["loc"] if part != "[key]")
    if fault["type"] == "extra_forbidden":
        depth = len(fault["loc"])
        siblings = {
            parts[-1]
            for path, _ in settings()
            if len(parts := path.split(".")) == depth
            and all(
                part in (str(given), "<name>") for part, given in zip(parts[:-1], fault["loc"], strict=False)
            )
        }
        close = difflib.get_close_matches(str(fault["loc"][-1]), siblings, n=1)
        hint = (
            f"Did you mean `{close[0]}`?"
            if close
            else f"The settings here are {', '.join(sorted(siblings))}."
        )
        return f"{key}: unknown setting. {hint}"
    if "cells" in fault["loc"] and fault["type"] == "literal_error":
        key = key.partition(".literal")[0]
        return f"{key}: give `all`, or a list of distinct cells' names (got {fault['input']!r})."
    if fault["type"] == "missing":
        return f"{key}: this setting is required."
    if fault["type"] == "string_type" and isinstance(fault["input"], bool):
        return f"{key}: YAML reads no, yes, on and off as true or false. Put the word in quotes."
    return f"{key}: {fault['msg'].removeprefix('Value error, ')} (got {fault['input']!r})."


def with_overrides(config: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """`config` with the values of Snakemake's `--config` read as a file's are: it leaves nested ones text."""
    result = dict(config)
    for key, value in overrides.items():
        if isinstance(value, Mapping | list):
            result[key] = _updated(config[key], _typed(value))
    return result


def _typed(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_typed(item) for item in value]
    scalar = re.fullmatch(r"(?i)|~|null|true|false|[-+]?[0-9][0-9_]*(\.[0-9]*)?", value)
    return yaml.safe_load(value) if scalar else value


def _updated(old: Any, new: Any) -> Any:
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        return {**old, **{key: _updated(old.get(key), value) for key, value in new.items()}}
    return new
