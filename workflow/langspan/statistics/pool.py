"""The paper's pooling, problems within a language and then languages equally, of many resamples at once."""

import numpy as np
from more_itertools import map_reduce

from langspan.statistics.panel import TIE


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
        groups = map_reduce(range(len(masks)), lambda language: masks[language].tobytes())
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
