"""From y, as each family takes it, to numbers."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from . import _arrays, _frames, _native, _survival

MAX_CLASSES = 1024


def encode(
    y: ArrayLike, family: str, classes: NDArray[Any] | None = None
) -> tuple[dict[str, Any], NDArray[Any] | None]:
    """The native module's response, and the classes if y holds labels. They may be known."""
    if family == "cox":
        return _survival.encode(y), None
    if family not in ("binomial", "multinomial"):
        is_table = family == "gaussian" and np.shape(np.asarray(y))[1:] > (1,)
        return _numbers(_arrays.table(y, "y") if is_table else _arrays.response(y)), None
    order, y = _frames.categories_in_order(y), _arrays.labels(y)
    if family == "binomial" and holds_shares(y):
        return _numbers(y), None
    if classes is None:
        classes = _classes(y, order, family)
    # A model that was saved without its labels' types has them as text.
    codes = pd.Index(classes).get_indexer(y.astype(str) if classes.dtype.kind == "U" else y)
    for row in np.flatnonzero(codes < 0)[:1]:
        raise ValueError(f"y[{row}] is {y[row]!r}, which is not one of the model's classes")
    if family == "binomial":
        return _numbers(codes), classes
    _native.check_shape(len(codes), 1, len(classes))
    return _numbers((codes == np.arange(len(classes))[:, None]).T), classes


def encode_as(y: ArrayLike, family: str, classes: NDArray[Any] | None) -> dict[str, Any]:
    """The response under classes that are settled. Shares have none, and may all be 0 or 1."""
    return encode(y, family, np.array([0, 1]) if classes is None else classes)[0]


def holds_shares(y: NDArray[Any]) -> bool:
    return y.dtype.kind == "f" and bool(np.any((y > 0) & (y < 1)))


def distinct(y: NDArray[Any]) -> NDArray[Any]:
    try:
        return np.asarray(np.unique(y))
    except TypeError as error:
        raise TypeError(f"y mixes labels that have no order: {error}") from None


def _classes(y: NDArray[Any], order: list[Any] | None, family: str) -> NDArray[Any]:
    classes = distinct(y)
    if order is not None:
        classes = classes[np.argsort(pd.Index(order).get_indexer(pd.Index(classes)))]
    if len(classes) == 1:
        raise ValueError(f"y has only one class, {classes.tolist()[0]!r}")
    if family == "binomial" and len(classes) > 2:
        raise ValueError(f'y has {len(classes)} classes, which needs family="multinomial"')
    if len(classes) > MAX_CLASSES:
        raise ValueError(f"y has {len(classes)} classes, but at most {MAX_CLASSES} are allowed")
    return np.asarray(classes)


def _numbers(y: NDArray[Any]) -> dict[str, Any]:
    values, count = _arrays.vector(y.ravel("F"), "y"), y.shape[1] if y.ndim == 2 else 1
    return {"values": values, "count": count, "events": None, "strata": None}
