"""A Dask array or data frame as blocks of rows, which stay where they are."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Real
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
from dask.delayed import delayed

from ._arrays import Table, is_dask, specimen

#: How many results are merged in one task.
FAN_IN = 8


class Blocks:
    """X, and vectors with an entry for each of its rows."""

    def __init__(self, X: Table, **vectors: Any) -> None:
        self.specimen = specimen(X)
        is_array = isinstance(X, da.Array)
        X = X.rechunk({1: -1}) if is_array else X
        self.lengths: tuple[float, ...] = X.chunks[0] if is_array else (np.nan,) * X.npartitions
        self.is_sized = not np.isnan(self.lengths).any()
        self.x = _pieces(X)
        self.vectors = {name: self._split(values, name) for name, values in vectors.items()}

    def _split(self, values: Any, name: str) -> list[Any]:
        if values is None or isinstance(values, Real):
            return [values] * len(self.x)
        if not is_dask(values):
            values = da.from_array(np.asarray(values), chunks=-1, name=False)
        if values.ndim == 0 or values.shape[1:] not in ((), (1,)):
            raise ValueError(
                f"with a Dask X, {name} must be one column: "
                "fit each response by itself, or X on one machine"
            )
        if (
            isinstance(values, da.Array)
            and self.is_sized
            and not np.isnan(len_of := values.shape[0])
        ):
            if len_of != sum(self.lengths):
                raise ValueError(f"{name} has {len_of} entries, but X has {sum(self.lengths)} rows")
            values = values.rechunk({0: self.lengths})
        if values.npartitions != len(self.x):
            raise ValueError(
                f"{name} must be split into the same blocks as X: take both from one Dask data "
                "frame, or give arrays of known sizes, as from to_dask_array(lengths=True)"
            )
        return _pieces(values)

    def each(self, function: Callable[..., Any], shared: Any) -> list[Any]:
        """Lazily, ``function(shared, index, first_row, x, **vectors)`` of each block, or None if
        that is empty. `first_row` is 0 where it is not known."""
        starts = np.cumsum([0, *self.lengths]) if self.is_sized else np.zeros(len(self.x))
        shared, task = delayed(shared, traverse=False), delayed(_on_block)
        return [
            task(function, shared, index, int(starts[index]), x, **self._vectors_of(index))
            for index, x in enumerate(self.x)
        ]

    def _vectors_of(self, index: int) -> dict[str, Any]:
        return {name: pieces[index] for name, pieces in self.vectors.items()}

    def map(self, predict: Callable[..., Any]) -> Any:
        """A Dask array of ``predict(x, **vectors)``. Settings that it refuses, it refuses now."""
        zeros = {
            name: None if pieces[0] is None else [0.0] for name, pieces in self.vectors.items()
        }
        meta = predict(self.specimen, **zeros)[:0]
        parts = [delayed(_or)(part, meta) for part in self.each(_predicted, predict)]
        shapes = [(length, *meta.shape[1:]) for length in self.lengths]
        return da.concatenate(
            [da.from_delayed(*it, meta=meta) for it in zip(parts, shapes, strict=True)]
        )


def gather(parts: list[Any], merge: Callable[[list[Any]], Any]) -> Any:
    """The lazy `parts` that are not None, merged on the workers in a fixed order."""
    while True:
        starts = range(0, len(parts), FAN_IN)
        parts = [delayed(_merged)(merge, *parts[start : start + FAN_IN]) for start in starts]
        if len(parts) == 1:
            break
    if (result := parts[0].compute()) is None:
        raise ValueError("X has no rows")
    return result


def _pieces(collection: Any) -> list[Any]:
    # Optimised apart, X and y would each read a source that they share.
    pieces = collection.to_delayed(optimize_graph=False)
    return list(pieces.ravel() if isinstance(pieces, np.ndarray) else pieces)


def _on_block(
    function: Callable[..., Any], shared: Any, index: int, first_row: int, x: Any, **vectors: Any
) -> Any:
    try:
        for name, values in vectors.items():
            if np.ndim(values) and len(values) != x.shape[0]:
                raise ValueError(f"{name} has {len(values)} entries, but X has {x.shape[0]} rows")
            if np.ndim(values) == 2:
                vectors[name] = (
                    values.iloc[:, 0] if isinstance(values, pd.DataFrame) else values[:, 0]
                )
        return function(shared, index, first_row, x, **vectors) if x.shape[0] else None
    except ValueError as error:
        raise ValueError(f"in block {index}: {error}") from error


def _predicted(
    predict: Callable[..., Any], _index: int, _first: int, x: Any, **vectors: Any
) -> Any:
    return predict(x, **vectors)


def _or(value: Any, default: Any) -> Any:
    return default if value is None else value


def _merged(merge: Callable[[list[Any]], Any], *parts: Any) -> Any:
    present = [part for part in parts if part is not None]
    return merge(present) if present else None
