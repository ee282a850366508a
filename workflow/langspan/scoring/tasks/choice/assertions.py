"""Every place where a reply may be asserting an option, and how firmly it does so there."""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from langspan.scoring.phrases import REACH, boxes, latest, sentence_end, skip_markup
from langspan.scoring.tasks.choice import stance
from langspan.scoring.tasks.choice.letters import OPTION_WORD, Letter, Letters, option_given, options_in
from langspan.scoring.tasks.interface import Reply

_MOST_WORDS = 4  # between `the answer is` and the letter
_EDGE = 2000  # characters at either end of a reply in which an unstated answer is looked for
_LEAD = re.compile(r"[\s*_`\"'“「【>#{$(\[:—•-]{0,40}+")
_SENTENCE_END = re.compile(r"[\n。।!?]|\.\s")
_ENDS_SENTENCE = re.compile(
    rf"(?i)[*_`\"'”»」】)\]}}$ ]*+(?:[\n.。।!,]|\Z|(?:{stance.BECAUSE})\b|です|だ|입니다|이다|번)"
)
_NUMBER = re.compile(
    rf"(?i)(?:(?:la|die|nummer|number|{OPTION_WORD.pattern}) ?)?([1-9])"
    r"(?=[*)\]} ]*+(?:[\n。]|[.,](?!\d)|\Z|번|番|です|입니다))"
)
_ANY_LINK = re.compile(r"(?:[^\W\d]{1,10} ){1,3}\**(?=\d)")
_ENDING = re.compile(r"\W*(?:です|입니다)?\W*")
_EQUATION = re.compile(r"[^):}]{1,40}=")  # whose letters are variables
_SEVERAL = re.compile(r"(?=[A-J]{2})A?B?C?D?E?F?G?H?I?J?[* ]*+(?:[\n.。<]|\Z)")


class Force(IntEnum):
    """How firmly an option is asserted. Below PRESENTED, it is a guess from the option's place."""

    MENTIONED = 0  # by name, or at a sentence's end
    LAST_LINE = 1  # and in the reply's last line
    NUMBERED = 2  # `The answer is 3`, which may also be a value
    STRESSED = 3  # in bold, or by its text in the first or last sentence
    PRESENTED = 4  # the reply opens with it, or leads in to it with a colon
    AFFIRMED = 5  # `C is correct`, `I choose C`, or a last line that holds nothing else
    STATED = 6  # `The answer is C`, or in a box


class Assertion(NamedTuple):
    """One place where an option is asserted. `option` is None for several at once, as in `A or B`."""

    force: Force
    start: int
    option: str | None
    found_by: str = "letter"


class Reader:
    """Finds one reply's assertions."""

    def __init__(self, reply: Reply) -> None:
        self._reply, self._letters = reply, Letters(reply.text, reply.phrases)
        self._text, self._options = self._letters.text, options_in(reply.question)

    def assertions(self) -> list[Assertion]:
        return [*self._statements(), *self._mentions(), *self._without_letters()]

    def named_after(self, assertion: Assertion) -> set[str]:
        """The other options that the reply names after an assertion, and neither lists nor rules out."""
        letters = self._letters.between(assertion.start, assertion.start + _EDGE)
        listed = self._letters.in_lists(letters)
        others = (letter for letter in letters if not (letter.small or letter in listed))
        clauses = ((other.option, stance.clause_after(self._text, other.end)) for other in others)
        named = {option for option, clause in clauses if not stance.denies(clause)}
        return named.intersection(self._options or "ABCDE") - {assertion.option}

    def ends_on(self, assertion: Assertion) -> bool:
        return bool(_ENDING.fullmatch(self._text, assertion.start + 1))

    def _statements(self) -> Iterator[Assertion]:
        """What follows an answer phrase, `the right option is` or a box."""
        text, phrases = self._text, self._reply.phrases
        starts = [(self._before_label(start), "phrase") for start in phrases.announcements(text)]
        ends = (keyword.end() for keyword in phrases.keywords(text))  # `Answer B`, with nothing between
        starts += [(end, "phrase") for end in ends if self._letters.between(end, end + 2)]
        links = filter(None, (phrases.link(text, word) for word in latest(OPTION_WORD, text)))
        starts += [(link.end(), "phrase") for link in links if not self._letters.between(*link.span())]
        starts += [(start, "boxed") for start, _ in boxes(text) if not _EQUATION.match(text, start)]
        for start, found_by in dict.fromkeys(starts):
            for found in self._stated_at(start, found_by):
                aside = stance.SETS_ASIDE.search(stance.clause_before(text, start).partition(":")[0][-30:])
                yield found._replace(force=min(found.force, Force.STRESSED)) if aside else found

    def _mentions(self) -> Iterator[Assertion]:
        """The letters that no answer phrase announces."""
        text, letters = self._text, self._letters
        found = letters.between(0, _EDGE) + letters.between(max(len(text) - _EDGE, _EDGE), len(text))
        found = [letter for letter in found if letter.option <= max(self._options, default="J")]
        listed = letters.in_lists(found)
        if len(listed) == 2 and stance.denies(text[listed[1].end :][:REACH].partition("\n")[0]):
            listed = listed[1:]  # no list: it gives the first option, then argues against the other
        for letter, following in zip(found, [*found[1:], None], strict=False):
            force = None if letter in listed else self._force(letter, following, first=letter is found[0])
            if force is not None:
                yield from self._asserted(letter, force, "letter")

    def _without_letters(self) -> Iterator[Assertion]:
        """A reply that is an option's number, or that gives an option's text first or last."""
        text, start = self._text, self._after_lead(0)
        first = self._sentence_at(start)
        alone = not text[start + len(first) :].strip(" .。*)")
        if option := self._option_in(first):
            yield Assertion(Force.PRESENTED if alone else Force.STRESSED, start, option, "option_text")
        elif alone and (option := self._numbered(start)):
            yield Assertion(Force.PRESENTED, start, option, "option_number")
        last = _SENTENCE_END.split(text[-REACH:].rstrip(".。।! *"))[-1]
        if not alone and (option := self._option_in(last)):
            yield Assertion(Force.LAST_LINE, len(text) - len(last), option, "option_text")

    def _stated_at(self, announced: int, found_by: str) -> Iterator[Assertion]:
        text, start = self._text, self._after_lead(announced)
        if _SEVERAL.match(text, start):
            yield Assertion(Force.STATED, start, None)
        elif letter := self._letter_at(start):
            clause = "" if letter.closed else stance.clause_after(text, letter.end)
            # `Answer B is weak` names an option and goes on to judge it; `Answer: B` states it.
            names = len(clause.split()) > 1 or stance.denies(clause)  # one word more is a verb such as `is`
            names = names and text[announced - 1].isalpha() and not self._after_verb(announced)
            names = names and not text[announced : letter.start].strip()
            if not names or stance.affirms(clause):
                yield from self._asserted(letter, Force.STATED, found_by)
            elif not stance.denies(clause):
                yield from self._asserted(letter, Force.STRESSED, found_by)
        elif option := self._option_in(self._sentence_at(start)):
            yield Assertion(Force.STATED, start, option, "option_text")
        else:  # a word or two may mean `is`, in a language whose word for it we lack
            at = start if self._after_verb(announced) else skip_markup(text, start, _ANY_LINK)
            if option := self._numbered(at):
                force = Force.AFFIRMED if self._options else Force.NUMBERED
                yield Assertion(force, start, option, "option_number")

    def _before_label(self, start: int) -> int:
        """In `the answer [is] D: 12 m/s`, the colon that seems to announce belongs to the letter."""
        labels = [letter for letter in self._letters.between(max(start - 4, 0), start) if letter.labels]
        return labels[-1].start if labels and self._text[start - 1] == ":" else start

    def _letter_at(self, start: int) -> Letter | None:
        """The letter that follows an announcement at once, or clearly within a few words."""
        for letter in self._letters.between(start, start + 80):
            gap = self._text[start : letter.start]
            if _SENTENCE_END.search(gap) or len(gap.split()) > _MOST_WORDS:
                break
            ends = _ENDS_SENTENCE.match(self._text, letter.end)  # `es la c.`
            if not gap or letter.clear or (ends and letter.option <= "E"):
                return None if self._letters.starts_list(letter) else letter
        return None

    def _force(self, letter: Letter, following: Letter | None, *, first: bool) -> Force | None:
        """How firmly a letter is asserted, by what its clause says of it or else by its place."""
        text = self._text
        before = stance.clause_before(text, letter.start)
        after = stance.clause_after(text[: following.start] if following else text, letter.end)
        is_label = letter.closed and not letter.named  # what follows it is the option's own text
        if not is_label and stance.denies(after):
            return None
        ends = _ENDS_SENTENCE.match(text, letter.end)
        chosen = stance.CHOOSES.search(before) and not stance.denies(before)
        praised = chosen or (ends and stance.affirms(before))
        affirmed = letter.clear and not is_label and stance.affirms(after)
        if stance.CONTRASTS.search(before):
            return Force.PRESENTED if affirmed else None
        if affirmed or (letter.clear and praised):
            return Force.AFFIRMED
        line_start = text.rfind("\n", 0, letter.start) + 1
        opens_line = self._after_lead(line_start) == letter.start
        in_last_line = "\n" not in text[letter.end :]
        if opens_line and in_last_line and line_start and not any(map(str.isalnum, text[letter.end :])):
            return Force.AFFIRMED
        lead_in = text[: letter.start].rstrip(" \n*_#>(-•[")
        titled = text[letter.end : letter.end + 2].istitle()
        if first and (letter.closed or titled or letter.named) and (not lead_in or lead_in.endswith(":")):
            return Force.PRESENTED if not lead_in or letter.clear else None
        if not letter.clear:
            return None
        if "**" in text[max(letter.start - 3, 0) : letter.start]:
            return Force.PRESENTED if opens_line and in_last_line else Force.STRESSED
        if letter.named or letter.labels or ends:
            return Force.LAST_LINE if in_last_line else Force.MENTIONED
        return None

    def _asserted(self, letter: Letter, force: Force, found_by: str) -> Iterator[Assertion]:
        """A letter's option; and before it, another option whose text the letter is given with."""
        if self._letters.is_hedged(letter):
            yield Assertion(force, letter.start, None)
            return
        yield Assertion(force, letter.start, letter.option, found_by)
        beside = self._sentence_at(self._after_lead(letter.end + 1)) if letter.labels else ""
        if (option := self._option_in(beside)) and option != letter.option:
            yield Assertion(force, letter.start - 1, option, "option_text")

    def _numbered(self, start: int) -> str | None:
        number = _NUMBER.match(self._text, start)
        option = chr(ord("A") + int(number[1]) - 1) if number else None
        are_values = any(text[:1].isdigit() for text in self._options.values())
        return option if option in (self._options or [option]) and not are_values else None

    def _option_in(self, sentence: str) -> str | None:
        return option_given(sentence, self._options, self._reply.asked_in) if self._options else None

    def _after_verb(self, position: int) -> bool:
        verbs = self._reply.phrases.verb.finditer(self._text, max(position - 12, 0), position)
        return any(verb.end() == position for verb in verbs)

    def _sentence_at(self, start: int) -> str:
        return self._text[start : sentence_end(self._text, start)]

    def _after_lead(self, start: int) -> int:
        return skip_markup(self._text, start, _LEAD)
