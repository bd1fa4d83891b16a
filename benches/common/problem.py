"""A group lasso path as a problem, and the objective that judges every solver's answer.

Each problem is a path of 100 values of lambda for

    mean loss(y, b0 + X b) + lambda * sum_k sqrt(|G_k|) * ||b[G_k]||

with a free intercept b0. The loss is half the family's deviance. For "multinomial", y holds class
numbers and a group spans the classes. For "multigaussian", it has a column for each response, and
a group spans the responses. For "cox", it has the columns time and event.
Groups are runs of adjacent columns, since one peer accepts nothing else.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.special import entr, expit, logsumexp, xlogy

import proximal_rs

Matrix = np.ndarray | sp.csc_matrix
#: Coefficients and intercepts, with one row for each lambda.
Fit = tuple[Matrix, np.ndarray]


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
    def is_lasso(self) -> bool:
        return self.sizes.max() == 1

    @property
    def n_responses(self) -> int:
        if self.family == "multinomial":
            return int(self.y.max()) + 1
        return self.y.shape[1] if self.family == "multigaussian" else 1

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
            "multigaussian": lambda: ((y.T - links) ** 2).sum(axis=1) / 2,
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
    fraction = (np.arange(len(when)) - (counts.cumsum() - counts)[when]) / counts[when]
    return np.log(at_risk[:, when] - fraction * tied[:, when]) - eta[:, events]


def on_grid(X: Matrix, y: np.ndarray, sizes: np.ndarray, ratio: float, family: str) -> Problem:
    """The problem whose lambdas run from lambda_max down to `ratio` times that."""
    labels = np.repeat(np.arange(len(sizes)), sizes)
    return Problem(X, y, sizes, grid(X, y, ratio, groups=labels, family=own_name(family)), family)


def grid(X: Matrix, y: np.ndarray, ratio: float, **settings: object) -> np.ndarray:
    (lambda_max,) = proximal_rs.fit_path(X, y, n_alphas=1, standardize=False, **settings).alphas
    return lambda_max * np.geomspace(1, ratio, 100)


def own_name(family: str) -> str:
    """proximal infers several responses from the shape of y."""
    return family.replace("multigaussian", "gaussian")


def dense(fit: Fit) -> Fit:
    coefs, intercepts = fit
    return coefs.toarray() if sp.issparse(coefs) else np.asarray(coefs), np.asarray(intercepts)
