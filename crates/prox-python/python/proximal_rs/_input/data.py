"""X and the vectors that have an entry for each of its rows."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .. import _native
from . import arrays, frames, survival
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
        if not arrays.is_dask(self.X):
            for name, values in self.vectors.items():
                setattr(self, name, paired(self.X, values, name))

    @cached_property
    def counted_y(self) -> Any:
        """For an X at hand."""
        return as_counted(self.y, self.sample_weight)

    @property
    def vectors(self) -> dict[str, Any]:
        return {"y": self.y, "sample_weight": self.sample_weight, "offset": self.offset}

    def rows(self, family: _native.Family, x: Any = None) -> Rows:
        """`x` is X, if it has been converted already."""
        x = arrays.matrix(self.X) if x is None else x
        n_rows, count, classes, strata = arrays.shape(x)[0], 1, None, None
        weights = arrays.per_row(self.sample_weight, "sample_weight", n_rows)
        if family.target == "survival":
            y, strata = survival.encode(self.counted_y)
        else:
            given = self.counted_y
            if self.classes is not None and weights is not None and not weights.any():
                # A block of Dask's that adds nothing.
                is_values = family.target == "values"
                given = np.ones(np.shape(given)) if is_values else self.classes[-1:].repeat(n_rows)
            y, count, classes = encode(given, family, self.classes)
        return Rows(
            x, y, count, classes, weights, arrays.offsets(self.offset, n_rows, count), strata
        )


def as_counted(y: Any, sample_weight: Any) -> Any:
    """y, in which each row of weight 0 repeats a row that counts. So it may have held anything, and
    brings no class or stratum of its own."""
    if not (hasattr(y, "__len__") and hasattr(sample_weight, "__len__")):
        return y
    is_counted = arrays.vector(sample_weight, "sample_weight") != 0
    if len(is_counted) != len(y) or is_counted.all() or not is_counted.any():
        return y
    rows = np.where(is_counted, np.arange(len(y)), is_counted.argmax())
    return y[rows] if isinstance(y, survival.Survival) else frames.take_rows(y, rows)


def paired(X: Table, values: Any, name: str) -> Any:
    """A vector for an X at hand, computed if it is Dask's.

    Rows pair by position, which is surely a mistake if the labels are X's in another order.
    """
    if isinstance(values, survival.Survival):
        columns = values._columns.items()
        return survival.Survival(**{role: paired(X, own, role) for role, own in columns})
    if hasattr(values, "to_delayed"):
        from .shuffles import beside_local

        values = beside_local(values, name)
    ours, theirs = arrays.row_labels(X), arrays.row_labels(values)
    if ours is not None and theirs is not None and _is_reordering(theirs, ours):
        raise ValueError(
            f"{name} has the index labels of X in another order: pass {name}.loc[X.index] "
            f"to pair the rows by label, or {name}.to_numpy() to pair them by position"
        )
    return values


def _is_reordering(index: pd.Index[Any], other: pd.Index[Any]) -> bool:
    if len(index) != len(other) or index.nlevels != other.nlevels or index.equals(other):
        return False
    return bool(index.isin(other).all() and other.isin(index).all())
