"""The stretches of a text that are code or mathematics, and so in no language."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal

from langspan.scoring.reasoning import CONTROL_TOKEN

Kind = Literal["prose", "math", "code", "name"]
Stretch = tuple[int, int, Kind]

_LETTER = r"[A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u036f\u0386-\u03ce\u1e00-\u1eff]"
_CODE = re.compile(
    r"```(?P<tag>[\w+#-]{0,12})[ \r]{0,3}\n(?:[^`]|`(?!``))*+(?:```|\Z)"
    r"|`(?<!``)[^`\n]{1,200}+`(?!`)"
    rf"|</?[a-z_:]{{1,20}}>|https?://[!-~]++|{CONTROL_TOKEN.pattern}"
)
_IDENTIFIER = re.compile(  # snake_case, camelCase, a.method(), a file, an address, a --flag
    r"(?<![A-Za-z0-9_\\\u00c0-\u024f])(?=-|[a-z]++[A-Z]|[A-Za-z]++[_.@(])"
    r"(?:[A-Za-z]{2,30}+(?:_[A-Za-z0-9]{2,30}+){1,9}|[a-z]{2,30}+(?:[A-Z][a-z]{1,30}+){1,9}"
    r"|[A-Za-z]{2,30}+(?:[.@][a-z]{2,30}+){1,9}(?:\(\))?"
    r"|[A-Za-z]{2,30}+\(\)|--[a-z][a-z-]{1,30}+)(?![A-Za-z\u00c0-\u024f])"
)
# Every identifier has such a joint. Few lines do, and it is found many times faster.
_JOINT = re.compile(r"[_@.(A-Z-](?:(?<=[A-Za-z][_@.])[A-Za-z0-9]|(?<=[a-z][A-Z])|(?<=\()\)|(?<=-)-[a-z]).*")
_KEY = re.compile(r'"(?<=[{,\s]")[^"\n\0]{1,60}+"(?= ?: ?["\[{\d])')  # of a JSON object
_JSON = re.compile(r'```(?:json)?\s*+[\[{]\s*+["{]')
_VALUE = re.compile(r'"((?:[^"\\\n]|\\.)*+)"( ?:)?')
_STATEMENT = re.compile(
    r"[;{}] *\Z|\A\s*+(?:\$ |#include|(?:def|class|import|from|return|print|pip|npm|git|sudo|SELECT)\b"
    r"|[A-Za-z_][A-Za-z0-9_.\[\]]*+(?: [-+*]?= |\())"
)
_PROSE_TAGS = ("text", "txt", "plaintext", "markdown", "md")
_DELIMITED = re.compile(
    r"\$\$(?:[^$\n]|\n(?!\n)){1,2000}+\$\$|\\\[(?s:.){1,1000}?\\\]|\\\(.{1,300}?\\\)"
    r"|\$(?<!\\\$)(?! )[^$\n]{1,300}+(?<![ \\])\$(?!\d)"  # as Pandoc tells it from dollars
)
_COMMAND = r"\\(?:(?:begin|end)\{[a-z*]{1,20}\}|[A-Za-z]++)"
_TEXT = re.compile(r"\\(?:text|mbox)(?:bf|rm|it)?\{([^{}]{1,200})\}")
# Two words in a row, or letters of another script than formulas have.
_WORDS = re.compile(
    rf"(?<![\\A-Za-z]){_LETTER}{{2,}}+,? {_LETTER}{{3}}|(?![\u1d00-\u2bff])(?=[^\x00-\u03ff])[^\W\d]"
)
_UNITS = "min|mins|sec|hrs?|lbs?|oz|ft|mph|rpm|mol|mmol|k?cal|[kcmµμnd][mglLsW]|kWh|k?Hz|[kM]?Pa|atm|ppm|rad"
_FUNCTIONS = "sqrt|sin|cos|tan|log|ln|exp|lim|max|min|mod|gcd|lcm"
_OPERATOR = r"[-+*/=^_<>×÷·±−≈≠≤≥√∞→]"
_ATOM = (
    rf"\d++(?:[.,]\d++)*+(?: ?(?:{_UNITS})(?!{_LETTER})|[A-Za-z]{{1,2}}(?!{_LETTER}))?|{_COMMAND}"
    rf"|(?<![\w'’](?<={_LETTER}|['’]))(?:[A-Za-zα-ωΑ-Ω](?!{_LETTER}|['’]{_LETTER}|-[^\W\d]{{2}})"
    rf"|(?:{_FUNCTIONS})(?=[ (])"
    rf"|[A-Za-z]{{1,4}}+(?=[\d_^₀-₉]|[²³]?/[A-Za-z])|(?<=[/_])[A-Za-z]{{1,6}}+(?!{_LETTER}))"
)
# What `_FORMULA` first passes over, which is faster than a search from each letter: signs, prose up to a long
# word, other words, and numbers that end a clause or come before a word. The bounds keep time linear.
_PLAIN = (
    rf"[^\d\\A-Za-zα-ωΑ-Ω]++|[A-Za-z][^{_OPERATOR[1:-1]}\d\\(]{{0,200}} [a-z]{{5,40}}+"
    rf"|(?<![/_])(?!{_FUNCTIONS})[A-Za-z]{{2,40}}+(?![\d_^₀-₉²³/]) ?"
    r"|\d++(?=[.,]\s|\n| ?[\u0400-\u04ff\u3000-\u9fff]| [A-Za-z]{5})"
)
_FORMULA = re.compile(
    rf"(?:{_PLAIN})*+((?:{_ATOM})"
    rf"(?:(?:{_OPERATOR}|[ (){{}}\[\]|'%°²³$€]){{0,9}}+(?:{_ATOM}))*+[)}}²³%]{{0,9}}+)?"
)
_IS_FORMULA = re.compile(rf"\\|(?!(?<=\d)-\d){_OPERATOR}|\d ?[A-Za-zµμ]{{2}}|[A-Za-z][\d(]|\d[A-Za-z]")


def set_apart(text: str) -> tuple[str, list[Stretch]]:
    """The text with NULs in place of its code and mathematics, and where those were."""
    found: list[Stretch] = []
    for find in (_code, _keys, _delimited, _identifiers, _formulas):
        stretches = list(find(text))
        text = blanked(text, stretches)
        found += stretches
    return text, found


def blanked(text: str, stretches: list[Stretch]) -> str:
    """The text with a NUL for each character of `stretches`, which are in order. Places stay the same."""
    pieces, position = [], 0
    for start, end, _ in stretches:
        pieces += [text[position:start], "\0" * (end - start)]
        position = end
    return "".join([*pieces, text[position:]])


def _code(text: str) -> Iterator[Stretch]:
    """A fence that names no programming language holds prose, unless its lines look like a program's.

    So do the strings that are JSON's values: a reply in JSON says there what it has to say.
    """
    for code in _CODE.finditer(text):
        is_fence = code["tag"] is not None
        if is_fence and _JSON.match(code[0]):
            values = (string for string in _VALUE.finditer(text, *code.span()) if not string[2])
            yield from _around(values, *code.span(), "code")
        elif is_fence and (code["tag"] in _PROSE_TAGS or not (code["tag"] or _is_program(code[0]))):
            yield code.start(), code.end("tag"), "code"
        else:
            yield *code.span(), "code"


def _is_program(block: str) -> bool:
    lines = [line for line in block.splitlines()[1:] if line.strip(" `")]
    return 4 * sum(bool(_STATEMENT.search(line[:200])) for line in lines) >= len(lines)


def _around(phrases: Iterable[re.Match[str]], start: int, end: int, kind: Kind) -> Iterator[Stretch]:
    """A stretch, less those of the phrases in it that have words."""
    for phrase in phrases:
        if _WORDS.search(phrase[1]):
            yield start, phrase.start(1), kind
            start = phrase.end(1)
    yield start, end, kind


def _keys(text: str) -> Iterator[Stretch]:
    keys = _KEY.finditer(text, text.index("{")) if "{" in text else ()
    return ((*key.span(), "code") for key in keys)


def _identifiers(text: str) -> Iterator[Stretch]:
    for joint in _JOINT.finditer(text):
        names = _IDENTIFIER.finditer(text, text.rfind("\n", 0, joint.start()) + 1, joint.end())
        yield from ((*name.span(), "code") for name in names)


def _delimited(text: str) -> Iterator[Stretch]:
    r"""Formulas between delimiters, less the phrases that they hold in `\text{}`."""
    for formula in _DELIMITED.finditer(text):
        # Otherwise it is prose between two amounts in dollars, or after a delimiter that was never closed.
        if "\0" not in formula[0] and not _WORDS.search(_TEXT.sub("", formula[0])):
            yield from _around(_TEXT.finditer(text, *formula.span()), *formula.span(), "math")


def _formulas(text: str) -> Iterator[Stretch]:
    """Formulas without delimiters, LaTeX's commands, and numbers with units."""
    runs = (run for run in _FORMULA.finditer(text) if run[1])
    return ((*run.span(1), "math") for run in runs if _IS_FORMULA.search(run[1]))
