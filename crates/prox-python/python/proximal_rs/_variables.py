"""From the names of encoded columns back to their variables. Pickles name this module."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import pairwise
from types import MappingProxyType
from typing import Any, NamedTuple

import pandas as pd

from ._input import frames

#: What follows a variable in the name of one of its splines or powers.
FUNCTION = re.compile(r"_sp_\d+|\^\d+")
#: What stands between the factors of an interaction.
TIMES = re.compile(r"[ :*×]+|_x_")


class Reading(NamedTuple):
    """A column's name as a transformer's prefix, a variable, and the rest."""

    prefix: str
    variable: str
    rest: str

    @property
    def form(self) -> tuple[str, bool]:
        """One variable's columns share this."""
        return self.prefix, self.rest == "" or bool(FUNCTION.fullmatch(self.rest))


class by_variable:
    """Group the columns that an encoder made from each variable, by their names.

    A column's name is a variable's, after any prefix from a ``ColumnTransformer``, and before a
    level or the number of a spline. So ``onehot__city_Oslo`` belongs to ``city``, and ``age_sp_3``
    to ``age``. The encoder must give a data frame. An interaction is refused, and so is a name that
    two variables could have made, unless the other columns or the levels settle it.

    Parameters
    ----------
    variables : data frame, or iterable of names
        The data before encoding, which also tells the levels, or its ``columns``.

    Examples
    --------
    >>> by_variable(["age", "age_group"]).all(["remainder__age", "onehot__age_group_young"])
    ['age', 'age_group']
    """

    _levels: Mapping[str, frozenset[str]] = MappingProxyType({})

    def __init__(self, variables: Iterable[Hashable]) -> None:
        frame = frames.read(variables)
        labels = None if frame is None else frame.labels
        self.variables = frozenset(
            [variables] if isinstance(variables, str) else labels or variables
        )
        if frame is not None and not frames.is_dask(variables):
            columns = ((column.name, column.to_numpy()) for column in frame.columns())
            self._levels = {
                str(label): frozenset(f"_{level}" for level in pd.unique(column))
                for label, column in columns
                if column.dtype.kind in "OU"
            }

    def __call__(self, column: Hashable) -> Hashable:
        """The variable that `column` was made from."""
        return self.all([column])[0]

    def all(self, columns: Sequence[Hashable]) -> list[Hashable]:
        """The variable that each of all the encoded `columns` was made from."""
        variables, names = {str(name): name for name in self.variables}, list(map(str, columns))
        has_prefixes = len(names) > 1 and all("__" in name for name in names)
        readings = [self._readings(name, variables, has_prefixes) for name in names]
        while _eliminate(readings) or _take_whole_names(readings) or _take_runs(readings, names):
            pass
        for name, found in zip(names, readings, strict=True):
            if len(rivals := sorted({reading.variable for reading in found})) > 1:
                raise ValueError(
                    f"the column {name!r} could come from any of the variables {rivals}: "
                    "give by_variable the data frame before encoding, or rename a variable"
                )
            if not self._is_level(found[0]):
                for factor in TIMES.split(found[0].rest)[1:]:
                    if _starting(factor, variables):
                        raise ValueError(
                            f"the column {name!r} names several variables, as an interaction "
                            "does: give groups one label per column"
                        )
        return [variables[found[0].variable] for found in readings]

    def _is_level(self, reading: Reading) -> bool:
        return reading.rest in self._levels.get(reading.variable, ())

    def _readings(self, name: str, variables: Mapping[str, Any], has_prefix: bool) -> list[Reading]:
        starts = [0, *(separator.end() for separator in re.finditer("__", name))]
        found = [
            Reading(name[:start], variable, name[start + len(variable) :])
            for start in starts
            for variable in _starting(name[start:], variables)
        ]
        if not found:
            raise ValueError(f"the column {name!r} is named after none of the variables")
        for is_likelier in (
            self._is_level,
            lambda reading: (
                reading.variable not in self._levels or not reading.rest.startswith("_")
            ),
            lambda reading: (
                not reading.rest.startswith("__") and bool(reading.prefix or not has_prefix)
            ),
            lambda reading: bool(FUNCTION.fullmatch(reading.rest)),
            # A level follows an underscore, so any other rest is part of a longer name.
            lambda reading: reading.rest[:1] in ("", "_", "["),
        ):
            found = list(filter(is_likelier, found)) or found
        return found

    def __repr__(self) -> str:
        return f"by_variable({sorted(self.variables, key=str)})"


def _starting(name: str, variables: Mapping[str, Any]) -> list[str]:
    """The variables that `name` starts with, as whole words."""
    ends = [*(separator.start() for separator in re.finditer(r"[\W_]", name)), len(name)]
    return [name[:end] for end in ends if name[:end] in variables]


def _forms(readings: list[list[Reading]]) -> dict[str, set[tuple[str, bool]]]:
    """How each variable is known to have been encoded."""
    forms: dict[str, set[tuple[str, bool]]] = {}
    for (only,) in (found for found in readings if len(found) == 1):
        forms.setdefault(only.variable, set()).add(only.form)
    return forms


def _eliminate(readings: list[list[Reading]]) -> bool:
    """Drops the readings whose variable was encoded in another way, and says if there were any."""
    forms, before = _forms(readings), sum(map(len, readings))
    for found in readings:
        found[:] = [
            reading
            for reading in found
            if reading.form in forms.get(reading.variable, [reading.form])
        ] or found
    return sum(map(len, readings)) < before


def _take_whole_names(readings: list[list[Reading]]) -> bool:
    """A variable that is nowhere else is in the only column that has its whole name."""
    forms = _forms(readings)
    whole = [
        (found, reading)
        for found in readings
        if len(found) > 1
        for reading in found
        if not reading.rest
    ]
    for found, reading in whole:
        if (
            reading.variable not in forms
            and sum(it.variable == reading.variable for _, it in whole) == 1
        ):
            found[:] = [reading]
            return True
    return False


def _take_runs(readings: list[list[Reading]], names: list[str]) -> bool:
    """An encoder keeps a variable's columns together. So a variable that is nowhere else has the
    run of columns that it could have made, unless that could also continue a rival's levels."""
    settled: dict[str, list[int]] = {}
    claimed: dict[str, list[int]] = {}
    for place, found in enumerate(readings):
        for reading in found:
            (settled if len(found) == 1 else claimed).setdefault(reading.variable, []).append(place)

    def is_sorted(places: list[int]) -> bool:
        return all(names[a] <= names[b] for a, b in pairwise(sorted(places)))

    def could_continue(own: list[int], run: list[int]) -> bool:
        if not own or own[0] < run[0] < own[-1]:
            return True
        # Two variables' levels in one run would start their order again.
        touches = own[-1] + 1 == run[0] or run[-1] + 1 == own[0]
        return touches and not (is_sorted(run) and (len(run) > 1 or not is_sorted(own + run)))

    for variable, run in claimed.items():
        rivals = {reading.variable for place in run for reading in readings[place]} - {variable}
        is_run = variable not in settled and run[-1] - run[0] == len(run) - 1
        if is_run and not any(could_continue(settled.get(rival, []), run) for rival in rivals):
            for place in run:
                readings[place] = [
                    reading for reading in readings[place] if reading.variable == variable
                ][:1]
            return True
    return False
