"""The one analysis of a text's languages, from which its spans and every measure of fidelity are read."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import groupby
from operator import attrgetter
from typing import Literal

from langspan.data.languages import TRADITIONAL, UNIDENTIFIED_SCRIPTS, split_script
from langspan.scoring.identification.identifier import quick_guess
from langspan.scoring.identification.loops import find_loop
from langspan.scoring.identification.markup import Stretch, blanked, set_apart
from langspan.scoring.identification.scripts import HAN, HANGUL, HIRAGANA, KATAKANA, LATIN, Scripts
from langspan.scoring.identification.switching import languages_of
from langspan.scoring.identification.words import Word, mark_borrowings, mark_names, mark_quotations, words_of

_DICTATED = r"[Ff](?i:(?<![a-z].)inal answer(?=[*_ ]{0,3}[:\n]))"  # a label that prompts dictate in English
_CHINESE_ONLY = re.compile("[，是们們这這个为说么吗呢您她给从还没]|(?<![目])的(?![なに])")
# Words of characters that Japanese has too.
_CHINESE_WORD = re.compile("个|因此|所以|可以|但是|就是|首先|然后|如果|或者|一共")
_COUNTED = re.compile(r"[^\W_]\S*+")
_UNSPACED = (HAN, HIRAGANA, KATAKANA, "Thai", "Laoo", "Khmr", "Mymr", "Tibt")
_LEAST_LATIN_LETTERS = 8
_LONGEST_HANJA = 4
_KANA_SHARE = 0.1  # of weighted kana and Han; Chinese that quotes a Japanese name stays under it
_FEW_LATIN_LETTERS = 40  # among another script, so few are taken for English
_LINE_WORDS, _LETTERS_A_WORD = 5, 4  # the second for scripts that put no spaces between words
_ENGLISH_WORD = re.compile("[a-z]{4,}")
_JOINED = re.compile(r"[!-~।]{0,3}[\u0370-\u0dff\uac00-\ud7af]")


class Prose:
    """A text's words with their languages, and the stretches that have none.

    `asked` is the language to expect of a few words. `names` are texts that say nothing of the language.
    """

    def __init__(self, text: str, scripts: Scripts, asked: str, names: Sequence[str] = ()) -> None:
        self.text, self.scripts, self._users_code = text, scripts, asked
        self.asked = scripts.known_as(asked) or asked
        self.asked_language, self._asked_script = split_script(self.asked)  # `sr` and `Latn` of `sr-Latn`
        self.loop = find_loop(text)
        rest, self.apart = _without_markup(text, self.loop)
        pattern = "|".join([_DICTATED, *(rf"(?<![a-zA-Z]){re.escape(name)}(?![a-z])" for name in names)])
        named: list[Stretch] = [(*name.span(), "name") for name in re.finditer(pattern, rest)]
        self.apart += named
        self._rest = blanked(rest, named)
        self.words = words_of(self._rest, scripts)
        mark_borrowings(self.words, self._rest)
        self._identify([word for word in self.words if word.kind == "prose"])
        mark_names(self.words, self._rest)
        self.prose = [word for word in self.words if word.kind == "prose"]
        self._weights = _weigh(self.prose, "language")
        if len(self._weights) > 1:
            mark_quotations(self.prose, self._rest, self.language())
            self.prose = [word for word in self.prose if word.kind == "prose"]
            self._weights = _weigh(self.prose, "language")
        if sum(self._weights.values()) < _LEAST_LATIN_LETTERS and all(w.script == LATIN for w in self.prose):
            self._weights.clear()
        if self.loop and self._weights:  # it is prose of no language, and may outweigh the rest
            self._weights[None] = sum(w.weight for w in words_of(text[slice(*self.loop)], scripts))
        self.weight = sum(self._weights.values())  # of all the prose, in Latin letters that say as much

    @cached_property
    def script(self) -> str | None:
        return _commonest(_weigh(self.prose, "script")) if self.weight else None

    def language(self) -> str | None:
        """The language in which most of the prose is written. None if most of it is a loop."""
        return _commonest(self._weights)

    def as_asked(self, language: str | None) -> str | None:
        """The user's own code if this is the language asked: their `pt-BR` is identified as `pt`."""
        return self._users_code if language == self.asked else language

    def share(self, language: str | None) -> float:
        """The share of the prose that is in `language`; 0 without prose."""
        return self._weights.get(language, 0) / self.weight if self.weight else 0.0

    def is_one_word(self) -> bool:
        """Whether the prose is one word in Latin letters, which any language might have, or none."""
        return self.script == LATIN and len({word.text.casefold() for word in self.prose}) == 1

    def is_guess(self) -> bool:
        """Whether the language may be one that the identifier lacks, which it would take for another."""
        language = self.language()
        if language is None or self.script is None:
            return False
        if self._is_unidentifiable(self.script) and language != "en":
            return True
        candidates = self.scripts.languages.get(self.script, [])
        shared = self.script == LATIN or (len(candidates) > 1 and self.asked_language in candidates)
        is_other = language not in (self.asked, self.asked_language)
        return shared and is_other and not _is_confirmed(self.prose, language)

    def first_switch(self) -> int | None:
        """Where the first word starts that is in another language than the one asked."""
        others = (word.start for word in self.prose if word.language not in (self.asked, None))
        return next(others, None) if self.weight else None

    def lines_pass(self) -> bool | None:
        """Whether each line of five words or more is mostly in the language asked. None if none is."""
        if not self._long_lines:
            return None
        return self.share(self.asked) == 1 or all(
            not line or _commonest(_weigh(line, "language")) == self.asked for line in self._long_lines
        )

    def words_pass(self) -> bool | None:
        """Whether those lines are also free of English words, as the language-confusion benchmark tells them.

        None if the lines fail, and for a language in Latin letters.
        """
        in_latin = self._asked_script == LATIN or self.asked in self.scripts.languages[LATIN]
        if in_latin or not self.lines_pass():
            return None
        return not any(self._is_english(word) for line in self._long_lines for word in line)

    def _is_english(self, word: Word) -> bool:
        """Four small letters or more, which are not joined to a word of a script that writes spaces."""
        if word.script != LATIN or not _ENGLISH_WORD.fullmatch(word.text):
            return False
        before, after = self._rest[max(word.start - 4, 0) : word.start], self._rest[word.end : word.end + 4]
        return not (_JOINED.match(before[::-1]) or _JOINED.match(after))

    @cached_property
    def _long_lines(self) -> list[list[Word]]:
        """The prose of each line that has five words, counting its names, numbers and symbols."""
        prose = {line: list(words) for line, words in groupby(self.prose, attrgetter("line"))}
        lines, start = [], 0
        for number, blank in enumerate(self._rest.split("\n") if self.weight else ()):
            words, end = prose.get(number, []), start + len(blank)
            if len(words) >= _LINE_WORDS or (blank and self._length(words, start, end) >= _LINE_WORDS):
                lines.append(words)
            start = end + 1
        return lines

    def _length(self, words: list[Word], start: int, end: int) -> float:
        unspaced = sum(word.weight / _LETTERS_A_WORD - 1 for word in words if word.script in _UNSPACED)
        return max(len(words), len(_COUNTED.findall(self.text, start, end))) + unspaced

    def _identify(self, words: list[Word]) -> None:
        by_script: dict[str, list[Word]] = {}
        for script, run in groupby(words, attrgetter("script")):
            by_script.setdefault(HAN if script in (HIRAGANA, KATAKANA) else script, []).extend(run)
        for script, own in by_script.items():
            candidates = self.scripts.languages.get(script, [])
            borrowed = script == LATIN and len(by_script) > 1 and self.asked_language not in candidates
            # Korean writes some of its own words in Han characters, a few at a time.
            among_hangul = script == HAN and len(by_script.get(HANGUL, ())) > len(own)
            if among_hangul and all(w.script == HAN and len(w.text) <= _LONGEST_HANJA for w in own):
                found: list[str | None] = ["ko"] * len(own)
            elif script == HAN:
                found = self._chinese_or_japanese(own)
            elif borrowed and sum(word.weight for word in own) < _FEW_LATIN_LETTERS:
                found = ["en"] * len(own)
            elif len(candidates) > 1:
                found = languages_of(own, candidates, self.asked_language)
            else:
                found = [next(iter(candidates), None)] * len(own)
            for word, language in zip(own, found, strict=True):
                word.language = language
            self._tell_script(own, script)

    def _tell_script(self, words: list[Word], script: str) -> None:
        """Name as asked the words that are in the script asked, and not clearly in another language."""
        languages: set[str | None] = {self.asked_language}
        if self._is_unidentifiable(script):
            languages |= {code for code in _weigh(words, "language") if not _is_confirmed(words, code)}
        if self._asked_script == TRADITIONAL:
            letters = "".join(word.text for word in words)
            as_asked = len(letters.encode("big5", "ignore")) >= len(letters.encode("gb2312", "ignore"))
        else:
            as_asked = self._asked_script in (None, script)
        name = self.asked if as_asked else self.asked_language
        for word in words if languages != {name} else ():
            if word.language in languages:
                word.language = name

    def _is_unidentifiable(self, script: str) -> bool:
        """Whether the language asked is written in this script, though the identifier does not know it so."""
        usual = UNIDENTIFIED_SCRIPTS.get(self.asked_language) or self.scripts.lacking(self.asked)
        written = script in (self._asked_script, usual)
        return written and self.asked_language not in self.scripts.languages.get(script, ())

    def _chinese_or_japanese(self, words: list[Word]) -> list[str | None]:
        """A sentence in Han alone goes with the rest, unless only Chinese writes one of its characters."""
        if all(word.script == HAN for word in words):
            return ["zh"] * len(words)
        overall, found = self._by_kana(words) or "zh", list[str | None]()
        for _, group in groupby(words, attrgetter("sentence")):
            sentence = list(group)
            language = self._by_kana(sentence) or overall
            found += ["zh" if language == "ja" and _is_chinese(word.text) else language for word in sentence]
        return found

    def _by_kana(self, words: list[Word]) -> str | None:
        """Han among kana is Japanese, unless the kana only spell names in Chinese text."""
        weights = _weigh(words, "script")
        chinese = bool(_CHINESE_ONLY.search(self._rest, words[0].start, words[-1].end))
        kana = weights[HIRAGANA]
        if kana > _KANA_SHARE * weights[HAN] or not chinese:
            kana += weights[KATAKANA]
        return "ja" if kana > _KANA_SHARE * (kana + weights[HAN]) else "zh" if chinese else None


@lru_cache(maxsize=4096)
def _is_chinese(word: str) -> bool:
    """Whether a word among Japanese is listed, or has a simplified character that Japanese lacks."""
    simplified = (c for c in word if c.encode("gb2312", "ignore") and not c.encode("cp932", "ignore"))
    return any(simplified) or bool(_CHINESE_WORD.search(word))


def _is_confirmed(words: Iterable[Word], language: str | None) -> bool:
    """Whether CLD2 agrees on the words that were given a language. Of a little English it is never sure."""
    text = " ".join(word.text for word in words if word.language == language)
    guess, reliable = quick_guess(text)
    is_sure = reliable or (language == "en" and len(text) < _FEW_LATIN_LETTERS)
    return is_sure and guess is not None and guess == language


def _without_markup(text: str, loop: tuple[int, int] | None) -> tuple[str, list[Stretch]]:
    """`set_apart` on either side of a loop, which is itself set apart as prose."""
    if not loop:
        return set_apart(text)
    start, end = loop
    (before, first), (after, second) = set_apart(text[:start]), set_apart(text[end:])
    moved: list[Stretch] = [(end + left, end + right, kind) for left, right, kind in second]
    return before + "\0" * (end - start) + after, [*first, (start, end, "prose"), *moved]


def _weigh(words: Iterable[Word], by: Literal["script", "language"]) -> dict[str | None, int]:
    weights: dict[str | None, int] = defaultdict(int)
    for word in words:
        weights[word.script if by == "script" else word.language] += word.weight
    return weights


def _commonest(weights: dict[str | None, int]) -> str | None:
    return max(weights, key=weights.__getitem__, default=None)
