"""The ways to say which columns belong together."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ._input.arrays import Floats, count, unmasked, vector
from ._variables import by_variable as by_variable


@dataclass(frozen=True)
class Overlapping:
    """Groups that may share columns, such as pathways that share genes.

    Each group has coefficients of its own, and a column's is their sum. So the selected columns
    are a union of groups. A matrix is not copied.

    Parameters
    ----------
    groups : mapping, or list of lists
        Each group's columns.
    """

    groups: Iterable[Any] | Mapping[Any, Any]


GroupsLike: TypeAlias = (
    int | Iterable[Any] | Mapping[Any, Any] | Callable[[str], Hashable] | Overlapping | None
)
WeightsLike: TypeAlias = Mapping[Any, float] | ArrayLike | None


@dataclass(frozen=True)
class Grouping:
    """Group k is called ``labels[k]``, and holds ``columns[bounds[k]:bounds[k + 1]]``."""

    labels: Sequence[Hashable]
    columns: NDArray[Any]
    bounds: NDArray[Any]


def weights_in_order(
    weights: Mapping[Any, float] | ArrayLike, labels: Sequence[Hashable]
) -> Floats:
    """One weight for each of the groups with these labels."""
    if isinstance(weights, pd.Series) and (
        not isinstance(weights.index, pd.RangeIndex) or set(weights.index) == set(labels)
    ):
        weights = weights.to_dict()
    if isinstance(weights, Mapping):
        known = set(labels)
        if strays := [label for label in weights if label not in known]:
            raise ValueError(f"group_weights has {strays[0]!r}, which is not a group")
        if absent := [label for label in labels if label not in weights]:
            raise ValueError(f"group_weights has no weight for the group {absent[0]!r}")
        weights = [weights[label] for label in labels]
    return vector(weights, "group_weights")


def resolve(
    groups: Any, n_columns: int, names: list[Hashable] | None, may_overlap: bool
) -> Grouping:
    """Any form of groups but None, for a table with these columns."""
    if isinstance(groups, Integral):
        starts = np.arange(0, n_columns, count(groups, "groups, as a block size,", least=1))
        return Grouping(range(len(starts)), np.arange(n_columns), np.r_[starts, n_columns])
    if callable(groups):
        if names is None or names == list(range(n_columns)):
            raise ValueError(
                "these groups need column names: pass a data frame, "
                'or call set_output(transform="pandas") on the pipeline'
            )
        return _from_labels(
            groups.all(names) if isinstance(groups, by_variable) else list(map(groups, names))
        )
    if isinstance(groups, Mapping):
        return _from_lists(list(groups), groups.values(), n_columns, names)
    if isinstance(groups, str | set | frozenset) or not isinstance(groups, Iterable):
        raise TypeError(
            f"groups must be labels, lists of columns, a mapping or a size, not {groups!r}"
        )
    if isinstance(groups, pd.Series) and groups.index.is_unique:
        order = names or list(range(n_columns))
        groups = groups.loc[order] if set(groups.index) == set(order) else groups
    given = unmasked(groups, "groups")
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
    labelled = np.flatnonzero(codes >= 0)  # The others are in no group.
    try:
        order = np.argsort(distinct)
    except TypeError:
        order = np.argsort([f"{type(label).__name__} {label!r}" for label in distinct])
    codes = np.argsort(order)[codes[labelled]]
    bounds = np.r_[0, np.cumsum(np.bincount(codes))]
    return Grouping(distinct[order].tolist(), labelled[np.argsort(codes, kind="stable")], bounds)


def _from_lists(
    labels: Sequence[Hashable], lists: Iterable[Any], n_columns: int, names: list[Hashable] | None
) -> Grouping:
    lists = [[each] if isinstance(each, str | Integral) else list(each) for each in lists]
    place_of = _reading(lists, n_columns, names or [])
    columns, bounds = [], [0]
    for label, members in zip(labels, lists, strict=True):
        for member in members:
            if (place := place_of(member)) is None:
                raise ValueError(
                    f"the group {label!r} holds {member!r}, which is no column of X: "
                    "list only the members that X has"
                )
            columns.append(place)
        if len(set(columns[bounds[-1] :])) < len(members):
            repeated = Counter(members).most_common(1)[0][0]
            raise ValueError(f"the group {label!r} holds a column twice, such as {repeated!r}")
        if len(columns) == bounds[-1]:
            raise ValueError(f"the group {label!r} is empty")
        bounds.append(len(columns))
    return Grouping(labels, np.array(columns), np.array(bounds))


def _reading(
    lists: list[list[Any]], n_columns: int, names: list[Hashable]
) -> Callable[[Any], int | None]:
    """From a member to its column. Integers are all names or all positions, as they can be."""
    places = {name: place for place, name in enumerate(names)}
    repeated = {name for place, name in enumerate(names) if places[name] != place}

    def is_integer(member: Any) -> bool:
        return isinstance(member, int | np.integer) and not isinstance(member, bool)

    integers = set(filter(is_integer, chain.from_iterable(lists))) if names else set()
    are_names = bool(integers) and integers <= set(places)
    could_be_positions = all(0 <= j < n_columns for j in integers)
    if are_names and could_be_positions and any(places[j] != j for j in integers):
        raise ValueError(
            "the integers in groups could be the columns' names or their positions: "
            "give one label per column, or name the columns with text"
        )

    def place_of(member: Any) -> int | None:
        if is_integer(member) and not are_names:
            return int(member) if 0 <= member < n_columns else None
        if not isinstance(member, Hashable) or isinstance(member, bool):
            return None
        if member in repeated:
            raise ValueError(f"X has several columns that are named {member!r}")
        return places.get(member)

    return place_of
