"""Seeded problems: ill-scaled, collinear, heavy-tailed, separable, noiseless or degenerate."""

import itertools

import dask.array as da
import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.special import expit

from plain import DELTA
from proximal_rs import (
    GeneralizedLasso,
    GroupElasticNet,
    GroupMCP,
    GroupSCAD,
    Interaction,
    LatentGroupLasso,
    NegativeBinomial,
    Quantile,
    Slope,
    SparseGroupLasso,
    Spline,
    Tweedie,
    Unpenalized,
)

COMMON = ["gaussian", "binomial", "poisson", "huber", "multitask", "multinomial", "cox"]
NONSMOOTH = ["sqrt", "quantile"]
SPECIAL = ["gamma", "tweedie", "negative_binomial", "cox_spans", *NONSMOOTH]
#: These losses are sure to have a minimiser where large coefficients cost nothing more.
SMOOTH_COERCIVE = ["gaussian", "huber", "multitask"]
COERCIVE = SMOOTH_COERCIVE + NONSMOOTH
ON_DASK = ["gaussian", "binomial", "poisson", "huber", "gamma", "tweedie", "negative_binomial"]
CONVEX = [None, None, None, SparseGroupLasso(0.5), GroupElasticNet(0.5), LatentGroupLasso()]
STORES = [
    np.asarray,
    np.asfortranarray,
    np.float32,
    lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    sp.csc_array,
    lambda X: sp.csr_array(np.float32(X)),
]


def rough_matrix(rng, n, p):
    share = rng.choice([0, 0.5, 0.99, 0.9999])
    X = rng.standard_t(rng.choice([1.5, 4, 100]), (n, p))
    X = np.sqrt(share) * rng.standard_normal((n, 1)) + np.sqrt(1 - share) * X
    if rng.random() < 0.3:
        X *= rng.random((n, p)) < rng.uniform(0.02, 0.5, p)
    if rng.random() < 0.2:
        X = (X > 0.5).astype(float)
    for j in rng.integers(p, size=rng.integers(3)):
        X[:, j] = rng.choice([0, 1, -2]) * X[:, 0] + rng.choice([0, 1])
    return X


def rough_response(rng, family, link):
    n, first = len(link), link[:, 0]
    if family in COERCIVE:
        noise = rng.choice([1e-9, 1e-3, 1]) * rng.standard_t(rng.choice([2, 100]), link.shape)
        y = (link + noise) * 10 ** (rng.uniform(-1, 2) if family == "huber" else rng.uniform(-6, 6))
        return y if family == "multitask" else y[:, 0]
    if family == "binomial":
        return np.r_[0.0, 1, rng.binomial(1, expit(first[2:] - rng.choice([0, 4])))]
    if family == "multinomial":
        return np.r_[0, 1, 2, (link + rng.gumbel(size=link.shape)).argmax(axis=1)[3:]]
    if family in ("cox", "cox_spans"):
        times = np.round(rng.gumbel(size=n) - first, rng.choice([0, 9]))
        times = np.unique(times, return_inverse=True)[1]
        events = np.r_[True, rng.random(n - 1) < 0.7]
        if family == "cox":
            return np.c_[times, events]
        starts = rng.integers(times + 1) * (rng.random(n) < rng.choice([0, 0.5, 1]))
        strata = rng.integers(rng.choice([1, 2, 10]), size=n)
        # At least two rows that have weight share a stratum.
        strata[1] = strata[0]
        return pd.DataFrame(
            {"time": times + 1, "event": events, "start": starts, "stratum": strata}
        )
    means = np.exp(np.clip(first, -20, 9))
    if family != "poisson":
        shape = rng.choice([0.3, 5, 1e6])
        means *= rng.gamma(shape, 1 / shape, n)
    if family == "gamma":
        return means * 10 ** rng.uniform(-3, 3)
    counts = np.r_[1.0, rng.poisson(means[1:])]
    return counts * 10 ** rng.uniform(-3, 3) if family == "tweedie" else counts


def rough_family(rng, family):
    if family == "tweedie":
        return Tweedie(rng.choice([1.05, 1.5, 1.95]))
    if family == "negative_binomial":
        return NegativeBinomial(rng.choice([0.1, 2, 1e4]))
    if family == "quantile":
        return Quantile(rng.choice([0.05, 0.5, 0.8]))
    return {"multitask": "gaussian", "cox_spans": "cox"}.get(family, family)


def rough_groups(rng, p, penalty):
    labels = rng.integers(max(1, p // rng.choice([1, 3, 10])), size=p)
    groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    if isinstance(penalty, LatentGroupLasso):
        return [np.union1d(columns, rng.integers(p, size=2)) for columns in groups]
    return groups


def grouped_problem(rng, families):
    """The arguments of `fit_path`, for a problem that has a minimiser."""
    n = rng.choice([5, 12, 40, 150, 600], p=[0.2, 0.25, 0.3, 0.15, 0.1])
    p = rng.choice([1, 3, 10, 40, 120], p=[0.15, 0.25, 0.38, 0.2, 0.02])
    X, family = rough_matrix(rng, n, p), str(rng.choice(families))
    link = X @ (rng.standard_normal((p, 3)) * (rng.random((p, 1)) < 5 / p))
    link = rng.choice([0.02, 1, 30]) * (link - link.mean(axis=0)) / (link.std() + 1e-9)
    y = rough_response(rng, family, link)
    X = (X + rng.choice([0, 0, 100])) * 10 ** (rng.choice([0, 1, 3]) * rng.uniform(-1, 1, p))
    X, n_alphas = (
        STORES[rng.integers(len(STORES))](X),
        int(rng.choice([3, 20, 100], p=[0.4, 0.45, 0.15])),
    )
    if rng.random() < 0.05 and family in ON_DASK and not sp.issparse(X):
        X, n_alphas = da.from_array(X, chunks=(n // 2, p)), min(n_alphas, 5)

    concave = [GroupMCP(3), GroupSCAD(3.7)] if family in SMOOTH_COERCIVE else []
    penalty = rng.choice(CONVEX + concave)
    groups, positive = rough_groups(rng, p, penalty), bool(rng.random() < 0.15)
    group_weights = rng.choice([0.1, 1, 3, np.inf], len(groups)) if rng.random() < 0.2 else None
    if family in COERCIVE and len(groups) > 1 and rng.random() < 0.15:
        groups, group_weights = groups[1:], None
    can_turn = not (positive or isinstance(penalty, SparseGroupLasso | LatentGroupLasso))
    by_column = "columns" if isinstance(penalty, LatentGroupLasso) else "auto"
    scalings = [False, False, "columns", by_column] + can_turn * ["groups", "orthonormal"]
    weights = np.r_[1, 1, 1, rng.choice([0, 0.01, 1, 5], n - 3)]
    offset = rng.standard_normal((n, 3) if family == "multinomial" else n)
    return {
        "X": X,
        "y": y,
        "groups": groups,
        "ungrouped": "unpenalized",
        "group_weights": group_weights,
        "family": rough_family(rng, family),
        "penalty": penalty,
        "positive": positive,
        "sample_weight": weights if rng.random() < 0.3 else np.ones(n),
        "offset": rng.choice([0, 0, 1]) * offset,
        "fit_intercept": bool(rng.random() < 0.8),
        "standardize": scalings[rng.integers(len(scalings))],
        "n_alphas": n_alphas,
        "huber_delta": DELTA,
    }


def non_separable_problem(rng, families):
    """One whose groups only scale, and which is ready for a penalty on the whole vector."""
    problem = grouped_problem(rng, families)
    return problem | {
        "groups": rough_groups(rng, problem["X"].shape[1], None),
        "ungrouped": "refuse",
        "group_weights": None,
        "positive": False,
        "standardize": [False, "columns", "auto", "groups"][rng.integers(4)],
    }


def slope_problem(rng):
    problem = non_separable_problem(rng, COMMON + SPECIAL)
    return problem | {"penalty": Slope(fdr=rng.choice([0.01, 0.1, 0.9]))}


def generalized_problem(rng):
    """The fused lasso or trend filtering, whose D has independent rows."""
    smooth = [family for family in COMMON + SPECIAL if family not in NONSMOOTH]
    family = str(rng.choice(SMOOTH_COERCIVE if rng.random() < 0.5 else smooth))
    problem = non_separable_problem(rng, [family])
    X, p = problem["X"], problem["X"].shape[1]
    if isinstance(X, da.Array) and family != "gaussian":
        X = X.compute()
    order = rng.integers(min(p, 3))
    # Differences that start from zeros leave no direction free, so that any loss has a minimiser.
    zeros = np.zeros((0 if family in SMOOTH_COERCIVE else order, p))
    D = np.diff(np.r_[zeros, np.eye(p)], order, axis=0)
    return problem | {"X": X, "penalty": GeneralizedLasso(D), "standardize": False}


def rough_variable(rng, values):
    """A column of numbers as it is or cut into levels, with some or no missing values."""
    is_missing = rng.random(len(values)) < rng.choice([0, 0, 0.03, 0.4])
    # The first rows have weight, so each variable is seen.
    is_missing[0] = False
    if rng.random() < 0.6:
        return pd.Series(values).mask(is_missing)
    codes = np.searchsorted(np.sort(rng.choice(values, rng.choice([1, 2, 7]))), values)
    levels = pd.Series(np.array(list("abcdefgh"))[codes]).mask(is_missing)
    return levels.astype("category") if rng.random() < 0.5 else levels


def frame_problem(rng):
    """Numbers and factors with missing values, unpenalised terms, curves and pairs."""
    family = str(rng.choice(COMMON + SPECIAL))
    problem = grouped_problem(rng, [family])
    X = problem["X"]
    X = np.asarray(X.toarray() if sp.issparse(X) else X, float)[:, :8]
    frame = pd.DataFrame({f"x{j}": rough_variable(rng, values) for j, values in enumerate(X.T)})
    names, penalty, terms = list(frame), problem["penalty"], []
    if isinstance(penalty, LatentGroupLasso):
        penalty = Slope()
    positive = problem["positive"] and not isinstance(penalty, Slope)
    if family in COERCIVE and len(names) > 1 and not isinstance(penalty, Slope):
        terms += [Unpenalized(name) for name in names[: rng.integers(3)]]
    if not positive:
        terms += [Spline(name) for name in frame.select_dtypes("number") if rng.random() < 0.2]
    if penalty is None and not positive:
        pairs = itertools.combinations(names, 2)
        terms += [Interaction(*pair) for pair in pairs if rng.random() < 0.5 / len(names)]
    return problem | {
        "X": frame,
        "groups": None,
        "ungrouped": "refuse",
        "group_weights": None,
        "terms": terms,
        "missing": "indicate",
        "penalty": penalty,
        "positive": positive,
        "standardize": "auto" if rng.random() < 0.8 else False,
    }


DRAWS = {
    "common": lambda rng: grouped_problem(rng, COMMON),
    "special": lambda rng: grouped_problem(rng, SPECIAL),
    "slope": slope_problem,
    "generalized": generalized_problem,
    "frame": frame_problem,
}


def rough_problem(kind, seed):
    return DRAWS[kind](np.random.default_rng(seed))
