"""Whether one short text holds another as whole words, and neither denies nor hedges it.

Word boundaries are jieba's in Chinese, and ICU's in other scripts that write no spaces. Stems are Snowball's.
Traditional Chinese characters are read as simplified ones, by OpenCC. The lists of articles and endings are
model-written.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import accumulate
from typing import Any

import regex
import Stemmer
from icu4py.breakers import WordBreaker

from langspan.data.gold import ascii_digits
from langspan.scoring.phrases import NEGATION, NEGATION_AFTER, OR

_IGNORED = regex.compile(
    r"(?<=\d)(?:,(?=\d{3}(?!\d))|\.0(?![.,]?\d))"  # MKQA writes 11 as 11.0
    r"|[\p{Cf}\u064b-\u0652\u0640]|(?<=i)\u0307"  # Arabic's short vowels, and the dot of Turkish İ
)
_VARIANTS = str.maketrans("ёأإآٱىیکةςşţ", "еااااييكهσșț")
_PUNCTUATION = regex.compile(r"(?!(?<=\d)[.,]\d|(?<!\w)-\d|(?<=\w)#)[\p{P}`$]")
_ARABIC_ARTICLE = re.compile(r"(?<!\S)(?:[وف]?[بك]?ال|[وف]?لل)(?=\S\S)")  # with a preposition joined to it
_ANY_ARTICLES = (
    "a an the der die das den dem des ein eine einem einen einer eines el la los las un una le les l une"
)
_OWN_ARTICLES = {
    "it": "il lo i gli uno",
    "pt": "o os as um uma",
    "nl": "de het een",
    "ca": "els",
    "el": "ο η το οι τα τον την τουσ τισ",
    "hu": "az egy",
}
_HAN, _KANA = r"\p{Han}", r"\p{Hiragana}\p{Katakana}ー"
_UNSPACED = regex.compile(rf"([{_HAN}{_KANA}\p{{Thai}}\p{{Lao}}\p{{Khmer}}\p{{Myanmar}}]+)")
_HAS_HAN, _HAS_KANA = regex.compile(_HAN), regex.compile(f"[{_KANA}]")
_HANGUL_EDGE = regex.compile(r"(?<=[^\p{Hangul}\s])(?=\p{Hangul})|(?<=\p{Hangul})(?=[^\p{Hangul}\s])")
# What may follow a word and leave it the same thing, in scripts that Snowball has no stemmer for.
_ENDING = re.compile(
    "(?:[이가은는을를의에와과도만로께서야요다죠]|으로|에게|부터|까지|라고|라는|입니다|이?[었였](?:다|습니다)|예요|님|씨|시|군)"
    "{1,3}"
    "|[市省县区都府州队年朝代部人]|时期|มหานคร"
    "|లోని|లో|కి|కు|ను|ని|తో|గా|లు|యొక్క"
    "|ের|র|কে|তে|ে|য়|য়ের|টি|টা"
)
_YES_OR_NO = ("yes", "no")  # MKQA's, in every language
_DOUBT_BEFORE = re.compile(rf"(?:{NEGATION}|{OR})(?: \w{{1,3}}){{0,2}} ?\Z")
_DOUBT_AFTER = re.compile(rf" ?(?:{NEGATION_AFTER}|{OR})")
_GAP = re.compile(r"(?<=[^\x00-\u0dff]) | (?=[^\x00-\u0dff])")  # between words of an unspaced script
_CHARACTER = re.compile(r"[\u3400-\u9fff]")
_SHORTEST_STEM, _LONGEST_ENDING = 3, 4


def is_same(text: str, other: str, language: str) -> bool:
    """SQuAD's exact match: the same but for case, punctuation, articles, spaces and spelling variants."""
    one, two = ("".join(_without_articles(tuple(_normalise(t).split()), language)) for t in (text, other))
    return one == two or _simplified(one) == _simplified(two)


def holds(text: str, part: str, language: str, *, inflected: bool = False) -> bool:
    """Whether `text` asserts `part`, or with `inflected`, words of the same stems."""
    found, wanted = _words(_normalise(text), language), _words(_normalise(part), language)
    if not wanted or " ".join(wanted) in _YES_OR_NO:
        return bool(wanted) and found[:1] == wanted  # not as in `I have no idea`
    if len(wanted) > 1 and wanted[0] in _articles(language):
        wanted = wanted[1:]
    places = _stem_places(found, wanted, language) if inflected else _places(found, wanted)
    return any(_is_asserted(found, start, end) for start, end in places)


def overlaps(text: str, other: str, language: str) -> bool:
    """Whether two texts share half of `other`'s words or Chinese characters, or one holds the other."""
    found, wanted = (_without_articles(_words(_normalise(t), language), language) for t in (text, other))
    shared = {_stem(word, language) for word in found} & {_stem(word, language) for word in wanted}
    whole = "".join(wanted)
    inside = not whole.isascii() and whole in "".join(found)
    characters = set(_CHARACTER.findall(whole))  # each of which means something by itself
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
            if not rest or _ENDING.fullmatch(rest):
                yield first, after


def _stem_places(found: tuple[str, ...], wanted: tuple[str, ...], language: str) -> Iterator[tuple[int, int]]:
    for first in range(len(found) - len(wanted) + 1):
        if all(_same_stem(*pair, language) for pair in zip(found[first:], wanted, strict=False)):
            yield first, first + len(wanted)


def _same_stem(word: str, other: str, language: str) -> bool:
    """A stemmer may cut a name's own last letters, so a word's stem may also be the other word whole."""
    shared = {word, _stem(word, language)} & {other, _stem(other, language)}
    longest = max(len(word), len(other))
    return word == other or any(len(s) >= max(_SHORTEST_STEM, longest - _LONGEST_ENDING) for s in shared)


def _is_asserted(found: tuple[str, ...], start: int, end: int) -> bool:
    before, after = " ".join(found[max(start - 5, 0) : start]), " ".join(found[end : end + 4])
    return not (_DOUBT_BEFORE.search(_GAP.sub("", before)) or _DOUBT_AFTER.match(_GAP.sub("", f" {after}")))


@lru_cache(maxsize=4096)
def _normalise(text: str) -> str:
    """The text in lower case and one spelling, without punctuation unless that is all that it has."""
    text = _IGNORED.sub("", ascii_digits(unicodedata.normalize("NFKC", text).casefold())).translate(_VARIANTS)
    return " ".join(_ARABIC_ARTICLE.sub("", _PUNCTUATION.sub(" ", text)).split() or text.split())


def _simplified(text: str) -> str:
    """The text with simplified Chinese characters for traditional ones."""
    return _converter().convert(text) if _HAS_HAN.search(text) and text.isprintable() else text


@lru_cache(maxsize=4096)
def _words(text: str, language: str) -> tuple[str, ...]:
    """The words of a normalised text. In Japanese, kanji keep their own forms."""
    japanese = language == "ja" or bool(_HAS_KANA.search(text))
    found = []
    for number, part in enumerate(_UNSPACED.split(text)):
        if number % 2 == 0:
            found += _HANGUL_EDGE.sub(" ", part).split()
        elif _HAS_HAN.match(part) and not japanese:
            import rjieba  # its dictionary takes a moment to load

            found += rjieba.cut(_simplified(part), False)
        else:
            found += WordBreaker(part, "und")
    return tuple(found)


@cache
def _articles(language: str) -> frozenset[str]:
    return frozenset(f"{_ANY_ARTICLES} {_OWN_ARTICLES.get(language, '')}".split())


def _without_articles(found: tuple[str, ...], language: str) -> tuple[str, ...]:
    """An article stands before a word: the A of `Hepatitis A` is none."""
    kept = [word for word in found[:-1] if word not in _articles(language)]
    return (*kept, *found[-1:])


def _stem(word: str, language: str) -> str:
    """The word less its inflection, or the word itself if it has digits or Snowball lacks the language."""
    stemmer = _stemmer(language)
    return stemmer.stemWord(word) if stemmer and not re.search(r"\d", word) else word


@cache
def _stemmer(language: str) -> Any:
    try:
        return Stemmer.Stemmer(language.partition("-")[0])
    except KeyError:
        return None


@cache
def _converter() -> Any:
    from opencc import OpenCC

    return OpenCC("t2s")
