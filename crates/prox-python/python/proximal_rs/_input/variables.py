"""A table's variables as the native module takes them: numbers, or codes and their levels."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from .. import _native
from . import arrays, frames
from .arrays import Table

#: What pandas calls objects that are all numbers, and all points or spans of time.
NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "complex", "empty"}
TIMES = {"date", "datetime", "datetime64", "time", "timedelta", "timedelta64", "period"}


def has_levels(X: Table) -> bool:
    """Whether X is a frame with a column of text or of categories. Dask's shows only its types."""
    if hasattr(type(X), "collect") or frames.column_labels(X) is None:
        return False
    kinds = list(X.dtypes)
    others = {kind for kind in set(kinds) if not _is_numeric(kind)}
    if arrays.is_dask(X):
        return bool(others)
    places = (place for place, kind in enumerate(kinds) if kind in others) if others else ()
    return any(_is_factor(_series(X, place)) for place in places)


def to_fit(X: Table) -> tuple[tuple[Any, ...], list[Hashable]]:
    """The native form, and the labels of its variables."""
    X = _as_frame(X)
    labels = frames.column_labels(X) or []
    variables = [_read(_series(X, place), label) for place, label in enumerate(labels)]
    return ("frame", X.shape, _native.Frame(variables)), labels


def to_predict(X: Table, model: _native.Model, labels: Sequence[Hashable]) -> tuple[Any, ...]:
    """X in the columns of a model whose variables had these labels.

    They are matched by name, or by position if either side has none.
    """
    X = _as_frame(X)
    found = frames.column_names(X)
    if found is None or list(labels) == list(range(len(labels))):
        if X.shape[1] != len(labels):
            raise ValueError(f"X has {X.shape[1]} unnamed columns, but the fit had {len(labels)}")
        found = list(labels)
    factors = dict(zip(map(str, labels), model.factors or [], strict=True))
    variables = [
        _read(_series(X, place), label, is_factor)
        for place, label in enumerate(found)
        if (is_factor := factors.get(str(label))) is not None
    ]
    # A model of identifiers alone reads nothing, but must know the number of rows.
    frame = _native.Frame(variables or [("", np.zeros(X.shape[0]))])
    return "encoded", (X.shape[0], model.n_features), model.encode(frame)


def _as_frame(X: Table) -> Any:
    arrays.require_at_hand(X)
    if sp.issparse(X) or isinstance(X, arrays.Structured):
        raise ValueError("terms and missing need a frame or an array: X cannot be sparse")
    is_frame = not hasattr(type(X), "collect") and frames.column_labels(X) is not None
    return X if is_frame else pd.DataFrame(arrays.table(X, "X"), copy=False)


def _is_numeric(kind: Any) -> bool:
    """For a type of pandas or polars."""
    is_polars = hasattr(kind, "is_numeric")
    return bool(kind.is_numeric() if is_polars else pd.api.types.is_numeric_dtype(kind))


def _series(X: Any, place: int) -> pd.Series[Any]:
    column = frames.column_at(X, place)
    if isinstance(column, pd.Series):
        return column
    levels = frames.categories_in_order(column)
    return pd.Series(column.to_numpy(), dtype=levels and pd.CategoricalDtype(levels))


def _is_factor(column: pd.Series[Any]) -> bool:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return True
    return not _is_numeric(column.dtype) and _contents(column) not in NUMBERS | TIMES


def _contents(column: pd.Series[Any]) -> str:
    return "datetime" if frames.is_temporal(column.dtype) else pd.api.types.infer_dtype(column)


def _read(
    column: pd.Series[Any], label: Hashable, is_factor: bool | None = None
) -> tuple[str, Any]:
    if is_factor or (is_factor is None and _is_factor(column)):
        return str(label), _coded(column)
    if _contents(column) in TIMES | {"complex"}:
        raise ValueError(f"the column {label!r} of X holds {_contents(column)}: {frames.IN_A_UNIT}")
    try:
        return str(label), np.require(
            column.to_numpy(np.float64, na_value=np.nan), None, ["C", "A"]
        )
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"the column {label!r} must hold numbers, as in the fit: {error}"
        ) from None


def _coded(column: pd.Series[Any]) -> tuple[Any, list[str]]:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.codes.to_numpy(np.int32), list(map(_text, column.cat.categories))
    codes, levels = pd.factorize(column)
    texts = [_text(level) for level in levels]
    order = sorted(range(len(texts)), key=texts.__getitem__)
    return np.r_[np.argsort(order), -1][codes].astype(np.int32), [texts[k] for k in order]


def _text(level: Any) -> str:
    """A missing value turns a column of integers into floats, which are still the same levels."""
    is_whole = isinstance(level, float | np.floating) and float(level).is_integer()
    return str(int(level) if is_whole else level)
