"""The task `math`: a LaTeX answer, as in PolyMath and MATH, compared by Math-Verify."""

import re

from langspan.data.gold import ascii_digits
from langspan.data.languages import has_decimal_comma
from langspan.scoring.phrases import OR, SENTENCE_END, boxes, sentence_end, skip_markup
from langspan.scoring.tasks import number, verifier
from langspan.scoring.tasks.interface import NOTHING, Found, Reply, Task, Verdict

MAX_ANSWER_CHARACTERS = 1000
_MOST_OTHERS = 2  # other readings that are compared too, at Math-Verify's cost
_FORMULA = re.compile(
    r"\$\$([^$]{1,1000}+)\$\$|\$([^$\n]{1,1000}+)\$|\\\((.{1,300}?)\\\)|(?s:\\\[(.{1,300}?)\\\])"
)
_CANDIDATE = re.compile(rf"{_FORMULA.pattern}|(?<![0-9A-Za-z^_{{])(-?\d++(?:[.,/]\d++)*+)")
# The name of what is asked for.
_NAME = re.compile(r"[|(]?(?:[A-Za-z]|\\(?![dt]?frac|sqrt|pi|left|infty|text))[^=<>]*")
_MIXED_NUMBER = re.compile(r"(?<![\d$])(\d++) ?\$(?=\\[dt]?frac)")
_LEAD = re.compile(r"[\s*_:：]{0,40}+")
_AND = re.compile(r"[\s$,;，、]*+(?:\\[()]|\\q?quad|\\text\{[^{}]{0,9}\}|[^\W\d]{1,5}|[\s$,]){0,6}+")
_WORD = re.compile(r"(?<![\\A-Za-z])(?!sqrt|sin|cos|tan|log)[A-Za-z]{3}|[^\W\dA-Za-z_α-ωΑ-Ω²³]")
_LOCAL_NUMBER = re.compile(r"-?\d+(?:(?:[.,]|\{,\}|\\,|[\u00a0\u202f])\d+)+")
_LAYOUT = re.compile(r"\s+|\$|\\(?:left|right|displaystyle)(?![a-z])|\\[,;!]|(?<=\\)[dt](?=frac)")
_CONJUNCTION = rf"{OR}|and|und|et|[eoy]|и|和|と|এবং|และ|మరియు|na|au"
_BETWEEN_FORMULAS = re.compile(rf"[\s,;，、]*+(?:{_CONJUNCTION})?\s*")
_SPELLINGS = (  # what Math-Verify reads only in English, or only as LaTeX
    (re.compile(rf",?\s?\\text\{{\s*(?:{_CONJUNCTION})\s*\}}(?=\s*[^\s^_}}])(?<!\{{[eoy]\}})"), ", "),
    (re.compile(r"√(?:(\d+|[a-z])|\(([^()]*)\))"), r"\\sqrt{\1\2}"),
)
_INTEGER = re.compile(r"0|-?[1-9][0-9]*")
# Mathematics as other countries' schools write it.
_FULL_WIDTH = str.maketrans("（）［］，；：＝＋－＜＞／．、", "()[],;:=+-<>/.,")
_FUNCTIONS = {  # French, German, Russian, Spanish and Portuguese names
    **{"tg": "tan", "ctg": "cot", "cotg": "cot", "cotan": "cot", "cosec": "csc", "sen": "sin"},
    **{"arctg": "arctan", "arcctg": "arccot", "arcsen": "arcsin", "sh": "sinh", "ch": "cosh", "th": "tanh"},
}
_NAMES = "|".join(_FUNCTIONS)
_FUNCTION = re.compile(rf"\\(?:operatorname|mathrm|text)\{{ ?({_NAMES}) ?\}}|\\({_NAMES})(?![a-z])")
_SIZE = re.compile(r"\\(?:left|right|[bB]igg?[lr]?)(?=[\[\]()|])")
_PART = r"[^\[\];,|]+(?:,\d+)?"
_INTERVAL = re.compile(rf"([\[\]])({_PART}[;,]{_PART})([\[\]])")  # ]1;4[ is open at both ends
_POINT = re.compile(r"[A-Z]?\(([^|()]+(?:\|[^|()]+){1,2})\)")  # (2|5)
_DECIMAL_COMMA = re.compile(r"(?<=\d)(?:,|\{,\})(?=\d)")


def find(reply: Reply) -> Found:
    """The last box; or else what the last answer phrase states; or else the last formula or number."""
    text = ascii_digits(reply.text).strip()
    spans = list(boxes(text, MAX_ANSWER_CHARACTERS))
    contents = {(start, end): text[start:end].strip() for start, end in spans}
    filled = {span: held for span, held in contents.items() if held}
    if filled:
        answer = ", ".join(dict.fromkeys(filled[span] for span in _listed(text, list(filled))))
        others = list(dict.fromkeys(held for held in filled.values() if held != answer))[-_MOST_OTHERS:]
        later = _last_new(text, max(end for _, end in spans))
        return Found(_in_plain_digits(answer, reply), "boxed", others=tuple(others), rivals=tuple(later))
    for start in reversed(reply.phrases.announcements(text)):
        if candidates := _stated(text, start, reply):
            answer, *others = (_in_plain_digits(held, reply) for held in candidates[: 1 + _MOST_OTHERS])
            values = [held for held in others if not _NAME.fullmatch(held)]
            rivals = (*values, *_last_new(text, skip_markup(text, start)))
            return Found(answer, "phrase", others=tuple(others), rivals=rivals)
    formulas = list(_FORMULA.finditer(text, max(len(text) - 4 * MAX_ANSWER_CHARACTERS, 0)))
    if formulas and not re.search(r"\d", text[formulas[-1].end() :]):
        return Found(_in_plain_digits(_inside(formulas[-1]), reply), "last_formula", "last_resort")
    if 0 < len(text) <= MAX_ANSWER_CHARACTERS and "\n" not in text and not _WORD.search(text):
        return Found(_in_plain_digits(text.removesuffix("."), reply), "last_formula")
    found = number.find(reply)
    if found.answer is None:
        return NOTHING
    rivals = tuple(f"{value:.15g}" for value in found.rivals[-_MOST_OTHERS:])
    return Found(f"{found.answer:.15g}", found.found_by, found.doubt, rivals=rivals)


def _judge(answer: str, gold: str, reply: Reply) -> Verdict:
    """A gold answer with prose beside its formulas, as `$2n$ for even $n$`, is not parsed."""
    right = _is_right(_in_english_notation(answer), _in_english_notation(gold))
    between = _FORMULA.sub("\n", gold).split("\n") if _FORMULA.search(gold) else []
    has_words = any(_WORD.search(gap) and not _BETWEEN_FORMULAS.fullmatch(gap) for gap in between)
    return Verdict(right, "not_compared" if right is None or (not right and has_words) else None)


def _is_right(answer: str, gold: str) -> bool | None:
    """Whether the two are equivalent. None if Math-Verify could not tell within its time limit."""
    plain_answer, plain_gold = _LAYOUT.sub("", answer), _LAYOUT.sub("", gold)
    if plain_answer == plain_gold:
        return True
    if _INTEGER.fullmatch(plain_answer) and _INTEGER.fullmatch(plain_gold):
        return False
    for pattern, replacement in _SPELLINGS:
        answer, gold = pattern.sub(replacement, answer), pattern.sub(replacement, gold)
    return verifier.equivalent(gold, answer)


def _in_english_notation(formula: str) -> str:
    """The formula with English brackets, separators and function names. Anything else is left as it is."""
    formula = formula.translate(_FULL_WIDTH)
    formula = _FUNCTION.sub(lambda name: rf"\{_FUNCTIONS[name[1] or name[2]]} ", formula)
    plain = _SIZE.sub("", formula).replace(r"\;", " ").strip("$ ")
    local = _INTERVAL.sub(
        lambda i: f"{'(' if i[1] == ']' else '['}{i[2]}{')' if i[3] == '[' else ']'}", plain
    )
    if point := _POINT.fullmatch(local.replace(r"\mid", "|")):
        local = f"({point[1].replace('|', ';')})"
    if ";" in local:  # where semicolons separate, commas are decimal marks
        local = _DECIMAL_COMMA.sub(".", local).replace(";", ",")
    return formula if local == plain else local


def _listed(text: str, spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    r"""The last box, with the boxes that it is listed with: `\boxed{1} and \boxed{2}`."""
    listed = spans[-1:]
    for start, end in reversed(spans[:-1]):
        gap = text[end + 1 : text.rfind("\\", 0, listed[0][0])]
        if end > listed[0][0] or "\n" in gap or not _AND.fullmatch(gap):
            break
        listed.insert(0, (start, end))
    return listed


def _stated(text: str, start: int, reply: Reply) -> list[str]:
    """The candidates in the sentence at `start`, with the likeliest first. Empty if it has no formula.

    That is the one after `is`, or else the first that is no mere name of what is asked, such as $f(2)$.
    """
    labels = text[start - 1] in ":：\n"
    start = skip_markup(text, start, _LEAD)
    rest = _MIXED_NUMBER.sub(r"$\1", text[start : start + MAX_ANSWER_CHARACTERS])
    masked = _FORMULA.sub(lambda formula: "§" * len(formula[0]), rest).replace("!", "§")
    end = SENTENCE_END.search(masked)
    sentence = rest[: end.start() if end else None].strip("* ")
    if not _FORMULA.search(sentence):
        sentence = sentence.removesuffix("です")
        if labels and sentence.isalpha() and _WORD.search(sentence) and sentence == rest.strip("*. "):
            return [rf"\text{{{sentence}}}"]
        return [sentence] if sentence and not _WORD.search(sentence) else []
    candidates: list[tuple[bool, str]] = []  # whether it follows `is`, and what it holds
    position = 0
    for formula in _CANDIDATE.finditer(sentence):
        gap, position = sentence[position : formula.start()], formula.end()
        if candidates and _BETWEEN_FORMULAS.fullmatch(gap):
            candidates[-1] = candidates[-1][0], f"{candidates[-1][1]}, {_inside(formula)}"
        else:
            follows = any(not gap[verb.end() :].strip(" *:：") for verb in reply.phrases.verb.finditer(gap))
            opens = not gap and not _NAME.fullmatch(_inside(formula))
            candidates.append((follows or opens, _inside(formula)))
    candidates.sort(key=lambda candidate: (not candidate[0], bool(_NAME.fullmatch(candidate[1]))))
    return [held for _, held in candidates]


def _last_new(text: str, start: int) -> list[str]:
    """The last formula or number after the sentence at `start`, unless the text has had it by then."""
    end = sentence_end(_FORMULA.sub(lambda formula: "§" * len(formula[0]), text), start)
    later = [_inside(formula) for formula in _CANDIDATE.finditer(text) if formula.start() >= end]
    return [held for held in later[-1:] if held not in text[:end]]


def _inside(formula: re.Match[str]) -> str:
    return formula[formula.lastindex or 0].strip().removesuffix(".")


def _in_plain_digits(answer: str, reply: Reply) -> str:
    """A number in a local format, such as German `0{,}5`, as Math-Verify reads numbers."""
    if not _LOCAL_NUMBER.fullmatch(answer) or re.fullmatch(r"-?\d+\.(?:\d\d?|\d{4,})", answer):
        return answer
    is_decimal = has_decimal_comma(reply.written_in, reply.phrases.languages)
    if re.fullmatch(r"-?\d+,(?:\d\d?|\d{4,})", answer) and not is_decimal:
        return answer  # a list of two
    value = number.find(reply._replace(text=rf"\boxed{{{answer}}}")).answer
    return answer if value is None else f"{value:.15g}"


TASK = Task(
    "the answer is a mathematical expression",
    find,
    _judge,
    number.is_solved,
    has_passage=False,
    has_variables=True,
)
