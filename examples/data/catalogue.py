"""Writes catalogue.json: minima from CVXPY for the penalties that only Rust offers."""

import json
from pathlib import Path

import cvxpy as cp
import numpy as np

rows, columns = np.ogrid[1:21, 1:7]
X, y = (
    np.sin(rows * columns) + 0.5 * np.cos(rows),
    3 * np.sin(0.9 * rows[:, 0]) + np.sin(2 * rows[:, 0]),
)
beta, pairs = cp.Variable(6), [slice(0, 2), slice(2, 4), slice(4, 6)]
groups, box = sum(np.sqrt(2) * cp.norm(beta[pair]) for pair in pairs), [beta >= -0.1, beta <= 0.5]
PROBLEMS = {
    "elastic_net": (2 * (0.3 * cp.norm1(beta) + 0.35 * cp.sum_squares(beta)), []),
    "bounded_lasso": (2 * cp.norm1(beta), box),
    "bounded_groups": (2 * groups, box),
    "non_negative": (2 * groups, [beta >= 0]),
    "sparse_groups": (0.6 * cp.norm1(beta) + 1.4 * groups, []),
    "norm_l2": (2 * cp.norm(beta), []),
    "slope": (2 * cp.dotsort(cp.abs(beta), np.array([3, 2, 2, 1, 0.5, 0])), []),
    "total_variation": (2 * cp.tv(beta), []),
    "fused_lasso": (0.6 * cp.norm1(beta) + 1.4 * cp.tv(beta), []),
    "nuclear_norm": (2 * cp.normNuc(cp.reshape(beta, (2, 3), order="F")), []),
    "bounds": (0, box),
    "ball_l1": (0, [cp.norm1(beta) <= 0.8]),
    "ball_l2": (0, [cp.norm(beta) <= 0.8]),
    "simplex": (0, [beta >= 0, cp.sum(beta) == 0.8]),
    "scaled": (6 * cp.norm(beta), []),
    "separable_sum": (2 * cp.norm(beta[:2]), [cp.norm1(beta[2:]) <= 0.2]),
}
loss, tight = cp.sum_squares(y - X @ beta) / 2, {"tol_gap_abs": 1e-9, "tol_gap_rel": 1e-9}
minima = {
    name: cp.Problem(cp.Minimize(loss + g), held).solve("CLARABEL", **tight)
    for name, (g, held) in PROBLEMS.items()
}
Path(__file__).with_suffix(".json").write_text(json.dumps(minima, indent=1) + "\n")
