"""Scores as paired arrays, from which each metric's values and changes are read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from langspan.errors import InputError
from langspan.scoring.grades import is_graded, shares
from langspan.statistics.metrics import DEFAULT, Metric, metrics_in

KEY = ("condition", "language", "id")
POOLED = "pooled"  # the language of a row that weighs all languages equally
TIE = 1e-12  # far above rounding error, far below the change that one response makes
NAMED = 5  # how many faulty rows a message lists


@dataclass(frozen=True, eq=False)
class Panel:
    """One group's responses, each with its place in an array (conditions, languages, problems).

    The baseline is condition 0. Problems are in id order, so no result depends on the order of the scores.
    A missing response is left out with its partner, and each condition is paired with the baseline by itself.
    """

    scores: pl.DataFrame  # of the responses that are not missing, with a column for each of the metrics
    metrics: list[Metric]
    conditions: list[str]
    languages: list[str]
    places: np.ndarray  # each score's, in the flattened array
    samples: np.ndarray  # how many responses each place has
    missing: np.ndarray  # and how many rows without one
    clusters: np.ndarray  # each problem's cluster, numbered from 0. A cluster is one observation.
    by_language: bool = False  # whether results have a row for each language, or weigh them equally

    @classmethod
    def of(cls, scores: pl.DataFrame, baseline: str, metrics: Sequence[str] = DEFAULT) -> "Panel":
        """Pair rows by id and language. Those that differ only in `seed` are samples of one problem.

        Of the named metrics, those that no response has are left out.
        """
        scores, names = measured(scores, metrics)
        conditions, condition = _coded(scores["condition"], lambda name: name != baseline)
        languages, language = _coded(scores["language"])
        ids, problem = _coded(scores["id"], lambda text: (len(text), text))
        if baseline not in conditions:
            raise InputError(f"The baseline {baseline!r} is not among the conditions: {conditions}.")
        shape = (len(conditions), len(languages), len(ids))
        places = np.ravel_multi_index((condition, language, problem), shape)

        def count(which: pl.Series) -> np.ndarray:
            return np.bincount(places[which.to_numpy()], minlength=np.prod(shape)).reshape(shape)

        there = answered(scores)
        samples, missing = count(there), count(~there)
        rows = samples + missing
        repeated, asked = rows > 1, np.asarray(rows.any(axis=0))
        if repeated.any() and "seed" in scores:
            repeated = count(scores.select("seed", place=places).is_duplicated()) > 0
        for fault, where, hint in (
            ("repeated", repeated, " Samples of one problem must differ in a column `seed`."),
            ("missing", (rows == 0) & asked, ""),
        ):
            if where.any():
                named = [f"{conditions[c]}/{languages[n]}/{ids[i]}" for c, n, i in np.argwhere(where)[:NAMED]]
                raise InputError(
                    f"Conditions are paired by id and language, but {where.sum():,} rows are {fault}, "
                    f"such as (condition/language/id) {', '.join(named)}.{hint}"
                )
        found, clusters = metrics_in(scores, names), _clusters(scores, problem, asked)
        places = places[there.to_numpy()]
        return cls(scores.filter(there), found, conditions, languages, places, samples, missing, clusters)

    @property
    def problems(self) -> int:
        return len(self.clusters)

    @property
    def observations(self) -> int:
        return int(self.clusters.max()) + 1

    @cached_property
    def asked(self) -> np.ndarray:
        """Which problems each language was asked: (languages, problems)."""
        return self.samples[0] + self.missing[0] > 0

    @cached_property
    def paired(self) -> np.ndarray:
        """Where a condition and the baseline both have a response. The baseline pairs with any other."""
        both = (self.samples > 0) & (self.samples[:1] > 0)
        if len(both) > 1:
            both[0] = both[1:].any(axis=0)
        return both

    @property
    def rows(self) -> list[tuple[str, str]]:
        """The condition and the language of each row of results."""
        return list(product(self.conditions, self.languages if self.by_language else [POOLED]))

    def by_row(self, array: np.ndarray) -> np.ndarray:
        """The part of an array that each row of results is made from: (rows, its languages, problems)."""
        whole = np.broadcast_to(array, self.samples.shape)
        return whole.reshape(-1, 1, self.problems) if self.by_language else whole

    def counts(self, counted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's number of problems that are `counted` in any of its languages, and of their clusters."""
        used = np.asarray(self.by_row(counted).any(axis=1))
        return used.sum(axis=1), np.array([np.count_nonzero(np.bincount(self.clusters[own])) for own in used])

    def metric(self, name: str) -> Metric | None:
        """The metric of this name, if the group has it. Another group's may be graded where this is not."""
        return next((metric for metric in self.metrics if metric.name == name), None)

    def outcomes(self, column: pl.Series) -> np.ndarray:
        """A value of each of the `scores`, as the mean of each problem's samples. A null counts as 0."""
        values = column.cast(pl.Float64).fill_null(0).to_numpy()
        sums = np.bincount(self.places, values, self.samples.size).reshape(self.samples.shape)
        if self.samples.max() > 1:
            return sums / np.maximum(self.samples, 1)
        return sums.astype(np.int8) if column.dtype == pl.Boolean else sums

    def means(self, column: pl.Series, among: Metric | None = None) -> np.ndarray:
        """Each row's mean of a column, then the baseline's beside it: (2, rows).

        A mean is over the responses that have the metric `among`, and NaN where none has.
        """
        values, present = self.values(column, among)
        found = []
        for own, having in ((values, present), (values[:1], present[:1])):
            counted = self.by_row(having & self.paired)
            means = (self.by_row(own) * language_weights(counted)).sum(axis=(1, 2))
            found.append(np.where(counted.any(axis=(1, 2)), means.round(14), np.nan))
        return np.array(found)

    def gains(self, metric: Metric) -> np.ndarray:
        """How much better than the baseline each condition is, the baseline first.

        A problem counts as unchanged unless both responses have the metric, so that a condition which has it
        on a handful of problems cannot lead by those.
        """
        values, present = self.values(self.scores[metric.name], metric)
        changes = (values - values[:1]) * (present & present[:1])
        return metric.better * (changes * language_weights(self.asked)).sum(axis=(1, 2))

    def values(self, column: pl.Series, among: Metric | None) -> tuple[np.ndarray, np.ndarray]:
        """Each problem's mean over its samples that have the metric, and whether any has."""
        if not (among and among.needs):
            return self.outcomes(column), self.samples > 0
        having = self.outcomes(self.scores[among.name].is_not_null())
        return self.outcomes(column) / np.where(having > 0, having, 1), having > 0


def language_weights(present: np.ndarray) -> np.ndarray:
    """Weights (..., languages, problems) that are equal within a language, and for the languages present."""
    counts = present.sum(axis=-1, keepdims=True)
    return present / np.maximum(counts * (counts > 0).sum(axis=-2, keepdims=True), 1)


def answered(scores: pl.DataFrame) -> pl.Series:
    """Whether each row has a response: it has unless its `missing` is true, or gives a reason."""
    if "missing" not in scores.columns:
        return pl.repeat(True, scores.height, eager=True)
    return scores["missing"].cast(pl.String).fill_null("").is_in(["", "false", "0"])


def measured(scores: pl.DataFrame, names: Sequence[str] = DEFAULT) -> tuple[pl.DataFrame, list[str]]:
    """Checked scores with a column for each of the named metrics that they have, and those metrics."""
    if "truncated" not in scores.columns:
        scores = scores.with_columns(truncated=None)
    flags = [name for name in ("correct", "faithful", "truncated", "log_correct") if name in scores.columns]
    graded, there = is_graded(scores), answered(scores)
    checks = dict.fromkeys(flags, _flags) | ({"correct": shares} if graded else {})
    checked = [checks[name](scores[name]) for name in flags]
    if not there.any():
        raise InputError("Every response is missing, or there are no responses: nothing can be compared.")
    scores = scores.with_columns(checked).with_columns(pl.when(there).then(pl.col(flags)))
    metrics = metrics_in(scores, names)
    for metric in (metric for metric in metrics if metric.needs is None):
        for name in metric.value.meta.root_names():
            _refuse_nulls(scores[name], there)
    values = [(shares if m.share or m.combined in scores else _flags)(m.of(scores)) for m in metrics]
    return scores.with_columns(values), [metric.name for metric in metrics]


def _refuse_nulls(column: pl.Series, needed: pl.Series | bool = True) -> None:
    if (lacking := column.is_null() & needed).any():
        raise InputError(f"Row {lacking.arg_true()[0] + 1} of the scores has no `{column.name}`.")


def _flags(column: pl.Series) -> pl.Series:
    """A column of true and false, or of 1 and 0, as booleans."""
    if column.is_null().all():
        return pl.Series(column.name, dtype=pl.Boolean).clear(len(column))
    if column.dtype.is_numeric() and column.cast(pl.Float64).is_in([0.0, 1.0]).all():
        return column.cast(pl.Boolean)
    if column.dtype != pl.Boolean:
        raise InputError(f"The scores' column `{column.name}` must be true or false, not {column.dtype}.")
    return column


def _coded(column: pl.Series, order: Callable[[str], Any] | None = None) -> tuple[list[str], np.ndarray]:
    """A column's labels, as first seen or sorted by `order`, and each row's index among them."""
    _refuse_nulls(column)
    texts = column.cast(pl.String)
    seen = texts.unique(maintain_order=True).to_list()
    labels = sorted(seen, key=order) if order else seen
    return labels, texts.cast(pl.Enum(labels)).to_physical().to_numpy()


def _clusters(scores: pl.DataFrame, problem: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """Each problem's cluster. Problems that share a `cluster` in any row are in one, and so are their mates.

    Where no id is in two languages, so are those whose ids differ by the language alone: `de_7` and `zh_7`.
    """
    links = [pl.col("cluster").cast(pl.String).replace("", None)] if "cluster" in scores.columns else []
    if len(asked) > 1 and asked.sum(axis=0).max() == 1:
        links.append(pl.col("id").cast(pl.String).str.split(pl.col("language").cast(pl.String)).list.join(""))
    clusters = np.arange(asked.shape[1])  # each comes to hold the lowest problem that it is linked with
    edges = [scores.select(own=pl.Series(problem), link=link).drop_nulls().unique() for link in links]
    if edges:
        own, first = pl.concat(e.select("own", first=pl.min("own").over("link")) for e in edges).to_numpy().T
        while (clusters[own] != clusters[first]).any():
            np.minimum.at(clusters, first, clusters[own])
            np.minimum.at(clusters, own, clusters[first])
    return np.unique(clusters, return_inverse=True)[1]
