"""Means and covariances of a layer, centred before they are multiplied and accumulated in float64."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import scipy

from langspan.errors import InputError

CHUNK_VALUES = 1 << 22  # 32 MB of float64 at a time, whatever the corpus's size


def checked_layer(layer: np.ndarray) -> np.ndarray:
    layer = np.asarray(layer)
    if layer.ndim != 3 or layer.shape[0] < 2 or 0 in layer.shape:
        raise InputError(
            f"A layer is (languages, problems, width), with two languages or more; got {layer.shape}."
        )
    if not all(np.isfinite(language).all() for language in layer):
        raise InputError("The layer holds activations that are not finite.")
    return layer


def chunks(layer: np.ndarray, problems: np.ndarray | None = None) -> Iterator[np.ndarray]:
    """Fresh float64 copies (languages, some problems, width) that together cover `problems`."""
    problems = np.arange(layer.shape[1]) if problems is None else problems
    step = max(1, CHUNK_VALUES // (layer.shape[0] * layer.shape[2]))
    for start in range(0, len(problems), step):
        yield layer.take(problems[start : start + step], axis=1).astype(np.float64, copy=False)


def residuals(chunk: np.ndarray) -> np.ndarray:
    """Subtract, in place, each problem's mean over its translations."""
    chunk -= chunk.mean(axis=0)
    return chunk


@dataclass(frozen=True)
class Moments:
    """`scatter` is the sum of the centred rows' outer products. Only its upper triangle is meaningful."""

    rows: int
    mean: np.ndarray
    scatter: np.ndarray

    @classmethod
    def of(cls, blocks: Iterable[np.ndarray]) -> "Moments":
        """From float64 blocks (..., width), which are overwritten."""
        means, counts, scatter = [], [], None
        for block in blocks:
            rows = block.reshape(-1, block.shape[-1])
            means.append(rows.mean(axis=0))
            counts.append(len(rows))
            rows -= means[-1]
            scatter = _add_products(scatter, rows)
        return cls._pooled(counts, means, scatter)

    @classmethod
    def _pooled(cls, counts: list[int], means: list[np.ndarray], within: np.ndarray | None) -> "Moments":
        mean = np.average(means, axis=0, weights=counts)
        between = (np.array(means) - mean) * np.sqrt(counts)[:, None]
        return cls(sum(counts), mean, _add_products(within, between))

    def __add__(self, other: "Moments") -> "Moments":
        return self._pooled([self.rows, other.rows], [self.mean, other.mean], self.scatter + other.scatter)

    def components(self, rank: int) -> tuple[np.ndarray, np.ndarray]:
        """The top variances (rank,) and principal components (width, rank), largest first."""
        width = len(self.mean)
        values, vectors = scipy.linalg.eigh(  # OpenBLAS reduces a lower triangle faster
            self.scatter.T, lower=True, subset_by_index=(width - rank, width - 1), check_finite=False
        )
        return values[::-1] / self.rows, vectors[:, ::-1]


def _add_products(scatter: np.ndarray | None, rows: np.ndarray) -> np.ndarray:
    if scatter is None:
        scatter = np.zeros((rows.shape[1],) * 2, order="F")
    # OpenBLAS's threads fill an upper triangle faster than a lower one.
    return scipy.linalg.blas.dsyrk(1.0, rows.T, beta=1.0, c=scatter, lower=False, overwrite_c=True)
