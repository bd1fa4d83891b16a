"""From a table of survival data to times, events and strata."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._native import Response, SurvivalColumns
from . import arrays, frames


def encode(y: Any) -> tuple[Response, list[Hashable] | None]:
    """The response, and the label of each stratum that it numbers."""
    columns = _columns(y)
    roles = SurvivalColumns([(str(column.name), column.dtype.kind) for column in columns])
    start, time, event, stratum = roles.places
    times = _times(columns[time], "the time in y")
    events, codes, strata = arrays.vector(columns[event], "the event in y"), None, None
    if stratum is not None:
        labels = arrays.labels(columns[stratum], name="the stratum in y")
        if labels.dtype.kind == "f" and np.abs(labels).max() >= 2 / np.finfo(labels.dtype).eps:
            raise ValueError("the strata in y are too long for floats: give y as a data frame")
        places, distinct = pd.factorize(labels)
        codes, strata = places.astype(np.uintp), list(pd.Index(distinct))
    response = Response.survival(times, events, codes)
    if start is not None:
        response = response.with_starts(_times(columns[start], "the start in y"))
    elif stratum is not None and labels.dtype.kind in "iuf":
        roles.check_strata(labels.astype(np.float64), times)
    return response, strata


def times_to_predict(times: Any) -> arrays.Floats:
    given = pd.Series(np.atleast_1d(times)) if np.ndim(times) < 2 else times
    return arrays.vector(_in_days(given), "times")


def strata_to_predict(given: Any, known: list[Hashable] | None, n_rows: int) -> NDArray[np.uintp]:
    """One label may stand for all rows. A model from Rust has only numbers for its strata."""
    labels = arrays.labels([given] * n_rows if np.ndim(given) == 0 else given, name="stratum")
    if known is None and labels.dtype.kind not in "iu":
        raise ValueError("stratum is given, but the model was fitted without labels of strata")
    codes = labels if known is None else pd.Index(known).get_indexer(pd.Index(labels))
    for row in np.flatnonzero(codes < 0)[:1]:
        raise ValueError(f"stratum[{row}] is {labels.tolist()[row]!r}, which the fit did not have")
    return codes.astype(np.uintp)


def _columns(y: Any) -> list[pd.Series[Any]]:
    """Each in its own type: as one array, long integers would be rounded to floats."""
    arrays.require_y(y)
    y, labels = arrays.unmasked(y, "y"), frames.column_labels(y)
    if labels is None:
        y = pd.DataFrame(y if isinstance(y, list) else np.atleast_1d(np.asanyarray(y)))
        y, labels = y.infer_objects(), list(y.columns)
    return [pd.Series(frames.column_at(y, j).to_numpy(), name=it) for j, it in enumerate(labels)]


def _times(column: pd.Series[Any], name: str) -> arrays.Floats:
    """Durations become days, so a bad one is named here, as the user wrote it."""
    if column.dtype.kind == "m":
        for row in np.flatnonzero(~(column >= pd.Timedelta(0)))[:1]:
            raise ValueError(
                f"row {row} of y has {column[row]}, but a time must be finite and at least 0"
            )
    return arrays.vector(_in_days(column), name)


def _in_days(times: Any) -> Any:
    is_duration = isinstance(times, pd.Series) and times.dtype.kind == "m"
    return times / pd.Timedelta(days=1) if is_duration else times
