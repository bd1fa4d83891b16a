"""Carries the native module's queries to blocks of rows, and their merged answers back."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from . import _arrays, _native
from ._arrays import Table
from ._blocks import Blocks
from ._response import encode, holds_shares

ONE_MACHINE = "on one machine, where it may be memory-mapped"


@dataclass(frozen=True)
class Response:
    """What a block needs to turn its y into numbers."""

    family: str
    huber_delta: float
    classes: NDArray[Any] | None = None


def connect(
    X: Table, response: Response, **vectors: Any
) -> tuple[dict[str, Any], NDArray[Any] | None]:
    """The native module's data, and the classes if y holds labels. They may be known."""
    if response.family in ("multinomial", "cox"):
        raise ValueError(f"the family {response.family!r} needs X {ONE_MACHINE}")
    if vectors["y"] is None:
        raise ValueError("this requires y to be passed, but the target y is None")
    blocks, classes = Blocks(X, **vectors), response.classes
    _native.check_width(n_columns := blocks.specimen.shape[1])
    if response.family == "binomial" and classes is None:
        classes = _find_classes(blocks)
    response = Response(response.family, response.huber_delta, classes)
    ask = partial(_ask, blocks, response)
    return {
        "n_columns": n_columns,
        "has_offsets": vectors["offset"] is not None,
        "ask": ask,
    }, classes


def _find_classes(blocks: Blocks) -> NDArray[Any] | None:
    """From a pass over y alone."""
    labels = blocks.gather_vector("y", _few_labels)
    if len(labels) > 2 and not holds_shares(labels):
        raise ValueError(f"y has more than two classes, which needs X {ONE_MACHINE}")
    return encode(labels, "binomial")[1]


def _few_labels(parts: list[Any]) -> NDArray[Any] | None:
    """Enough of the distinct labels to tell two classes from more, and from shares."""
    joined = np.concatenate([np.ravel(part) for part in parts])
    labels = np.unique(_arrays.labels(joined))
    if holds_shares(labels):
        labels = labels[(labels > 0) & (labels < 1)]
    return labels[:3] if len(labels) else None


def _ask(blocks: Blocks, response: Response, query: bytes) -> bytes:
    return bytes(blocks.gather(_answer, (response, query), _native.merge))


def _answer(
    shared: tuple[Response, bytes],
    index: int,
    first_row: int,
    x: Any,
    y: Any,
    sample_weight: Any,
    offset: Any,
    folds: Any = None,
    cv_groups: Any = None,
) -> bytes:
    (response, query), n_rows = shared, x.shape[0]
    classes = np.array([0, 1]) if response.classes is None else response.classes
    if cv_groups is not None:
        folds = pd.util.hash_array(np.asarray(cv_groups))
    block = {
        "index": index,
        "first_row": first_row,
        "x": _arrays.matrix(x),
        "y": encode(y, response.family, classes)[0]["values"],
        "weights": _arrays.per_row(sample_weight, "sample_weight", n_rows),
        "offsets": _arrays.per_row(offset, "offset", n_rows),
        "folds": None if folds is None else folds.astype(np.uintp),
        "family": response.family,
        "huber_delta": response.huber_delta,
    }
    return _native.answer(query, block)


def accuracy(predicted: Any, y: Any, sample_weight: Any) -> float:
    """The weighted share of the lazily `predicted` labels that are right."""
    blocks = Blocks(predicted[:, None], y=y, sample_weight=sample_weight)
    right, total = blocks.gather(_tally, None, sum)
    return float(right / total)


def _tally(_shared: None, _index: int, _first: int, x: Any, y: Any, sample_weight: Any) -> Any:
    weights = _arrays.per_row(
        1 if sample_weight is None else sample_weight, "sample_weight", len(x)
    )
    return np.dot([x[:, 0] == _arrays.labels(y), np.ones(len(x))], np.asarray(weights))
