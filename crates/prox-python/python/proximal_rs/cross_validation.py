"""Estimators that choose their strength by cross-validation."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ._base import Classifier, ClassWeight, Estimator, Regressor
from ._docs import documented
from ._input import folds
from ._input.arrays import Floats, Table, by_response, is_dask
from ._input.data import Data
from ._problem import kept, progress_bar, seed
from .families import FamilyLike
from .groups import GroupsLike, WeightsLike
from .path import Path
from .penalties import Penalty, _Mixture, listed
from .terms import TermsLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Fitted = TypeVar("Fitted", bound="_CrossValidated")


def _table(curve: dict[str, Any]) -> pd.DataFrame:
    tried = {name: curve[name] for name in ("l1_ratio", "relax") if curve[name] is not None}
    scores = {"score": curve["scores"], "standard_error": curve["standard_errors"]}
    return pd.DataFrame({**tried, "alpha": curve["alphas"], **scores})


class _CrossValidated(Estimator):
    def _lists(self) -> tuple[list[float], list[float]]:
        """The values of l1_ratio and of relax to choose from. Each is empty if it is no list."""
        ratios = self.penalty.l1_ratio if isinstance(self.penalty, _Mixture) else 0
        return listed(ratios, "l1_ratio"), listed(self.relax, "relax")

    def _choosing(self, l1_ratio: float | None, relax: float | None) -> dict[str, Any]:
        """The parameters in which these values stand for the lists that hold them."""
        (l1_ratios, relaxations), chosen = self._lists(), dict[str, Any]()
        if l1_ratio in l1_ratios:
            chosen["penalty"] = copy.copy(self.penalty).set_params(l1_ratio=l1_ratio)
        if relax in relaxations:
            chosen["relax"] = relax
        return chosen

    def _parameters(self) -> dict[str, Any]:
        chosen = self._choosing(getattr(self, "l1_ratio_", None), getattr(self, "relax_", None))
        return {**super()._parameters(), **chosen}

    @documented
    def fit(
        self: Fitted,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        cv_groups: ArrayLike | None = None,
    ) -> Fitted:
        """Choose alpha on held-out rows, and fit all rows there. Returns the estimator."""
        if self.rule not in ("best", "1se"):
            raise ValueError(f'rule is {self.rule!r}, but must be "best" or "1se"')
        cv, fold_seed = 10 if self.cv is None else self.cv, seed(self.random_state)
        data, (l1_ratios, relaxations) = Data(X, y, sample_weight, offset), self._lists()
        first = self._choosing(min(l1_ratios, default=None), min(relaxations, default=None))
        if is_dask(X):
            problem = self._pose(data, first, **folds.for_blocks(cv, data, cv_groups))
            splits = problem.n_folds
        else:
            problem, splits = self._pose(data, first), folds.for_rows(cv, data, cv_groups)
        with progress_bar(self.progress) as show:
            outcome = problem.native.cross_validate(l1_ratios, relaxations, splits, fold_seed, show)
        curves, best = kept(outcome)
        result = curves[best]
        self.l1_ratio_: float | None = result["l1_ratio"]
        self.relax_: float = result["relax"]
        self.cv_results_ = pd.concat(map(_table, curves), ignore_index=True)
        self.path_ = Path(result["path"], problem.names)
        self.alphas_ = self.path_.alphas
        self.cv_scores_: Floats = result["scores"]
        self.cv_standard_errors_: Floats = result["standard_errors"]
        self.fold_scores_: Floats = np.array(result["fold_scores"])
        self.at_edge_: bool = result["is_at_edge"]
        self.n_left_out_: int = result["n_left_out"]
        self.left_out_ = None if is_dask(X) else np.array(result["left_out"], np.intp)
        self.alpha_best_ = float(self.alphas_[result["best"][0]])
        self.alpha_1se_ = float(self.alphas_[result["1se"][0]])
        index, means = result[self.rule]
        self.out_of_fold_ = (
            None if is_dask(X) else by_response(means, self.path_.intercepts[0].size)
        )
        self.alpha_ = float(self.alphas_[index])
        return self._adopt(self.path_[index], X)

    @documented
    def plot_path(self, ax: Axes | None = None) -> Axes:
        """Plot the path, with the chosen alpha; see `Path.plot`."""
        alpha = self._model().alpha
        ax = self.path_.plot(ax)
        ax.axvline(alpha, color="black", linewidth=1)
        return ax

    @documented
    def plot_cv(self, ax: Axes | None = None) -> Axes:
        """Plot the held-out score and its standard error against alpha. Needs matplotlib."""
        from . import _plots

        self._model()
        scores = self.cv_scores_, self.cv_standard_errors_, self.scoring
        return _plots.curve(self.alphas_, *scores, (self.alpha_best_, self.alpha_1se_), ax)


@documented
class GroupLassoCV(Regressor, _CrossValidated):
    """`GroupLasso`, with alpha chosen by cross-validation.

    Standardising is learned inside each fold. The default grid stops well past the best alpha,
    unless `alpha_min_ratio` is set. If the best alpha is its last, it grows by a factor of 10, at
    most twice. Folds are certified at 100 times `tol`, up to 0.01, if the loss is smooth and the
    penalty convex.

    Attributes
    ----------
    {cross_validated}
    {regressor}
    {fitted}
    """

    def __init__(
        self,
        groups: GroupsLike = None,
        family: FamilyLike = "gaussian",
        *,
        terms: TermsLike = None,
        missing: str = "refuse",
        ungrouped: str = "refuse",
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
        adaptive: bool = False,
        relax: ArrayLike = 1.0,
        group_weights: WeightsLike = None,
        fit_intercept: bool = True,
        standardize: bool | str = "auto",
        tol: float = 1e-4,
        max_iter: int = 100_000,
        n_threads: int | None = None,
    ) -> None:
        self._keep(locals())


@documented
class GroupLassoClassifierCV(Classifier, _CrossValidated):
    """`GroupLassoClassifier`, with alpha chosen by cross-validation.

    Attributes
    ----------
    {cross_validated}
    {classifier}
    {fitted}
    """

    def __init__(
        self,
        groups: GroupsLike = None,
        *,
        terms: TermsLike = None,
        missing: str = "refuse",
        ungrouped: str = "refuse",
        class_weight: ClassWeight = None,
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
        adaptive: bool = False,
        relax: ArrayLike = 1.0,
        group_weights: WeightsLike = None,
        fit_intercept: bool = True,
        standardize: bool | str = "auto",
        tol: float = 1e-4,
        max_iter: int = 100_000,
        n_threads: int | None = None,
    ) -> None:
        self._keep(locals())
