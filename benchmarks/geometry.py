"""Everything that one layer needs at the paper's size, against scikit-learn's exact PCA for its bases."""

from collections.abc import Iterator

import numpy as np
from sklearn.decomposition import PCA

from benchmarks.timing import peak_gigabytes, timed
from langspan.config import load_study
from langspan.geometry.capture import capture_by_rank, halves
from langspan.geometry.operators import energies
from langspan.stages.capture import fit_layer
from langspan.stages.edits import layer_edits

LANGUAGES, PROBLEMS, WIDTH = 11, 7500, 3584


def synthetic_layer(problems: int, seed: int, language_scale: float = 1.0) -> np.ndarray:
    """Language, problem and residual parts with a falling spectrum, about a mean that every seed shares."""
    shared, rng = np.random.default_rng(0), np.random.default_rng(seed)
    spectrum = np.arange(1, WIDTH + 1, dtype=np.float32) ** -0.5
    means = shared.normal(size=WIDTH) / 4 + language_scale * shared.normal(size=(LANGUAGES, WIDTH)) * spectrum
    layer = rng.standard_normal((LANGUAGES, problems, WIDTH), dtype=np.float32)
    layer += rng.standard_normal((problems, WIDTH), dtype=np.float32)
    layer *= spectrum
    layer += means[:, None].astype(np.float32)
    return layer


def whole_layer(fit: np.ndarray, evaluated: np.ndarray) -> dict[str, dict[str, np.ndarray]]:
    """As the workflow does it: the edits' rule fits its own subspaces again."""
    study = load_study({"preset": "paper"})
    bases = fit_layer(fit, study.capture.ranks, 0)
    capture_by_rank(fit, bases["held_out"], study.capture.ranks, halves(PROBLEMS, 0)[1])
    capture_by_rank(evaluated, bases["cross_corpus"], study.capture.ranks)
    energies(fit, list(layer_edits(fit, study.cells(), study.grid.shrinkage).values()))
    return bases


def pca_bases(fit: np.ndarray) -> Iterator[tuple[str, str, np.ndarray]]:
    """`covariance_eigh` is scikit-learn's fastest exact solver for this shape."""
    for split, problems in (("held_out", halves(PROBLEMS, 0)[0]), ("cross_corpus", np.arange(PROBLEMS))):
        for subspace in ("diffpca", "activation_pca"):
            rows = fit.take(problems, axis=1).astype(np.float64)
            if subspace == "diffpca":
                rows -= rows.mean(axis=0)
            rows = rows.reshape(-1, WIDTH)
            rows /= np.linalg.norm(rows, axis=1, keepdims=True)
            yield split, subspace, PCA(100, svd_solver="covariance_eigh").fit(rows).components_.T


def main() -> None:
    fit, evaluated = synthetic_layer(PROBLEMS, 1), synthetic_layer(250, 2)
    bases, fast = timed(lambda: whole_layer(fit, evaluated))
    peak = peak_gigabytes()
    expected, slow = timed(lambda: list(pca_bases(fit)))
    for split, subspace, basis in expected:
        np.testing.assert_allclose(np.linalg.svd(basis.T @ bases[split][subspace]).S, 1, atol=1e-8)
    print(f"One layer of {LANGUAGES} x {PROBLEMS} x {WIDTH}")
    print(f"scikit-learn, four bases  {slow:6.1f} s, peak {peak_gigabytes():.1f} GB")
    print(f"langspan, the whole layer {fast:6.1f} s, peak {peak:.1f} GB: {slow / fast:.2f}x, same spans")


if __name__ == "__main__":
    main()
