"""The robust rule's view of language: of a whole response, and of its sentences one by one."""

import re
from collections import Counter

from langspan.scoring.profiles import likeliest, log_likelihoods, profile_columns
from langspan.scoring.scripts import HAN, KANA, LATIN, MIN_LATIN_LETTERS, OTHER, Scripts

_NOT_PROSE = re.compile(
    r"\\(?:begin|end)\{[a-z*]{1,20}\}|\\[A-Za-z]+|</?[a-z_]{1,20}>|https?://\S+"
    r"|(?i:(?<![a-z])final answer(?=[*_ ]{0,3}:))"  # a label that prompts dictate in English
    r"|(?<![^\W\d])(?:[A-Za-z](?= ?[-+*/=^_×÷()]))|(?<=\d)[A-Za-z]{1,2}(?![^\W\d])"  # variables, units
)
_SENTENCE_END = re.compile(r"[\n。！？।]|[.!?](?=\s)")
_WEIGHTS = {HAN: 3, KANA: 2, "Hangul": 2}  # about how many Latin letters say as much as one of these
_KANA_SHARE = 0.1  # of weighted kana and Han; Chinese that quotes a Japanese name stays under it
_SWITCH_LEAD = 12.0  # nats by which a sentence must favour another language than its response's


def response_language(visible: str, scripts: Scripts) -> str | None:
    """The language in which most of the prose is written."""
    prose = _NOT_PROSE.sub(" ", visible)
    weights = _weigh(prose, scripts)
    if not weights:
        return None
    script, weight = weights.most_common(1)[0]
    if script == OTHER or (script == LATIN and weight < MIN_LATIN_LETTERS):
        return None
    candidates = scripts.languages[script]
    return likeliest(prose, candidates) if scripts.needs_profiles(script) else candidates[0]


def prose_share(visible: str, language: str, scripts: Scripts) -> float:
    """The share of the prose that is in `language`, judged sentence by sentence; 0 without prose.

    A sentence too short to tell goes with the rest of the response.
    """
    script = next(name for name, codes in scripts.languages.items() if language in codes)
    sentences = [(s, _weigh(s, scripts)) for s in _SENTENCE_END.split(_NOT_PROSE.sub(" ", visible))]
    totals: Counter[str] = Counter()
    for _, weights in sentences:
        totals.update(weights)
    if totals[LATIN] < MIN_LATIN_LETTERS:
        del totals[LATIN]
    if totals[KANA] > totals[HAN]:  # in Japanese, a line of kanji alone is not Chinese
        totals[KANA] += totals.pop(HAN, 0)
    if not totals[script]:
        return 0.0
    if not scripts.needs_profiles(script):
        return totals[script] / totals.total()
    candidates = scripts.languages[script]
    written = [(sentence, weights[script]) for sentence, weights in sentences if weights[script]]
    overall = likeliest(" ".join(sentence for sentence, _ in written), candidates)
    own = 0
    for sentence, weight in written:
        evidence = log_likelihoods(sentence)[0]
        default = evidence[profile_columns((overall,))[0]] if overall else evidence.max()
        evidence = evidence[profile_columns(tuple(candidates))]
        lead = evidence.max() - default
        switched = lead > _SWITCH_LEAD if overall else lead == 0 and weight >= MIN_LATIN_LETTERS
        own += weight * (language == (candidates[evidence.argmax()] if switched else overall))
    return own / totals.total()


def _weigh(prose: str, scripts: Scripts) -> Counter[str]:
    """Letters per script, on one scale. Han among kana is Japanese."""
    weights = scripts.count(prose, marks=True)
    for script in weights:
        weights[script] *= _WEIGHTS.get(script, 1)
    if weights[KANA] > _KANA_SHARE * (weights[KANA] + weights[HAN]):
        weights[KANA] += weights.pop(HAN, 0)
    return weights
