"""The paper's way to a reply's language, faults included: by its script, and then by langdetect."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import regex
from langdetect import DetectorFactory, LangDetectException
from langdetect.detector_factory import PROFILES_DIRECTORY

from langspan.data.gold import ascii_digits
from langspan.data.languages import Language, shipped_languages

LATIN, KANA, OTHER = "Latin", "Hiragana", "other"
MIN_LATIN_LETTERS = 8
NUMBER = re.compile(r"-?[0-9][0-9,]*(?:\.[0-9]+)?")
_MATHS = re.compile(rf"\\[A-Za-z]+|\\[()\[\]]|[${{}}]|{NUMBER.pattern}")
_PROFILES = {path.name: path for path in sorted(Path(PROFILES_DIRECTORY).glob("[!.]*"))}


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

    def language_of(self, visible: str) -> str | None:
        """Japanese if there is any kana; else the commonest script, and langdetect if languages share it."""
        prose = _MATHS.sub(" ", ascii_digits(visible))
        counts = self._count(prose)
        if not counts:
            return None
        script = KANA if counts[KANA] else counts.most_common(1)[0][0]
        if script == OTHER or (script == LATIN and counts[LATIN] < MIN_LATIN_LETTERS):
            return None
        candidates = self.languages[script]
        return _langdetect_choice(prose, candidates) if self.needs_profiles(script) else candidates[0]

    def _count(self, text: str) -> Counter[str]:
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
        elif all(code in _PROFILES for code in codes if code in shipped_languages()):
            kept.update(code for code in codes if code in _PROFILES)
    return {code: row for code, row in (shipped_languages() | table).items() if code in kept}


def _langdetect_choice(prose: str, candidates: list[str]) -> str | None:
    """The best of `candidates` among those that langdetect offers."""
    detector = _factory().create()
    detector.append(prose)
    try:
        return next((offer.lang for offer in detector.get_probabilities() if offer.lang in candidates), None)
    except LangDetectException:
        return None


@cache
def _factory() -> DetectorFactory:
    """Our own detector factory, so that the seed holds in every process and affects no other code."""
    factory = DetectorFactory()
    factory.load_json_profile([path.read_bytes() for path in _PROFILES.values()])
    factory.set_seed(0)
    return factory


def _sample(language: Language) -> str:
    """A letter of its script, by which `latin`, `Latn` and `Latin` are seen to be one."""
    letter = regex.search(_letters(language.script), language.keyword or "", regex.V1)
    return letter[0] if letter else ""


def _letters(script: str) -> str:
    return r"[\p{Script=Hiragana}\p{Script=Katakana}]" if script == KANA else rf"[\p{{Script={script}}}]"
