"""A text's words, each with its script and its place, and which of them are names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

from langspan.scoring.identification.markup import Kind
from langspan.scoring.identification.scripts import LATIN, WEIGHTS, Scripts

_JOINERS = "of the and for in on to a an at de del du des la le da di do dos von van der den zu y e et al bin"
IN_NAMES = frozenset(_JOINERS.split())
_TOKEN = re.compile(r"(\n)|([。！？।]|[.!?:](?= |\Z))|([\u0100-\u02ff])(?:\3|\+|'(?=\3))*+")
_WITHIN_A_NAME = re.compile(r"[ \d:&,.'’–—/+\0-]{1,6}")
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
    text: str
    script: str
    weight: int  # its length, in Latin letters that say as much
    line: int
    sentence: int
    opens: bool  # it is its sentence's first
    kind: Kind = "prose"
    language: str | None = None


def words_of(text: str, scripts: Scripts) -> list[Word]:
    found, line, sentence, opens, mark = [], 0, 0, True, ""
    for token in _TOKEN.finditer(scripts.outline(text)):
        if token.lastindex == 3:
            if token[3] != mark:
                script = scripts.marked(mark := token[3])
                weight = WEIGHTS.get(script, 1)
            start, end = token.span()
            found.append(
                Word(start, end, text[start:end], script, (end - start) * weight, line, sentence, opens)
            )
            opens = False
        else:
            line, sentence, opens = line + (token.lastindex == 1), sentence + 1, True
    return found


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
                if len(runs) > 1 or (short and _is_title(run)) or (short and max(map(_length, run)) <= 2):
                    _mark_latin(run, text)
            elif len(runs) > 1 and run[0].script == "Grek" and len(run) == 1 and runs[0][0].script != "Grek":
                run[0].kind = "math" if _length(run[0]) <= 2 else "name"


def mark_names(words: list[Word], text: str) -> None:
    """Set apart capitalised Latin words within a sentence. German's are nouns, unless two stand together."""
    latin = [word for word in words if word.script == LATIN and word.kind == "prose"]
    for _, group in groupby(latin, attrgetter("sentence")):
        sentence = list(group)
        if not any(word.text[0].isupper() for word in sentence[1:]) or _is_heading(sentence, text):
            continue
        for name in _capitalised(sentence[1:], text):
            german = name[0].language in ("de", "lb")
            paired = len(name) > 1 and all(word.text[0].isupper() for word in name)
            spaced = paired and "," not in text[name[0].end : name[-1].start]
            if (
                spaced
                or (name[0].text.isupper() and _length(name[0]) > 1)
                or not (german or name[0].text[:2] in ("I", "I'", "I’"))
            ):
                for word in name:
                    word.kind = "name"


def _mark_latin(run: list[Word], text: str) -> None:
    """Latin words beside another script: capitalised ones are names, and lone short ones are symbols."""
    for name in _capitalised(run, text):
        following = next((word for word in run if word.start > name[-1].start), None)
        if not (len(name) == 1 and name[0].opens and following and following.sentence == name[0].sentence):
            for word in name:
                word.kind = "name"
    rest = [word for word in run if word.kind == "prose"]
    if len(rest) <= 2 and all(_length(word) <= _LONGEST_SYMBOL for word in rest):
        for word in rest:
            word.kind = "math" if len(rest) == len(run) else "name"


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
                for word in inside:
                    word.kind = "name"


def _capitalised(words: list[Word], text: str) -> Iterator[list[Word]]:
    """The runs of words with capitals, with the small words between them: `Lord of the Rings`."""
    name: list[Word] = []
    for word in (*words, None):
        may_join = word and name and (not word.text.islower() or word.text in IN_NAMES)
        if word and may_join and _WITHIN_A_NAME.fullmatch(text, name[-1].end, word.start):
            name.append(word)
            continue
        while name and name[-1].text.islower():
            name.pop()
        if name:
            yield name
        name = [word] if word and not word.text.islower() else []


def _is_heading(sentence: list[Word], text: str) -> bool:
    """Whether every word has a capital, though they are no list of names."""
    return _is_title(sentence) and text.count(",", sentence[0].start, sentence[-1].end) < 2


def _is_title(words: list[Word]) -> bool:
    return all(not word.text.islower() or word.text in IN_NAMES for word in words)


def _length(word: Word) -> int:
    return word.end - word.start
