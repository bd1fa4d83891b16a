"""SLOPE paths and single fits on simulated data, against sortedl1.

Each runs on one thread. A solver must reach a duality gap of 1e-4 of the objective at every alpha,
as NumPy computes it.
"""

# Needs: numpy-1

from __future__ import annotations

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import scipy.sparse as sp
from scipy.special import expit, xlogy
from scipy.stats import norm

import proximal_rs as px
from common import ladder, options, report, solvers, timing, versions
from common.problem import Fit, Matrix

ACCURACY, BUDGET_SECONDS, FDR, N_ALPHAS = 1e-4, 4, 0.1, 50
#: Rows, columns, the correlation of neighbours, the fraction of entries that are stored, the
#: family, and the last alpha of the path over the first. The single fit is at the last alpha.
PROBLEMS = {
    "wide": (200, 10_000, 0.0, 1.0, "gaussian", 0.05),
    "tall": (10_000, 200, 0.5, 1.0, "gaussian", 0.001),
    "correlated": (200, 2_000, 0.9, 1.0, "gaussian", 0.02),
    "sparse": (2_000, 10_000, 0.0, 0.005, "gaussian", 0.1),
    "logistic-wide": (200, 5_000, 0.5, 1.0, "binomial", 0.05),
    "logistic-tall": (5_000, 200, 0.5, 1.0, "binomial", 0.01),
}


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
    correlations = np.sort(np.abs(X.T @ residual))[::-1] / len(y)
    theta = residual / max(1, np.max(np.cumsum(correlations) / np.cumsum(weights)))
    if family == "binomial":
        dual = -np.mean(xlogy(y - theta, y - theta) + xlogy(1 - y + theta, 1 - y + theta))
    else:
        dual = np.mean(theta * y - theta**2 / 2)
    return 1 - dual / (loss + np.sort(np.abs(coef))[::-1] @ weights)


def pose(name: str) -> tuple[Matrix, np.ndarray, str, dict[str, np.ndarray]]:
    """X, y, the family, and the alphas of each task."""
    *shape, family, ratio = PROBLEMS[name]
    X, y = simulate(*shape, family)
    grid = {"n_alphas": N_ALPHAS, "alpha_min_ratio": ratio}
    alphas = solvers.own_path(X, y, family=family, penalty=px.Slope(fdr=FDR), **grid).alphas
    return X, y, family, {"path": alphas, "one fit": alphas[-1:]}


def own_solver(X, y, family, alphas) -> Callable[[float], Fit]:
    return solvers.own_solver(X, y, family=family, penalty=px.Slope(fdr=FDR), alphas=alphas)


def by_sortedl1(X, y, family, alphas, weights, tol) -> Fit:
    import sortedl1

    loss = "logistic" if family == "binomial" else "quadratic"
    model = sortedl1.Slope(lam=weights, alpha=alphas[0], loss=loss, tol=tol)
    if len(alphas) == 1:
        return np.reshape(model.fit(X, y).coef_, (1, -1)), np.ravel(model.intercept_)
    no_early_stop = {"tol_dev_change": 0.0, "tol_dev_ratio": 1.0, "max_clusters": X.shape[1] + 1}
    path = model.path(X, y, alphas=alphas, **no_early_stop)
    return np.reshape(path.coefs, (X.shape[1], -1)).T, np.ravel(path.intercepts)


def race(X, y, family, alphas) -> list[str]:
    weights = norm.isf(FDR * np.arange(1, X.shape[1] + 1) / (2 * X.shape[1]))

    def error(fit: Fit) -> float:
        points = zip(alphas, *fit, strict=True)
        return max(relative_gap(X, y, family, alpha * weights, *point) for alpha, *point in points)

    def time(solve: Callable[[float], Fit]) -> ladder.Run:
        # However slow, a solver is tried at one tolerance that is tighter than the accuracy.
        settings = ladder.tolerances(1e-3, 1e-8)
        return ladder.time_to(ACCURACY, solve, settings, error, BUDGET_SECONDS, min_settings=3)

    ours = time(own_solver(X, y, family, alphas))
    peer = time(partial(by_sortedl1, X, y, family, alphas, weights))
    return report.comparison(ours, "sortedl1", peer)


def own_calls(name: str) -> versions.Calls:
    X, y, family, tasks = pose(name)
    return {task: partial(own_solver(X, y, family, tasks[task]), ACCURACY) for task in tasks}


def main() -> None:
    args = options.parser(PROBLEMS, has_against=True).parse_args()
    if args.against:
        versions.compare(own_calls, args.problems, args.against)
        return
    warnings.simplefilter("ignore")
    timing.preload("sortedl1")
    report.header("Problem", "Shape", "Task", "proximal", "Peer", "Ratio")
    for name in args.problems:
        X, y, family, tasks = pose(name)
        for task, alphas in tasks.items():
            report.row(name, report.shape(X), task, *race(X, y, family, alphas))


if __name__ == "__main__":
    main()
