"""The race for other losses and penalties: a 100-value path to 1e-6, on one thread.

Each solver climbs a ladder of tolerances until NumPy finds its objective within 1e-6 of the best
that anyone reached, at every strength and relative to the first. MCP is not convex, so there the
measure is the KKT residual, relative to the first strength.
"""

from __future__ import annotations

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import sys
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import adelie as ad
import numpy as np
from scipy.special import logsumexp
from skglm import GeneralizedLinearEstimator, datafits, penalties, solvers

import proximal_rs as px
from problems import factors

ACCURACY, BUDGET_S, GAMMA = 1e-6, 20, 3.0

#: Coefficients of shape (strengths, responses, columns), and intercepts.
Fit = tuple[np.ndarray, np.ndarray]


@dataclass
class Entry:
    ours: Callable[[float], Fit]
    peer_name: str
    peer: Callable[[float], Fit]
    objective: Callable[[Fit], np.ndarray]
    residual: Callable[[Fit], float] | None = None


def signal(
    n: int, p: int, size: int, count: int = 1
) -> tuple[np.random.Generator, np.ndarray, np.ndarray]:
    """Standardised, correlated columns, and links from ten true groups."""
    rng = np.random.default_rng(0)
    X = factors(rng, n, p, 10, 0.3)
    X = np.asfortranarray((X - X.mean(axis=0)) / X.std(axis=0))
    links = X[:, : 10 * size] @ rng.standard_normal((10 * size, count))
    return rng, X, links / links.std(axis=0)


def ours(
    X: np.ndarray, y: np.ndarray, ratio: float, **settings: object
) -> tuple[np.ndarray, Callable[[float], Fit]]:
    settings["standardize"] = False
    alphas = px.fit_path(X, y, n_alphas=1, **settings).alphas * np.geomspace(1, ratio, 100)

    def run(tol: float) -> Fit:
        path = px.fit_path(X, y, alphas=alphas, tol=tol, n_threads=1, **settings)
        return path.coefs.reshape(100, -1, X.shape[1]), path.intercepts.reshape(100, -1)

    return alphas, run


def links_of(X: np.ndarray, fit: Fit) -> np.ndarray:
    return (fit[0].reshape(-1, X.shape[1]) @ X.T).reshape(100, -1, len(X)) + fit[1][..., None]


def group_norms(fit: Fit, size: int) -> np.ndarray:
    squares = (fit[0] ** 2).reshape(*fit[0].shape[:2], -1, size).sum(axis=(1, 3))
    return np.sqrt(size * squares).sum(axis=1)


def against_adelie(name: str) -> Entry:
    size, count = 5, 4 if name in ("multinomial", "multi-task") else 1
    rng, X, links = signal(1000, 5000, size, count)
    n, p = X.shape
    if name == "multinomial":
        y = (2 * links + rng.gumbel(size=links.shape)).argmax(axis=1)
        family, glm = name, lambda: ad.glm.multinomial(np.eye(count)[y])

        def losses(eta: np.ndarray) -> np.ndarray:
            return logsumexp(eta, axis=1) - eta[:, y, np.arange(n)]
    elif name == "multi-task":
        y = links + rng.standard_normal(links.shape) / np.sqrt(3)
        family, glm = "gaussian", lambda: ad.glm.multigaussian(y)

        def losses(eta: np.ndarray) -> np.ndarray:
            return ((eta - y.T) ** 2).sum(axis=1) / 2
    elif name == "poisson":
        y = rng.poisson(np.exp(0.5 + 0.7 * links[:, 0])).astype(float)
        family, glm = name, lambda: ad.glm.poisson(y)

        def losses(eta: np.ndarray) -> np.ndarray:
            return np.exp(eta[:, 0]) - y * eta[:, 0] + y * np.log(np.maximum(y, 1)) - y
    else:
        times, events = rng.exponential(np.exp(-links[:, 0])), 1.0 * (rng.random(n) < 0.7)
        y, order = np.c_[times, events], np.argsort(-times)
        family, glm = name, lambda: ad.glm.cox(np.zeros(n), times, events)

        def losses(eta: np.ndarray) -> np.ndarray:
            return events[order] * (
                np.logaddexp.accumulate(eta[:, 0, order], axis=1) - eta[:, 0, order]
            )

    alphas, run = ours(X, y, 0.05, groups=size, family=family)

    def adelie(tol: float) -> Fit:
        # Its loss is a mean over the responses too.
        state = ad.grpnet(
            X, glm(), groups=np.arange(0, p, size), penalty=np.full(p // size, np.sqrt(size)),
            lmda_path=alphas / count, intercept=name != "cox", tol=tol, irls_tol=max(tol, 1e-12),
            early_exit=False, adev_tol=1, max_iters=10**7, n_threads=1, progress_bar=False,
        )  # fmt: skip
        coefs = state.betas.toarray().reshape(100, p, count).swapaxes(1, 2)
        return coefs, np.reshape(state.intercepts, (100, count))

    def objective(fit: Fit) -> np.ndarray:
        return losses(links_of(X, fit)).mean(axis=1) + alphas * group_norms(fit, size)

    return Entry(run, "adelie", adelie, objective)


def against_skglm(name: str) -> Entry:
    size = 1 if name == "mcp" else 10
    rng, X, links = signal(500, 5000, size)
    y, (n, p) = links[:, 0] + rng.standard_normal(500) / np.sqrt(3), X.shape
    own = px.GroupMCP(GAMMA) if name == "mcp" else px.SparseGroupLasso(0.5)
    alphas, run = ours(X, y, 0.05, groups=size, penalty=own)
    bounds, columns = np.arange(0, p + 1, size, dtype=np.int32), np.arange(p, dtype=np.int32)

    def skglm(tol: float) -> Fit:
        # X is centred, so the intercept is the mean of y.
        options = {"tol": tol, "fit_intercept": False, "warm_start": True, "max_iter": 1000}
        if name == "mcp":
            parts = (
                datafits.Quadratic(),
                penalties.MCPenalty(1.0, GAMMA),
                solvers.AndersonCD(**options),
            )
        else:
            halves = np.full(p // size, np.sqrt(size) / 2), np.full(p, 0.5)
            parts = (
                datafits.QuadraticGroup(bounds, columns),
                penalties.WeightedL1GroupL2(1.0, *halves, bounds, columns),
                solvers.GroupBCD(ws_strategy="fixpoint", **options),
            )
        model, fits = GeneralizedLinearEstimator(*parts), []
        for parts[1].alpha in alphas:
            fits.append(np.r_[np.ravel(model.fit(X, y - y.mean()).coef_), y.mean()])
        return np.array(fits)[:, None, :-1], np.array(fits)[:, -1:]

    def objective(fit: Fit) -> np.ndarray:
        loss, sizes = ((links_of(X, fit)[:, 0] - y) ** 2).mean(axis=1) / 2, np.abs(fit[0][:, 0])
        if name != "mcp":
            return loss + alphas * (sizes.sum(axis=1) + group_norms(fit, size)) / 2
        sizes = np.minimum(sizes, GAMMA * alphas[:, None])
        return loss + (alphas[:, None] * sizes - sizes**2 / (2 * GAMMA)).sum(axis=1)

    def residual(fit: Fit) -> float:
        pull, coefs = (y - links_of(X, fit)[:, 0]) @ X / n, fit[0][:, 0]
        slopes = np.maximum(alphas[:, None] - np.abs(coefs) / GAMMA, 0)
        left = np.where(coefs == 0, np.abs(pull) - slopes, np.abs(pull - np.sign(coefs) * slopes))
        return float(left.max() / alphas[0])

    return Entry(run, "skglm", skglm, objective, residual if name == "mcp" else None)


def timed(run: Callable[[float], Fit], tol: float, clock: Callable[[], float]) -> tuple[float, Fit]:
    start = clock()
    fit = run(tol)
    return clock() - start, fit


def finish(
    run: Callable[[float], Fit],
    loosest: int,
    error: Callable[[Fit], float],
    clock: Callable[[], float] = time.perf_counter,
) -> tuple[float, Fit]:
    """The time to the accuracy; or, negated, that of a run over the budget which fell short."""
    for digits in range(loosest, 17):
        seconds, fit = timed(run, 10.0**-digits, clock)
        if error(fit) <= ACCURACY:
            repeats = min(4, int(2 / seconds))
            return min(
                [seconds, *(timed(run, 10.0**-digits, clock)[0] for _ in range(repeats))]
            ), fit
        if seconds > BUDGET_S and digits > loosest:
            break
    return -seconds, fit


def rows(names: list[str]) -> Iterator[str]:
    for name in names:
        entry = (against_skglm if name in ("sparse-group", "mcp") else against_adelie)(name)
        best = entry.objective(entry.ours(1e-9))

        def error(fit: Fit, entry: Entry = entry, best: np.ndarray = best) -> float:
            if entry.residual:
                return entry.residual(fit)
            excess = (entry.objective(fit) - best) / best[0]
            if excess.min() < -ACCURACY / 10:
                raise RuntimeError("a peer has beaten what proximal called optimal")
            return float(excess.max())

        own, own_fit = finish(entry.ours, 1, error)
        # skglm's loosest run compiles it, and cannot be accurate enough to count.
        peer, peer_fit = finish(entry.peer, 7 if entry.peer_name == "adelie" else 2, error)
        bound = ">" if peer < 0 else ""
        means = " and ".join(f"{entry.objective(fit).mean():.6f}" for fit in (own_fit, peer_fit))
        times = f"{own:.2g} s | {entry.peer_name}, {bound}{abs(peer):.2g} s"
        yield f"| {name} | {times} | {bound}{abs(peer) / own:.1f}× | {means} |"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("| Problem | proximal | Peer | Ratio | Mean objectives |\n|---|---|---|---|---|")
    for row in rows(
        sys.argv[1:] or ["multinomial", "multi-task", "poisson", "cox", "sparse-group", "mcp"]
    ):
        print(row, flush=True)
