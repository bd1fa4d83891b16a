"""What ``penalty=`` takes. A search reaches a parameter as, say, ``penalty__l1_ratio``."""

from __future__ import annotations

import copy

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import check_array

from ._docs import documented
from ._input.arrays import Floats, Table, number, optional, vector

#: A penalty as the native module takes it: its name, its parameter, and any weights of its entries.
Shape = tuple[str, float, Floats | None]
GROUP_LASSO: Shape = "group_lasso", 0.0, None
#: A matrix's shape, and the row, column and value of each entry.
Entries = tuple[tuple[int, int], NDArray[np.uintp], NDArray[np.uintp], Floats]


def single(value: ArrayLike, name: str) -> float:
    if np.ndim(value):
        raise TypeError(f"{name} is a list, which only the fit of a CV estimator can choose from")
    return number(value, name)


def listed(values: ArrayLike, name: str) -> list[float]:
    """The values that cross-validation chooses from."""
    if not np.size(values):
        raise ValueError(f"{name} is empty, but must hold a value to choose")
    return [number(value, name) for value in np.ravel(values).tolist()]


class Penalty(BaseEstimator):
    """The group lasso, ``alpha * sum(w[k] * norm(coef[k]))``, and the base of the others."""

    _is_convex = True

    def _shape(self) -> Shape:
        return GROUP_LASSO

    def _with_choice(self, l1_ratio: float | None) -> Penalty:
        """The candidate that has this ratio, if there are several."""
        ratios: ArrayLike = getattr(self, "l1_ratio", 0.0)
        is_listed = np.ndim(ratios) and l1_ratio in np.ravel(ratios)
        return copy.copy(self).set_params(l1_ratio=l1_ratio) if is_listed else self

    def _candidates(self) -> list[Penalty]:
        """One penalty for each of its values of `l1_ratio`."""
        if not hasattr(self, "l1_ratio") or not np.ndim(self.l1_ratio):
            return [self]
        return [copy.copy(self).set_params(l1_ratio=it) for it in listed(self.l1_ratio, "l1_ratio")]


@documented
class SparseGroupLasso(Penalty):
    """``alpha * (s * sum(v * abs(coef)) + (1 - s) * sum(w[k] * norm(coef[k])))``."""

    def __init__(self, l1_ratio: ArrayLike = 0.5, entry_weights: ArrayLike | None = None) -> None:
        self.l1_ratio = l1_ratio
        self.entry_weights = entry_weights

    def _shape(self) -> Shape:
        weights = optional(vector, self.entry_weights, "entry_weights")
        return "sparse", single(self.l1_ratio, "l1_ratio"), weights


@documented
class GroupElasticNet(Penalty):
    """``alpha * sum(w[k] * (s * norm(coef[k]) + (1 - s) * norm(coef[k]) ** 2 / 2))``."""

    def __init__(self, l1_ratio: ArrayLike = 0.5) -> None:
        self.l1_ratio = l1_ratio

    def _shape(self) -> Shape:
        return "elastic_net", single(self.l1_ratio, "l1_ratio"), None


class GroupMCP(Penalty):
    """The minimax concave penalty of each group's norm, at the level ``alpha * w[k]``.

    It is not convex, so a fit is a stationary point, reached from larger alphas.

    Parameters
    ----------
    gamma : float, default=3.0
        Above 1. Groups whose norm is above ``gamma * alpha * w[k]`` are not shrunk.
    """

    _is_convex = False

    def __init__(self, gamma: float = 3.0) -> None:
        self.gamma = gamma

    def _shape(self) -> Shape:
        return "mcp", number(self.gamma, "gamma"), None


class GroupSCAD(Penalty):
    """The smoothly clipped absolute deviation of each group's norm, at ``alpha * w[k]``.

    It is not convex, so a fit is a stationary point, reached from larger alphas.

    Parameters
    ----------
    gamma : float, default=3.7
        Above 2. Groups whose norm is above ``gamma * alpha * w[k]`` are not shrunk.
    """

    _is_convex = False

    def __init__(self, gamma: float = 3.7) -> None:
        self.gamma = gamma

    def _shape(self) -> Shape:
        return "scad", number(self.gamma, "gamma"), None


class GeneralizedLasso(Penalty):
    """``alpha * sum(abs(D @ coef))``: the fused lasso on a line or a graph, or trend filtering.

    By default the coefficients keep their units, since `D` compares them.

    Parameters
    ----------
    D : array-like or sparse matrix
        Of any rank, with a column for each of X's, in their order. Differences of order `k` on a
        line are ``np.diff(np.eye(n_features), k, axis=0)``.
    """

    def __init__(self, D: Table) -> None:
        self.D = D

    def _entries(self) -> Entries:
        D = sp.coo_array(check_array(self.D, accept_sparse="coo", dtype=np.float64, input_name="D"))
        return D.shape, D.row.astype(np.uintp), D.col.astype(np.uintp), vector(D.data, "D")


class LatentGroupLasso(Penalty):
    """The group lasso for groups that overlap, given as lists of columns or as a mapping.

    Each group has coefficients of its own, and a column's is their sum. X is not copied.
    """


class Slope(Penalty):
    """The sorted L1 norm, ``alpha * sum(weights * sort(abs(coef))[::-1])``.

    It is one penalty on all standardised coefficients, so groups only name and scale them.

    Parameters
    ----------
    weights : array-like, default=None
        One for each coefficient, of all responses together. They must not rise, and none may be
        negative. The default for `m` of them is the Benjamini-Hochberg sequence,
        ``norm.ppf(1 - fdr * arange(1, m + 1) / (2 * m))``.
    fdr : float, default=0.1
        Above 0 and below 1. Only the default weights use it. It bounds the false discovery rate if
        the columns are orthogonal and `alpha` is the noise's standard deviation over ``sqrt(n)``.
    """

    def __init__(self, weights: ArrayLike | None = None, fdr: float = 0.1) -> None:
        self.weights = weights
        self.fdr = fdr

    def _shape(self) -> Shape:
        return "slope", number(self.fdr, "fdr"), optional(vector, self.weights, "weights")
