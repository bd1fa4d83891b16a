"""A penalty of your own, and its check."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_scalar

from . import _native
from ._input.arrays import Floats, count, number
from .penalties import Penalty


@dataclass(frozen=True)
class Source:
    """A `BlockPenalty` as the native module takes it."""

    penalty: BlockPenalty
    concavity: float
    is_batched: bool
    constraint: str | None
    ridge: float


class BlockPenalty(Penalty, ABC):
    """The base of your own penalty, ``alpha * sum(w[k] * value(coef[k], k))``.

    Define `value` and `prox`, and for speed `batch_value` and `batch_prox` too. The weights ``w``
    are 1 unless `group_weights` are given. As in any scikit-learn estimator, ``__init__`` should
    only store its parameters under their own names.

    A block holds a group's standardised coefficients; with several responses, those of its first
    column come first. Every fit holds `prox` against `value`, and raises a ``ValueError`` if they
    disagree. `check_penalty` does that more thoroughly.

    Attributes
    ----------
    concavity : float, default=0.0
        The least ``c`` that makes ``value(x, k) + c * norm(x) ** 2 / 2`` convex. If it is above 0,
        `prox` must find the global minimum, and a fit is a stationary point.
    constraint : {"none", "signs", "bounds"} or None, default=None
        Where `value` is finite. Under ``standardize="auto"``, a penalty with "bounds", such as a
        box or an order, sees the coefficients in your own units. One that has such a constraint
        and does not declare it is refused.
    ridge_curvature : float, default=0.0
        ``r``, if `value` has a term ``r * norm(x) ** 2 / 2``. It places the default grid.
    """

    concavity: float = 0.0
    constraint: str | None = None
    ridge_curvature: float = 0.0

    @abstractmethod
    def value(self, x: Floats, group: int) -> float:
        """The penalty of one block, which is ``inf`` if that breaks a constraint.

        Parameters
        ----------
        x : ndarray of shape (size,)
            The block. It is a copy, which may be changed.
        group : int
            The group's index, in the order of `group_weights`.
        """

    @abstractmethod
    def prox(self, x: Floats, step: float, group: int) -> ArrayLike:
        """The ``z`` that minimises ``step * value(z, group) + norm(z - x) ** 2 / 2``.

        Parameters
        ----------
        x : ndarray of shape (size,)
            The block, which may be zero. It is a copy, which may be changed and returned.
        step : float
            At least 0. It includes alpha and the group's weight.
        group : int
            The group's index, in the order of `group_weights`.
        """

    def batch_value(self, x: Floats, groups: NDArray[np.intp]) -> ArrayLike:
        """`value` for many groups of one size: a number for each.

        Parameters
        ----------
        x : ndarray of shape (n_blocks, size)
            One block in each row.
        groups : ndarray of shape (n_blocks,)
            Each row's group.
        """
        return [self.value(*each) for each in zip(x, groups.tolist(), strict=True)]

    def batch_prox(self, x: Floats, steps: Floats, groups: NDArray[np.intp]) -> ArrayLike:
        """`prox` for many groups of one size: a row for each. Defining it turns batches on.

        Parameters
        ----------
        x : ndarray of shape (n_blocks, size)
            One block in each row.
        steps : ndarray of shape (n_blocks,)
            Each row's step.
        groups : ndarray of shape (n_blocks,)
            Each row's group.
        """
        rows = zip(x, steps.tolist(), groups.tolist(), strict=True)
        return np.array([self.prox(*each) for each in rows])

    def _source(self) -> Source:
        return Source(
            # A path goes on using it, whatever parameters are set afterwards.
            copy.copy(self),
            number(self.concavity, "concavity"),
            type(self).batch_prox is not BlockPenalty.batch_prox,
            check_scalar(self.constraint, "constraint", (str, type(None))),
            number(self.ridge_curvature, "ridge_curvature"),
        )


def check_penalty(
    penalty: BlockPenalty,
    sizes: Sequence[int] = (1, 2, 5),
    n_trials: int = 100,
    scale: float = 1.0,
    seed: int = 0,
) -> None:
    """Raise a ``ValueError`` that names the law and the point at which a penalty is wrong.

    On random points, `prox` must be finite, no point nearby may be better by `value`, it must be
    firmly non-expansive unless there is a `concavity`, and batches must agree with single blocks.

    Parameters
    ----------
    penalty : BlockPenalty
        The penalty to check.
    sizes : sequence of int, default=(1, 2, 5)
        The sizes of the groups 0, 1, and so on.
    n_trials : int, default=100
        The points for each group and law.
    scale : float, default=1.0
        Entries range from a hundredth of this to a hundred times it.
    seed : int, default=0
        The seed of the points.
    """
    _native.check_penalty(
        check_scalar(penalty, "penalty", BlockPenalty)._source(),
        [count(size, "sizes") for size in sizes],
        count(n_trials, "n_trials"),
        number(scale, "scale"),
        count(seed, "seed"),
    )
