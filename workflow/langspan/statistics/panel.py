"""Scores as a paired array, and the paper's pooling: problems within a language, then languages equally."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from langspan.errors import InputError

KEY = ("condition", "language", "id")
METRICS = {"accuracy": "correct", "fidelity": "faithful", "joint": "joint"}
TIE = 1e-12  # far above rounding error, far below the change that one response makes
NAMED = 5  # how many faulty rows a message lists


@dataclass(frozen=True)
class Panel:
    """`outcomes` is 0/1 (languages, problems, conditions, columns), and 0 where `asked` is false.

    The baseline is condition 0. Problems are in id order, so no result depends on the order of rows.
    """

    conditions: list[str]
    languages: list[str]
    outcomes: np.ndarray
    asked: np.ndarray  # bool (languages, problems)

    @property
    def problems(self) -> int:
        return self.asked.shape[1]

    @property
    def changes(self) -> np.ndarray:
        """Each other condition's outcomes minus the baseline's."""
        return self.outcomes[:, :, 1:] - self.outcomes[:, :, :1]


def paired_panel(scores: pl.DataFrame, baseline: str, columns: Sequence[str]) -> Panel:
    """Pair rows by id and language. Refuses duplicates, unmatched rows and missing scores."""
    for name in (*KEY, *columns):
        if name not in scores.columns:
            raise InputError(f"The scores have no column `{name}`.")
        if scores[name].has_nulls():
            raise InputError(f"Row {scores[name].is_null().arg_true()[0] + 1} of the scores has no `{name}`.")
        if name in columns and scores[name].dtype != pl.Boolean:
            raise InputError(f"The scores' column `{name}` must be true or false, not {scores[name].dtype}.")
    keys = [scores[name].cast(pl.String) for name in KEY]
    conditions, languages, ids = (key.unique(maintain_order=True).to_list() for key in keys)
    if baseline not in conditions:
        raise InputError(f"The baseline {baseline!r} is not among the conditions: {conditions}.")
    conditions.sort(key=lambda name: name != baseline)
    ids.sort(key=lambda text: (len(text), text))
    condition, language, problem = (
        key.cast(pl.Enum(labels)).to_physical().to_numpy().astype(np.intp)
        for key, labels in zip(keys, (conditions, languages, ids), strict=True)
    )
    shape = (len(languages), len(ids), len(conditions))
    place = (language * len(ids) + problem) * len(conditions) + condition
    rows = np.bincount(place, minlength=np.prod(shape)).reshape(shape)
    asked = rows.any(axis=2)
    for fault, where in (("repeated", rows > 1), ("missing", (rows == 0) & asked[:, :, None])):
        if where.any():
            named = [f"{conditions[c]}/{languages[n]}/{ids[i]}" for n, i, c in np.argwhere(where)[:NAMED]]
            raise InputError(
                f"Conditions are paired by id and language, but {where.sum():,} rows are {fault}, "
                f"such as (condition/language/id) {', '.join(named)}."
            )
    outcomes = np.zeros((rows.size, len(columns)), dtype=np.int8)
    for index, name in enumerate(columns):
        outcomes[place, index] = scores[name].to_numpy()
    return Panel(conditions, languages, outcomes.reshape(*shape, len(columns)), asked)


class Pool:
    """Pooled means of integer `values` (languages, problems, ...) under many weightings of the problems.

    Languages with the same problems are added up first. A weighting then costs one product of whole
    numbers, which is exact: a difference that is zero comes out as zero, as the p-value needs.
    """

    def __init__(self, values: np.ndarray, asked: np.ndarray) -> None:
        self._shape = values.shape[2:]
        groups: dict[bytes, list[int]] = {}
        for language, mask in enumerate(asked):
            groups.setdefault(mask.tobytes(), []).append(language)
        self._groups = [
            (len(group), asked[group[0]], values[group].sum(axis=0, dtype=float).reshape(asked.shape[1], -1))
            for group in groups.values()
        ]

    def means(self, weights: np.ndarray) -> np.ndarray:
        """(weightings, problems) counts in, (weightings, ...) out. A language that got no problem is skipped."""
        sizes = [weights @ mask for _, mask, _ in self._groups]
        languages = sum(count * (size > 0) for (count, _, _), size in zip(self._groups, sizes, strict=True))
        pooled = np.zeros((len(weights), self._groups[0][2].shape[1]))
        for (_, _, sums), size in zip(self._groups, sizes, strict=True):
            pooled += weights @ sums / np.maximum(size * languages, 1)[:, None]
        if len(self._groups) > 1:  # fractions with different denominators cancel only up to rounding
            pooled[np.abs(pooled) < TIE] = 0
        return pooled.reshape(len(weights), *self._shape)

    def mean(self) -> np.ndarray:
        """Over every problem once."""
        return self.means(np.ones((1, len(self._groups[0][1]))))[0]


def batches(total: int, problems: int) -> list[int]:
    """Sizes that add up to `total` weightings, each small enough for the processor's cache."""
    size = max(1, 2**16 // problems)
    return [min(size, total - start) for start in range(0, total, size)]
