"""The operators, each of which turns a subspace into an `Edit`, and the energy that an edit removes.

docs/contributing.md shows how to add one.
"""

import warnings
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import scipy

from langspan.edit import Edit
from langspan.errors import InputError
from langspan.geometry.moments import Moments, checked_layer, chunks, residuals
from langspan.geometry.registry import Registry
from langspan.geometry.subspaces import NO_VARIANCE, fit_subspace
from langspan.geometry.vocabulary import default_rank, has_rank

SHRINKAGE = 0.1

# (the layer's statistics, the estimator's name, its basis) → an edit of strength 1
Operator = Callable[["LayerStatistics", str, np.ndarray], Edit]
operators: Registry[Operator] = Registry("operator")


def fit_edit(
    layer: np.ndarray,
    subspace: str,
    operator: str,
    rank: int | None = None,
    *,
    shrinkage: float = SHRINKAGE,
    seed: int = 0,
) -> Edit:
    """An edit of strength 1 from a layer (languages, problems, width).

    `operator` is `projection`, `oblique` or `wiener`. `mean_svd` × `wiener` has no rank setting.
    """
    layer = checked_layer(layer)
    make_edit = operators[operator]
    if not has_rank(subspace, operator):
        if rank not in (None, len(layer) - 1, default_rank(len(layer))):
            warnings.warn(f"mean_svd × wiener has no rank setting: rank={rank} is ignored.", stacklevel=2)
        rank = 1
    basis = fit_subspace(layer, subspace, rank, seed=seed)
    return make_edit(LayerStatistics(layer, shrinkage), subspace, basis)


@operators.register("projection")
def _projection(layer: "LayerStatistics", subspace: str, basis: np.ndarray) -> Edit:
    """Removes the part of the activation that lies in the subspace."""
    return Edit(basis, basis, np.zeros_like(layer.mean))


@operators.register("oblique")
def _oblique(layer: "LayerStatistics", subspace: str, basis: np.ndarray) -> Edit:
    """The projection in whitened coordinates, about the mean, as in LEACE."""
    whitened = layer.solve(basis)
    return Edit(basis, np.linalg.solve(basis.T @ whitened, whitened.T).T, layer.mean)


@operators.register("wiener")
def _wiener(layer: "LayerStatistics", subspace: str, basis: np.ndarray) -> Edit:
    """Removes the least-squares estimate of the activation's language component."""
    if subspace == "mean_svd":
        offsets = (layer.language_means - layer.mean).T
        return Edit(offsets / offsets.shape[1], layer.solve(offsets), layer.mean)
    if subspace == "diffpca":
        return Edit(basis * layer.residual_variance(basis), layer.solve(basis), layer.mean)
    raise InputError(f"The wiener operator is defined for mean_svd and diffpca, not {subspace}.")


class LayerStatistics:
    """What operators need of one layer. Its covariance is computed and factored at most once."""

    def __init__(self, layer: np.ndarray, shrinkage: float = SHRINKAGE) -> None:
        self._layer, self._shrinkage = layer, shrinkage
        self.language_means = layer.mean(axis=1, dtype=np.float64)  # (languages, width)
        self.mean = self.language_means.mean(axis=0)
        self._residual_variances: dict[bytes, float] = {}

    @cached_property
    def _factor(self) -> tuple[np.ndarray, bool]:
        moments = Moments.of(chunks(self._layer))
        trace = np.trace(moments.scatter) / moments.rows
        if trace <= NO_VARIANCE**2 * (self.mean @ self.mean):
            raise InputError("The layer's activations are constant, so they have no covariance to invert.")
        shrunk = moments.scatter * ((1 - self._shrinkage) / moments.rows)
        shrunk[np.diag_indices_from(shrunk)] += self._shrinkage * trace / len(shrunk)
        return scipy.linalg.cho_factor(shrunk, lower=False, overwrite_a=True, check_finite=False)

    def solve(self, columns: np.ndarray) -> np.ndarray:
        """S⁻¹ times `columns` (width, any), where S is the shrunk covariance."""
        return scipy.linalg.cho_solve(self._factor, columns, check_finite=False)

    def residual_variance(self, basis: np.ndarray) -> np.ndarray:
        """u_jᵀ Σ_ρ u_j for each column. Nested bases share columns, so each is measured once."""
        keys = [column.tobytes() for column in basis.T]
        if not all(key in self._residual_variances for key in keys):
            squares = sum((residuals(c @ basis) ** 2).sum(axis=(0, 1)) for c in chunks(self._layer))
            rows = self._layer.shape[0] * self._layer.shape[1]
            self._residual_variances |= dict(zip(keys, np.asarray(squares) / rows, strict=True))
        return np.array([self._residual_variances[key] for key in keys])


def energies(layer: np.ndarray, edits: Sequence[Edit]) -> np.ndarray:
    """mean ‖strength · δ(h)‖² / mean ‖h‖² as (edits, languages), in one pass over the layer.

    It works in each edit's few coordinates, so it never forms δ(h); a test holds it to the edits themselves.
    """
    if any(edit.vector.any() for edit in edits):
        raise InputError("An operator's edit cannot add a vector, since doses measure what is removed.")
    stacked = np.hstack([edit.b for edit in edits])
    offsets = np.concatenate([edit.centre @ edit.b for edit in edits])
    bounds = np.cumsum([edit.b.shape[1] for edit in edits])[:-1]
    grams = [edit.strength**2 * edit.a.T @ edit.a for edit in edits]
    removed, total = np.zeros((len(edits), len(layer))), np.zeros(len(layer))
    for chunk in chunks(layer):
        total += np.einsum("lpd,lpd->l", chunk, chunk)
        inside = (chunk.reshape(-1, chunk.shape[2]) @ stacked - offsets).reshape(*chunk.shape[:2], -1)
        for index, (part, gram) in enumerate(zip(np.split(inside, bounds, axis=2), grams, strict=True)):
            removed[index] += np.einsum("lpr,lpr->l", part @ gram, part)
    return removed / total
