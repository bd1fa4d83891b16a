"""The generalized lasso on rough problems, against CVXPY. `GENERALIZED=0:1000` runs other seeds."""

import os

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp

import proximal_rs as px

SEEDS = range(*map(int, os.environ.get("GENERALIZED", "0:40").split(":")))


def draw_matrix(rng, p):
    kind = rng.choice(["line", "trend", "graph", "sparse_fused", "dense", "low_rank"])
    if kind in ("line", "trend"):
        return np.diff(np.eye(p), 1 if kind == "line" else rng.integers(2, 5), axis=0)
    if kind == "graph":
        ends = rng.integers(0, p, (2, 2 * p))
        return sp.csr_array(np.eye(p)[ends[0]] - np.eye(p)[ends[1]])
    if kind == "sparse_fused":
        return np.vstack([np.diff(np.eye(p), axis=0), 0.5 * np.eye(p)])
    rank = p if kind == "dense" else p // 2
    return rng.normal(size=(rng.integers(2, 2 * p), rank)) @ rng.normal(size=(rank, p))


def draw(seed):
    rng = np.random.default_rng(seed)
    p, shape = int(rng.choice([6, 20, 90])), rng.choice(["signal", "tall", "wide", "raw"])
    n = {"signal": p, "wide": max(p // 3, 5)}.get(shape, 5 * p)
    X = np.eye(p) if shape == "signal" else rng.normal(size=(n, p)) + rng.normal(size=(n, 1))
    eta = X @ np.repeat(rng.normal(size=p), 5)[:p]
    eta = eta / max(eta.std(), 1)
    if shape == "raw":
        X = X * 10.0 ** rng.integers(-2, 3, p) + 100 * rng.random(p)
    family = rng.choice(["gaussian", "binomial", "poisson"]) if n > p else "gaussian"
    y = {
        "gaussian": eta + rng.normal(size=n) + 50,
        "binomial": 1.0 * (rng.random(n) < 1 / (1 + np.exp(-eta / 2))),
        "poisson": 1.0 * rng.poisson(np.exp(eta / 2)),
    }[family]
    return X, y, draw_matrix(rng, p), str(family), rng.integers(1, 3, n) * 1.0


def objective(X, y, D, family, weights, alpha, coef, level):
    eta = X @ coef + level
    losses = {
        "gaussian": lambda: cp.square(y - eta) / 2,
        "binomial": lambda: cp.logistic(eta) - cp.multiply(y, eta),
        "poisson": lambda: cp.exp(eta) - cp.multiply(y, eta) + y * np.log(y + (y == 0)) - y,
    }
    return weights @ losses[family]() / weights.sum() + alpha * cp.norm1(D @ coef)


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize("seed", SEEDS)
def test_no_point_of_cvxpy_is_below_the_certified_bound(seed):
    X, y, D, family, weights = draw(seed)
    options = {"penalty": px.GeneralizedLasso(D), "family": family, "tol": 1e-7}
    path = px.fit_path(X, y, sample_weight=weights, n_alphas=12, **options)
    centred = X - X.mean(axis=0)
    for model in path[1], path[6], path[11]:
        coef, level = cp.Variable(X.shape[1]), cp.Variable()
        total = objective(centred, y, D, family, weights, model.alpha, coef, level)
        coef.value, level.value = model.coef, model.intercept + X.mean(axis=0) @ model.coef
        own, slack = total.value, 1e-13 * (y.var() + model.alpha * (abs(D) @ abs(model.coef)).sum())
        assert own == pytest.approx(model.objective, rel=1e-9, abs=slack)
        cp.Problem(cp.Minimize(total)).solve("CLARABEL", accept_unknown=True)
        assert own <= total.value * (1 + 1e-7) + slack
        alone = px.GroupLasso(alpha=model.alpha, **options).fit(X, y, sample_weight=weights)
        assert alone.model_.objective == pytest.approx(own, rel=2e-7, abs=slack)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_only_separation_along_the_null_space_leaves_no_minimiser(order):
    X = np.random.default_rng(order).normal(size=(100, 6))
    # Differences of a higher order than the polynomial's degree are zero, and the others are not.
    polynomial = np.linspace(-1, 1, 6) ** (order - 1)
    y = 1.0 * (X @ polynomial > 0)

    def fit(order):
        penalty = px.GeneralizedLasso(np.diff(np.eye(6), order, axis=0))
        return px.fit_path(X, y, family="binomial", penalty=penalty, alphas=[0.01])

    with pytest.raises(ValueError, match="no minimiser"):
        fit(order)
    assert fit(order - 1).converged.all()
