"""A response with its scores and spans, as the page's script draws them (templates/pair.js and spans.js)."""

from collections.abc import Mapping, Sequence
from typing import Any

from langspan.presentation.report.kinds import BEFORE, MIXED
from langspan.presentation.wording import Row, language_name
from langspan.scoring.doubt import DOUBTS, SEPARATOR
from langspan.scoring.identification.loops import find_loop
from langspan.scoring.spans import Span
from langspan.statistics.switches import Switches, parts

_SCORES = ("gold", "answer", "seed", "correct", "faithful", "joint")
_REMARKS = ("answered", "thought", "truncated", "reasoning_closed", "looping")


def marked_response(
    row: Row, switches: Switches, names: Mapping[str, str] | None
) -> tuple[dict[str, Any], dict[str, bool]]:
    """One response with its scores and its problem, and whether it is drawn as of each `MIXED` kind."""
    texts, mixed = {}, {}
    for part, text in parts(row).items():
        spans = switches.spans(row, part)
        texts[part] = _marked(text, spans, row["language"], row["looping"], names)
        if spans is not None and row["response"] is not None:
            codes = {span.language for span in spans if span.language}
            mixed[MIXED[part]] = row["language"] in codes and len(codes) > 1
    doubts = row["doubt"].split(SEPARATOR) if row["doubt"] else []
    side = {score: row[score] for score in _SCORES + _REMARKS} | {
        "doubts": [DOUBTS[reason].words if reason in DOUBTS else reason for reason in doubts] or None,
        "response": None if row["response"] is None else texts["reply"],
        "reasoning": texts["reasoning"] if texts["reasoning"]["text"] else None,
        "prompt" if row["prompt"] else "question": row["prompt"] or row["question"] or None,
    }
    return {key: value for key, value in side.items() if value is not None}, mixed


def with_drawn_kinds(
    profile: Sequence[str], after: Mapping[str, bool], before: Mapping[str, bool]
) -> tuple[str, ...]:
    """A pair's kinds, with what is drawn of its two responses in place of what their scores suggested."""
    drawn: dict[str, bool] = {}
    for prefix, mixed in (("", after), (BEFORE, before)):
        if f"{prefix}response" in profile:
            drawn |= {prefix + kind: holds for kind, holds in mixed.items()}
    kept = (kind for kind in profile if kind.removesuffix("?") not in drawn)
    return (*kept, *(kind for kind, holds in drawn.items() if holds))


def _marked(
    text: str, spans: Sequence[Span] | None, asked: str, looping: bool, names: Mapping[str, str] | None
) -> dict[str, Any]:
    """The `text`, and if it switches language or loops, its `spans` and the `names` of their languages.

    A span is its length in code points, its kind and its language. The kind `loop` is a passage that repeats
    itself, and `mark` is what opens and closes reasoning.
    """
    if spans is None:
        return {"text": text, "unidentifiable": True}
    loop = find_loop(text) if looping else None
    middle = sum(loop) // 2 if loop else -1
    kinds = ["loop" if s.start <= middle < s.end and not s.language else s.kind for s in spans]
    codes = dict.fromkeys(span.language for span in spans if span.language)
    if set(codes) <= {asked} and "loop" not in kinds:
        return {"text": text}
    inner = [[span.end - span.start, kind, span.language] for span, kind in zip(spans, kinds, strict=True)]
    around = [[spans[0].start, "mark", None], *inner, [len(text) - spans[-1].end, "mark", None]]
    return {
        "text": text,
        "spans": [span for span in around if span[0]],
        "names": [[code, language_name(code, names)] for code in codes],
    }
