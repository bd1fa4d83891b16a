"""From y, as each family takes it, to the native module's response."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from .._native import Family, Response
from . import arrays, frames

#: The response, how many numbers it has for each row, and its classes if it holds labels.
Encoded = tuple[Response, int, NDArray[Any] | None]


def encode(y: ArrayLike, family: Family, classes: NDArray[Any] | None = None) -> Encoded:
    """For any family but one of survival. `classes` may be known."""
    if family.target == "values":
        if (series := frames.read_series(y)) is not None:
            return _numbers(arrays.vector(series.to_native(), "y"))
        is_table = family.is_least_squares and np.shape(np.asarray(y))[1:] > (1,)
        return _numbers(arrays.table(y, "y") if is_table else arrays.response(y))
    order, y = frames.declared_order(y), arrays.labels(y)
    if family.target == "binary" and holds_proportions(y):
        return _numbers(y)
    classes = _classes(y, order) if classes is None else classes
    # A model that was saved without its labels' types has them as text.
    codes = pd.Index(classes).get_indexer(y.astype(str) if classes.dtype.kind == "U" else y)
    if (row := arrays.first_true(codes < 0)) is not None:
        raise ValueError(f"y[{row}] is {y[row]!r}, which is not one of the model's classes")
    response = Response.classes(codes.astype(np.uintp), list(map(str, classes)))
    return response, 1 if family.target == "binary" else len(classes), classes


def settled(classes: NDArray[Any] | None) -> NDArray[Any]:
    """The classes for further rows of a fit. Proportions have none, and may all be 0 or 1."""
    return np.array([0, 1]) if classes is None else classes


def by_label(class_weight: Mapping[Any, float], classes: NDArray[Any]) -> arrays.Floats:
    """1 for a class that is not named. Stray labels pass if all are named: a fold may lack one."""
    labels = list(pd.Index(classes))
    strays = [label for label in class_weight if label not in labels]
    if strays and not all(label in class_weight for label in labels):
        raise ValueError(f"class_weight names {strays[0]!r}, but the classes are {labels}")
    return arrays.vector([class_weight.get(label, 1.0) for label in labels], "class_weight")


def holds_proportions(y: NDArray[Any]) -> bool:
    return y.dtype.kind == "f" and bool(np.any((y > 0) & (y < 1)))


def distinct(y: NDArray[Any]) -> NDArray[Any]:
    try:
        return np.asarray(np.unique(y))
    except TypeError as error:
        raise TypeError(f"y mixes labels that have no order: {error}") from None


def _classes(y: NDArray[Any], order: list[Any] | None) -> NDArray[Any]:
    classes = distinct(y)
    if order is not None:
        classes = classes[np.argsort(pd.Index(order).get_indexer(pd.Index(classes)))]
    if len(classes) == 1:
        raise ValueError(f"y has only one class, {classes.tolist()[0]!r}")
    return np.asarray(classes)


def _numbers(y: NDArray[Any]) -> Encoded:
    count = y.shape[1] if y.ndim == 2 else 1
    return Response.values(arrays.vector(y.ravel("F"), "y"), count), count, None
