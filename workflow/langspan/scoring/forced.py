"""Responses whose opening the model was made to write. It may lead into the answer, but earns no fidelity."""

import re
from collections.abc import Callable
from dataclasses import replace

from langspan.scoring.reasoning import Marks, all_marks
from langspan.scoring.records import Case, Score

FORCED = "forced_prefix"  # the column that has such an opening
_OF_ANSWER = ("answer", "correct", "found_by", "exact_match")


def score_forced(case: Case, prefix: str, score: Callable[[Case], Score], marks: Marks | None) -> Score:
    """The answer is read from the whole response, and all else from what the model wrote by itself.

    For that the prefix becomes spaces, so that places in the text still hold. Its reasoning marks stay.
    """
    kept = "|".join(re.escape(mark) for pair in all_marks(marks) for mark in pair)
    blank = re.sub(f"({kept})|.", lambda found: found[1] or " ", prefix)
    whole, own = score(case), score(case._replace(text=case.text.replace(prefix, blank, 1)))
    # Where the prefix changes the verdict, it is the doubt of that reading that counts.
    doubt = own.doubt if whole.correct == own.correct else whole.doubt
    of_answer = {name: getattr(whole, name) for name in _OF_ANSWER}
    return replace(own, **of_answer, joint=whole.correct and own.faithful, doubt=doubt)
