"""Replies that have no language, such as "B" or "Denver Broncos", or too little of one to be sure of it."""

import re

from langspan.data.languages import Language
from langspan.scoring.identification.prose import Prose
from langspan.scoring.identification.scripts import HAN, LATIN
from langspan.scoring.identification.words import IN_NAMES
from langspan.scoring.phrases import Phrases, any_of

_LONGEST = 200  # characters
_ENOUGH = 20  # letters from which languages that share a script are told apart
_NEARLY_HALF = 0.1
_FEW_WORDS, _WORDS_OF_A_NAME = 3, 8
_LONE_LETTER = re.compile(r"\W*\w\W*")


def is_bare(prose: Prose, phrases: Phrases) -> bool:
    """Whether a reply is a letter, a name or a few words, from which no language can be told.

    `The answer is B` has a language, and so has a word whose script alone shows whether it is the asked one.
    """
    reply = prose.text.strip()
    if prose.script is None or _LONE_LETTER.fullmatch(reply):
        return bool(reply) and not prose.loop
    if len(reply) > _LONGEST or phrases.keywords(reply):
        return False
    words = [word.text for word in prose.words if word.script == prose.script]
    if all(word.script == HAN for word in prose.prose) and prose.asked == "ja":
        return sum(map(len, words)) <= _WORDS_OF_A_NAME  # kanji alone, which Chinese writes too
    if prose.script != LATIN:
        shared = prose.scripts.languages.get(prose.script, [])
        return len(words) <= _FEW_WORDS and len(shared) > 1 and prose.asked_language in shared
    named = ["Name" for _, _, kind in prose.apart if kind == "name"]
    words = [word for word in words if len(word) > 1] + named
    is_name = all(word[0].isupper() or word in IN_NAMES for word in words)
    return len(words) <= (_WORDS_OF_A_NAME if is_name else _FEW_WORDS)


def bare_doubt(prose: Prose) -> str | None:
    """A bare reply may still be a sentence in another language, as `It was Lady Gaga` is."""
    small = (word for word in prose.prose if word.text.islower() and word.text not in IN_NAMES)
    foreign = len(prose.prose) > 1 and any(word.language != prose.asked for word in small)
    return "little_prose" if foreign else None


def language_doubt(prose: Prose, identified: Language) -> str | None:
    """Why a reply's language may be wrong. The language's own word for 'Answer' settles a short reply."""
    if prose.script is None:
        return "little_prose" if prose.text.strip() and not prose.loop else None
    if abs(prose.share(prose.asked) - 0.5) < _NEARLY_HALF and not prose.loop:
        return "mixed_language"
    may_be_kanji = prose.script == HAN and prose.asked == "ja"
    shared = may_be_kanji or len(prose.scripts.languages.get(prose.script, ())) > 1
    labelled = identified.keyword and identified.keyword.casefold() in prose.text.casefold()
    if shared and prose.weight < _ENOUGH and not labelled:
        return "little_prose"
    return "unknown_language" if prose.is_guess() else None


def after_label(reply: str, asked: Language) -> str | None:
    """What follows in a short reply that opens with the asked language's word for 'Answer'; else None."""
    if len(reply) > _LONGEST:
        return None
    words = any_of(filter(None, (asked.keyword, *asked.synonyms)))
    label = re.match(rf"(?i)\W{{0,9}}{words}[ *_\u00a0\u202f]{{0,4}}[:：]", reply)
    return reply[label.end() :] if label else None
