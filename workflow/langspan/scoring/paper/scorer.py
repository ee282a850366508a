"""The paper's rule as a scorer."""

import math
from collections.abc import Mapping

from langspan.data.gold import ascii_digits
from langspan.data.languages import Language
from langspan.scoring.paper.language import NUMBER, Scripts, distinguishable
from langspan.scoring.phrases import composed
from langspan.scoring.reasoning import THINK, Marks, Parts
from langspan.scoring.records import Case
from langspan.scoring.scorer import Scorer, Written
from langspan.scoring.tasks.interface import NOTHING, Found, Verdict


class PaperScorer(Scorer):
    """The paper's rule. Where it has no way of its own, for a task or a language, it takes the robust one."""

    def __init__(self, task: str, languages: Mapping[str, Language], marks: Marks | None) -> None:
        super().__init__(task, languages, marks)
        self._choices = distinguishable(languages)
        self._paper_scripts = Scripts(self._choices)

    def _visible(self, case: Case, parts: Parts) -> str:
        """What follows the last `</think>`; nothing if a reasoning block was never closed."""
        if self._marks:
            return parts.reply
        _, closed, rest = case.text.rpartition(THINK.close)
        return "" if THINK.open in rest or (case.reasoning_open and not closed) else rest

    def _misses_marks(self, case: Case, parts: Parts) -> bool:
        """Whether the response holds reasoning that the paper's rule does not see as such."""
        return (
            not self._marks
            and parts.reply_start > 0
            and not (any(mark in case.text for mark in THINK) or (case.reasoning_open and not parts.closed))
        )

    def _read_unclosed(self, case: Case, parts: Parts) -> Parts:
        return parts

    def _is_echo(self, reply: str, case: Case) -> bool:
        return False

    def _own_part(self, visible: str, case: Case) -> tuple[str, bool]:
        return (visible, False) if self.task.numeric else super()._own_part(visible, case)

    def _written(self, visible: str, own: str, case: Case) -> Written:
        robust = super()._written(visible, composed(own), case)
        if case.language not in self._choices:
            return robust
        if robust.bare:
            return robust._replace(identified_by="paper")
        language = self._paper_scripts.language_of(visible)
        agreed = (language == case.language) == (robust.language == case.language)
        doubt = robust.doubt if agreed or robust.doubt else "competing_languages"
        return Written(language, robust.share, "paper", prose=robust.prose, doubt=doubt)

    def _answer(self, own: str, case: Case, written_in: str) -> tuple[Found, Verdict]:
        """The last number, which is in doubt where the robust rule reaches the other verdict."""
        if not self.task.numeric:
            return super()._answer(own, case, written_in)
        numbers = NUMBER.findall(ascii_digits(own))
        number = float(numbers[-1].replace(",", "")) if numbers else math.nan
        if not math.isfinite(number):
            return NOTHING, Verdict(False)
        right = self.task.judge(number, case.gold, self._reply(own, case, written_in)).right
        _, robust = super()._answer(super()._own_part(own, case)[0], case, written_in)
        doubt = None if right == robust.right else "competing_answers"
        return Found(number, "last_number"), Verdict(right, doubt)
