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
from ._arrays import Floats, Rows, Table, is_dask, number
from ._problem import Names, kept, pose, progress_bar
from .groups import GroupsLike, WeightsLike
from .model import Model, lazily, rows_to_predict
from .penalties import Penalty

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
        As in `Model`.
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

    def predict(self, X: Table, offset: ArrayLike | None = None, *, link: bool = False) -> Rows:
        """As `Model.predict`, with a last axis for the alphas."""
        if is_dask(X):
            return lazily(partial(self.predict, link=link), X, offset)
        rows = rows_to_predict(X, offset, self._names, self.intercepts[0].size)
        return self._native.predict(*rows, link).reshape(*self._shape, -1).T

    def summary(self, index: int = -1) -> pd.DataFrame:
        """The `Model.summary` at one place of the path, by default the last."""
        return self[index].summary()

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
            raise ValueError("only a path that comes straight from fit_path still has its data")
        return self._regression


def fit_path(
    X: Table,
    y: ArrayLike,
    groups: GroupsLike = None,
    family: str = "gaussian",
    alphas: ArrayLike | None = None,
    group_weights: WeightsLike = None,
    sample_weight: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    fit_intercept: bool = True,
    standardize: bool | str = "auto",
    tol: float = 1e-4,
    n_threads: int | None = None,
    *,
    penalty: Penalty | None = None,
    positive: bool = False,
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

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (n_samples, n_features)
        It is never changed. Arrays of float64 or float32 are not copied, so they may be
        memory-mapped. The rows of a Dask array or data frame stay on their workers.
    y : array-like of shape (n_samples,)
        For "binomial": labels of any type, of which the larger is positive, or shares of successes.
        For "multinomial": labels. For "cox": columns of time, event and optionally stratum, by
        those names or in that order. For "gaussian", several columns are several responses, which
        each group spans.
    groups : optional
        One label per column; lists of columns; a mapping from a name to columns; a block size; or
        a function from a column's name to its label, such as `by_variable`. Columns are indices or
        names, and those in no group are not penalised. None gives the lasso.
    family : str, default="gaussian"
        Or "binomial", "poisson", "huber", "multinomial" or "cox".
    alphas : array-like, optional
        The strengths, in any order; an integer is `n_alphas`. By default they fall from the
        smallest at which every group is zero.
    group_weights : mapping or array-like, optional
        By label; or in the order of sorted labels, or else of the groups as given. 0 is not
        penalised, and inf is left out. The default is the root of the group's size.
    sample_weight : array-like of shape (n_samples,), optional
    offset : array-like of shape (n_samples,), optional
        A known part of the linear predictor.
    fit_intercept : bool, default=True
    standardize : bool or {"auto", "columns", "groups", "orthonormal"}, default="auto"
        The scale on which coefficients are penalised; they come back in your own units. "auto"
        scales each column, but gives a factor's levels or a spline basis one scale for its group.
        True is "columns". Under "orthonormal", a variable's encoding does not affect selection.
    tol : float, default=1e-4
        A fit ends when its duality gap is at most `tol` times its objective.
    n_threads : int, optional
        By default, every core that the process may use. Results do not depend on it.
    penalty : Penalty, optional
        `SparseGroupLasso`, `GroupElasticNet`, `GroupMCP`, `GroupSCAD` or `LatentGroupLasso`.
    positive : bool, default=False
        Whether to keep the coefficients of all groups at or above zero.
    huber_delta : float, optional
        Where the Huber loss turns linear, in the units of y. By default it is 1.345 times a robust
        scale of the residuals.
    n_alphas : int, default=100
        The length of the default grid.
    alpha_min_ratio : float, optional
        Its last alpha over its first: 1e-4 with more rows than columns, and otherwise 1e-2. An
        elastic net goes on until its ridge is that small too.
    max_active_groups : int, optional
        End the path at the first alpha with this many active groups.
    max_iter : int, default=100_000
        The most sweeps at one alpha.
    progress : bool, default=False
        Whether to show a bar. Needs tqdm.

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
    problem = pose(
        X,
        y,
        groups=groups,
        family=family,
        group_weights=group_weights,
        sample_weight=sample_weight,
        offset=offset,
        fit_intercept=fit_intercept,
        standardize=standardize,
        tol=tol,
        max_iter=max_iter,
        n_threads=n_threads,
        alphas=alphas,
        n_alphas=n_alphas,
        penalty=penalty,
        positive=positive,
        huber_delta=huber_delta,
        alpha_min_ratio=alpha_min_ratio,
        max_active_groups=max_active_groups,
    )
    with progress_bar(progress) as show:
        return Path(kept(problem.native.path(show)), problem.names, problem.native)
