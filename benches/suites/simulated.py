"""Group lasso paths on simulated data, against every peer.

The error of an answer is proven by a dual bound, which NumPy computes from a far more accurate one.
"""

# Needs: numpy-1 conda

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from common import race
from common.problem import Problem
from common.simulation import (
    autoregressive,
    equicorrelated,
    even,
    factors,
    genotypes,
    powers,
    simulate,
    uneven,
    word_counts,
)
from common.solvers import SOLVERS

PROBLEMS: dict[str, Callable[[Generator], Problem]] = {
    "small": lambda r: simulate(r, powers(factors(r, 200, 30, 3, 0.3), 3), even(90, 3), 5, 1e-3),
    "wide": lambda r: simulate(r, r.standard_normal((500, 50_000)), even(50_000, 10), 10, 0.01),
    "equicorrelated": lambda r: simulate(
        r, equicorrelated(r, 500, 20_000, 0.5), even(20_000, 10), 10, 0.01
    ),
    "genotypes": lambda r: simulate(
        r, genotypes(r, 1000, 20_000, 0.95), uneven(r, 20_000, 40), 15, 0.02
    ),
    "polynomial": lambda r: simulate(
        r, powers(factors(r, 1000, 2000, 10, 0.3), 4), even(8000, 4), 20, 0.02
    ),
    "big-groups": lambda r: simulate(
        r, factors(r, 1000, 20_000, 10, 0.3), even(20_000, 100), 5, 0.02
    ),
    "square": lambda r: simulate(r, factors(r, 2000, 3000, 20, 0.5), even(3000, 5), 40, 0.01),
    "tall": lambda r: simulate(r, autoregressive(r, 50_000, 500, 0.7), even(500, 10), 10, 1e-3),
    "lasso": lambda r: simulate(r, autoregressive(r, 500, 20_000, 0.7), even(20_000, 1), 50, 0.01),
    "sparse": lambda r: simulate(
        r, word_counts(r, 20_000, 100_000, 100), even(100_000, 10), 50, 0.05
    ),
    "logistic-wide": lambda r: simulate(
        r, factors(r, 1000, 10_000, 10, 0.3), even(10_000, 10), 10, 0.02, "binomial"
    ),
    "logistic-tall": lambda r: simulate(
        r, autoregressive(r, 20_000, 300, 0.7), even(300, 10), 10, 1e-3, "binomial"
    ),
}


def make(name: str, seed: int = 0) -> Problem:
    return PROBLEMS[name](np.random.default_rng(seed))


if __name__ == "__main__":
    columns = ["1e-6", "1e-9", "default", "cold"]
    race.main(
        race.Suite(list(PROBLEMS), make, list(SOLVERS), columns, budget=10, has_dual_bound=True)
    )
