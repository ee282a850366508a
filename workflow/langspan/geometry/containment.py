"""Why does language survive removal? Erasers fitted on either corpus, and repeated removal (INLP).

Each fold's test problems are in no fit. Its other problems are split in two: one half may fit an
eraser and the other trains the probe. A probe trained on its eraser's own problems would see class
means that coincide exactly, and would fall to chance whatever the layer still holds.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import orth

from langspan.geometry.operators import fit_edit
from langspan.geometry.probes import Accuracy, evaluate, fit_probe, labelled_rows, problem_folds, side_by_side
from langspan.terminal import progress_bar

ERASERS = {"projection": "projection", "leace": "oblique"}  # method → operator, on the full mean span
CHANCE_MARGIN = 0.05


class Fold(NamedTuple):
    """Problem indices. `other` indexes the other corpus; the rest are disjoint and index the probed one."""

    eraser: np.ndarray
    train: np.ndarray
    test: np.ndarray
    other: np.ndarray


def containment_folds(problems: int, other_problems: int, folds: int, seed: int) -> list[Fold]:
    generator = np.random.default_rng(seed)
    result = []
    for rest, test in problem_folds(problems, 1, folds):
        eraser, train = np.array_split(generator.permutation(rest), 2)
        result.append(Fold(eraser, train, test, generator.permutation(other_problems)))
    return result


def containment(
    probed: np.ndarray, other: np.ndarray, *, folds: int, rounds: int, seed: int, threads: int = 1
) -> list[dict[str, Any]]:
    """Retrained accuracy on `probed` after each removal. Both layers are (languages, problems, width)."""
    splits = containment_folds(probed.shape[1], other.shape[1], folds, seed)
    chance, span = 1 / len(probed), len(probed) - 1

    def row(method: str, fitted_on: str | None, problems: int, dimensions: int, result: Accuracy) -> dict:
        return {
            "method": method,
            "fitted_on": fitted_on,
            "problems": problems,
            "dimensions": dimensions,
            "accuracy": result.accuracy,
            "se": result.se,
            "chance": chance,
            "at_chance": result.accuracy <= chance + CHANCE_MARGIN,
            "converged": result.converged,
        }

    def retrained(fold: Fold, operator: str | None = None, cross: bool = False, size: int = 0) -> Any:
        layer = probed
        if operator:
            sample = other[:, fold.other[:size]] if cross else probed[:, fold.eraser[:size]]
            layer = fit_edit(sample, "mean_svd", operator, span)(probed.astype(np.float64))
        return evaluate(fit_probe(*labelled_rows(layer[:, fold.train])), *labelled_rows(layer[:, fold.test]))

    rows = [row("none", None, 0, 0, Accuracy.of(side_by_side(retrained, splits, threads)))]
    most = min(other.shape[1], *(len(fold.eraser) for fold in splits))
    for size in progress_bar(sorted({max(1, most // part) for part in (1, 2, 4, 8)}), "Erasers"):
        for method, operator in ERASERS.items():
            for fitted_on in ("cross_corpus", "same_corpus"):
                work = partial(retrained, operator=operator, cross=fitted_on == "cross_corpus", size=size)
                accuracy = Accuracy.of(side_by_side(work, splits, threads))
                rows.append(row(method, fitted_on, size, span, accuracy))

    removals = [_inlp(probed, fold) for fold in splits]
    fitted = min(len(fold.eraser) + len(fold.train) for fold in splits)
    for _ in progress_bar(range(min(rounds, probed.shape[2] // span - 1) + 1), "INLP", unit="round"):
        removed, results = zip(*side_by_side(next, removals, threads), strict=True)
        rows.append(row("inlp", "same_corpus", fitted, max(removed), Accuracy.of(results)))
        if rows[-1]["at_chance"]:
            break
    return rows


def _inlp(layer: np.ndarray, fold: Fold) -> Iterator[tuple[int, tuple[float, bool]]]:
    """Per round: the dimensions removed so far, and a new probe's test result. Its directions go next."""
    train, labels = labelled_rows(layer[:, np.concatenate([fold.eraser, fold.train])])
    test, test_labels = labelled_rows(layer[:, fold.test])
    removed = 0
    while True:
        probe = fit_probe(train, labels)
        yield removed, evaluate(probe, test, test_labels)
        weights = probe.coef_ - probe.coef_.mean(axis=0) if len(probe.coef_) > 1 else probe.coef_
        basis = orth(weights.T, rcond=1e-8)
        train, test = (rows - rows @ basis @ basis.T for rows in (train, test))
        removed += basis.shape[1]
