"""From what users pass to what the native module borrows. It searches for NaN itself."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from numbers import Integral, Number, Real
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array, check_scalar, column_or_1d

from .. import _native
from . import frames
from .frames import is_dask as is_dask

Floats: TypeAlias = NDArray[np.float64]
#: An array, a sparse matrix or a data frame, or one of Dask's.
Table: TypeAlias = Any
#: An array with an entry for each row of a table, which is lazy if that is.
PerRow: TypeAlias = Any

T = TypeVar("T")

#: It fits the native module's integers.
LARGEST_COUNT = 2**62


class Structured(ABC):
    """A matrix in a form of its own. ``X[rows]`` picks rows, and ``np.asarray(X)`` gives floats."""

    ndim = 2
    #: The rows' labels, if some of the columns came from pandas.
    _index: pd.Index[Any] | None = None
    #: For the native module: the kind, the shape, and the data.
    _form: tuple[Any, ...]

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""
        return shape(self._form)

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.shape[0]} × {self.shape[1]})"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError(f"{self!r} cannot become an array without a copy")
        return np.asarray(written_out(self._form, 0, self.shape[1]), dtype)

    def __getitem__(self, key: Any) -> Structured:
        rows, *columns = key if isinstance(key, tuple) else (key,)
        is_whole = all(
            key is ... or (isinstance(key, slice) and key == slice(None)) for key in columns
        )
        if not (is_whole and (isinstance(rows, slice) or np.ndim(rows) == 1)):
            raise IndexError(f"{self!r} only picks rows, by a slice, a list or a mask")
        return self._take(rows if isinstance(rows, slice) else np.asarray(rows))

    @property
    def _column_names(self) -> list[Hashable] | None:
        """Each column's marker or label, or else its number, if some column has a name."""
        return None

    def _in_order_of(self, names: Sequence[Hashable]) -> Structured:
        """With the frames among its parts matched to a fit's columns. Rust matches the markers."""
        return self

    @abstractmethod
    def _take(self, rows: Any) -> Structured: ...


class _AnyLevel:
    """Stands for a level of whatever type in a `specimen`."""


def first_true(flags: Any) -> int | None:
    return int(np.argmax(flags)) if np.any(flags) else None


def require_at_hand(X: Table) -> None:
    if is_dask(X):
        raise ValueError("this needs X on one machine: pass X.compute(), or that of a sample")


def specimen(X: Table) -> Table:
    """X, or if it is kept by Dask, one row with the same columns."""
    if not is_dask(X):
        return X
    if X.ndim != 2 or np.isnan(X.shape[1]):
        raise ValueError("a Dask X must have two dimensions, and a known number of columns")
    if (frame := frames.read(X)) is None:
        return np.zeros((1, X.shape[1]))
    row = pd.DataFrame(dict(enumerate(map(_one_value, frame.columns()))))
    return row.set_axis(index_of(frame.labels), axis=1)


def _one_value(column: frames.Series) -> Any:
    if frames.contents(column) != "levels":
        return [0.0]
    listed = (frames.categories(column)[0] or [])[:1]
    return pd.Categorical(listed) if listed and isinstance(listed[0], Real) else [_AnyLevel()]


def row_labels(X: Any) -> pd.Index[Any] | None:
    if isinstance(X, pd.Series | pd.DataFrame):
        return X.index
    return X._index if isinstance(X, Structured) else None


def index_of(labels: Sequence[Hashable] | None) -> pd.Index[Any] | None:
    """Tuples stay labels."""
    return None if labels is None else pd.Index(labels, tupleize_cols=False)


def in_order_of(labels: Sequence[Hashable] | None, X: Table) -> Table:
    """X with the columns that a fit had, matched by name if it is a frame."""
    if isinstance(X, Structured) and labels is not None:
        return X._in_order_of(labels)
    if (frame := frames.read(X)) is None:
        return X
    ordered = frames.in_order_of(labels, frame)
    return X if ordered is frame else X[ordered.labels] if is_dask(X) else ordered.native


def unmasked(values: Any, name: str) -> Any:
    """NumPy's conversions would drop a mask, and keep what is under it."""
    if isinstance(values, list | tuple) and values and isinstance(values[0], np.ma.MaskedArray):
        values = np.ma.array(values)
    if isinstance(values, np.ma.MaskedArray) and values.dtype.names is None:
        if values.mask.any():
            place = np.argwhere(values.mask)[0]
            raise ValueError(f"{name}{place.tolist()} is masked, but no value may be missing")
        return values.data
    return values


def _floats(values: Any, name: str, **options: Any) -> Any:
    """scikit-learn's conversion, less what it misreads, and with errors that name the column."""
    if type(values) is dict:
        raise TypeError(f"{name} is a mapping: pass pd.DataFrame({name}), or an array")
    values, frame = unmasked(values, name), frames.read(values, name)
    if frame is not None:
        values = frame.matrix(name)
    elif (series := frames.read_series(values)) is not None and frames.contents(series) != "levels":
        values = frames.numbers(series, name)
    elif getattr(getattr(values, "dtype", None), "kind", None) in ("m", "M"):
        raise ValueError(f"{name} holds {values.dtype}: {frames.IN_A_UNIT}")
    try:
        return check_array(values, ensure_all_finite=False, input_name=name, **options)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name} could not be read as numbers: {error}") from error


def _require_finite(x: NDArray[Any], labels: list[Hashable]) -> None:
    with np.errstate(all="ignore"):
        if np.isfinite(x.sum()) or np.isfinite(x).all():
            return
    row, place = np.argwhere(~np.isfinite(x))[0]
    is_missing = np.isnan(x[row, place])
    remedy = ': fill or drop it, or fit with missing="indicate"'
    raise ValueError(
        f"X[{row}, {place}] is {'NaN' if is_missing else x[row, place]}, in the column "
        f"{labels[place]!r}, but must be finite{remedy if is_missing else ''}"
    )


def matrix(X: Table) -> NDArray[Any] | tuple[Any, ...]:
    """X as the native module takes it: a copy only if it is not made of floats or of int8."""
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype in (np.float64, np.float32):
        return np.require(X, requirements="A")  # Checking it would outlast a small fit.
    if isinstance(X, Structured):
        return X._form
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.size and X.dtype == np.int8:
        return np.asarray(unmasked(X, "X"))
    require_at_hand(X)
    if sp.issparse(X) and X.ndim == 2 and (X.shape[0] >= 2**32 or X.shape[1] > 2**28):
        raise ValueError(f"X has the shape {X.shape}, but the limit is 2^32 − 1 by 2^28")
    if sp.issparse(X) and X.dtype not in (np.float64, np.float32):
        X = X.copy()  # Converting would first sum repeated entries in place.
    frame = frames.read(X)
    X = _floats(frame or X, "X", accept_sparse=("csc", "csr"), dtype=[np.float64, np.float32])
    if not sp.issparse(X):
        if frame is not None:
            _require_finite(X, frame.labels)
        return np.require(np.asarray(X), requirements="A")
    index = np.promote_types(X.indptr.dtype, X.indices.dtype)
    parts = (X.indptr, index), (X.indices[: X.nnz], index), (X.data[: X.nnz], X.dtype)
    return X.format == "csr", X.shape, *(np.require(a, kind, ["C", "A"]) for a, kind in parts)


def shape(x: NDArray[Any] | tuple[Any, ...]) -> tuple[int, int]:
    n_rows, n_columns = x[1] if isinstance(x, tuple) else x.shape
    return n_rows, n_columns


def written_out(x: tuple[Any, ...], start: int, stop: int) -> Floats:
    """The columns from `start` to `stop`, as floats."""
    columns = np.zeros((stop - start, shape(x)[0]))
    _native.write_columns(x, start, columns)
    return columns.T


def column(X: Table, index: int) -> Floats:
    if isinstance(X, Structured):
        return written_out(X._form, index, index + 1)[:, 0]
    if (frame := frames.read(X)) is not None:
        return frames.numbers(frame.column(index), "X")
    picked = sp.csc_array(X)[:, [index]].toarray() if sp.issparse(X) else np.asarray(X)[:, index]
    return np.ravel(picked).astype(np.float64)


def vector(values: ArrayLike, name: str) -> Floats:
    if isinstance(values, list) and all(isinstance(value, float) for value in values):
        return np.array(values, np.float64)
    if type(values) is np.ndarray and values.ndim == 1 and values.dtype.kind in "fiub":
        return np.require(values, np.float64, ["C", "A"])
    values = np.array([values]) if isinstance(values, Real) else values
    array = _floats(values, name, dtype=np.float64, ensure_2d=False, ensure_min_samples=0)
    if array.ndim != 1:
        raise ValueError(f"{name} must have one dimension, but its shape is {array.shape}")
    return np.require(np.asarray(array), requirements=["C", "A"])


def table(values: ArrayLike, name: str) -> Floats:
    return np.asarray(_floats(values, name, dtype=np.float64))


def offsets(values: ArrayLike | None, n_rows: int, n_responses: int) -> Floats | None:
    """One response after another. Those of one dimension serve every response."""
    if values is not None and n_responses > 1 and np.ndim(values) == 2:
        if np.shape(values) != (n_rows, n_responses):
            raise ValueError(f"offset must have the shape ({n_rows}, {n_responses}) or ({n_rows},)")
        return vector(table(values, "offset").ravel("F"), "offset")
    each = per_row(values, "offset", n_rows)
    return None if each is None else np.tile(each, n_responses)


def by_response(values: Floats, n_responses: int) -> Floats:
    """Values of one response after another, with a column for each if there are several."""
    return values if n_responses == 1 else values.reshape(n_responses, -1).T


def per_row(values: ArrayLike | None, name: str, n_rows: int) -> Floats | None:
    if isinstance(values, Real):
        return np.full(n_rows, float(values))
    return optional(vector, values, name)


def require_y(y: ArrayLike | None) -> None:
    if y is None:
        raise ValueError("this requires y to be passed, but the target y is None")


def response(y: ArrayLike) -> NDArray[Any]:
    require_y(y)
    if type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind != "c":
        return y
    return np.asarray(column_or_1d(unmasked(y, "y"), warn=True))


def labels(y: ArrayLike, first_row: int = 0, name: str = "y") -> NDArray[Any]:
    """Labels, none of which is missing. Objects that are fractions become floats."""
    if (series := frames.read_series(y)) is not None:
        y, is_known = frames.entries(series)
        if not is_known.all():
            y = np.where(is_known, 0.0, np.nan)
    y = response(unmasked(y, name))
    y = y.astype(object) if y.dtype.kind == "T" else y
    is_missing = ~np.isfinite(y) if y.dtype.kind == "f" else pd.isna(y)
    if (row := first_true(is_missing)) is not None:
        value, what = str(y[row]).replace("nan", "NaN"), "a class" if name == "y" else "a label"
        raise ValueError(f"{name}[{first_row + row}] is {value}, but must be {what}")
    return np.asarray(inferred(y))


def inferred(values: Any) -> Any:
    """A vector of numbers that are held as objects, in a numeric type. All else is left alone."""
    is_vector = getattr(values, "dtype", None) == np.dtype(object) and np.ndim(values) == 1
    if not (is_vector and all(isinstance(value, Number | np.bool_) for value in values)):
        return values
    y = np.asarray(values)
    return y.astype(np.float64) if np.any(y % 1 != 0) else pd.Series(y).infer_objects().to_numpy()


def integer(value: Any, name: str, least: int, most: int) -> int:
    _refuse_flag(value, name)
    return int(check_scalar(value, name, Integral, min_val=least, max_val=most))


def count(value: Any, name: str, least: int = 0) -> int:
    return integer(value, name, least, LARGEST_COUNT)


def number(value: Any, name: str) -> float:
    _refuse_flag(value, name)
    return float(check_scalar(value, name, Real))


def _refuse_flag(value: Any, name: str) -> None:
    """Python would count True as 1."""
    if isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} is {value}, but must be a number")


def flag(value: Any, name: str) -> bool:
    return bool(check_scalar(value, name, (bool, np.bool_)))


def optional(convert: Callable[[Any, str], T], value: Any, name: str) -> T | None:
    return None if value is None else convert(value, name)
