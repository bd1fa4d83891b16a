"""Carries the native module's queries to blocks of rows, and their merged answers back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from . import _arrays, _frames, _native
from ._arrays import Table
from ._blocks import Blocks, as_vector
from ._response import distinct, encode, encode_as, holds_shares

ONE_MACHINE = "on one machine, where it may be memory-mapped"
#: Among more groups of rows than this, a hash fills the folds evenly enough.
MAX_COUNTED = 10_000

#: Some distinct labels, and the order of all if they are ordered categories.
Labels = tuple[NDArray[Any], list[Any] | None]


@dataclass(frozen=True)
class Reading:
    """What a block needs to turn its y into numbers, and its groups of rows into folds."""

    family: str
    huber_delta: float | None
    classes: NDArray[Any] | None
    fold_of: pd.Series[int] | None = None


def connect(
    X: Table, reading: Reading, n_folds: int = 0, **vectors: Any
) -> tuple[dict[str, Any], NDArray[Any] | None]:
    """The native module's data, and the classes if y holds labels. They may be known."""
    if reading.family in ("multinomial", "cox"):
        raise ValueError(f"the family {reading.family!r} needs X {ONE_MACHINE}")
    _arrays.require_y(vectors["y"])
    blocks = Blocks(X, **vectors)
    _native.check_width(n_columns := blocks.specimen.shape[1])
    if reading.family == "binomial" and reading.classes is None:
        reading = replace(reading, classes=_find_classes(blocks))
    if vectors.get("cv_groups") is not None:
        reading = replace(reading, fold_of=_deal_groups(blocks, n_folds))
    data = {"n_columns": n_columns, "has_offsets": vectors["offset"] is not None}
    return {**data, "ask": partial(_ask, blocks, reading)}, reading.classes


def _find_classes(blocks: Blocks) -> NDArray[Any] | None:
    labels, order = blocks.gather(_own_labels, None, _few_labels, alone="y")
    if len(labels) > 2 and not holds_shares(labels):
        raise ValueError(f"y has more than two classes, which needs X {ONE_MACHINE}")
    return encode(labels if order is None else pd.Categorical(labels, order, True), "binomial")[1]


def _own_labels(_shared: None, _index: int, first_row: int, y: Any) -> Labels:
    y = as_vector(y)
    return _few_labels([(_arrays.labels(y, first_row), _frames.categories_in_order(y))])


def _few_labels(parts: list[Labels]) -> Labels:
    """Enough of the distinct labels to tell two classes from more, and from shares."""
    labels = distinct(np.concatenate([labels for labels, _ in parts]))
    labels = labels[(labels > 0) & (labels < 1)] if holds_shares(labels) else labels
    return labels[:3], max((order for _, order in parts), key=lambda order: len(order or []))


def _deal_groups(blocks: Blocks, n_folds: int) -> pd.Series[int] | None:
    """Each group's fold: the largest first, each to the lightest fold. None if there are many."""
    sizes = blocks.gather(_own_sizes, None, _few_sizes, alone="cv_groups")
    if len(sizes) > MAX_COUNTED:
        return None
    if not 2 <= n_folds <= len(sizes):
        raise ValueError(f"cv is {n_folds}, but must be from 2 to the {len(sizes)} cv_groups")
    sizes, loads, folds = sizes.sort_values(kind="stable").iloc[::-1], np.zeros(n_folds), []
    for size in sizes:
        folds.append(loads.argmin())
        loads[folds[-1]] += size
    return pd.Series(folds, sizes.index)


def _own_sizes(_shared: None, _index: int, first_row: int, groups: Any) -> pd.Series[int]:
    groups = pd.Series(np.asarray(as_vector(groups)))
    for row in np.flatnonzero(groups.isna())[:1]:
        raise ValueError(f"cv_groups[{first_row + row}] is missing")
    return _few_sizes([groups.value_counts()])


def _few_sizes(parts: list[pd.Series[int]]) -> pd.Series[int]:
    return pd.concat(parts).groupby(level=0).sum().iloc[: MAX_COUNTED + 1]


def _ask(blocks: Blocks, reading: Reading, query: bytes) -> bytes:
    return bytes(blocks.gather(_answer, (reading, query), _native.merge))


def _answer(
    shared: tuple[Reading, bytes],
    index: int,
    first_row: int,
    x: Any,
    y: Any,
    sample_weight: Any,
    offset: Any,
    folds: Any = None,
    cv_groups: Any = None,
) -> bytes:
    (reading, query), n_rows = shared, x.shape[0]
    if reading.fold_of is not None:
        # Through a dict, since an index that threads share builds its hash table unsafely.
        folds = pd.Series(np.asarray(cv_groups)).map(reading.fold_of.to_dict()).to_numpy()
    elif cv_groups is not None:
        folds = pd.util.hash_array(np.asarray(cv_groups))
    block = {
        "index": index,
        "first_row": first_row,
        "x": _arrays.matrix(x),
        "y": encode_as(y, reading.family, reading.classes)["values"],
        "weights": _arrays.per_row(sample_weight, "sample_weight", n_rows),
        "offsets": _arrays.per_row(offset, "offset", n_rows),
        "folds": None if folds is None else folds.astype(np.uintp),
        "family": reading.family,
        "huber_delta": reading.huber_delta,
    }
    return _native.answer(query, block)


def accuracy(
    predict: Callable[..., Any], X: Table, y: Any, sample_weight: Any, offset: Any
) -> float:
    """The weighted share of the labels that `predict` gets right."""
    _arrays.require_y(y)
    right, total = Blocks(X, y=y, sample_weight=sample_weight, offset=offset).gather(
        _tally, predict, sum
    )
    return float(right / total)


def _tally(
    predict: Callable[..., Any],
    _index: int,
    _first: int,
    x: Any,
    y: Any,
    sample_weight: Any,
    offset: Any,
) -> Any:
    is_right = predict(x, offset) == _arrays.labels(y)
    weights = _arrays.per_row(
        1 if sample_weight is None else sample_weight, "sample_weight", len(is_right)
    )
    return np.dot([is_right, np.ones(len(is_right))], np.asarray(weights))
