"""Data frames and series of any library, read through Narwhals."""

from __future__ import annotations

import warnings
from collections.abc import Hashable, Sequence
from functools import cached_property
from numbers import Number
from typing import Any, Literal, TypeAlias, cast

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import scipy.sparse as sp
from narwhals.exceptions import DuplicateError
from numpy.typing import NDArray

Series: TypeAlias = "nw.Series[Any]"
Contents: TypeAlias = Literal["numbers", "levels", "times", "other"]

IN_A_UNIT = (
    "turn it into numbers in a unit of your choice: "
    "subtract an origin from dates, and divide by pd.Timedelta(days=1)"
)
#: What pandas calls objects that are all numbers, and all points or spans of time.
NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
TIMES = {"date", "datetime", "datetime64", "time", "timedelta", "timedelta64", "period"}


def is_dask(values: Any) -> bool:
    return hasattr(values, "__dask_graph__")


class Frame:
    """A data frame in memory. Its labels and types are looked up once, since it may be wide."""

    def __init__(self, frame: nw.DataFrame[Any]) -> None:
        self._frame = frame
        self.labels: list[Hashable] = list(frame.columns)
        self.shape = frame.shape

    @property
    def native(self) -> Any:
        return self._frame.to_native()

    @cached_property
    def places_by_type(self) -> dict[Any, list[int]]:
        places: dict[Any, list[int]] = {}
        for place, dtype in enumerate(self._frame.schema.dtypes()):
            places.setdefault(dtype, []).append(place)
        return places

    def column(self, place: int) -> Series:
        return self._frame[:, place]

    def columns(self) -> list[Series]:
        return cast("list[Series]", list(self._frame.iter_columns()))

    def select(self, places: list[int]) -> Frame:
        return self if places == list(range(len(self.labels))) else Frame(self._frame[:, places])

    def first_factor(self) -> Hashable | None:
        """The label of a column of text or of categories, if there is one."""
        others = (places for dtype, places in self.places_by_type.items() if not _is_number(dtype))
        for place in sorted(place for places in others for place in places):
            if contents(self.column(place)) == "levels":
                return self.labels[place]
        return None

    def matrix(self, name: str) -> Any:
        """Its numbers, with NaN where one is missing. Columns of one float type are not copied."""
        if (sparse := self._sparse()) is not None:
            return sparse
        matrix = None
        for dtype, places in self.places_by_type.items():
            same_type = self.select(places)
            is_plain = _is_number(dtype) and not dtype.is_decimal()
            block = same_type._frame.to_numpy() if is_plain else None
            if block is None or block.dtype.kind not in "fiub":
                block = np.column_stack([numbers(column, name) for column in same_type.columns()])
            if same_type is self:
                return block
            matrix = np.empty(self.shape, order="F") if matrix is None else matrix
            matrix[:, places] = block
        return np.empty(self.shape) if matrix is None else matrix

    def _sparse(self) -> Any:
        """Narwhals has no type for pandas' sparse columns, and would write them out."""
        if list(self.places_by_type) != [nw.Unknown] or not hasattr(self.native, "sparse"):
            return None
        fills = [dtype.fill_value for dtype in set(self.native.dtypes)]
        is_zero_filled = all(pd.notna(fill) and fill == 0 for fill in fills)
        return sp.csc_array(self.native.sparse.to_coo()) if is_zero_filled else None


def read(X: Any, name: str = "X") -> Frame | None:
    """X, if it is a data frame. Of one that Dask keeps, only the columns and their types."""
    if isinstance(X, Frame | np.ndarray | None):
        return X if isinstance(X, Frame) else None
    try:
        frame = nw.from_native(getattr(X, "_meta", None) if is_dask(X) else X, pass_through=True)
    except DuplicateError as error:
        raise ValueError(
            f"the columns of {name} are matched by name, so rename them or pass "
            f"{name}.to_numpy(). {error}"
        ) from None
    if isinstance(frame, nw.LazyFrame):
        raise TypeError(f"{name} is a lazy frame: pass {name}.collect()")
    if not isinstance(frame, nw.DataFrame) and hasattr(type(X), "column_names"):
        frame = nw.from_arrow(X, backend="pyarrow")  # Such as one batch of a table.
    return Frame(frame) if isinstance(frame, nw.DataFrame) else None


def read_series(values: Any) -> Series | None:
    """A series, or a frame's only column. Of one that Dask keeps, only the type."""
    if (frame := read(values, "y")) is not None:
        return frame.column(0) if len(frame.labels) == 1 else None
    values = getattr(values, "_meta", None) if is_dask(values) else values
    values = pd.Series(values) if isinstance(values, pd.api.extensions.ExtensionArray) else values
    series = nw.from_native(values, pass_through=True, series_only=True)
    return series if isinstance(series, nw.Series) else None


def column_labels(X: Any) -> list[Hashable] | None:
    frame = read(X)
    return None if frame is None else frame.labels


def take_rows(values: Any, rows: NDArray[np.intp]) -> Any:
    """Some rows of a frame, a series or an array, with their types."""
    if isinstance(values, list | tuple):
        return [values[row] for row in rows]
    if (frame := read(values, "y")) is not None:
        return frame._frame[rows].to_native()
    series = read_series(values)
    return np.asanyarray(values)[rows] if series is None else series[rows].to_native()


def places_of(wanted: Sequence[Hashable], frame: Frame) -> list[int]:
    """The place of the column with each label. One of another type, as "0" for 0, will do."""
    if list(wanted) == frame.labels:
        return list(range(len(wanted)))
    by_label = {label: place for place, label in enumerate(frame.labels)}
    by_text = {str(label): place for label, place in by_label.items()}
    places = [by_label.get(label, by_text.get(str(label), -1)) for label in wanted]
    if set(places) == {-1} and list(wanted) == list(range(len(frame.labels))):
        message = "the fit had only numbers for its columns, so those of X pair by position"
        warnings.warn(message, UserWarning, stacklevel=2)
        return list(range(len(wanted)))
    if -1 in places:
        raise ValueError(
            f"the column {wanted[places.index(-1)]!r} was in the fit, but is not in X. Columns "
            "are matched by name, so add it, or give another column its name"
        )
    return places


def in_order_of(labels: Sequence[Hashable] | None, frame: Frame) -> Frame:
    """The columns that a fit had. If it had an array, only a frame of numbered columns has names
    for them, and any other pairs by position."""
    if labels is None:
        labels = range(len(frame.labels))
        if set(frame.labels) != set(labels):
            return frame
    return frame.select(places_of(labels, frame))


def _is_number(dtype: Any) -> bool:
    return bool(dtype.is_numeric() or dtype == nw.Boolean)


def is_category(column: Series) -> bool:
    return isinstance(column.dtype, nw.Categorical | nw.Enum)


def entries(column: Series) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """The values that are not missing, in their own type, and whether each row has one."""
    is_known = ~column.is_null().to_numpy().astype(bool)
    if column.dtype == nw.String:
        return column.to_numpy()[is_known], is_known
    # Beside a missing value, NumPy would turn whole numbers into floats.
    values = (column if is_known.all() else column.filter(~column.is_null())).to_numpy()
    if values.dtype.kind in "fO" and (is_nan := pd.isna(values)).any():
        is_known[np.flatnonzero(is_known)[is_nan]] = False
        values = values[~is_nan]
    return values, is_known


def are_numbers(values: NDArray[Any]) -> bool:
    kind = pd.api.types.infer_dtype(values)
    return kind in NUMBERS or (
        kind.startswith("mixed")
        and all(isinstance(value, Number | np.bool_) for value in values)
        and not any(isinstance(value, complex) for value in values)
    )


def contents(column: Series) -> Contents:
    """What a column holds: by its type, or if that is Python's object, by its values."""
    dtype = column.dtype
    if _is_number(dtype):
        return "numbers"
    if is_category(column) or dtype == nw.String:
        return "levels"
    if dtype.is_temporal() or dtype.is_nested():
        return "times" if dtype.is_temporal() else "other"
    values = entries(column)[0]
    if are_numbers(values):
        return "numbers"
    kind = pd.api.types.infer_dtype(values)
    if kind in TIMES:
        return "times"
    is_other = kind == "complex" or not all(isinstance(value, Hashable) for value in values)
    return "other" if is_other else "levels"


def numbers(column: Series, name: str) -> NDArray[np.float64]:
    """A column of the frame `name` as floats, with NaN where a value is missing."""
    if _is_number(column.dtype):
        cast = column.cast(nw.Float64).to_numpy()
        # pandas 2.1 gives the missing values of a column that Arrow backs as objects.
        return np.asarray(
            np.where(pd.isna(cast), np.nan, cast) if cast.dtype == object else cast, float
        )
    holds = contents(column)
    if holds in ("numbers", "levels"):
        values, is_known = entries(column)
        if are_numbers(values):
            floats = np.full(len(column), np.nan)
            floats[is_known] = values
            return floats
        problem = f"must hold numbers, but has {next(filter(_is_no_number, values))!r}"
    elif holds == "times":
        problem = f"holds dates or durations: {IN_A_UNIT}"
    else:
        problem = "holds lists, records or complex numbers: give each part a column of its own"
    raise ValueError(f"the column {column.name!r} of {name} {problem}")


def _is_no_number(value: Any) -> bool:
    return not isinstance(value, Number | np.bool_)


def categories(column: Series) -> tuple[list[Any] | None, bool]:
    """The levels that a column's type lists, and whether it declares their order to matter."""
    if isinstance(column.dtype, nw.Enum):
        return list(column.dtype.categories), True
    if not is_category(column):
        return None, False
    # Narwhals gives the other lists only as text, and misses the order of Arrow's.
    native = column.to_native()
    dtype = getattr(native, "dtype", None) or native.type
    if getattr(getattr(dtype, "pyarrow_dtype", dtype), "ordered", False):
        return column.to_arrow().dictionary.to_pylist(), True
    return (list(dtype.categories) if isinstance(dtype, pd.CategoricalDtype) else None), False


def declared_order(values: Any) -> list[Any] | None:
    """The levels of a series of ordered categories."""
    column = read_series(values)
    levels, is_ordered = (None, False) if column is None else categories(column)
    return levels if is_ordered else None
