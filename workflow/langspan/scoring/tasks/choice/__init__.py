"""The task `choice`: one of a problem's options, as in Global-MMLU, MMLU-ProX, Belebele and XCOPA."""

import re
import unicodedata

from langspan.data.gold import gold_text
from langspan.scoring.tasks.interface import NOTHING, Found, Reply, Task

_GOLD = re.compile(r"[(\[]?([A-Za-z])[)\].]?")


def find(reply: Reply) -> Found:
    """The option that the reply asserts most firmly, and of equally firm assertions the last."""
    from langspan.scoring.tasks.choice.assertions import Force, Reader  # slow to import

    reader = Reader(reply)
    found = reader.assertions()
    if not found:
        return NOTHING
    best = max(found, key=lambda assertion: (assertion.force, assertion.start))
    rivals = reader.named_after(best)
    last = max(found, key=lambda assertion: (assertion.start, assertion.force))
    if rivals == {last.option} and last.force == Force.AFFIRMED and reader.ends_on(last):
        return Found(last.option, last.found_by, "competing_answers")  # it corrects itself
    if len(rivals) > 1:  # it goes through the options, and only the one that it ends on competes
        rivals &= {last.option} if reader.ends_on(last) else set()
    differing = [other for other in found if other.option != best.option]
    tied = any(other.force == best.force for other in differing)
    if best.option is None or (tied and best.force < Force.PRESENTED):
        return NOTHING
    doubt = None
    # It goes on to assert another option, or did so before and states none.
    firm = (other for other in differing if other.force >= Force.PRESENTED)
    if tied or any(other.start > best.start or best.force < Force.STATED for other in firm):
        doubt = "competing_answers"
    elif best.force < Force.PRESENTED:
        doubt = "last_resort"
    others = (other.option for other in differing if other.option and other.force == Force.PRESENTED)
    return Found(best.option, best.found_by, doubt, tuple(others), tuple(sorted(rivals)))


def _read_gold(gold: object) -> str | None:
    found = _GOLD.fullmatch(unicodedata.normalize("NFKC", gold_text(gold) or ""))
    return found[1].upper() if found else None


TASK = Task(
    "multiple choice",
    find,
    is_solved=lambda reply, following: find(reply).answer is not None,
    read_gold=_read_gold,
    gold_is="an option's letter",
    same_gold=True,
    has_options=True,
    short_answers=True,
)
