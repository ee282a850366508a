r"""Expressions such as `2^{10}` or `2\pi`: an answer is their value, never one of their numbers."""

import math
import re
from collections.abc import Callable

from langspan.scoring.tasks.number.numerals import Number
from langspan.scoring.tasks.number.working import Working

_FUNCTION = r"sqrt|[dt]?frac|binom|log|ln|lg|exp|a?(?:rc)?(?:sin|cos|tan|cot)|lfloor|lceil"
_GREEK = "alpha|beta|gamma|delta|(?:var)?(?:epsilon|theta|phi)|lambda|rho|sigma|tau|omega"
_SYMBOL = rf"\\(?:{_FUNCTION}|{_GREEK}|pi|infty|pm|mp)(?![a-z])|\bsqrt|[√∛π∞±]"
_TIMES = r"[×·÷]|\\(?:times|cdot|div)(?![a-z])|(?<!\*)\*(?!\*)"
_TERM = rf" ?[({{]? ?(?:[0-9]|{_SYMBOL})"
# What makes a number part of an expression wherever it stands, and what does so in a stated answer too.
_TIGHT_AFTER = re.compile(
    rf"[)}}]?(?:\^(?!\{{?(?:\\circ|o\b|°|\{{?(?:st|nd|rd|th)))|[⁰¹²³⁴-⁹⁻])| ?/? ?(?:{_SYMBOL}|pi\b)"
)
_TIGHT_BEFORE = re.compile(
    rf"(?:(?:{_SYMBOL})(?:\[\d\]|_\{{?\d+\}}?)?[ /]?[({{\[]? ?"
    rf"|\\[dt]?frac\{{.{{1,40}}\}}\{{|\\(?:{_FUNCTION})\{{[^{{}}]{{1,30}})\Z"
)
_LOOSE_AFTER = re.compile(rf"(?: ?(?:\+|{_TIMES})| [-/x](?= )|/(?=[({{])){_TERM}|[xyzn](?![^\W\d])(?! ?\d)")
_LOOSE_BEFORE = re.compile(r"(?<![^\W\d])[a-z](?:[+/]| [-+/] )\Z")  # x + 2
_RUN = re.compile(rf"(?:{_SYMBOL}|{_TIMES}|pi\b| x(?= )|[0-9^+/(){{}}\[\] ⁰¹²³⁴-⁹⁻-]|[.,](?=[0-9]))++")
_BOXED_MATHS = re.compile(
    rf"{_SYMBOL}|(?<![A-Za-z])[<>≤≥≠]|\\(?:[lg]eq?|neq?|in|cup|overline)(?![a-z])|[0-9]!|\|"
    r"|[0-9](?:[a-eijknprtx-z]|[abcnpqxyz]{2,3})(?![^\W\d]|\^)|(?<![^\W\d])[a-z]\("
    r"|\\\{|(?<![^\W\d])[a-z] ?[-+^]|[-+/] ?[a-z](?![^\W\d])(?<!/[a-z])"
)
_UNIT = re.compile(r"\{[^{}\d\\π]*\}(?:\^\{?[23]\}?)?|\^\{?\\circ\}?|[$€£¥₹%°]")
_NEXT_EQUATION = re.compile(r"[,;] |\\\s[^=]{0,60}?[^\W\d][^=]{0,9}=")  # after a comma, or in a new row
_BRACKETED = re.compile(r"\s*[\[(][^()]*[,;]")  # an interval or a pair
_PLAIN_FRACTION = re.compile(r"\\[dt]?frac\{-?[0-9]+\}\{[0-9]+\}")
_TOKEN = re.compile(r"\\?[a-z]+|[0-9]+(?:\.[0-9]+)?|[⁰¹²³⁴-⁹⁻]+|\S")
_SPELLINGS = {"×": "*", "·": "*", "x": "*", "times": "*", "cdot": "*", "÷": "/", "div": "/", "π": "pi"}
_SPELLINGS |= {"√": "sqrt", "dfrac": "frac", "tfrac": "frac", "{": "(", "}": ")"}
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_FUNCTIONS: dict[str, Callable[[float], float]] = {"sqrt": math.sqrt, "ln": math.log, "exp": math.exp}
_WINDOW = 80


def whole(working: Working, number: Number, *, stated: bool) -> Number:
    """The number, or the expression that it is part of. The value is NaN if that has none that we can tell.

    Only in a `stated` answer do + and × join numbers: elsewhere they are working that was cut short.
    """
    text = working.text
    if stated and _LOOSE_BEFORE.search(text, max(number.start - 5, 0), number.start):
        return number._replace(value=math.nan)
    if not (
        _TIGHT_AFTER.match(text, number.end)
        or _TIGHT_BEFORE.search(text, max(number.start - _WINDOW, 0), number.start)
        or (stated and _LOOSE_AFTER.match(text, number.end))
    ):
        return number
    runs = _RUN.finditer(text, max(number.start - _WINDOW, 0), number.end + _WINDOW)
    start, end = next((run.span() for run in runs if run.end() >= number.end), (number.start, number.start))
    has_variable = re.match(r"[a-z](?![^\W\d])", text[end : end + 2])
    if start > number.start or end == number.end + _WINDOW or has_variable:
        return number._replace(value=math.nan)
    return Number(start, end, value_of(working, start, end))


def boxed(working: Working, start: int, end: int) -> Number | None:
    """What a box holds, after its last equals sign. None if that is only words."""
    text, numbers = working.text, working.spoken(start, end)
    if len(numbers) > 1 and text.count("=", start, end) > 1 and _NEXT_EQUATION.search(text, start, end):
        return Number(start, end, math.nan)  # x = 1, y = 2
    start = text.rfind("=", start, end) + 1 or start
    inside, after_equals = text[start:end], working.spoken(start, end)
    gap = text[after_equals[0].end : after_equals[1].start] if len(after_equals) > 1 else "in other words"
    several = len(re.findall(r"[^\W\d_]+", gap)) < 2 and len(gap) < 20
    if _BRACKETED.match(inside):
        return Number(start, end, math.nan)
    if several or re.match(r"\s*\(", inside) or _BOXED_MATHS.search(_PLAIN_FRACTION.sub("1", inside)):
        return Number(start, end, value_of(working, start, end))
    number = after_equals[0] if after_equals else numbers[0] if numbers else None
    return number and whole(working, number, stated=True)


def value_of(working: Working, start: int, end: int) -> float:
    """The value of the arithmetic in a span of the working. NaN if it is anything else."""
    tokens: list[float | str] = []
    for number in [*working.between(start, end), Number(end, end, math.nan)]:
        tokens += _tokens(working.text[start : number.start])
        sign = ["-"] if number.value < 0 else []  # -2^2 is -4
        tokens += [*sign, abs(number.value)]
        start = number.end
    tokens.pop()
    while tokens and tokens[-1] == ")" and tokens.count(")") > tokens.count("("):
        tokens.pop()
    while tokens and tokens[0] == "(" and tokens.count("(") > tokens.count(")"):
        tokens.pop(0)
    try:
        parser = _Parser(tokens)
        value = parser.sum()
        return math.nan if parser.rest else value
    except (ArithmeticError, ValueError, IndexError, RecursionError):
        return math.nan


def _tokens(text: str) -> list[float | str]:
    tokens: list[float | str] = []
    for token in _TOKEN.findall(_UNIT.sub(" ", text.replace("**", " "))):
        if (power := token.translate(_SUPERSCRIPTS)) != token:
            tokens += ["^", "(", *_tokens(power), ")"]
        else:
            word = token.removeprefix("\\")
            tokens.append(float(token) if "0" <= token[0] <= "9" else _SPELLINGS.get(word, word))
    return tokens


class _Parser:
    """Arithmetic on floats, by recursive descent. Whatever it does not know is a ValueError."""

    def __init__(self, tokens: list[float | str]) -> None:
        self.rest = tokens[::-1]

    def sum(self) -> float:
        value = self._product()
        while sign := self._take("+", "-"):
            value += self._product() * (1 if sign == "+" else -1)
        return value

    def _product(self) -> float:
        value = self._power()
        while self.rest and self.rest[-1] in ("*", "/", "(", "pi", "frac", *_FUNCTIONS):
            value = value / self._power() if self._take("*", "/") == "/" else value * self._power()
        return value

    def _power(self) -> float:
        if self._take("-"):
            return -self._power()
        value = self._atom()
        if self._take("!"):
            value = math.gamma(value + 1)
        return math.pow(value, self._power()) if self._take("^") else value

    def _atom(self) -> float:
        token = self.rest.pop()
        if isinstance(token, float):
            return token
        if token == "pi":
            return math.pi
        if token == "frac":
            return self._atom() / self._atom()
        if token in _FUNCTIONS:
            return _FUNCTIONS[token](self._atom())
        if token == "(":
            value = self.sum()
            if self._take(")"):
                return value
        raise ValueError(token)

    def _take(self, *wanted: str) -> float | str | None:
        return self.rest.pop() if self.rest and self.rest[-1] in wanted else None
