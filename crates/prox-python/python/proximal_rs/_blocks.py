"""A Dask array or data frame as blocks of rows, which stay where they are.

Each pass is one layer of tasks: with a ``delayed`` per block, Dask's own work would be quadratic.
"""

from __future__ import annotations

from collections.abc import Callable
from numbers import Real
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np
import pandas as pd
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, Task, TaskRef

from ._arrays import Table, is_dask, specimen

#: How many results are merged in one task.
FAN_IN = 8

Merge = Callable[[list[Any]], Any]


class Blocks:
    """X, and vectors with an entry for each of its rows."""

    def __init__(self, X: Table, **vectors: Any) -> None:
        self.specimen = specimen(X)
        is_array = isinstance(X, da.Array)
        X = X.rechunk({1: -1}) if is_array else X
        self.lengths: tuple[float, ...] = X.chunks[0] if is_array else (np.nan,) * X.npartitions
        self.is_sized = not np.isnan(self.lengths).any()
        self._sources: list[Any] = []
        self._x = self._refer(X)
        self._vectors = {name: self._split(values, name) for name, values in vectors.items()}

    def _refer(self, collection: Any) -> list[Any]:
        # Optimised apart, X and y would each read a source that they share.
        pieces = collection.to_delayed(optimize_graph=False)
        pieces = pieces.ravel() if isinstance(pieces, np.ndarray) else pieces
        self._sources.append(pieces[0])
        return [TaskRef(piece.key) for piece in pieces]

    def _split(self, values: Any, name: str) -> list[Any]:
        if values is None or isinstance(values, Real):
            return [values] * len(self._x)
        is_local = not is_dask(values)
        values = np.asarray(values) if is_local else values
        if values.ndim == 0 or values.shape[1:] not in ((), (1,)):
            raise ValueError(
                f"with a Dask X, {name} must be one column: "
                "fit each response by itself, or X on one machine"
            )
        is_array = is_local or isinstance(values, da.Array)
        is_cut = is_array and self.is_sized and not np.isnan(values.shape[0])
        if is_cut and len(values) != sum(self.lengths):
            raise ValueError(
                f"{name} has {len(values)} entries, but X has {sum(self.lengths)} rows"
            )
        chunks = (self.lengths if is_cut else -1, -1)[: values.ndim]
        if is_local:
            values = da.from_array(values, chunks=chunks, name=False)
        elif is_cut:
            values = values.rechunk(chunks)
        if values.npartitions != len(self._x):
            raise ValueError(
                f"{name} must be split into the same blocks as X: take both from one Dask data "
                "frame, or give arrays of known sizes, as from to_dask_array(lengths=True)"
            )
        return self._refer(values)

    def _tasks(self, keys: list[Any], function: Callable[..., Any], shared: Any, empty: Any) -> Any:
        starts = np.cumsum([0, *self.lengths]) if self.is_sized else np.zeros(len(keys))
        name = f"shared-{keys[0][0]}"
        tasks: dict[Any, Any] = {name: DataNode(name, (function, shared, empty))}
        for index, (key, x) in enumerate(zip(keys, self._x, strict=True)):
            vectors = {name: pieces[index] for name, pieces in self._vectors.items()}
            tasks[key] = Task(
                key, _on_block, TaskRef(name), index, int(starts[index]), x, **vectors
            )
        return tasks

    def map(self, predict: Callable[..., Any]) -> Any:
        """A Dask array of ``predict(x, **vectors)``. Settings that it refuses, it refuses now."""
        zeros = {
            name: None if pieces[0] is None else [0.0] for name, pieces in self._vectors.items()
        }
        meta, name = predict(self.specimen, **zeros)[:0], f"predict-{uuid4().hex}"
        keys = [(name, index) + (0,) * (meta.ndim - 1) for index in range(len(self._x))]
        tasks = self._tasks(keys, _predicted, predict, meta)
        chunks = (self.lengths, *((length,) for length in meta.shape[1:]))
        return da.Array(
            HighLevelGraph.from_collections(name, tasks, self._sources), name, chunks, meta=meta
        )

    def gather(self, function: Callable[..., Any], shared: Any, merge: Merge) -> Any:
        """``function(shared, index, first_row, x, **vectors)`` of each block that has rows, merged
        on the workers in a fixed order. `first_row` is 0 where it is not known."""
        name = f"pass-{uuid4().hex}"
        keys = [(name, index) for index in range(len(self._x))]
        return self._reduce(self._tasks(keys, function, shared, None), [*map(TaskRef, keys)], merge)

    def gather_vector(self, name: str, merge: Merge) -> Any:
        """The pieces of one vector, merged without reading X."""
        return self._reduce({}, self._vectors[name], merge, fan_in=1)

    def _reduce(self, tasks: Any, parts: list[Any], merge: Merge, fan_in: int = FAN_IN) -> Any:
        name = f"merge-{uuid4().hex}"
        while True:
            batches = [parts[start : start + fan_in] for start in range(0, len(parts), fan_in)]
            keys = [(name, len(tasks) + place) for place in range(len(batches))]
            for key, batch in zip(keys, batches, strict=True):
                tasks[key] = Task(key, _merged, merge, *batch)
            parts, fan_in = [*map(TaskRef, keys)], FAN_IN
            if len(parts) == 1:
                break
        graph = HighLevelGraph.from_collections(name, tasks, self._sources)
        if (result := Delayed(keys[0], graph, layer=name).compute()) is None:
            raise ValueError("X has no rows")
        return result


def _on_block(job: tuple[Any, ...], index: int, first_row: int, x: Any, **vectors: Any) -> Any:
    function, shared, empty = job
    try:
        for name, values in vectors.items():
            if np.ndim(values) and len(values) != x.shape[0]:
                raise ValueError(f"{name} has {len(values)} entries, but X has {x.shape[0]} rows")
            if np.ndim(values) == 2:
                is_frame = isinstance(values, pd.DataFrame)
                vectors[name] = values.iloc[:, 0] if is_frame else values[:, 0]
        return function(shared, index, first_row, x, **vectors) if x.shape[0] else empty
    except ValueError as error:
        raise ValueError(f"in block {index}: {error}") from error


def _predicted(
    predict: Callable[..., Any], _index: int, _first: int, x: Any, **vectors: Any
) -> Any:
    return predict(x, **vectors)


def _merged(merge: Merge, *parts: Any) -> Any:
    present = [part for part in parts if part is not None]
    return merge(present) if present else None
