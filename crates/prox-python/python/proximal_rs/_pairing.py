"""Whether the rows of two Dask collections are sure to be in one order.

A shuffle, as in a merge, may order its rows anew each time that it runs. So two collections pair
by position only if they share their shuffles, which then run once for both. A persisted data frame
may be the result of any.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

SHUFFLE = re.compile(r"(disk|task|simple|p2p)shuffle|hashjoinp2p")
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
        steps = frozenset(str(key[0] if isinstance(key, tuple) else key) for key in graph)
        shuffles = set(filter(SHUFFLE.match, steps))
        is_frame = hasattr(collection, "known_divisions")
        unordered = frozenset(shuffles | (_persisted(collection) if is_frame else set()))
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


def _persisted(frame: Any) -> set[str]:
    graphs = (step for step in frame.expr.walk() if type(step).__name__ == "FromGraph")
    parts = ((step.operand("layer"), step.operand("keys")) for step in graphs)
    return {str(keys[0][0]) for layer, keys in parts if len(layer) == len(keys)}
