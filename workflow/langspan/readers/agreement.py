"""Our readings beside a file's own answers or verdicts: `score --check-column`."""

from contextlib import suppress
from typing import NamedTuple

import polars as pl

from langspan.data.gold import Gold
from langspan.errors import InputError
from langspan.readers import cells
from langspan.scoring.gold_column import Golds
from langspan.scoring.tasks import TASKS


class Agreement(NamedTuple):
    """Scores with `check_correct`, the column's verdict, and `check_agrees`; both null where it gives none.

    `of_verdicts`: the column holds verdicts, and no answers. `same_answers`: to agree is to read the same
    answer, as it is for numbers and letters; otherwise it is to reach the same verdict.
    """

    rows: pl.DataFrame
    of_verdicts: bool
    same_answers: bool


def agreement(scores: pl.DataFrame, task: str, column: str) -> Agreement:
    """Set our readings beside a file's own. `scores` have the cells of `column` as `check`.

    In a column of answers, a blank means that the file's tool found none.
    """
    if not TASKS[task].needs_gold:
        raise InputError(f"--check-column checks answers, which the task {task} does not have.")
    written = scores["check"].to_list() if "check" in scores.columns else []
    filled = {value for value in written if not cells.is_blank(value)}
    if not filled:
        raise InputError(f"--check-column: {column!r} is empty in every row.")
    golds = scores["gold"].to_list()
    of_verdicts = _are_verdicts(filled, golds)
    same_answers = not of_verdicts and TASKS[task].same_gold
    if of_verdicts:
        verdicts = list(map(cells.verdict, written))
    else:
        reader = Golds(filled, task, decimal_mark=".")
        answers = [_answer(reader, value) if value in filled else None for value in written]
        if not any(answer is not None for answer in answers):
            raise InputError(
                f"--check-column: {column!r} holds neither verdicts, such as true or 1, nor answers that are "
                f"{TASKS[task].gold_is}: it has {min(filled)!r:.40}."
            )
        cases = zip(answers, golds, scores["language"], strict=True)
        verdicts = [_is_right(answer, gold, language, task) for answer, gold, language in cases]
    rows = scores.with_columns(check_correct=pl.Series(verdicts, dtype=pl.Boolean))
    if same_answers:
        agrees = rows["answer"].eq_missing(pl.Series(answers, dtype=rows.schema["answer"]))
    else:
        agrees = rows["correct"] == rows["check_correct"]
    return Agreement(rows.with_columns(check_agrees=agrees), of_verdicts, same_answers)


def _are_verdicts(values: set[str], golds: list[Gold | list[str]]) -> bool:
    """Whether a column holds verdicts. Where the golds are all yes or no, only `true` and `false` are."""
    firsts = {gold[0] if isinstance(gold, list) else gold for gold in golds if gold is not None}
    if None in map(cells.verdict, values):
        return False
    return {value.casefold() for value in values} <= {"true", "false"} or None in map(cells.verdict, firsts)


def _answer(reader: Golds, value: str) -> Gold:
    """A cell's answer, or None for what a tool writes where it found none, such as `[invalid]`."""
    with suppress(InputError):
        return reader.read(value.strip().removesuffix("."))
    return None


def _is_right(answer: Gold, gold: object, language: str, task: str) -> bool | None:
    if gold is None:
        return None
    given = answer[0] if isinstance(answer, tuple) else answer
    accepted = tuple(gold) if isinstance(gold, list) else gold
    return given is not None and bool(TASKS[task].is_right(given, accepted, language))
