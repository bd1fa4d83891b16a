"""A regression's data and settings, handed to the native module."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from . import _native
from ._input import arrays, frames, variables
from ._input.arrays import Table, count
from ._input.data import Data
from ._input.response import by_label, settled
from ._settings import native_settings, penalty_of
from .custom import BlockPenalty
from .exceptions import LeftOutWarning
from .families import to_native
from .groups import Overlapping, resolve, weights_in_order
from .penalties import LatentGroupLasso

T = TypeVar("T")

#: The most failures that one warning spells out.
MAX_LISTED = 3


@dataclass(frozen=True)
class Names:
    """What results are called. The native module knows these only as text.

    Pickles name this class, so it stays in this module.
    """

    groups: Sequence[Hashable]
    features: list[Hashable] | None
    classes: NDArray[Any] | None
    strata: list[Hashable] | None = None
    #: The columns of y, if it was a frame of several responses.
    responses: list[Hashable] | None = None

    def responses_in_order(self, y: Any) -> Any:
        """A frame that has any of the fit's responses is matched by name."""
        absent = set(self.responses or ()) - set(frames.column_labels(y) or ())
        if len(absent) == len(self.responses or ()):
            return y
        if absent:
            raise ValueError(f"the response {absent.pop()!r} was in the fit, but is not in y")
        return arrays.in_order_of(self.responses, y)


@dataclass(frozen=True)
class Problem:
    native: _native.Regression
    names: Names
    #: How many folds the blocks of a Dask X have been told of.
    n_folds: int = 0


def pose(data: Data, parameters: Mapping[str, Any], **folding: Any) -> Problem:
    """The `parameters` are those of `fit_path` or of an estimator.

    `folding` tells the blocks of a Dask X each row's fold.
    """
    family = to_native(parameters["family"], parameters.get("huber_delta"))
    settings, penalty = native_settings(parameters), penalty_of(parameters)
    if arrays.is_dask(data.X):
        _native.check_on_cluster(family, settings)
    x, features, is_frame = _columns(data.X, parameters, settings["terms"])
    n_columns = arrays.shape(x)[1]
    if features and (matched := penalty._for_columns(features)) is not penalty:
        settings["penalty"] = matched._settings()

    groups, members = parameters.get("groups"), None
    settings["overlapping"] = isinstance(groups, Overlapping) or isinstance(
        penalty, LatentGroupLasso
    )
    labels: Sequence[Hashable] = features or range(n_columns)
    if groups is not None:
        lists = groups.groups if isinstance(groups, Overlapping) else groups
        listed = resolve(lists, n_columns, features, settings["overlapping"])
        labels, members = (
            listed.labels,
            (listed.columns.astype(np.uintp), listed.bounds.astype(np.uintp)),
        )
        settings["group_names"] = None if isinstance(labels, range) else _as_text(labels)

    source = _source(data, family, x, is_frame, folding)
    settings["class_weight"] = _class_weight(parameters.get("class_weight"), source.classes)
    texts = _as_text(features), _as_text(source.classes)
    custom = penalty._source() if isinstance(penalty, BlockPenalty) else None
    native, all_labels = (
        _native.Regression(source, family, settings, members, texts, custom),
        labels,
    )
    if parameters.get("terms") is not None or settings.get("ungrouped") in ("single", "drop"):
        added = native.added_groups(n_columns)
        typed = {str(label): label for label in features or ()}
        all_labels = [*labels, *(typed.get(name, name) for name in added)]
    if (weights := parameters.get("group_weights")) is not None:
        weighted = all_labels if groups is None else labels
        settings["group_weights"] = weights_in_order(weights, weighted).tolist()
        native = _native.Regression(source, family, settings, members, texts, custom)

    has_tasks = family.target == "values" and getattr(source, "n_responses", 1) > 1
    responses = frames.column_labels(data.y) if has_tasks else None
    names = Names(all_labels, features, source.classes, getattr(source, "strata", None), responses)
    return Problem(native, names, getattr(source, "n_folds", 0))


def _columns(
    X: Table, parameters: Mapping[str, Any], terms: dict[str, Any]
) -> tuple[Any, list[Hashable] | None, bool]:
    """X for the native module, the labels of its columns, and whether it is read as a frame."""
    X = arrays.specimen(X)
    frame = frames.read(X)
    has_terms = parameters.get("terms") is not None or terms["indicates_missing"]
    # A sparse matrix is written out only for terms that make new columns of it.
    if sp.issparse(X):
        has_terms = any(terms[name] for name in terms.keys() - {"unpenalised", "linear"})
    has_factor = frame is not None and frame.first_factor() is not None
    if has_factor or (has_terms and not isinstance(X, arrays.Structured)):
        return *variables.to_fit(frame or X), True
    x = arrays.matrix(frame or X)
    _native.check_shape(*arrays.shape(x))
    return x, frame.labels if frame else getattr(X, "_column_names", None), False


def _source(
    data: Data, family: _native.Family, x: Any, is_frame: bool, folding: dict[str, Any]
) -> Any:
    if family.target == "classes" and data.offset is not None and np.ndim(data.offset) < 2:
        raise ValueError("offset needs a column for each class, since a common one would cancel")
    if arrays.is_dask(data.X):
        from ._dask.cluster import connect

        return connect(data, family, is_frame, **folding)
    return data.rows(family, x)


def _class_weight(given: Any, classes: NDArray[Any] | None) -> Any:
    if isinstance(given, Mapping):
        return {"given": by_label(given, settled(classes)).tolist()}
    if given is None or (isinstance(given, str) and given == "balanced"):
        return given
    raise ValueError(f'class_weight is {given!r}, but must be "balanced" or a dict')


def _as_text(labels: Any) -> list[str] | None:
    return None if labels is None else list(map(str, labels))


def warn_left_out(labels: Sequence[Hashable]) -> None:
    """Of the terms that a fit has left out by itself."""
    if labels:
        more = f" and {len(labels) - MAX_LISTED} more" if len(labels) > MAX_LISTED else ""
        warnings.warn(
            f"the fit leaves out {', '.join(map(repr, labels[:MAX_LISTED]))}{more}. Text with "
            "another value in nearly every row is an identifier: drop it, or keep it with "
            '.astype("category"). A pair is left out if it is constant, or if it has more cells '
            "than there are rows and no Interaction names it.",
            LeftOutWarning,
            stacklevel=3,
        )


def seed(random_state: Any) -> int:
    if isinstance(random_state, int | np.integer):
        return count(random_state, "random_state")
    return int(check_random_state(random_state).randint(2**31 - 1))


def kept(outcome: tuple[T, list[str]]) -> T:
    """The result of a native call, after a warning if some fit has no certificate."""
    result, failures = outcome
    if failures:
        more = f"; and {len(failures) - MAX_LISTED} more" if len(failures) > MAX_LISTED else ""
        message = f"{'; '.join(failures[:MAX_LISTED])}{more}. The best result is kept."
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
