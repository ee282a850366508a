"""A scorer for Inspect, which finds it as `langspan/score` through the package's entry point."""

import math
from dataclasses import asdict

from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
from inspect_ai.solver import TaskState

from langspan import scoring
from langspan.data.gold import final_answer
from langspan.errors import InputError
from langspan.integrations.measuring import values_of
from langspan.readers import cells
from langspan.readers.questions import whole_question
from langspan.scoring.tasks import task_named
from langspan.statistics.metrics import DEFAULT, metric_named


@scorer(metrics={"*": [mean(), stderr()]})
def score(
    task: str = "number",
    language: str | None = None,
    metrics: list[str] | str | None = None,
    reasoning_open: bool = False,
) -> Scorer:
    """Accuracy, fidelity and joint accuracy, or the `metrics` named, as `langspan score` measures them.

    The language asked is `language`, or else each sample's `metadata["language"]`.
    """
    usual = DEFAULT if task_named(task).needs_gold else ["fidelity"]
    wanted = [metric_named(name) for name in ([metrics] if isinstance(metrics, str) else metrics or usual)]

    async def scored(state: TaskState, target: Target) -> Score:
        if not (asked := language or state.metadata.get("language")):
            raise InputError(
                f"Sample {state.sample_id} has no `language` in its metadata: give the scorer one."
            )
        choice = state.output.choices[0] if state.output.choices else None
        parts = choice.message.content if choice and isinstance(choice.message.content, list) else []
        thoughts = [part.reasoning for part in parts if part.type == "reasoning" and not part.redacted]
        golds, options = list(target), [option.value for option in state.choices]
        found = scoring.score(
            state.output.completion,
            asked,
            final_answer(golds[0]) if len(golds) == 1 else golds,
            task=task,
            reasoning="\n".join(thoughts) or None,
            reasoning_open=reasoning_open,
            question=whole_question(state.input_text, {"choices": options}),
            truncated=cells.cut_off(choice.stop_reason) if choice else None,
        )
        values = {metric.name: values_of(metric, [found], [asked], task)[0] for metric in wanted}
        return Score(
            value={name: math.nan if value is None else value for name, value in values.items()},
            answer=None if found.answer is None else str(found.answer),
            explanation=found.doubt and f"In doubt: {found.doubt}",
            metadata=asdict(found),
        )

    return scored
