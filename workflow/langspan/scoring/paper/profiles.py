"""Telling apart the languages that share a script, from langdetect's letter-sequence profiles."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from langdetect import DetectorFactory, LangDetectException
from langdetect.detector_factory import PROFILES_DIRECTORY


@cache
def profile_codes() -> list[str]:
    return sorted(path.name for path in Path(PROFILES_DIRECTORY).iterdir() if path.name[0] != ".")


@cache
def _factory() -> DetectorFactory:
    """Our own detector factory, so that the seed holds in every process and affects no other code."""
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
