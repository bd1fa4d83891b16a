"""The race's problems, and the objective that judges every solver's answer.

Each problem is a path of 100 values of lambda for

    mean loss(y, b0 + X b) + lambda * sum_k sqrt(|G_k|) * ||b[G_k]||

with a free intercept b0. The loss is half the squared error, or the log loss.
Groups are runs of adjacent columns, since one peer accepts nothing else.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from numpy.random import Generator
from scipy.special import entr, expit

Matrix = np.ndarray | sp.csc_matrix


@dataclass(frozen=True)
class Problem:
    X: Matrix
    y: np.ndarray
    sizes: np.ndarray
    lambdas: np.ndarray
    family: str

    @property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.sizes) - self.sizes

    @property
    def labels(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def objective(self, coefs: np.ndarray, intercepts: np.ndarray) -> np.ndarray:
        """One value per lambda; `coefs` has one row per lambda."""
        eta, y = self.X @ coefs.T + intercepts, self.y[:, None]
        gaussian = self.family == "gaussian"
        loss = (y - eta) ** 2 / 2 if gaussian else np.logaddexp(0, eta) - y * eta
        norms = np.sqrt(np.add.reduceat(coefs**2, self.starts, axis=1))
        return loss.mean(axis=0) + self.lambdas * (norms @ np.sqrt(self.sizes))

    def lower_bound(self, coefs: np.ndarray, intercepts: np.ndarray) -> np.ndarray:
        """The dual objective at the rescaled residual: no answer can be below it."""
        eta, y = self.X @ coefs.T + intercepts, self.y[:, None]
        gaussian = self.family == "gaussian"
        # A dual point has to sum to zero, which it does at the best intercept.
        for _ in range(8):
            mu = eta if gaussian else expit(eta)
            eta = eta + (y - mu).mean(axis=0) / (1 if gaussian else (mu * (1 - mu)).mean(axis=0))
        residual = y - (eta if gaussian else expit(eta))
        scores = np.add.reduceat((self.X.T @ residual) ** 2, self.starts) / self.sizes[:, None]
        dual = residual * np.minimum(1, len(y) * self.lambdas / np.sqrt(scores.max(axis=0)))
        value = dual * (y - dual / 2) if gaussian else entr(y - dual) + entr(1 - y + dual)
        return value.mean(axis=0)


def factors(rng: Generator, n: int, p: int, count: int, share: float) -> np.ndarray:
    """Columns that owe `share` of their variance to `count` common factors."""
    common = rng.standard_normal((n, count)) @ rng.standard_normal((count, p))
    return np.sqrt(share / count) * common + np.sqrt(1 - share) * rng.standard_normal((n, p))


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


def on_grid(X: Matrix, y: np.ndarray, sizes: np.ndarray, ratio: float, family: str) -> Problem:
    """The problem whose lambdas run from lambda_max down to `ratio` times that."""
    scores = np.add.reduceat((X.T @ (y - y.mean())) ** 2, np.cumsum(sizes) - sizes)
    lambda_max = np.sqrt(scores / sizes).max() / len(y)
    return Problem(X, y, sizes, lambda_max * np.geomspace(1, ratio, 100), family)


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


PROBLEMS: dict[str, Callable[[Generator], Problem]] = {
    "small": lambda r: simulate(r, powers(factors(r, 200, 30, 3, 0.3), 3), even(90, 3), 5, 1e-3),
    "wide": lambda r: simulate(r, r.standard_normal((500, 50_000)), even(50_000, 10), 10, 0.01),
    "equicorrelated": lambda r: simulate(
        r, equicorrelated(r, 500, 20_000, 0.5), even(20_000, 10), 10, 0.01
    ),
    "genotypes": lambda r: simulate(
        r, genotypes(r, 1000, 20_000, 0.95), uneven(r, 20_000, 40), 15, 0.02
    ),
    "polynomial": lambda r: simulate(
        r, powers(factors(r, 1000, 2000, 10, 0.3), 4), even(8000, 4), 20, 0.02
    ),
    "big-groups": lambda r: simulate(
        r, factors(r, 1000, 20_000, 10, 0.3), even(20_000, 100), 5, 0.02
    ),
    "square": lambda r: simulate(r, factors(r, 2000, 3000, 20, 0.5), even(3000, 5), 40, 0.01),
    "tall": lambda r: simulate(r, autoregressive(r, 50_000, 500, 0.7), even(500, 10), 10, 1e-3),
    "lasso": lambda r: simulate(r, autoregressive(r, 500, 20_000, 0.7), even(20_000, 1), 50, 0.01),
    "sparse": lambda r: simulate(
        r, word_counts(r, 20_000, 100_000, 100), even(100_000, 10), 50, 0.05
    ),
    "logistic-wide": lambda r: simulate(
        r, factors(r, 1000, 10_000, 10, 0.3), even(10_000, 10), 10, 0.02, "binomial"
    ),
    "logistic-tall": lambda r: simulate(
        r, autoregressive(r, 20_000, 300, 0.7), even(300, 10), 10, 1e-3, "binomial"
    ),
}


def make(name: str, seed: int = 0) -> Problem:
    return PROBLEMS[name](np.random.default_rng(seed))
