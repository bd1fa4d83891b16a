"""A Dask array or data frame as blocks of rows, which stay where they are.

Each pass is one layer of tasks: with a ``delayed`` per block, Dask's own work would be quadratic.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from numbers import Real
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np
import pandas as pd
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, Task, TaskRef

from .._input.arrays import Table, is_dask, specimen, unmasked
from .._input.data import paired
from .._input.frames import column_labels
from .._input.shuffles import History, require_same_blocks, require_same_index
from ..exceptions import UnseenLevelWarning

#: How many results are merged in one task: few tasks, none of which holds much.
FAN_IN = 8

Merge = Callable[[list[Any]], Any]


@dataclass(frozen=True)
class Job:
    """What is done with each block."""

    function: Callable[..., Any]
    shared: Any
    #: The result of a block without rows.
    empty: Any = None
    columns: list[Any] | None = None
    #: The vectors that must show by their index that they pair with X.
    by_index: frozenset[str] = frozenset()
    #: Whether to undo a shuffle's random order, so that every pass draws the same folds.
    sorts_rows: bool = False


class Blocks:
    """X, and vectors with an entry for each of its rows. y and the offset may be tables."""

    def __init__(self, X: Table, **vectors: Any) -> None:
        self.specimen = specimen(X)
        is_array = isinstance(X, da.Array)
        X = X.rechunk({1: -1}) if is_array else X
        self.lengths: tuple[float, ...] = X.chunks[0] if is_array else (np.nan,) * X.npartitions
        self.is_sized = not np.isnan(self.lengths).any()
        self._frame = None if is_array else X
        self._sources: list[Any] = []
        self._by_index: set[str] = set()
        #: The number of columns of each vector that has several.
        self.widths: dict[str, int] = {}
        self._x, self._history = self._refer(X)
        self._vectors = {name: self._split(values, name) for name, values in vectors.items()}

    def _refer(self, collection: Any) -> tuple[list[Any], History]:
        # Optimised apart, X and y would each read, and each shuffle, a source that they share.
        pieces = collection.to_delayed(optimize_graph=False)
        pieces = pieces.ravel() if isinstance(pieces, np.ndarray) else pieces
        self._sources.append(pieces[0])
        return [TaskRef(piece.key) for piece in pieces], History.of(collection, pieces[0].dask)

    def _split(self, values: Any, name: str) -> list[Any]:
        if values is None or (isinstance(values, Real) and name != "y"):
            return [values] * len(self._x)
        if isinstance(values, pd.Series | pd.DataFrame) and self._frame is not None:
            # Its index stays, to be compared with that of X.
            values = import_module("dask.dataframe").from_pandas(values, 1, sort=False)
        is_local = not is_dask(values)
        values = np.asarray(unmasked(values, name)) if is_local else values
        if isinstance(values, Delayed) or values.ndim == 0:
            raise ValueError(f"{name} must be an array or a series, with an entry for each row")
        if values.shape[1:] not in ((), (1,)):
            if values.ndim > 2 or name not in ("y", "offset"):
                raise ValueError(f"{name} has too many dimensions or columns")
            self.widths[name] = values.shape[1]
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
        elif is_array and name in self.widths:
            values = values.rechunk({1: -1})
        if values.npartitions != len(self._x):
            raise ValueError(
                f"{name} must be split into the same blocks as X: take both from one Dask data "
                "frame, or give X as an array of known size, from X.to_dask_array(lengths=True)"
            )
        pieces, history = self._refer(values)
        if self._history.needs_index(history, name):
            self._by_index.add(name)
        elif not (is_array or self._frame is None or history.steps & self._history.steps):
            require_same_blocks(self._frame, values, name)
        return pieces

    def _job(self, function: Callable[..., Any], shared: Any, empty: Any, sorts_rows: bool) -> Job:
        columns, by_index = column_labels(self.specimen), frozenset(self._by_index)
        return Job(function, shared, empty, columns, by_index, sorts_rows)

    def _tasks(self, keys: list[Any], job: Job, alone: str | None = None) -> Any:
        # An error in a table of responses counts its row within the block.
        has_starts = self.is_sized and not self.widths
        starts = np.cumsum([0, *self.lengths]).tolist() if has_starts else [None] * len(keys)
        name = f"job-{keys[0][0]}"
        tasks: dict[Any, Any] = {name: DataNode(name, job)}
        for index, key in enumerate(keys):
            vectors = {role: pieces[index] for role, pieces in self._vectors.items()}
            x, vectors = (vectors[alone], {}) if alone else (self._x[index], vectors)
            tasks[key] = Task(key, _on_block, TaskRef(name), index, starts[index], x, **vectors)
        return tasks

    def map(self, predict: Callable[..., Any]) -> Any:
        """A Dask array of ``predict(x, **vectors)``. Settings that it refuses, it refuses now."""
        zeros = {
            name: None if pieces[0] is None else [0.0] for name, pieces in self._vectors.items()
        }
        with warnings.catch_warnings():
            warnings.simplefilter(
                "ignore", UnseenLevelWarning
            )  # The specimen's levels are made up.
            meta = predict(self.specimen, **zeros)[:0]
        return self.stack(predict, meta)

    def stack(self, function: Callable[..., Any], meta: Any) -> Any:
        """A Dask array of ``function(x, **vectors)``, which is `meta` for a block without rows."""
        name = f"predict-{uuid4().hex}"
        keys = [(name, index) + (0,) * (meta.ndim - 1) for index in range(len(self._x))]
        tasks = self._tasks(keys, self._job(_predicted, function, meta, False))
        chunks = (self.lengths, *((length,) for length in meta.shape[1:]))
        graph = HighLevelGraph.from_collections(name, tasks, self._sources)
        return da.Array(graph, name, chunks, meta=meta)

    def gather(
        self, function: Callable[..., Any], shared: Any, merge: Merge, alone: str | None = None
    ) -> Any:
        """``function(shared, index, first_row, x, **vectors)`` of each block that has rows, merged
        on the workers in a fixed order. If a vector is named `alone`, it stands in for them all."""
        name = f"pass-{uuid4().hex}"
        keys = [(name, index) for index in range(len(self._x))]
        job = self._job(function, shared, None, self._history.is_shuffled)
        tasks = self._tasks(keys, Job(function, shared) if alone else job, alone)
        while len(keys) > 1:
            batches = [keys[start : start + FAN_IN] for start in range(0, len(keys), FAN_IN)]
            keys = [(name, len(tasks) + place) for place in range(len(batches))]
            for key, batch in zip(keys, batches, strict=True):
                tasks[key] = Task(key, _merged, merge, *map(TaskRef, batch))
        graph = HighLevelGraph.from_collections(name, tasks, self._sources)
        if (result := Delayed(keys[0], graph, layer=name).compute()) is None:
            raise ValueError("X has no rows")
        return result


def map_to_frame(function: Callable[[Any], pd.DataFrame], X: Table, columns: pd.Index[Any]) -> Any:
    """A Dask data frame of the numbers that `function` gives for each block, with X's index."""
    # This is lazy too, and refuses at once what `function` would.
    array = Blocks(X).map(lambda block: function(block).to_numpy())
    if isinstance(X, da.Array):
        return array.to_dask_dataframe(columns=list(columns))
    empty = pd.DataFrame(index=X._meta.index, columns=columns, dtype=float)
    return X.map_partitions(lambda block: function(block) if len(block) else empty, meta=empty)


def _on_block(job: Job, index: int, first_row: int | None, x: Any, **vectors: Any) -> Any:
    try:
        for name, values in vectors.items():
            if np.ndim(values) and len(values) != x.shape[0]:
                raise ValueError(f"{name} has {len(values)} entries, but X has {x.shape[0]} rows")
            if name in job.by_index:
                require_same_index(x, values, name)
            vectors[name] = as_vector(values)
        if not x.shape[0]:
            return job.empty
        vectors = {name: paired(x, values, name) for name, values in vectors.items()}
        x = x if job.columns is None else _by_name(x, job.columns)
        if job.sorts_rows:
            x, vectors = _sorted(x, vectors)
        return job.function(job.shared, index, first_row or 0, x, **vectors)
    except ValueError as error:
        if first_row is None or job.function is _predicted:
            raise ValueError(f"in block {index}, counting from its first row: {error}") from error
        raise


def _by_name(x: pd.DataFrame, columns: list[Any]) -> pd.DataFrame:
    if column_labels(x) == columns:
        return x
    if set(x.columns) != set(columns) or x.shape[1] != len(set(columns)):
        raise ValueError(f"X has the columns {list(x.columns)}, but must have {columns}")
    return x[columns]


def _sorted(x: Any, vectors: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The rows in an order that depends only on what they hold."""
    own = {name: values for name, values in vectors.items() if np.ndim(values)}
    hashes = [
        pd.util.hash_pandas_object(pd.DataFrame(part), index=False) for part in (x, *own.values())
    ]
    order = np.lexsort(hashes)
    taken = {name: values.take(order, axis=0) for name, values in own.items()}
    return x.take(order, axis=0), {**vectors, **taken}


def as_vector(values: Any) -> Any:
    """A table's only column. All else is left alone."""
    if np.ndim(values) < 2 or values.shape[1] > 1:
        return values
    return values.iloc[:, 0] if isinstance(values, pd.DataFrame) else values[:, 0]


def _predicted(
    predict: Callable[..., Any], _index: int, _first: int, x: Any, **vectors: Any
) -> Any:
    return predict(x, **vectors)


def _merged(merge: Merge, *parts: Any) -> Any:
    present = [part for part in parts if part is not None]
    return merge(present) if present else None
