"""One adapter for each solver, set up to solve a `Problem` as it is stated.

Everything that an adapter does is timed, copies and set-up included. A peer is imported only when
it runs. To add one, write its adapter, list it in `SOLVERS`, and add its package to peers.txt.
"""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.model_selection import PredefinedSplit

import proximal_rs
from common import timing
from common.problem import Fit, Matrix, Problem, own_name


@dataclass(frozen=True)
class Solver:
    #: Takes the problem, a tolerance and a number of threads.
    run: Callable[[Problem, float, int], Fit]
    #: The solver's default tolerance, and the one at which its ladder starts.
    default: float
    loosest: float
    takes: Callable[[Problem], bool] = lambda _: True
    #: Fits ten folds and the whole data on the problem's grid, at the default tolerance.
    cross_validate: Callable[[Problem, int], None] | None = None


def own_path(
    X: Matrix, y: Any, tol: float = 1e-4, threads: int = 1, **settings: Any
) -> proximal_rs.Path:
    """No solver scales the columns, since not every peer can."""
    return proximal_rs.fit_path(X, y, standardize=False, tol=tol, n_threads=threads, **settings)


def own_solver(X: Matrix, y: Any, **settings: Any) -> Callable[[float], Fit]:
    """proximal as a function of its tolerance, for a model that is no plain group lasso."""

    def solve(tol: float) -> Fit:
        path = own_path(X, y, tol, **settings)
        return path.coefs, path.intercepts

    return solve


def proximal(p: Problem, tol: float, threads: int) -> Fit:
    family = own_name(p.family)
    path = own_path(p.X, p.y, tol, threads, groups=p.labels, family=family, alphas=p.lambdas)
    return path.sparse_coefs, path.intercepts


def proximal_cv(p: Problem, threads: int) -> None:
    options = {"groups": p.labels, "alphas": p.lambdas, "cv": PredefinedSplit(p.folds)}
    options |= {"standardize": False, "n_threads": threads}
    if p.family in ("binomial", "multinomial"):
        proximal_rs.GroupLassoClassifierCV(**options).fit(p.X, p.y)
    else:
        proximal_rs.GroupLassoCV(family=p.family, **options).fit(p.X, p.y)


def adelie_arguments(p: Problem, threads: int) -> tuple[Any, Any, dict[str, Any]]:
    import adelie as ad

    wrap, count = ad.matrix.sparse if sp.issparse(p.X) else ad.matrix.dense, p.n_responses
    if p.family == "cox":
        glm = ad.glm.cox(np.zeros(len(p.y)), p.y[:, 0].copy(), p.y[:, 1].copy())
    elif p.family == "multinomial":
        glm = ad.glm.multinomial(np.eye(count)[p.y.astype(int)])
    else:
        glm = getattr(ad.glm, p.family)(p.y)
    options = {"groups": p.starts, "penalty": np.sqrt(p.sizes), "intercept": p.family != "cox"}
    # Its loss is a mean over the responses too.
    options |= {"lmda_path": p.lambdas / count, "early_exit": False, "adev_tol": 1}
    options |= {"max_iters": 10**7, "n_threads": threads, "progress_bar": False}
    return wrap(p.X, method="naive", n_threads=threads), glm, options


def adelie(p: Problem, tol: float, threads: int) -> Fit:
    import adelie as ad

    X, glm, options = adelie_arguments(p, threads)
    state = ad.grpnet(X, glm, tol=tol, irls_tol=max(tol, 1e-12), **options)
    if p.n_responses == 1:
        return state.betas, state.intercepts
    coefs = state.betas.toarray().reshape(-1, p.X.shape[1], p.n_responses)
    return coefs.swapaxes(1, 2), state.intercepts


def adelie_cv(p: Problem, threads: int) -> None:
    """Its own cross-validation takes no grid, so only its fits are timed, with no scoring."""
    import adelie as ad

    X, glm, options = adelie_arguments(p, threads)
    for fold in range(-1, 10):
        kept = 1.0 * (p.folds != fold)
        ad.grpnet(X, glm.reweight(kept / kept.sum()), **options)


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


def rscript() -> str:
    return os.environ.get("RSCRIPT", "Rscript")


def call_glmnet(p: Problem, threshold: float | str) -> np.ndarray:
    """R times its own call, so neither its start nor the files count."""
    start, X = timing.now(), p.X
    arrays = {"y": p.y, "alphas": p.lambdas, "folds": p.folds + 1}
    if sp.issparse(X):
        arrays |= {"data": X.data, "indices": X.indices, "indptr": X.indptr}
    with tempfile.TemporaryDirectory() as folder:
        for name, array in (arrays if sp.issparse(X) else arrays | {"X": X}).items():
            np.ravel(array, "F").astype(float).tofile(Path(folder, name))
        script = Path(__file__).with_name("glmnet.R")
        command = [rscript(), script, p.family, *X.shape, threshold]
        seconds = float(subprocess.check_output(list(map(str, command)), cwd=folder))
        fit = np.fromfile(Path(folder, "fit"))
    timing.count_only(seconds, since=start)
    return fit


def glmnet(p: Problem, tol: float, threads: int) -> Fit:
    fit = call_glmnet(p, tol).reshape(p.n_responses, -1, p.X.shape[1] + 1).swapaxes(0, 1)
    return fit[..., 1:], fit[..., 0]


def glmnet_cv(p: Problem, threads: int) -> None:
    call_glmnet(p, "cv")


def skglm(p: Problem, tol: float, threads: int) -> Fit:
    from skglm import datafits, penalties, solvers

    groups, gaussian = skglm_groups(p), p.family == "gaussian"
    datafit = (datafits.QuadraticGroup if gaussian else datafits.LogisticGroup)(*groups)
    penalty = penalties.WeightedGroupL2(1.0, np.sqrt(p.sizes), *groups)
    solver = solvers.GroupBCD if gaussian else solvers.GroupProxNewton
    return skglm_path(p, datafit, penalty, solver, tol=tol, fit_intercept=True)


def skglm_groups(p: Problem) -> tuple[np.ndarray, np.ndarray]:
    n_columns = p.X.shape[1]
    return np.r_[p.starts, n_columns].astype(np.int32), np.arange(n_columns, dtype=np.int32)


def skglm_path(p: Problem, datafit: Any, penalty: Any, solver: type, **options: Any) -> Fit:
    from skglm import GeneralizedLinearEstimator

    options |= {"warm_start": True, "max_iter": 1000}
    model = GeneralizedLinearEstimator(datafit, penalty, solver(**options))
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
        **({"pb": "lasso"} if p.is_lasso else blocks),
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


def is_gaussian_or_binomial(p: Problem) -> bool:
    return p.family in ("gaussian", "binomial")


def is_dense_gaussian(p: Problem) -> bool:
    return p.family == "gaussian" and not sp.issparse(p.X)


SOLVERS: dict[str, Solver] = {
    "proximal": Solver(proximal, default=1e-4, loosest=1e-1, cross_validate=proximal_cv),
    "glmnet": Solver(glmnet, 1e-7, 1e-5, lambda p: p.is_lasso, glmnet_cv),
    "adelie": Solver(adelie, default=1e-7, loosest=1e-5, cross_validate=adelie_cv),
    "adelie-gram": Solver(
        adelie_gram, 1e-7, 1e-5, lambda p: is_dense_gaussian(p) and p.X.shape[1] <= 2 * len(p.y)
    ),
    "skglm": Solver(skglm, 1e-4, 1e-3, is_gaussian_or_binomial),
    "celer": Solver(celer, 1e-4, 1e-3, is_dense_gaussian),
    "skein": Solver(skein, 1e-6, 1e-3, is_gaussian_or_binomial),
    "sklearn": Solver(sklearn, 1e-4, 1e-3, lambda p: is_dense_gaussian(p) and p.is_lasso),
}
