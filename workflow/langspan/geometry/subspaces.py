"""The estimators, each of which fits a subspace to a layer.

Bases are nested: the first r columns of a basis are its rank-r basis.
docs/contributing.md shows how to add one.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate

import numpy as np

from langspan.errors import InputError
from langspan.geometry.moments import Moments, checked_layer, chunks, residuals
from langspan.geometry.registry import Registry
from langspan.geometry.vocabulary import default_rank

NORM_FLOOR = 1e-8
NO_VARIANCE = 1e-14  # a share of the rows' squared norm that float64 cannot tell from zero

Parts = Sequence[np.ndarray]  # each has problems' indices
# (layer, rank, seed) → an orthonormal basis (width, rank). A layer is (languages, problems, width).
Estimator = Callable[[np.ndarray, int, int], np.ndarray]
# (layer, rank, seed, parts) → a basis from the problems of parts[0], then of parts[0] and parts[1], and so on
Cumulative = Callable[[np.ndarray, int, int, Parts], list[np.ndarray]]
estimators: Registry[Cumulative] = Registry("subspace")


def estimator(name: str) -> Callable[[Estimator], Estimator]:
    """A decorator that registers a function of (layer, rank, seed). Its layer is a float64 copy."""

    def register(fit: Estimator) -> Estimator:
        @estimators.register(name)
        def cumulative(layer: np.ndarray, rank: int, seed: int, parts: Parts) -> list[np.ndarray]:
            shares = (np.concatenate(parts[: index + 1]) for index in range(len(parts)))
            return [fit(layer[:, problems].astype(np.float64), rank, seed) for problems in shares]

        return fit

    return register


def fit_subspace(layer: np.ndarray, subspace: str, rank: int | None = None, *, seed: int = 0) -> np.ndarray:
    """An orthonormal basis (width, rank) from a layer (languages, problems, width).

    `subspace` names an estimator: `mean_svd`, `diffpca`, `activation_pca` or `random`, which uses `seed`.
    The rank defaults to 10, or to one less than the number of languages if that is smaller.
    """
    layer = checked_layer(layer)
    rank = default_rank(len(layer)) if rank is None else rank
    return fit_splits(layer, subspace, rank, [np.arange(layer.shape[1])], seed=seed)[0]


def fit_splits(
    layer: np.ndarray, subspace: str, rank: int, parts: list[np.ndarray], *, seed: int = 0
) -> list[np.ndarray]:
    """Bases fitted on the problems of parts[0], then of parts[0] and parts[1], and so on, in one pass."""
    fit, width = estimators[subspace], layer.shape[2]
    if not 1 <= rank <= width:
        raise InputError(f"A rank must be between 1 and the model's width, {width}, not {rank}.")
    bases = fit(layer, rank, seed, parts)
    for basis in bases:
        if basis.shape != (width, rank) or not np.allclose(basis.T @ basis, np.eye(rank), atol=1e-4):
            raise InputError(f"The estimator {subspace} must give {rank} orthonormal columns of {width}.")
    return bases


@estimators.register("mean_svd")
def _mean_svd(layer: np.ndarray, rank: int, seed: int, parts: Parts) -> list[np.ndarray]:
    """The directions in which the languages' means differ most."""
    if rank >= (languages := len(layer)):
        raise InputError(f"mean_svd has rank at most {languages - 1} with {languages} languages, not {rank}.")
    sums = np.cumsum([sum(c.sum(axis=1) for c in chunks(layer, part)) for part in parts], axis=0)
    return [_mean_basis(s / n, rank) for s, n in zip(sums, np.cumsum([len(p) for p in parts]), strict=True)]


@estimators.register("diffpca")
def _diffpca(layer: np.ndarray, rank: int, seed: int, parts: Parts) -> list[np.ndarray]:
    """The principal directions in which a problem's translations differ from their mean."""
    return _components([_directions(layer, part, within_problem=True) for part in parts], rank, "diffpca")


@estimators.register("activation_pca")
def _activation_pca(layer: np.ndarray, rank: int, seed: int, parts: Parts) -> list[np.ndarray]:
    """A control that uses no language labels: the principal directions of the activations themselves."""
    directions = [_directions(layer, part, within_problem=False) for part in parts]
    return _components(directions, rank, "activation_pca")


@estimators.register("random")
def _random(layer: np.ndarray, rank: int, seed: int, parts: Parts) -> list[np.ndarray]:
    """A control that uses no data. It is drawn a direction at a time, so a higher rank extends a lower."""
    gaussian = np.random.default_rng(seed).standard_normal((rank, layer.shape[2]))
    return [np.linalg.qr(gaussian.T).Q] * len(parts)


def _components(parts: Sequence[Iterator[np.ndarray]], rank: int, subspace: str) -> list[np.ndarray]:
    bases = []
    for total in accumulate(map(Moments.of, parts)):
        variances, basis = total.components(rank)
        _check_variance(variances, subspace)
        bases.append(basis)
    return bases


def _mean_basis(means: np.ndarray, rank: int) -> np.ndarray:
    """The paper's two-step construction spans the same space as this one SVD of the centred means."""
    vectors, values, _ = np.linalg.svd((means - means.mean(axis=0)).T, full_matrices=False)
    _check_variance((values[:rank] / max(float(np.linalg.norm(means)), NORM_FLOOR)) ** 2, "mean_svd")
    return vectors[:, :rank]


def _directions(layer: np.ndarray, problems: np.ndarray, within_problem: bool) -> Iterator[np.ndarray]:
    for chunk in chunks(layer, problems):
        rows = residuals(chunk) if within_problem else chunk
        rows /= np.maximum(np.sqrt(np.einsum("lpd,lpd->lp", rows, rows)), NORM_FLOOR)[..., None]
        yield rows


def _check_variance(shares: np.ndarray, subspace: str) -> None:
    found = int((shares > NO_VARIANCE).sum())
    if found < len(shares):
        raise InputError(
            f"{subspace} cannot have rank {len(shares)}: the activations vary in only {found} directions. "
            "Lower the rank, add problems, or look for languages whose texts are the same."
        )
