"""From config files and presets to a checked `Study`, or to one message that names the setting."""

import difflib
import re
from collections.abc import Mapping, Sequence
from typing import Any

import yaml
from pydantic import ValidationError

from langspan.config.complete import complete
from langspan.config.reference import settings
from langspan.config.whole import WholeStudy
from langspan.errors import InputError
from langspan.study.files import preset_path, read_config
from langspan.study.schema import Study

REPLACED_WHOLE = ("models", "runs", "arms")  # merged key by key, a preset's models would leak into the study


def load_study(config: Mapping[str, Any]) -> Study:
    """Check and complete settings. With `preset: NAME` they are changes to that preset."""
    try:
        return complete(WholeStudy.model_validate(with_preset(config)))
    except ValidationError as error:
        faults = sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise InputError(_message(faults[0])) from None


def with_preset(config: Mapping[str, Any]) -> dict[str, Any]:
    own = dict(config)
    base = read_config(preset_path(str(own.pop("preset")))) if "preset" in own else {}
    return _merged(base, own)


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


def _keys_at(place: Sequence[object]) -> list[str]:
    """The keys of the section at this place in a config."""
    paths = [path.split(".") for path, _ in settings()]
    for part in place:
        paths = [rest for first, *rest in paths if rest and first in (str(part), "<name>")]
    return sorted({path[0] for path in paths})


def _message(fault: Mapping[str, Any]) -> str:
    key = ".".join(str(part) for part in fault["loc"] if part != "[key]")
    if fault["type"] == "extra_forbidden":
        siblings = _keys_at(fault["loc"][:-1])
        close = difflib.get_close_matches(str(fault["loc"][-1]), siblings, n=1)
        hint = f"Did you mean `{close[0]}`?" if close else f"The settings here are {', '.join(siblings)}."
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
    nested = {key: value for key, value in overrides.items() if isinstance(value, Mapping | list)}
    return dict(_updated(config, _typed(nested)))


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
