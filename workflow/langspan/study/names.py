"""Checks the names that a config gives: of languages, models, prompt conditions and cells."""

import json
from collections.abc import Sequence
from pathlib import Path

from langspan.data.languages import language_code
from langspan.data.prompts import ASKING, IN_PIVOT, NATIVE
from langspan.errors import InputError, located
from langspan.geometry.operators import operators
from langspan.geometry.subspaces import estimators
from langspan.study.cells import Cell
from langspan.study.fields import distinct, require
from langspan.study.schema import Cells, Study

TOO_HIGH = "these languages, `fit` problems and models allow rank {} at most"
IDLE = (
    "{} changes only the answer cue and worked examples, and open prompts are sent without them. "
    "`corpora.eval.cue: true` adds the cue"
)


def language_codes(key: str, written: Sequence[str], study: Study, among: Sequence[str] = ()) -> list[str]:
    try:
        codes = [language_code(text, study.language_table) for text in written]
    except InputError as error:
        raise InputError(f"{key}: {error}. Others can be added under `new_languages`.") from None
    for code in codes:
        require(not among or code in among, key, f"{code} is not among the study's `languages`")
    with located(key):
        return distinct(codes)


def known_model(key: str, name: str, study: Study) -> None:
    require(name in study.models, key, f"{name!r} is not among the `models`: {', '.join(study.models)}")


def in_pivot(kind: str, study: Study, examples: int) -> list[str]:
    """The parts that a kind of condition puts in the pivot, of those that this study's prompts have."""
    has = {"examples": examples, "problem": True, "keyword": study.corpora.eval.cue}
    return [part for part in IN_PIVOT[kind] if has[part]]


def is_idle(kind: str, study: Study, examples: int) -> bool:
    """Whether a condition has nothing to change, in prompts that are sent as they are."""
    return not (kind == NATIVE or kind in ASKING or study.corpora.eval.cue or in_pivot(kind, study, examples))


def checked_condition(key: str, written: str, study: Study) -> str:
    kind, _, pivot = written.partition("-")
    others = ", ".join(f"{name}-en" for name in IN_PIVOT if name != NATIVE)
    known = kind in IN_PIVOT and (kind == NATIVE) != bool(pivot)
    require(known, key, f"{written!r} is neither native nor a condition with its pivot: {others}")
    require(not is_idle(kind, study, study.asked_methods.examples), key, IDLE.format(written))
    return f"{kind}-{language_codes(key, [pivot], study, study.languages)[0]}" if pivot else kind


def highest_rank(subspace: str, problems: int, study: Study) -> float:
    """The most that a fit on so many problems can span. A width counts if it is known without a download."""
    span = len(study.languages) - 1
    widths = [model.shape.width for model in study.models.values() if model.shape]
    for model in study.models.values():
        if (file := Path(model.path) / "config.json").is_file():
            widths.append(json.loads(file.read_bytes()).get("hidden_size", float("inf")))
    return span if subspace == "mean_svd" else min([problems * span, *widths])


def checked_cells(key: str, names: Cells, study: Study) -> Cells:
    """The cells' names in their usual spelling, once each is known to be one that can be fitted."""
    if names == "all":
        return names
    with located(key):
        cells = [Cell.named(name) for name in names]
        for cell in cells:
            estimators[cell.subspace], operators[cell.operator]
            most = highest_rank(cell.subspace, study.corpora.fit.problems, study)
            require((cell.rank or 1) <= most, cell.name, TOO_HIGH.format(most))
        return distinct([cell.name for cell in cells])
