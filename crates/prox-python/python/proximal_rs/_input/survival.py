"""From a table of survival data to times, events and strata."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from .._native import Response, SurvivalColumns
from . import arrays, frames


def encode(y: Any) -> Response:
    columns = _columns(y)
    roles = SurvivalColumns([(str(column.name), column.dtype.kind) for column in columns])
    time, event, stratum = roles.places
    times = _times(columns[time])
    events = arrays.vector(columns[event], "the event in y")
    if stratum is None:
        return Response.survival(times, events, None)
    labels = arrays.labels(columns[stratum], name="the stratum in y")
    if labels.dtype.kind == "f" and np.abs(labels).max() >= 2 / np.finfo(labels.dtype).eps:
        raise ValueError("the strata in y are too long for floats: give y as a data frame")
    response = Response.survival(times, events, pd.factorize(labels)[0].astype(np.uintp))
    if labels.dtype.kind in "iuf":
        roles.check_strata(labels.astype(np.float64), times)
    return response


def _columns(y: Any) -> list[pd.Series[Any]]:
    """Each in its own type: as one array, long integers would be rounded to floats."""
    arrays.require_y(y)
    y, labels = arrays.unmasked(y, "y"), frames.column_labels(y)
    if labels is None:
        y = pd.DataFrame(y if isinstance(y, list) else np.atleast_1d(np.asanyarray(y)))
        y, labels = y.infer_objects(), list(y.columns)
    return [pd.Series(frames.column_at(y, j).to_numpy(), name=it) for j, it in enumerate(labels)]


def _times(column: pd.Series[Any]) -> arrays.Floats:
    """Durations become days, so a bad one is named here, as the user wrote it."""
    if column.dtype.kind == "m":
        for row in np.flatnonzero(~(column >= pd.Timedelta(0)))[:1]:
            raise ValueError(
                f"row {row} of y has {column[row]}, but a time must be finite and at least 0"
            )
        column = column / pd.Timedelta(days=1)
    return arrays.vector(column, "the time in y")
