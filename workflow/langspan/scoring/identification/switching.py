"""The language of each word, among the languages that share its script.

The words are first identified as one text. Another language is admitted only if some stretch of words is far
likelier in it. The words are then divided by the Viterbi algorithm, in which each switch has a cost.
"""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import compress, filterfalse, groupby
from operator import attrgetter

import numpy as np

from langspan.data.languages import shipped_languages
from langspan.scoring.identification.identifier import CLOSE_LANGUAGES, identify, quick_guess, word_model
from langspan.scoring.identification.words import Word

# All in nats. What a stretch must gain to admit the language asked, English, another of the paper's, or any.
_ASKED, _ENGLISH, _EXPECTED, _OTHER = 10.0, 20.0, 24.0, 45.0
_HANDICAP = 1.0  # a word, so that a slight lead does not add up over a long text
_MOST_A_WORD = 14.0
_SWITCH, _SWITCH_BETWEEN_SENTENCES = 5.0, 3.0
_CAPITALISED = 0.3  # the weight of a word that may be a name
_MOST_LANGUAGES, _MOST_SENTENCES = 4, 20
_FEW_WORDS = 10
_SHORTEST_SENTENCE = 20  # characters


def languages_of(words: Sequence[Word], candidates: Sequence[str], asked: str) -> list[str | None]:
    """The language of each of the words, which are of one script."""
    model = word_model(tuple(candidates))
    known, texts = model.known, [word.text for word in words]
    if not known or (asked in candidates and asked not in known):
        return _by_sentence(words, candidates, asked, _together(texts, candidates, asked))
    evidence = np.maximum(model.likelihoods(texts), -_MOST_A_WORD)
    evidence[[n for n, text in enumerate(texts) if text[0].isupper() and not words[n].opens]] *= _CAPITALISED
    overall = _together(texts, candidates, asked, known[int(evidence.sum(axis=0).argmax())])
    if overall not in known:
        return _by_sentence(words, candidates, asked, overall)
    if -np.minimum(evidence[:, known.index(overall)] + _HANDICAP, 0).sum() <= _ASKED:
        return [overall] * len(words)  # no other language could gain enough, as in most short texts
    admitted, path = [known.index(overall)], np.full(len(words), known.index(overall))
    costs = _admission_costs(known, asked, overall).copy()
    for _ in range(_MOST_LANGUAGES - 1):
        gains = _best_stretches(evidence - (evidence[np.arange(len(words)), path, None] + _HANDICAP)) - costs
        gains[admitted] = 0
        if gains[new := int(gains.argmax())] <= 0:
            break
        divided = _viterbi(words, evidence, [*admitted, new])
        claimed = compress(texts, divided == new)
        if costs[new] == _OTHER and _together(claimed, candidates, asked) != known[new]:
            costs[new] = np.inf
            continue
        admitted, path = [*admitted, new], divided
    if len(admitted) > 1 and overall not in (asked, "en"):  # two languages mixed can look like a third
        again = _together(compress(texts, path == admitted[0]), candidates, asked)
        if again != overall and again in known:
            path = _viterbi(words, evidence, list(dict.fromkeys([known.index(again), *admitted[1:]])))
    if "en" in known and (english := known.index("en")) not in admitted:
        leads = evidence[:, english] - evidence[np.arange(len(words)), path] - _HANDICAP
        sentences = np.array([word.sentence for word in words])
        for sentence in np.flatnonzero(np.bincount(sentences, leads) > _ASKED)[:_MOST_SENTENCES]:
            own = [texts[place] for place in np.flatnonzero(sentences == sentence)]
            # CLD2 too must take the sentence for English, however short it is.
            if len(own) > 1 and any(map(str.islower, own)) and quick_guess(" ".join(own))[0] == "en":
                path[sentences == sentence] = english
    return np.array(known, object)[path].tolist()


def _together(words: Iterable[str], candidates: Sequence[str], asked: str, likeliest: str = "") -> str | None:
    """The language of words taken as one text, without acronyms. Each counts once, unless they are few."""
    texts = list(words)
    texts = list(filterfalse(str.isupper, texts)) or texts
    counted = texts if len(texts) <= _FEW_WORDS else dict.fromkeys(texts)
    return identify(" ".join(counted), candidates, asked, likeliest) if texts else None


def _by_sentence(
    words: Sequence[Word], candidates: Sequence[str], asked: str, overall: str | None
) -> list[str | None]:
    """For languages that only CLD2 knows: a sentence may switch, to English or to the language asked."""
    found: list[str | None] = []
    for _, group in groupby(words, attrgetter("sentence")):
        texts = [word.text for word in group]
        sentence = " ".join(texts)
        guess = quick_guess(sentence)[0] if len(sentence) >= _SHORTEST_SENTENCE else None
        may_switch = guess != overall and guess in (asked, "en")
        switches = may_switch and identify(sentence, candidates, asked) == guess
        found += [guess if switches else overall] * len(texts)
    return found


@lru_cache(maxsize=1024)
def _admission_costs(known: tuple[str, ...], asked: str, overall: str) -> np.ndarray:
    costs = dict.fromkeys(shipped_languages(), _EXPECTED) | {"en": _ENGLISH, asked: _ASKED}
    for group in CLOSE_LANGUAGES:
        costs |= dict.fromkeys(group if overall in group else (), np.inf)
    return np.array([costs.get(code, _OTHER) for code in known])


def _best_stretches(leads: np.ndarray) -> np.ndarray:
    """For each language, the greatest sum of its leads over consecutive words.

    NumPy accumulates one number at a time, so the words are cut into blocks that are summed side by side.
    """
    size = math.isqrt(len(leads)) // 3 + 1
    padding = np.zeros((-len(leads) % size, leads.shape[1]), leads.dtype)
    blocks = np.concatenate([leads, padding]).reshape(-1, size, leads.shape[1])
    total = low = high = within = np.zeros(blocks[:, 0].shape, leads.dtype)
    for lead in blocks.swapaxes(0, 1):
        total = total + lead
        low, high = np.minimum(low, total), np.maximum(high, total)
        within = np.maximum(within, total - low)
    before = total.cumsum(axis=0) - total
    across = (before + high)[1:] - np.minimum.accumulate(before + low)[:-1]
    return np.concatenate([within, across]).max(axis=0)


def _viterbi(words: Sequence[Word], evidence: np.ndarray, columns: list[int]) -> np.ndarray:
    """The likeliest of `columns` for each word. All but the first have the handicap."""
    rows = (evidence[:, columns] - _HANDICAP * (np.arange(len(columns)) > 0)).tolist()
    totals, steps, states = [0.0] * len(columns), [], range(len(columns))
    for word, row in zip(words, rows, strict=True):
        switched = max(totals) - (_SWITCH_BETWEEN_SENTENCES if word.opens else _SWITCH)
        steps.append((totals, switched))
        for state in states:
            row[state] += totals[state] if totals[state] > switched else switched
        totals = row
    path = [totals.index(max(totals))]
    for before, switched in steps[:0:-1]:
        path.append(path[-1] if before[path[-1]] >= switched else before.index(max(before)))
    return np.array(columns)[path[::-1]]
