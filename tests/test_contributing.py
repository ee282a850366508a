"""The task and the metric of docs/contributing.md work once they are listed."""

import polars as pl
import pytest

from langspan import compare, score
from langspan.scoring import score_table
from langspan.scoring.tasks import TASKS
from langspan.statistics.metrics import METRICS
from manual import code_blocks


def example(name):
    (block,) = (block for block in code_blocks("contributing", "python") if f"\n{name} = " in block)
    exec(block, names := {})
    return names[name]


def test_the_task(monkeypatch):
    monkeypatch.setitem(TASKS, "boolean", example("TASK"))
    plain = score("Given the passage, the statement is true.", "en", True, task="boolean")
    torn = score("It could be true, but I think that it is false.", "en", True, task="boolean")
    assert (plain.joint, plain.doubt, torn.correct, torn.doubt) == (True, None, False, "competing_answers")


def test_the_metric(monkeypatch):
    monkeypatch.setitem(METRICS, "stays", example("STAYS"))
    texts = {"a": "Это очень простой пример для теста.", "b": "Это очень простой example для теста."}
    rows = [(n, "ru", name, text) for name, text in texts.items() for n in range(10)]
    responses = pl.DataFrame(rows, ["id", "language", "condition", "response"], orient="row")
    changes = compare(score_table(responses, "robust", task="none"), "a", metrics=["stays"])
    assert changes.filter(condition="b")["delta"].item() == pytest.approx(-1)
