"""Estimators that choose their strength by cross-validation."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier
from sklearn.utils import check_scalar

from . import _folds, _frames
from ._arrays import Floats, Table, by_response, is_dask
from ._base import Classifier, Estimator, Regressor
from ._problem import kept, progress_bar, seed
from .groups import GroupsLike, WeightsLike
from .path import Path
from .penalties import Penalty

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Fitted = TypeVar("Fitted", bound="_CrossValidated")


class _CrossValidated(Estimator):
    def fit(
        self: Fitted,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        cv_groups: ArrayLike | None = None,
    ) -> Fitted:
        """Choose alpha on held-out rows, and fit all rows there.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
        y : array-like
            As in `fit_path`.
        sample_weight : array-like of shape (n_samples,), optional
        offset : array-like of shape (n_samples,), optional
            A known part of the linear predictor. Predicting then needs one too.
        cv_groups : array-like of shape (n_samples,), optional
            Rows with the same label stay in one fold, as in ``GroupKFold``.

        Returns
        -------
        self
        """
        if self.rule not in ("best", "1se"):
            raise ValueError(f'rule is {self.rule!r}, but must be "best" or "1se"')
        scoring = check_scalar(self.scoring, "scoring", str)
        cv, fold_seed = 10 if self.cv is None else self.cv, seed(self.random_state)
        if is_dask(X):
            if scoring == "auc":
                raise ValueError('"auc" needs X on one machine: score "deviance" instead')
            folds, vectors = _folds.for_blocks(cv, X, y, cv_groups, is_classifier(self))
            problem = self._pose(X, y, sample_weight, offset, **vectors)
        else:
            problem = self._pose(X, y, sample_weight, offset)
            _frames.require_same_order(X, cv=cv, cv_groups=cv_groups)
            folds = _folds.for_rows(cv, X, y, cv_groups, is_classifier(self))
        with progress_bar(self.progress) as show:
            result = kept(problem.native.cross_validate(folds, scoring, fold_seed, show))
        self.path_ = Path(result["path"], problem.names)
        self.alphas_ = self.path_.alphas
        self.cv_scores_: Floats = result["scores"]
        self.cv_standard_errors_: Floats = result["standard_errors"]
        self.fold_scores_: Floats = np.array(result["fold_scores"])
        self.at_edge_: bool = result["is_at_edge"]
        self.alpha_best_ = float(self.alphas_[result["best"][0]])
        self.alpha_1se_ = float(self.alphas_[result["1se"][0]])
        index, means = result[self.rule]
        self.out_of_fold_ = (
            None if is_dask(X) else by_response(means, self.path_.intercepts[0].size)
        )
        self.alpha_ = float(self.alphas_[index])
        return self._adopt(self.path_[index], X)

    def plot_path(self, ax: Axes | None = None) -> Axes:
        """Plot the path, with the chosen alpha; see `Path.plot`."""
        alpha = self._model().alpha
        ax = self.path_.plot(ax)
        ax.axvline(alpha, color="black", linewidth=1)
        return ax

    def plot_cv(self, ax: Axes | None = None) -> Axes:
        """Plot the held-out score and its standard error against alpha. Needs matplotlib."""
        from . import _plots

        self._model()
        scores = self.cv_scores_, self.cv_standard_errors_, self.scoring
        return _plots.curve(self.alphas_, *scores, (self.alpha_best_, self.alpha_1se_), ax)


class GroupLassoCV(Regressor, _CrossValidated):
    """`GroupLasso`, with alpha chosen by cross-validation.

    Standardising is learned inside each fold. If the best alpha is the last of the default grid,
    the grid grows by a factor of 10, at most twice.

    Parameters
    ----------
    groups, family, huber_delta, alphas, n_alphas, alpha_min_ratio, max_active_groups
        As in `fit_path`.
    cv : int, splitter, iterable of splits, or one label per row, default=10
        A number gives shuffled folds, stratified for classes. Each label is a fold, except -1,
        whose rows always train, as in ``PredefinedSplit``.
    scoring : str, default="deviance"
        Or "squared_error" or "absolute_error"; for classes also "misclassification" or "auc".
    rule : {"best", "1se"}, default="best"
        "1se" takes the largest alpha within one standard error of the best score.
    random_state : int, RandomState or None, default=0
        The seed of the folds, if `cv` is a number.
    penalty, positive
        As in `fit_path`.
    progress, group_weights, fit_intercept, standardize, tol, max_iter, n_threads
        As in `fit_path`.

    Attributes
    ----------
    alpha_ : float
        The chosen one of ``alpha_best_`` and ``alpha_1se_``.
    alphas_, cv_scores_, cv_standard_errors_ : ndarray of shape (n_alphas,)
        The curve. Lower scores are better, except for "auc".
    fold_scores_ : ndarray of shape (n_folds, n_alphas)
    at_edge_ : bool
        Whether the best alpha is the smallest tried, so that a smaller one might be better.
    out_of_fold_ : ndarray of shape (n_samples,)
        Each row's mean response at ``alpha_``, from the fits that left it out; NaN if none did.
        It is None for a Dask X.
    path_ : Path
        The models on all rows.
    coef_, intercept_, active_groups_, dual_gap_, n_iter_, model_, n_features_in_, feature_names_in_
        As in `GroupLasso`.
    """

    def __init__(
        self,
        groups: GroupsLike = None,
        family: str = "gaussian",
        *,
        huber_delta: float | None = None,
        alphas: ArrayLike | None = None,
        n_alphas: int = 100,
        alpha_min_ratio: float | None = None,
        max_active_groups: int | None = None,
        cv: Any = 10,
        scoring: str = "deviance",
        rule: str = "best",
        random_state: Any = 0,
        progress: bool = False,
        penalty: Penalty | None = None,
        positive: bool = False,
        group_weights: WeightsLike = None,
        fit_intercept: bool = True,
        standardize: bool | str = "auto",
        tol: float = 1e-4,
        max_iter: int = 100_000,
        n_threads: int | None = None,
    ) -> None:
        self.groups = groups
        self.family = family
        self.huber_delta = huber_delta
        self.alphas = alphas
        self.n_alphas = n_alphas
        self.alpha_min_ratio = alpha_min_ratio
        self.max_active_groups = max_active_groups
        self.cv = cv
        self.scoring = scoring
        self.rule = rule
        self.random_state = random_state
        self.progress = progress
        self.penalty = penalty
        self.positive = positive
        self.group_weights = group_weights
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.tol = tol
        self.max_iter = max_iter
        self.n_threads = n_threads


class GroupLassoClassifierCV(Classifier, _CrossValidated):
    """`GroupLassoClassifier`, with alpha chosen by cross-validation.

    Parameters
    ----------
    groups, alphas, n_alphas, alpha_min_ratio, max_active_groups, cv, scoring, rule, random_state
        As in `GroupLassoCV`.
    penalty, positive
        As in `fit_path`.
    progress, group_weights, fit_intercept, standardize, tol, max_iter, n_threads
        As in `fit_path`.

    Attributes
    ----------
    classes_, coef_, intercept_
        As in `GroupLassoClassifier`. The other attributes are those of `GroupLassoCV`.
    """

    def __init__(
        self,
        groups: GroupsLike = None,
        *,
        alphas: ArrayLike | None = None,
        n_alphas: int = 100,
        alpha_min_ratio: float | None = None,
        max_active_groups: int | None = None,
        cv: Any = 10,
        scoring: str = "deviance",
        rule: str = "best",
        random_state: Any = 0,
        progress: bool = False,
        penalty: Penalty | None = None,
        positive: bool = False,
        group_weights: WeightsLike = None,
        fit_intercept: bool = True,
        standardize: bool | str = "auto",
        tol: float = 1e-4,
        max_iter: int = 100_000,
        n_threads: int | None = None,
    ) -> None:
        self.groups = groups
        self.alphas = alphas
        self.n_alphas = n_alphas
        self.alpha_min_ratio = alpha_min_ratio
        self.max_active_groups = max_active_groups
        self.cv = cv
        self.scoring = scoring
        self.rule = rule
        self.random_state = random_state
        self.progress = progress
        self.penalty = penalty
        self.positive = positive
        self.group_weights = group_weights
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.tol = tol
        self.max_iter = max_iter
        self.n_threads = n_threads
