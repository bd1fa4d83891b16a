"""The race's problems, and the objective that judges every solver's answer.

Each problem is a path of 100 values of lambda for

    mean loss(y, b0 + X b) + lambda * sum_k sqrt(|G_k|) * ||b[G_k]||

with a free intercept b0. The loss is half the family's deviance. For "multinomial", y holds class
numbers and a group spans the classes. For "cox", it has the columns time and event.
Groups are runs of adjacent columns, since one peer accepts nothing else.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from numpy.random import Generator
from scipy.special import entr, expit, logsumexp, xlogy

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

    @property
    def n_responses(self) -> int:
        return int(self.y.max()) + 1 if self.family == "multinomial" else 1

    @property
    def folds(self) -> np.ndarray:
        """Ten, dealt in the order of y, so that every fold has every class."""
        key = self.y[:, 1] if self.family == "cox" else self.y
        return np.argsort(np.lexsort((np.random.default_rng(0).random(len(key)), key))) % 10

    def objective(self, coefs: np.ndarray, intercepts: np.ndarray) -> np.ndarray:
        """One value per lambda; `coefs` has one row per lambda, with one response after another."""
        (n, p), y = self.X.shape, self.y
        coefs = coefs.reshape(len(self.lambdas), -1, p)
        links = (self.X @ coefs.reshape(-1, p).T).T + intercepts.reshape(-1, 1)
        links = links.reshape(len(coefs), -1, n)
        eta = links[:, 0]
        terms = {
            "gaussian": lambda: (y - eta) ** 2 / 2,
            "binomial": lambda: np.logaddexp(0, eta) - y * eta,
            "poisson": lambda: np.exp(eta) - y * eta + xlogy(y, y) - y,
            "multinomial": lambda: logsumexp(links, axis=1) - links[:, y.astype(int), np.arange(n)],
            "cox": lambda: efron(y, eta),
        }[self.family]()
        norms = np.sqrt(np.add.reduceat((coefs**2).sum(axis=1), self.starts, axis=1))
        return terms.sum(axis=1) / n + self.lambdas * (norms @ np.sqrt(self.sizes))

    def lower_bound(self, coefs: np.ndarray, intercepts: np.ndarray) -> np.ndarray:
        """For least squares and the log loss, the dual objective at the rescaled residual."""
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


def efron(y: np.ndarray, eta: np.ndarray) -> np.ndarray:
    """Each event's term of Cox's partial likelihood, with Efron's ties."""
    order = np.argsort(-y[:, 0], kind="stable")
    times, events = y[order, 0], y[order, 1] > 0
    eta = eta[:, order] - eta.max(axis=1, keepdims=True)
    starts = np.flatnonzero(np.r_[True, np.diff(times) != 0])
    at_risk = np.add.reduceat(np.exp(eta), starts, axis=1).cumsum(axis=1)
    tied = np.add.reduceat(np.exp(eta) * events, starts, axis=1)
    counts = np.add.reduceat(events.astype(int), starts)
    when = np.repeat(np.arange(len(starts)), counts)
    share = (np.arange(len(when)) - (counts.cumsum() - counts)[when]) / counts[when]
    return np.log(at_risk[:, when] - share * tied[:, when]) - eta[:, events]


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
    import proximal_rs

    labels = np.repeat(np.arange(len(sizes)), sizes)
    (lambda_max,) = proximal_rs.fit_path(X, y, labels, family, n_alphas=1, standardize=False).alphas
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
