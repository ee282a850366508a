"""Probe sweeps at the paper's size, against a plain loop that refits each probe."""

import os

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.geometry import LANGUAGES, WIDTH, synthetic_layer
from benchmarks.timing import timed
from langspan import fit_subspace
from langspan.geometry.probes import Probes, labelled_rows, problem_folds

PROBLEMS, FOLDS = 250, 5
Ablations = list[tuple[np.ndarray, float]]


def plain_loop(layer: np.ndarray, ablations: Ablations) -> list[float]:
    """Every frozen and retrained accuracy from a fit of its own, with the BLAS's default threads."""
    (rows, labels), result = labelled_rows(layer), []
    for basis, strength in ablations:
        ablated = rows - strength * (rows @ basis) @ basis.T
        for trained_on in (rows, ablated):
            probe = LogisticRegression(C=1.0, max_iter=3000, random_state=0)
            folds = problem_folds(PROBLEMS, LANGUAGES, FOLDS)
            scores = [probe.fit(trained_on[a], labels[a]).score(ablated[b], labels[b]) for a, b in folds]
            result.append(float(np.mean(scores)))
    return result


def swept(layer: np.ndarray, ablations: Ablations) -> list[float]:
    probes = Probes(layer, FOLDS, os.cpu_count() or 1)
    return [result.accuracy for ablation in ablations for result in probes.ablated(*ablation)]


def main() -> None:
    layer = synthetic_layer(PROBLEMS, 1)
    basis = fit_subspace(synthetic_layer(20, 2), "mean_svd", 10)
    ablations = [(basis[:, :1], 1.0), (basis, 1.0), (basis, 0.5)]
    found, fast = timed(lambda: swept(layer, ablations))
    expected, slow = timed(lambda: plain_loop(layer, ablations))
    print(f"{LANGUAGES * PROBLEMS} x {WIDTH}, {len(ablations)} ablations, accuracies {np.round(found, 3)}")
    difference = np.abs(np.subtract(found, expected)).max()
    print(f"loop {slow:.1f} s against {fast:.1f} s: {slow / fast:.1f}x; they differ by {difference:.4f}")


if __name__ == "__main__":
    main()
