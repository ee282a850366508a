"""A text's words, each with its script and its place, and which of them are names."""

import re
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

import numpy as np
from more_itertools import split_when

from langspan.scoring.identification.markup import Kind
from langspan.scoring.identification.scripts import LATIN, Scripts

_JOINERS = "of the and for in on to a an at de del du des la le da di do dos von van der den zu y e et al bin"
IN_NAMES = frozenset(_JOINERS.split())
_SENTENCE_END = re.compile(r"[\n。！？।.!?:](?<![.!?:](?=[^\s*]))")
_GAP = r"[ \d:&,.'’–—/+\0-]{1,6}"
_WITHIN_A_NAME = re.compile(rf"{_GAP}(?:(?:{_JOINERS.replace(' ', '|')})(?!['’][A-Za-z]){_GAP})*+")
_LONGEST_ASIDE, _LONGEST_TERM, _LONGEST_SYMBOL = 200, 32, 3  # in letters
_ASIDE = re.compile(
    "|".join(
        f"[{opens}][^{opens}{closes}\\n]{{1,{_LONGEST_ASIDE}}}+[{closes}]"
        for opens, closes in (("(（", ")）"), ('"“„', '"”“'), ("«「『《‘", "»」』》’"))
    )
)
_HEADING, _MOST_FOREIGN = 5, 200  # in words


@dataclass(slots=True)
class Word:
    """A run of letters of one script. Where a script writes no spaces, that may be a whole clause."""

    start: int
    end: int
    script: str
    weight: int  # its length, in Latin letters that say as much
    line: int
    sentence: int
    opens: bool  # it is its sentence's first
    text: str
    kind: Kind = "prose"
    language: str | None = None


def words_of(text: str, scripts: Scripts) -> list[Word]:
    """Long reasoning has thousands of words, so they are found as columns."""
    start, end, script, weight = scripts.runs(text)
    breaks = list(map(re.Match.start, _SENTENCE_END.finditer(text)))
    sentence = np.array(breaks, int).searchsorted(start)
    line = np.array([place for place in breaks if text[place] == "\n"], int).searchsorted(start)
    opens = sentence.searchsorted(sentence) == np.arange(len(sentence))
    columns = [column.tolist() for column in (start, end, script, weight, line, sentence, opens)]
    return list(map(Word, *columns, [text[a:b] for a, b in zip(*columns[:2], strict=True)]))


def mark_borrowings(words: list[Word], text: str) -> None:
    """Set apart the words that are in another script than their line only as names, terms or symbols are."""
    if len(set(map(attrgetter("script"), words))) < 2:
        return
    weight = sum(word.weight if word.script == LATIN else -word.weight for word in words)
    for _, group in groupby(words, attrgetter("line")):
        line = list(group)
        runs = [list(run) for _, run in groupby(line, attrgetter("script"))]
        for run in runs:
            if run[0].script == LATIN:
                short = len(run) < _HEADING and weight < 0
                if len(runs) > 1 or (short and (_is_title(run) or max(word.weight for word in run) <= 2)):
                    _mark_latin(run, text)
            elif len(runs) > 1 and run[0].script == "Grek" and len(run) == 1 and runs[0][0].script != "Grek":
                run[0].kind = "math" if run[0].weight <= 2 else "name"


def mark_names(words: list[Word], text: str) -> None:
    """Set apart capitalised Latin words within a sentence. German's are nouns, unless two stand together.

    In a heading every word has a capital, though they are no list of names.
    """
    latin = [word for word in words if word.script == LATIN and word.kind == "prose"]
    for _, group in groupby(latin, attrgetter("sentence")):
        sentence = list(group)
        if not [word for word in sentence[1:] if word.text[0].isupper()]:
            continue
        is_heading = _is_title(sentence) and text.count(",", sentence[0].start, sentence[-1].end) < 2
        for name in () if is_heading else _capitalised(sentence[1:], text):
            first, paired = name[0], len(name) > 1 and all(word.text[0].isupper() for word in name)
            spaced = paired and "," not in text[first.end : name[-1].start]
            is_ordinary = first.language in ("de", "lb") or first.text[:2] in ("I", "I'", "I’")
            if spaced or (first.text.isupper() and len(first.text) > 1) or not is_ordinary:
                mark(name, "name")


def _mark_latin(run: list[Word], text: str) -> None:
    """Latin words beside another script: capitalised ones are names, and lone short ones are symbols."""
    for name in _capitalised(run, text):
        following = next((word for word in run if word.start > name[-1].start), None)
        if not (len(name) == 1 and name[0].opens and following and following.sentence == name[0].sentence):
            mark(name, "name")
    rest = [word for word in run if word.kind == "prose"]
    if len(rest) <= 2 and all(word.weight <= _LONGEST_SYMBOL for word in rest):
        mark(rest, "math" if len(rest) == len(run) else "name")


def mark_quotations(words: list[Word], text: str, language: str | None) -> None:
    """Set apart a few foreign words in brackets or quotes within a line in `language`: a term, or a title."""
    for _, group in groupby(words, attrgetter("line")):
        line = list(group)
        foreign = [word for word in line if word.language != language]
        if not 0 < len(foreign) < len(line):
            continue
        start = text.rfind("\n", 0, line[0].start) + 1
        for aside in _ASIDE.finditer(text, start, line[-1].end + _LONGEST_ASIDE):
            inside = [word for word in foreign[:_MOST_FOREIGN] if aside.start() <= word.start < aside.end()]
            if sum(word.weight for word in inside) <= _LONGEST_TERM:
                mark(inside, "name")


def _capitalised(words: list[Word], text: str) -> list[list[Word]]:
    """The runs of words with capitals, with the small words between them: `Lord of the Rings`."""
    places = [place for place, word in enumerate(words) if not word.text.islower()]
    runs = split_when(places, lambda a, b: not _WITHIN_A_NAME.fullmatch(text, words[a].end, words[b].start))
    return [words[run[0] : run[-1] + 1] for run in runs]


def _is_title(words: list[Word]) -> bool:
    return all(not word.text.islower() or word.text in IN_NAMES for word in words)


def mark(words: list[Word], kind: Kind) -> None:
    """Make the words of this kind, and of no language."""
    for word in words:
        word.kind, word.language = kind, None
