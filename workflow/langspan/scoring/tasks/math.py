"""The task `math`: a LaTeX answer, as in PolyMath and MATH, compared by Math-Verify."""

import re

from langspan.data.gold import ascii_digits
from langspan.scoring.phrases import OR, SENTENCE_END, boxes, sentence_end, skip_markup
from langspan.scoring.tasks import number, verifier
from langspan.scoring.tasks.interface import NOTHING, Found, Reply, Task, Verdict
from langspan.scoring.tasks.notation import in_english_notation
from langspan.scoring.tasks.number.numerals import conventions_of

MAX_ANSWER_CHARACTERS = 1000
_MOST_OTHERS = 2  # other readings that are compared too, at Math-Verify's cost
_FORMULA = re.compile(
    r"\$\$([^$]{1,1000}+)\$\$|\$([^$\n]{1,1000}+)\$|\\\((.{1,300}?)\\\)|(?s:\\\[(.{1,300}?)\\\])"
)
_CANDIDATE = re.compile(rf"{_FORMULA.pattern}|(?<![0-9A-Za-z^_{{])(-?\d++(?:[.,/]\d++)*+)")
_NAME = re.compile(
    r"[|(]?(?:[A-Za-z]|\\(?![dt]?frac|sqrt|pi|left|infty|text))[^=<>]*"
)  # of what is asked for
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


def find(reply: Reply) -> Found:
    """The last box; or else what the last answer phrase states; or else the last formula or number."""
    text = ascii_digits(reply.text).strip()
    if answer := _boxed(text):
        held = (text[start:end].strip() for start, end in boxes(text, MAX_ANSWER_CHARACTERS))
        others = list(dict.fromkeys(box for box in held if box and box != answer))[-_MOST_OTHERS:]
        later = _last_new(text, max(end for _, end in boxes(text, MAX_ANSWER_CHARACTERS)))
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
    right = is_right(in_english_notation(answer), in_english_notation(gold))
    return Verdict(right, "not_compared" if right is None or (not right and has_words(gold)) else None)


def is_right(answer: str, gold: str) -> bool | None:
    """Whether the two are equivalent. None if Math-Verify could not tell within its time limit."""
    plain_answer, plain_gold = _LAYOUT.sub("", answer), _LAYOUT.sub("", gold)
    if plain_answer == plain_gold:
        return True
    if _INTEGER.fullmatch(plain_answer) and _INTEGER.fullmatch(plain_gold):
        return False
    for pattern, replacement in _SPELLINGS:
        answer, gold = pattern.sub(replacement, answer), pattern.sub(replacement, gold)
    return verifier.equivalent(gold, answer)


def has_words(gold: str) -> bool:
    """Whether a gold answer has prose beside its formulas, as `$2n$ for even $n$`, which is not parsed."""
    between = _FORMULA.sub("\n", gold).split("\n") if _FORMULA.search(gold) else []
    return any(_WORD.search(gap) and not _BETWEEN_FORMULAS.fullmatch(gap) for gap in between)


def _boxed(text: str) -> str:
    r"""What the last box holds, with the boxes that it is listed with: `\boxed{1} and \boxed{2}`."""
    spans = [span for span in boxes(text, MAX_ANSWER_CHARACTERS) if text[span[0] : span[1]].strip()]
    listed = spans[-1:]
    for start, end in reversed(spans[:-1]):
        gap = text[end + 1 : text.rfind("\\", 0, listed[0][0])]
        if end > listed[0][0] or "\n" in gap or not _AND.fullmatch(gap):
            break
        listed.insert(0, (start, end))
    return ", ".join(dict.fromkeys(text[start:end].strip() for start, end in listed))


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
    has_decimal_comma = conventions_of(reply.phrases).comma[reply.written_in]
    if re.fullmatch(r"-?\d+,(?:\d\d?|\d{4,})", answer) and not has_decimal_comma:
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
