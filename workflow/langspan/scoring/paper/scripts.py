"""Counting a text's letters by script, and which languages of the table each script can mean."""

from collections import Counter
from collections.abc import Mapping

import regex

from langspan.data.languages import Language, shipped_languages
from langspan.scoring.paper.profiles import profile_codes

LATIN, KANA, OTHER = "Latin", "Hiragana", "other"
MIN_LATIN_LETTERS = 8


class Scripts:
    """The scripts of a language table. Hiragana stands for both kinds of kana."""

    def __init__(self, languages: Mapping[str, Language]) -> None:
        self.languages: dict[str, list[str]] = {}
        for code, language in languages.items():
            alike = (s for s in self.languages if regex.search(_letters(s), _sample(language), regex.V1))
            self.languages.setdefault(next(alike, language.script), []).append(code)
        self._names = [*self.languages, OTHER]
        own = [_letters(script) for script in self.languages]
        other = rf"[\p{{L}}--\p{{Script=Common}}--[{''.join(own)}]]"
        self._letters = regex.compile(
            "|".join([*(rf"([\p{{L}}&&{s}]+)" for s in own), f"({other}+)"]), regex.V1
        )

    def count(self, text: str) -> Counter[str]:
        """Letters per script."""
        counts: Counter[str] = Counter()
        runs = self._letters.findall(text)
        for name, column in zip(self._names, zip(*runs, strict=True), strict=False):
            if letters := sum(map(len, column)):
                counts[name] = letters
        return counts

    def needs_profiles(self, script: str) -> bool:
        return script == LATIN or len(self.languages[script]) > 1


def distinguishable(languages: Mapping[str, Language]) -> dict[str, Language]:
    """The languages that the paper's rule can choose among: where they share a script, langdetect's."""
    table = {code: row for code, row in languages.items() if row.keyword}
    scripts, kept = Scripts(table), set(shipped_languages())
    for script, codes in scripts.languages.items():
        if not scripts.needs_profiles(script):
            kept.update(codes)
        elif all(code in profile_codes() for code in codes if code in shipped_languages()):
            kept.update(code for code in codes if code in profile_codes())
    return {code: row for code, row in (shipped_languages() | table).items() if code in kept}


def _sample(language: Language) -> str:
    """A letter of its script, by which `latin`, `Latn` and `Latin` are seen to be one."""
    letter = regex.search(_letters(language.script), language.keyword or "", regex.V1)
    return letter[0] if letter else ""


def _letters(script: str) -> str:
    return r"[\p{Script=Hiragana}\p{Script=Katakana}]" if script == KANA else rf"[\p{{Script={script}}}]"
