"""One fitted model."""

from __future__ import annotations

import os
import pathlib
from collections.abc import Callable, Hashable
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_scalar

from . import _arrays, _frames, _labels, _native
from ._arrays import Floats, Rows, Table
from ._problem import Names, kept, pose
from ._response import encode_as

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def rows_to_predict(
    X: Table, offset: ArrayLike | None, names: Names, n_responses: int
) -> tuple[Any, Floats | None]:
    """X and the offsets for the native module, unless X names other columns than the fit had."""
    _frames.require_same_columns(X, names.features)
    _frames.require_same_order(X, offset=offset)
    x = _arrays.matrix(X)
    return x, _arrays.offsets(offset, _arrays.shape(x)[0], n_responses)


def lazily(predict: Callable[..., Any], X: Table, offset: ArrayLike | None) -> Any:
    """`predict` on each block of a Dask X, as a Dask array."""
    from ._blocks import Blocks

    return Blocks(X, offset=offset).map(predict)


class Model:
    """The model ``link = offset + intercept + X @ coef``, in the units of your own columns.

    It comes from an estimator's ``model_``, from indexing a `Path`, or from `load`.

    Attributes
    ----------
    alpha : float
        The strength at which it was fitted.
    coef : ndarray of shape (n_features,) or (n_responses, n_features)
    intercept : float or ndarray of shape (n_responses,)
    active_groups : list
        The labels of the groups that are not zero.
    objective, gap : float
        ``objective - gap`` is a proven lower bound on the minimum.
    kkt_residual : float
        What certifies the fit where there is no gap. One of the two is NaN.
    converged : bool
    stationary : bool
        Whether the penalty is not convex, so that the fit is only known to be a stationary point.
    deviance_explained : float
        On the training rows.
    n_iter : int
    classes : ndarray or None
        The labels of a classifier.
    """

    def __init__(self, native: _native.Model, names: Names) -> None:
        self._native, self._names = native, names
        fit = native.fits()
        values, columns, _ = fit["coefs"]
        count = native.n_responses
        self.coef: Floats = np.zeros(
            native.n_features if count == 1 else (count, native.n_features)
        )
        self.coef.flat[columns] = values
        self.alpha: float = fit["alpha"].item()
        self.intercept: Any = fit["intercept"].item() if count == 1 else fit["intercept"]
        self.stationary = bool(fit["stationary"].item())
        self.objective: float = fit["objective"].item()
        self.gap: float = fit["gap"].item()
        self.kkt_residual: float = fit["kkt_residual"].item()
        self.deviance_explained: float = fit["deviance_explained"].item()
        self.converged = bool(fit["converged"].item())
        self.n_iter = int(fit["n_iter"].item())
        self.active_groups: list[Hashable] = [names.groups[k] for k in native.active_groups]
        self.classes: NDArray[Any] | None = names.classes

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self._native, self._names)

    def __repr__(self) -> str:
        share = f"{len(self.active_groups)} of {len(self._names.groups)} groups"
        return f"<{self._native.family} Model at alpha={self.alpha:.4g}, {share}>"

    def predict(self, X: Table, offset: ArrayLike | None = None, *, link: bool = False) -> Rows:
        """Predict each row's mean response: for two classes, the chance of ``classes[1]``.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
        offset : array-like of shape (n_samples,), optional
            Required if the model was fitted with one.
        link : bool, default=False
            Whether to give the linear predictor instead.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_responses)
            Or a Dask array, for a Dask X.
        """
        if _arrays.is_dask(X):
            return lazily(partial(self.predict, link=link), X, offset)
        count = self._native.n_responses
        rows = rows_to_predict(X, offset, self._names, count)
        return _arrays.by_response(self._native.predict(*rows, link), count)

    def score(
        self,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
    ) -> float:
        """The share of the deviance of `y` that is explained: R² for one Gaussian response."""
        if _arrays.is_dask(X):
            return self._score_in_blocks(X, y, sample_weight, offset, null_has_offset=True)
        _frames.require_same_order(X, y=y, sample_weight=sample_weight)
        x, offsets = rows_to_predict(X, offset, self._names, self._native.n_responses)
        weights = _arrays.per_row(sample_weight, "sample_weight", _arrays.shape(x)[0])
        response = encode_as(y, self._family, self.classes)
        if response["count"] != self._native.n_responses:
            raise ValueError(f"y must have {self._native.n_responses} columns, as in the fit")
        return self._native.deviance_explained(x, response, weights, offsets)

    @property
    def _family(self) -> str:
        return self._native.family.replace("logistic", "binomial")

    def _score_in_blocks(
        self, X: Table, y: ArrayLike, sample_weight: Any, offset: Any, null_has_offset: bool
    ) -> float:
        """Both deviances come from fits without columns: one has the links as its offset."""
        from ._blocks import Blocks

        if self._native.n_responses > 1 or self._family == "cox":
            raise ValueError(
                "a score of Cox, or of several responses or classes, needs X on one machine"
            )
        _arrays.require_y(y)
        # All four come from one evaluation, since a shuffle may order its rows anew in each.
        blocks = Blocks(X, y=y, sample_weight=sample_weight, offset=offset)
        rows = blocks.stack(self._scored_rows, np.empty((0, 4))).persist()
        links, y, sample_weight, offset = (rows[:, place] for place in range(4))

        def loss(offset: Any, fit_intercept: bool) -> float:
            problem = pose(
                links[:, None],
                y,
                family=self._family,
                classes=np.array([0, 1]) if self._family == "binomial" else None,
                huber_delta=next(iter(self._native.family_parameters), None),
                sample_weight=sample_weight,
                offset=offset,
                fit_intercept=fit_intercept,
                groups=None,
                group_weights=[np.inf],
                standardize=False,
                tol=1e-4,
                max_iter=100_000,
                n_threads=None,
                penalty=None,
                positive=False,
            )
            return Model(kept(problem.native.fit(1.0, None)), problem.names).objective

        null, own = loss(offset if null_has_offset else None, True), loss(links, False)
        return 1 - own / null if null > 0 else float(own == 0)

    def _scored_rows(self, x: Table, y: Any, sample_weight: Any, offset: Any) -> Floats:
        n_rows, values = x.shape[0], encode_as(y, self._family, self.classes)["values"]
        weights = _arrays.per_row(
            1 if sample_weight is None else sample_weight, "sample_weight", n_rows
        )
        offsets = _arrays.per_row(0 if offset is None else offset, "offset", n_rows)
        return np.array([self.predict(x, offset, link=True), values, weights, offsets]).T

    def contributions(self, X: Table, response: int = 0) -> pd.DataFrame:
        """Take the linear predictor apart by group.

        Parameters
        ----------
        X : array, sparse matrix or data frame
        response : int, default=0
            Which response or multinomial class, if there are several.

        Returns
        -------
        DataFrame
            One column per active group, centred on the training rows, and ``"(baseline)"`` for
            the rest, which includes columns in no group. A row sums to its link, less any offset.
        """
        x = rows_to_predict(X, None, self._names, 1)[0]
        baselines, groups, rest = self._native.contributions(x)
        response = check_scalar(
            response, "response", Integral, min_val=0, max_val=len(baselines) - 1
        )
        parts = np.column_stack([*groups.values(), baselines[response] + rest])
        labels = pd.Index([*self.active_groups, "(baseline)"], tupleize_cols=False)
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(np.split(parts, len(baselines))[response], index, labels)

    def summary(self) -> pd.DataFrame:
        """Describe every group, in order of entry.

        Returns
        -------
        DataFrame
            Indexed by group, with ``n_columns``, ``active``, ``entry_alpha`` (the largest alpha of
            the model's path at which it is active, or NaN) and ``spread`` (the standard deviation
            of its contribution, which unlike a norm of coefficients is free of units).
        """
        rows = self._native.summary()
        labels = [self._names.groups[row[0]] for row in rows]
        index = pd.Index(labels, name="group", tupleize_cols=False)
        columns = ["n_columns", "active", "entry_alpha", "spread"]
        return pd.DataFrame([row[1:] for row in rows], index, columns)

    def plot_contributions(
        self, X: Table, data: Table = None, *, max_groups: int = 12, response: int = 0
    ) -> Figure:
        """Plot the contribution of each active group, the most spread first. Needs matplotlib.

        Parameters
        ----------
        X : array, sparse matrix or data frame
            The rows, encoded as in the fit.
        data : data frame, optional
            The same rows before encoding. A group is plotted against the variable of its name,
            or against its only column, and otherwise as a histogram.
        max_groups : int, default=12
        response : int, default=0

        Returns
        -------
        matplotlib.figure.Figure
        """
        from . import _plots

        parts, panels = self.contributions(X, response), []
        variables = _frames.column_labels(data) or []
        for place in np.argsort(-parts.iloc[:, :-1].std().to_numpy())[:max_groups]:
            label = self.active_groups[place]
            columns = self._native.columns(self._native.active_groups[place])
            against: NDArray[Any] | None
            if label in variables:
                has_levels = "categor" in str(data[label].dtype).lower()
                against = np.asarray(data[label], dtype=object if has_levels else None)
            else:
                against = _arrays.column(X, columns[0]) if len(columns) == 1 else None
            panels.append((str(label), against, parts.iloc[:, place].to_numpy()))
        return _plots.contributions(panels)

    def save(self, file: str | os.PathLike[str]) -> None:
        """Write the model as versioned JSON, which later releases and the Rust crate can read.

        If that fails, the file keeps what it held.
        """
        self._native.save(file, _labels.dumps(self._names))

    @classmethod
    def load(cls, file: str | os.PathLike[str]) -> Model:
        """Read a saved model."""
        native = _native.Model(pathlib.Path(file).read_bytes())
        return cls(native, _labels.loads(native.labels(), native.names()))
