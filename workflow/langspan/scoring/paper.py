"""The paper's rule, faults included. Published tables depend on it, so nothing here may change a result.

The answer is the last number. The language is told by its script, and then by langdetect.
"""

import json
import math
import re
from collections import Counter
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import regex
from langdetect import DetectorFactory, LangDetectException
from langdetect.detector_factory import PROFILES_DIRECTORY

from langspan.data.gold import ascii_digits
from langspan.data.languages import Language, letters_of, shipped_languages
from langspan.scoring.phrases import composed
from langspan.scoring.reasoning import THINK, Marks, Parts
from langspan.scoring.records import Case
from langspan.scoring.scorer import Scorer, Written
from langspan.scoring.tasks.interface import NOTHING, Found, Verdict

LATIN, KANA, OTHER = "Latin", "Hiragana", "other"
MIN_LATIN_LETTERS = 8
NUMBER = re.compile(r"-?[0-9][0-9,]*(?:\.[0-9]+)?")
_MATHS = re.compile(rf"\\[A-Za-z]+|\\[()\[\]]|[${{}}]|{NUMBER.pattern}")
_PROFILES = {path.name: path for path in sorted(Path(PROFILES_DIRECTORY).glob("[!.]*"))}


class PaperScorer(Scorer):
    """The paper's rule. Where it has no way of its own, for a task or a language, it takes the robust one."""

    def __init__(self, task: str, languages: Mapping[str, Language], marks: Marks | None) -> None:
        super().__init__(task, languages, marks)
        self._choices = distinguishable(languages)
        self._paper_scripts = Scripts(self._choices)

    def _visible(self, case: Case, parts: Parts) -> tuple[Parts, str, str | None]:
        """What follows the last `</think>`; nothing if a reasoning block was never closed.

        The cause says that the response holds reasoning that the paper's rule does not see as such.
        """
        if self._marks:
            return parts, parts.reply, None
        _, closed, rest = case.text.rpartition(THINK.close)
        visible = "" if THINK.open in rest or (case.reasoning_open and not closed) else rest
        is_seen = any(mark in case.text for mark in THINK) or (case.reasoning_open and not parts.closed)
        return parts, visible, "other_marks" if parts.reply_start and not is_seen else None

    def _own_part(self, visible: str, case: Case) -> tuple[str, bool]:
        return (visible, False) if self.task.numeric else super()._own_part(visible, case)

    def _written(self, visible: str, own: str, case: Case) -> Written:
        robust = super()._written(visible, composed(own), case)
        if case.language not in self._choices:
            return robust
        if robust.bare:
            return robust._replace(identified_by="paper")
        language = self._paper_scripts.language_of(visible)
        agreed = (language == case.language) == (robust.language == case.language)
        doubt = robust.doubt if agreed or robust.doubt else "competing_languages"
        return Written(language, robust.share, "paper", prose=robust.prose, doubt=doubt)

    def _answer(self, own: str, case: Case, written_in: str) -> tuple[Found, Verdict]:
        """The last number, which is in doubt where the robust rule reaches the other verdict."""
        if not self.task.numeric:
            return super()._answer(own, case, written_in)
        numbers = NUMBER.findall(ascii_digits(own))
        number = float(numbers[-1].replace(",", "")) if numbers else math.nan
        if not math.isfinite(number):
            return NOTHING, Verdict(False)
        right = self.task.judge(number, case.gold, self._reply(own, case, written_in)).right
        _, robust = super()._answer(super()._own_part(own, case)[0], case, written_in)
        doubt = None if right == robust.right else "competing_answers"
        return Found(number, "last_number"), Verdict(right, doubt)


class Scripts:
    """The scripts of a language table. Hiragana stands for both kinds of kana."""

    def __init__(self, languages: Mapping[str, Language]) -> None:
        self.languages: dict[str, list[str]] = {}
        samples = {LATIN: "a", KANA: "あア"}  # by its letters, `latin`, `Latn` and `Latin` are seen to be one
        for code, language in languages.items():
            letters = letters_of(language.script)
            script = next((name for name, own in samples.items() if letters.search(own)), language.script)
            samples.setdefault(script, "".join(letters.findall(language.keyword or "")))
            self.languages.setdefault(script, []).append(code)
        sets = {script: _letters(script) for script in self.languages}
        sets[OTHER] = rf"[^\p{{Script=Common}}{''.join(sets.values())}]"
        self._runs = {script: regex.compile(rf"[\p{{L}}&&{own}]+", regex.V1) for script, own in sets.items()}

    def language_of(self, visible: str) -> str | None:
        """Japanese if there is any kana; else the commonest script, and langdetect if languages share it."""
        prose = _MATHS.sub(" ", ascii_digits(visible))
        counts = Counter({script: sum(map(len, runs.findall(prose))) for script, runs in self._runs.items()})
        if not counts.total():
            return None
        script = KANA if counts[KANA] else counts.most_common(1)[0][0]
        if script == OTHER or (script == LATIN and counts[LATIN] < MIN_LATIN_LETTERS):
            return None
        candidates = self.languages[script]
        return _langdetect_choice(prose, candidates) if self.needs_profiles(script) else candidates[0]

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


class _Frequencies(dict[str, list[float] | None]):
    """langdetect's table of n-grams and their frequency in each language. A row is filled on first use."""

    def __init__(self) -> None:
        self._profiles = [json.loads(path.read_bytes()) for path in _PROFILES.values()]
        super().__init__(dict.fromkeys(gram for profile in self._profiles for gram in profile["freq"]))

    def __getitem__(self, gram: str) -> list[float]:
        if not (row := self.get(gram)):
            row = self[gram] = [p["freq"].get(gram, 0) / p["n_words"][len(gram) - 1] for p in self._profiles]
        return row


@cache
def _factory() -> DetectorFactory:
    """Our own detector factory, so that the seed holds in every process and affects no other code."""
    factory = DetectorFactory()
    factory.langlist, factory.word_lang_prob_map = list(_PROFILES), _Frequencies()
    factory.set_seed(0)
    return factory


def _letters(script: str) -> str:
    return r"[\p{Script=Hiragana}\p{Script=Katakana}]" if script == KANA else rf"[\p{{Script={script}}}]"
