"""What a data frame knows beyond its numbers: its columns' names and types."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

IN_A_UNIT = "turn it into numbers in a unit of your choice, as dividing by a day does"


def column_labels(X: Any) -> list[Hashable] | None:
    columns = getattr(X, "columns", None) if getattr(X, "ndim", 2) == 2 else None
    if isinstance(columns, pd.Index):
        return list(columns)
    return columns if isinstance(columns, list) and all(type(c) is str for c in columns) else None


def column_names(X: Any) -> list[Hashable] | None:
    """The labels, unless those only number the columns from 0."""
    labels = column_labels(X)
    return None if labels is None or labels == list(range(len(labels))) else labels


def column_at(frame: Any, place: int) -> Any:
    return frame.iloc[:, place] if isinstance(frame, pd.DataFrame) else frame[:, place]


def require_same_columns(X: Any, names: Sequence[Hashable] | None) -> None:
    """Unnamed columns pair by position, and so do numbered ones with any but the same numbers."""
    found = column_labels(X) or []
    numbers = list(range(len(found)))
    expected = numbers if names is None else list(names)
    is_positional = numbers in (found, expected) and set(found) != set(expected)
    # NaN, which names the column of a missing level, differs from itself.
    if found != expected and not is_positional and not pd.Series(found).equals(pd.Series(expected)):
        raise ValueError("the columns of X must have the names and the order that they had in fit")


def is_temporal(kind: Any) -> bool:
    """For a type of NumPy, pandas or polars."""
    return getattr(kind, "kind", None) in ("m", "M") or getattr(kind, "is_temporal", bool)()


def categories_in_order(values: Any) -> list[Any] | None:
    """Those of pandas' ordered categories, or of polars' enumerations."""
    kind: Any = (
        next(iter(values.dtypes)) if column_labels(values) else getattr(values, "dtype", None)
    )
    is_ordered = getattr(kind, "ordered", False) or type(kind).__name__ == "Enum"
    return list(kind.categories) if is_ordered else None


def prepared(frame: Any, name: str) -> Any:
    """A frame that scikit-learn reads rightly. It would count time in whatever unit is stored, and
    take any sparse column's fill value for 0."""
    kinds = list(frame.dtypes)
    for kind in filter(is_temporal, set(kinds)):
        column = list(frame.columns)[kinds.index(kind)]
        raise ValueError(f"the column {column!r} of {name} holds {kind}: {IN_A_UNIT}")
    fills = [kind.fill_value for kind in set(kinds) if isinstance(kind, pd.SparseDtype)]
    is_sparse = len(fills) == len(set(kinds)) and all(pd.notna(f) and f == 0 for f in fills)
    return frame.to_numpy(np.float64, na_value=np.nan) if fills and not is_sparse else frame


def require_numbers(frame: Any, name: str) -> None:
    """Names the first column that is not all finite numbers."""
    for place, label in enumerate(column_labels(frame) or []):
        entries: NDArray[Any] = np.asarray(column_at(frame, place))
        try:
            numbers = np.where(pd.isna(entries), np.nan, entries).astype(np.float64)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"the column {label!r} of {name} does not hold numbers ({error}): "
                "encode it, as get_dummies does, or fit X without groups"
            ) from None
        for row in np.flatnonzero(~np.isfinite(numbers))[:1]:
            value = str(numbers[row]).replace("nan", "NaN")
            raise ValueError(
                f"{name}[{row}, {place}] is {value}, in the column {label!r}, but must be finite"
            )
