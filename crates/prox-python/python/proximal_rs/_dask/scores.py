"""What scoring a model needs from each block of rows."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .. import _native
from .._input import arrays
from .._input.arrays import Floats
from .._input.data import Data, as_counted
from .blocks import Blocks
from .cluster import blocks_of

#: From a block and its offset to a prediction for each row.
Predict = Callable[..., Any]


def accuracy(predict: Predict, data: Data) -> float:
    """The weighted fraction of the labels that `predict` gets right."""
    arrays.require_y(data.y)
    right, total = Blocks(data.X, **data.vectors).gather(_tally, predict, sum)
    return float(right / total)


def scored_rows(link: Predict, family: _native.Family, count: int, data: Data) -> list[Any]:
    """Persisted arrays: links, coded y and offsets with `count` columns each, and one of weights.

    All four come from one evaluation, since a shuffle may order its rows anew in each.
    """
    on_block = partial(_scored_rows, link, family, count, data.classes)
    _native.check_on_cluster(family, {})
    rows = blocks_of(data).stack(on_block, np.empty((0, 3 * count + 1))).persist()
    return [rows[:, place * count : (place + 1) * count] for place in range(4)]


def _tally(predict: Predict, _index: int, _first: int, x: Any, **vectors: Any) -> Any:
    weights = arrays.per_row(vectors["sample_weight"], "sample_weight", x.shape[0])
    weights = np.ones(x.shape[0]) if weights is None else weights
    if not weights.any():
        return np.zeros(2)
    is_right = predict(x, vectors["offset"]) == arrays.labels(as_counted(vectors["y"], weights))
    return np.dot([is_right, np.ones(len(is_right))], weights)


def _scored_rows(
    link: Predict, family: _native.Family, count: int, classes: Any, x: Any, **vectors: Any
) -> Floats:
    # Only `link` reads X, which may hold text.
    rows = Data(np.zeros((x.shape[0], 1)), **vectors, classes=classes).rows(family)
    if rows.n_responses != count:
        raise ValueError(f"y must have {count} columns, as in the fit")
    weights = np.ones(x.shape[0]) if rows.weights is None else rows.weights
    offsets = np.zeros(count * x.shape[0]) if rows.offsets is None else rows.offsets
    y, offsets = (arrays.by_response(values, count) for values in (rows.y.coded(family), offsets))
    return np.column_stack([link(x, vectors["offset"]), y, offsets, weights])
