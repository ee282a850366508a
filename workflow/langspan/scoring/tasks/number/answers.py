"""Finding the number that a reply gives as its answer. The gold answer is never seen here."""

import math
import re
from collections.abc import Iterator

from langspan.scoring.phrases import boxes, latest, skip_markup
from langspan.scoring.tasks.interface import NOTHING, Found, Reply
from langspan.scoring.tasks.number import expressions
from langspan.scoring.tasks.number.numerals import Number
from langspan.scoring.tasks.number.working import Working

_ANY_LINK = re.compile(r"[^\s\d.,]{0,3}(?: [^\s\d.,]{1,12}){0,2}? ?(?=[*$€]{0,3}-?\d)")
_TAG = re.compile(r"<answer>|#(?<!##)###(?= ?-?\$?[0-9][0-9,. ]{0,30}(?:\n|\Z))")
_MID_SENTENCE = re.compile(r"(?:[^\W\d_] [^\W\d_]{1,12} [^\W\d_]{0,12} ?|[\u3040-\u9fff]{5})\Z")
_ITEM = r"\n\s{0,9}(?:[-•*]|\d\.) [^\n]{0,200}?\d[^\n]{0,200}+"
_LIST = re.compile(rf"[*_ ]{{0,5}}(?:{_ITEM}){{2}}")
_GIVEN = re.compile(  # a sentence's first number that is a given: `the 3 boxes hold 36`, or `3箱で36個`
    r"(?i:(?<=\bthe )|(?<=\b(?:die|los|las|les) ))\d|[\d.,]+ ?[^\d，、]{0,12}[共总總計计有需はがで]"
)
_SECOND_SENTENCE = re.compile(r"\s*+[^\n]{0,300}?[^\W\d][.。।] ?[^\W\d]")


def find(reply: Reply) -> Found:
    """The last stated answer, or else the number that the last sentence is about."""
    working = Working(reply)
    statements = list(_statements(working))
    doubt, rivals = None, []
    if statements:
        number, found_by = max(statements, key=lambda found: found[0].start)
        rivals = [n for n in working.rivals(number) if found_by == "phrase" or n.start > number.start]
        if any(abs(other.value) != abs(number.value) for other, by in statements if by == found_by):
            doubt = "competing_answers"
    elif working.numbers:
        number = working.conclusion()
        found_by = "last_number" if number == working.numbers[-1] else "conclusion"
        doubt = None if working.ends_on(number) else "last_resort"
        number = expressions.whole(working, number, stated=False)
    else:
        return NOTHING
    others = [*(other for other, _ in statements), *working.around(number), *working.numbers[-1:]]
    values = (tuple(n.value for n in numbers) for numbers in (others, rivals))
    return Found(number.value, found_by, doubt, *values) if math.isfinite(number.value) else NOTHING


def is_solved(reply: Reply, following: str) -> bool:
    """Whether a reply is a finished solution, which the text under the next question does not go on with."""
    working = Working(reply)
    if not working.is_solution():
        return False
    after = Working(reply._replace(text=following))
    last = (working.results or working.numbers)[-1].value
    first_use = after.first_seen.get(last)
    if first_use is None or first_use == after.worked_out.get(last):
        return True
    # A new problem may have that number too, but then among its givens, in a sentence before it asks.
    givens = _SECOND_SENTENCE.match(after.text)
    return givens is not None and "\n" not in after.text[givens.end() : first_use]


def _statements(working: Working) -> Iterator[tuple[Number, str]]:
    for start, end in boxes(working.text):
        if number := expressions.boxed(working, start, end):
            yield number._replace(start=end), "boxed"  # a phrase that leads into the box yields to it
    stated = [_stated(working, tag.end()) for tag in latest(_TAG, working.text)]
    stated += [_after_keyword(working, keyword) for keyword in working.reply.phrases.keywords(working.text)]
    for number in filter(None, stated):
        yield expressions.whole(working, number, stated=True)._replace(start=number.start), "phrase"


def _after_keyword(working: Working, keyword: re.Match[str]) -> Number | None:
    """A keyword states with a verb (`the answer is`), as a label (`Answer:`) or before a number."""
    text, phrases, (start, end) = working.text, working.reply.phrases, keyword.span()
    if link := phrases.link(text, keyword):
        if link["verb"]:
            return _stated(working, link.end())
        if _LIST.match(text, link.end() - (text[link.end() - 1] == "\n")):
            return None  # a heading over several figures
        if not _MID_SENTENCE.search(text, max(start - 30, 0), start):
            return _labelled(working, link.end(), working.begins_at(start))
        end = link.end()  # "let us check the answer: 18 / 2 = 9" states nothing, but a lone number does
        return _lone(working, skip_markup(text, end))
    if phrases.is_unlinked(keyword) and (words := _ANY_LINK.match(text, end)):
        number = _stated(working, words.end())  # but उत्तर is "north" too, in the middle of a solution
        settled = number and working.worked_out.get(number.value, start) < start
        return number if settled or not working.goes_on_after(working.sentence_end(words.end())) else None
    return _lone(working, skip_markup(text, end)) if text[end : end + 1] not in ",，、" else None


def _lone(working: Working, start: int) -> Number | None:
    """The number at `start`, if its sentence holds no more than its unit."""
    end = working.sentence_end(start)
    numbers = working.between(start, end)
    if len(numbers) != 1 or numbers[0].start != start:
        return None
    return numbers[0] if len(working.text[numbers[0].end : end].split()) <= 2 else None


def _stated(working: Working, start: int) -> Number | None:
    """What follows `the answer is`: a number, a sum with its result, or a sentence."""
    start = skip_markup(working.text, start)
    end = working.sentence_end(start)
    numbers = working.spoken(start, end)
    if not numbers:
        return _in_words(working, start, end)
    foreground = working.foreground(numbers)
    if foreground[0].start != start or _opens_with_a_given(working, numbers, start, end):
        return _in_sentence(working, foreground, start, end)
    number = working.end_of_sum(numbers)
    return None if number != numbers[0] and working.goes_on_after(end) else number


def _opens_with_a_given(working: Working, numbers: list[Number], start: int, end: int) -> bool:
    """Whether a stated answer starts with a number of the problem: `the answer is: 5 years on, 37 books`."""
    results = (working.worked_out.get(number.value, start) for number in numbers[1:])
    given = (working.is_given(numbers[0], result) for result in results if result < start)
    return "=" not in working.text[start:end] and any(given)


def _labelled(working: Working, start: int, opening: bool) -> Number | None:
    """What follows `Answer:`. Where that is the `opening`, it may be a heading over the working."""
    start = skip_markup(working.text, start)
    if lone := _lone(working, start):
        return lone
    end = working.sentence_end(start)
    numbers = working.spoken(start, end)
    if len(numbers) > 1 and numbers[0].value not in working.worked_out:  # "in 10 years he will be 109"
        subject = working.subject(working.foreground(numbers), start, end)
        if subject and not working.goes_on_after(end):
            return subject
        givens_first = _GIVEN.match(working.text, numbers[0].start)
        if not working.results and givens_first and working.numbers[-1].start < end:
            return numbers[-1]
    if opening and numbers:
        words = len(working.text[start:end].split())
        begins = working.goes_on_after(end) or working.numbers[-1].start >= end
        if len(numbers) > 2 or (begins and (words > 3 or numbers[0].start != start)):
            return None
    return _stated(working, start)


def _in_sentence(working: Working, numbers: list[Number], start: int, end: int) -> Number | None:
    """The number that a stated sentence is about, unless the sentence is a step on the way."""
    subject = working.subject(numbers, start, end)
    if working.goes_on_after(end):
        concludes = subject is not None and working.worked_out.get(subject.value, start) < start
        return subject if concludes else None
    # The givens come early in a response, so of the numbers already met the answer is the newest.
    met = [number for number in numbers if working.first_seen[number.value] < start]
    if len(numbers) == 1 or len(met) < len(numbers):
        met = [number for number in met if number.value in working.worked_out]
    new = [number for number in numbers if working.first_seen[number.value] >= start]
    return subject or max(met, key=lambda n: working.first_seen[n.value], default=(new or numbers)[0])


def _in_words(working: Working, start: int, end: int) -> Number | None:
    """A number in words. One more word may be its unit, or the rest of it: the working must tell which."""
    number = working.spelt(start)
    if number is None:
        return None
    rest = re.findall(r"[^\W\d_]+", working.text[number.end : end])
    is_unit = len(rest) == 1 and (number.value in working.first_seen or working.text[number.end] != " ")
    return number if is_unit or not rest else None
