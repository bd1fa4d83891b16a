"""What the estimators share."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _arrays, _frames
from ._arrays import Floats, Rows, Table
from ._problem import Problem, kept, pose, progress_bar, seed
from ._response import distinct
from .model import Model, lazily

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Fitted = TypeVar("Fitted", bound="Estimator")
SETTINGS = frozenset(inspect.signature(pose).parameters)


class Estimator(BaseEstimator):
    model_: Model

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _pose(
        self,
        X: Table,
        y: ArrayLike,
        weights: ArrayLike | None,
        offset: ArrayLike | None,
        **more: Any,
    ) -> Problem:
        settings = {k: v for k, v in self.get_params(deep=False).items() if k in SETTINGS}
        return pose(X, y, sample_weight=weights, offset=offset, **settings, **more)

    def _adopt(self: Fitted, model: Model, X: Table) -> Fitted:
        validate_data(self, _arrays.specimen(X), skip_check_array=True)
        self.model_ = model
        self.coef_: Floats = model.coef
        self.intercept_: float | Floats = model.intercept
        self.active_groups_ = model.active_groups
        self.dual_gap_ = model.gap
        self.n_iter_ = model.n_iter
        return self

    def _model(self, X: Table = None) -> Model:
        """The fitted model, once any X is known to suit it."""
        check_is_fitted(self)
        if X is not None and len(getattr(X, "shape", "  ")) == 2:
            validate_data(self, _arrays.specimen(X), reset=False, skip_check_array=True)
        return self.model_

    def summary(self) -> pd.DataFrame:
        """Describe every group; see `Model.summary`."""
        return self._model().summary()

    def contributions(self, X: Table, response: int = 0) -> pd.DataFrame:
        """Take the linear predictor apart by group; see `Model.contributions`."""
        return self._model(X).contributions(X, response)

    def plot_contributions(
        self, X: Table, data: Table = None, *, max_groups: int = 12, response: int = 0
    ) -> Figure:
        """Plot each active group's contribution; see `Model.plot_contributions`."""
        return self._model(X).plot_contributions(X, data, max_groups=max_groups, response=response)

    def refit(
        self: Fitted,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        *,
        ridge: float = 0.0,
    ) -> Fitted:
        """Fit the active groups again without the shrinkage, and return that as a new estimator.

        Parameters
        ----------
        X, y, sample_weight, offset
            As in `fit`.
        ridge : float, default=0.0
            Adds ``ridge / 2`` times the squared norm of the standardised coefficients. Selected
            groups often separate the classes, and then there is no fit without it.
        """
        model, problem = self._model(X), self._pose(X, y, sample_weight, offset)
        native = kept(problem.native.refit(model._native, _arrays.number(ridge, "ridge")))
        return copy.copy(self)._adopt(Model(native, problem.names), X)

    def selection_frequencies(
        self,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        *,
        n_samples: int = 100,
        random_state: Any = 0,
        progress: bool = False,
    ) -> pd.Series[float]:
        """For each group, the share of random half-samples that select it at the fitted alpha.

        Parameters
        ----------
        X, y, sample_weight, offset
            As in `fit`.
        n_samples : int, default=100
        random_state : int, RandomState or None, default=0
        progress : bool, default=False
        """
        _arrays.require_at_hand(X)
        alpha, problem = self._model(X).alpha, self._pose(X, y, sample_weight, offset)
        if self.model_._native.has_offsets and offset is None:
            raise ValueError("the model was fitted with an offset, so this needs one too")
        draws = _arrays.count(n_samples, "n_samples"), seed(random_state)
        with progress_bar(progress) as show:
            shares = kept(problem.native.selection_frequencies(alpha, *draws, show))
        index = pd.Index(problem.names.groups, name="group", tupleize_cols=False)
        return pd.Series(shares, index, name="frequency")


class Regressor(RegressorMixin, Estimator):
    family: str

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self.family == "gaussian"
        tags.target_tags.positive_only = self.family == "poisson"
        return tags

    def predict(self, X: Table, offset: ArrayLike | None = None) -> Rows:
        """Predict each row's mean response. `offset` is required if the fit had one."""
        return self._model(X).predict(X, offset)

    def score(
        self,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
    ) -> float:
        """The share of the deviance that is explained: R² for the Gaussian family."""
        if self.family == "gaussian" and _arrays.is_dask(X):
            return self._model(X)._score_in_blocks(
                X, y, sample_weight, offset, null_has_offset=False
            )
        if self.family == "gaussian":
            return _scored(r2_score, X, y, self.predict(X, offset), sample_weight)
        return self._model(X).score(X, y, sample_weight, offset)


class Classifier(ClassifierMixin, Estimator):
    def _pose(
        self,
        X: Table,
        y: ArrayLike,
        weights: ArrayLike | None,
        offset: ArrayLike | None,
        **more: Any,
    ) -> Problem:
        # scikit-learn's metrics take the classes to be sorted, even if they are ordered categories.
        if _arrays.is_dask(X):
            given: Any = y
            y = given.astype(object) if _frames.categories_in_order(y) is not None else y
            problem = super()._pose(X, y, weights, offset, family="binomial", **more)
            if problem.names.classes is None:
                raise ValueError("Unknown label type: y must hold classes, not continuous values")
            return problem
        _frames.require_same_order(X, y=y)
        y = _arrays.labels(y)
        if y.dtype.kind == "f":
            check_classification_targets(y)
        family = "multinomial" if len(distinct(y)) > 2 else "binomial"
        return super()._pose(X, y, weights, offset, family=family, **more)

    def _adopt(self, model: Model, X: Table) -> Any:
        super()._adopt(model, X)
        self.coef_, self.intercept_ = np.atleast_2d(model.coef), np.atleast_1d(model.intercept)
        self.classes_: NDArray[Any] = np.asarray(model.classes)
        return self

    def decision_function(self, X: Table, offset: ArrayLike | None = None) -> Rows:
        """Predict each row's log-odds of ``classes_[1]``, or its link for each of more classes."""
        return self._model(X).predict(X, offset, link=True)

    def predict_proba(self, X: Table, offset: ArrayLike | None = None) -> Rows:
        """Predict each row's chance of each class, in the order of ``classes_``."""
        if _arrays.is_dask(X):
            return lazily(copy.copy(self).predict_proba, X, offset)
        chance = self._model(X).predict(X, offset)
        return chance if chance.ndim == 2 else np.column_stack([1 - chance, chance])

    def predict(self, X: Table, offset: ArrayLike | None = None) -> Rows:
        """Predict each row's likeliest class. `offset` is required if the fit had one."""
        if _arrays.is_dask(X):
            return lazily(copy.copy(self).predict, X, offset)
        links = self.decision_function(X, offset)
        places = links.argmax(axis=1) if links.ndim == 2 else (links > 0).astype(int)
        return np.asarray(self.classes_[places])

    def score(
        self,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
    ) -> float:
        """The share of rows that are classified correctly."""
        if _arrays.is_dask(X):
            from ._cluster import accuracy

            return accuracy(copy.copy(self).predict, X, y, sample_weight, offset)
        return _scored(accuracy_score, X, y, self.predict(X, offset), sample_weight)


def _scored(metric: Callable[..., float], X: Table, y: Any, predicted: Any, weights: Any) -> float:
    _frames.require_same_order(X, y=y, sample_weight=weights)
    y, weights = _arrays.unmasked(y, "y"), _arrays.unmasked(weights, "sample_weight")
    if getattr(y, "dtype", None) == np.dtype(object) and np.ndim(y) == 1:
        y = pd.Series(y).infer_objects()  # The metrics take no numbers that are held as objects.
    return float(metric(y, predicted, sample_weight=weights))
