"""What a page says of the files that were compared. Others read it, so it names no private folder."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from langspan.errors import InputError
from langspan.presentation.report.page import Page
from langspan.presentation.report.provenance import short_path
from langspan.presentation.wording import language_name
from langspan.storage import read_stamp

Files = Sequence[tuple[str | None, Path]]  # each with any name that the user gave it

_PROMPTS = {
    "native": "The prompt is all in the problem's language, with any worked examples.",
    "switch": "The worked examples and the answer cue are in {0}; the problem keeps its language.",
    "instruction": "As switch-{1}, with a line that asks for an answer in the problem's language.",
    "cue": "The worked examples are in {0}; the problem and the answer cue keep their language.",
    "translate_test": "The whole prompt is in {0}, the problem too.",
}
_CELL = re.compile(r"(?:paper:)?(\w+)-(\w+)(?:-r(\d+))?-d([\d.]+)")


def with_inputs(page: Page, sources: Files, corpora: Files) -> Page:
    """The page with the files of its responses, and the `corpora` of their questions and gold answers.

    Where a study of langspan's stored the responses, it also names the model and explains the conditions.
    """
    notices = list(page.notices)
    for _, path in sorted([*sources, *corpora], key=lambda file: -len(file[1].parts)):
        notices = [notice.replace(str(path), short_path(str(path))) for notice in notices]
    models, asked = _stored_models(sources), f" to the problems of {_some_of(corpora)}" if corpora else ""
    lines = {name: _study_condition(name) if models else None for name in page.values["conditions"]}
    about = f"Responses of {' and '.join(models)}{asked}." if 0 < len(models) < 3 else None
    named = {"Models" if len(models) > 1 else "Model": ", ".join(models)}
    return replace(
        page,
        facts={**named, **page.facts, "Read from": _some_of(sources), "Problems": _some_of(corpora)},
        values={**page.values, "own_words": " ".join(filter(None, lines.values()))},
        about=page.about or about,
        descriptions={name: line for name, line in {**lines, **page.descriptions}.items() if line},
        notices=notices,
    )


def _some_of(files: Files) -> str:
    """The first three files, without their folders, and the number of the others."""
    first = [(f"{name}=" if name else "") + short_path(str(path)) for name, path in files[:3]]
    return ", ".join(first) + (f" and {len(files) - 3:,} more" if len(files) > 3 else "")


def _stored_models(sources: Files) -> list[str]:
    """The models whose responses the sources are. Empty unless a study of langspan's stored every one."""
    files = [file for _, path in sources for file in (sorted(path.rglob("[!.]*.parquet")) or [path])]
    with suppress(InputError):
        if all(file.suffix == ".parquet" for file in files):
            models = (name for file in files for name in read_stamp(file)["made_by"].get("models", ()))
            return list(map(short_path, dict.fromkeys(models)))
    return []


def _study_condition(name: str) -> str | None:
    """What a condition of langspan's own studies is, by its name. None for a user's arm."""
    kind, _, pivot = name.partition("-")
    if cell := _CELL.fullmatch(name):
        subspace, operator, rank, dose = cell.groups()
        ranked = f" of rank {rank}" if rank else ""
        return f"An edit of the activations: the {subspace} subspace{ranked}, by {operator}, at dose {dose}."
    if kind in _PROMPTS and re.fullmatch("" if kind == "native" else r"[a-z]{2,3}(-\w+)?", pivot):
        return _PROMPTS[kind].format(pivot and language_name(pivot), pivot)
    return "The model with no edit." if name == "baseline" else None
