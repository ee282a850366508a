"""The commands as functions."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, get_args

import polars as pl

from langspan.api.frames import AnyOptions, as_table
from langspan.api.given import listed
from langspan.api.loading import load, noting, read_given
from langspan.api.options import CompareOptions
from langspan.api.result import Report
from langspan.data.tables.files import validated
from langspan.errors import InputError, LangspanWarning, SettingError
from langspan.readers.agreement import agreement
from langspan.readers.options import Options
from langspan.scoring.notes import doubts

_OF_SCORING = ("rule", "reader", "reader_model", "reader_key_variable", "readings", "workers")


def read(*responses: Any, **keywords: Any) -> pl.DataFrame:
    """Read tables, other tools' logs and folders of either: a row for each response, checked and unscored.

    Each of `responses` is a path, a data frame, a Dataset or a list of dicts. A keyword is an option of
    `langspan score` that says how to read, such as `id_column`. Any other names a condition:
    `read(base="a.csv", tuned=frame)`. Without `task`, golds that are no numbers decide it, with a warning.
    """
    names = {field.name for field in fields(Options)} - {"baseline"}
    if later := [name for name in keywords if name in _OF_SCORING]:
        raise InputError(f"`read` scores nothing: give `{later[0]}` to `score_table`, `compare` or `report`.")
    options = _options(Options, {name: value for name, value in keywords.items() if name in names})
    conditions = {name: value for name, value in keywords.items() if name not in names}
    for name, value in conditions.items():
        if isinstance(value, str | int) and not Path(str(value)).expanduser().exists():
            raise InputError(f"{name}={value!r}: there is no such option, and no such file.")
    given = [part for each in (*responses, conditions) for part in listed(each)]
    tried = {options.default_task}
    while True:
        try:
            with noting() as notes:
                groups, options = read_given(given, options, own_columns=True)
            break
        except SettingError as error:
            if error.setting != "task" or "task" in keywords or error.value in (*tried, "none", ""):
                raise
            tried.add(error.value)
            options = replace(options, task=error.value)
    if len(tried) > 1:
        notes.append(f"Reading the golds as those of the task {options.task}. `task` names another.")
    _warn(notes)
    return as_table(groups, options)


def score_table(responses: Any, **keywords: Any) -> pl.DataFrame:
    """Score responses, as `langspan score` does: their rows, with each response's scores beside it.

    `responses` is what `read` returns or takes; a dict of those names their conditions. The keywords are the
    command's options, such as `task="choice"`.
    """
    loaded = load(listed(responses), _options(Options, keywords), own_columns=True)
    groups, notes = [], [*loaded.notes, *loaded.scoring_notes()]
    for group in loaded.groups:
        rows = group.scores
        if column := loaded.options.check_column or ("check" if "check" in rows else None):
            rows = agreement(rows, group.task, column).rows
        if lines := doubts(rows):
            notes.append(group.about("\n".join(lines)))
        groups.append(group.with_scores(rows.with_columns(rule=pl.lit(loaded.rule))))
    _warn(notes)
    return as_table(groups, loaded.options)


def report(responses: Any, baseline: str, **keywords: Any) -> Report:
    """Compare every condition with `baseline`, as `langspan compare` does: tables, verdicts, figures, page.

    `responses` is as for `score_table`, and what is not scored yet is scored. A table with `id`,
    `language`, `condition`, `correct` and `faithful` is taken as scores. The keywords are the command's
    options, but `gain` is a proportion, as all values are, and the result's `save` methods write the outputs.
    """
    result = Report(listed(responses), _options(CompareOptions, keywords | {"baseline": str(baseline)}))
    _warn(result.notes)
    return result


def compare(scores: Any, baseline: str, **keywords: Any) -> pl.DataFrame:
    """The table of `report`: a row for each condition and metric, the baseline's first, in proportions.

    It takes what `report` takes, so `scores` may be responses. `shown` says whether a change is claimed,
    after allowing for all conditions.
    """
    result = Report(listed(scores), _options(CompareOptions, keywords | {"baseline": str(baseline)}))
    _warn(result.notes)
    return result.table


def _options(kind: type[AnyOptions], keywords: Mapping[str, Any]) -> AnyOptions:
    """The keywords, checked as a command's options are. A repeated one is a list, a dict or one value."""
    known, values = {field.name: field for field in fields(kind)}, {}
    for name, value in keywords.items():
        if name not in known:
            raise InputError(f"There is no option `{name}`. They are {', '.join(known)}.")
        if isinstance(value, Mapping):
            value = [f"{key}={text}" for key, text in value.items()]
        if list[str] in get_args(known[name].type):
            value = [str(value)] if isinstance(value, str | Path) else value
        elif name.endswith(("_column", "_range")) and isinstance(value, list | tuple):
            value = ",".join(map(str, value))
        values[name] = value
    options: AnyOptions = validated(kind, values)
    for name in values:
        value, bounds = getattr(options, name), known[name].metadata
        if "min" in bounds and value is not None and not bounds["min"] <= value <= bounds.get("max", value):
            raise InputError(f"`{name}` cannot be {value}.")
    return options


def _warn(notes: Iterable[str]) -> None:
    for note in dict.fromkeys(notes):
        warnings.warn(note, LangspanWarning, stacklevel=3)
