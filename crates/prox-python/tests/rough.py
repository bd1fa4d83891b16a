"""Seeded problems: ill-scaled, collinear, heavy-tailed, separable, noiseless or degenerate."""

import dask.array as da
import numpy as np
import scipy.sparse as sp
from scipy.special import expit

from plain import DELTA
from proximal_rs import GroupElasticNet, GroupMCP, GroupSCAD, LatentGroupLasso, SparseGroupLasso

FAMILIES = ["gaussian", "binomial", "poisson", "huber", "multitask", "multinomial", "cox"]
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
    if family in ("gaussian", "huber", "multitask"):
        noise = rng.choice([1e-9, 1e-3, 1]) * rng.standard_t(rng.choice([2, 100]), link.shape)
        y = (link + noise) * 10 ** (rng.uniform(-1, 2) if family == "huber" else rng.uniform(-6, 6))
        return y if family == "multitask" else y[:, 0]
    if family == "binomial":
        return np.r_[0.0, 1, rng.binomial(1, expit(first[2:] - rng.choice([0, 4])))]
    if family == "multinomial":
        return np.r_[0, 1, 2, (link + rng.gumbel(size=link.shape)).argmax(axis=1)[3:]]
    if family == "cox":
        times = np.round(rng.gumbel(size=n) - first, rng.choice([0, 9]))
        times = np.unique(times, return_inverse=True)[1]
        return np.c_[times, np.r_[True, rng.random(n - 1) < 0.7]]
    return np.r_[1.0, rng.poisson(np.exp(np.clip(first[1:], -20, 9)))]


def rough_groups(rng, p, penalty):
    labels = rng.integers(max(1, p // rng.choice([1, 3, 10])), size=p)
    groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    if isinstance(penalty, LatentGroupLasso):
        return [np.union1d(columns, rng.integers(p, size=2)) for columns in groups]
    return groups


def rough_problem(seed):
    """The arguments of `fit_path`, for a problem that has a minimiser."""
    rng = np.random.default_rng(seed)
    n = rng.choice([5, 12, 40, 150, 600], p=[0.2, 0.25, 0.3, 0.15, 0.1])
    p = rng.choice([1, 3, 10, 40, 120], p=[0.15, 0.25, 0.38, 0.2, 0.02])
    X, family = rough_matrix(rng, n, p), str(rng.choice(FAMILIES))
    link = X @ (rng.standard_normal((p, 3)) * (rng.random((p, 1)) < 5 / p))
    link = rng.choice([0.02, 1, 30]) * (link - link.mean(axis=0)) / (link.std() + 1e-9)
    y = rough_response(rng, family, link)
    X = (X + rng.choice([0, 0, 100])) * 10 ** (rng.choice([0, 1, 3]) * rng.uniform(-1, 1, p))
    X, n_alphas = (
        STORES[rng.integers(len(STORES))](X),
        int(rng.choice([3, 20, 100], p=[0.4, 0.45, 0.15])),
    )
    if rng.random() < 0.05 and family in FAMILIES[:4] and not sp.issparse(X):
        X, n_alphas = da.from_array(X, chunks=(n // 2, p)), min(n_alphas, 5)

    # Where large coefficients cost no more, only these losses are sure to have a minimiser.
    is_coercive = family in ("gaussian", "huber", "multitask")
    penalty = rng.choice(CONVEX + is_coercive * [GroupMCP(3), GroupSCAD(3.7)])
    groups, positive = rough_groups(rng, p, penalty), bool(rng.random() < 0.15)
    group_weights = rng.choice([0.1, 1, 3, np.inf], len(groups)) if rng.random() < 0.2 else None
    if is_coercive and len(groups) > 1 and rng.random() < 0.15:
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
        "family": family.replace("multitask", "gaussian"),
        "penalty": penalty,
        "positive": positive,
        "sample_weight": weights if rng.random() < 0.3 else np.ones(n),
        "offset": rng.choice([0, 0, 1]) * offset,
        "fit_intercept": bool(rng.random() < 0.8),
        "standardize": scalings[rng.integers(len(scalings))],
        "n_alphas": n_alphas,
        "huber_delta": DELTA,
    }
