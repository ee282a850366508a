"""The kinds of benchmark that can be scored, by name. Each that has an answer is one module with a `Task`.

This is the only list of them: the commands, the config and the reports take theirs from it.
"""

import re
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

import polars as pl

from langspan.data.gold import Gold, gold_texts
from langspan.errors import InputError, SettingError
from langspan.scoring.tasks import choice, math, number, text
from langspan.scoring.tasks.interface import NOTHING, Task

_OPEN = Task(  # open prompts have a language but no right answer
    "open-ended, so there is no accuracy and only the language is scored",
    find=lambda reply: NOTHING,
    read_gold=lambda gold: None,
    gold_type=pl.Float64(),
    needs_gold=False,
    has_passage=False,
)
_JUDGED = replace(_OPEN, description="open-ended, and graded by --reader or in --correct-column", judged=True)
TASKS: dict[str, Task] = {
    "number": number.TASK,
    "choice": choice.TASK,
    "text": text.TASK,
    "math": math.TASK,
    "none": _OPEN,
    "judged": _JUDGED,
}
if TYPE_CHECKING:
    TaskName = str
else:
    TaskName = Literal[*TASKS]  # for pydantic and typer, which check a value against it
_FORMULA = re.compile(r"[\\^=$√π]|\d ?[/+*!] ?[\d(]|^[(\[{]-?\d|^\d+$")


def task_named(name: str) -> Task:
    if name not in TASKS:
        raise InputError(f"unknown task {name!r:.40}; the tasks are {', '.join(TASKS)}")
    return TASKS[name]


def task_gold(gold: object, task: Task) -> Gold:
    """A gold answer as its task takes it: a number, a letter, LaTeX, the accepted texts, or None.

    One that does not fit is refused, with the name of the task that it would fit.
    """
    if (read := task.read_gold(gold)) is not None or not task.needs_gold:
        return read
    fault = f"the gold answer {gold!r:.60} is not {task.gold_is}"
    raise SettingError(fault, "task", _fitting_task(gold_texts(gold)))


def _fitting_task(texts: tuple[str, ...]) -> str:
    if len(texts) != 1:
        return "text" if texts else "none"
    for name in ("choice", "number"):
        if TASKS[name].read_gold(texts[0]) is not None:
            return name
    return "math" if _FORMULA.search(texts[0]) else "text"
