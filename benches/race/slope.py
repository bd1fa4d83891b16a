"""The race for SLOPE against sortedl1: paths and single fits, on one thread.

Each solver climbs a ladder of tolerances until NumPy finds a duality gap of at most 1e-4 of the
objective, at every strength. Times are the processor's.
"""

from __future__ import annotations

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import sys
import time
import warnings
from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
import sortedl1
from scipy.special import expit, xlogy
from scipy.stats import norm

import proximal_rs as px

ACCURACY, BUDGET_S, FDR, N_ALPHAS = 1e-4, 4, 0.1, 50
#: Rows, columns, the correlation of neighbours, the share of entries that are stored, the family,
#: and the last alpha of the path as a share of the first. A single fit is at that alpha.
PROBLEMS = {
    "wide": (200, 10_000, 0.0, 1.0, "gaussian", 0.05),
    "tall": (10_000, 200, 0.5, 1.0, "gaussian", 0.001),
    "correlated": (200, 2_000, 0.9, 1.0, "gaussian", 0.02),
    "sparse": (2_000, 10_000, 0.0, 0.005, "gaussian", 0.1),
    "logistic, wide": (200, 5_000, 0.5, 1.0, "binomial", 0.05),
    "logistic, tall": (5_000, 200, 0.5, 1.0, "binomial", 0.01),
}

#: Coefficients of shape (strengths, columns), and intercepts.
Fit = tuple[np.ndarray, np.ndarray]


def simulate(n_rows, n_columns, correlation, density, family):
    rng = np.random.default_rng(0)
    if density < 1:
        X = sp.random(n_rows, n_columns, density, "csc", None, rng, rng.standard_normal)
    else:
        X = np.asfortranarray(rng.standard_normal((n_rows, n_columns)))
        for j in range(1, n_columns):
            X[:, j] = correlation * X[:, j - 1] + np.sqrt(1 - correlation**2) * X[:, j]
    signal = X[:, rng.choice(n_columns, 20, replace=False)] @ rng.standard_normal(20)
    link = 2 * signal / signal.std()
    if family == "binomial":
        return X, (rng.random(n_rows) < expit(link)).astype(float)
    return X, link + rng.standard_normal(n_rows)


def relative_gap(X, y, family, weights, coef, intercept) -> float:
    """At the best intercept for these coefficients, so that the dual point sums to zero."""
    link = X @ coef + intercept
    if family == "binomial":
        for _ in range(5):
            link += np.mean(y - expit(link)) / np.mean(expit(link) * expit(-link))
        residual, loss = y - expit(link), np.mean(np.logaddexp(0, link) - y * link)
    else:
        residual = y - link - np.mean(y - link)
        loss = np.mean(residual**2) / 2
    pulls = np.sort(np.abs(X.T @ residual))[::-1] / len(y)
    theta = residual / max(1, np.max(np.cumsum(pulls) / np.cumsum(weights)))
    if family == "binomial":
        dual = -np.mean(xlogy(y - theta, y - theta) + xlogy(1 - y + theta, 1 - y + theta))
    else:
        dual = np.mean(theta * y - theta**2 / 2)
    return 1 - dual / (loss + np.sort(np.abs(coef))[::-1] @ weights)


def finish(run: Callable[[float], Fit], error: Callable[[Fit], float]) -> float:
    """The time to the accuracy; or, negated, that of the last run if all fell short."""

    def timed(tol: float) -> tuple[float, Fit]:
        start, fit = time.process_time(), run(tol)
        return time.process_time() - start, fit

    for tol in 10.0 ** -np.arange(3, 9):
        seconds, fit = timed(tol)
        if error(fit) <= ACCURACY:
            return min([seconds, *(timed(tol)[0] for _ in range(min(4, int(1 / seconds))))])
        if seconds > BUDGET_S and tol < ACCURACY:
            break
    return -seconds


def race(X, y, family, alphas) -> str:
    weights = norm.isf(FDR * np.arange(1, X.shape[1] + 1) / (2 * X.shape[1]))

    def ours(tol: float) -> Fit:
        path = px.fit_path(X, y, alphas=alphas, tol=tol, **settings(family))
        return path.coefs, path.intercepts

    def theirs(tol: float) -> Fit:
        loss = "logistic" if family == "binomial" else "quadratic"
        model = sortedl1.Slope(lam=weights, alpha=alphas[0], loss=loss, tol=tol)
        if len(alphas) == 1:
            return np.reshape(model.fit(X, y).coef_, (1, -1)), np.ravel(model.intercept_)
        whole = {"tol_dev_change": 0.0, "tol_dev_ratio": 1.0, "max_clusters": X.shape[1] + 1}
        path = model.path(X, y, alphas=alphas, **whole)
        return np.reshape(path.coefs, (X.shape[1], -1)).T, np.ravel(path.intercepts)

    def error(fit: Fit) -> float:
        each = zip(alphas, *fit, strict=True)
        return max(relative_gap(X, y, family, alpha * weights, *point) for alpha, *point in each)

    own, other = finish(ours, error), finish(theirs, error)
    if own < 0:
        raise RuntimeError("proximal did not reach the accuracy that it certified")
    bound = ">" if other < 0 else ""
    return f"{own:.2g} s | {bound}{abs(other):.2g} s | {bound}{abs(other) / own:.1f}×"


def settings(family: str) -> dict:
    return {"penalty": px.Slope(fdr=FDR), "family": family, "standardize": False, "n_threads": 1}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("| Problem | Shape | Task | proximal | sortedl1 | Ratio |\n|---|---|---|---|---|---|")
    for name in sys.argv[1:] or PROBLEMS:
        *shape, family, ratio = PROBLEMS[name]
        X, y = simulate(*shape, family)
        grid = px.fit_path(
            X, y, n_alphas=N_ALPHAS, alpha_min_ratio=ratio, **settings(family)
        ).alphas
        for task, alphas in [("path", grid), ("one fit", grid[-1:])]:
            size = f"{X.shape[0]:,} × {X.shape[1]:,}"
            print(f"| {name} | {size} | {task} | {race(X, y, family, alphas)} |", flush=True)
