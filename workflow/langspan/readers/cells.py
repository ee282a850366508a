"""From values as they were written to the values that are scored."""

import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from langspan.errors import InputError
from langspan.scoring.grades import GRADE
from langspan.scoring.phrases import composed
from langspan.scoring.rules import checked_text

_YES = "true t yes y 1 1.0 wahr vrai verdadero verdadeiro vero истина"
_NO = "false f no n 0 0.0 falsch faux falso ложь"
_CUT_OFF = "length max_tokens max_output_tokens max_new_tokens model_length model_context_window_exceeded"
_ENDED = "stop eos eos_token end_turn stop_sequence completed tool_calls tool_use refusal"
_FILTERED = "content_filter content_filtered safety recitation prohibited_content blocklist"
_MISSING = dict.fromkeys(_FILTERED.split(), "filtered") | {"error": "failed"}
_FLAGS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)
_REASONS = dict.fromkeys(_CUT_OFF.split(), True) | dict.fromkeys((*_ENDED.split(), *_MISSING), False)
_VERDICTS = _FLAGS | {"c": True, "correct": True, "i": False, "incorrect": False}
_PLAIN = re.compile(r"[\w/-]+", re.ASCII)  # most labels, which need no mending
_BLANK = ("", "none", "null", "nan", "na", "n/a")


def is_blank(value: object) -> bool:
    return value is None or _word(value) in _BLANK


def label(value: object, name: str) -> str:
    """An id, seed or condition. As ids, 7, "7" and a spreadsheet's 7.0 are the same."""
    if type(value) is int or (isinstance(value, str) and _PLAIN.fullmatch(value)):
        return str(value)
    if isinstance(value, tuple):
        return "/".join(label(part, name) for part in value)
    if isinstance(value, list | dict):
        raise InputError(f"the {name} must be text or a number, not {value!r:.40}")
    text = "" if _is_missing(value) else composed(encodable(str(value))).strip()
    if not text:
        raise InputError(f"the {name} is empty")
    return re.sub(r"^(\d+)\.0+$", r"\1", text) if name in ("id", "seed", "cluster") else text


def optional_label(fields: Mapping[str, Any], name: str) -> str | None:
    return None if is_blank(fields.get(name)) else label(fields[name], name)


def flag(value: object, name: str) -> bool | None:
    """True, false, or None for a blank. `truncated` may also be a finish reason."""
    if value is None or isinstance(value, bool):
        return value
    text = _word(value)
    known = _REASONS if name == "truncated" and text in _REASONS else _FLAGS
    if text not in known and text not in _BLANK:
        raise InputError(f"`{name}` must be true or false, not {value!r:.40}")
    return known.get(text)


def cut_off(finish_reason: object) -> bool | None:
    """Whether the token limit ended the response; None for a reason that does not say."""
    return _REASONS.get(_word(finish_reason))


def truncated(fields: Mapping[str, Any]) -> bool | None:
    """What a row's `truncated` says, or else its finish reason."""
    said = flag(fields.get("truncated"), "truncated")
    return cut_off(fields.get("finish_reason")) if said is None else said


def verdict(value: object) -> bool | None:
    """Right or wrong: a flag, or Inspect's C, I or N. A grade between the two is neither."""
    return _VERDICTS.get(_word(value))


def judgement(value: object, scale: tuple[float, float] | None) -> dict[str, Any]:
    """A score's `correct`: the user's verdict, or their grade from 0 to 1. A blank one is null, not 0."""
    is_right = verdict(value)
    if scale is None:
        if is_right is None:
            raise InputError(
                f"the verdict of --correct-column must be true or false, or 1 or 0, not {value!r:.40}. "
                "For a grade, give its scale too, as in --correct-range 1,5"
            )
        return {"correct": is_right}
    if is_blank(value):
        return {"correct": None, "found_by": GRADE}
    low, high = scale
    with suppress(ValueError):
        grade = float(_word(value).replace(",", ".") if is_right is None or scale != (0, 1) else is_right)
        if low <= grade <= high:
            return {"correct": (grade - low) / (high - low), "found_by": GRADE}
    raise InputError(
        f"the grade must be a number from {low:g} to {high:g}, or blank where there is none, not "
        f"{value!r:.40}. --correct-range gives the scale"
    )


def missing(fields: Mapping[str, Any]) -> str | None:
    """Why a row has no response: `null`, `failed` or `filtered`. None if it has one, even an empty one.

    A null after reasoning, or at the token limit, is a reply that the model never reached.
    """
    if (said := _word(fields.get("missing"))) in ("null", "failed", "filtered"):
        return said
    ending = fields.get("finish_reason") or fields.get("truncated")
    if reason := _MISSING.get(_word(ending)):
        return reason
    is_null = _is_missing(fields.get("response", ""))
    if is_null and not (truncated(fields) or cut_off(ending) or reasoning(fields.get("reasoning"))):
        return "null"
    return None


def response(value: object) -> str:
    if _is_missing(value):
        return ""
    if isinstance(value, list | dict):
        remedy = "--samples for several, or " if isinstance(value, list) else ""
        raise InputError(
            f"the response must be text, not {value!r:.60}; give {remedy}a dotted --response-column "
            "that leads to the text"
        )
    return encodable(checked_text(str(value) if type(value) in (int, float) else value))


def reasoning(value: object) -> str | None:
    """A response's reasoning, or None. A column of this name may also hold a setting, such as the effort."""
    return response(value) if isinstance(value, str) and value.strip() else None


def shown(value: object) -> str | None:
    """Text that is only shown, such as a prompt, which may be a list of messages."""
    if isinstance(value, list) and len(value) == 1 and not isinstance(value[0], dict):
        value = value[0]
    if _is_missing(value):
        return None
    return encodable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str))


def _word(value: object) -> str:
    return "none" if value is None else str(value).strip().casefold()


def _is_missing(value: object) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def encodable(text: str) -> str:
    """JSON can hold half of a surrogate pair, as a cut-off emoji leaves it; a table cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()
