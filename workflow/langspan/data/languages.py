"""Languages: codes, names, scripts and number formats from CLDR, and our words for prompts and scoring."""

import re
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Annotated, Any, Literal

import regex
import yaml
from babel import Locale, localedata
from babel.core import get_global
from pydantic import BaseModel, ConfigDict, Field, field_validator

from langspan.errors import InputError
from langspan.project import RESOURCES

Words = tuple[Annotated[str, Field(pattern=r"\S")], ...]

# Codes and names in data sets that CLDR does not lead to the language's usual code.
_ALIASES = {"nb": "no", "pbt": "ps", "quy": "qu", "farsi": "fa", "chichewa": "ny", "luganda": "lg"}
_NO_LANGUAGE = ("und", "mul", "zxx", "root")
_UNICODE_SCRIPTS = {"Hans": "Hani", "Hant": "Hani", "Jpan": "Hira", "Kore": "Hang"}
SECOND_SCRIPTS = {"sr": "Latn", "uz": "Cyrl"}  # in which the identifier knows these languages too
# Scripts that these languages are commonly written in too, and in which the identifier does not know them.
UNIDENTIFIED_SCRIPTS = dict.fromkeys(("kk", "tt", "ug"), "Latn") | dict.fromkeys(("az", "bs", "tk"), "Cyrl")
TRADITIONAL = "Hant"
NO_LETTERS = regex.compile("(?!)")
_ENGLISH = Locale("en")


class Language(BaseModel):
    """What we know of one language. Prompts use `name` and `keyword`; the rest is for scoring."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str = Field(min_length=1, description="The language's name in English.")
    keyword: str | None = Field(min_length=1, description="The word for 'Answer' that ends a prompt.")
    script: str = Field(description="The Unicode script of its letters, such as `Latin` or `Hangul`.")
    decimal_mark: Literal[".", ","] | None = Field(
        None, description="By default CLDR's for the code, and else a point."
    )
    synonyms: Words = Field((), description="Other words that announce an answer, such as 'final result'.")
    links: Words = Field((), description="Words for 'is' between the keyword and the answer; by default any.")
    headings: Words = Field((), description="Phrases that hold the keyword but state nothing.")
    question_labels: Words = Field((), description="Words that, with a colon, start the next problem.")
    numerals: Words = Field((), description="Words for 0, 1, 2 and so on; `/` separates forms of one.")
    scales: Words = Field((), description="Words that multiply a number, as `word=power of ten`.")
    asides: Words = Field((), description="Phrases around a number, `#`, that is no answer: 'out of #'.")

    @field_validator("scales")
    @classmethod
    def _word_and_power(cls, scales: tuple[str, ...]) -> tuple[str, ...]:
        for scale in scales:
            if not re.fullmatch(r"[^=\s]+=[0-9]{1,2}", scale):
                raise ValueError(f"{scale!r} must be a word and its power of ten, such as million=6")
        return scales


@cache
def shipped_languages() -> dict[str, Language]:
    """The paper's eleven languages, in its order."""
    return {code: Language(**row) for code, row in _rows("languages.yaml").items()}


@cache
def known_languages() -> dict[str, Language]:
    """The languages that the robust rule identifies with no YAML: the paper's, then the others by code."""
    more = _rows("more_languages.yaml")
    return shipped_languages() | {code: _from_cldr(code, **row) for code, row in more.items()}


def language_code(written: str, languages: Mapping[str, Language] | None = None) -> str:
    """The code for a language as people and data sets write it: `DE`, `yor`, `deu_Latn`, `pt-BR`, `German`.

    The codes and names in `languages` come first. A region is dropped. A script is kept where it is not the
    language's usual one: `srp_Latn` is `sr-Latn`, and `zho_Hant` and `zh-TW` are `zh-Hant`.
    """
    languages = languages or shipped_languages()
    if written in languages:
        return written
    text = _plain(written)
    own = {language.name.lower(): code for code, language in languages.items()}
    own |= {_plain(code): code for code in languages}
    if text in own:
        return own[text]
    code = code_with_script(text)
    if code and "-" in code:
        return own.get(_plain(code), code)
    if (first := text.partition("-")[0]) in own:
        return own[first]
    if code is None:
        raise InputError(f"unknown language {written!r:.40}; give a code such as de, yor or pt-BR, or a name")
    return next((mine for mine in languages if mine.isalpha() and cldr_code(mine) == code), code)


def cldr_code(written: str) -> str | None:
    """As `code_with_script`, less a script that the plain code covers too: `zh-Hant` is a kind of `zh`."""
    code = code_with_script(written)
    language, script = split_script(code or "")
    return language if script and script in (TRADITIONAL, SECOND_SCRIPTS.get(language)) else code


def split_script(code: str) -> tuple[str, str | None]:
    """`sr` and `Latn` for `sr-Latn`. A code that names no script comes with None."""
    found = re.fullmatch(r"([a-z]{2,3})-([A-Z][a-z]{3})", code)
    return (found[1], found[2]) if found else (code, None)


@lru_cache(maxsize=4096)
def code_with_script(written: str) -> str | None:
    """CLDR's code for a code or an English name, whatever a user's table says. None if it has none."""
    text = _plain(written)
    first, *subtags = _codes_by_name().get(text, text).split("-")
    code, *implied = get_global("language_aliases").get(first, first).split("_")
    code = _ALIASES.get(code, code)
    # CLDR names some 650 languages. Thousands more count only with a subtag, as in `acm_Arab`.
    is_language = code in _ENGLISH.languages or (subtags and _script(code))
    if code in _NO_LANGUAGE or not is_language:
        return None
    script = next((tag.title() for tag in (*subtags, *implied) if tag.title() in _ENGLISH.scripts), "")
    if code == "zh" and (script == TRADITIONAL or (not script and {"tw", "hk", "mo"} & set(subtags))):
        return f"zh-{TRADITIONAL}"
    script = _UNICODE_SCRIPTS.get(script, script)
    return code if script in ("", _script(code)) else f"{code}-{script}"


def language_row(code: str, languages: Mapping[str, Language] | None = None) -> Language:
    """What we know of the language with this code. Of one that is not listed, that is what CLDR says."""
    if row := (languages or {}).get(code) or known_languages().get(code):
        return row
    row, usual = _from_cldr(code, keyword=None), known_languages().get(split_script(code)[0])
    if usual is None:
        return row
    words = filter(None, (usual.keyword, *usual.synonyms))
    keyword = next(filter(letters_of(row.script).match, words), None)
    return usual.model_copy(update={"name": row.name, "script": row.script, "keyword": keyword})


def language_name(code: str, languages: Mapping[str, Language] | None = None) -> str:
    """The language's name in English, or the code itself where none is known."""
    return language_row(code, languages).name if code else code


def prompt_words(code: str, languages: Mapping[str, Language] | None = None) -> dict[str, str]:
    """The `name` and `keyword` that prompts need. An English keyword would pull responses into English."""
    row = language_row(code, languages)
    if row.keyword is None:
        raise InputError(
            f"prompts end with the word for 'Answer', and we have none in {row.name}. Give it under "
            f"`new_languages`, as `{code}: {{name: {row.name}, keyword: …, script: {row.script}}}`."
        )
    return {"name": row.name, "keyword": row.keyword}


def has_decimal_comma(code: str, languages: Mapping[str, Language]) -> bool:
    """Whether the language writes a comma before decimals with the digits 0 to 9."""
    return (languages[code].decimal_mark or _locale(code).number_symbols["latn"]["decimal"]) == ","


def scale_words(code: str, row: Language) -> dict[str, int]:
    """Words that multiply the number before them, and their powers of ten: the row's own, or else CLDR's."""
    if row.scales or code in shipped_languages():
        return {word: int(power) for word, power in (scale.split("=") for scale in row.scales)}
    return {
        word[1]: len(magnitude) - 1
        for patterns in _locale(code).compact_decimal_formats.get("long", {}).values()
        for magnitude, pattern in patterns.items()
        if (word := re.fullmatch(r"0\s(\S{3,})", pattern.pattern))
    }


@cache
def letters_of(script: str) -> regex.Pattern[str]:
    """A pattern for a script's letters, or `NO_LETTERS`: CLDR names scripts that Unicode lacks."""
    try:
        return regex.compile(rf"\p{{Script={script}}}") if re.fullmatch("[A-Za-z_ ]+", script) else NO_LETTERS
    except regex.error:
        return NO_LETTERS


def _rows(name: str) -> dict[str, dict[str, Any]]:
    return yaml.load((RESOURCES / name).read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def _plain(written: str) -> str:
    return written.strip().lower().replace("_", "-")


def _from_cldr(code: str, **words: Any) -> Language:
    language, _, script = code.partition("-")
    name = _ENGLISH.languages.get(language, language)
    name = f"{name} ({_ENGLISH.scripts.get(script, script)})" if script else name
    script = _UNICODE_SCRIPTS.get(script, script) or _script(language) or "Zzzz"
    return Language(name=name, script=script, **words)


def _script(code: str) -> str | None:
    likely = get_global("likely_subtags").get(code)
    script = likely.split("_")[1] if likely else None
    return _UNICODE_SCRIPTS.get(script or "", script)


@cache
def _codes_by_name() -> dict[str, str]:
    """A name that is spelt as a code, such as Ga, is taken for the code."""
    names = {name.lower(): _plain(code) for code, name in _ENGLISH.languages.items()}
    codes = {*_ENGLISH.languages, *get_global("language_aliases")}
    return {name: code for name, code in names.items() if name not in codes}


@cache
def _locale(code: str) -> Locale:
    language = (cldr_code(code) or "").partition("-")[0]
    return Locale(language if language and localedata.exists(language) else "root")
