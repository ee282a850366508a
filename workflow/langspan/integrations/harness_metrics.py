"""Metrics for a task of lm-evaluation-harness: `!function langspan.integrations.harness_metrics.joint`.

Each metric that every response has is a function here. The other keys of its entry are `score`'s arguments.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from langspan.data.gold import final_answer
from langspan.errors import InputError
from langspan.integrations.measuring import USUAL_COLUMNS, values_of
from langspan.readers.questions import document_question
from langspan.scoring import score
from langspan.scoring.tasks import task_named
from langspan.statistics.metrics import DEFAULT, METRICS


def process_results(
    doc: Mapping[str, Any], results: Sequence[Any], task: str = "number", **more: Any
) -> dict[str, float]:
    """Accuracy, fidelity and joint accuracy. Unlike a metric, this sees the document, so it tells an echo."""
    given = {key: [doc[n] for n in names if doc.get(n) is not None] for key, names in USUAL_COLUMNS.items()}
    settings = {"language": next(iter(given["language"]), ""), "question": document_question(doc)} | more
    names = DEFAULT if task_named(task).needs_gold else ["fidelity"]
    golds = given["gold"][:1] or [None]
    return {name: __getattr__(name)(golds, results, task=task, **settings) for name in names}


def __getattr__(name: str) -> Callable[..., float]:
    if name not in METRICS or METRICS[name].needs:
        offered = ", ".join(metric.name for metric in METRICS.values() if not metric.needs)
        raise AttributeError(f"langspan has no metric {name!r} for the harness; it has {offered}")
    metric = METRICS[name]

    def measure(
        references: Sequence[Any],
        predictions: Sequence[Any],
        language: str = "",
        task: str = "number",
        **more: Any,
    ) -> float:
        (gold,), (response,) = references, predictions
        if not language:
            raise InputError(f"The metric {name} needs the language asked: add `language: de` to its entry.")
        has_gold = bool(gold) or gold == 0
        task = task if "answer" in metric.reads or has_gold else "none"
        texts = response if isinstance(response, list) else [response]  # a filter may keep several repeats
        scores = [score(text, language, final_answer(gold), task=task, **more) for text in texts]
        values = values_of(metric, scores, [language] * len(texts), task)
        return sum(filter(None, values)) / len(values)

    measure.__name__ = name  # the harness reports it under this name
    return measure
