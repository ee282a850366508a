"""The script of each letter, and which languages each script can mean."""

from collections.abc import Iterable, Mapping

import regex

from langspan.data.languages import (
    SECOND_SCRIPTS,
    TRADITIONAL,
    Language,
    code_with_script,
    known_languages,
    language_name,
    language_row,
    shipped_languages,
    split_script,
)
from langspan.errors import InputError

LATIN, HAN, HIRAGANA, KATAKANA, HANGUL, OTHER = "Latn", "Hani", "Hira", "Kana", "Hang", "other"
_CODES = {"Latin": LATIN, "Han": HAN, "Hiragana": HIRAGANA, "Cyrillic": "Cyrl", "Bengali": "Beng"}
# About how many Latin letters say as much as one of these.
WEIGHTS = {HAN: 3, HIRAGANA: 2, KATAKANA: 2, HANGUL: 2}
_FIRST_MARK = 0x100
_JOINER = regex.compile(r"[\p{M}ʻʼ\u200c\u200dー々\u0640\u00ad]")
_OUTLINED = {character: character for character in "\n。！？।.!?:'"} | {"’": "'", "*": " "}
# Varieties that the identifier takes for the standard language.
VARIETIES = dict.fromkeys(("acm", "acq", "aeb", "ajp", "apc", "ars", "ary", "arz"), "ar") | {"yue": "zh"}


class Scripts(dict[int, str]):
    """The scripts of the known languages and of a user's.

    It is also the table by which `outline` translates a text, and fills itself as characters are met.
    """

    def __init__(self, languages: Mapping[str, Language]) -> None:
        self.languages: dict[str, list[str]] = {KATAKANA: ["ja"]}
        for code, row in known_languages().items():
            self.languages.setdefault(_CODES.get(row.script, row.script), []).append(code)
        for code, script in SECOND_SCRIPTS.items():
            self.languages[script].append(code)
        self._patterns = {script: _letters(script) for script in self.languages}
        self._known_as: dict[str, str] = {}
        self._table = languages
        self._listed = {code: self._script_in(code, row) for code, row in languages.items()}
        for code, row in languages.items():
            self._add(code, row, self._listed[code])
        self._names = [*self.languages, OTHER]

    def __missing__(self, point: int) -> str:
        character = chr(point)
        if script := self._script_of(character):
            self[point] = chr(_FIRST_MARK + self._names.index(script))
        elif _JOINER.match(character):
            self[point] = "+"
        else:
            self[point] = _OUTLINED.get(character, " " if character.isspace() else "#")
        return self[point]

    def outline(self, text: str) -> str:
        """The text with a mark of its script for each letter, and `+` for what only continues a word.

        Line breaks, spaces, apostrophes and a sentence's punctuation stay; the rest becomes `#`.
        """
        return text.translate(self)

    def marked(self, mark: str) -> str:
        """The script that a mark in an outline stands for."""
        return self._names[ord(mark) - _FIRST_MARK]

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
            self._patterns.setdefault(script, _letters(script))

    def _script_in(self, code: str, row: Language) -> str | None:
        """Our name for a row's script, of which `latin`, `Latn` and `Latin` are spellings."""
        letters = _checked_letters(code, row)
        letter = letters.search(row.keyword or "")
        script = self._script_of(letter[0]) if letter else None
        return row.script if script == OTHER else script

    def _script_of(self, character: str) -> str | None:
        if not _LETTER.match(character):
            return None
        return next((script for script, letters in self._patterns.items() if letters.match(character)), OTHER)


_LETTER = regex.compile(r"[[\p{L}\p{M}]--\p{Script=Common}--\p{Script=Inherited}]", regex.V1)


def check_languages(languages: Mapping[str, Language]) -> None:
    """Refuse a table in which a language's script is no script, or is not that of its keyword."""
    for code, row in languages.items():
        _checked_letters(code, row)


def check_identifiable(codes: Iterable[str], languages: Mapping[str, Language] | None = None) -> None:
    """Refuse a language whose every response would be in doubt."""
    scripts = Scripts(shipped_languages() | dict(languages or {}))
    for code in codes:
        scripts.identifiable(code)


def _letters(script: str) -> regex.Pattern[str]:
    return regex.compile(rf"\p{{Script={script}}}")


def _checked_letters(code: str, row: Language) -> regex.Pattern[str]:
    try:
        if not regex.fullmatch(r"[A-Za-z_ ]+", row.script):
            raise regex.error("not a name")
        letters = _letters(row.script)
    except regex.error:
        raise InputError(
            f"Language {code}: {row.script!r} is not a Unicode script, such as Latin or Hangul."
        ) from None
    japanese = letters.match("あ") and regex.search(r"[\p{Han}\p{Katakana}]", row.keyword or "")
    if row.keyword and not letters.search(row.keyword) and not japanese:
        raise InputError(f"Language {code}: its keyword {row.keyword!r} has no letter of {row.script}.")
    return letters
