"""Language probes on one layer: clean, frozen, retrained, and the chance reference."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold
from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")
Tested = tuple[float, bool]  # a probe's accuracy on one fold, and whether its fit converged
MAX_ITERATIONS = 3000


@dataclass(frozen=True)
class Accuracy:
    """The mean over folds, its standard error, and whether every fit stopped before the iteration limit."""

    accuracy: float
    se: float
    converged: bool

    @classmethod
    def of(cls, folds: Sequence[Tested]) -> "Accuracy":
        scores = np.array([score for score, _ in folds])
        error = scores.std(ddof=1) / np.sqrt(len(scores))
        return cls(float(scores.mean()), float(error), all(converged for _, converged in folds))


def labelled_rows(layer: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A layer as float64 rows, language by language, and each row's language index."""
    languages, problems, width = layer.shape
    return layer.reshape(-1, width).astype(np.float64), np.repeat(np.arange(languages), problems)


def problem_folds(problems: int, languages: int, folds: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Row indices to train and to test on. A problem's translations stay in one fold."""
    groups = np.tile(np.arange(problems), languages)
    return list(GroupKFold(folds).split(groups, groups=groups))


def fit_probe(rows: np.ndarray, labels: np.ndarray) -> LogisticRegression:
    return LogisticRegression(C=1.0, max_iter=MAX_ITERATIONS, random_state=0).fit(rows, labels)


def evaluate(probe: LogisticRegression, rows: np.ndarray, labels: np.ndarray) -> Tested:
    return float(np.mean(probe.predict(rows) == labels)), bool(probe.n_iter_.max() < MAX_ITERATIONS)


def side_by_side(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> list[Result]:
    """Run fits in parallel with one BLAS thread each: these are too small to gain from more.

    The result is then also the same at any thread count. Convergence is reported, not warned of.
    """
    with threadpool_limits(1), warnings.catch_warnings(), ThreadPoolExecutor(threads) as pool:
        warnings.simplefilter("ignore", ConvergenceWarning)
        return list(pool.map(work, items))


class Probes:
    """Cross-validated probes on a layer (languages, problems, width). The clean probe is fitted once."""

    def __init__(self, layer: np.ndarray, folds: int = 5, threads: int = 1) -> None:
        self._rows, self._labels = labelled_rows(layer)
        self._trains, self._tests = zip(*problem_folds(layer.shape[1], len(layer), folds), strict=True)
        self._threads = threads
        self._measured: dict[tuple[bytes, float], tuple[Accuracy, Accuracy]] = {}

    def clean(self) -> Accuracy:
        return Accuracy.of(self._test(self._clean_probes, self._rows, self._labels))

    def ablated(self, basis: np.ndarray, strength: float) -> tuple[Accuracy, Accuracy]:
        """The frozen and the retrained probe after h − strength · UUᵀh."""
        if strength == 0:
            return self.clean(), self.clean()
        key = (basis.tobytes(), strength)
        if key not in self._measured:
            rows = self._rows - strength * (self._rows @ basis) @ basis.T
            frozen = self._test(self._clean_probes, rows, self._labels)
            retrained = self._test(self._fit(rows, self._labels), rows, self._labels)
            self._measured[key] = Accuracy.of(frozen), Accuracy.of(retrained)
        return self._measured[key]

    def chance(self, shuffles: int, seed: int) -> Accuracy:
        """Clean activations under shuffles of all labels."""
        generator = np.random.default_rng(seed)
        shuffled = [generator.permutation(self._labels) for _ in range(shuffles)]
        return Accuracy.of([f for y in shuffled for f in self._test(self._fit(self._rows, y), self._rows, y)])

    @cached_property
    def _clean_probes(self) -> list[LogisticRegression]:
        return self._fit(self._rows, self._labels)

    def _fit(self, rows: np.ndarray, labels: np.ndarray) -> list[LogisticRegression]:
        return side_by_side(lambda train: fit_probe(rows[train], labels[train]), self._trains, self._threads)

    def _test(self, probes: list[LogisticRegression], rows: np.ndarray, labels: np.ndarray) -> list[Tested]:
        return [evaluate(p, rows[test], labels[test]) for p, test in zip(probes, self._tests, strict=True)]
