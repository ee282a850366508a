"""A response's working: its numbers, which of them are results, and which one a sentence is about."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import pairwise

from langspan.scoring.phrases import LETTER, REACH, SENTENCE_END, Phrases, any_of, sentence_end
from langspan.scoring.tasks.number.numerals import Number, Numerals

_OPERATOR = r"(?:[-+*/×÷·]|(?<![^\W\d])x|\\(?:times|cdot|div))"
_EQUALS = re.compile(r"=[ *$€£¥₹৳฿{]{0,6}\Z")
_LINKED = re.compile(rf"[^\d,;:]{{0,24}}?(?:{_OPERATOR}|=)[ $€£¥₹৳฿({{]{{0,4}}")
_OPERAND = re.compile(rf"[^\d\n,;:.=。]{{0,24}}?(?<!\*){_OPERATOR}[ $€£¥₹৳฿(]{{0,4}}\d")
_BOLD = re.compile(r"\*\*[^*\n]{1,60}\*\*")
_ASIDE = re.compile(r"(?<!\\)[(（][^()（）\n]{1,100}[)）]")
_ORDINAL = re.compile(r"(?<=第)\d|\d++(?:(?:st|nd|rd|th|ème|er|re)\b|\.?[ºª]|[回番日年個つ]目|번째)")
_NEAR = 200  # numbers that are looked back over
_PAUSE = re.compile(r", |[，、]")


class Working(Numerals):
    """The numbers of one reply and how they hang together."""

    @cached_property
    def results(self) -> list[Number]:
        """The numbers that stand alone after an equals sign."""
        return [n for n in self.numbers if self._follows_equals(n) and not _OPERAND.match(self.text, n.end)]

    def between(self, start: int, end: int) -> list[Number]:
        return self.numbers[bisect_left(self.numbers, (start,)) : bisect_left(self.numbers, (end,))]

    def spoken(self, start: int, end: int) -> list[Number]:
        """The numbers of a sentence, less ordinals and asides (`48 people (40 + 8)`), if others remain."""
        numbers = self.between(start, end)
        if len(numbers) < 2:
            return numbers
        asides = {n for aside in _ASIDE.finditer(self.text, start, end) for n in self.between(*aside.span())}
        return [n for n in numbers if n not in asides and not _ORDINAL.match(self.text, n.start)] or numbers

    def foreground(self, numbers: list[Number]) -> list[Number]:
        """A sentence's numbers, less a whole or a comparison (`11 of the 30`) that stands beside a result."""
        if len(numbers) < 2:
            return numbers
        before, after = _asides(self.reply.phrases)
        kept = [n for n in numbers if not before.search(self.text, max(n.start - 40, 0), n.start)]
        kept = [n for n in kept if not after.match(self.text, n.end)]
        results = [n for n in kept if self.worked_out.get(n.value, n.start) < n.start]
        if not results or any(self._is_difference(n, results[-1]) for n in numbers if n not in kept):
            return numbers
        return kept

    def is_given(self, number: Number, before: int) -> bool:
        """Whether a number is no result, and was last met in the working before the position `before`."""
        if number.value in self.worked_out or self.first_seen[number.value] >= before:
            return False
        return all(n.value != number.value for n in self.between(before, number.start)[-_NEAR:])

    def sentence_start(self, position: int) -> int:
        start = max(position - REACH, 0)
        return max((end.end() for end in SENTENCE_END.finditer(self.text, start, position)), default=start)

    def sentence_end(self, position: int) -> int:
        return sentence_end(self.text, position)

    def begins_at(self, position: int) -> bool:
        """Whether nothing, or only the problem over again, comes before `position`."""
        if not self.numbers or position <= self.numbers[0].start:
            return True
        if self.results:
            return position <= self.results[0].start
        return self.text[max(position - 10, 0) : position].rstrip(" \n*#").endswith(("?", "？"))

    def goes_on_after(self, position: int) -> bool:
        return bool(self.results) and self.results[-1].start >= position

    def is_solution(self) -> bool:
        """Whether the text reads as a finished solution, and not as a lead-in or a list of givens."""
        if not self.numbers or self.text.rstrip().endswith(":"):
            return False
        gaps = ((a.end, b.start) for a, b in pairwise(self.numbers) if self._follows_equals(b))
        computed = (not SENTENCE_END.search(self.text, *gap) for gap in gaps)
        return ":" not in self.text or any(computed)

    def conclusion(self) -> Number:
        """Of the last sentence that has numbers, the one that it is about; failing that, its last."""
        start, end = self.sentence_start(self.numbers[-1].start), self.sentence_end(self.numbers[-1].end)
        numbers = self.foreground(self.spoken(start, end))
        return self.subject(numbers, start, end) or numbers[-1]

    def around(self, number: Number) -> list[Number]:
        """The numbers of the sentence that a number is in, less the operands of its sums."""
        numbers = self.between(self.sentence_start(number.start), self.sentence_end(number.start))
        results = [n for n in numbers if self._follows_equals(n)]
        return [n for n in numbers if not results or n.start >= results[-1].start]

    def rivals(self, stated: Number) -> list[Number]:
        """The other candidates for a stated answer, in its sentence or after it.

        A result of the working has none in its sentence, and a number that it has met before is none later.
        """
        start, end = self.sentence_start(stated.start), self.sentence_end(max(stated.start, stated.end))
        settled = stated.value in self.worked_out or "=" in self.text[start:end]
        beside = [] if settled else self.foreground(self.spoken(start, end))
        after = [n for n in self.between(end, len(self.text)) if self.first_seen[n.value] >= end]
        return [*(n for n in beside if not stated.start <= n.start < stated.end), *after[-1:]]

    def ends_on(self, number: Number) -> bool:
        """Whether the text plainly ends on a number: its last sentence has no other, or repeats a result."""
        rest = self.text[self.sentence_end(number.end) :]
        is_result = bool(self.results) and self.results[-1].value == number.value
        return not any(map(str.isalpha, rest)) and (is_result or self.around(number) == [number])

    def subject(self, numbers: Sequence[Number], start: int, end: int) -> Number | None:
        """Which of a sentence's numbers is in bold, or else is the one that was worked out last."""
        bold = [n for mark in _BOLD.finditer(self.text, start, end) for n in self.between(*mark.span())]
        if len(bold) == 1:
            return bold[0]
        latest = bisect_left(self.results, (end,)) - 1
        repeats = [number for number in numbers if latest >= 0 and number.value == self.results[latest].value]
        if not repeats:
            return None
        last = numbers[-1]  # "with those 8 gone, 17 remain" goes a step beyond the last equation
        is_new = self.first_seen[last.value] == last.start
        return last if is_new and _PAUSE.search(self.text, repeats[-1].end, last.start) else repeats[-1]

    def end_of_sum(self, numbers: Sequence[Number]) -> Number:
        """In `9 * 2 = 18 for 3 days`, 18. Without an equals sign, the first number."""
        stated = numbers[0]
        for before, number in pairwise(numbers):
            if not _LINKED.fullmatch(_ASIDE.sub("", self.text[before.end : number.start]).replace("**", "")):
                break
            if self._follows_equals(number):
                stated = number
        return stated

    @cached_property
    def first_seen(self) -> dict[float, int]:
        """Where each value is first written."""
        return {number.value: number.start for number in reversed(self.numbers)}

    @cached_property
    def worked_out(self) -> dict[float, int]:
        """Where each value is first a result."""
        return {result.value: result.start for result in reversed(self.results)}

    def _is_difference(self, number: Number, other: Number) -> bool:
        """Whether the working ended by getting `number` from the larger `other`: `80, so 30 more than`."""
        last = self.results[-1]
        operands = self.between(self.sentence_start(last.start), last.start)
        is_operand = any(n.value == other.value for n in operands)
        return last.value == number.value and number.value < other.value and is_operand

    def _follows_equals(self, number: Number) -> bool:
        return bool(_EQUALS.search(self.text, max(number.start - 7, 0), number.start))


@lru_cache(maxsize=256)
def _asides(phrases: Phrases) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """The phrases before a number, and those after it, by which the languages set it aside."""
    asides = [aside.partition("#") for row in phrases.languages.values() for aside in row.asides]
    before, after = (any_of(aside[side].strip() for aside in asides if aside[side]) for side in (0, 2))
    return (
        re.compile(rf"(?i)(?<!{LETTER}){before}[\u3040-\u9fff]{{0,8}}[ *$€£]{{0,4}}\Z"),
        re.compile(rf"(?i)[* ]{{0,3}}(?:[^\s\d,，、.。]{{1,12}}? ?)?{after}(?!{LETTER})"),
    )
