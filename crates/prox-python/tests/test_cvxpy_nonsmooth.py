"""The non-smooth losses under penalties of groups, against CVXPY."""

import cvxpy as cp
import numpy as np
import pytest
from sklearn.linear_model import QuantileRegressor

from data import draw
from proximal_rs import GroupElasticNet, Quantile, SparseGroupLasso, fit_path

#: Each with its value on a group of three.
PENALTIES = [
    ({}, lambda b: 3**0.5 * cp.norm(b)),
    ({"positive": True}, lambda b: 3**0.5 * cp.norm(b)),
    ({"penalty": SparseGroupLasso(0.5)}, lambda b: (cp.norm1(b) + 3**0.5 * cp.norm(b)) / 2),
    (
        {"penalty": GroupElasticNet(0.5)},
        lambda b: 3**0.5 * (cp.norm(b) + cp.sum_squares(b) / 2) / 2,
    ),
]


@pytest.mark.parametrize("family", ["sqrt", Quantile(0.3)])
@pytest.mark.parametrize(("settings", "penalty"), PENALTIES)
@pytest.mark.parametrize(("n", "p"), [(80, 9), (15, 30)])
def test_the_gap_brackets_the_minimum(family, settings, penalty, n, p):
    X, y = draw(n=n, p=p)
    for model in fit_path(X, y, 3, family, [0.1, 0.005], standardize=False, tol=1e-6, **settings):
        coef = cp.Variable(p, nonneg="positive" in settings)
        r = y - X @ coef - cp.Variable()
        loss = (
            cp.norm(r) / np.sqrt(n)
            if family == "sqrt"
            else cp.sum(cp.maximum(0.3 * r, -0.7 * r)) / n
        )
        total = loss + model.alpha * sum(penalty(coef[j : j + 3]) for j in range(0, p, 3))
        least = cp.Problem(cp.Minimize(total)).solve(solver="CLARABEL")
        assert -5e-8 <= model.objective - least <= model.gap + 5e-8


@pytest.mark.parametrize("q", [0.1, 0.5])
@pytest.mark.parametrize(("n", "p"), [(300, 40), (60, 150)])
def test_a_quantile_path_has_the_zeros_of_the_simplex_method_in_few_steps(q, n, p):
    X, y = draw(n=n, p=p)
    weights = np.random.default_rng(1).uniform(0, 2, n) * (np.arange(n) % 7 > 0)
    path = fit_path(X, y, family=Quantile(q), sample_weight=weights, standardize=False, tol=1e-7)
    assert np.median([model.n_iter for model in path]) < 15
    for index in [10, 40, 70]:
        simplex = QuantileRegressor(quantile=q, alpha=path.alphas[index], solver="highs-ds")
        expected = simplex.fit(X, y, weights / weights.mean()).coef_
        assert np.array_equal(path.coefs[index] != 0, expected != 0)
        assert np.allclose(path.coefs[index], expected, rtol=0, atol=2e-3)
