"""Problems that belong together, and dividing one corpus between `fit` and `eval`."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import cache

import polars as pl

from langspan.corpora.overlap import problem_key
from langspan.corpora.problems import Problem
from langspan.errors import InputError


def fit_count(problems: int, share: float) -> int:
    """How many problems `fit` gets."""
    if not 0 < (count := round(problems * share)) < problems:
        raise InputError(f"`split: {share}` leaves `fit` or `eval` none of the {problems} problems.")
    return count


def fit_ids(groups: Iterable[Sequence[str]], share: float) -> set[str]:
    """Whole groups of ids, until `fit` has its share. The order of the ids plays no part."""
    drawn = sorted(groups, key=lambda ids: hashlib.sha256(min(ids).encode()).digest())
    count, chosen = fit_count(sum(map(len, drawn)), share), set[str]()
    for ids in drawn[:-1]:
        if len(chosen) < count:
            chosen.update(ids)
    if not chosen:
        raise InputError("the corpus cannot be split: all of its problems share a passage or a question.")
    return chosen


def related(problems: Iterable[Problem]) -> list[list[str]]:
    """Ids in groups that share a question or a passage in some language, and so must stay on one side."""
    group_of: dict[str, list[str]] = {}
    first_with: dict[str, str] = {}
    key_of = cache(problem_key)  # a passage has several questions
    for problem in problems:
        group_of.setdefault(problem.id, [problem.id])
        key = key_of(problem.passage or problem.question) or problem.id
        other = first_with.setdefault(key, problem.id)
        small, large = sorted((group_of[problem.id], group_of[other]), key=len)
        if small is not large:
            large += small
            group_of |= dict.fromkeys(small, large)
    in_order = {identifier: place for place, identifier in enumerate(group_of)}
    groups = {id(group): group for group in group_of.values()}
    return [sorted(group, key=in_order.__getitem__) for group in groups.values()]


def clusters(corpus: pl.DataFrame) -> pl.DataFrame:
    """Each `id` of an `eval` corpus with its `cluster`, which is null for a problem that stands alone."""
    first = pl.coalesce(pl.col("^related_to$"), "id")  # the first two releases stored no `related_to`
    problems = corpus.select("id", first.alias("cluster")).unique("id", maintain_order=True)
    return problems.with_columns(pl.when(pl.col("cluster").is_duplicated()).then("cluster"))
