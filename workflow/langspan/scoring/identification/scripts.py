"""The script of each letter, and which languages each script can mean."""

from collections.abc import Iterable, Mapping

import numpy as np
import regex

from langspan.data.languages import (
    NO_LETTERS,
    SECOND_SCRIPTS,
    TRADITIONAL,
    Language,
    code_with_script,
    known_languages,
    language_name,
    language_row,
    letters_of,
    shipped_languages,
    split_script,
)
from langspan.errors import InputError

LATIN, HAN, HIRAGANA, KATAKANA, HANGUL, OTHER = "Latn", "Hani", "Hira", "Kana", "Hang", "other"
_CODES = {"Latin": LATIN, "Han": HAN, "Hiragana": HIRAGANA, "Cyrillic": "Cyrl", "Bengali": "Beng"}
# About how many Latin letters say as much as one of these.
_WEIGHTS = {HAN: 3, HIRAGANA: 2, KATAKANA: 2, HANGUL: 2}
_UNMET, _APART, _JOINS, _APOSTROPHE, _FIRST_SCRIPT = range(5)  # what a character is to a word
_LETTER = regex.compile(r"[[\p{L}\p{M}]--\p{Script=Common}--\p{Script=Inherited}]", regex.V1)
_JOINER = regex.compile(r"[\p{M}ʻʼ\u200c\u200dー々\u0640\u00ad]")
# Varieties that the identifier takes for the standard language.
VARIETIES = dict.fromkeys(("acm", "acq", "aeb", "ajp", "apc", "ars", "ary", "arz"), "ar") | {"yue": "zh"}


class Scripts:
    """The scripts of the known languages and of a user's."""

    def __init__(self, languages: Mapping[str, Language]) -> None:
        check_languages(languages)
        self.languages: dict[str, list[str]] = {KATAKANA: ["ja"]}
        for code, row in known_languages().items():
            self.languages.setdefault(_CODES.get(row.script, row.script), []).append(code)
        for code, script in SECOND_SCRIPTS.items():
            self.languages[script].append(code)
        self._known_as: dict[str, str] = {}
        self._table = languages
        self._listed = {code: self._script_in(row) for code, row in languages.items()}
        for code, row in languages.items():
            self._add(code, row, self._listed[code])
        self._names = np.array([*self.languages, OTHER], object)
        self._weights = np.array([_WEIGHTS.get(script, 1) for script in self._names])
        self._marks = np.zeros(0x110000, np.uint8)  # of each character, once it has been met

    def runs(self, text: str) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The start, end, script and weight of each run of one script's letters, accents and apostrophes."""
        points = np.frombuffer(f" {text} ".encode("utf-32-le", "surrogatepass"), np.uint32)
        for point in set(points[self._marks.take(points) == _UNMET].tolist()):
            self._marks[point] = self._mark(chr(point))
        every = self._marks.take(points)
        places = (every != _JOINS).nonzero()[0]  # what only continues a word goes with the letter before it
        marks = every[places]
        apostrophes = (marks == _APOSTROPHE).nonzero()[0]
        inner = apostrophes[marks[apostrophes - 1] == every[places[apostrophes] + 1]]
        marks[inner] = marks[inner - 1]
        edges = (marks[1:] != marks[:-1]).nonzero()[0] + 1
        words = (marks[edges] >= _FIRST_SCRIPT).nonzero()[0]
        start, end = places[edges[words]] - 1, places[edges[words + 1]] - 1
        script = marks[edges[words]] - _FIRST_SCRIPT
        return start, end, self._names[script], (end - start) * self._weights[script]

    def known_as(self, code: str) -> str | None:
        """The code that identification gives to text in this language. None if it knows no such language."""
        code = self._known_as.get(code) or VARIETIES.get(code, code)
        return code if code in self._known_as or self._is_known(code) else None

    def identifiable(self, code: str) -> str:
        """The code, for a use that needs a sure reading: a language that the identifier lacks is refused."""
        if self.known_as(code) is None:
            raise InputError(
                f"our identifier does not know {language_name(code, self._table)} ({code}); leave it "
                "out, or give its responses to `langspan score`, which puts their language in doubt"
            )
        return code

    def lacking(self, code: str) -> str | None:
        """The script of a language that the identifier lacks. None for one that it knows."""
        if self.known_as(code):
            return None
        script = self._listed.get(code) or language_row(code).script
        return script if script in self.languages else OTHER

    def _is_known(self, code: str) -> bool:
        language, script = split_script(code)
        return language in known_languages() and script in (None, TRADITIONAL, *self.languages)

    def _add(self, code: str, row: Language, script: str | None) -> None:
        """A user's language is one that we know, perhaps by another code, or is alone in its script."""
        standard = code_with_script(code) or code_with_script(row.name) or code
        standard = VARIETIES.get(standard, standard)
        if self._is_known(standard):
            self._known_as[code] = standard
        elif script and list(self._listed.values()).count(script) == 1:
            self.languages[script], self._known_as[code] = [code], code

    def _script_in(self, row: Language) -> str | None:
        """Our name for a row's script, of which `latin`, `Latn` and `Latin` are spellings."""
        letter = letters_of(row.script).search(row.keyword or "")
        script = self._script_of(letter[0]) if letter else None
        return row.script if script == OTHER else script

    def _script_of(self, character: str) -> str | None:
        if not _LETTER.match(character):
            return None
        return next((script for script in self.languages if letters_of(script).match(character)), OTHER)

    def _mark(self, character: str) -> int:
        if script := self._script_of(character):
            return _FIRST_SCRIPT + self._names.tolist().index(script)
        return _JOINS if _JOINER.match(character) else _APOSTROPHE if character in "'’" else _APART


def check_languages(languages: Mapping[str, Language]) -> None:
    """Refuse a table in which a language's script is no script, or is not that of its keyword."""
    for code, row in languages.items():
        letters = letters_of(row.script)
        if letters is NO_LETTERS:
            raise InputError(f"Language {code}: {row.script!r} is not a Unicode script, such as Latin.")
        japanese = letters.match("あ") and regex.search(r"[\p{Han}\p{Katakana}]", row.keyword or "")
        if row.keyword and not letters.search(row.keyword) and not japanese:
            raise InputError(f"Language {code}: its keyword {row.keyword!r} has no letter of {row.script}.")


def check_identifiable(codes: Iterable[str], languages: Mapping[str, Language] | None = None) -> None:
    """Refuse a language whose every response would be in doubt."""
    scripts = Scripts(shipped_languages() | dict(languages or {}))
    for code in codes:
        scripts.identifiable(code)
