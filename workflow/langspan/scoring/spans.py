"""Each stretch of a text with its language: where a response changes language, and to which."""

from collections.abc import Mapping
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
    pieces = [Span(start, end, None, kind) for start, end, kind in prose.apart]
    for word in prose.words:
        identified = word.language if word.kind == "prose" and prose.weight else None
        pieces.append(Span(word.start, word.end, scorer.as_asked(identified, asked), word.kind))
    return _covering(sorted(pieces, key=lambda piece: piece.start), text)


def _covering(pieces: list[Span], text: str) -> list[Span]:
    """The pieces, with like neighbours joined, and each gap given to the prose before it or else after it."""
    if not pieces:
        return [Span(0, len(text), None, "math" if any(map(str.isdigit, text)) else "prose")] if text else []
    joined = [pieces[0]._replace(start=0)]
    for piece in pieces[1:]:
        last = joined[-1]
        if (last.language, last.kind) == (piece.language, piece.kind):
            joined[-1] = last._replace(end=piece.end)
        elif last.kind != "prose" and piece.kind == "prose":
            joined.append(piece._replace(start=last.end))
        else:
            joined[-1:] = last._replace(end=piece.start), piece
    return [*joined[:-1], joined[-1]._replace(end=len(text))]
