"""What ``family=`` takes beside names.

A family's parameter changes its deviance, so scores under two values of it cannot be compared.
"""

from __future__ import annotations

from sklearn.base import BaseEstimator
from sklearn.utils import check_scalar

from . import _native
from ._input.arrays import number, optional


class Family(BaseEstimator):
    """A built-in family with one parameter."""

    _name: str


FamilyLike = str | Family


class Tweedie(Family):
    """Amounts that are often exactly zero, with a log link and a variance like ``mean ** power``.

    Parameters
    ----------
    power : float, default=1.5
        Above 1, which is "poisson", and below 2, which is "gamma".
    """

    _name = "tweedie"

    def __init__(self, power: float = 1.5) -> None:
        self.power = power


class NegativeBinomial(Family):
    """Counts, with a log link and the variance ``mean + mean ** 2 / theta``.

    Parameters
    ----------
    theta : float, default=1.0
        Above 0. A large one gives "poisson".
    """

    _name = "negative_binomial"

    def __init__(self, theta: float = 1.0) -> None:
        self.theta = theta


class Quantile(Family):
    """A quantile of y, by the mean pinball loss.

    Parameters
    ----------
    q : float, default=0.5
        Above 0 and below 1: the fraction of the rows that lie below the prediction.
    """

    _name = "quantile"

    def __init__(self, q: float = 0.5) -> None:
        self.q = q


def name_of(family: FamilyLike) -> str:
    return family._name if isinstance(family, Family) else family


def to_native(family: FamilyLike | _native.Family, huber_delta: float | None) -> _native.Family:
    if isinstance(family, _native.Family):
        return family
    delta = optional(number, huber_delta, "huber_delta")
    check_scalar(family, "family", (str, Family))
    if isinstance(family, str):
        return _native.Family(family, delta if family == "huber" else None)
    ((name, value),) = family.get_params().items()
    return _native.Family(family._name, number(value, name))
