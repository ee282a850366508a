"""A metric as a reward function for TRL's GRPO.

A policy finds whatever a score lets pass. So a reply earns a reward for its language only if it says
something: an empty one, an echo, a bare answer and a loop get 0, even where `score` counts them as faithful.
"""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from icu4py.breakers import WordBreaker

from langspan.data.gold import final_answer
from langspan.data.languages import Language, language_code, language_row
from langspan.errors import InputError
from langspan.integrations.measuring import USUAL_COLUMNS, values_of
from langspan.readers.questions import last_turn
from langspan.scoring import Score, score
from langspan.scoring.echo import own_words
from langspan.scoring.identification.bare import after_label
from langspan.scoring.reasoning import checked_marks, opening_at
from langspan.scoring.spans import spans
from langspan.scoring.tasks import task_named
from langspan.statistics.metrics import Metric, metric_named

_THOUGHTS = ("reasoning_content", "reasoning", "thinking")  # where a parsed message keeps its reasoning
_NO_REPLY = ("empty", "no_reply", "unclosed_reasoning", "echo")  # causes of a score
_SHORT, _REPEATS = 100, 5  # among so few words, no real reply has each this often


@dataclass(frozen=True)
class Reward:
    """A function for `GRPOTrainer(reward_funcs=…)` that gives each completion its `metric`, from 0 to 1.

    The data set's columns give each problem's language and gold answer, unless `language` is that of all.
    `reasoning_open`: completions start inside reasoning; by default, where a text prompt ends by opening it.
    The other arguments are those of `score`. It is a class so that a trainer can pickle it for its workers.
    """

    metric: str = "joint"
    _: KW_ONLY
    task: str = "number"
    language: str | None = None
    language_column: str | None = None
    gold_column: str | None = None
    reasoning_open: bool | None = None
    reasoning_marks: Sequence[str] | None = None
    languages: Mapping[str, Language] | None = None

    def __post_init__(self) -> None:
        task, metric = task_named(self.task), metric_named(self.metric)
        if "answer" in metric.reads and not task.needs_gold:
            raise InputError(f"The reward {self.metric} needs answers, and the task {self.task} has none.")
        checked_marks(self.reasoning_marks)
        if self.language:
            language_code(self.language, self.languages)

    @property
    def __name__(self) -> str:
        """TRL logs the reward under this name."""
        return f"langspan_{self.metric}"

    def __call__(
        self, prompts: Sequence[Any] | None = None, completions: Sequence[Any] = (), **columns: Any
    ) -> list[float]:
        """Prompts and completions are texts or lists of messages. `columns` are the data set's others."""
        metric, count = metric_named(self.metric), len(completions)
        asked = [self.language] * count if self.language else self._column("language", columns, count)
        golds = self._column("gold", columns, count) if "answer" in metric.reads else [None] * count
        task = self.task if "answer" in metric.reads else "none"
        cases = zip(prompts or [None] * count, map(_texts, completions), asked, golds, strict=True)
        scores, earns = [], []
        for prompt, (text, thought), language, gold in cases:
            question = last_turn(prompt)
            opened = isinstance(prompt, str) and opening_at(prompt, self.reasoning_marks) is not None
            found = score(
                text,
                language,
                final_answer(gold),
                task=task,
                reasoning_open=opened if self.reasoning_open is None else self.reasoning_open,
                reasoning=thought,
                reasoning_marks=self.reasoning_marks,
                languages=self.languages,
                question=question,
            )
            scores.append(found)
            earns.append(self._earns(metric, found, text, language, question or ""))
        values = values_of(metric, scores, asked, task, self.languages)
        return [
            0.0 if value is None or not may else value if metric.better > 0 else 1 - value
            for value, may in zip(values, earns, strict=True)
        ]

    def _column(self, field: str, columns: Mapping[str, Any], count: int) -> list[Any]:
        names = [named] if (named := getattr(self, f"{field}_column")) else USUAL_COLUMNS[field]
        name = next((name for name in names if name in columns), None)
        if name is None:
            has = ", ".join(columns) or "none"
            otherwise = ", or give language= if all problems are in one" if field == "language" else ""
            raise InputError(
                f"The reward needs the data set's column {names[0]!r}, and has {has}. "
                f"Name yours with {field}_column={otherwise}."
            )
        if isinstance(values := columns[name], str) or not hasattr(values, "__len__") or len(values) != count:
            raise InputError(f"`{name}` must be a list with a value for each of the {count} completions.")
        if field == "language" and not all(isinstance(value, str) for value in values):
            raise InputError(f"`{name}` must name a language for every completion.")
        return list(values)

    def _earns(self, metric: Metric, found: Score, text: str, language: str, question: str) -> bool:
        """A right answer is right however it is given. Every other metric asks more of the reply."""
        if metric.reads == ("answer",):
            return True
        if found.looping or found.cause in _NO_REPLY:
            return False
        reply = text[found.reply_start :]
        if question and not task_named(self.task).short_answers:
            reply = own_words(reply, question)
        return "language" not in metric.reads or (not found.bare and self._says_something(reply, language))

    def _says_something(self, reply: str, language: str) -> bool:
        """Whether it has two words of prose after any label, as `Antwort:`, and is not a few repeated."""
        row = language_row(language_code(language, self.languages), self.languages)
        rest = after_label(reply, row)
        reply = reply if rest is None else rest
        found = spans(reply, language, languages=self.languages)
        prose = (reply[span.start : span.end] for span in found if span.language)
        words = [word.casefold() for part in prose for word in WordBreaker(part, "und") if word[:1].isalpha()]
        return len(words) >= 2 and (len(words) > _SHORT or len(set(words)) * _REPEATS > len(words))


reward = Reward


def _texts(completion: Any) -> tuple[str, str | None]:
    """A completion's text, and any reasoning that is kept apart. Of messages, the assistant's last counts."""
    if completion is None or isinstance(completion, str):
        return completion or "", None
    if not isinstance(completion, list) or not all(isinstance(turn, Mapping) for turn in completion):
        raise InputError(f"A completion must be a text or a list of messages, not {completion!r:.60}.")
    replies = [turn for turn in completion if turn.get("role", "assistant") == "assistant"]
    message = replies[-1] if replies else {}
    content = message.get("content") or ""
    if isinstance(content, list):
        content = "".join(part.get("text") or "" for part in content)
    return content, next(filter(None, map(message.get, _THOUGHTS)), None)
