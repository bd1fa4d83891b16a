"""What ``penalty=`` takes. A search reaches a parameter as, say, ``penalty__l1_ratio``."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_array

from ._docs import documented
from ._input import frames
from ._input.arrays import Table, number, vector


def single(value: ArrayLike, name: str) -> float:
    if np.ndim(value):
        raise TypeError(f"{name} is a list, which only the fit of a CV estimator can choose from")
    return number(value, name)


def listed(values: ArrayLike, name: str) -> list[float]:
    """The values that cross-validation chooses from, or none if there is only a number."""
    if not np.ndim(values):
        return []
    if not np.size(values):
        raise ValueError(f"{name} is empty, but must hold a value to choose")
    return [number(value, name) for value in np.ravel(values).tolist()]


def _weights(values: ArrayLike | None, name: str) -> list[float] | None:
    return None if values is None else vector(values, name).tolist()


def _places(labels: list[Hashable], columns: list[Hashable], name: str) -> list[int] | None:
    """Where X has each of the `labels`. None if it has none of them, so that positions count."""
    known = {label: place for place, label in enumerate(columns)}
    strays = [label for label in labels if label not in known]
    if len(strays) == len(labels):
        return None
    if strays:
        raise ValueError(f"{name} has the label {strays[0]!r}, which is not a column of X")
    return [known[label] for label in labels]


class Penalty(BaseEstimator):
    """The group lasso, ``alpha * sum(w[k] * norm(coef[k]))``, and the base of the others."""

    def _settings(self) -> dict[str, Any]:
        """As the native module takes them."""
        return {"name": "group_lasso"}

    def _for_columns(self, columns: list[Hashable]) -> Penalty:
        """The same penalty, with its labelled parameters put in the order of these `columns`."""
        return self


class _Mixture(Penalty):
    """A penalty whose `l1_ratio` cross-validation can choose from a list."""

    l1_ratio: ArrayLike


@documented
class SparseGroupLasso(_Mixture):
    """``alpha * (s * sum(v * abs(coef)) + (1 - s) * sum(w[k] * norm(coef[k])))``."""

    def __init__(self, l1_ratio: ArrayLike = 0.5, entry_weights: ArrayLike | None = None) -> None:
        self.l1_ratio = l1_ratio
        self.entry_weights = entry_weights

    def _settings(self) -> dict[str, Any]:
        ratio, weights = (
            single(self.l1_ratio, "l1_ratio"),
            _weights(self.entry_weights, "entry_weights"),
        )
        return {"name": "sparse", "l1_ratio": ratio, "entry_weights": weights}

    def _for_columns(self, columns: list[Hashable]) -> Penalty:
        given = self.entry_weights
        if not isinstance(given, pd.Series) or not _places(
            list(given.index), columns, "entry_weights"
        ):
            return self
        if absent := [label for label in columns if label not in given.index]:
            raise ValueError(f"entry_weights has no weight for the column {absent[0]!r}")
        return SparseGroupLasso(self.l1_ratio, given.loc[columns])


@documented
class GroupElasticNet(_Mixture):
    """``alpha * sum(w[k] * (s * norm(coef[k]) + (1 - s) * norm(coef[k]) ** 2 / 2))``."""

    def __init__(self, l1_ratio: ArrayLike = 0.5) -> None:
        self.l1_ratio = l1_ratio

    def _settings(self) -> dict[str, Any]:
        return {"name": "elastic_net", "l1_ratio": single(self.l1_ratio, "l1_ratio")}


class GroupMCP(Penalty):
    """The minimax concave penalty of each group's norm, at the level ``alpha * w[k]``.

    It is not convex, so a fit is a stationary point, reached from larger alphas.

    Parameters
    ----------
    gamma : float, default=3.0
        Above 1. Groups whose norm is above ``gamma * alpha * w[k]`` are not shrunk.
    """

    def __init__(self, gamma: float = 3.0) -> None:
        self.gamma = gamma

    def _settings(self) -> dict[str, Any]:
        return {"name": "mcp", "gamma": number(self.gamma, "gamma")}


class GroupSCAD(Penalty):
    """The smoothly clipped absolute deviation of each group's norm, at ``alpha * w[k]``.

    It is not convex, so a fit is a stationary point, reached from larger alphas.

    Parameters
    ----------
    gamma : float, default=3.7
        Above 2. Groups whose norm is above ``gamma * alpha * w[k]`` are not shrunk.
    """

    def __init__(self, gamma: float = 3.7) -> None:
        self.gamma = gamma

    def _settings(self) -> dict[str, Any]:
        return {"name": "scad", "gamma": number(self.gamma, "gamma")}


class GeneralizedLasso(Penalty):
    """``alpha * sum(abs(D @ coef))``: the fused lasso on a line or a graph, or trend filtering.

    By default the coefficients keep their units, since `D` compares them.

    Parameters
    ----------
    D : array-like or sparse matrix
        Of any rank, with a column for each penalised column of X, in their order, or one for every
        column of X. A data frame that has names of X's columns is matched by name. Differences of
        order `k` on a line are ``np.diff(np.eye(n_features), k, axis=0)``.
    """

    def __init__(self, D: Table) -> None:
        self.D = D

    def _settings(self) -> dict[str, Any]:
        D = self._matrix()
        entries = list(zip(D.row.tolist(), D.col.tolist(), D.data.tolist(), strict=True))
        return {"name": "generalized", "matrix": (*D.shape, entries)}

    def _matrix(self) -> Any:
        return sp.coo_array(
            check_array(self.D, accept_sparse="coo", dtype=np.float64, input_name="D")
        )

    def _for_columns(self, columns: list[Hashable]) -> Penalty:
        if not (places := _places(frames.column_labels(self.D) or [], columns, "D")):
            return self
        D = self._matrix()
        entries = D.data, (D.row, np.take(places, D.col))
        return GeneralizedLasso(sp.coo_array(entries, shape=(D.shape[0], len(columns))))


class LatentGroupLasso(Penalty):
    """The group lasso with groups that may overlap, as ``groups=Overlapping(groups)`` allows."""


class Slope(Penalty):
    """The sorted L1 norm, ``alpha * sum(weights * sort(abs(coef))[::-1])``.

    It is one penalty on all standardised coefficients. Each is first multiplied by its group's
    weight, which is 1 by default.

    Parameters
    ----------
    weights : array-like, default=None
        One for each penalised coefficient, of all responses together. They must not rise, and none
        may be negative. The default for `m` of them is the Benjamini-Hochberg sequence,
        ``norm.ppf(1 - fdr * arange(1, m + 1) / (2 * m))``.
    fdr : float, default=0.1
        Above 0 and below 1. Only the default weights use it. It bounds the false discovery rate if
        the columns are orthogonal and `alpha` is the noise's standard deviation over ``sqrt(n)``.
    """

    def __init__(self, weights: ArrayLike | None = None, fdr: float = 0.1) -> None:
        self.weights = weights
        self.fdr = fdr

    def _settings(self) -> dict[str, Any]:
        weights = _weights(self.weights, "weights")
        return {"name": "slope", "fdr": number(self.fdr, "fdr"), "weights": weights}
