"""Reading the numbers of a text as a speaker of its language would.

Every pattern here either takes a whole run or looks a bounded way ahead, so time is linear.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

from langspan.data.gold import ascii_digits
from langspan.data.languages import decimal_mark, scale_words
from langspan.scoring.phrases import LETTER, Phrases, any_of, composed
from langspan.scoring.tasks.number.han import HAN_NUMERAL, HAN_TAIL, han_value, scaled

_REWRITES = [  # the characters without which a pattern cannot match, the pattern, and what replaces it
    (signs, re.compile(pattern), replacement)
    for signs, pattern, replacement in (
        ("，٬", r"(?<=[０-９])，(?=[０-９]{3}(?![０-９]))|(?<=\d)，(?=0\d\d(?!\d))|٬", ","),
        ("．٫", r"(?<=\d)[．٫](?=\d)", "."),
        ("{", r"\{([,.])\}", r"\1"),
        ("\\\u200b\u200e\u200f\u2060\r", r"\\!|[\u200b\u200e\u200f\u2060\r]", ""),
        ("\\\u00a0\u2007\u2009\u202f\u3000\t", r"\\[,;: ]|[\u00a0\u2007\u2009\u202f\u3000\t]", " "),
        ("~", r"~(?<=\d~)(?=\d{3})", " "),
        ("\\", r"\\(?:(?=[$%])|(?:left|right|displaystyle)\b)", ""),
        ("\\", r"(\d[.,]\d{0,9})\\(?:overline|bar|dot)\{(\d{1,9})\}", r"\1" + r"\2" * 12),  # recurring
        ("\\", r"\\(?:text|math)(?:bf|rm|it)?(?=\{)", ""),
        ("\\", r"\\[dt]?frac(?:\{\{[^{}\d]{1,30}\}\}){2}", " {per}"),  # a unit, such as miles an hour
        ("\\≈＝", r"\\approx|[≈＝]", "="),
        ("−－‐‑–", r"[−－‐‑]|–(?=\d)", "-"),
        ("：", r"：", ":"),
        ("<", r"<<[^<>\n]{1,80}>>", ""),  # GSM8K's calculator notes
    )
]
_RUN = r"[0-9]++(?:[.,][0-9]++|[ '’][0-9]{3}(?![0-9]))*+|(?<![\w.)\]])\.[0-9]++"
_TOKEN = re.compile(
    rf"(?=[0-9.\\¼½¾⅓⅔])(?:\\[dt]?frac\{{(?P<over>-?[0-9]{{1,9}})\}}\{{(?P<under>[0-9]{{1,9}})\}}|{_RUN}|[¼½¾⅓⅔])"
)
_GROUPED = re.compile(
    r"(?P<whole>[1-9]\d{0,2}(?P<sep>[., '’])\d{3}(?:(?P=sep)\d{3})*+|[1-9]\d?(?:,\d\d(?=,))++,\d{3})"
    r"(?:(?!(?P=sep))[.,](?P<part>\d++))?"
)
_DECIMAL = re.compile(r"(?P<whole>\d*+)(?:(?P<mark>[.,])(?P<part>\d++))?")
_EITHER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_CLEAR_DECIMAL = re.compile(r"(?<![\d.,])(?:\d++([.,])(?!00)\d\d?|0([.,])\d++)(?![.,]?\d)")
_CLEAR_GROUP = re.compile(r"\d([.,])\d00(?!\d)")
_MINUS = re.compile(r"(?:(?<![0-9A-Za-z\u00c0-\u052f)\]}%-])(?<![\d)%] )-[$€£¥₹]?)\Z")
_NOT_A_QUANTITY = re.compile(r"(?:\^|(?<=[A-Za-z])_)[{(]?-?\Z")  # powers and subscripts
_LIST_MARK = re.compile(r"(?m)^[ *#]{0,6}([0-9]{1,2})[.)]\**+ ++\S")
_SLASH = re.compile(r"/([1-9][0-9]{0,8})(?![0-9/]|[.,][0-9])")
_POWER = re.compile(r"(?:[eE]| ?(?:\\times|\\cdot|[×x*]) ?10\^\{?)([+-]?[0-9]{1,2})(?![0-9])\}?")


class Number(NamedTuple):
    """A value and its span in the normalised text."""

    start: int
    end: int
    value: float


def normalise(text: str) -> str:
    """One spelling for digits, signs, spaces and LaTeX's ways of writing them."""
    for signs, pattern, replacement in _REWRITES:
        if any(map(text.__contains__, signs)):
            text = pattern.sub(replacement, text)
    return ascii_digits(text)


class Conventions:
    """How some languages write numbers, and the phrases by which they set a number aside."""

    def __init__(self, phrases: Phrases) -> None:
        languages = phrases.languages
        self.comma = {code: decimal_mark(code, row) == "," for code, row in languages.items()}
        self.numerals = {
            code: {
                composed(form).casefold(): n
                for n, forms in enumerate(row.numerals)
                for form in forms.split("/")
            }
            for code, row in languages.items()
        }
        scales = (scale_words(code, row) for code, row in languages.items())
        self.scales = {composed(word).casefold(): power for words in scales for word, power in words.items()}
        asides = [aside.partition("#") for row in languages.values() for aside in row.asides]
        before = any_of(words.strip() for words, _, _ in asides if words)
        after = any_of(words.strip() for _, _, words in asides if words)
        unspaced = r"[\u3040-\u9fff]{0,8}"
        self.aside_before = re.compile(rf"(?i)(?<!{LETTER}){before}{unspaced}[ *$€£]{{0,4}}\Z")
        self.aside_after = re.compile(rf"(?i)[* ]{{0,3}}(?:[^\s\d,，、.。]{{1,12}}? ?)?{after}(?!{LETTER})")


conventions_of = lru_cache(maxsize=256)(Conventions)


class NumberReader:
    """The numbers of one normalised text, `written_in` one language in reply to one `asked_in` another."""

    _WORD = re.compile(r" ?([^\s\d.,;:!?()*\"}$।،]{1,20})")

    def __init__(self, text: str, conventions: Conventions, written_in: str, asked_in: str) -> None:
        self._text, self._conventions, self._written_in = text, conventions, written_in
        self._comma, self._asked_comma = conventions.comma[written_in], conventions.comma[asked_in]

    def numbers(self) -> list[Number]:
        text, found = self._text, list[Number]()
        list_marks = _list_marks(text)
        for token in _TOKEN.finditer(text):
            for start, end, value in self._read(token):
                if (found and start < found[-1].end) or end in list_marks:
                    continue
                if _NOT_A_QUANTITY.search(text, max(start - 3, 0), start):
                    continue
                end, value = self._with_suffix(end, value)
                if found and self._is_mixed(found[-1], start, end, value):
                    start, _, whole = found.pop()
                    value = whole - value if whole < 0 else whole + value
                elif minus := _MINUS.search(text, max(start - 2, 0), start):
                    start, value = minus.start(), -value
                found.append(Number(start, end, value))
        return found

    def spelt(self, start: int) -> Number | None:
        """The number written in words at `start`: a listed word, or a Chinese or Japanese numeral."""
        if numeral := HAN_NUMERAL.match(self._text, start):
            return Number(start, numeral.end(), han_value(0, numeral[0]))
        word = self._WORD.match(self._text, start)
        value = self._conventions.numerals[self._written_in].get(word[1].casefold()) if word else None
        if word is None or value is None:
            return None
        return Number(start, *self._with_suffix(word.end(), float(value)))

    def _read(self, token: re.Match[str]) -> Iterator[Number]:
        """A run of digits and separators is one number if it can be, and else a list of them."""
        if token["over"]:
            if int(token["under"]):
                yield Number(*token.span(), int(token["over"]) / int(token["under"]))
        elif not token[0][-1].isascii():
            yield Number(*token.span(), unicodedata.numeric(token[0]))
        elif (value := self._value(token[0])) is not None:
            yield Number(*token.span(), value)
        else:
            for word in re.finditer(r"[^ '’]+", token[0]):
                whole = self._value(word[0]) is not None
                for piece in (
                    [word] if whole else re.compile(r"\d+(?:\.\d+)?").finditer(token[0], *word.span())
                ):
                    value = self._value(piece[0])
                    yield Number(token.start() + piece.start(), token.start() + piece.end(), value or 0.0)

    def _value(self, run: str) -> float | None:
        if run.isdigit():
            return float(run)
        grouped = None if _EITHER.fullmatch(run) and self._is_decimal(run) else _GROUPED.fullmatch(run)
        if form := grouped or _DECIMAL.fullmatch(run):
            return float(f"0{re.sub(r'[^0-9]', '', form['whole'])}.{form['part'] or 0}")
        return None

    def _is_decimal(self, run: str) -> bool:
        """`1.250` and `1,250` can be either. The language decides, unless the text shows another habit."""
        mark, round_number = run[-4], run.endswith("0")
        decimal_marks, group_marks = self._habits
        habit = mark in decimal_marks and mark not in group_marks and not round_number
        if mark == ",":  # models write English thousands in every language
            return self._comma and habit
        if self._comma:
            return habit and "," not in decimal_marks
        # A drifting response keeps the problem's format.
        return not (self._asked_comma and group_marks == {"."})

    @cached_property
    def _habits(self) -> tuple[set[str], set[str]]:
        """The marks that the text clearly uses for decimals, and for thousands."""
        decimal = {a or b for a, b in _CLEAR_DECIMAL.findall(self._text)}
        return decimal, set(_CLEAR_GROUP.findall(self._text))

    def _with_suffix(self, end: int, value: float) -> tuple[int, float]:
        """Take in a denominator, a power of ten, or a word such as 万 or million."""
        text = self._text
        if slash := _SLASH.match(text, end):
            return slash.end(), value / int(slash[1])
        if power := _POWER.match(text, end):
            return power.end(), scaled(value, int(power[1]))
        if tail := HAN_TAIL.match(text, end):
            return tail.end(), han_value(value, tail[0])
        for _ in range(2):  # "mil millones"
            word = self._WORD.match(text, end)
            if word is None or word[1].casefold() not in self._conventions.scales:
                break
            end, value = word.end(), scaled(value, self._conventions.scales[word[1].casefold()])
        return end, value

    def _is_mixed(self, before: Number, start: int, end: int, value: float) -> bool:
        """Whether a fraction belongs to the whole number before it, as in 2 1/2."""
        return (
            0 < value < 1
            and start - before.end <= 1
            and self._text[before.end : start] in ("", " ")
            and before.value.is_integer()
            and not re.fullmatch(r"[0-9.,]+", self._text[start:end])
        )


def _list_marks(text: str) -> set[int]:
    """Where the numbers of a numbered list end. A line such as `18. That is all` is no list."""
    marks = [(int(mark[1]), mark.end(1)) for mark in _LIST_MARK.finditer(text)]
    return {end for (a, first), (b, second) in pairwise(marks) if b == a + 1 for end in (first, second)}
