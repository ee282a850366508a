"""The tasks `none` and `judged`: open prompts, which have a language but no right answer."""

from dataclasses import replace

import polars as pl

from langspan.scoring.tasks.interface import NOTHING, Task, Verdict

TASK = Task(
    "open-ended, so there is no accuracy and only the language is scored",
    find=lambda reply: NOTHING,
    judge=lambda answer, gold, reply: Verdict(False),
    read_gold=lambda gold: None,
    gold_type=pl.Float64(),
    needs_gold=False,
    has_passage=False,
)
JUDGED = replace(TASK, description="open-ended, and graded by --reader or in --correct-column", judged=True)
