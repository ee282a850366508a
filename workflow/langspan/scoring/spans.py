"""Each stretch of a text with its language: where a response changes language, and to which."""

from collections.abc import Mapping
from operator import itemgetter
from typing import NamedTuple

from langspan.data.languages import Language, language_code
from langspan.scoring.identification.markup import Kind
from langspan.scoring.rules import checked_text, language_rows, scorer_for


class Span(NamedTuple):
    """`text[start:end]`, of the `kind` prose, math, code or name. Only prose has a `language`."""

    start: int
    end: int
    language: str | None
    kind: Kind


def spans(text: str | None, language: str, *, languages: Mapping[str, Language] | None = None) -> list[Span]:
    """Divide a reply, or reasoning, that was asked for in `language`. The spans cover the text, in order.

    Spaces, punctuation and plain numbers go with the prose beside them. A passage that is stuck in a loop is
    prose of no language. `languages` adds languages, as for `score`.
    """
    scorer = scorer_for("robust", "none", language_rows(languages), None)
    text, asked = checked_text(text, "text"), scorer.identifiable(language_code(language, scorer.languages))
    prose = scorer.prose(text, asked)
    found = {word.language for word in prose.prose} if prose.weight else set()
    named = {code: scorer.as_asked(code, asked) for code in found}
    words = [
        (word.start, word.end, named.get(word.language) if word.kind == "prose" else None, word.kind)
        for word in prose.words
    ]
    apart = [(start, end, None, kind) for start, end, kind in prose.apart]
    return _covering(sorted(apart + words, key=itemgetter(0)), text)


def _covering(pieces: list[tuple[int, int, str | None, Kind]], text: str) -> list[Span]:
    """The pieces, with like neighbours joined, and each gap given to the prose before it or else after it."""
    if not pieces:
        return [Span(0, len(text), None, "math" if any(map(str.isdigit, text)) else "prose")] if text else []
    joined = []
    opened, reached, last_language, last_kind = 0, *pieces[0][1:]
    for start, end, language, kind in pieces[1:]:
        if language != last_language or kind != last_kind:
            boundary = reached if last_kind != "prose" and kind == "prose" else start
            joined.append(Span(opened, boundary, last_language, last_kind))
            opened, last_language, last_kind = boundary, language, kind
        reached = end
    return [*joined, Span(opened, len(text), last_language, last_kind)]
