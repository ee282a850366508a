"""Telling whether two texts are one problem."""

import unicodedata
from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping

import regex

from langspan.data.gold import ascii_digits

_NO_PART_OF_IT = regex.compile(r"[\s\p{Cf}\p{Pi}\p{Pf}\"'`$]+|[.,;:?!。、،؟।¿¡](?!\d)")
_LABEL = r"[\p{L}\p{M}]{1,15}(?: ?\d+)? ?[:：]"
_LABELS = regex.compile(rf"^\s*{_LABEL}(?=\s*\S)|(?<=[\n.?!。？]\s*){_LABEL}\s*$")
_TELLING = 40  # bytes: a shorter text may open or close another problem by chance


def comparable(text: str) -> str:
    """The text less what retyping it may change: case, spaces, quotes, punctuation and the digits' script."""
    return _NO_PART_OF_IT.sub("", ascii_digits(unicodedata.normalize("NFKC", text)).casefold())


def problem_key(text: str) -> str:
    """What two copies of a problem have in common, with or without labels such as `Q:` and `Answer:`."""
    return comparable(_LABELS.sub("", text) if ":" in text or "：" in text else text)


def shared_problem(ours: Collection[str], theirs: Collection[str]) -> str | None:
    """A problem that both have. One copy may have more before it or after it: an instruction, or options."""
    if not ours or not theirs:
        return None
    keyed = [{problem_key(text): text for text in sorted(texts)} for texts in (ours, theirs)]
    if same := keyed[0].keys() & keyed[1].keys():
        return keyed[0][min(same)]
    backwards = [{key[::-1]: text for key, text in each.items()} for each in keyed]
    found = (text for a, b in (keyed, keyed[::-1], backwards, backwards[::-1]) for text in _opening(a, b))
    return next(found, None)


def _opening(keyed: Mapping[str, str], others: Collection[str]) -> Iterator[str]:
    """The texts whose keys open one of the others."""
    ordered = sorted(others)
    for key, text in keyed.items():
        place = bisect_left(ordered, key)
        if place < len(ordered) and ordered[place].startswith(key) and len(key.encode()) >= _TELLING:
            yield text
