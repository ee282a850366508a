"""The options of a multiple-choice problem, in the shapes that data sets give them."""

import re
from collections.abc import Mapping
from typing import Any

from langspan.data.gold import OPTION_LETTERS, from_cell
from langspan.data.tables.columns import column_value, folded
from langspan.errors import InputError

# Global-MMLU's option_a, MMLU-ProX's option_0, Belebele's mc_answer1, and MMMLU's A
_COLUMN = re.compile(r"(?:option|choice|mc_answer)_?(\d\d?|[a-z])|([a-j])")


def options_of(fields: Mapping[str, Any], record: Mapping[str, Any]) -> list[str]:
    """The field `options`, also as ARC's `{text: […]}` or by letter, or else those with a column each."""
    options = from_cell(fields["options"]) if "options" in fields else _in_columns(record)
    if isinstance(options, Mapping):
        options = options.get("text", [options[key] for key in sorted(options)])
    if not isinstance(options, list | tuple) or any(isinstance(option, list | dict) for option in options):
        raise InputError(f"the options must be a list of texts, not {options!r:.60}")
    texts = ["" if option is None else str(option).strip() for option in options]
    while texts and not texts[-1]:  # MMLU-ProX has ten columns, and fills as many as it needs
        texts.pop()
    if len(texts) > len(OPTION_LETTERS):
        raise InputError(f"the problem has {len(texts)} options; the limit is {len(OPTION_LETTERS)}")
    return texts


def usual_options(record: Mapping[str, Any]) -> list[str]:
    """The options under their usual names. None where those hold something else, such as an API's replies."""
    listed = column_value(record, "options") or column_value(record, "choices")
    try:
        return options_of({"options": listed} if listed else {}, record)
    except InputError:
        return []


def lettered(question: str, options: list[str]) -> str:
    """The question, then a line for each option: `A. …`."""
    lines = (f"{OPTION_LETTERS[n]}. {option}".rstrip() for n, option in enumerate(options))
    return "\n".join([question, *lines])


def is_option(column: str) -> bool:
    return bool(_COLUMN.fullmatch(folded(column)))


def _in_columns(record: Mapping[str, Any]) -> list[Any]:
    found = ((_COLUMN.fullmatch(folded(name)), value) for name, value in record.items())
    labelled = {(match[1] or match[2]).zfill(2): value for match, value in found if match}
    return [labelled[label] for label in sorted(labelled)] if len(labelled) > 1 else []
