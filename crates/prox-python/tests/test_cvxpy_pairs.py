"""Every convex penalty with every loss, against CVXPY."""

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp

import proximal_rs as px
from data import LABELS, draw, responses, survival
from test_cvxpy import mean_loss

LISTS = [np.flatnonzero(k == LABELS) for k in range(4)]
OVERLAPPING = [[0, 1, 2], [2, 3, 4], [4, 5, 0], [6, 7]]
ENTRY_WEIGHTS = np.linspace(0, 2, 9)


def norms(coef, power=1):
    return sum(np.sqrt(len(rows)) * cp.norm(coef[rows], "fro") ** power for rows in LISTS)


def sparse_norms(coef):
    return 0.3 * cp.sum(ENTRY_WEIGHTS @ cp.abs(coef)) + 0.7 * norms(coef)


PENALTIES = {
    "group": (None, norms),
    "sparse": (px.SparseGroupLasso(0.3, ENTRY_WEIGHTS), sparse_norms),
    "net": (px.GroupElasticNet(0.3), lambda coef: 0.3 * norms(coef) + 0.35 * norms(coef, 2)),
}


def cox_loss(y, link, weights):
    """Efron's partial likelihood, less that of a perfect fit."""
    (time, event, stratum), total = y.T, 0
    for t, s in {(t, s) for t, e, s in y if e}:
        at_risk = np.flatnonzero((time >= t) & (stratum == s))
        ends = (time[at_risk] == t) & (event[at_risk] == 1)
        own = weights[at_risk] * ends
        total -= own @ link[at_risk]
        for share in 1 - np.arange(ends.sum()) / ends.sum():
            logs = np.log(weights[at_risk] * np.where(ends, share, 1) / (share * own.sum()))
            total += own.sum() / ends.sum() * cp.log_sum_exp(link[at_risk] + logs)
    return total / weights.sum()


def problem(loss):
    """X, y, the family, the number of responses, and the loss of an n × K link."""
    if loss == "cox":
        X, y = survival(n=40)
        return X, y, loss, 1, lambda link, w: cox_loss(y, link[:, 0], w)
    if loss == "huber":
        X, y = draw()
        return (
            X,
            3 * y,
            loss,
            1,
            lambda link, w: w @ cp.huber(3 * y - link[:, 0], 1.345) / 2 / w.sum(),
        )
    if loss == "multitask":
        X, Y = responses()
        return X, Y, "gaussian", 3, lambda link, w: cp.sum(w @ cp.square(Y - link)) / 2 / w.sum()
    if loss == "multinomial":
        X, Y = responses()
        y = Y.argmax(axis=1)
        return (
            X,
            y,
            loss,
            3,
            lambda link, w: w @ (cp.log_sum_exp(link, axis=1) - link[np.arange(80), y]) / w.sum(),
        )
    X, y = draw(loss)
    return X, y, loss, 1, lambda link, w: mean_loss(loss, y, link[:, 0], w)


LOSSES = ["gaussian", "binomial", "poisson", "huber", "multitask", "multinomial", "cox"]


def compare(loss, groups, settings, penalty_of):
    X, y, family, count, loss_of = problem(loss)
    weights, alpha = np.random.default_rng(3).uniform(0.5, 2, len(X)), 0.03
    coef, intercept = cp.Variable((9, count)), cp.Variable((1, count))
    link = X @ coef + np.ones((len(X), 1)) @ intercept
    penalty, constraints = penalty_of(coef)
    objective = cp.Minimize(loss_of(link, weights) + alpha * penalty)
    minimum = cp.Problem(objective, constraints).solve(solver="CLARABEL")
    settings = {"standardize": False, "huber_delta": 1.345, "ungrouped": "unpenalized", **settings}
    for store in np.asarray, sp.csc_array:
        path = px.fit_path(
            store(X), y, groups, family, [0.1, alpha], sample_weight=weights, tol=1e-9, **settings
        )
        assert path.objectives[1] == pytest.approx(minimum, abs=1e-6)
        assert path.gaps[1] <= 1e-9 * path.objectives[1]
        held = [
            coef == path.coefs[1].reshape(count, 9).T,
            intercept == np.reshape(path.intercepts[1], (1, count)),
        ]
        attained = cp.Problem(objective, constraints + held).solve(solver="CLARABEL")
        assert attained == pytest.approx(minimum, abs=1e-6)


@pytest.mark.filterwarnings("ignore::UserWarning:cvxpy")
@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.parametrize("name", PENALTIES)
@pytest.mark.parametrize("loss", LOSSES)
def test_a_block_penalty(loss, name, positive):
    penalty, formula = PENALTIES[name]
    settings = {"penalty": penalty, "positive": positive}
    compare(loss, LABELS, settings, lambda coef: (formula(coef), [coef >= 0] * positive))


@pytest.mark.filterwarnings("ignore::UserWarning:cvxpy")
@pytest.mark.parametrize("loss", LOSSES)
def test_overlapping_groups(loss):
    def latent(coef):
        parts = [cp.Variable((len(rows), coef.shape[1])) for rows in OVERLAPPING]
        total = sum(
            np.eye(9)[:8, rows] @ part for rows, part in zip(OVERLAPPING, parts, strict=True)
        )
        return sum(np.sqrt(part.shape[0]) * cp.norm(part, "fro") for part in parts), [
            coef[:8] == total
        ]

    compare(loss, OVERLAPPING, {"penalty": px.LatentGroupLasso()}, latent)
