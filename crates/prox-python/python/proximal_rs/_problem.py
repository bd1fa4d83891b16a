"""A regression's data and settings, handed to the native module."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state, check_scalar

from . import _native
from ._input import arrays, frames, variables
from ._input.arrays import Floats, count, flag, number, optional, vector
from ._input.data import Data
from ._input.response import by_label, settled
from .custom import BlockPenalty, Source
from .exceptions import LeftOutWarning
from .families import to_native
from .groups import Grouping, GroupsLike, WeightsLike, resolve
from .penalties import (
    GROUP_LASSO,
    Entries,
    GeneralizedLasso,
    LatentGroupLasso,
    Penalty,
    Shape,
    single,
)
from .terms import _Terms

T = TypeVar("T")

#: The most failures that one warning spells out.
MAX_LISTED = 3
#: What ``relax=True`` stands for. It takes out nine tenths of the shrinkage, and the rest keeps a
#: minimiser where the selected groups separate the classes.
RELAXED = 0.1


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

    def as_text(self) -> tuple[list[str] | None, ...]:
        """Groups that are only numbered need no names."""
        lists = None if isinstance(self.groups, range) else self.groups, self.features, self.classes
        return tuple(None if labels is None else list(map(str, labels)) for labels in lists)


@dataclass(frozen=True)
class Problem:
    native: _native.Regression
    names: Names
    #: How many folds the blocks of a Dask X have been told of.
    n_folds: int = 0


@dataclass(frozen=True)
class Settings:
    """All that does not depend on the data. The native module checks the ranges."""

    family: _native.Family
    balances_classes: bool = False
    #: By label, until `pose` knows the classes.
    class_weights: Mapping[Any, float] | Floats | None = None
    groups: GroupsLike = None
    ungrouped: str = "refuse"
    group_weights: WeightsLike = None
    penalty: Shape = GROUP_LASSO
    penalty_matrix: Entries | None = None
    custom: Source | None = None
    may_overlap: bool = False
    terms: _Terms | None = None
    positive: bool = False
    adaptive: bool = False
    relax: float = 1.0
    fit_intercept: bool = True
    standardize: str = "none"
    alphas: Floats | None = None
    n_alphas: int = 100
    min_ratio: float | None = None
    max_active_groups: int | None = None
    n_threads: int | None = None
    tol: float = 1e-4
    max_iter: int = 100_000

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Settings:
        """From the parameters of `fit_path` or of an estimator, by name."""
        penalty = Penalty() if given["penalty"] is None else given["penalty"]
        scale = check_scalar(given["standardize"], "standardize", (bool, np.bool_, str))
        alphas, n_alphas = given.get("alphas"), given.get("n_alphas", cls.n_alphas)
        if isinstance(alphas, bool | np.bool_):
            raise TypeError(f"alphas is {alphas}, but must be the strengths or their number")
        if isinstance(alphas, int | np.integer):
            n_alphas, alphas = int(alphas), None
        by_class = given.get("class_weight")
        is_balanced = isinstance(by_class, str) and by_class == "balanced"
        if not (is_balanced or by_class is None or isinstance(by_class, Mapping)):
            raise ValueError(f'class_weight is {by_class!r}, but must be "balanced" or a dict')
        if isinstance(penalty, BlockPenalty) and flag(given["positive"], "positive"):
            raise ValueError("a BlockPenalty cannot be held positive: put that in value and prox")
        return cls(
            family=to_native(given["family"], given.get("huber_delta")),
            balances_classes=is_balanced,
            class_weights=by_class if isinstance(by_class, Mapping) else None,
            groups=given["groups"],
            ungrouped=check_scalar(given["ungrouped"], "ungrouped", str),
            group_weights=given["group_weights"],
            penalty=check_scalar(penalty, "penalty", Penalty)._shape(),
            penalty_matrix=penalty._entries() if isinstance(penalty, GeneralizedLasso) else None,
            custom=penalty._source() if isinstance(penalty, BlockPenalty) else None,
            may_overlap=isinstance(penalty, LatentGroupLasso),
            terms=_Terms.of(given["terms"], given["missing"]),
            positive=flag(given["positive"], "positive"),
            adaptive=flag(given["adaptive"], "adaptive"),
            relax=relaxation(given["relax"]),
            fit_intercept=flag(given["fit_intercept"], "fit_intercept"),
            standardize=scale if isinstance(scale, str) else "columns" if scale else "none",
            alphas=optional(vector, alphas, "alphas"),
            n_alphas=count(n_alphas, "n_alphas"),
            min_ratio=optional(number, given.get("alpha_min_ratio"), "alpha_min_ratio"),
            max_active_groups=optional(count, given.get("max_active_groups"), "max_active_groups"),
            n_threads=optional(count, given["n_threads"], "n_threads"),
            tol=number(given["tol"], "tol"),
            max_iter=count(given["max_iter"], "max_iter"),
        )


def pose(data: Data, settings: Settings, **folding: Any) -> Problem:
    """`folding` tells the blocks of a Dask X each row's fold."""
    family, X = settings.family, arrays.specimen(data.X)
    frame = frames.read(X)
    factor = None if frame is None else frame.first_factor()
    if factor is not None and settings.groups is not None and not settings.terms:
        raise ValueError(
            f"the column {factor!r} of X does not hold numbers: "
            "encode it, as get_dummies does, or fit X without groups"
        )
    has_terms = bool(settings.terms) or factor is not None
    if has_terms:
        x, features, groups = _with_terms(frame or X, settings)
        labels = groups.labels
    else:
        x = arrays.matrix(frame or X)
        features = frame.labels if frame else getattr(X, "_column_names", None)
        n_rows, n_columns = arrays.shape(x)
        _native.check_shape(n_rows, n_columns)
        groups = resolve(settings.groups, n_columns, features, settings.may_overlap)
        labels = groups.all_labels(settings.ungrouped, n_columns, features)
    if family.target == "classes" and data.offset is not None and np.ndim(data.offset) < 2:
        raise ValueError("offset needs a column for each class, since a common one would cancel")
    source: Any
    if arrays.is_dask(data.X):
        from ._dask.cluster import connect

        source = connect(data, family, has_terms, **folding)
    else:
        source = data.rows(family, x)
    has_tasks = family.target == "values" and getattr(source, "n_responses", 1) > 1
    responses = frames.column_labels(data.y) if has_tasks else None
    strata = getattr(source, "strata", None)
    names = Names(groups.labels, features, source.classes, strata, responses)
    if isinstance(settings.class_weights, Mapping):
        settings = replace(
            settings, class_weights=by_label(settings.class_weights, settled(source.classes))
        )
    weights = groups.weights(settings.group_weights)
    if settings.custom and weights is None:
        weights = np.ones(len(groups.labels))
    members = groups.columns.astype(np.uintp), groups.bounds.astype(np.uintp), weights, len(labels)
    native = _native.Regression(source, members, names.as_text(), settings)
    return Problem(native, replace(names, groups=labels), getattr(source, "n_folds", 0))


def _with_terms(X: Any, settings: Settings) -> tuple[Any, list[Hashable] | None, Grouping]:
    """The native module finds the columns of each term, so here the terms only get their labels."""
    if settings.groups is not None:
        raise ValueError("with terms or missing, each variable is a group, so groups must be None")
    x, labels = variables.to_fit(X)
    pairs = [f"{labels[a]}:{labels[b]}" for a, b in x[2].pairs(settings.terms or _Terms())]
    return x, labels, Grouping([*labels, *pairs], np.arange(0), np.arange(1))


def relaxation(relax: Any) -> float:
    if isinstance(relax, bool | np.bool_):
        return RELAXED if relax else 1.0
    return single(relax, "relax")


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
