"""Finding the answer that a response states. The gold answer is never seen here."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise

from langspan.languages import Language
from langspan.scoring.numerals import Conventions, Number, NumberReader, any_of, normalise

REACH = 300  # characters in which a statement must give its number: this bound keeps time linear
_LETTER = r"[A-Za-z\u00c0-\u052f\u0980-\u09e5\u0c00-\u0c65]"  # of the scripts that put spaces between words
_MARKUP = r"[\s*_`\"'“”«»「」>#{$€£¥₹৳฿￥(\[:=—–、,，]|-(?= )|\\[(\[]"
_LEAD_IN = re.compile(rf"(?:{_MARKUP}){{0,40}}+")
_CLAUSE_END = re.compile(
    r"[\n。！？।]|[!?](?!\w)|(?<!\b[A-Z])(?<!\b[MD][rs])(?<!\bMrs)(?<!\bca)(?<!\bRs)\.(?=\s|$)|</"
)
_BOX = re.compile(r"\\(?:boxed|fbox) ?\{")
_BRACE = re.compile(r"[{}]")
_TAG = re.compile(r"<answer>|(?<!#)####(?= ?-?\$?[0-9][0-9,. ]{0,30}(?:\n|\Z))")
_RESULT = re.compile(r"=[ *$€£¥₹৳฿{(]{0,6}\Z")
_OPERATOR = re.compile(r"[^\d,;:]{0,24}?(?:[-+*/×÷·=x]|\\(?:times|cdot|div))[ $€£¥₹({]{0,4}")
_BOLD = re.compile(r"\*\*[^*\n]{1,60}\*\*")
_ASIDE = re.compile(r"[(（][^()（）]*[)）]")


class AnswerFinder:
    """Knows every language's phrases at once: a response that drifts still states its answer."""

    def __init__(self, languages: Mapping[str, Language]) -> None:
        rows = languages.values()
        self.conventions = Conventions(languages)
        keywords = any_of(word for row in rows for word in (row.keyword, *row.synonyms))
        headings = any_of(word for row in rows for word in row.headings)
        self.keyword = re.compile(rf"(?i){headings}|(?P<keyword>(?<!{_LETTER}){keywords}(?!{_LETTER}))")
        links = any_of(word for row in rows for word in row.links)
        self.link = re.compile(
            rf"(?i)[^\n\d.!?。।,，:]{{0,40}}?(?:(?<!{_LETTER}){links}(?!{_LETTER})|(?P<colon>:|[—–=]| - ))"
            rf"|(?P<title>[*_ ]{{0,4}}\n)"
        )
        self.unlinked = {row.keyword.casefold() for row in rows if not row.links}
        labels = any_of(word for row in rows for word in row.question_labels)
        self._label = re.compile(
            rf"(?im)(?:(?P<line>^[ *#>]{{0,6}})|(?<=[.。।]) ?){labels}(?: ?\d{{1,3}})?[ *]{{0,3}}[:：]"
        )

    def own_part(self, visible: str, language: str) -> str:
        """The text up to a problem that the response invents after it has answered its own."""
        labels = list(self._label.finditer(visible))
        for before, label in pairwise([None, *labels]):
            part = _Reading(
                self, visible[before.start() if before else 0 : label.start()], language, language
            )
            if any(part.statements()) or (label["line"] is not None and not before and part.is_worked()):
                return visible[: label.start()]
        return visible

    def find(self, visible: str, written_in: str, asked_in: str) -> tuple[float | None, str]:
        """The answer and how it was found: boxed, phrase, conclusion, last_number or none."""
        reading = _Reading(self, visible, written_in, asked_in)
        if stated := max(
            reading.statements(), key=lambda found: (found[0].start, found[1] == "boxed"), default=None
        ):
            return stated[0].value, stated[1]
        if not reading.numbers:
            return None, "none"
        number = reading.conclusion()
        return number.value, "last_number" if number == reading.numbers[-1] else "conclusion"


class _Reading:
    """One response, with its numbers in order."""

    def __init__(self, finder: AnswerFinder, text: str, written_in: str, asked_in: str) -> None:
        self._finder, self._text = finder, normalise(text)
        self._reader = NumberReader(self._text, finder.conventions, written_in, asked_in)
        self.numbers = self._reader.numbers()
        self._starts = [number.start for number in self.numbers]

    def statements(self) -> Iterator[tuple[Number, str]]:
        text = self._text
        for box in _BOX.finditer(text):
            if number := self._boxed(box.end()):
                yield number, "boxed"
        for tag in _TAG.finditer(text):
            if number := self._stated(tag.end(), opening=False):
                yield number, "phrase"
        for keyword in self._finder.keyword.finditer(text):
            if keyword["keyword"] and (number := self._after_keyword(keyword)):
                yield number, "phrase"

    def is_worked(self) -> bool:
        """Whether the text reads as a finished solution, and not as a lead-in or a list of givens."""
        if not self.numbers or self._text.rstrip().endswith(":"):
            return False
        return any(map(self._is_computed, self._results)) or ":" not in self._text

    def conclusion(self) -> Number:
        """Of the last sentence that has numbers, the one that it is about."""
        last = self.numbers[-1]
        start = max(last.start - REACH, 0)
        start = max((end.end() for end in _CLAUSE_END.finditer(self._text, start, last.start)), default=start)
        return self._subject(self._between(start, last.end), start, self._clause_end(last.end)) or last

    def _boxed(self, start: int) -> Number | None:
        depth = 1
        for brace in _BRACE.finditer(self._text, start, start + REACH):
            depth += 1 if brace[0] == "{" else -1
            if not depth:
                inside = self._between(start, brace.start())
                return self._subject(inside, start, brace.start()) or inside[0] if inside else None
            if depth > 8:
                break
        return None

    def _after_keyword(self, keyword: re.Match[str]) -> Number | None:
        text, end = self._text, keyword.end()
        link = self._finder.link.match(text, end)
        opening = not self._starts or keyword.start() <= self._starts[0]
        if link and (
            link["title"] is None
            or not re.search(r"[^\W_] \S+ \S+ \Z", text[max(keyword.start() - 30, 0) : keyword.start()])
        ):
            return self._stated(link.end(), opening=opening and bool(link["colon"] or link["title"]))
        if keyword[0].casefold() in self._finder.unlinked:
            link = re.compile(r"[^\s\d.,]{0,3}(?: [^\s\d.,]{1,12}){0,2}").match(text, end)
            end = link.end() if link else end
        start = self._skip_markup(end)
        direct = self._between(start, start + 1) and "\n" not in text[end:start]
        return self._stated(start, opening=opening) if direct else None

    def _stated(self, start: int, *, opening: bool) -> Number | None:
        """The number of the clause at `start`, unless the clause only begins the working."""
        start = self._skip_markup(start)
        end = self._clause_end(start)
        numbers = self._between(start, end)
        if not numbers:
            return self._spelt(start, end)
        first, rest = numbers[0], self._text[numbers[0].end : end]
        if first.start == start:
            number = self._end_of_sum(numbers)
            bare = number == numbers[-1] and len(self._text[number.end : end].split()) <= 2
            working = self._works_on(number.start) or (
                len(numbers) > 2 and number == first and len(rest.split()) > 8
            )
            if (opening and working and not (bare and number == first)) or (
                number != first and self._works_on(end)
            ):
                return None
            return number
        if self._works_on(end) or (
            opening and self.numbers[-1].start >= end and len(self._text[start:end].split()) > 3
        ):
            return None
        return self._subject(numbers, start, end) or (
            numbers[-1] if opening and len(numbers) > 2 else self._main(numbers, start, end)
        )

    def _spelt(self, start: int, end: int) -> Number | None:
        """A number in words: the whole statement, or in a closing statement, the result worked out above."""
        number = self._reader.spelt(start)
        if number and len(self._text[number.end : end].split()) <= 1:
            return number
        return None

    def _end_of_sum(self, numbers: Sequence[Number]) -> Number:
        """In `9 * 2 = 18 for 3 days`, 18. Without an equals sign, the first number."""
        stated = numbers[0]
        for before, number in pairwise(numbers):
            if not _OPERATOR.fullmatch(self._text[before.end : number.start].replace("**", "")):
                break
            if self._is_result(number):
                stated = number
        return stated

    def _subject(self, numbers: Sequence[Number], start: int, end: int) -> Number | None:
        """Which of a clause's numbers is in bold, or else was worked out last."""
        spans = [bold.span() for bold in _BOLD.finditer(self._text, start, end)]
        bold = [n for n in numbers if any(a < n.start < b for a, b in spans)]
        if len(bold) == 1:
            return bold[0]
        values = {number.value: number for number in numbers}
        latest = bisect_left(self._results, (end,))
        return next(
            (
                values[r.value]
                for r in reversed(self._results[max(latest - 1, 0) : latest])
                if r.value in values
            ),
            None,
        )

    def _main(self, numbers: Sequence[Number], start: int, end: int) -> Number:
        """With nothing worked out to go by: the number that the response mentioned last for the first time."""
        asides = [aside.span() for aside in _ASIDE.finditer(self._text, start, end)]
        numbers = [n for n in numbers if not any(a < n.start < b for a, b in asides)] or numbers
        earlier = [n for n in numbers if self._first_seen[n.value] < start]
        return max(earlier, key=lambda n: self._first_seen[n.value]) if earlier else numbers[0]

    def _works_on(self, position: int) -> bool:
        return bool(self._results) and self._results[-1].start > position

    @cached_property
    def _results(self) -> list[Number]:
        return [number for number in self.numbers if self._is_result(number)]

    @cached_property
    def _first_seen(self) -> dict[float, int]:
        return {number.value: number.start for number in reversed(self.numbers)}

    def _is_result(self, number: Number) -> bool:
        return bool(_RESULT.search(self._text, max(number.start - 7, 0), number.start))

    def _is_computed(self, result: Number) -> bool:
        """`5 + 6 = 11` is; the given `x = 11` is not."""
        before = bisect_left(self._starts, result.start) - 1
        return before >= 0 and not _CLAUSE_END.search(self._text, self.numbers[before].end, result.start)

    def _between(self, start: int, end: int) -> list[Number]:
        return self.numbers[bisect_left(self._starts, start) : bisect_left(self._starts, end)]

    def _skip_markup(self, start: int) -> int:
        markup = _LEAD_IN.match(self._text, start)
        return markup.end() if markup else start

    def _clause_end(self, start: int) -> int:
        end = _CLAUSE_END.search(self._text, start, start + REACH)
        return end.start() if end else min(start + REACH, len(self._text))
