"""Models along a grid of strengths."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._docs import documented
from ._input.arrays import Floats, PerRow, Table, is_dask, number
from ._input.data import Data
from ._problem import Names, kept, pose, progress_bar
from .families import FamilyLike
from .groups import GroupsLike, WeightsLike
from .model import Model, lazily, rows_to_predict
from .penalties import Penalty
from .terms import TermsLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Path:
    """The result of `fit_path`: a sequence of `Model`, one per alpha.

    Attributes
    ----------
    alphas : ndarray of shape (n_alphas,)
    intercepts : ndarray of shape (n_alphas,) or (n_alphas, n_responses)
    objectives, gaps : ndarray of shape (n_alphas,)
        ``objectives - gaps`` are proven lower bounds on the minima.
    kkt_residuals : ndarray of shape (n_alphas,)
        What certifies a fit where there is no gap. One of the two is NaN.
    converged, stationary : ndarray of bool, of shape (n_alphas,)
        Whether a fit has a certificate, and whether that only shows a stationary point.
    deviance_explained, n_iter : ndarray of shape (n_alphas,)
    classes : ndarray or None
        The labels, if y held classes.
    """

    def __init__(
        self, native: _native.Path, names: Names, regression: _native.Regression | None = None
    ) -> None:
        self._native, self._names, self._regression = native, names, regression
        fits = native.fits()
        self.alphas: Floats = fits["alpha"]
        count, n_features = native.model(0).n_responses, native.model(0).n_features
        self._shape = (len(self),) if count == 1 else (len(self), count)
        self.intercepts: Floats = fits["intercept"].reshape(self._shape)
        self.stationary: NDArray[np.bool_] = fits["stationary"].astype(bool)
        self.objectives: Floats = fits["objective"]
        self.gaps: Floats = fits["gap"]
        self.kkt_residuals: Floats = fits["kkt_residual"]
        self.deviance_explained: Floats = fits["deviance_explained"]
        self.converged: NDArray[np.bool_] = fits["converged"].astype(bool)
        self.n_iter: NDArray[np.int64] = fits["n_iter"].astype(np.int64)
        self._rows = fits["coefs"], (len(self), count * n_features)
        self.classes: NDArray[Any] | None = names.classes

    def __reduce__(self) -> tuple[Any, ...]:
        return Path, (self._native, self._names)

    def __len__(self) -> int:
        return len(self.alphas)

    def __getitem__(self, index: int) -> Model:
        return Model(self._native.model(range(len(self))[index]), self._names)

    def __iter__(self) -> Iterator[Model]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        return f"<Path of {len(self)} alphas, {self.converged.sum()} of them converged>"

    @cached_property
    def sparse_coefs(self) -> sp.csr_matrix:
        """The coefficients, of shape (n_alphas, n_responses * n_features)."""
        return sp.csr_matrix(*self._rows).sorted_indices()

    @cached_property
    def coefs(self) -> Floats:
        """`sparse_coefs` as a dense array, with a middle axis if there are several responses."""
        return np.asarray(self.sparse_coefs.toarray()).reshape(*self._shape, -1)

    @property
    def active_groups(self) -> list[list[Hashable]]:
        """For each alpha, the labels of the groups that are not zero."""
        models = map(self._native.model, range(len(self)))
        return [[self._names.groups[k] for k in model.active_groups] for model in models]

    @documented
    def predict(self, X: Table, offset: ArrayLike | None = None, *, link: bool = False) -> PerRow:
        """Predict as `Model.predict` does, with a last axis for the alphas."""
        if is_dask(X):
            return lazily(partial(self.predict, link=link), X, offset)
        rows = rows_to_predict(X, offset, self._native.model(0), self._names)
        return self._native.predict(*rows, link).reshape(*self._shape, -1).T

    @documented
    def summary(self, index: int = -1) -> pd.DataFrame:
        """The `Model.summary` at one place of the path, by default the last."""
        return self[index].summary()

    @documented
    def at(self, alpha: float) -> Model:
        """Solve at an alpha off the grid, starting from its neighbour.

        It reads X again, and refuses one that has changed.
        """
        outcome = self._data().fit_near(self._native, number(alpha, "alpha"))
        return Model(kept(outcome), self._names)

    def criteria(self) -> pd.DataFrame:
        """Compute information criteria. It reads X again, and refuses one that has changed.

        Whole-number weights count observations. Other weights are precisions for the Gaussian and
        Huber families, and are refused for the rest. With more groups than observations, BIC also
        charges for the search among them.

        Returns
        -------
        DataFrame
            One row per alpha, with ``alpha``, the degrees of freedom ``df``, ``dispersion``,
            ``aic`` and ``bic``. So ``path[path.criteria().bic.idxmin()]`` is BIC's choice.
        """
        return pd.DataFrame({"alpha": self.alphas, **kept(self._data().criteria(self._native))})

    @documented
    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot the spread of each group's contribution against alpha. Needs matplotlib."""
        from . import _plots

        spreads: dict[int, Floats] = {}
        order = np.argsort(-self.alphas)
        for place, index in enumerate(order):
            for group, _, is_active, _, spread in self._native.model(index).summary():
                if is_active:
                    spreads.setdefault(group, np.zeros(len(self)))[place] = spread
        lines = [(str(self._names.groups[group]), line) for group, line in spreads.items()]
        return _plots.path(self.alphas[order], lines, ax)

    def _data(self) -> _native.Regression:
        if self._regression is None:
            raise ValueError(
                "this path no longer has its data: use the path that fit_path(X, y) returns"
            )
        return self._regression


@documented
def fit_path(
    X: Table,
    y: ArrayLike,
    groups: GroupsLike = None,
    family: FamilyLike = "gaussian",
    alphas: ArrayLike | None = None,
    group_weights: WeightsLike = None,
    sample_weight: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    fit_intercept: bool = True,
    standardize: bool | str = "auto",
    tol: float = 1e-4,
    n_threads: int | None = None,
    *,
    terms: TermsLike = None,
    missing: str = "refuse",
    ungrouped: str = "refuse",
    penalty: Penalty | None = None,
    positive: bool = False,
    adaptive: bool = False,
    relax: float = 1.0,
    huber_delta: float | None = None,
    n_alphas: int = 100,
    alpha_min_ratio: float | None = None,
    max_active_groups: int | None = None,
    max_iter: int = 100_000,
    progress: bool = False,
) -> Path:
    """Fit a group lasso at each of many strengths.

    It minimises the weighted mean of half the deviance, plus ``alpha * sum(w[k] * norm(coef[k]))``
    over the groups k.

    Returns
    -------
    Path

    Warns
    -----
    ConvergenceWarning
        If a fit has no certificate. Its best result is kept.

    Examples
    --------
    >>> fit_path([[1.0], [3.0]], [0.0, 4.0], alphas=[2.0, 0.5]).coefs.round(9).tolist()
    [[0.0], [1.5]]
    """
    parameters = dict(locals())
    problem = pose(Data(X, y, sample_weight, offset), parameters)
    with progress_bar(progress) as show:
        path = Path(kept(problem.native.path(show)), problem.names, problem.native)
    path[0]._warn_left_out()
    return path
