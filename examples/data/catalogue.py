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
signs, other = np.array([1, -1, -1, 1, 1, -1]), cp.Variable(6)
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
    "norm_linf": (2 * cp.norm_inf(beta), []),
    "norm_l21": (2 * cp.sum(cp.norm(cp.reshape(beta, (3, 2), order="F"), axis=1)), []),
    "cubed_norm": (2 * cp.norm(beta) ** 3 / 3, []),
    "sum_largest": (2 * cp.sum_largest(beta, 2), []),
    "group_slope": (
        2 * cp.dotsort(cp.hstack([cp.norm(beta[it]) for it in pairs]), np.array([3, 2, 1])),
        [],
    ),
    "group_linf": (2 * sum(cp.norm_inf(beta[pair]) for pair in pairs), []),
    "exclusive": (sum(cp.norm1(beta[pair]) ** 2 for pair in pairs), []),
    "tree": (2 * (cp.norm(beta) + cp.norm(beta[:2]) + cp.norm(beta[3:]) + cp.abs(beta[4])), []),
    "berhu": (2 * cp.sum(cp.abs(beta) + cp.pos(cp.abs(beta) - 0.2) ** 2 / 0.4), []),
    "hinge": (2 * cp.sum(cp.pos(1 - cp.multiply(signs, beta))), []),
    "squared_hinge": (2 * cp.sum_squares(cp.pos(1 - cp.multiply(signs, beta))), []),
    "pinball": (2 * cp.sum(cp.maximum(0.3 * beta, -0.7 * beta)), []),
    "insensitive": (2 * cp.sum(cp.pos(cp.abs(beta) - 0.2)), []),
    "entropy": (-2 * cp.sum(cp.entr(beta)), []),
    "negative_log": (-2 * cp.sum(cp.log(beta)), []),
    "kullback_leibler": (2 * cp.sum(cp.kl_div(np.full(6, 0.5), beta)), []),
    "spectral_norm": (2 * cp.sigma_max(cp.reshape(beta, (2, 3), order="F")), []),
    "ball_linf": (0, [cp.norm_inf(beta) <= 0.3]),
    "half_space": (0, [signs @ beta <= -2]),
    "affine_set": (0, [cp.diff(beta, 2) == 0.1]),
    "second_order_cone": (0, [cp.norm(beta[1:]) <= beta[0]]),
    "rotated_cone": (0, [cp.quad_over_lin(beta[2:], beta[0]) <= 2 * beta[1]]),
    "isotonic": (0, [cp.diff(beta) >= 0]),
    "distance": (2 * cp.norm(beta - other), [cp.norm1(other) <= 0.2]),
    "envelope": (2 * cp.sum(cp.huber(beta, 0.2)) / 0.4, []),
    "conjugate": (cp.sum(cp.maximum(-0.1 * beta, 0.5 * beta)), []),
    "tilted_about_a_point": (2 * cp.norm(beta - signs) + signs @ beta + cp.sum_squares(beta), []),
}
loss, tight = cp.sum_squares(y - X @ beta) / 2, {"tol_gap_abs": 1e-9, "tol_gap_rel": 1e-9}
minima = {
    name: cp.Problem(cp.Minimize(loss + g), held).solve("CLARABEL", **tight)
    for name, (g, held) in PROBLEMS.items()
}
Path(__file__).with_suffix(".json").write_text(json.dumps(minima, indent=1) + "\n")
