"""Reasoning that did not end as it should: without its closing mark, or in marks that we do not know."""

import re
from collections.abc import Iterator

from langspan.scoring.phrases import Phrases, boxes
from langspan.scoring.reasoning import Parts
from langspan.scoring.records import Case

_ENDING = 600  # characters at the end of reasoning in which its answer is looked for
_NEAR, _MOST_LINES = 200, 5  # characters near the end; lines from a label to the end
_LABEL_LEAD = re.compile(  # as before `Answer` in `**Final Answer`
    r"(?m)(?:^|(?<=[.!?] )|(?<=[。>]))[ *#>_]*+(?:[^\W\d_]{1,12} ?)?\Z"
)
_LABEL_END = re.compile(r"[*_ ]{0,4}(?:[:：]|\n)")
_FINISHED = re.compile(r"[.!。！।$}\])*>]\s*\Z")
_THINKS = "think|thought|reason|analy|scratch|reflect|monolog|ponder|denk|gedank|pens|思考|推理"
_SUGGESTIVE_TAG = re.compile(
    rf"(?i)(?:<[|｜]?/?|\[/|◁/?)[\w:▁-]{{0,20}}?(?:{_THINKS})[\w▁-]{{0,20}}[|｜]?[>\]▷]"
)
_OPENING_BLOCK = re.compile(r"(?s)\s{0,9}[<\[◁]([^\W\d][\w:-]{2,24})[>\]▷].{20,}?[<\[◁]/\1[>\]▷]\s*+[^\s<]")
_NO_REASONING = ("answer", "html", "div", "table", "code", "pre", "span", "strong")


def unmarked_reply(reasoning: str, truncated: bool | None, phrases: Phrases) -> int | None:
    """Where the reply starts in reasoning that finished without its closing mark. None if it was cut off.

    Where truncation is not recorded, it finished if it ends on a boxed answer or on one with a label.
    """
    text = reasoning.rstrip()
    if truncated or not text:
        return None
    start = max(len(text) - _ENDING, 0)
    labelled = _last_label(text, start, phrases)
    paragraph = max(text.rfind("\n\n") + 1, 0)
    if truncated is None and not _ends_on_answer(text, start, labelled):
        return None
    return paragraph if labelled is None else labelled


def reasoning_doubts(case: Case, parts: Parts, looping: bool, phrases: Phrases) -> Iterator[str]:
    """Reasoning that was plainly cut off, by the token limit or far from any answer, is no doubt."""
    read = bool(parts.reply.strip())
    if parts.closed is not None and not read:
        ending = case.text[-_NEAR:]
        may_have_finished = looks_finished(ending) or phrases.announcements(ending) or "boxed" in ending
        if not (case.truncated or looping) and (case.truncated is False or may_have_finished):
            yield "odd_reasoning"
    elif parts.closed is False:
        yield "odd_reasoning"
    elif read:  # a tag may speak of thinking, or the reply open with a tagged block and then go on
        reply = case.text[parts.reply_start :]
        block = _OPENING_BLOCK.match(reply)
        if _SUGGESTIVE_TAG.search(reply) or (block and block[1].lower() not in _NO_REASONING):
            yield "unknown_marks"


def looks_finished(text: str) -> bool:
    """Whether the text ends where a sentence or a formula does, as one that was cut off seldom does."""
    return bool(_FINISHED.search(text[-20:]))


def _ends_on_answer(text: str, start: int, labelled: int | None) -> bool:
    if any(not text[start + end :].strip("}$\\])*.。 \n") for _, end in boxes(text[start:])):
        return True
    lines = [line for line in text[labelled:].splitlines() if line.strip()] if labelled is not None else []
    if looks_finished(text):
        return 0 < len(lines) <= _MOST_LINES
    return text[-1].isalnum() and (len(lines) == 1 or (len(lines) == 2 and len(lines[1].split()) <= 3))


def _last_label(text: str, start: int, phrases: Phrases) -> int | None:
    """Where the last line or sentence starts that opens with a label such as `Final Answer:`."""
    for keyword in reversed(phrases.keywords(text[start:])):
        at = start + keyword.start()
        lead = _LABEL_LEAD.search(text, max(at - 40, 0), at)
        if lead and _LABEL_END.match(text, start + keyword.end()):
            return lead.start()
    return None
