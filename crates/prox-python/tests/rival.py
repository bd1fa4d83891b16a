"""A second solution under a non-smooth loss, where the gradient gives no dual point.

CVXPY only proposes the point. Plain NumPy measures it, so an inexact one cannot fail a true bound.
"""

import cvxpy as cp
import numpy as np

from plain import nonsmooth_loss
from proximal_rs import GroupElasticNet, Slope, SparseGroupLasso


def penalty_of(plain, parts, weights, unit):
    """The penalty at `unit` times the parts, over `alpha * unit`."""
    if isinstance(plain.penalty, Slope):
        return cp.dotsort(cp.abs(cp.hstack(parts)), plain.slope_weights())
    norms = weights @ cp.hstack([cp.norm(part) for part in parts])
    if isinstance(plain.penalty, SparseGroupLasso):
        return (norms + cp.norm1(cp.hstack(parts))) / 2
    if isinstance(plain.penalty, GroupElasticNet):
        return norms / 2 + unit / 4 * weights @ cp.hstack([cp.sum_squares(part) for part in parts])
    return norms


def rival_objective(plain, index):
    """The objective at a point that should be the minimiser for the alpha at `index`."""
    X, share, family = plain.X, plain.share, plain.family
    unit = np.abs(plain.target).max() or 1.0
    groups = [np.flatnonzero(members) for members in plain.members.T[plain.is_open]]
    parts = [cp.Variable(len(group), nonneg=plain.positive) for group in groups]
    free, intercept = cp.Variable(X.shape[1]), cp.Variable()
    beta = cp.multiply(plain.is_free, free)
    if groups:
        beta += np.eye(X.shape[1])[:, np.concatenate(groups)] @ cp.hstack(parts)
    residuals = plain.target / unit - X @ beta - plain.has_intercept * intercept
    if family == "sqrt":
        objective = cp.norm(cp.multiply(np.sqrt(share), residuals))
    else:
        objective = share @ cp.maximum(family.q * residuals, (family.q - 1) * residuals)
    if groups:
        weights = plain.weights[plain.is_open]
        objective += plain.alphas[index, 0] * penalty_of(plain, parts, weights, unit)
    cp.Problem(cp.Minimize(objective)).solve("CLARABEL", accept_unknown=True)

    point = unit * beta.value
    residuals = plain.target - X @ point - plain.has_intercept * unit * intercept.value
    return nonsmooth_loss(family, residuals, share) + plain.penalty_value(point[None, None])[index]
