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

#: From a block and its offset to a prediction for each row.
Predict = Callable[..., Any]


def accuracy(predict: Predict, data: Data) -> float:
    """The weighted share of the labels that `predict` gets right."""
    right, total = _blocks(data).gather(_tally, predict, sum)
    return float(right / total)


def scored_rows(link: Predict, family: _native.Family, data: Data) -> Any:
    """A persisted array with the columns link, coded y, weight and offset.

    All four come from one evaluation, since a shuffle may order its rows anew in each.
    """
    on_block = partial(_scored_rows, link, family, data.classes)
    return _blocks(data).stack(on_block, np.empty((0, 4))).persist()


def _blocks(data: Data) -> Blocks:
    arrays.require_y(data.y)
    weights = 1 if data.sample_weight is None else data.sample_weight
    return Blocks(data.X, y=data.y, sample_weight=weights, offset=data.offset)


def _tally(predict: Predict, _index: int, _first: int, x: Any, **vectors: Any) -> Any:
    weights = np.asarray(arrays.per_row(vectors["sample_weight"], "sample_weight", x.shape[0]))
    if not weights.any():
        return np.zeros(2)
    is_right = predict(x, vectors["offset"]) == arrays.labels(as_counted(vectors["y"], weights))
    return np.dot([is_right, np.ones(len(is_right))], weights)


def _scored_rows(
    link: Predict, family: _native.Family, classes: Any, x: Any, **vectors: Any
) -> Floats:
    # Only `link` reads X, which may hold text.
    rows = Data(np.zeros((x.shape[0], 1)), **vectors, classes=classes).rows(family)
    offsets = np.zeros(x.shape[0]) if rows.offsets is None else rows.offsets
    return np.array([link(x, vectors["offset"]), rows.y.coded(family), rows.weights, offsets]).T
