"""The ways to say which columns belong together."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ._arrays import Floats, count, vector

GroupsLike: TypeAlias = int | Iterable[Any] | Mapping[Any, Any] | Callable[[str], Hashable] | None
WeightsLike: TypeAlias = Mapping[Any, float] | ArrayLike | None


class by_variable:
    """Group the columns that an encoder made from each variable, by their names.

    A column belongs to the longest variable that its name starts with, as whole words and after
    any prefix from a ``ColumnTransformer``. So ``onehot__city_Oslo`` belongs to ``city``, and
    ``age_sp_3`` to ``age``. The encoder must give a data frame.

    Parameters
    ----------
    variables : iterable of str
        The names before encoding, such as the raw data frame's ``columns``.

    Examples
    --------
    >>> by_variable(["age", "age_group"])("onehot__age_group_young")
    'age_group'
    """

    def __init__(self, variables: Iterable[str]) -> None:
        self.variables = frozenset([variables] if isinstance(variables, str) else variables)

    def __call__(self, column: str) -> str:
        """The variable that `column` was made from."""
        for start in [*(prefix.end() for prefix in re.finditer("__", column)), 0]:
            name = column[start:]
            ends = [len(name), *(gap.start() for gap in re.finditer(r"[\W_]", name))]
            if matches := [name[:end] for end in ends if name[:end] in self.variables]:
                return max(matches, key=len)
        raise ValueError(f"the column {column!r} is named after none of the variables")

    def __repr__(self) -> str:
        return f"by_variable({sorted(self.variables, key=str)})"


@dataclass(frozen=True)
class Grouping:
    """Group k is called ``labels[k]``, and holds ``columns[bounds[k]:bounds[k + 1]]``."""

    labels: Sequence[Hashable]
    columns: NDArray[Any]
    bounds: NDArray[Any]

    def weights(self, weights: WeightsLike) -> Floats | None:
        """One weight per group, in order."""
        if isinstance(weights, pd.Series) and not isinstance(weights.index, pd.RangeIndex):
            weights = weights.to_dict()
        if not isinstance(weights, Mapping):
            return None if weights is None else vector(weights, "group_weights")
        known = set(self.labels)
        for label in (label for label in weights if label not in known):
            raise ValueError(f"group_weights has {label!r}, which is not a group")
        for label in (label for label in self.labels if label not in weights):
            raise ValueError(f"group_weights has no weight for the group {label!r}")
        return vector([weights[label] for label in self.labels], "group_weights")


def resolve(
    groups: GroupsLike, n_columns: int, names: list[str] | None, may_overlap: bool
) -> Grouping:
    """The groups of a matrix with these columns."""
    if groups is None:
        return Grouping(names or range(n_columns), np.arange(n_columns), np.arange(n_columns + 1))
    if isinstance(groups, Integral):
        starts = np.arange(0, n_columns, count(groups, "groups, as a block size,", least=1))
        return Grouping(range(len(starts)), np.arange(n_columns), np.r_[starts, n_columns])
    if callable(groups):
        if names is None:
            raise ValueError(
                "these groups need column names: pass a data frame, "
                'or call set_output(transform="pandas") on the pipeline'
            )
        return _from_labels([groups(name) for name in names])
    if isinstance(groups, Mapping):
        return _from_lists(list(groups), groups.values(), n_columns, names)
    if isinstance(groups, str | set | frozenset) or not isinstance(groups, Iterable):
        raise TypeError(
            f"groups must be labels, lists of columns, a mapping or a size, not {groups!r}"
        )
    if isinstance(groups, pd.Series) and names and set(groups.index) == set(names):
        groups = groups[names]
    given: Any = groups
    entries = given if isinstance(given, np.ndarray) else list(given)
    first = entries[0] if len(entries) else None
    # Tuples can be labels too, if there is one per column.
    is_list = isinstance(first, list | range | set | np.ndarray | pd.Index)
    if is_list or (isinstance(first, tuple) and (may_overlap or len(entries) != n_columns)):
        return _from_lists(range(len(entries)), entries, n_columns, names)
    if len(entries) != n_columns:
        raise ValueError(f"groups has {len(entries)} labels, but X has {n_columns} columns")
    return _from_labels(entries)


def _from_labels(labels: list[Any] | NDArray[Any]) -> Grouping:
    if not isinstance(labels, np.ndarray):
        labels = np.fromiter(labels, dtype=object, count=len(labels))
    codes, distinct = pd.factorize(labels)
    for column in np.flatnonzero(codes < 0)[:1]:
        raise ValueError(f"groups[{column}] is {labels[column]}, but must be a label")
    try:
        order = np.argsort(distinct)
    except TypeError:
        order = np.argsort([f"{type(label).__name__} {label!r}" for label in distinct])
    codes = np.argsort(order)[codes]
    bounds = np.r_[0, np.cumsum(np.bincount(codes))]
    return Grouping(distinct[order].tolist(), np.argsort(codes, kind="stable"), bounds)


def _from_lists(
    labels: Sequence[Hashable], lists: Iterable[Any], n_columns: int, names: list[str] | None
) -> Grouping:
    places = {name: place for place, name in enumerate(names or [])}
    columns, bounds = [], [0]
    for label, members in zip(labels, lists, strict=True):
        for member in [members] if isinstance(members, str | Integral) else members:
            place: Any = places.get(member) if isinstance(member, str) else member
            is_index = isinstance(place, int | np.integer) and not isinstance(place, bool)
            if not (is_index and 0 <= place < n_columns):
                raise ValueError(f"the group {label!r} holds {member!r}, which is no column of X")
            columns.append(place)
        if len(columns) == bounds[-1]:
            raise ValueError(f"the group {label!r} is empty")
        bounds.append(len(columns))
    return Grouping(labels, np.array(columns), np.array(bounds))
