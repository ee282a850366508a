"""What every task offers: how to find a reply's answer, and how to compare it with the gold answer."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

import polars as pl

from langspan.data.gold import Gold, gold_text
from langspan.data.languages import shipped_languages
from langspan.scoring.phrases import MOST, REACH, Phrases
from langspan.scoring.records import SCORE_TYPES


class Reply(NamedTuple):
    """A response less its reasoning. Where its language is unknown, `written_in` is the one asked."""

    text: str
    asked_in: str
    written_in: str
    phrases: Phrases
    question: str = ""


class Found(NamedTuple):
    """An answer, and how it was found.

    `doubt` is one of `DOUBTS`, if this reading is unsure whatever the gold answer is. `rivals` are the other
    candidates in a stated answer's sentence or after it, and put either verdict in doubt. `others` are less
    likely readings: they put only a wrong answer in doubt, if one of them is right.
    """

    answer: float | str | None
    found_by: str
    doubt: str | None = None
    others: tuple[float | str, ...] = ()
    rivals: tuple[float | str, ...] = ()


class Verdict(NamedTuple):
    """Whether an answer is right, and one of `DOUBTS` if the comparison is unsure. None: out of time."""

    right: bool | None
    doubt: str | None = None


NOTHING = Found(None, "none")
STATED = ("boxed", "phrase")
_FEW_WORDS = re.compile(r"(?:\S{1,20} ){0,2}\S{0,20}[^\s:：!！?？。]")


@cache
def shipped_phrases() -> Phrases:
    """For judging an answer that was read elsewhere."""
    return Phrases(shipped_languages())


@dataclass(frozen=True)
class Task:
    """One kind of benchmark.

    `find` never sees the gold answer. `judge(answer, gold, reply)` compares the two.
    `is_solved(reply, following)` says whether a reply that states no answer is finished all the same, so
    that the question `following` it is a new problem. `read_gold` takes a gold answer as a file holds it,
    and gives None for one that is not what `gold_is` says.

    The other fields are the task's traits. All other code asks for these, and never for a task's name.
    """

    description: str
    find: Callable[[Reply], Found]
    judge: Callable[[Any, Any, Reply], Verdict] = lambda answer, gold, reply: Verdict(answer == gold)
    is_solved: Callable[[Reply, str], bool] = lambda reply, following: False
    read_gold: Callable[[object], Gold] = gold_text
    gold_is: str = "one answer"
    gold_type: pl.DataType = field(default_factory=pl.String)
    needs_gold: bool = True  # responses are right or wrong
    judged: bool = False  # a reader grades each reply, unless the user has grades of their own
    same_gold: bool = False  # the translations of a problem have one gold answer
    numeric: bool = False  # the answer is one number
    has_options: bool = False  # the answer is the letter of one of the problem's options
    has_passage: bool = True  # a corpus's column `passage` or `context` is part of the problem
    has_variables: bool = False  # an answer may hold Latin letters, whatever the language's script
    short_answers: bool = False  # a reply may be too short to have a language, which is then no drift

    @property
    def score_schema(self) -> pl.Schema:
        """The columns of a score in this task."""
        return pl.Schema(dict(SCORE_TYPES) | {"answer": pl.Float64() if self.numeric else pl.String()})

    def is_right(self, answer: Any, gold: Any, language: str = "en") -> bool | None:
        """The verdict on an answer that was read elsewhere. None if the comparison ran out of time."""
        return self.judge(answer, gold, Reply(str(answer), language, language, shipped_phrases())).right

    def own_part(self, reply: Reply) -> str:
        """The text up to a problem that the reply invents after it has answered its own."""
        if not self.needs_gold:
            return reply.text
        start = len(reply.text) - len(reply.text.lstrip())
        if question := reply.phrases.unlabelled_question.search(reply.text, start, start + 10 * REACH):
            part = reply._replace(text=reply.text[: question.start()])
            reply = part if self._is_whole_answer(part) else reply
        labels = list(islice(reply.phrases.question_label.finditer(reply.text), MOST))
        starts = [0, *(label.start() for label in labels), len(reply.text)]
        for number, label in enumerate(labels):
            part = reply._replace(text=reply.text[starts[number] : label.start()])
            stated, opens = self.find(part).found_by in STATED, number == 0 and label["line"] is not None
            if stated or (opens and self.is_solved(part, reply.text[label.end() : starts[2]])):
                return reply.text[: label.start()]
        return reply.text

    def _is_whole_answer(self, part: Reply) -> bool:
        """Whether a text before a question that has no label is an answer, and no lead-in to it."""
        text = part.text.strip()
        if self.has_options:
            return self.find(part).found_by in STATED or ("\n" not in text and self.is_solved(part, ""))
        return bool(_FEW_WORDS.fullmatch(text)) and self.is_solved(part, "")
