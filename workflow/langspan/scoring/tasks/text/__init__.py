"""The task `text`: a short answer with one or more accepted forms, as in XQuAD and MKQA."""

import re
from collections.abc import Sequence
from functools import cache

import polars as pl
import regex

from langspan.data.gold import gold_texts
from langspan.data.languages import language_row
from langspan.scoring.phrases import OR, REACH, any_of, boxes, skip_markup
from langspan.scoring.tasks.interface import NOTHING, Found, Reply, Task, Verdict
from langspan.scoring.tasks.number.han import HAN_NUMERAL, han_value
from langspan.scoring.tasks.text.matching import holds, is_same, overlaps

_LEAD = re.compile(r"[\s*_`>#:：]{0,40}+")
_AROUND = ' \t\r\n*_`"“”«»「」.。।'
_BOLD = re.compile(r"\*\*([^*]+)\*\*")
_BRACKETS = re.compile(r"(?<=\w)(?: \(|（)([^()（）]{2,100})[)）]")
_ALIAS = re.compile(rf"[(（] ?(?:{OR})")
_LATEX_TEXT = re.compile(r"\\(?:text|math)(?:bf|rm|it)?\{([^{}]*)\}")
# A full stop ends no sentence after a number, an initial or a short capitalised word, or before lower case.
_SENTENCE_END = regex.compile(
    r"\n|(?<=[。！？।])|(?<=[!?]) "
    r"|(?<=\.)(?<!\b(?:\p{L}|\p{Lu}\p{L}|\p{Lu}[b-df-hj-np-tv-z]{2,3}|млн|млрд|тыс)\.|\d\.)"
    r" (?!\p{Ll})"
)
_READ = 8 * REACH  # characters of a reply in which an accepted answer is looked for, to raise a doubt


def find(reply: Reply) -> Found:
    """The last stated answer, or else the reply's first and last sentences."""
    text = reply.text.strip()
    stated = [(start, _LATEX_TEXT.sub(r"\1", text[start:end]), "boxed") for start, end in boxes(text)]
    for start in reply.phrases.announcements(text):
        start = skip_markup(text, start, _LEAD)
        sentences = _sentences(text[start : start + REACH].partition("</")[0])
        stated.append((start, "".join(sentences[:1]), "phrase"))
    whole = (text[:_READ],)
    for _, answer, found_by in sorted(stated, reverse=True):
        if answer.strip(_AROUND):
            return Found(answer.strip(_AROUND), found_by, others=whole)
    first = [s for s in _sentences(text[: 2 * REACH]) if not s.endswith((":", "：", "?", "？"))][:1]
    answer = " ".join(dict.fromkeys(first + _sentences(text[-2 * REACH :])[-1:])).strip(_AROUND)
    stressed = " ".join(_BOLD.findall("".join(first)))
    rivals = (stressed,) if stressed else ()
    return Found(answer, "sentence", others=whole, rivals=rivals) if answer else NOTHING


def is_exact(answer: str, golds: Sequence[str], language: str) -> bool:
    return any(is_same(answer, gold, language) for gold in golds)


def _judge(answer: str, golds: Sequence[str], reply: Reply) -> Verdict:
    """Right if the answer is an accepted one, or holds one. Gold answers are in the language asked."""
    language = reply.asked_in
    glosses = [gloss for gold in golds for gloss in _BRACKETS.findall(gold)]
    golds = [*golds, *(_BRACKETS.sub(" ", gold) for gold in golds if _BRACKETS.search(gold))]
    if is_exact(answer, golds, language) or any(holds(answer, gold, language) for gold in golds):
        return Verdict(True)
    plain, forms = _in_digits(answer, language), [_in_digits(gold, language) for gold in golds]
    numbers = (gold for gold in forms if gold.isdigit() and gold != "1")  # `one` is a pronoun too
    if any(holds(plain, number, language) for number in numbers):
        return Verdict(True)
    loose = _ALIAS.sub("(", plain)  # `Mumbai (or Bombay)` is no hedge, though it may be two answers
    nearly = (holds(loose, gold, language) or holds(loose, gold, language, inflected=True) for gold in forms)
    if is_exact(answer, glosses, language) or any(nearly):
        return Verdict(True, "near_match")
    if any(overlaps(answer, gold, language) for gold in golds):
        return Verdict(False, "near_match")
    translated = reply.written_in != language and any(map(str.isalpha, "".join(golds)))
    return Verdict(False, "other_language" if translated else None)


def _in_digits(text: str, language: str) -> str:
    """The text with digits for Chinese numerals and for the language's small numbers in words."""
    for value, pattern in enumerate(_numerals(language)):
        text = pattern.sub(str(value), text)
    return HAN_NUMERAL.sub(lambda numeral: f" {han_value(0, numeral[0]):.0f} ", text).strip()


@cache
def _numerals(language: str) -> list[re.Pattern[str]]:
    listed = (any_of(forms.split("/")) for forms in language_row(language).numerals)
    return [re.compile(rf"(?i)(?<![\w-]){forms}(?![\w-])") for forms in listed]


def _sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE_END.split(text) if sentence.strip(_AROUND)]


TASK = Task(
    "the answer is a short text",
    find,
    _judge,
    # A lead-in or an echo of the passage has a colon, and a short answer has none.
    is_solved=lambda reply, following: bool(reply.text.strip()) and not re.search("[:：]", reply.text),
    read_gold=lambda gold: gold_texts(gold) or None,
    gold_is="an answer",
    gold_type=pl.List(pl.String),
    short_answers=True,
)
