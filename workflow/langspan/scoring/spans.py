"""Each stretch of a text with its language: where a response changes language, and to which."""

from collections.abc import Mapping
from operator import attrgetter
from typing import NamedTuple

from langspan.data.languages import Language, language_code
from langspan.scoring.identification.markup import Kind
from langspan.scoring.identification.prose import Prose
from langspan.scoring.identification.words import Word, mark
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
    text, asked = checked_text(text, "text"), language_code(language, scorer.languages)
    prose = Prose(text, scorer.scripts, scorer.scripts.identifiable(asked))
    if not prose.weight:  # too little for a language
        mark(prose.prose, "prose")
    apart = [Span(start, end, None, kind) for start, end, kind in prose.apart]
    pieces: list[Word | Span] = sorted([*prose.words, *apart], key=attrgetter("start"))
    if not pieces:
        return [Span(0, len(text), None, "math" if any(map(str.isdigit, text)) else "prose")] if text else []
    found, start, last = [], 0, pieces[0]
    for piece in pieces:
        if piece.language != last.language or piece.kind != last.kind:
            # A gap goes with the prose before it, or else with the prose after it.
            end = last.end if piece.kind == "prose" and last.kind != "prose" else piece.start
            found.append(Span(start, end, prose.as_asked(last.language), last.kind))
            start = end
        last = piece
    return [*found, Span(start, len(text), prose.as_asked(last.language), last.kind)]
