"""A table's variables as the native module takes them: numbers, or codes and their levels."""

from __future__ import annotations

import warnings
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from .. import _native
from ..exceptions import UnseenLevelWarning
from . import arrays, frames, levels
from .arrays import Table


def to_fit(X: Table) -> tuple[tuple[Any, ...], list[Hashable]]:
    """The native form, and the labels of its variables."""
    frame, variables = _as_frame(X), []
    for label, column in zip(frame.labels, frame.columns(), strict=True):
        values = _read(column, frames.contents(column) == "levels")
        if isinstance(values, levels.Factor) and not values.is_declared:
            levels.require_factor(label, values.levels)
        variables.append((str(label), values))
    return ("frame", frame.shape, _native.Frame(variables)), frame.labels


def to_predict(X: Table, model: _native.Model, labels: Sequence[Hashable]) -> tuple[Any, ...]:
    """X in the columns of a model whose variables had these labels."""
    kinds = zip(labels, model.factors or [], strict=True)
    read = [(label, is_factor) for label, is_factor in kinds if is_factor is not None]
    frame = _as_frame(X, labels)
    columns = frame.select(frames.places_of([label for label, _ in read], frame)).columns()
    variables = [
        (str(label), _read(column, is_factor))
        for (label, is_factor), column in zip(read, columns, strict=True)
    ]
    # A model of identifiers alone reads nothing, but must know the number of rows.
    native = _native.Frame(variables or [("", np.zeros(frame.shape[0]))])
    encoded = model.encode(native)
    if unseen := model.unseen_levels(native):
        counts = ", ".join(
            f"{name!r} in {count} of {frame.shape[0]} rows" for name, count in unseen
        )
        message = f"levels that the fit has not seen get the average effect: the column {counts}"
        warnings.warn(message, UnseenLevelWarning, stacklevel=2)
    return "encoded", (frame.shape[0], model.n_features), encoded


def _as_frame(X: Table, labels: Sequence[Hashable] | None = None) -> frames.Frame:
    """An array's columns get these labels, or else their numbers."""
    arrays.require_at_hand(X)
    if isinstance(X, arrays.Structured):
        raise ValueError(f"the model was fitted to a frame, so X cannot be a {type(X).__name__}")
    if sp.issparse(X):
        _native.Frame.check_shape(*X.shape)
        X = X.toarray()
    if (frame := frames.read(X)) is None:
        table = arrays.table(X, "X")
        if labels is not None and table.shape[1] != len(labels):
            raise ValueError(
                f"X has {table.shape[1]} unnamed columns, but the fit had {len(labels)}"
            )
        frame = frames.read(pd.DataFrame(table, columns=arrays.index_of(labels), copy=False))
    assert frame is not None
    return frame


def _read(column: frames.Series, is_factor: bool) -> Any:
    if is_factor and frames.contents(column) != "other":
        return levels.factor(column)
    return np.require(frames.numbers(column, "X"), None, ["C", "A"])
