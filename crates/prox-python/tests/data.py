"""Simulated problems."""

import numpy as np
import pandas as pd
from scipy.special import expit

FAMILIES = ["gaussian", "binomial", "poisson"]
LABELS = np.array([2, 0, 1, 2, 0, 1, 3, 3, 2])


def draw(family="gaussian", n=80, p=9, seed=0):
    rng = np.random.default_rng(seed)
    X = 0.6 * rng.standard_normal((n, 1)) + 0.8 * rng.standard_normal((n, p))
    link = 0.3 + X[:, 0] - 0.5 * X[:, 1]
    if family == "gaussian":
        return X, link + rng.standard_normal(n)
    return X, rng.binomial(1, expit(link)) if family == "binomial" else rng.poisson(np.exp(link))


def survey(n=300, seed=0):
    """A frame in which age and city matter, and one city appears once."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": rng.uniform(20, 80, n),
            "age_group": rng.choice(["a", "b"], n),
            "city": ["Oslo", *rng.choice(["Lima", "Pune", "Kobe"], n - 1)],
            "income": rng.lognormal(10, 0.5, n),
        }
    )
    return frame, 2 * np.sin(frame.age / 10) + 2 * (frame.city == "Lima") + rng.standard_normal(n)


def responses(n=80):
    X, _ = draw(n=n)
    return X, X[:, :2] @ [[1, -1, 0], [0.5, 0, -1]] + np.random.default_rng(1).standard_normal(
        (n, 3)
    )


def survival(n=80):
    """Tied times, events and two strata."""
    X, _ = draw(n=n)
    rng = np.random.default_rng(1)
    times = np.ceil(4 * rng.exponential(np.exp(0.5 * X[:, 1] - X[:, 0])))
    return X, np.c_[times, rng.random(n) < 0.7, np.arange(n) % 2]
