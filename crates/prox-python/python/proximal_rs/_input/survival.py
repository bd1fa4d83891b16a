"""From survival data to times, events and strata."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from .. import _native
from . import arrays, frames

CALL = "pass y=Survival(time, event, start=..., stratum=...), where an event is 1 and censoring 0"


class Survival:
    """The ``y`` of ``family="cox"``, with each column in its role.

    ``y[rows]`` picks rows by position, so scikit-learn's splitters work.

    Parameters
    ----------
    time : array-like of shape (n_samples,)
        When each row ends: numbers, or durations, which count in days.
    event : array-like of shape (n_samples,)
        1 or True where it ends by an event, and 0 or False where it is censored.
    start : array-like of shape (n_samples,), optional
        When it begins to be at risk, so that it is the span (start, time].
    stratum : array-like of shape (n_samples,), optional
        Labels of any type. Rows are only compared within a stratum, which has its own baseline.

    Examples
    --------
    >>> Survival([5.0, 8.0, 2.0], [1, 0, 1], stratum=["a", "b", "a"])[:2]
    Survival(2 rows of time, event, stratum)
    """

    ndim = 1

    def __init__(
        self,
        time: ArrayLike,
        event: ArrayLike,
        *,
        start: ArrayLike | None = None,
        stratum: ArrayLike | None = None,
    ) -> None:
        optional = {"start": start, "stratum": stratum}
        self._columns: dict[str, Any] = {"time": time, "event": event}
        self._columns.update({role: own for role, own in optional.items() if own is not None})
        for role, values in self._columns.items():
            if not hasattr(values, "__len__") or isinstance(values, str) or np.ndim(values) != 1:
                raise ValueError(f"{role} must be a vector with an entry for each row")
            if len(values) != len(self):
                raise ValueError(f"{role} has {len(values)} entries, but time has {len(self)}")

    def __len__(self) -> int:
        return len(self._columns["time"])

    @property
    def shape(self) -> tuple[int]:
        """The number of rows."""
        return (len(self),)

    def __getitem__(self, key: Any) -> Survival:
        if isinstance(key, pd.Index):
            raise TypeError(
                "a Survival picks rows by position: build it from the rows with those labels"
            )
        rows = np.atleast_1d(np.arange(len(self))[key])
        return Survival(
            **{role: frames.take_rows(own, rows) for role, own in self._columns.items()}
        )

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        raise TypeError(
            'a Survival is no array: it is the y of family="cox", with unstratified folds'
        )

    def __repr__(self) -> str:
        return f"Survival({len(self)} rows of {', '.join(self._columns)})"


def encode(y: Any) -> tuple[_native.Response, list[Hashable] | None]:
    """The response, and the label of each stratum that it numbers."""
    columns = _by_role(y)
    _places({role: columns[role] for role in ("time", "event", "start") if role in columns})
    codes, strata = None, None
    if "stratum" in columns:
        places, distinct = pd.factorize(arrays.labels(columns["stratum"], name="the stratum in y"))
        codes, strata = places.astype(np.uintp), list(pd.Index(distinct))
    events = arrays.vector(columns["event"], "the event in y")
    response = _native.Response.survival(_times(columns["time"], "the time in y"), events, codes)
    if "start" in columns:
        response = response.with_starts(_times(columns["start"], "the start in y"))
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
    if (row := arrays.first_true(codes < 0)) is not None:
        raise ValueError(f"stratum[{row}] is {labels.tolist()[row]!r}, which the fit did not have")
    return codes.astype(np.uintp)


def _by_role(y: Any) -> dict[str, Any]:
    """The time, the event, and any start and stratum."""
    arrays.require_y(y)
    if isinstance(y, Survival):
        return y._columns
    if (frame := frames.read(y, "y")) is not None:
        return _by_name({str(column.name): column.to_native() for column in frame.columns()})
    y = arrays.unmasked(y, "y")
    if (fields := getattr(getattr(y, "dtype", None), "names", None)) is None:
        return _by_position(y)
    if len(fields) == 2 and y.dtype[0].kind == "b":  # As scikit-survival defines its arrays.
        return {"event": y[fields[0]], "time": y[fields[1]]}
    return _by_name({field: y[field] for field in fields})


def _by_name(columns: dict[str, Any]) -> dict[str, Any]:
    places, values = _places(columns), list(columns.values())
    roles = zip(("start", "time", "event", "stratum"), places, strict=True)
    return {role: values[place] for role, place in roles if place is not None}


def _places(columns: dict[str, Any]) -> tuple[int | None, int, int, int | None]:
    """Of the start, the time, the event and the stratum, if the columns' types suit those."""
    kinds = [(name, _as_pandas(values, name).dtype.kind) for name, values in columns.items()]
    try:
        return _native.survival_columns(kinds)
    except ValueError as error:
        raise ValueError(f"{error}; {CALL}") from None


def _by_position(y: Any) -> dict[str, Any]:
    # As one array, a list's long integers would be rounded to floats.
    table = pd.DataFrame(y if isinstance(y, list) else np.atleast_1d(np.asarray(y))).infer_objects()
    if table.shape[1] not in (2, 3):
        raise ValueError(f"for Cox, y must have the columns time and event: {CALL}")
    columns = dict(zip(("time", "event", "stratum"), (table[j] for j in table), strict=False))
    if (strata := columns.get("stratum")) is not None and strata.dtype.kind in "fm":
        is_exact = strata.dtype.kind == "f" and strata.abs() < 2 / np.finfo(strata.dtype).eps
        if not np.all(is_exact) or np.any(strata % 1 != 0):
            raise ValueError(
                "the third column of y is the stratum, but holds no labels: only short whole "
                f"numbers do in floats; {CALL}"
            )
    return columns


def _as_pandas(values: Any, name: str) -> pd.Series[Any]:
    series = frames.read_series(values)
    values = arrays.unmasked(values, name) if series is None else series.to_numpy()
    return pd.Series(values).infer_objects()


def _times(values: Any, name: str) -> arrays.Floats:
    """Durations become days, so a bad one is named here, as the user wrote it."""
    column = _as_pandas(values, name)
    row = arrays.first_true(~(column >= pd.Timedelta(0))) if column.dtype.kind == "m" else None
    if row is not None:
        raise ValueError(
            f"row {row} of y has {column[row]}, but a time must be finite and at least 0"
        )
    return arrays.vector(_in_days(column), name)


def _in_days(times: Any) -> Any:
    is_duration = isinstance(times, pd.Series) and times.dtype.kind == "m"
    return times / pd.Timedelta(days=1) if is_duration else times
