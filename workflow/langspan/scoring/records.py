"""What goes into a scorer, and what comes out."""

from dataclasses import dataclass
from typing import NamedTuple, get_args, get_type_hints

import polars as pl

from langspan.data.gold import Gold

NO_LANGUAGE = ""  # as a case's `response_language`: the user says that it has none
RULES_ALONE = "rules"  # as a score's `read_by`: no model's reading replaced ours
FORCED = "forced_prefix"  # the column that has the opening that the model was made to write
MISSING = "missing"  # the column that says why a row has no response, and that row's `cause`


@dataclass(frozen=True)
class Score:
    """What one response scored. docs/scoring.md describes each field.

    `correct` and `joint` are None for the task `none`; in a table they can be grades. `cause` names what
    kept the response from being read as it should, if anything did, and `doubt` why the score may be wrong.
    """

    answer: float | str | None
    correct: bool | None
    response_language: str | None
    faithful: bool
    joint: bool | None
    found_by: str
    prose_share: float | None
    reasoning_language: str | None = None
    reasoning_closed: bool | None = None
    bare: bool = False
    lines_faithful: bool | None = None
    exact_match: bool | None = None
    identified_by: str = "robust"
    cause: str | None = None
    doubt: str | None = None
    words_faithful: bool | None = None
    first_switch: int | None = None
    looping: bool = False
    reply_start: int = 0
    read_by: str = RULES_ALONE


SCORE_TYPES = pl.Schema({name: (*get_args(hint), hint)[0] for name, hint in get_type_hints(Score).items()})


class Case(NamedTuple):
    """A response and what is known of it, checked.

    `truncated` is None where that is not recorded. `response_language` and `correct` are a user's own labels.
    """

    text: str
    language: str
    gold: Gold
    reasoning_open: bool = False
    reasoning: str = ""
    truncated: bool | None = None
    response_language: str | None = None
    correct: bool | None = None
    question: str = ""
    prompt: str = ""
    forced: str = ""  # the opening of `text` that the model was made to write
