"""X and the vectors that have an entry for each of its rows."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from .. import _native
from . import arrays, survival
from .arrays import Floats, Table
from .response import encode


@dataclass(frozen=True)
class Rows:
    """Data at hand, as the native module takes them."""

    x: Any
    y: _native.Response
    n_responses: int
    classes: NDArray[Any] | None
    weights: Floats | None
    offsets: Floats | None
    strata: list[Hashable] | None


@dataclass
class Data:
    """Data as the user gave them, but with the vectors at hand if X is. `classes` may be known."""

    X: Table
    y: Any
    sample_weight: Any = None
    offset: Any = None
    classes: NDArray[Any] | None = None

    def __post_init__(self) -> None:
        for name, values in () if arrays.is_dask(self.X) else self.vectors.items():
            setattr(self, name, paired(self.X, values, name))

    @property
    def vectors(self) -> dict[str, Any]:
        return {"y": self.y, "sample_weight": self.sample_weight, "offset": self.offset}

    def rows(self, family: _native.Family, x: Any = None) -> Rows:
        """`x` is X, if it has been converted already."""
        x = arrays.matrix(self.X) if x is None else x
        n_rows, count, classes, strata = arrays.shape(x)[0], 1, None, None
        if family.target == "survival":
            y, strata = survival.encode(self.y)
        else:
            y, count, classes = encode(self.y, family, self.classes)
        weights = arrays.per_row(self.sample_weight, "sample_weight", n_rows)
        return Rows(
            x, y, count, classes, weights, arrays.offsets(self.offset, n_rows, count), strata
        )


def paired(X: Table, values: Any, name: str) -> Any:
    """A vector for an X at hand, computed if it is Dask's.

    Rows pair by position, which is surely a mistake if the labels are X's in another order.
    """
    if hasattr(values, "to_delayed"):
        from .shuffles import beside_local

        values = beside_local(values, name)
    have_labels = isinstance(X, pd.DataFrame) and isinstance(values, pd.Series | pd.DataFrame)
    if have_labels and _is_reordering(values.index, X.index):
        raise ValueError(
            f"{name} has the index labels of X in another order: pass {name}.loc[X.index] "
            f"to pair the rows by label, or {name}.to_numpy() to pair them by position"
        )
    return values


def _is_reordering(index: pd.Index[Any], other: pd.Index[Any]) -> bool:
    if len(index) != len(other) or index.nlevels != other.nlevels or index.equals(other):
        return False
    return bool(index.isin(other).all() and other.isin(index).all())
