"""From config files and presets to a checked `Study`, or to one message that names the setting."""

import difflib
import re
from collections.abc import Mapping
from typing import Any

import yaml
from pydantic import ValidationError

from langspan.config.complete import complete
from langspan.config.reference import WholeStudy, settings
from langspan.errors import InputError
from langspan.study.files import preset_path, read_config
from langspan.study.schema import Study

REPLACED_WHOLE = ("models", "runs", "arms")  # merged key by key, a preset's models would leak into the study
_PATHS = [path.split(".") for path, _ in settings()]
_RESTORED = {path[-1] for path in _PATHS} - {"thinking"}  # whose null is a value of its own


def load_study(config: Mapping[str, Any]) -> Study:
    """Check and complete settings. With `preset: NAME` they are changes to that preset."""
    own = dict(config)
    base = read_config(preset_path(str(own.pop("preset")))) if "preset" in own else {}
    try:
        return complete(WholeStudy.model_validate(_merged(base, own)))
    except ValidationError as error:
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        key = ".".join(str(part) for part in fault["loc"] if part != "[key]")
        raise InputError(f"{key}: {_problem(fault)}") from None


def _merged(base: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """`own` over `base`. An empty value restores the default; a new `source` is a new corpus."""
    merged = {} if "source" in own else dict(base)
    for key, value in own.items():
        if value is None and key in _RESTORED:
            merged.pop(key, None)
        elif isinstance(value, Mapping) and key != "extra_body":  # its fields are an API's, nulls too
            keep = isinstance(merged.get(key), Mapping) and key not in REPLACED_WHOLE
            merged[key] = _merged(merged[key] if keep else {}, value)
        else:
            merged[key] = value
    return merged


def _problem(fault: Mapping[str, Any]) -> str:
    if fault["type"] == "extra_forbidden":
        paths, (*place, written) = _PATHS, fault["loc"]
        for part in place:
            paths = [rest for first, *rest in paths if rest and first in (str(part), "<name>")]
        known = sorted({path[0] for path in paths})
        close = difflib.get_close_matches(str(written), known, n=1)
        hint = f"Did you mean `{close[0]}`?" if close else f"The settings here are {', '.join(known)}."
        return f"unknown setting. {hint}"
    if fault["type"] == "missing":
        return "this setting is required."
    if fault["type"] == "string_type" and isinstance(fault["input"], bool):
        return "YAML reads no, yes, on and off as true or false. Put the word in quotes."
    return f"{fault['msg'].removeprefix('Value error, ')} (got {fault['input']!r})."


def typed_overrides(overrides: Mapping[str, Any]) -> dict[str, Any]:
    """The nested values of Snakemake's `--config`, which it leaves as text, read as a file's are."""
    return {key: _typed(value) for key, value in overrides.items() if isinstance(value, Mapping | list)}


def _typed(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_typed(item) for item in value]
    scalar = re.fullmatch(r"(?i)|~|null|true|false|[-+]?[0-9][0-9_]*(\.[0-9]*)?", value)
    return yaml.safe_load(value) if scalar else value
