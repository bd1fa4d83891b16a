"""Random matrices, groups and responses for the simulated problems."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp
from numpy.random import Generator
from scipy.special import expit

from common.problem import Matrix, Problem, on_grid


def factors(rng: Generator, n: int, p: int, count: int, fraction: float) -> np.ndarray:
    """Columns that owe this fraction of their variance to `count` common factors."""
    common = rng.standard_normal((n, count)) @ rng.standard_normal((count, p))
    return np.sqrt(fraction / count) * common + np.sqrt(1 - fraction) * rng.standard_normal((n, p))


def equicorrelated(rng: Generator, n: int, p: int, rho: float) -> np.ndarray:
    common = rng.standard_normal((n, 1))
    return np.sqrt(rho) * common + np.sqrt(1 - rho) * rng.standard_normal((n, p))


def autoregressive(rng: Generator, n: int, p: int, rho: float) -> np.ndarray:
    columns = rng.standard_normal((p, n))
    for j in range(1, p):
        columns[j] = rho * columns[j - 1] + np.sqrt(1 - rho**2) * columns[j]
    return columns.T


def genotypes(rng: Generator, n: int, p: int, rho: float) -> np.ndarray:
    """Allele counts 0, 1, 2, with neighbouring markers in linkage."""
    cut = rng.uniform(0, 1.6, p)
    return sum((autoregressive(rng, n, p, rho) > cut).astype(float) for _ in range(2))


def powers(Z: np.ndarray, degree: int) -> np.ndarray:
    """Each column followed by its powers: ill-conditioned groups."""
    return (Z[:, :, None] ** np.arange(1, degree + 1)).reshape(len(Z), -1)


def word_counts(rng: Generator, n: int, p: int, per_row: int) -> sp.csc_matrix:
    """Log counts of Zipf-distributed words, the columns scaled but not centred."""
    frequency = rng.permutation(1 / (np.arange(p) + 50))
    columns = rng.choice(p, n * per_row, p=frequency / frequency.sum())
    rows = np.repeat(np.arange(n), per_row)
    X = sp.csc_matrix((np.ones(len(rows)), (rows, columns)), shape=(n, p)).log1p()
    norms = np.sqrt(np.asarray(X.power(2).mean(axis=0)).ravel())
    return (X @ sp.diags(1 / np.maximum(norms, 0.02))).tocsc()


def even(p: int, size: int) -> np.ndarray:
    return np.full(p // size, size)


def uneven(rng: Generator, p: int, largest: int) -> np.ndarray:
    ends = np.cumsum(rng.integers(1, largest + 1, p))
    return np.diff(np.r_[0, ends[ends < p], p])


def simulate(
    rng: Generator, X: Matrix, sizes: np.ndarray, true: int, ratio: float, family: str = "gaussian"
) -> Problem:
    """Standardise a dense X, then draw y from `true` non-zero groups."""
    if isinstance(X, np.ndarray):
        X = np.asfortranarray(X - X.mean(axis=0))
        X /= X.std(axis=0)
    chosen = np.zeros(len(sizes), dtype=bool)
    chosen[rng.choice(len(sizes), true, replace=False)] = True
    eta = X @ (np.repeat(chosen, sizes) * rng.standard_normal(X.shape[1]))
    eta = (eta - eta.mean()) / eta.std()
    if family == "gaussian":
        y = 1 + eta + rng.standard_normal(len(eta)) / np.sqrt(3)
    else:
        y = (rng.random(len(eta)) < expit(2 * eta - 0.5)).astype(float)
    return on_grid(X, y, sizes, ratio, family)
