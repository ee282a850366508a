"""A short text as words that can be compared, in any language.

Word boundaries are jieba's in Chinese, and ICU's in other scripts that write no spaces. Stems are Snowball's.
Traditional Chinese characters are read as simplified ones, by OpenCC. The lists of articles and endings are
model-written.
"""

import re
import unicodedata
from functools import cache, lru_cache
from typing import Any

import regex
import Stemmer
from icu4py.breakers import WordBreaker

from langspan.data.gold import ascii_digits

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
ENDING = re.compile(
    "(?:[이가은는을를의에와과도만로께서야요다죠]|으로|에게|부터|까지|라고|라는|입니다|이?[었였](?:다|습니다)|예요|님|씨|시|군)"
    "{1,3}"
    "|[市省县区都府州队年朝代部人]|时期|มหานคร"
    "|లోని|లో|కి|కు|ను|ని|తో|గా|లు|యొక్క"
    "|ের|র|কে|তে|ে|য়|য়ের|টি|টা"
)


@lru_cache(maxsize=4096)
def normalise(text: str) -> str:
    """The text in lower case and one spelling, without punctuation unless that is all that it has."""
    text = _IGNORED.sub("", ascii_digits(unicodedata.normalize("NFKC", text).casefold())).translate(_VARIANTS)
    return " ".join(_ARABIC_ARTICLE.sub("", _PUNCTUATION.sub(" ", text)).split() or text.split())


def simplified(text: str) -> str:
    """The text with simplified Chinese characters for traditional ones."""
    return _converter().convert(text) if _HAS_HAN.search(text) and text.isprintable() else text


@lru_cache(maxsize=4096)
def words(text: str, language: str) -> tuple[str, ...]:
    """The words of a normalised text. In Japanese, kanji keep their own forms."""
    japanese = language == "ja" or bool(_HAS_KANA.search(text))
    found = []
    for number, part in enumerate(_UNSPACED.split(text)):
        if number % 2 == 0:
            found += _HANGUL_EDGE.sub(" ", part).split()
        elif _HAS_HAN.match(part) and not japanese:
            import rjieba  # its dictionary takes a moment to load

            found += rjieba.cut(simplified(part), False)
        else:
            found += WordBreaker(part, "und")
    return tuple(found)


@cache
def articles(language: str) -> frozenset[str]:
    return frozenset(f"{_ANY_ARTICLES} {_OWN_ARTICLES.get(language, '')}".split())


def without_articles(found: tuple[str, ...], language: str) -> tuple[str, ...]:
    """An article stands before a word: the A of `Hepatitis A` is none."""
    return (*(word for word in found[:-1] if word not in articles(language)), *found[-1:])


def stem(word: str, language: str) -> str:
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
