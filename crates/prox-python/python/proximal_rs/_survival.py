"""From Cox's y to times, events and strata."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from . import _arrays, _frames

#: The usual names of each column, in the order in which unnamed columns are read.
NAMES = {
    "time": {"time", "time2", "stop", "tstop", "end", "exit", "duration", "futime", "t"},
    "event": {"event", "status", "observed", "death", "dead", "died", "fustat", "e"},
    "stratum": {"stratum", "strata"},
}
ENTRY_WORDS = {"start", "tstart", "entry", "enter", "begin", "t0", "time0"}
#: Parts of names that no column of numbered strata has, and of names for the opposite of an event.
NO_STRATUM = re.compile(r"start|entry|begin|trunc|left|time|weight|(^|_)age_?(in|at|\d)")
NO_EVENT = re.compile(r"censored|censoring|alive|survived")
NO_ENTRY = 'entry times are not supported; if it holds strata, name it "stratum"'


def encode(y: Any) -> dict[str, Any]:
    columns = _by_role(_columns(y))
    times = _times(columns["time"])
    events = _arrays.vector(columns["event"], "the event in y")
    for row in np.flatnonzero((events != 0) & (events != 1))[:1]:
        raise ValueError(f"row {row} of y has {events[row]}, but an event must be 0 or 1")
    strata = _strata(columns["stratum"], times) if "stratum" in columns else None
    return {"values": times, "count": 1, "events": events == 1, "strata": strata}


def _columns(y: Any) -> list[pd.Series[Any]]:
    """Each in its own type: as one array, long integers would be rounded to floats."""
    _arrays.require_y(y)
    y, labels = _arrays.unmasked(y, "y"), _frames.column_labels(y)
    if labels is None:
        y = pd.DataFrame(
            y if isinstance(y, list) else np.atleast_1d(np.asanyarray(y))
        ).infer_objects()
        labels = list(y.columns)
    if len(labels) not in (2, 3):
        raise ValueError("for Cox, y must have the columns time and event, and may add a stratum")
    columns = (_frames.column_at(y, place).to_numpy() for place in range(len(labels)))
    return [pd.Series(column, name=label) for column, label in zip(columns, labels, strict=True)]


def _by_role(columns: list[pd.Series[Any]]) -> dict[str, pd.Series[Any]]:
    names, places = [str(column.name).lower() for column in columns], {}
    for name in names:
        if ENTRY_WORDS & set(re.split(r"[\W_]+", name)):
            raise ValueError(f"y has the column {name!r}, but {NO_ENTRY}")
    roles = list(NAMES)[: len(columns)]
    for role in roles:
        if known := [place for place, name in enumerate(names) if name in NAMES[role]]:
            places[role] = names.index(role) if role in names else known[0]
    flags = [place for place, column in enumerate(columns[:2]) if column.dtype.kind == "b"]
    if not places and len(flags) == 1:
        places["event"] = flags[0]
    left = [place for place in range(len(columns)) if place not in places.values()]
    places.update(zip([role for role in roles if role not in places], left, strict=True))
    for role, place in places.items():
        if role != "time" and NO_EVENT.search(names[place]):
            raise ValueError(f'y has the column {names[place]!r}: give its opposite, named "event"')
        is_misplaced = role != "stratum" and names[place] in NAMES["stratum"]
        if role == "stratum" and names[place] not in NAMES[role]:
            is_suspect = names[place] in NAMES["time"] or NO_STRATUM.search(names[place])
            if columns[place].dtype.kind in "iufmM" and (place != 2 or is_suspect):
                raise ValueError(f"the column {names[place]!r} of y may be a start, but {NO_ENTRY}")
        elif is_misplaced:
            raise ValueError("for Cox, y must have the columns time and event beside its stratum")
    return {role: columns[place] for role, place in places.items()}


def _times(column: pd.Series[Any]) -> _arrays.Floats:
    if column.dtype.kind == "M":
        raise ValueError("the time in y holds dates, but must be a duration: subtract the start")
    is_duration = column.dtype.kind == "m"
    times = _arrays.vector(
        column / pd.Timedelta(days=1) if is_duration else column, "the time in y"
    )
    for row in np.flatnonzero(~(np.isfinite(times) & (times >= 0)))[:1]:
        raise ValueError(
            f"row {row} of y has {column[row]}, but a time must be finite and at least 0"
        )
    return times


def _strata(column: pd.Series[Any], times: _arrays.Floats) -> NDArray[np.uintp]:
    labels = _arrays.labels(column, name="the stratum in y")
    if labels.dtype.kind == "f" and np.abs(labels).max() >= 2 / np.finfo(labels.dtype).eps:
        raise ValueError("the strata in y are too long for floats: give y as a data frame")
    codes, distinct = pd.factorize(labels)
    is_before = labels.dtype.kind in "iuf" and np.all(labels <= times)
    is_early = is_before and (np.any(labels % 1 != 0) or len(distinct) > max(20, len(labels) / 10))
    if (is_early or labels.dtype.kind == "m") and str(column.name).lower() not in NAMES["stratum"]:
        raise ValueError(f"the third column of y looks like a start, but {NO_ENTRY}")
    return np.asarray(codes, np.uintp)
