"""Fits against CVXPY."""

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp
from scipy.special import xlogy

from data import FAMILIES, LABELS, draw
from proximal_rs import GroupLasso, fit_path


def mean_loss(family, y, link, weights):
    if family == "gaussian":
        terms = cp.square(y - link) / 2
    elif family == "binomial":
        terms = cp.logistic(link) - cp.multiply(y, link)
    else:
        terms = cp.exp(link) - cp.multiply(y, link) + xlogy(y, y) - y
    return weights @ terms / weights.sum()


def group_norm(standardize, block, weights, coef):
    share = weights / weights.sum()
    spread = np.sqrt(share)[:, None] * (block - share @ block)
    scales = np.linalg.norm(spread, axis=0)
    metric = {
        False: np.eye(len(scales)),
        True: np.diag(scales),
        "groups": np.eye(len(scales)) * np.sqrt(np.mean(scales**2)),
        "orthonormal": spread,
    }
    return np.sqrt(len(scales)) * cp.norm(metric[standardize] @ coef)


@pytest.mark.parametrize("standardize", [False, True, "groups", "orthonormal"])
@pytest.mark.parametrize("family", FAMILIES)
def test_weighted_fits_with_offsets(family, standardize):
    X, y = draw(family)
    rng = np.random.default_rng(1)
    X = X * rng.uniform(0.3, 3, 9) + 1
    weights, offset = rng.uniform(0, 2, len(y)), rng.normal(0, 0.3, len(y))
    coef, intercept, alpha = cp.Variable(9), cp.Variable(), 0.03
    penalty = sum(
        group_norm(standardize, X[:, k == LABELS], weights, coef[k == LABELS]) for k in range(4)
    )
    objective = mean_loss(family, y, offset + intercept + X @ coef, weights) + alpha * penalty
    minimum = cp.Problem(cp.Minimize(objective)).solve(solver="CLARABEL")

    rows = {"sample_weight": weights, "offset": offset}
    fit = GroupLasso(LABELS, alpha, family, standardize=standardize, tol=1e-12).fit(X, y, **rows)
    np.testing.assert_allclose(fit.coef_, coef.value, atol=2e-4)
    coef.value, intercept.value = fit.coef_, fit.intercept_
    assert objective.value == pytest.approx(minimum, abs=1e-7)
    assert objective.value == pytest.approx(fit.model_.objective, rel=1e-12)

    rough = fit_path(sp.csr_array(X), y, LABELS, family, [alpha], standardize=standardize, **rows)
    assert rough.objectives[0] - rough.gaps[0] <= objective.value <= rough.objectives[0] + 1e-12
