"""The model translates its own response back, and perhaps first the problem into English."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from langspan.data.generation import Response
from langspan.scoring.reasoning import split
from langspan.study.arms.kind import Kind, Trial
from langspan.study.fields import setting
from langspan.study.settings import Translation

ENGLISH, IN_ENGLISH = "en", "switch-en"  # the condition that leaves only the problem to translate
REQUEST = (
    "Translate this text into {name}. Keep its numbers, formulas and options' letters. "
    "Do not solve or add anything.\n\n{text}\n\n{name} translation:"
)


class Translate(Kind):
    KEY = "translate"

    translate: Literal["response", "both"] | None = setting(
        None, "The model translates its `response` back; with `both`, first the problem into English too."
    )

    def baselines(self) -> dict[str, dict[str, Any]]:
        return {f"translate_{what}": {"translate": what} for what in ("response", "both")}

    def check(self) -> None:
        for other in ("prefix", "script"):
            self.require(not getattr(self._arm, other), other, "would not reach the translated response")
        if self.translate == "both":
            methods = self._study.asked_methods
            examples = ENGLISH in self._study.languages or not methods.examples
            self.require(examples, "translate", "`both` shows English examples: add en to `languages`")
            native = not methods.condition.startswith("crosslingual")
            self.require(native, "translate", f"under {methods.condition} the problem is translated already")
            same = self._arm.condition in (methods.condition, IN_ENGLISH)
            self.require(same, "condition", "`translate: both` prompts in English: leave it out")

    def settings(self, trial: Trial, language: str) -> dict[str, Any]:
        back, forth = (REQUEST.replace("{name}", self.name_of(code)) for code in (language, ENGLISH))
        if self.translate == "response":
            return {"translate": Translation(response=back)}
        translation = Translation(problem=None if language == ENGLISH else forth, response=back, steps=2)
        return {"translate": translation, "condition": IN_ENGLISH}

    def words(self) -> str:
        first = "translates the problem into English, answers it under an English prompt"
        steps = first if self.translate == "both" else "answers"
        return (
            f"The model {steps}, and translates its reply into the language asked. Every step's tokens count."
        )


class Step(NamedTuple):
    """A prompt to send. Only the step that is `answering` has the arm's system prompt and edits."""

    prompt: str
    answering: bool = False


def translation_steps(
    translation: Translation, prompt: str, problem: str, marks: Sequence[str] | None
) -> Generator[Step, Response, Response]:
    """Yield each step, take its response, and return the arm's: the answer with its reply translated.

    All tokens but those of the last reply count as `reasoning_tokens`. If any step was truncated, so is it.
    """
    done: list[Response] = []

    def reply(response: Response) -> str:
        return split(response.text, response.reasoning_open, marks).reply.strip()

    if translation.problem:
        done.append((yield Step(translation.problem.replace("{text}", problem))))
        before, _, after = prompt.rpartition(problem)
        prompt = before + reply(done[-1]) + after
    done.append(answer := (yield Step(prompt, answering=True)))
    text = answer.text
    if reply(answer):  # else the model would translate the request itself
        done.append((yield Step(translation.response.replace("{text}", reply(answer)))))
        text = text[: split(text, answer.reasoning_open, marks).reply_start] + reply(done[-1])
    counts = [count for step in done for count in (step.reasoning_tokens, step.reply_tokens)]
    return replace(
        answer,
        text=text,
        truncated=any(step.truncated for step in done),
        reasoning_tokens=None if None in counts else sum(filter(None, counts[:-1])),
        reply_tokens=None if None in counts else counts[-1],
    )
