"""Carries the native module's queries to blocks of rows, and their merged answers back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .. import _native
from .._input import arrays, frames, variables
from .._input.data import Data, as_counted
from .._input.response import distinct, encode, holds_proportions, settled
from .blocks import Blocks, as_vector

#: The native module's limit, past which no more labels are gathered.
MAX_CLASSES = 1024
#: Among more groups of rows than this, a hash fills the folds evenly enough.
MAX_COUNTED = 10_000

#: Some distinct labels, and the order of all if they are ordered categories.
Labels = tuple[NDArray[Any], list[Any] | None]


@dataclass(frozen=True)
class Reading:
    """What a block needs to turn its X and y into numbers, and its groups of rows into folds."""

    holds_frames: bool
    family: _native.Family
    classes: NDArray[Any] | None
    fold_of: pd.Series[int] | None


@dataclass(frozen=True)
class Cluster:
    """Data in blocks, as the native module takes them."""

    n_columns: int
    n_responses: int
    has_offsets: bool
    holds_frames: bool
    classes: NDArray[Any] | None
    ask: Callable[[bytes], bytes]
    #: Fewer than were asked for, if there are fewer groups of rows.
    n_folds: int


def connect(
    data: Data, family: _native.Family, holds_frames: bool, n_folds: int = 0, **folding: Any
) -> Cluster:
    """`folding` has the vectors that tell each row's fold."""
    blocks = blocks_of(data, **folding)
    _native.check_width(n_columns := blocks.specimen.shape[1])
    classes, n_responses = None, blocks.widths.get("y", 1) if family.is_least_squares else 1
    if family.target != "values":
        classes = find_classes(data, family) if data.classes is None else data.classes
        n_responses = len(settled(classes)) if family.target == "classes" else 1
    fold_of = None if folding.get("cv_groups") is None else _deal_groups(blocks, n_folds)
    ask = partial(_ask, blocks, Reading(holds_frames, family, classes, fold_of))
    n_folds = n_folds if fold_of is None else fold_of.nunique()
    has_offsets = data.offset is not None
    return Cluster(n_columns, n_responses, has_offsets, holds_frames, classes, ask, n_folds)


def blocks_of(data: Data, **folding: Any) -> Blocks:
    arrays.require_y(data.y)
    return Blocks(data.X, **data.vectors, **folding)


def find_classes(data: Data, family: _native.Family) -> NDArray[Any] | None:
    """The classes of the rows that count, unless y holds proportions of successes."""
    blocks = blocks_of(data)
    if data.sample_weight is None:
        labels, order = blocks.gather(_own_labels, None, _few_labels, alone="y")
    else:
        labels, order = blocks.gather(_counted_labels, None, _few_labels)
    if len(labels) > MAX_CLASSES and not (family.target == "binary" and holds_proportions(labels)):
        raise ValueError(f"y has more than {MAX_CLASSES} classes")
    return encode(labels if order is None else pd.Categorical(labels, order, True), family)[2]


def _own_labels(_shared: None, _index: int, first_row: int, y: Any) -> Labels:
    y = as_vector(y)
    return _few_labels([(arrays.labels(y, first_row), frames.declared_order(y))])


def _counted_labels(
    _shared: None, index: int, first_row: int, _x: Any, **vectors: Any
) -> Labels | None:
    weights = vectors["sample_weight"]
    if not np.any(weights):
        return None
    return _own_labels(None, index, first_row, as_counted(vectors["y"], weights))


def _few_labels(parts: list[Labels]) -> Labels:
    labels = distinct(np.concatenate([labels for labels, _ in parts]))[: MAX_CLASSES + 1]
    return labels, max((order for _, order in parts), key=lambda order: len(order or []))


def _deal_groups(blocks: Blocks, n_folds: int) -> pd.Series[int] | None:
    """Each group's fold, or None if there are many."""
    sizes = blocks.gather(_own_sizes, None, _few_sizes, alone="cv_groups")
    if len(sizes) > MAX_COUNTED:
        return None
    folds = _native.deal_groups([[size] for size in sizes], n_folds)
    return pd.Series(folds, sizes.index)


def _own_sizes(_shared: None, _index: int, first_row: int, groups: Any) -> pd.Series[int]:
    groups = pd.Series(np.asarray(as_vector(groups)))
    if groups.isna().any():
        raise ValueError(f"cv_groups[{first_row + groups.isna().argmax()}] is missing")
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
    folds: Any = None,
    cv_groups: Any = None,
    **vectors: Any,
) -> bytes:
    reading, query = shared
    if reading.fold_of is not None:
        # Through a dict, since an index that threads share builds its hash table unsafely.
        folds = pd.Series(np.asarray(cv_groups)).map(reading.fold_of.to_dict()).to_numpy()
    elif cv_groups is not None:
        folds = pd.util.hash_array(np.asarray(cv_groups))
    frame = variables.to_fit(x)[0] if reading.holds_frames else None
    rows = Data(x, **vectors, classes=settled(reading.classes)).rows(reading.family, frame)
    folds = None if folds is None else folds.astype(np.uintp)
    block = {"index": index, "first_row": first_row, "rows": rows, "folds": folds}
    return _native.answer(query, {**block, "family": reading.family})
