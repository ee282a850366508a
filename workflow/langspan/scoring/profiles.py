"""Telling apart the languages that share a script, from langdetect's letter-sequence profiles."""

from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import regex
from langdetect import DetectorFactory, LangDetectException
from langdetect.detector import Detector
from langdetect.detector_factory import PROFILES_DIRECTORY
from langdetect.utils.ngram import NGram

_WORD = regex.compile(r"[\p{L}\p{M}]{1,40}")
_SMOOTHING = Detector.ALPHA_DEFAULT / Detector.BASE_FREQ
# A profile outside the table must lead by this many nats, and as much again every 20 words, to be believed.
_FOREIGN_LEAD = 20.0


@cache
def profile_codes() -> list[str]:
    return sorted(path.name for path in Path(PROFILES_DIRECTORY).iterdir() if path.name[0] != ".")


@cache
def _factory() -> DetectorFactory:
    """Our own, so that the seed holds in every process and nobody else's langdetect is touched."""
    factory = DetectorFactory()
    factory.load_json_profile([Path(PROFILES_DIRECTORY, code).read_bytes() for code in profile_codes()])
    factory.set_seed(0)
    return factory


def langdetect_choice(prose: str, candidates: Sequence[str]) -> str | None:
    """The paper's way: the best of `candidates` among those that langdetect offers."""
    detector = _factory().create()
    detector.append(prose)
    try:
        return next((offer.lang for offer in detector.get_probabilities() if offer.lang in candidates), None)
    except LangDetectException:
        return None


def likeliest(prose: str, candidates: Sequence[str]) -> str | None:
    """The candidate under which all of the prose is likeliest, unless another language clearly is.

    This is langdetect's model without its random sampling of a few dozen letter sequences.
    """
    evidence, words = log_likelihoods(prose)
    own = evidence[profile_columns(tuple(candidates))]
    if not evidence.any() or evidence.max() - own.max() > _FOREIGN_LEAD * (1 + words / 20):
        return None
    return candidates[int(own.argmax())]


def log_likelihoods(prose: str) -> tuple[np.ndarray, int]:
    """Under each profile, up to a constant; and the number of words."""
    words = _WORD.findall(prose)
    return sum(map(_word_evidence, words), np.zeros(len(profile_codes()))), len(words)


@cache
def profile_columns(codes: tuple[str, ...]) -> list[int]:
    return [profile_codes().index(code) for code in codes]


@lru_cache(maxsize=2**16)
def _word_evidence(word: str) -> np.ndarray:
    if word.isupper():  # variables and labels, which langdetect skips too
        return np.zeros(len(profile_codes()))
    known = _factory().word_lang_prob_map
    padded = f" {''.join(map(NGram.normalize, word))} "
    grams = (padded[i : i + n] for n in (1, 2, 3) for i in range(len(padded) - n + 1))
    rows = np.array([known[gram] for gram in grams if gram in known]).reshape(-1, len(profile_codes()))
    return np.log1p(rows / _SMOOTHING).sum(axis=0)
