"""Estimators at one strength."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from ._base import Classifier, ClassWeight, Estimator, Fitted, Regressor
from ._docs import documented
from ._input.arrays import Table, number, optional, vector
from ._input.data import Data
from ._problem import kept
from .families import FamilyLike
from .groups import GroupsLike, WeightsLike
from .model import Model
from .penalties import Penalty
from .terms import TermsLike


class _AtOneAlpha(Estimator):
    @documented
    def fit(
        self: Fitted,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
    ) -> Fitted:
        """Fit the model. Returns the estimator."""
        problem = self._pose(Data(X, y, sample_weight, offset), {})
        is_warm = self.warm_start and "coef_" in vars(self)
        start = vector(np.ravel(self.coef_, "F"), "coef_") if is_warm else None
        native = kept(problem.native.fit(optional(number, self.alpha, "alpha"), start))
        self._adopt(Model(native, problem.names), X)
        # scikit-learn counts the pass that finds every group at zero.
        self.n_iter_ = max(self.n_iter_, int(not is_warm))
        return self


@documented
class GroupLasso(Regressor, _AtOneAlpha):
    """Regression with a group lasso penalty.

    It minimises the weighted mean of half the deviance, plus ``alpha * sum(w[k] * norm(coef[k]))``
    over the groups k. Without groups or standardising, it is scikit-learn's ``Lasso``.

    Attributes
    ----------
    {regressor}
    {fitted}

    Examples
    --------
    >>> X, y = [[1, 0, 1], [0, 1, 0], [-1, 0, 1], [0, -1, 0]], [3, 4, -3, -4]
    >>> GroupLasso(["dose", "dose", "site"], alpha=0.1).fit(X, y).active_groups_
    ['dose']
    """

    def __init__(
        self,
        groups: GroupsLike = None,
        alpha: float | None = None,
        family: FamilyLike = "gaussian",
        *,
        terms: TermsLike = None,
        missing: str = "refuse",
        ungrouped: str = "refuse",
        huber_delta: float | None = None,
        penalty: Penalty | None = None,
        positive: bool = False,
        adaptive: bool = False,
        relax: float = 1.0,
        group_weights: WeightsLike = None,
        fit_intercept: bool = True,
        standardize: bool | str = "auto",
        tol: float = 1e-4,
        max_iter: int = 100_000,
        n_threads: int | None = None,
        warm_start: bool = False,
    ) -> None:
        self._keep(locals())


@documented
class GroupLassoClassifier(Classifier, _AtOneAlpha):
    """Logistic regression with a group lasso penalty, for labels of any type.

    Attributes
    ----------
    {classifier}
    {fitted}
    """

    def __init__(
        self,
        groups: GroupsLike = None,
        alpha: float = 0.01,
        *,
        terms: TermsLike = None,
        missing: str = "refuse",
        ungrouped: str = "refuse",
        class_weight: ClassWeight = None,
        penalty: Penalty | None = None,
        positive: bool = False,
        adaptive: bool = False,
        relax: float = 1.0,
        group_weights: WeightsLike = None,
        fit_intercept: bool = True,
        standardize: bool | str = "auto",
        tol: float = 1e-4,
        max_iter: int = 100_000,
        n_threads: int | None = None,
        warm_start: bool = False,
    ) -> None:
        self._keep(locals())
