"""Whether one short text holds another as whole words, and neither denies nor hedges it."""

import re
from collections.abc import Iterator
from itertools import accumulate

from langspan.scoring.phrases import NEGATION, NEGATION_AFTER, OR
from langspan.scoring.tasks.text.words import (
    ENDING,
    articles,
    normalise,
    simplified,
    stem,
    without_articles,
    words,
)

_YES_OR_NO = ("yes", "no")  # MKQA's, in every language
_DOUBT_BEFORE = re.compile(rf"(?:{NEGATION}|{OR})(?: \w{{1,3}}){{0,2}} ?\Z")
_DOUBT_AFTER = re.compile(rf" ?(?:{NEGATION_AFTER}|{OR})")
_GAP = re.compile(r"(?<=[^\x00-\u0dff]) | (?=[^\x00-\u0dff])")  # between words of an unspaced script
_HAN = re.compile(r"[\u3400-\u9fff]")
_SHORTEST_STEM, _LONGEST_ENDING = 3, 4


def is_same(text: str, other: str, language: str) -> bool:
    """SQuAD's exact match: the same but for case, punctuation, articles, spaces and spelling variants."""
    one, two = ("".join(without_articles(tuple(normalise(t).split()), language)) for t in (text, other))
    return one == two or simplified(one) == simplified(two)


def holds(text: str, part: str, language: str, *, inflected: bool = False) -> bool:
    """Whether `text` asserts `part`, or with `inflected`, words of the same stems."""
    found, wanted = words(normalise(text), language), words(normalise(part), language)
    if not wanted or " ".join(wanted) in _YES_OR_NO:
        return bool(wanted) and found[:1] == wanted  # not as in `I have no idea`
    if len(wanted) > 1 and wanted[0] in articles(language):
        wanted = wanted[1:]
    places = _stem_places(found, wanted, language) if inflected else _places(found, wanted)
    return any(_is_asserted(found, start, end) for start, end in places)


def overlaps(text: str, other: str, language: str) -> bool:
    """Whether two texts share half of `other`'s words or Chinese characters, or one holds the other."""
    found, wanted = (without_articles(words(normalise(t), language), language) for t in (text, other))
    shared = {stem(word, language) for word in found} & {stem(word, language) for word in wanted}
    whole = "".join(wanted)
    inside = not whole.isascii() and whole in "".join(found)
    characters = set(_HAN.findall(whole))  # each of which means something by itself
    inside = inside or 2 * len(characters & set("".join(found))) > len(characters)
    return inside or (bool(shared) and 2 * len(shared) >= len(set(wanted)))


def _places(found: tuple[str, ...], wanted: tuple[str, ...]) -> Iterator[tuple[int, int]]:
    """The runs of words that spell `wanted`, however its own words were divided. An ending may follow."""
    joint = "" if not all(map(str.isascii, wanted)) else " "
    text, part = joint.join(found), joint.join(wanted)
    starts = [0, *accumulate(len(word) + len(joint) for word in found)]
    for first in range(len(found)):
        if text.startswith(part, starts[first]):
            end = starts[first] + len(part)
            after = next(n for n in range(first + 1, len(starts)) if starts[n] >= end)
            rest = text[end : starts[after] - len(joint)]
            if not rest or ENDING.fullmatch(rest):
                yield first, after


def _stem_places(found: tuple[str, ...], wanted: tuple[str, ...], language: str) -> Iterator[tuple[int, int]]:
    for first in range(len(found) - len(wanted) + 1):
        if all(_same_stem(*pair, language) for pair in zip(found[first:], wanted, strict=False)):
            yield first, first + len(wanted)


def _same_stem(word: str, other: str, language: str) -> bool:
    """A stemmer may cut a name's own last letters, so a word's stem may also be the other word whole."""
    shared = {word, stem(word, language)} & {other, stem(other, language)}
    longest = max(len(word), len(other))
    return word == other or any(len(s) >= max(_SHORTEST_STEM, longest - _LONGEST_ENDING) for s in shared)


def _is_asserted(found: tuple[str, ...], start: int, end: int) -> bool:
    before, after = " ".join(found[max(start - 5, 0) : start]), " ".join(found[end : end + 4])
    return not (_DOUBT_BEFORE.search(_GAP.sub("", before)) or _DOUBT_AFTER.match(_GAP.sub("", f" {after}")))
