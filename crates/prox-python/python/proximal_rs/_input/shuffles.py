"""Whether the rows of two Dask collections are sure to be in one order.

A shuffle, as in a merge, may order its rows anew each time that it runs. So two collections pair
by position only if they share their shuffles, which then run once for both. A persisted data frame
may be the result of any.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from dask.base import compute
from dask.core import get_dependencies, istask

SHUFFLE = re.compile(r"(disk|task|simple|p2p)shuffle|hashjoinp2p")
#: The step that turns a data frame into an array, and data that are still in the order given.
TO_ARRAY, GIVEN = re.compile(r"(^|-)values-"), re.compile(r"frompandas|array|original")
REMEDY = "take both from one Dask data frame, and persist that frame rather than its parts"


@dataclass(frozen=True)
class History:
    """The names of a collection's steps, and of those that leave the order of rows unknown."""

    steps: frozenset[str] = frozenset()
    unordered: frozenset[str] = frozenset()
    is_shuffled: bool = False
    #: Whether it is a data frame or a series whose index says where each row belongs.
    is_indexed: bool = False

    @classmethod
    def of(cls, collection: Any, graph: Any) -> History:
        steps = frozenset(map(_step, graph))
        shuffles = set(filter(SHUFFLE.match, steps))
        is_frame = hasattr(collection, "known_divisions")
        was_frame = not is_frame and any(map(TO_ARRAY.search, steps))
        held = _persisted(collection) if is_frame else _held(graph) if was_frame else set()
        unordered = frozenset(shuffles | held)
        return cls(steps, unordered, bool(shuffles), is_frame and collection.known_divisions)

    def needs_index(self, other: History, name: str) -> bool:
        """Whether only the index can show that the vector `name` pairs with these rows."""
        if self.unordered <= other.steps and other.unordered <= self.steps:
            return False
        if self.is_indexed and other.is_indexed:
            return True
        raise ValueError(
            f"X and {name} may have their rows in different orders, since they were shuffled or "
            f"persisted apart: {REMEDY}"
        )


def require_same_index(x: Any, values: Any, name: str) -> None:
    if not (x.index.is_unique and x.index.equals(values.index)):
        raise ValueError(f"the index does not show that X and {name} are in one order: {REMEDY}")


def require_same_blocks(X: Any, values: Any, name: str) -> None:
    """Refuses the index labels of X in other partitions, which no one block could see."""
    digests = [it.index.map_partitions(_digest, meta=(None, "u8")) for it in (X, values)]
    ours, theirs = compute(*digests)
    if ours.sum() == theirs.sum() and not np.array_equal(ours, theirs):
        raise ValueError(f"{name} has the index labels of X in another order: {REMEDY}")


def beside_local(values: Any, name: str) -> Any:
    """A collection's entries for an X in memory, which cannot have come from the same shuffle."""
    pieces = np.ravel(np.array(values.to_delayed(optimize_graph=False), object))
    if (history := History.of(values, pieces[0].dask)).unordered and not history.is_indexed:
        raise ValueError(
            f"X and {name} may have their rows in different orders, since {name} was shuffled or "
            "persisted apart: compute one data frame, and take both from it"
        )
    return values.compute()


def _digest(index: pd.Index[Any]) -> pd.Series[Any]:
    return pd.Series([pd.util.hash_pandas_object(index).to_numpy().sum()])


def _step(key: Any) -> str:
    return str(key[0] if isinstance(key, tuple) else key)


def _held(graph: Any) -> set[str]:
    """The steps that are results already."""
    tasks = dict(graph)
    firsts = {_step(key): key for key in tasks if not GIVEN.match(_step(key))}
    return {
        step
        for step, key in firsts.items()
        if type(tasks[key]).__name__ == "Future"
        or not (get_dependencies(tasks, key) or istask(tasks[key]))
    }


def _persisted(frame: Any) -> set[str]:
    graphs = (step for step in frame.expr.walk() if type(step).__name__ == "FromGraph")
    parts = ((step.operand("layer"), step.operand("keys")) for step in graphs)
    return {str(keys[0][0]) for layer, keys in parts if len(layer) == len(keys)}
