"""Capture: the share of a translation vector's squared norm that lies in a subspace."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from langspan.errors import InputError
from langspan.geometry.moments import checked_layer, chunks, residuals

IDENTICAL = 1e-13  # ‖v‖² as a share of its two residuals' squared norms: rounding error, not a difference


@dataclass(frozen=True)
class Capture:
    """`se` is the standard error over problems. `skipped` counts pairs of identical translations."""

    capture: float
    se: float | None
    skipped: int


def capture(layer: np.ndarray, basis: np.ndarray) -> float:
    """The mean of ‖Uᵀv‖² / ‖v‖² over all problems and language pairs of (languages, problems, width)."""
    layer, basis = checked_layer(layer), np.asarray(basis, dtype=np.float64)
    if basis.ndim != 2 or basis.shape[0] != layer.shape[2] or basis.shape[1] == 0:
        raise InputError(f"A basis for this layer is ({layer.shape[2]}, rank); got {basis.shape}.")
    rank = basis.shape[1]
    if not np.allclose(basis.T @ basis, np.eye(rank), atol=1e-4):
        raise InputError("The basis's columns are not orthonormal.")
    return capture_by_rank(layer, {"": basis}, [rank])["", rank].capture


def capture_by_rank(
    layer: np.ndarray,
    bases: Mapping[str, np.ndarray],
    ranks: Sequence[int],
    problems: np.ndarray | None = None,
) -> dict[tuple[str, int], Capture]:
    """Capture of each nested basis at each of `ranks` that it reaches, in one pass over `problems`."""
    first, second = np.triu_indices(len(layer), 1)
    stacked = np.hstack(list(bases.values()))
    starts = dict(zip(bases, np.cumsum([0, *(basis.shape[1] for basis in bases.values())]), strict=False))
    keys = [(name, rank) for name, basis in bases.items() for rank in ranks if rank <= basis.shape[1]]
    columns = np.zeros((stacked.shape[1], len(keys)))
    for index, (name, rank) in enumerate(keys):
        columns[starts[name] : starts[name] + rank, index] = 1

    sums, counts = [], []
    for chunk in chunks(layer, problems):
        rows = residuals(chunk)
        gram = rows.transpose(1, 0, 2) @ rows.transpose(1, 2, 0)  # (problems, languages, languages)
        scale = gram[:, first, first] + gram[:, second, second]
        norms = scale - 2 * gram[:, first, second]  # (problems, pairs)
        differ = norms > IDENTICAL * scale
        inside = (rows.reshape(-1, rows.shape[2]) @ stacked).reshape(*rows.shape[:2], -1)
        weights = np.divide(1, norms, out=np.zeros_like(norms), where=differ)
        sums.append(np.einsum("pq,qpr->pr", weights, (inside[first] - inside[second]) ** 2) @ columns)
        counts.append(differ.sum(axis=1))

    total, count = np.concatenate(sums), np.concatenate(counts)  # per problem
    if not count.any():
        raise InputError("Capture is undefined: every problem has the same activations in all languages.")
    means = total.sum(axis=0) / count.sum()
    n, skipped = len(count), int(len(count) * len(first) - count.sum())
    errors = np.linalg.norm(total - np.outer(count, means), axis=0) / count.sum()
    return {
        key: Capture(float(mean), float(error * np.sqrt(n / (n - 1))) if n > 1 else None, skipped)
        for key, mean, error in zip(keys, means, errors, strict=True)
    }


def halves(problems: int, seed: int) -> list[np.ndarray]:
    """Problem indices to fit on and to hold out. A problem's translations stay together."""
    order = np.random.default_rng(seed).permutation(problems)
    return [np.sort(order[: problems // 2]), np.sort(order[problems // 2 :])]
