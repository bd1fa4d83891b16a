"""Estimators at one strength."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Table, number, vector
from ._base import Classifier, Estimator, Fitted, Regressor
from ._problem import kept
from .groups import GroupsLike, WeightsLike
from .model import Model
from .penalties import Penalty


class _AtOneAlpha(Estimator):
    def fit(
        self: Fitted,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
    ) -> Fitted:
        """Fit the model.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
        y : array-like
            As in `fit_path`.
        sample_weight : array-like of shape (n_samples,), optional
        offset : array-like of shape (n_samples,), optional
            A known part of the linear predictor. Predicting then needs one too.

        Returns
        -------
        self
        """
        problem = self._pose(X, y, sample_weight, offset)
        is_convex = self.penalty is None or self.penalty._is_convex
        is_warm = self.warm_start and is_convex and hasattr(self, "coef_")
        start = vector(np.ravel(self.coef_, "F"), "coef_") if is_warm else None
        native = kept(problem.native.fit(number(self.alpha, "alpha"), start))
        self._adopt(Model(native, problem.names), X)
        # scikit-learn counts the pass that finds every group at zero.
        self.n_iter_ = max(self.n_iter_, int(not is_warm))
        return self


class GroupLasso(Regressor, _AtOneAlpha):
    """Regression with a group lasso penalty.

    It minimises the weighted mean of half the deviance, plus ``alpha * sum(w[k] * norm(coef[k]))``
    over the groups k. Without groups or standardising, it is scikit-learn's ``Lasso``.

    Parameters
    ----------
    groups : optional
        As in `fit_path`. They are resolved at every fit.
    alpha : float, default=1.0
        The penalty's strength.
    penalty, positive, huber_delta
        As in `fit_path`.
    family, group_weights, fit_intercept, standardize, tol, max_iter, n_threads
        As in `fit_path`.
    warm_start : bool, default=False
        Whether to start from ``coef_``. MCP and SCAD always start from larger alphas instead.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    intercept_ : float
    active_groups_ : list
        The labels of the groups that are not zero.
    dual_gap_ : float
        A proven bound on how far the objective is above its minimum.
    n_iter_ : int
    model_ : Model
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> X, y = [[1, 0, 1], [0, 1, 0], [-1, 0, 1], [0, -1, 0]], [3, 4, -3, -4]
    >>> GroupLasso(["dose", "dose", "site"], alpha=0.1).fit(X, y).active_groups_
    ['dose']
    """

    def __init__(
        self,
        groups: GroupsLike = None,
        alpha: float = 1.0,
        family: str = "gaussian",
        *,
        huber_delta: float | None = None,
        penalty: Penalty | None = None,
        positive: bool = False,
        group_weights: WeightsLike = None,
        fit_intercept: bool = True,
        standardize: bool | str = "auto",
        tol: float = 1e-4,
        max_iter: int = 100_000,
        n_threads: int | None = None,
        warm_start: bool = False,
    ) -> None:
        self.groups = groups
        self.alpha = alpha
        self.family = family
        self.huber_delta = huber_delta
        self.penalty = penalty
        self.positive = positive
        self.group_weights = group_weights
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.tol = tol
        self.max_iter = max_iter
        self.n_threads = n_threads
        self.warm_start = warm_start


class GroupLassoClassifier(Classifier, _AtOneAlpha):
    """Logistic regression with a group lasso penalty, for labels of any type.

    Parameters
    ----------
    groups : optional
        As in `fit_path`. They are resolved at every fit.
    alpha : float, default=0.01
        The penalty's strength, beside the mean log loss.
    penalty, positive
        As in `fit_path`.
    group_weights, fit_intercept, standardize, tol, max_iter, n_threads, warm_start
        As in `GroupLasso`.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted.
    coef_ : ndarray of shape (1, n_features), or (n_classes, n_features) for more than two
    intercept_ : ndarray of shape (1,) or (n_classes,)
    active_groups_, dual_gap_, n_iter_, model_, n_features_in_, feature_names_in_
        As in `GroupLasso`.
    """

    def __init__(
        self,
        groups: GroupsLike = None,
        alpha: float = 0.01,
        *,
        penalty: Penalty | None = None,
        positive: bool = False,
        group_weights: WeightsLike = None,
        fit_intercept: bool = True,
        standardize: bool | str = "auto",
        tol: float = 1e-4,
        max_iter: int = 100_000,
        n_threads: int | None = None,
        warm_start: bool = False,
    ) -> None:
        self.groups = groups
        self.alpha = alpha
        self.penalty = penalty
        self.positive = positive
        self.group_weights = group_weights
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.tol = tol
        self.max_iter = max_iter
        self.n_threads = n_threads
        self.warm_start = warm_start
