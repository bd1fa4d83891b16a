"""From ``cv`` to the folds that the native module takes."""

from __future__ import annotations

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.model_selection import PredefinedSplit, check_cv

from .arrays import Table, count, is_dask, labels
from .data import Data, paired

#: The most rows of a Dask X that a splitter may list on this machine.
MAX_LISTED = 10**8


def for_rows(cv: Any, data: Data, groups: Any) -> Any:
    """A number of folds, with any groups of rows, or each split's training and held-out rows."""
    cv, groups = paired(data.X, cv, "cv"), paired(data.X, groups, "cv_groups")
    if isinstance(cv, Integral) and groups is None:
        return count(cv, "cv")
    if isinstance(cv, Integral):
        codes = pd.factorize(labels(groups, name="cv_groups"), sort=True)[0]
        return count(cv, "cv"), codes.astype(np.uintp)
    return list(_splits(cv, data.X, data.counted_y, groups))


def for_blocks(cv: Any, data: Data, groups: Any) -> dict[str, Any]:
    """The number of folds, and anything from which the blocks tell each row's."""
    if is_dask(cv):
        distinct = np.asarray((cv if hasattr(cv, "unique") else cv.to_dask_dataframe()).unique())
        if groups is not None or -1 in distinct.tolist():
            raise ValueError(
                "with labels as cv on Dask, none may be -1, and there are no cv_groups"
            )
        cv, groups = len(distinct), cv
    if isinstance(cv, Integral):
        return {"cv_groups": groups, "n_folds": count(cv, "cv")}
    n_rows = data.X.shape[0]
    if not (isinstance(n_rows, Integral) and int(n_rows) <= MAX_LISTED):
        raise ValueError(
            f"a splitter needs a Dask array of known size, with at most {MAX_LISTED:,} rows: "
            "give cv as a number"
        )
    y = np.asarray(data.y) if "Stratified" in type(cv).__name__ else None
    groups = None if groups is None else np.asarray(groups)
    folds, n_folds = np.full(int(n_rows), -1, np.int8), 0
    for train, test in _splits(cv, np.empty((len(folds), 0)), y, groups):
        is_plain = np.array_equal(np.sort(np.r_[train, test]), np.arange(len(folds)))
        if not is_plain or np.any(folds[test] >= 0):
            break
        folds[test], n_folds = min(n_folds, 127), n_folds + 1
    else:
        if n_folds == 0:
            raise ValueError(
                "cv gives no splits; a generator is used up by one fit, so give a list"
            )
        if np.all(folds >= 0):
            return {"folds": folds, "n_folds": n_folds}
    raise ValueError(
        "with a Dask X, cv must hold out each row once and train on all others, as a number and "
        "KFold do; other splits need X on one machine"
    )


def _splits(
    cv: Any, X: Table, y: Any, groups: Any
) -> Iterator[tuple[NDArray[np.uintp], NDArray[np.uintp]]]:
    groups = None if groups is None else labels(groups, name="cv_groups")
    cv = np.ravel(cv) if getattr(cv, "shape", ())[1:] == (1,) else cv
    if _holds_labels(cv):
        cv = _predefined(labels(cv, name="cv"), np.shape(X)[0])
    if groups is None and "Group" in type(cv).__name__:
        raise ValueError(f"{type(cv).__name__} needs each row's group, as fit(..., cv_groups=)")
    return ((_rows(train), _rows(test)) for train, test in check_cv(cv).split(X, y, groups))


def _holds_labels(cv: Any) -> bool:
    if isinstance(cv, list | tuple):
        return bool(cv) and not pd.api.types.is_list_like(cv[0])
    return len(getattr(cv, "shape", ())) == 1 and _holds_labels(list(np.asarray(cv)[:1]))


def _predefined(folds: NDArray[Any], n_rows: int) -> PredefinedSplit:
    if len(folds) != n_rows:
        raise ValueError(f"cv has {len(folds)} labels, but X has {n_rows} rows")
    always_trains = folds == -1 if folds.dtype.kind in "ifO" else False
    return PredefinedSplit(np.where(always_trains, -1, pd.factorize(folds, sort=True)[0]))


def _rows(given: ArrayLike) -> NDArray[np.uintp]:
    rows = np.asarray(given)
    if rows.dtype == bool:
        rows = np.flatnonzero(rows)
    if rows.size and (rows.ndim != 1 or rows.dtype.kind not in "iu" or rows.min() < 0):
        raise ValueError("cv must give each split as two lists of row numbers, none negative")
    return rows.astype(np.uintp)
