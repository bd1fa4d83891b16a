"""Refuses Dask collections whose graphs show that their rows may be in different orders.

A shuffle, as in a merge, may order its rows anew each time that it runs. So two collections pair
by position only if they share their shuffles, which then run once for both. Persisting drops the
graph, and Dask does not record what was persisted together, so persisted data are trusted.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from dask.base import compute

#: An array that was made from a data frame has no expression, so only names tell of its shuffles.
SHUFFLE = re.compile(r"(disk|task|simple|p2p)shuffle|hashjoinp2p")
#: Dask fuses a merge into a later step, which keeps its name, only if nothing else uses the merge.
FUSED_MERGE = "getitem-blockwisemerge"
REMEDY = "take both from one Dask data frame, and persist that frame rather than its parts"


@dataclass(frozen=True)
class History:
    """The names of a collection's steps."""

    steps: frozenset[str]
    shuffles: frozenset[str]
    #: Persisted data frames and series that show a merge of their own.
    merges: frozenset[str]
    #: Whether it is a data frame or a series whose index says where each row belongs.
    is_indexed: bool

    @classmethod
    def of(cls, collection: Any, graph: Any) -> History:
        steps = frozenset(map(_step, graph))
        fused = (key for key in graph if FUSED_MERGE in _step(key))
        merges = (_step(key) for key in fused if isinstance(graph[key], pd.DataFrame | pd.Series))
        is_indexed = getattr(collection, "known_divisions", False)
        return cls(steps, frozenset(filter(SHUFFLE.match, steps)), frozenset(merges), is_indexed)

    @property
    def is_shuffled(self) -> bool:
        return bool(self.shuffles)

    def needs_index(self, other: History, name: str) -> bool:
        """Whether only the index can show that the vector `name` pairs with these rows."""
        merged_apart = self.merges and other.merges and self.merges.isdisjoint(other.merges)
        if self.shuffles == other.shuffles and not merged_apart:
            return False
        if self.is_indexed and other.is_indexed:
            return True
        raise ValueError(
            f"X and {name} may have their rows in different orders, since they were shuffled "
            f"apart: {REMEDY}"
        )


def require_same_index(x: Any, values: Any, name: str) -> None:
    if not (x.index.is_unique and x.index.equals(values.index)):
        raise ValueError(f"the index does not show that X and {name} are in one order: {REMEDY}")


def require_same_blocks(X: Any, values: Any, name: str) -> None:
    """Refuses the index labels of X in other partitions, which no one block could see."""
    digests = [table.index.map_partitions(_digest, meta=(None, "u8")) for table in (X, values)]
    ours, theirs = compute(*digests)
    if ours.sum() == theirs.sum() and not np.array_equal(ours, theirs):
        raise ValueError(f"{name} has the index labels of X in another order: {REMEDY}")


def beside_local(values: Any, name: str) -> Any:
    """A collection's entries for an X in memory, which cannot have come from the same shuffle."""
    pieces = np.ravel(np.array(values.to_delayed(optimize_graph=False), object))
    if (history := History.of(values, pieces[0].dask)).is_shuffled and not history.is_indexed:
        raise ValueError(
            f"X and {name} may have their rows in different orders, since {name} was shuffled "
            "apart: compute one data frame, and take both from it"
        )
    return values.compute()


def _digest(index: pd.Index[Any]) -> pd.Series[Any]:
    return pd.Series([pd.util.hash_pandas_object(index).to_numpy().sum()])


def _step(key: Any) -> str:
    return str(key[0] if isinstance(key, tuple) else key)
