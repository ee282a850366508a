"""The steps from a response to its score: the reply, its language, its answer, and what went wrong."""

import re
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from langspan.data.languages import Language, language_row, split_script
from langspan.scoring.doubt import joined
from langspan.scoring.echo import is_echo
from langspan.scoring.identification.bare import after_label, bare_doubt, is_bare, language_doubt
from langspan.scoring.identification.identifier import sample
from langspan.scoring.identification.loops import find_loop
from langspan.scoring.identification.prose import Prose
from langspan.scoring.identification.scripts import Scripts
from langspan.scoring.phrases import Phrases, composed
from langspan.scoring.reasoning import CONTROL_TOKEN, Marks, Parts, all_marks, split, without_marks
from langspan.scoring.reasoning_ends import reasoning_doubts, unmarked_reply
from langspan.scoring.records import Case, Score
from langspan.scoring.tasks import task_named
from langspan.scoring.tasks.interface import NOTHING, STATED, Found, Reply, Verdict
from langspan.scoring.tasks.text import is_exact

_MOST_NAMES = 20
_REASONING_SAMPLE = 1200  # characters from which the language of reasoning is told
_WHY_EMPTY = {False: "unclosed_reasoning", True: "no_reply", None: "empty"}


class Written(NamedTuple):
    """What a reply is written in, and who says so. The finer measures are read from `prose`."""

    language: str | None
    share: float | None
    identified_by: str
    bare: bool = False
    prose: Prose | None = None
    doubt: str | None = None


class Scorer:
    """The robust rule, prepared for one task and one table of languages."""

    def __init__(self, task: str, languages: Mapping[str, Language], marks: Marks | None) -> None:
        self.task, self.languages, self._marks = task_named(task), languages, marks
        self.scripts = Scripts(languages)
        self._phrase_books: dict[frozenset[str], Phrases] = {}

    def __call__(self, case: Case) -> Score:
        if case.forced:
            return self._after_forced(case._replace(forced=""), case.forced)
        parts, visible, misread = self._visible(case, _parts(case, self._marks))
        own, cut = self._own_part("" if misread == "echo" else visible, case)
        written = self._written(visible, own, case)
        if parts.closed is False and own and (written.doubt or written.language is None):
            # Its ending says too little.
            whole = self._written(visible, composed(parts.reasoning or ""), case)
            written = whole._replace(prose=None) if whole.language and not written.bare else written
        if case.response_language is not None:
            given = _given_language(case, written.language)
            written = Written(given, written.share, "given", written.bare and not given, written.prose)
        found, verdict = Found(None, "given"), Verdict(case.correct)
        if case.correct is None:
            found, verdict = self._answer(own, case, written.language or case.language)
        correct = bool(verdict.right) if self.task.needs_gold else case.correct
        looping = any(find_loop(text) for text in (case.text, case.reasoning))
        causes = {
            _WHY_EMPTY[parts.closed]: not visible.strip(),
            "timed_out": verdict.right is None,
            "unmarked_end": parts.closed is False,
            "next_problem": cut,
            "loop": looping and written.language is None and not written.bare,
            "no_answer": self.task.needs_gold and found == NOTHING,
            "no_prose": written.language is None and not written.bare,
        }
        prose = written.prose if self.scripts.known_as(case.language) else None
        faithful = written.bare or written.language == case.language
        exact = None
        if isinstance(case.gold, tuple):
            exact = bool(correct) and is_exact(str(found.answer), case.gold, case.language)
        doubts = [written.doubt, *reasoning_doubts(case, parts, looping, self._phrases(case.language))]
        if not (case.truncated or looping) or found.found_by in STATED or correct:
            unanswered = "no_answer" if causes["no_answer"] and own.strip() else None
            doubts += [found.doubt, verdict.doubt, unanswered]
        return Score(
            answer=found.answer,
            correct=correct,
            response_language=written.language,
            faithful=faithful,
            joint=correct and faithful,
            found_by=found.found_by,
            prose_share=written.share,
            reasoning_language=self._thinks_in(parts.reasoning, case.language),
            reasoning_closed=parts.closed,
            bare=written.bare,
            lines_faithful=prose.lines_pass() if prose else None,
            exact_match=exact,
            identified_by=written.identified_by,
            cause=misread or next((cause for cause, holds in causes.items() if holds), None),
            doubt=joined(doubts),
            words_faithful=prose.words_pass() if prose else None,
            first_switch=_place_in_response(prose.first_switch(), case, parts) if prose else None,
            looping=looping,
            reply_start=parts.reply_start,
        )

    def _after_forced(self, case: Case, prefix: str) -> Score:
        """An opening that the model was made to write may lead into the answer, but earns no fidelity.

        The answer is read from the whole response, and all else from what the model wrote by itself. For that
        the prefix becomes spaces, so that places in the text still hold. Its reasoning marks stay.
        """
        kept = "|".join(re.escape(mark) for pair in all_marks(self._marks) for mark in pair)
        blank = re.sub(f"({kept})|.", lambda found: found[1] or " ", prefix)
        whole, own = self(case), self(case._replace(text=case.text.replace(prefix, blank, 1)))
        # Where the prefix changes the verdict, it is the doubt of that reading that counts.
        doubt = own.doubt if whole.correct == own.correct else whole.doubt
        of_answer = {name: getattr(whole, name) for name in ("answer", "correct", "found_by", "exact_match")}
        return replace(own, **of_answer, joint=whole.correct and own.faithful, doubt=doubt)

    def _visible(self, case: Case, parts: Parts) -> tuple[Parts, str, str | None]:
        """The parts and the reply as this rule sees them, and any cause that this shows.

        Reasoning that finished by itself has its ending for a reply.
        """
        phrases = self._phrases(case.language)
        start = unmarked_reply(case.text, case.truncated, phrases) if parts.closed is False else None
        if start is not None and not find_loop(case.text):
            parts = parts._replace(reply=without_marks(case.text[start:], self._marks), reply_start=start)
        echo = is_echo(parts.reply, case.question, case.prompt, phrases, may_quote=self.task.short_answers)
        return parts, parts.reply, "echo" if echo else None

    def _own_part(self, visible: str, case: Case) -> tuple[str, bool]:
        """The reply up to any problem that it invents, and whether it does invent one."""
        reply = composed(visible)
        own = self.task.own_part(self._reply(reply, case, case.language))
        return own, len(own) < len(reply)

    def _written(self, visible: str, own: str, case: Case) -> Written:
        prose = self._analysed(own, case)
        if self._is_bare(prose, case):
            return Written(None, None, "robust", bare=True, doubt=bare_doubt(prose))
        if prose.script and self._is_labelled(own, case):
            return Written(case.language, 1.0, "robust")
        if prose.is_one_word():
            return Written(None, 0.0, "robust", doubt="little_prose")
        language = prose.as_asked(prose.language())
        share = prose.share(prose.asked) if self.scripts.known_as(case.language) else None
        row = language_row(language or case.language, self.languages)
        return Written(language, share, "robust", prose=prose, doubt=language_doubt(prose, row))

    def _analysed(self, reply: str, case: Case) -> Prose:
        """The reply's languages. An accepted answer may be a name from any language, so it does not count."""
        golds = case.gold if isinstance(case.gold, tuple) else ()
        names = sorted((composed(gold) for gold in golds if len(gold) > 3), key=len, reverse=True)
        return Prose(reply, self.scripts, case.language, names[:_MOST_NAMES])

    def _is_bare(self, prose: Prose, case: Case) -> bool:
        return self.task.short_answers and is_bare(prose, self._phrases(case.language))

    def _is_labelled(self, reply: str, case: Case) -> bool:
        """Whether a reply too short to identify has the asked language's label: `Resposta: B`."""
        rest = after_label(reply, language_row(case.language, self.languages))
        if rest is None:
            return False
        prose = self._analysed(rest, case)
        return self._is_bare(prose, case) or not prose.words

    def _answer(self, own: str, case: Case, written_in: str) -> tuple[Found, Verdict]:
        """The reply's answer and its verdict. It is in doubt if another reading has the other verdict."""
        reply = self._reply(own, case, written_in)
        found = self.task.find(reply)
        if found == NOTHING:
            return found, Verdict(False)
        verdict = self.task.judge(found.answer, case.gold, reply)
        others = dict.fromkeys(found.rivals if verdict.right else (*found.rivals, *found.others))
        verdicts = (self.task.judge(other, case.gold, reply) for other in others)
        if any(bool(other.right) != bool(verdict.right) for other in verdicts):
            found = found._replace(doubt="competing_answers")
        return found, verdict

    def _reply(self, text: str, case: Case, written_in: str) -> Reply:
        return Reply(text, case.language, written_in, self._phrases(case.language, written_in), case.question)

    def _thinks_in(self, reasoning: str | None, asked: str) -> str | None:
        if not reasoning:
            return None
        start, end = find_loop(reasoning) or (0, 0)
        passages = sample(reasoning[:start] + reasoning[end:], _REASONING_SAMPLE, pieces=6)
        prose = Prose(composed(passages), self.scripts, asked)
        return prose.as_asked(prose.language())

    def _phrases(self, *codes: str) -> Phrases:
        """The table's answer phrases, and those of `codes`. All 150 languages' would match ordinary words."""
        others = frozenset(codes).difference(self.languages)
        if others not in self._phrase_books:
            rows = {code: language_row(self.scripts.known_as(code) or code) for code in sorted(others)}
            self._phrase_books[others] = Phrases({**self.languages, **rows})
        return self._phrase_books[others]


def _parts(case: Case, marks: Marks | None) -> Parts:
    """Reasoning that is kept apart never closed if it was cut off, or if the response only repeats it."""
    apart = case.reasoning.strip()
    repeated = bool(apart) and apart == case.text.strip()
    parts = split(case.text, repeated if apart else case.reasoning_open, marks)
    if parts.closed is False or not apart or repeated:
        return parts
    return parts._replace(reasoning=apart, closed=bool(parts.reply.strip()) or not case.truncated)


def _given_language(case: Case, ours: str | None) -> str | None:
    """A user's label. Where it differs from the language asked only by a script, it is we who tell that."""
    given = case.response_language
    if not given or given == case.language or split_script(given)[0] != split_script(case.language)[0]:
        return given or None
    return given if given == ours else case.language


def _place_in_response(place: int | None, case: Case, parts: Parts) -> int | None:
    """A place in the reply as we read it (accents composed, no control tokens), as one in the response."""
    if place is None:
        return None
    raw = case.text[parts.reply_start :]
    if raw[: place + 1] != composed(parts.reply)[: place + 1]:
        kept = CONTROL_TOKEN.sub(lambda token: "\0" * len(token[0]), raw)
        ends = range(1, len(raw) + 1)
        place = bisect_right(ends, place, key=lambda end: len(composed(kept[:end].replace("\0", ""))))
    return parts.reply_start + place
