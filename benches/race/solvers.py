"""One adapter per solver, each set up to solve the problem as `problems` states it.

An adapter takes (problem, tolerance, threads) and returns (coefs, intercepts),
one row per lambda. Everything it does is timed, copies and set-up included.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from problems import Problem

Fit = tuple[np.ndarray | sp.spmatrix, np.ndarray]


@dataclass(frozen=True)
class Solver:
    run: Callable[[Problem, float, int], Fit]
    default: float
    loosest: float
    takes: Callable[[Problem], bool] = lambda _: True


def proximal(p: Problem, tol: float, threads: int) -> Fit:
    import proximal_rs

    path = proximal_rs.fit_path(
        p.X, p.y, p.labels, p.family, p.lambdas, standardize=False, tol=tol, n_threads=threads
    )
    return path.sparse_coefs, path.intercepts


def adelie(p: Problem, tol: float, threads: int) -> Fit:
    import adelie as ad

    wrap = ad.matrix.sparse if sp.issparse(p.X) else ad.matrix.dense
    state = ad.grpnet(
        wrap(p.X, method="naive", n_threads=threads), getattr(ad.glm, p.family)(p.y),
        groups=p.starts, lmda_path=p.lambdas, tol=tol, irls_tol=max(tol, 1e-12),
        early_exit=False, adev_tol=1, max_iters=10**7, n_threads=threads, progress_bar=False,
    )  # fmt: skip
    return state.betas, state.intercepts


def adelie_gram(p: Problem, tol: float, threads: int) -> Fit:
    """adelie's covariance method, which a user has to choose and feed by hand."""
    import adelie as ad

    n, means = len(p.y), p.X.mean(axis=0)
    gram = np.asfortranarray(p.X.T @ p.X / n - np.outer(means, means))
    state = ad.gaussian_cov(
        gram, p.X.T @ (p.y - p.y.mean()) / n, groups=p.starts, lmda_path=p.lambdas, tol=tol,
        early_exit=False, rdev_tol=0, max_iters=10**7, n_threads=threads, progress_bar=False,
    )  # fmt: skip
    return state.betas, p.y.mean() - state.betas @ means


def skglm(p: Problem, tol: float, threads: int) -> Fit:
    from skglm import GeneralizedLinearEstimator, datafits, penalties, solvers

    bounds = np.r_[p.starts, p.X.shape[1]].astype(np.int32)
    columns = np.arange(p.X.shape[1], dtype=np.int32)
    gaussian = p.family == "gaussian"
    options = {"tol": tol, "fit_intercept": True, "warm_start": True, "max_iter": 1000}
    penalty = penalties.WeightedGroupL2(1.0, np.sqrt(p.sizes), bounds, columns)
    model = GeneralizedLinearEstimator(
        (datafits.QuadraticGroup if gaussian else datafits.LogisticGroup)(bounds, columns),
        penalty,
        (solvers.GroupBCD if gaussian else solvers.GroupProxNewton)(**options),
    )
    coefs, intercepts = [], []
    for penalty.alpha in p.lambdas:
        model.fit(p.X, p.y)
        coefs.append(np.ravel(model.coef_).copy())
        intercepts.append(np.ravel(model.intercept_)[0])
    return np.array(coefs), np.array(intercepts)


def celer(p: Problem, tol: float, threads: int) -> Fit:
    from celer import celer_path

    # The dense problems arrive centred, so the intercept is the mean of y.
    groups = [list(range(s, s + k)) for s, k in zip(p.starts, p.sizes, strict=True)]
    blocks = {"pb": "grouplasso", "groups": groups, "weights": np.sqrt(p.sizes)}
    _, coefs, _ = celer_path(
        p.X, p.y - p.y.mean(), alphas=p.lambdas, tol=tol, prune=1, max_iter=100,
        **({"pb": "lasso"} if p.sizes.max() == 1 else blocks),
    )  # fmt: skip
    return coefs.T, np.full(len(p.lambdas), p.y.mean())


def skein(p: Problem, tol: float, threads: int) -> Fit:
    import skein_glm

    gaussian = p.family == "gaussian"
    path = (
        skein_glm.GroupLassoPathRegressor if gaussian else skein_glm.LogisticGroupLassoPathRegressor
    )
    model = path(p.labels, lambdas=p.lambdas, weights=np.sqrt(p.sizes), tol=tol, max_iter=100_000)
    model.fit(p.X, p.y)
    return model.coefs_, model.intercepts_


def sklearn(p: Problem, tol: float, threads: int) -> Fit:
    from sklearn.linear_model import lasso_path

    _, coefs, _ = lasso_path(p.X, p.y - p.y.mean(), alphas=p.lambdas, tol=tol, max_iter=100_000)
    return coefs.T, np.full(len(p.lambdas), p.y.mean())


def dense_gaussian(p: Problem) -> bool:
    return p.family == "gaussian" and not sp.issparse(p.X)


SOLVERS: dict[str, Solver] = {
    "proximal": Solver(proximal, default=1e-4, loosest=1e-1),
    "adelie": Solver(adelie, default=1e-7, loosest=1e-5),
    "adelie-gram": Solver(
        adelie_gram, 1e-7, 1e-5, lambda p: dense_gaussian(p) and p.X.shape[1] <= 2 * len(p.y)
    ),
    "skglm": Solver(skglm, 1e-4, 1e-3),
    "celer": Solver(celer, 1e-4, 1e-3, dense_gaussian),
    "skein": Solver(skein, 1e-6, 1e-3),
    "sklearn": Solver(sklearn, 1e-4, 1e-3, lambda p: dense_gaussian(p) and p.sizes.max() == 1),
}
