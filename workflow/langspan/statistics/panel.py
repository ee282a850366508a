"""Scores as a paired array, and the paper's pooling: problems within a language, then languages equally."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from langspan.errors import InputError
from langspan.scoring.grades import is_graded, shares
from langspan.statistics.metrics import DEFAULT, metrics_in

KEY = ("condition", "language", "id")
POOLED = "pooled"  # the language of a row that weighs all languages equally
TIE = 1e-12  # far above rounding error, far below the change that one response makes
NAMED = 5  # how many faulty rows a message lists


@dataclass(frozen=True)
class Panel:
    """Scores as an array in which every condition has the same problems.

    `outcomes` is (columns, conditions, languages, problems): a response's value from 0 to 1, or the mean of a
    problem's samples, and 0 where there is no response.
    The baseline is condition 0. Problems are in id order, so no result depends on the order of rows.
    """

    columns: list[str]
    conditions: list[str]
    languages: list[str]
    outcomes: np.ndarray
    asked: np.ndarray  # bool (languages, problems)
    samples: np.ndarray  # how many responses each outcome stands for (conditions, languages, problems)
    missing: np.ndarray  # how many rows have no response (conditions, languages)
    clusters: np.ndarray  # each problem's cluster, numbered from 0. A cluster is one observation.

    def __getitem__(self, column: str) -> np.ndarray:
        return self.outcomes[self.columns.index(column)]

    @property
    def problems(self) -> int:
        return self.asked.shape[1]

    @property
    def observations(self) -> int:
        return int(self.clusters.max()) + 1

    @cached_property
    def paired(self) -> np.ndarray:
        """Where a condition and the baseline both have a response. The baseline pairs with any other."""
        both = (self.samples > 0) & (self.samples[:1] > 0)
        if len(both) > 1:
            both[0] = both[1:].any(axis=0)
        return both

    @property
    def changes(self) -> np.ndarray:
        """Each other condition's outcomes minus the baseline's, and 0 where there is no pair."""
        return (self.outcomes[:, 1:] - self.outcomes[:, :1]) * self.paired[1:]


def answered(scores: pl.DataFrame) -> pl.Series:
    """Whether each row has a response: it has unless its `missing` is true, or gives a reason."""
    if "missing" not in scores.columns:
        return pl.repeat(True, scores.height, eager=True)
    return scores["missing"].cast(pl.String).fill_null("").is_in(["", "false", "0"])


def measured(scores: pl.DataFrame, names: Sequence[str] = DEFAULT) -> tuple[pl.DataFrame, list[str]]:
    """A user's scores with a column for each of the named metrics that they have, and those metrics."""
    if not isinstance(scores, pl.DataFrame):
        raise InputError(f"The scores must be a polars DataFrame, not {type(scores).__name__}.")
    for name in (*KEY, "correct", "faithful"):
        if name not in scores.columns:
            hint = " For a task without right answers, give it as nulls." if name == "correct" else ""
            raise InputError(f"The scores have no column `{name}`.{hint}")
    if scores.is_empty():
        raise InputError("The scores have no rows.")
    if "truncated" not in scores.columns:
        scores = scores.with_columns(truncated=None)
    flags = [name for name in ("correct", "faithful", "truncated", "log_correct") if name in scores.columns]
    graded, there = is_graded(scores), answered(scores)
    scores = scores.with_columns(
        (shares if graded and name == "correct" else _flags)(scores[name]) for name in flags
    )
    if not there.any():
        raise InputError("Every response is missing, so there is nothing to compare.")
    scores = scores.with_columns(pl.when(there).then(pl.col(flags)))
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


def paired_panel(scores: pl.DataFrame, baseline: str, columns: Sequence[str]) -> Panel:
    """Pair rows by id and language. Refuses duplicates, unmatched rows and responses without a score.

    Rows that differ only in `seed` are samples of one problem, and are averaged.
    """
    there = answered(scores)
    for name in (*KEY, *columns):
        _refuse_nulls(scores[name], there if name in columns else True)
    keys = scores.select(pl.col(k).cast(pl.String).cast(pl.Categorical(pl.Categories.random())) for k in KEY)
    conditions, condition = _coded(keys["condition"], lambda name: name != baseline)
    languages, language = _coded(keys["language"])
    ids, problem = _coded(keys["id"], lambda text: (len(text), text))
    if baseline not in conditions:
        raise InputError(f"The baseline {baseline!r} is not among the conditions: {conditions}.")
    shape = (len(conditions), len(languages), len(ids))
    place = (condition * len(languages) + language) * len(ids) + problem
    rows = np.bincount(place, minlength=np.prod(shape)).reshape(shape)
    asked = np.asarray(rows.any(axis=0))
    repeated, several = rows > 1, rows.max() > 1
    if several and "seed" in scores.columns:
        twice = pl.DataFrame({"place": place, "seed": scores["seed"]}).is_duplicated().to_numpy()
        repeated = np.bincount(place[twice], minlength=rows.size).reshape(shape) > 0
    faults = (
        ("repeated", repeated, " Samples of one problem must differ in a column `seed`."),
        ("missing", (rows == 0) & asked, ""),
    )
    for fault, where, hint in faults:
        if where.any():
            named = [f"{conditions[c]}/{languages[n]}/{ids[i]}" for c, n, i in np.argwhere(where)[:NAMED]]
            raise InputError(
                f"Conditions are paired by id and language, but {where.sum():,} rows are {fault}, "
                f"such as (condition/language/id) {', '.join(named)}.{hint}"
            )
    whole = not several and all(scores[name].dtype == pl.Boolean for name in columns)
    outcomes = np.zeros((len(columns), *shape), dtype=np.int8 if whole else float)
    place = place[there.to_numpy()]
    samples = np.bincount(place, minlength=rows.size)
    for outcome, column in zip(outcomes, scores.filter(there).select(columns), strict=True):
        if several:
            outcome.ravel()[:] = np.bincount(place, column.to_numpy(), rows.size) / np.maximum(samples, 1)
        else:
            outcome.ravel()[place] = column.to_numpy()
    samples = samples.reshape(shape)
    missing, clusters = (rows - samples).sum(axis=2), _clusters(scores, problem, asked)
    return Panel(list(columns), conditions, languages, outcomes, asked, samples, missing, clusters)


def _clusters(scores: pl.DataFrame, problem: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """Each problem's cluster. Problems that share a `cluster` in any row are in one, and so are their mates.

    Where no id is in two languages, so are those whose ids differ by the language alone: `de_7` and `zh_7`.
    """
    links = [pl.col("cluster").cast(pl.String).replace("", None)] if "cluster" in scores.columns else []
    if len(asked) > 1 and asked.sum(axis=0).max() == 1:
        links.append(pl.col("id").cast(pl.String).str.split(pl.col("language").cast(pl.String)).list.join(""))
    clusters = np.arange(asked.shape[1])
    for link in links:
        from scipy.sparse import coo_array, csgraph  # slow to import

        edges = scores.select(own=pl.Series(clusters[problem]), link=link).drop_nulls().unique()
        own, first = edges.select("own", first=pl.min("own").over("link")).to_numpy().T
        graph = coo_array((np.ones(len(own)), (own, first)), shape=(clusters.max() + 1,) * 2)
        clusters = csgraph.connected_components(graph, directed=False)[1][clusters]
    return clusters


def _coded(coded: pl.Series, order: Callable[[str], Any] | None = None) -> tuple[list[str], np.ndarray]:
    """A categorical column's labels, as first seen or sorted by `order`, and each row's index among them."""
    seen = coded.unique(maintain_order=True)
    codes = dict(zip(seen.to_list(), seen.to_physical().to_list(), strict=True))
    labels = sorted(codes, key=order) if order else list(codes)
    index = np.zeros(max(codes.values(), default=0) + 1, dtype=np.intp)
    index[[codes[label] for label in labels]] = np.arange(len(labels))
    return labels, index.take(coded.to_physical().to_numpy())


class Pool:
    """Pooled means of `values` (..., conditions, languages, problems) under many weightings of the problems.

    Only those count where `paired` (conditions, languages, problems) is true. Languages with the same
    problems are added up first. For values of -1, 0 and 1 a weighting then costs one product of whole
    numbers, which is exact: a difference of zero comes out as zero, as the p-value needs.
    """

    def __init__(self, values: np.ndarray, paired: np.ndarray) -> None:
        self._problems = paired.shape[2]
        whole = values.dtype.kind != "f" and paired[0].size <= 2**24  # float32 then holds every sum exactly
        self._dtype = np.float32 if whole else np.float64
        masks = (paired[:1] if (paired == paired[0]).all() else paired).swapaxes(0, 1).astype(self._dtype)
        groups: dict[bytes, list[int]] = {}
        for language, mask in enumerate(masks):
            groups.setdefault(mask.tobytes(), []).append(language)
        self._groups = [
            (len(group), masks[group[0]], values[..., group, :].sum(-2, self._dtype) * masks[group[0]])
            for group in groups.values()
        ]

    def means(self, weights: np.ndarray) -> np.ndarray:
        """(weightings, problems) counts in, (..., conditions, weightings) out. It skips empty languages."""
        weights = weights.astype(self._dtype).T
        sizes = [(mask @ weights).astype(float) for _, mask, _ in self._groups]
        languages = sum(count * (size > 0) for (count, _, _), size in zip(self._groups, sizes, strict=True))
        pooled, *others = (
            sums @ weights / np.maximum(size * languages, 1)
            for (_, _, sums), size in zip(self._groups, sizes, strict=True)
        )
        if others:  # fractions with different denominators cancel only up to rounding
            pooled += sum(others)
            pooled[np.abs(pooled) < TIE] = 0
        return pooled

    def mean(self) -> np.ndarray:
        """The pooled mean in which every problem counts once."""
        return self.means(np.ones((1, self._problems)))[..., 0]


def batches(total: int, problems: int) -> list[int]:
    """Sizes that add up to `total` weightings, each small enough for the processor's cache."""
    size = max(1, 2**16 // problems)
    return [min(size, total - start) for start in range(0, total, size)]
