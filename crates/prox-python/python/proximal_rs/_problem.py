"""A regression's data and settings, handed to the native module."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state, check_scalar

from . import _arrays, _frames, _native
from ._arrays import Table, count, number
from ._response import encode
from .groups import GroupsLike, WeightsLike, resolve
from .penalties import LatentGroupLasso, Penalty

T = TypeVar("T")


@dataclass(frozen=True)
class Names:
    """What results are called. The native module knows these only as text."""

    groups: Sequence[Hashable]
    features: list[Hashable] | None
    classes: NDArray[Any] | None


@dataclass(frozen=True)
class Problem:
    native: _native.Regression
    names: Names


def pose(
    X: Table,
    y: ArrayLike,
    *,
    family: str,
    sample_weight: ArrayLike | None,
    offset: ArrayLike | None,
    groups: GroupsLike,
    group_weights: WeightsLike,
    fit_intercept: bool,
    standardize: bool | str,
    tol: float,
    max_iter: int,
    n_threads: int | None,
    penalty: Penalty | None,
    positive: bool,
    huber_delta: float | None = None,
    alphas: ArrayLike | None = None,
    n_alphas: int = 100,
    alpha_min_ratio: float | None = None,
    max_active_groups: int | None = None,
    classes: NDArray[Any] | None = None,
    **folding: Any,
) -> Problem:
    """`classes` may be known. `folding` tells the blocks of a Dask X each row's fold."""
    x = _arrays.matrix(_arrays.specimen(X))
    (n_rows, n_columns), features = _arrays.shape(x), _frames.column_names(X)
    _native.check_shape(n_rows, n_columns, 1)
    grouping = resolve(groups, n_columns, features, isinstance(penalty, LatentGroupLasso))
    if isinstance(alphas, int | np.integer):
        n_alphas, alphas = int(alphas), None
    family = check_scalar(family, "family", str)
    huber_delta = _optional(number, huber_delta, "huber_delta")
    if _arrays.is_dask(X):
        from ._cluster import Reading, connect

        vectors = {"y": y, "sample_weight": sample_weight, "offset": offset, **folding}
        data, classes = connect(X, Reading(family, huber_delta, classes), **vectors)
    else:
        if family == "multinomial" and offset is not None and np.ndim(offset) < 2:
            raise ValueError(
                "offset needs a column for each class, since a common one would cancel"
            )
        _frames.require_same_order(X, y=y, sample_weight=sample_weight, offset=offset)
        values, classes = encode(y, family, classes)
        data = {
            "x": x,
            "y": values,
            "weights": _arrays.per_row(sample_weight, "sample_weight", n_rows),
            "offsets": _arrays.offsets(offset, n_rows, values["count"]),
        }
    if not isinstance(check_scalar(standardize, "standardize", (bool, np.bool_, str)), str):
        standardize = "columns" if standardize else "none"
    is_numbered = isinstance(grouping.labels, range)
    arguments = {
        "data": data,
        "family": family,
        "huber_delta": huber_delta,
        "penalty": {
            "parameter": 0.0,
            "entry_weights": None,
            "positive": bool(check_scalar(positive, "positive", (bool, np.bool_))),
            **check_scalar(
                Penalty() if penalty is None else penalty, "penalty", Penalty
            )._describe(),
        },
        "classes": None if classes is None else list(map(str, classes)),
        "group_columns": grouping.columns.astype(np.uintp),
        "group_bounds": grouping.bounds.astype(np.uintp),
        "group_names": None if is_numbered else list(map(str, grouping.labels)),
        "column_names": None if features is None else list(map(str, features)),
        "group_weights": grouping.weights(group_weights),
        "fit_intercept": bool(check_scalar(fit_intercept, "fit_intercept", (bool, np.bool_))),
        "standardize": standardize,
        "alphas": None if alphas is None else _arrays.vector(alphas, "alphas"),
        "n_alphas": count(n_alphas, "n_alphas"),
        "alpha_min_ratio": _optional(number, alpha_min_ratio, "alpha_min_ratio"),
        "max_active_groups": _optional(count, max_active_groups, "max_active_groups"),
        "tol": number(tol, "tol"),
        "max_iter": count(max_iter, "max_iter"),
        "n_threads": _optional(count, n_threads, "n_threads"),
    }
    return Problem(_native.Regression(arguments), Names(grouping.labels, features, classes))


def _optional(check: Callable[[Any, str], T], value: Any, name: str) -> T | None:
    return None if value is None else check(value, name)


def seed(random_state: Any) -> int:
    if isinstance(random_state, int | np.integer):
        return count(random_state, "random_state")
    return int(check_random_state(random_state).randint(2**31 - 1))


def kept(outcome: tuple[T, list[str]]) -> T:
    """The result of a native call, after a warning if some fit has no certificate."""
    result, failures = outcome
    if failures:
        more = f"; and {len(failures) - 3} more" if len(failures) > 3 else ""
        message = f"{'; '.join(failures[:3])}{more}. The best result is kept."
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    return result


@contextmanager
def progress_bar(is_wanted: bool) -> Iterator[Callable[[int, int], None] | None]:
    if not is_wanted:
        yield None
        return
    from tqdm.auto import tqdm

    with tqdm(unit="fit") as bar:

        def show(finished: int, total: int) -> None:
            bar.total = total
            bar.update(finished - bar.n)

        yield show
