"""Rough problems under default settings, judged by plain code. `STRESS=start:stop` picks seeds."""

import os
import warnings

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.special import expit, xlogy

from proximal_rs import GroupElasticNet, GroupMCP, SparseGroupLasso, fit_path

FAMILIES = ["gaussian", "binomial", "poisson", "huber", "multitask", "multinomial", "cox"]
PENALTIES = [None, None, None, SparseGroupLasso(0.5), GroupElasticNet(0.5), GroupMCP(3)]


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
        return np.c_[times, np.r_[True, rng.random(n - 1) < 0.7]]
    return np.r_[1.0, rng.poisson(np.exp(np.clip(first[1:], -20, 9)))]


def rough_problem(seed):
    rng = np.random.default_rng(seed)
    n, p = rng.choice([5, 12, 40, 150, 600]), rng.choice([1, 3, 10, 40, 120])
    X, family = rough_matrix(rng, n, p), str(rng.choice(FAMILIES))
    link = X @ (rng.standard_normal((p, 3)) * (rng.random((p, 1)) < 5 / p))
    link = rng.choice([0.02, 1, 30]) * (link - link.mean(axis=0)) / (link.std() + 1e-9)
    y = rough_response(rng, family, link)
    X = (X + rng.choice([0, 0, 100])) * 10 ** (rng.choice([0, 1, 3]) * rng.uniform(-1, 1, p))
    store = [np.asarray, np.asfortranarray, sp.csc_array, np.float32][rng.integers(4)]
    weights = (
        np.r_[1, 1, 1, rng.choice([0, 0.01, 1, 5], n - 3)] if rng.random() < 0.3 else np.ones(n)
    )
    return {
        "X": store(X),
        "y": y,
        "groups": rng.integers(max(1, p // rng.choice([1, 3, 10])), size=p),
        "family": family.replace("multitask", "gaussian"),
        "penalty": PENALTIES[rng.integers(len(PENALTIES))],
        "positive": bool(rng.random() < 0.15),
        "sample_weight": weights,
        "offset": rng.choice([0, 0, 1])
        * rng.standard_normal((n, 3) if family == "multinomial" else n),
        "fit_intercept": bool(rng.random() < 0.8),
        "standardize": bool(rng.random() < 0.5),
        "n_alphas": int(rng.choice([3, 20, 100])),
    }


def cox_loss(y, link, share):
    total = np.zeros(link.shape[1], link.dtype)
    risks = share[:, None] * np.exp(link - link.max(axis=0))
    for time in set(y[y[:, 1] == 1, 0]):
        ends = (y[:, 0] == time) & (y[:, 1] == 1)
        parts = 1 - np.arange(ends.sum())[:, None] / ends.sum()
        left = risks[(y[:, 0] >= time) & ~ends].sum(axis=0) + parts * risks[ends].sum(axis=0)
        total += share[ends].mean() * np.log(left / (parts * share[ends].sum())).sum(axis=0)
        total -= share[ends] @ (link - link.max(axis=0))[ends]
    return total


def mean_loss(family, y, links, share):
    """`links` has an axis for rows, responses and alphas."""
    link = links[:, 0]
    if family == "cox":
        return cox_loss(y, link, share)
    if family == "multinomial":
        return share @ np.logaddexp.reduce(links - links[np.arange(len(y)), y][:, None], axis=1)
    if family == "gaussian":
        return share @ ((y.reshape(len(y), -1, 1) - links) ** 2).sum(axis=1) / 2
    y = y[:, None]
    if family == "huber":
        inner = np.minimum(np.abs(y - link), 1.345)
        return share @ (inner * (np.abs(y - link) - inner / 2))
    if family == "binomial":
        return share @ np.logaddexp(0, (1 - 2 * y) * link)
    return share @ (np.exp(link) - y * link + xlogy(y, y) - y)


def block_penalty(penalty, block, alphas):
    length, level = np.sqrt((block**2).sum(axis=(1, 2))), alphas * np.sqrt(block.shape[2])
    if isinstance(penalty, SparseGroupLasso):
        return (level * length + alphas * np.abs(block).sum(axis=(1, 2))) / 2
    if isinstance(penalty, GroupElasticNet):
        return level * (length + length**2 / 2) / 2
    if isinstance(penalty, GroupMCP):
        return level * np.minimum(length, 3 * level) - np.minimum(length, 3 * level) ** 2 / 6
    return level * length


def plain_objectives(path, X, y, groups, family, sample_weight, offset, **settings):
    kept = sample_weight > 0
    X = (X.toarray() if sp.issparse(X) else X).astype(np.longdouble)[kept]
    share, coefs = (
        sample_weight[kept] / sample_weight.sum(),
        path.coefs.reshape(len(path), -1, len(groups)),
    )
    links = (
        offset[kept].reshape(len(X), -1, 1) + path.intercepts.T + np.einsum("ij,akj->ika", X, coefs)
    )
    centred = X - (settings["fit_intercept"] or family == "cox") * share @ X
    coefs = coefs * (np.sqrt(share @ centred**2) if settings["standardize"] else 1)
    assert not settings["positive"] or np.all(coefs >= 0)
    blocks = (coefs[..., groups == k] for k in np.unique(groups))
    penalty = sum(block_penalty(settings["penalty"], block, path.alphas) for block in blocks)
    return (mean_loss(family, y[kept], links, share) + penalty).astype(float)


def is_well_posed(problem):
    """MCP leaves large coefficients free, so only these losses are sure to have a minimiser."""
    return not isinstance(problem["penalty"], GroupMCP) or problem["family"] in (
        "gaussian",
        "huber",
    )


@pytest.mark.parametrize("seed", range(*map(int, os.environ.get("STRESS", "0:300").split(":"))))
def test_the_defaults_converge_and_the_certificate_is_true(seed):
    problem = rough_problem(seed)
    if not is_well_posed(problem):
        problem["penalty"] = None

    path = fit_path(**problem)
    objectives, gaps = plain_objectives(path, **problem), np.nan_to_num(path.gaps)
    rounding = 1e-7 * objectives + 1e-12 * objectives[0] + 1e-25
    assert np.all(np.abs(objectives - path.objectives) <= gaps / 2 + rounding)
    assert np.all(gaps <= 1e-4 * objectives + rounding)
    if np.isnan(path.gaps).any():
        return

    # No point may be below the lower bound, and this one is far closer to the minimum.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        better = fit_path(**problem, alphas=path.alphas, tol=1e-10, max_iter=300)
    assert np.all(plain_objectives(better, **problem) >= path.objectives - gaps - rounding)
