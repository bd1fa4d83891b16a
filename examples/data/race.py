"""Writes race.json: CVXPY's solutions of two group lassos without an intercept, for prox-bench."""

import json
from pathlib import Path

import cvxpy as cp
import numpy as np

here = Path(__file__).parent


def solve(loss, x, groups, strength):
    beta = cp.Variable(x.shape[1])
    penalty = sum(np.sqrt(len(group)) * cp.norm(beta[group]) for group in groups)
    problem = cp.Problem(cp.Minimize(loss(x @ beta) + strength * penalty))
    problem.solve(cp.SCS, eps=1e-12)
    assert problem.status == cp.OPTIMAL
    return {"lambda": strength, "minimum": problem.value, "coef": beta.value.tolist()}


table = np.loadtxt(here / "group_lasso.csv", delimiter=",", skiprows=1)
y, x, groups = table[:, 0], table[:, 1:], np.split(np.arange(30), [3, 8, 10, 20, 24])
gaussian = solve(lambda eta: cp.sum_squares(y - eta) / 2, x, groups, 30.0)
logistic = solve(lambda eta: cp.sum(cp.logistic(eta)) - (y > 0) @ eta, x, groups, 4.0)
(here / "race.json").write_text(json.dumps({"gaussian": gaussian, "logistic": logistic}) + "\n")
