"""One fitted model."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from . import _labels, _native
from ._docs import documented
from ._input import arrays, frames, survival, variables
from ._input.arrays import Floats, PerRow, Table
from ._input.data import Data, paired
from ._input.response import settled
from ._problem import Names, kept, pose, warn_left_out

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def columns_to_predict(X: Table, native: _native.Model, names: Names) -> Any:
    """X for the native module, unless it has other columns than the fit had."""
    if native.factors is not None:
        return variables.to_predict(X, native, names.features or [])
    return arrays.matrix(arrays.in_order_of(names.features, X))


def rows_to_predict(
    X: Table, offset: ArrayLike | None, native: _native.Model, names: Names
) -> tuple[Any, Floats | None]:
    offset, x = paired(X, offset, "offset"), columns_to_predict(X, native, names)
    return x, arrays.offsets(offset, arrays.shape(x)[0], native.n_responses)


def lazily(predict: Callable[..., Any], X: Table, offset: ArrayLike | None) -> Any:
    """`predict` on each block of a Dask X, as a Dask array."""
    from ._dask.blocks import Blocks

    return Blocks(X, offset=offset).map(predict)


class Model:
    """The model ``link = offset + intercept + X @ coef``, in the units of your own columns.

    It comes from an estimator's ``model_``, from indexing a `Path`, or from `load`.

    Attributes
    ----------
    alpha : float
        The strength at which it was fitted.
    adaptive : bool
    relax : float
        As in the fit.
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
        count, width = native.n_responses, native.n_features
        self.coef: Floats = np.zeros(width if count == 1 else (count, width))
        self.coef.flat[columns] = values
        self.alpha: float = fit["alpha"].item()
        self.adaptive, self.relax = native.steps()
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

    def _warn_left_out(self) -> None:
        warn_left_out(self._native.left_out_terms())

    def _terms(self) -> list[Hashable]:
        """The labels of a frame's variables, and then those of its interactions."""
        variables, names = self._names.features or [], self._native.term_names()
        return [*variables, *names[len(variables) :]] if names else []

    def _response_labels(self) -> Any:
        """The classes or the names of the responses, where there are several and they have any."""
        if self._native.n_responses == 1:
            return None
        return self._names.responses if self.classes is None else self.classes

    def _titled(self, figure: Figure, response: int) -> Figure:
        if (labels := self._response_labels()) is not None:
            kind = "response" if self.classes is None else "class"
            figure.suptitle(f"{kind} {labels[response]}", parse_math=False)
        return figure

    def __repr__(self) -> str:
        counts = f"{len(self.active_groups)} of {len(self._names.groups)} groups"
        return f"<{self._native.family_name} Model at alpha={self.alpha:.4g}, {counts}>"

    @documented
    def predict(self, X: Table, offset: ArrayLike | None = None, *, link: bool = False) -> PerRow:
        """Predict each row's mean response: for two classes, the probability of ``classes[1]``.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_responses)
            Or a Dask array, for a Dask X.
        """
        if arrays.is_dask(X):
            return lazily(partial(self.predict, link=link), X, offset)
        rows = rows_to_predict(X, offset, self._native, self._names)
        return arrays.by_response(self._native.predict(*rows, link), self._native.n_responses)

    @documented
    def predict_survival(
        self, X: Table, times: ArrayLike, stratum: Any = None, offset: ArrayLike | None = None
    ) -> Floats:
        """For Cox, each subject's probability of no event up to and including each time.

        A subject's columns are taken to stay as they are from time 0 on.

        Returns
        -------
        ndarray of shape (n_samples, n_times)
        """
        arrays.require_at_hand(X)
        x, offsets = rows_to_predict(X, offset, self._native, self._names)
        n_rows, at, codes = arrays.shape(x)[0], survival.times_to_predict(times), None
        if stratum is not None:
            labels = paired(X, stratum, "stratum")
            codes = survival.strata_to_predict(labels, self._names.strata, n_rows)
        return self._native.predict_survival(x, offsets, at, codes).reshape(n_rows, len(at))

    @documented
    def score(
        self,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
    ) -> float:
        """The fraction of the deviance of `y` that is explained: R² for one Gaussian response."""
        y = self._names.responses_in_order(y)
        data = Data(X, y, sample_weight, offset, settled(self.classes))
        if arrays.is_dask(X):
            return self._score_in_blocks(data, is_r_squared=False)
        rows = data.rows(self._native.family, columns_to_predict(X, self._native, self._names))
        if rows.n_responses != self._native.n_responses:
            raise ValueError(f"y must have {self._native.n_responses} columns, as in the fit")
        return self._native.deviance_explained(rows)

    def _score_in_blocks(self, data: Data, is_r_squared: bool) -> float:
        """Both deviances come from fits without columns: one has the links as its offset.

        R² is scikit-learn's: the mean over the responses, whose null models have no offset.
        """
        from ._dask.scores import scored_rows

        family, count = self._native.family, self._native.n_responses
        rows = scored_rows(partial(self.predict, link=True), family, count, data)
        links, y, offsets, weights = rows

        def loss(y: Any, offset: Any, fit_intercept: bool) -> float:
            settings = {"family": family, "group_weights": [np.inf], "fit_intercept": fit_intercept}
            problem = pose(Data(weights, y, weights, offset, np.arange(max(count, 2))), settings)
            return Model(kept(problem.native.fit(1.0, None)), problem.names).objective

        def explained(y: Any, links: Any, offsets: Any) -> float:
            null, own = loss(y, offsets, True), loss(y, links, False)
            return 1 - own / null if null > 0 else float(own == 0)

        if is_r_squared:
            return sum(explained(y[:, k], links[:, k], None) for k in range(count)) / count
        return explained(y.argmax(axis=1) if family.target == "classes" else y, links, offsets)

    @documented
    def contributions(self, X: Table, response: int = 0) -> pd.DataFrame:
        """Take the linear predictor apart by group.

        Returns
        -------
        DataFrame
            One column per active group, centred on the training rows, and ``"(baseline)"`` for
            the rest, which includes ungrouped columns. A row sums to its link, less any offset.
            It is a Dask data frame for a Dask X.
        """
        labels = pd.Index([*self.active_groups, "(baseline)"], tupleize_cols=False)
        if arrays.is_dask(X):
            from ._dask.blocks import map_to_frame

            return map_to_frame(partial(self.contributions, response=response), X, labels)
        x = columns_to_predict(X, self._native, self._names)
        baselines, groups, rest = self._native.contributions(x)
        response = arrays.integer(response, "response", 0, len(baselines) - 1)
        parts = np.column_stack([*groups.values(), baselines[response] + rest])
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(np.split(parts, len(baselines))[response], index, labels)

    def summary(self) -> pd.DataFrame:
        """Describe every group, in order of entry.

        Returns
        -------
        DataFrame
            Indexed by group, with ``n_columns``, ``active``, ``entry_alpha`` (the largest alpha of
            the model's path at which it is active, or NaN) and ``spread`` (the standard deviation
            of its contribution, which unlike a norm of coefficients is free of units). For a
            frame's terms, ``form`` is "linear", "curve", "factor", "interaction" or "left out",
            and for a group of several variables it is "group".
        """
        rows = self._native.summary()
        labels = [self._names.groups[row[0]] for row in rows]
        index = pd.Index(labels, name="group", tupleize_cols=False)
        columns = ["n_columns", "active", "entry_alpha", "spread"]
        table = pd.DataFrame([row[1:] for row in rows], index, columns)
        if self._native.factors is not None:
            forms = self._native.forms()
            table["form"] = [forms[row[0]] for row in rows]
        return table

    def coef_table(self) -> pd.DataFrame:
        """List the intercept, and the coefficients of the active groups and of ungrouped columns.

        Returns
        -------
        DataFrame
            Indexed by ``group`` and ``level``, with ``coef``, or a column for each response or
            class. A level is a factor's, or the name of a group's column. In an interaction, a
            number counts from its mean. `effect` gives a curve's values. A column that is in
            several groups has its share in each, and the shares add up to its coefficient.
        """
        groups, features = self._names.groups, self._names.features
        rows: list[tuple[Hashable, Hashable]] = [("(intercept)", "")]
        coefficients = [np.atleast_1d(self.intercept)]
        for k, column, text, own in self._native.coefficient_table():
            label = "(ungrouped)" if k is None else groups[k]
            level = text if text is not None else features[column] if features else column
            is_alone = level == label and k is not None and self._native.columns(k) == [column]
            rows.append((label, "" if is_alone else level))
            coefficients.append(np.array(own))
        values = np.array(coefficients)
        count, index = values.shape[1], pd.MultiIndex.from_tuples(rows, names=["group", "level"])
        return pd.DataFrame(values, index, ["coef"] if count == 1 else self._response_labels())

    @documented
    def effect(self, term: Hashable, response: int = 0) -> pd.Series[float]:
        """A frame's term's part in the link, centred, over the values that the fit saw.

        Returns
        -------
        Series
            Indexed by the levels, or by 101 numbers and then NaN if some were missing. An
            interaction has both variables in its index, and adds to their own effects.
        """
        if self._native.factors is None:
            raise ValueError(
                "a model of plain numbers keeps no ranges: read coef_table(), or fit with terms=[]"
            )
        if term not in self._terms():
            raise ValueError(f"the model has no term {term!r}")
        axes, values = self._native.effect(self._terms().index(term))
        response = arrays.integer(response, "response", 0, self._native.n_responses - 1)
        points = [pd.Index(points, name=name) for name, points in axes]
        index = points[0] if len(points) == 1 else pd.MultiIndex.from_product(points)
        return pd.Series(np.reshape(values, (-1, len(index)))[response], index, name=term)

    @documented
    def plot_effects(self, *, max_groups: int = 12, response: int = 0) -> Figure:
        """Plot the `effect` of each active term, the most spread first. Needs matplotlib.

        Where groups have several terms, those whose effects have the widest range come first. A
        model of plain numbers keeps no ranges, so it shows its groups' spreads.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from . import _plots

        most = arrays.count(max_groups, "max_groups", least=1)
        spreads = self.summary().query("active").spread.sort_values(ascending=False, kind="stable")
        if self._native.factors is None:
            return _plots.spreads(spreads.iloc[:most])
        members = dict(zip(self.active_groups, self._native.active_terms(), strict=True))
        labels, places = self._terms(), [k for group in spreads.index for k in members[group]]
        effects = [self.effect(labels[k], response) for k in dict.fromkeys(places)]
        # A group's spread does not say which of its terms matter.
        if len(places) > len(spreads):
            effects.sort(key=lambda effect: effect.min() - effect.max())
        return self._titled(_plots.effects(effects[:most]), response)

    @documented
    def plot_contributions(
        self, X: Table, data: Table = None, *, max_groups: int = 12, response: int = 0
    ) -> Figure:
        """Plot the contribution of each active group, the most spread first. Needs matplotlib.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from . import _plots

        arrays.require_at_hand(X)
        parts, panels = self.contributions(X, response), []
        has_terms = self._native.factors is not None
        data = X if has_terms and data is None else data
        frame = frames.read(data, "data")
        known = {} if frame is None else dict(zip(frame.labels, frame.columns(), strict=True))
        for place in np.argsort(-parts.iloc[:, :-1].std().to_numpy())[:max_groups]:
            label = self.active_groups[place]
            columns = self._native.columns(self._native.active_groups[place])
            against: NDArray[Any] | None = None
            if label in known:
                against = known[label].to_numpy()
                against = against.astype(object) if frames.is_category(known[label]) else against
            elif len(columns) == 1 and not has_terms:
                against = arrays.column(arrays.in_order_of(self._names.features, X), columns[0])
            panels.append((str(label), against, parts.iloc[:, place].to_numpy()))
        return self._titled(_plots.contributions(panels), response)

    @documented
    def save(self, file: str | os.PathLike[str]) -> None:
        """Write the model as versioned JSON, which later releases and the Rust crate can read.

        If that fails, the file keeps what it held.
        """
        self._native.save(file, _labels.dumps(self._names))

    @classmethod
    @documented
    def load(cls, file: str | os.PathLike[str]) -> Model:
        """Read a saved model."""
        native = _native.Model.from_file(file)
        return cls(native, _labels.loads(native.labels(), native.names()))
