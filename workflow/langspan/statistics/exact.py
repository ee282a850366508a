"""The exact paired test, and Holm's correction for testing several conditions.

If a condition is no different from the baseline, each problem's change was as likely to have had the other
sign. The p-value is the share of all ways to flip those signs that give a total as far from zero as the one
seen. With one response a problem this is McNemar's exact test. Nothing is drawn at random.
"""

from functools import lru_cache

import numpy as np

from langspan.statistics.panel import TIE

ALPHA = 0.05
LEVEL = 0.95
TAILS = ((1 - LEVEL) / 2, (1 + LEVEL) / 2)
STEPS = 128  # the finest grid on which the sizes of changes are told apart
SMALLEST_P = 1e-300  # stands for any p too small for a float


def sign_flip_p(changes: np.ndarray, steps: int = STEPS) -> float:
    """The two-sided p of one condition, from its change on each problem.

    Sizes that share no unit are rounded to a grid. Rounding ignores their signs, so the test stays exact.
    """
    changes = changes[np.abs(changes) > TIE]
    total = changes.sum()
    if abs(total) <= TIE:
        return 1.0
    sizes = _whole_sizes(np.abs(changes), steps)
    against = int(sizes[changes * total < 0].sum())
    if 2 * against >= sizes.sum():
        return 1.0
    p = 2 * _lower_tail(tuple(np.bincount(sizes).tolist()), against)
    return min(1.0, max(SMALLEST_P, float(f"{p:.11g}")))


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's step-down adjustment of one family of p-values."""
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.minimum(1, np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)))
    return adjusted


def _whole_sizes(sizes: np.ndarray, finest: int) -> np.ndarray:
    """Positive sizes as whole multiples of their common unit, or of 1/`finest` of the largest."""
    shares = sizes / sizes.max()
    scaled = np.arange(1, finest + 1)[:, None] * np.unique(shares)
    fits = (np.abs(scaled - np.rint(scaled)) < 1e-9).all(axis=1)
    steps = fits.argmax() + 1 if fits.any() else finest
    return np.maximum(1, np.rint(steps * shares)).astype(int)


@lru_cache(maxsize=4096)
def _lower_tail(counts_by_size: tuple[int, ...], limit: int) -> float:
    """The chance that the sizes picked by a fair coin each add up to at most `limit`, under half their sum.

    A Fourier transform convolves the coins. Its rounding error would swamp a far tail, so the coins are first
    biased until `limit` is a typical sum (exponential tilting), and the bias is then divided out.
    """
    sizes = np.flatnonzero(counts_by_size)
    counts = np.take(counts_by_size, sizes)
    if limit == 0:
        return 0.5 ** int(counts.sum())
    tilt = 0.0
    while True:  # Newton's method on a convex function, which approaches from one side
        odds = np.exp(-tilt * sizes)
        picked = odds / (1 + odds)
        excess, variance = counts @ (sizes * picked) - limit, counts @ (sizes**2 * picked * (1 - picked))
        if excess < 1:
            break
        tilt += excess / variance
    span = min(counts @ sizes + 1, 24 * np.sqrt(variance) + 32 * sizes[-1])  # no mass lies beyond
    length = 2 ** int(np.ceil(np.log2(span)))
    turns = np.exp(-2j * np.pi / length * np.outer(np.arange(length // 2 + 1), sizes))
    chances = np.fft.irfft(((1 - picked + picked * turns) ** counts).prod(axis=1), length)
    below = np.arange(min(limit, length // 2) + 1)
    bias = counts @ np.log((1 + odds) / 2) + tilt * limit
    return float(np.exp(bias) * (chances[(limit - below) % length] @ np.exp(-tilt * below)))
