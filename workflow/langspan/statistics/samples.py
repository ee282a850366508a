"""A problem's samples as one outcome: whether any passes (pass@k), or what most of them answer (maj@k).

More samples make a pass likelier and a vote surer. So k is the fewest that any condition has of a problem,
and a condition with more gets its mean over sets of k.
"""

from collections.abc import Callable
from functools import cache
from itertools import combinations
from math import comb
from typing import Any, Literal

import numpy as np
import polars as pl

from langspan.errors import InputError
from langspan.scoring.grades import GRADE
from langspan.scoring.tasks import TASKS
from langspan.statistics.metrics import Metric, metrics_in
from langspan.statistics.panel import KEY, answered, measured
from langspan.words import listed

Seeds = Literal["average", "apart", "any", "majority"]
COMBINING = ("any", "majority")
SETS = 200  # of k samples that vote; where there are more, so many are drawn
_HOW = {
    "any": "pass@k, where a problem counts with its best sample in each. For joint, one sample must be both",
    "majority": "maj@k, over the samples that gave a problem's commonest answer. Answers that tie share it",
}


def combined(scores: pl.DataFrame, seeds: Seeds | None) -> tuple[pl.DataFrame, list[str]]:
    """One group's scores, in which every sample has its problem's accuracy, fidelity and joint; and a note.

    The log's verdicts are dropped, since they are of single samples. `average` and `apart` change nothing.
    """
    if seeds not in COMBINING:
        return scores, []
    rows = measured(scores)[0].with_row_index("_row").filter(answered(scores))
    metrics = metrics_in(rows)
    values = _votes(rows, metrics) if seeds == "majority" else [_best_of_k(rows, each) for each in metrics]
    empty = pl.repeat(None, scores.height, dtype=pl.Float64, eager=True)
    columns = {
        metric.combined: empty.clone().scatter(rows["_row"], own.round(14))
        for metric, own in zip(metrics, values, strict=True)
    }
    sizes = _with_sizes(rows)
    k = " to ".join(map(str, dict.fromkeys([sizes["_k"].min(), sizes["_k"].max()])))
    note = f"With k = {k}, {listed(metric.words for metric in metrics)} are {_HOW[seeds]}."
    if (sizes["_n"] > sizes["_k"]).any():
        note += " Conditions differ in their samples, so k is the fewest; more are averaged over sets of k."
    return scores.drop("log_correct", strict=False).with_columns(**columns), [note]


def _with_sizes(rows: pl.DataFrame) -> pl.DataFrame:
    """Add the number of a problem's samples in its condition, `_n`, and the least in any condition, `_k`."""
    return rows.with_columns(_n=pl.len().over(KEY)).with_columns(_k=pl.min("_n").over("language", "id"))


def _best_of_k(rows: pl.DataFrame, metric: Metric) -> pl.Series:
    """The mean best value in a set of k samples. For right and wrong that is 1 − C(wrong, k) / C(n, k)."""
    value = pl.col(metric.name).cast(pl.Float64)
    having = _with_sizes(rows.drop_nulls(metric.name))
    places = having.select(value.rank("ordinal").over(KEY), "_n", "_k").rows()
    is_best = pl.Series([comb(rank - 1, k - 1) / comb(n, k) for rank, n, k in places])  # its chance to be
    best = having.with_columns(_part=value * is_best).select("_row", best=pl.sum("_part").over(KEY))
    return rows.select("_row").join(best, on="_row", how="left", maintain_order="left")["best"]


def _votes(rows: pl.DataFrame, metrics: list[Metric]) -> list[pl.Series]:
    """Each metric's mean over the samples that gave the commonest answer, or over all if none answered."""
    tasks = set(rows["task"]) & set(TASKS) if "task" in rows else set()
    task = TASKS[tasks.pop() if tasks else "number"]
    given = "found_by" in rows and rows["found_by"].is_in(["given", GRADE]).any()
    if given or not task.needs_gold or "answer" not in rows or not rows["answer"].count():
        raise InputError(
            "--seeds majority needs the samples' answers, which open prompts, grades and your own verdicts "
            "do not give. --seeds any and average need none."
        )

    @cache
    def is_same(answer: Any, other: Any, language: str) -> bool:
        gold = task.read_gold(other) if isinstance(other, str) and not task.numeric else other
        return gold is not None and bool(task.is_right(answer, gold, language))

    names = [metric.name for metric in metrics]
    ordered = _with_sizes(rows).sort(*KEY, "answer", *names)  # so the order of the rows plays no part
    problems = ordered.group_by(KEY, maintain_order=True).agg("answer", pl.first("_k"))
    weights = [
        _wins(_ballots(answers, language, is_same), k) for _, language, _, answers, k in problems.iter_rows()
    ]
    won = (pl.col(names).cast(pl.Float64) * pl.col("_weight")).sum().over(KEY)
    return ordered.with_columns(_weight=np.concatenate(weights)).sort("_row").select(won).get_columns()


def _ballots(answers: list[Any], language: str, is_same: Callable[[Any, Any, str], bool]) -> tuple[int, ...]:
    """A number for each answer, which its equivalents share, and -1 for no answer.

    The gold answer plays no part: merging only the right answers would let them win more often.
    """
    firsts: list[Any] = []
    numbers = {None: -1}
    for answer in sorted(set(answers) - {None}, key=lambda answer: (len(str(answer)), answer)):
        same = (place for place, first in enumerate(firsts) if is_same(answer, first, language))
        numbers[answer] = next(same, len(firsts))
        if numbers[answer] == len(firsts):
            firsts.append(answer)
    return tuple(numbers[answer] for answer in answers)


def _wins(ballots: tuple[int, ...], k: int) -> np.ndarray:
    """The chance that each sample is the one kept, if k vote and one of the winners is kept at random."""
    n = len(ballots)
    if comb(n, k) <= SETS:
        sets = np.array(list(combinations(range(n), k)))
    else:  # every turn of a shuffled ring, so that each sample votes equally often
        rings = np.random.default_rng(0).permuted(np.tile(np.arange(n), (-(-SETS // n), 1)), axis=1)
        sets = rings[:, (np.arange(n)[:, None] + np.arange(k)) % n].reshape(-1, k)
    cast = np.array(ballots)[sets]
    votes = (cast[:, :, None] == cast[:, None, :]).sum(axis=2) * (cast >= 0)
    wins = votes == votes.max(axis=1, keepdims=True)
    return np.bincount(sets.ravel(), (wins / wins.sum(axis=1, keepdims=True)).ravel(), n) / len(sets)
