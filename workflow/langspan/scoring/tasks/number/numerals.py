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
from langspan.data.languages import has_decimal_comma, scale_words
from langspan.scoring.phrases import Phrases, composed
from langspan.scoring.tasks.interface import Reply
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
_UNSPACED, _PLAIN = re.compile(r"[^ '’]+"), re.compile(r"\d+(?:\.\d+)?")
_EITHER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_CLEAR_DECIMAL = re.compile(r"(?<![\d.,])(?:\d++([.,])(?!00)\d\d?|0([.,])\d++)(?![.,]?\d)")
_CLEAR_GROUP = re.compile(r"\d([.,])\d00(?!\d)")
_MINUS = re.compile(r"(?:(?<![0-9A-Za-z\u00c0-\u052f)\]}%-])(?<![\d)%] )-[$€£¥₹]?)\Z")
_NOT_A_QUANTITY = re.compile(r"(?:\^|(?<=[A-Za-z])_)[{(]?-?\Z")  # powers and subscripts
_LIST_MARK = re.compile(r"(?m)^[ *#]{0,6}([0-9]{1,2})[.)]\**+ ++\S")
_SLASH = re.compile(r"/([1-9][0-9]{0,8})(?![0-9/]|[.,][0-9])")
_WORD = re.compile(r" ?([^\s\d.,;:!?()*\"}$।،]{1,20})")
_POWER = re.compile(r"(?:[eE]| ?(?:\\times|\\cdot|[×x*]) ?10\^\{?)([+-]?[0-9]{1,2})(?![0-9])\}?")


class Number(NamedTuple):
    """A value and its span in the normalised text."""

    start: int
    end: int
    value: float


class Numerals:
    """The `numbers` of a reply. Places are those of `text`, which has one spelling for digits and signs."""

    def __init__(self, reply: Reply) -> None:
        text, self.reply, self._scales = reply.text, reply, _scales(reply.phrases)
        for signs, pattern, replacement in _REWRITES:
            if any(map(text.__contains__, signs)):
                text = pattern.sub(replacement, text)
        self.text = ascii_digits(text)
        self.numbers = self._numbers()

    def _numbers(self) -> list[Number]:
        text, found = self.text, list[Number]()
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
        if numeral := HAN_NUMERAL.match(self.text, start):
            return Number(start, numeral.end(), han_value(0, numeral[0]))
        word = _WORD.match(self.text, start)
        listed = enumerate(self.reply.phrases.languages[self.reply.written_in].numerals)
        values = {form: n for n, forms in listed for form in composed(forms).casefold().split("/")}
        if word is None or (value := values.get(word[1].casefold())) is None:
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
            for word in _UNSPACED.finditer(self.text, *token.span()):
                whole = self._value(word[0]) is not None
                for piece in [word] if whole else _PLAIN.finditer(self.text, *word.span()):
                    yield Number(*piece.span(), self._value(piece[0]) or 0.0)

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
        languages = self.reply.phrases.languages
        comma = has_decimal_comma(self.reply.written_in, languages)
        if mark == ",":  # models write English thousands in every language
            return comma and habit
        if comma:
            return habit and "," not in decimal_marks
        # A drifting response keeps the problem's format.
        return not (has_decimal_comma(self.reply.asked_in, languages) and group_marks == {"."})

    @cached_property
    def _habits(self) -> tuple[set[str], set[str]]:
        """The marks that the text clearly uses for decimals, and for thousands."""
        decimal = {a or b for a, b in _CLEAR_DECIMAL.findall(self.text)}
        return decimal, set(_CLEAR_GROUP.findall(self.text))

    def _with_suffix(self, end: int, value: float) -> tuple[int, float]:
        """Take in a denominator, a power of ten, or a word such as 万 or million."""
        text = self.text
        if slash := _SLASH.match(text, end):
            return slash.end(), value / int(slash[1])
        if power := _POWER.match(text, end):
            return power.end(), scaled(value, int(power[1]))
        if tail := HAN_TAIL.match(text, end):
            return tail.end(), han_value(value, tail[0])
        for _ in range(2):  # "mil millones"
            word = _WORD.match(text, end)
            if word is None or word[1].casefold() not in self._scales:
                break
            end, value = word.end(), scaled(value, self._scales[word[1].casefold()])
        return end, value

    def _is_mixed(self, before: Number, start: int, end: int, value: float) -> bool:
        """Whether a fraction belongs to the whole number before it, as in 2 1/2."""
        return (
            0 < value < 1
            and self.text[before.end : start] in ("", " ")
            and before.value.is_integer()
            and not re.fullmatch(r"[0-9.,]+", self.text[start:end])
        )


@lru_cache(maxsize=256)
def _scales(phrases: Phrases) -> dict[str, int]:
    scales = (scale_words(code, row) for code, row in phrases.languages.items())
    return {composed(word).casefold(): power for words in scales for word, power in words.items()}


def _list_marks(text: str) -> set[int]:
    """Where the numbers of a numbered list end. A line such as `18. That is all` is no list."""
    marks = [(int(mark[1]), mark.end(1)) for mark in _LIST_MARK.finditer(text)]
    return {end for (a, first), (b, second) in pairwise(marks) if b == a + 1 for end in (first, second)}
