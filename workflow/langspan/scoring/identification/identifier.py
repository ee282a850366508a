"""Telling apart the languages that share a script.

CLD2 is fast and knows the most languages, but names mislead it and it says little of short text. So it
decides alone only where it finds the language that was to be expected. Otherwise py3langid's
log-likelihoods decide, with a head start for the expected languages and for CLD2's choice.
"""

import hashlib
import io
import lzma
import os
import re
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pycld2
from py3langid.langid import MODEL_DIR, MODEL_FILE, RAW_FLOOR, LanguageIdentifier

from langspan.data.languages import cldr_code, known_languages, shipped_languages
from langspan.errors import InputError, log
from langspan.storage import write_bytes

_SAMPLE = 600  # characters that py3langid reads at most
_LONGEST_WORD, _LONGEST_TEXT = 40, 20_000  # characters that are looked at
_MOST_REMEMBERED = 200_000  # words
_SURE_OF_ASKED, _SURE_OF_ENGLISH, _SURE_OF_RARE = 40, 150, 50  # characters from which CLD2 is believed
# In nats: the head start of the asked language and the paper's, and of CLD2's choice.
_EXPECTED, _VOTE, _VOTE_PER_CHARACTER = 9.0, 4.0, 0.025
# py3langid has no features for most of these, though they show English among another language's nouns.
_ENGLISH = re.compile(
    "(?i)the|of|and|with|that|this|what|which|from|there|they|she|he|his|its?|is|are|were|be|have|would|each"
    "|than|then|you|we|not|how|many"
)
_ENGLISH_LEAD = 5.0  # nats
_EWE = re.compile("[ƒʋɖƑƲƉ]")  # neither library knows Ewe, and no language that they know has these letters
_SERBO_CROATIAN = ("bs", "hr", "sr")  # in Latin letters, neither library tells them apart
_MALAY = ("id", "ms")  # CLD2 takes a quarter of Indonesian paragraphs for Malay
CLOSE_LANGUAGES = (_SERBO_CROATIAN, _MALAY)
_LANGID_CODES = {"sdh": "ckb"}  # Southern Kurdish, its only Kurdish in Arabic script
_CLD2_CODES = {"ku": "ckb"}  # its Kurdish is the one in Arabic script
_TABLES = ("ptc", "pc", "classes", "nextmove", "nextmove_row", "out_feat")  # in py3langid's archive


def identify(text: str, candidates: Sequence[str], asked: str, likeliest: str = "") -> str | None:
    """The language of `text`, which is words of one script and spaces, among that script's `candidates`.

    `likeliest` is py3langid's choice by the single words, if that is at hand.
    """
    text = unicodedata.normalize("NFC", text[:_LONGEST_TEXT])
    if "ee" in candidates and len(_EWE.findall(text)) * 150 > len(text):
        return "ee"
    guess, reliable = quick_guess(text)
    if reliable and guess == asked and len(text) >= _SURE_OF_ASKED:
        return guess
    if guess == likeliest and guess in (asked, "en"):
        return guess
    if reliable and guess == "en" and len(text) >= _SURE_OF_ENGLISH and asked not in candidates:
        return guess
    if asked not in _model().nb_classes and asked in candidates and quick_guess(text, hint=asked)[0] == asked:
        guess, reliable = asked, reliable or len(text) < _SURE_OF_RARE
        if reliable and not _clearly_expected(text, candidates):
            return asked
    rare = guess in candidates and guess not in _model().nb_classes
    if rare and reliable and len(text) >= _SURE_OF_RARE and not _clearly_expected(text, candidates):
        return guess
    if asked in _SERBO_CROATIAN and guess in _SERBO_CROATIAN and "en" in candidates:
        return asked
    scores = likelihoods(text, candidates)
    for code in scores.keys() & {asked, *shipped_languages()}:
        scores[code] += _EXPECTED
    if guess in scores and {guess, asked} != set(_MALAY):
        scores[guess] += _VOTE + _VOTE_PER_CHARACTER * min(len(text), _SAMPLE)
    return max(scores, key=scores.__getitem__, default=guess if guess in candidates else None)


def quick_guess(text: str, hint: str | None = None) -> tuple[str | None, bool]:
    """CLD2's choice, and whether it calls that reliable."""
    hints = {"hintLanguage": _cld2_names()[hint]} if hint in _cld2_names() else {}
    reliable, _, found = pycld2.detect(text, isPlainText=True, **hints)
    if found[0][1] == "un":
        reliable, found = False, pycld2.detect(text, isPlainText=True, bestEffort=True, **hints)[2]
    return _our_code(found[0][1]), reliable


def likelihoods(text: str, candidates: Sequence[str]) -> dict[str, float]:
    """py3langid's log-likelihood of the text in each of the candidates that it knows."""
    ranking = _model().rank(sample(text, _SAMPLE))
    if ranking[0][1] <= RAW_FLOOR:  # the text has none of its features
        return {}
    wanted = set(candidates)
    return {code: score for code, score in reversed(ranking) if code in wanted}


class WordModel:
    """py3langid's model for single words, in those of a script's languages that it has: `known`.

    It reads the model's tables itself, since `rank` takes ten times as long over a word.
    """

    def __init__(self, candidates: Sequence[str]) -> None:
        codes = _model().nb_classes
        self.known = tuple(code for code in candidates if code in codes)
        self._first = np.array([codes.index(code) for code in self.known], int)
        self._last = np.array([len(codes) - 1 - codes[::-1].index(code) for code in self.known], int)
        self._seen: dict[str, bytes] = {}

    def likelihoods(self, words: Sequence[str]) -> np.ndarray:
        """(words, languages) log-likelihoods, less each word's greatest."""
        if len(self._seen) > _MOST_REMEMBERED:
            self._seen.clear()
        if new := [word for word in dict.fromkeys(words) if word not in self._seen]:
            features = [self._features(word) for word in new]
            sums = np.array([_model().nb_ptc[own].sum(axis=0, dtype=np.float32) for own in features])
            # The factor is `rank`'s log(1 + count).
            scores = np.log(2) * np.maximum(sums[:, self._first], sums[:, self._last])
            if "en" in self.known:
                scores[[bool(_ENGLISH.fullmatch(w)) for w in new], self.known.index("en")] += _ENGLISH_LEAD
            scores = (scores - scores.max(axis=1, keepdims=True)).astype(np.float32)
            self._seen.update(zip(new, map(np.ndarray.tobytes, scores), strict=True))
        return np.frombuffer(b"".join(map(self._seen.__getitem__, words)), np.float32).reshape(len(words), -1)

    @staticmethod
    def _features(word: str) -> list[int]:
        model, spaced = _model(), unicodedata.normalize("NFC", f" {word[:_LONGEST_WORD].lower()} ")
        moves, rows, output = model.tk_nextmove, model.tk_row, model.tk_output
        state, found = 0, []
        for byte in spaced.encode(errors="replace"):
            state = moves[(rows[state] << 8) + byte]
            if output[state] >= 0:
                found.append(output[state])
        return found


word_model = lru_cache(maxsize=32)(WordModel)


def sample(text: str, size: int, pieces: int = 4) -> str:
    """About `size` characters, taken from evenly spaced places in a longer text."""
    if len(text) <= size:
        return text
    length = size // pieces
    starts = (n * (len(text) - length) // (pieces - 1) for n in range(pieces))
    return "\n".join(text[start : start + length] for start in starts)


def _clearly_expected(text: str, candidates: Sequence[str]) -> bool:
    """Whether py3langid puts one of the paper's languages far ahead, as it does not for one that it lacks."""
    ranking = sorted(likelihoods(text, candidates).items(), key=lambda item: -item[1])
    lead = ranking[0][1] - ranking[1][1] if len(ranking) > 1 else 0
    return lead > 0.3 * min(len(text), _SAMPLE) and ranking[0][0] in shipped_languages()


@cache
def _our_code(label: str) -> str | None:
    code = _CLD2_CODES.get(label) or (cldr_code(label) if label != "un" else None)
    return code if code in known_languages() else None


@cache
def _cld2_names() -> dict[str | None, str]:
    labels = dict(pycld2.LANGUAGES)
    return {code: name for name in pycld2.DETECTED_LANGUAGES if (code := _our_code(labels[name]))}


@cache
def _model() -> LanguageIdentifier:
    """py3langid's identifier, whose `nb_classes` are our codes. A language with two scripts comes twice."""
    weights, priors, labels, moves, rows, output = _tables()
    codes = [_LANGID_CODES.get(label) or cldr_code(label) or label for label in labels.tolist()]
    return LanguageIdentifier(weights, priors, codes, moves.data, output.data, tk_row=rows.data)


def _tables() -> list[np.ndarray]:
    """py3langid's model. Unpacking it takes half a second, so the user's cache keeps a copy of each model."""
    packed = (MODEL_DIR / MODEL_FILE).read_bytes()
    name = f"py3langid-{hashlib.sha256(packed).hexdigest()[:16]}.npz"
    copy = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "langspan", name)
    try:
        if copy.expanduser().is_file():
            return _checked_tables(copy.expanduser())
    except Exception as error:  # damage to an archive raises errors of many types
        log.warning("%s is damaged or unreadable (%s), so it is unpacked again.", copy, error)
    plain = lzma.decompress(packed)
    try:
        write_bytes(plain, copy.expanduser())
    except (InputError, RuntimeError) as error:  # no room, or no home
        log.warning("Scoring starts half a second later until XDG_CACHE_HOME is a writable folder: %s", error)
    return _checked_tables(io.BytesIO(plain))


def _checked_tables(file: Path | io.BytesIO) -> list[np.ndarray]:
    """Each is read whole, since NumPy stops short of the checksum if a table's header is damaged."""
    tables = []
    with ZipFile(file) as archive:
        for name in _TABLES:
            with archive.open(f"{name}.npy") as member:
                tables.append(np.lib.format.read_array(member, allow_pickle=False))
                member.read()
    return tables
