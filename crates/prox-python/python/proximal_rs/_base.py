"""What the estimators share."""

from __future__ import annotations

import copy
from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _native
from ._docs import documented
from ._input import arrays, frames
from ._input.arrays import Floats, PerRow, Table
from ._input.data import Data, as_counted
from ._input.response import distinct, settled
from ._problem import Problem, kept, pose, progress_bar, seed, warn_left_out
from ._settings import native_settings
from .families import FamilyLike, name_of
from .model import Model, lazily
from .stability import Stability
from .terms import TermsLike

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Fitted = TypeVar("Fitted", bound="Estimator")
ClassWeight = Mapping[Any, float] | str | None


class Estimator(BaseEstimator):
    model_: Model
    # Older pickles lack these.
    terms: TermsLike = None
    missing = "refuse"
    adaptive = False
    relax: ArrayLike = 1.0
    ungrouped = "unpenalized"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing == "indicate"
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _keep(self, parameters: dict[str, Any]) -> None:
        """Stores the arguments of ``__init__`` unchecked, as scikit-learn requires."""
        for name, value in parameters.items():
            if name != "self":
                setattr(self, name, value)

    def _parameters(self) -> dict[str, Any]:
        parameters: dict[str, Any] = self.get_params(deep=False)
        return parameters

    def _pose(self, data: Data, changes: dict[str, Any], **folding: Any) -> Problem:
        return pose(data, self._parameters() | changes, **folding)

    def _adopt(self: Fitted, model: Model, X: Table) -> Fitted:
        frame, n_columns = frames.read(X), len(model._names.features or ())
        self.n_features_in_ = n_columns or model._native.n_features
        for stale in ("feature_names_in_", "coef_"):
            self.__dict__.pop(stale, None)
        if frame is not None and all(isinstance(label, str) for label in frame.labels):
            self.feature_names_in_ = np.array(frame.labels, object)
        self.model_ = model
        if model._native.n_features == self.n_features_in_:
            self.coef_ = np.atleast_2d(model.coef) if is_classifier(self) else model.coef
        model._warn_left_out()
        self.intercept_: float | Floats = model.intercept
        self.active_groups_ = model.active_groups
        self.dual_gap_ = model.gap
        self.n_iter_ = model.n_iter
        return self

    @cached_property
    def coef_(self) -> Floats:
        """A coefficient for each column of X. A fit sets it, if each column has exactly one."""
        check_is_fitted(self)
        raise AttributeError(
            "coef_ has one coefficient for each column of X, but here a factor, a curve, an "
            "interaction or a missing value has several: use coef_table() or effect(term), or "
            "model_.coef for all of them in one vector"
        )

    @property
    def feature_importances_(self) -> Floats:
        """For each column of X, the spread of its group, scaled so that they sum to 1."""
        return np.array(self._model()._native.importances())

    def _model(self, X: Table = None) -> Model:
        """The fitted model. It matches frames and markers by name, and any other X must suit it."""
        check_is_fitted(self)
        is_table = X is not None and len(getattr(X, "shape", "  ")) == 2
        if is_table and not isinstance(X, arrays.Structured):
            has_names = self.model_._names.features is not None and frames.read(X) is not None
            if not has_names:
                validate_data(self, arrays.specimen(X), reset=False, skip_check_array=True)
        return self.model_

    def _pose_again(self, X: Table, y: Any, *vectors: Any) -> tuple[Model, Table, Problem]:
        """The model, and X and the problem with the columns that it was fitted on."""
        model = self._model(X)
        X = arrays.in_order_of(model._names.features, X)
        return model, X, self._pose(Data(X, model._names.responses_in_order(y), *vectors), {})

    def summary(self) -> pd.DataFrame:
        """Describe every group; see `Model.summary`."""
        return self._model().summary()

    def coef_table(self) -> pd.DataFrame:
        """List the coefficients by group and level; see `Model.coef_table`."""
        return self._model().coef_table()

    @documented
    def effect(self, term: Hashable, response: int = 0) -> pd.Series[float]:
        """Give a term's effect over its variables' values; see `Model.effect`."""
        return self._model().effect(term, response)

    @documented
    def plot_effects(self, *, max_groups: int = 12, response: int = 0) -> Figure:
        """Plot each active term's effect; see `Model.plot_effects`."""
        return self._model().plot_effects(max_groups=max_groups, response=response)

    @documented
    def contributions(self, X: Table, response: int = 0) -> pd.DataFrame:
        """Take the linear predictor apart by group; see `Model.contributions`."""
        return self._model(X).contributions(X, response)

    @documented
    def plot_contributions(
        self, X: Table, data: Table = None, *, max_groups: int = 12, response: int = 0
    ) -> Figure:
        """Plot each active group's contribution; see `Model.plot_contributions`."""
        return self._model(X).plot_contributions(X, data, max_groups=max_groups, response=response)

    @documented
    def refit(
        self: Fitted,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        *,
        ridge: float = 0.0,
    ) -> Fitted:
        """Fit the active groups again without the shrinkage, and return that as a new estimator."""
        model, X, problem = self._pose_again(X, y, sample_weight, offset)
        native = kept(problem.native.refit(model._native, arrays.number(ridge, "ridge")))
        return copy.copy(self)._adopt(Model(native, problem.names), X)

    @documented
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
        """For each group, the fraction of random halves that select it at the fitted alpha."""
        model, _, problem = self._pose_again(X, y, sample_weight, offset)
        if model._native.has_offsets and offset is None:
            raise ValueError("the model was fitted with an offset, so this needs one too")
        draws = arrays.count(n_samples, "n_samples"), seed(random_state)
        with progress_bar(progress) as show:
            frequencies = kept(problem.native.selection_frequencies(model.alpha, *draws, show))
        return _frequencies(frequencies, problem)

    @documented
    def stability_selection(
        self,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        *,
        max_false: float = 1.0,
        threshold: float = 0.75,
        n_pairs: int = 50,
        unimodal: bool = True,
        random_state: Any = 0,
        progress: bool = False,
    ) -> Stability:
        """Select groups under a bound on the expected number of false ones.

        Each half of the rows chooses the first groups to enter its path, as many as the bound
        allows (Shah and Samworth 2013). It needs neither a fit nor an alpha.

        Returns
        -------
        Stability
            With ``selected``, ``frequencies``, ``n_per_half`` and ``bound``.
        """
        problem = self._pose(Data(X, y, sample_weight, offset), {"relax": 1.0})
        limits = arrays.number(max_false, "max_false"), arrays.number(threshold, "threshold")
        control = *limits, arrays.count(n_pairs, "n_pairs"), arrays.flag(unimodal, "unimodal")
        with progress_bar(progress) as show:
            outcome = problem.native.stability_selection(control, seed(random_state), show)
        selected, frequencies, n_per_half, bound, left_out = kept(outcome)
        warn_left_out(left_out)
        labels = [problem.names.groups[k] for k in selected]
        return Stability(labels, _frequencies(frequencies, problem), n_per_half, bound)


class Regressor(RegressorMixin, Estimator):
    family: FamilyLike

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if (name := name_of(self.family)) in _native.families():  # Any other is refused in fit.
            family = _native.Family(name)
            tags.target_tags.multi_output = family.is_least_squares
            tags.target_tags.positive_only = family.refuses_negative_values
        return tags

    @documented
    def predict(self, X: Table, offset: ArrayLike | None = None) -> PerRow:
        """Predict each row's mean response."""
        return self._model(X).predict(X, offset)

    @documented
    def predict_survival(
        self, X: Table, times: ArrayLike, stratum: Any = None, offset: ArrayLike | None = None
    ) -> Floats:
        """Predict Cox's survival curves, a row per subject; see `Model.predict_survival`."""
        return self._model(X).predict_survival(X, times, stratum, offset)

    @documented
    def score(
        self,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
    ) -> float:
        """The fraction of the deviance that is explained: R² for the Gaussian family."""
        model = self._model(X)
        if not model._native.family.is_least_squares:
            return model.score(X, y, sample_weight, offset)
        data = Data(X, model._names.responses_in_order(y), sample_weight, offset)
        if arrays.is_dask(X):
            return model._score_in_blocks(data, is_r_squared=True)
        return _scored(r2_score, self.predict, data)


class Classifier(ClassifierMixin, Estimator):
    class_weight: ClassWeight = None  # Older pickles lack it.

    def _pose(self, data: Data, changes: dict[str, Any], **folding: Any) -> Problem:
        # scikit-learn's metrics take the classes to be sorted, even if they are ordered categories.
        if arrays.is_dask(data.X):
            from ._dask.cluster import find_classes

            binomial = _native.Family("binomial")
            _native.check_on_cluster(binomial, native_settings(self._parameters() | changes))
            y = data.y if frames.declared_order(data.y) is None else data.y.astype(object)
            classes = find_classes(replace(data, y=y), binomial)
            data, n_classes = replace(data, y=y, classes=classes), len(settled(classes))
        else:
            y = arrays.labels(data.counted_y)
            if y.dtype.kind == "f":
                check_classification_targets(y)
            data, n_classes = replace(data, y=y), len(distinct(y))
        family = "multinomial" if n_classes > 2 else "binomial"
        problem = super()._pose(data, changes | {"family": family}, **folding)
        if problem.names.classes is None:
            raise ValueError("Unknown label type: y must hold classes, not continuous values")
        return problem

    def _adopt(self, model: Model, X: Table) -> Any:
        super()._adopt(model, X)
        self.intercept_ = np.atleast_1d(model.intercept)
        self.classes_: NDArray[Any] = np.asarray(model.classes)
        return self

    @documented
    def decision_function(self, X: Table, offset: ArrayLike | None = None) -> PerRow:
        """Predict each row's log-odds of ``classes_[1]``, or its link for each of more classes."""
        return self._model(X).predict(X, offset, link=True)

    @documented
    def predict_proba(self, X: Table, offset: ArrayLike | None = None) -> PerRow:
        """Predict each row's probability of each class, in the order of ``classes_``."""
        if arrays.is_dask(X):
            return lazily(copy.copy(self).predict_proba, X, offset)
        means = self._model(X).predict(X, offset)
        return means if means.ndim == 2 else np.column_stack([1 - means, means])

    @documented
    def predict(self, X: Table, offset: ArrayLike | None = None) -> PerRow:
        """Predict each row's likeliest class."""
        if arrays.is_dask(X):
            return lazily(copy.copy(self).predict, X, offset)
        links = self.decision_function(X, offset)
        places = links.argmax(axis=1) if links.ndim == 2 else (links > 0).astype(int)
        return np.asarray(self.classes_[places])

    @documented
    def score(
        self,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
    ) -> float:
        """The fraction of rows that are classified correctly."""
        data = Data(X, y, sample_weight, offset)
        if arrays.is_dask(X):
            from ._dask.scores import accuracy

            return accuracy(copy.copy(self).predict, data)
        return _scored(accuracy_score, self.predict, data)


def _scored(metric: Callable[..., float], predict: Callable[..., Any], data: Data) -> float:
    offset, y = data.offset, data.counted_y
    if np.ndim(offset):
        offset = as_counted(offset, data.sample_weight)
    if (series := frames.read_series(y)) is not None and frames.is_category(series):
        y = arrays.labels(y)
    predicted, y = predict(data.X, offset), arrays.inferred(arrays.unmasked(y, "y"))
    weights = arrays.unmasked(data.sample_weight, "sample_weight")
    return float(metric(y, predicted, sample_weight=weights))


def _frequencies(frequencies: list[float], problem: Problem) -> pd.Series[float]:
    index = pd.Index(problem.names.groups, name="group", tupleize_cols=False)
    return pd.Series(frequencies, index, name="frequency")
