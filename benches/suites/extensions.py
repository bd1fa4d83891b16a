"""Other losses and penalties on simulated data, against adelie and skglm.

Each is a path of 100 values on one thread. A solver must come within 1e-6 of the best objective
known at every lambda, relative to the first. MCP is not convex, so there the error is the KKT
residual, relative to the first lambda.
"""

# Needs: numpy-1

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

import proximal_rs as px
from common import ladder, options, report, solvers, timing, versions
from common.problem import Fit, Problem, dense, grid, on_grid
from common.simulation import even, factors

ACCURACY, BUDGET_SECONDS = 1e-6, 20
N_COLUMNS, MIN_RATIO, GAMMA = 5000, 0.05, 3.0


@dataclass(frozen=True)
class Entry:
    ours: Callable[[float], Fit]
    peer_name: str
    peer: Callable[[float], Fit]
    peers_loosest: float
    objective: Callable[[Fit], np.ndarray]
    #: The error of a fit, where the objective cannot measure it.
    residual: Callable[[Fit], float] | None = None


def signal(n: int, size: int, count: int = 1) -> tuple[np.random.Generator, np.ndarray, np.ndarray]:
    """Standardised, correlated columns, and `count` links from ten true groups."""
    rng = np.random.default_rng(0)
    X = factors(rng, n, N_COLUMNS, 10, 0.3)
    X = np.asfortranarray((X - X.mean(axis=0)) / X.std(axis=0))
    links = X[:, : 10 * size] @ rng.standard_normal((10 * size, count))
    return rng, X, links / links.std(axis=0)


def group_lasso(family: str) -> Entry:
    size = 5
    rng, X, links = signal(1000, size, 4 if family.startswith("multi") else 1)
    if family == "multinomial":
        y = (2 * links + rng.gumbel(size=links.shape)).argmax(axis=1)
    elif family == "multigaussian":
        y = links + rng.standard_normal(links.shape) / np.sqrt(3)
    elif family == "poisson":
        y = rng.poisson(np.exp(0.5 + 0.7 * links[:, 0])).astype(float)
    else:
        y = np.c_[rng.exponential(np.exp(-links[:, 0])), rng.random(len(X)) < 0.7]
    p = on_grid(X, y, even(N_COLUMNS, size), MIN_RATIO, family)
    return Entry(
        lambda tol: dense(solvers.proximal(p, tol, 1)),
        "adelie",
        lambda tol: dense(solvers.adelie(p, tol, 1)),
        1e-7,
        lambda fit: p.objective(*fit),
    )


def least_squares(size: int, penalty: px.Penalty) -> tuple[Problem, Callable[[float], Fit]]:
    """The data and the grid for another penalty than the group lasso, and our solver."""
    rng, X, links = signal(500, size)
    y = links[:, 0] + rng.standard_normal(len(X)) / np.sqrt(3)
    lambdas = grid(X, y, MIN_RATIO, groups=size, penalty=penalty)
    ours = solvers.own_solver(X, y, groups=size, penalty=penalty, alphas=lambdas)
    return Problem(X, y, even(N_COLUMNS, size), lambdas, "gaussian"), ours


def centred_skglm(p: Problem, *parts: object, **settings: object) -> Fit:
    """X is centred, so the intercept is the mean of y."""
    centred = replace(p, y=p.y - p.y.mean())
    coefs, _ = solvers.skglm_path(centred, *parts, fit_intercept=False, **settings)
    return coefs, np.full(len(coefs), p.y.mean())


def sparse_group() -> Entry:
    p, ours = least_squares(10, px.SparseGroupLasso(0.5))

    def skglm(tol: float) -> Fit:
        from skglm import datafits, penalties
        from skglm.solvers import GroupBCD

        groups, weights = solvers.skglm_groups(p), (np.sqrt(p.sizes) / 2, np.full(N_COLUMNS, 0.5))
        parts = (
            datafits.QuadraticGroup(*groups),
            penalties.WeightedL1GroupL2(1.0, *weights, *groups),
        )
        return centred_skglm(p, *parts, GroupBCD, tol=tol, ws_strategy="fixpoint")

    def objective(fit: Fit) -> np.ndarray:
        halved = replace(p, lambdas=p.lambdas / 2)
        return halved.objective(*fit) + halved.lambdas * np.abs(fit[0]).sum(axis=1)

    return Entry(ours, "skglm", skglm, 1e-2, objective)


def mcp() -> Entry:
    p, ours = least_squares(1, px.GroupMCP(GAMMA))
    lambdas = p.lambdas[:, None]

    def skglm(tol: float) -> Fit:
        from skglm import datafits, penalties
        from skglm.solvers import AndersonCD

        parts = datafits.Quadratic(), penalties.MCPenalty(1.0, GAMMA), AndersonCD
        return centred_skglm(p, *parts, tol=tol)

    def residuals(fit: Fit) -> np.ndarray:
        return p.y - fit[0] @ p.X.T - fit[1][:, None]

    def objective(fit: Fit) -> np.ndarray:
        sizes = np.minimum(np.abs(fit[0]), GAMMA * lambdas)
        penalties = lambdas * sizes - sizes**2 / (2 * GAMMA)
        return (residuals(fit) ** 2).mean(axis=1) / 2 + penalties.sum(axis=1)

    def kkt_residual(fit: Fit) -> float:
        gradient, coefs = -residuals(fit) @ p.X / len(p.y), fit[0]
        slopes = np.maximum(lambdas - np.abs(coefs) / GAMMA, 0)
        at_zero, elsewhere = np.abs(gradient) - slopes, np.abs(gradient + np.sign(coefs) * slopes)
        return float(np.where(coefs == 0, at_zero, elsewhere).max() / p.lambdas[0])

    return Entry(ours, "skglm", skglm, 1e-2, objective, kkt_residual)


PROBLEMS: dict[str, Callable[[], Entry]] = {
    "multinomial": partial(group_lasso, "multinomial"),
    "multi-task": partial(group_lasso, "multigaussian"),
    "poisson": partial(group_lasso, "poisson"),
    "cox": partial(group_lasso, "cox"),
    "sparse-group": sparse_group,
    "mcp": mcp,
}


def race(entry: Entry) -> list[str]:
    best = entry.objective(entry.ours(1e-9))
    error = entry.residual or (lambda fit: ladder.excess(entry.objective(fit), best))
    # skglm's first run compiles it, so that run must not end the search.
    time = partial(ladder.time_to, ACCURACY, error=error, budget=BUDGET_SECONDS, min_settings=2)
    ours = time(entry.ours, ladder.tolerances(1e-1))
    peer = time(entry.peer, ladder.tolerances(entry.peers_loosest))
    means = " and ".join(f"{entry.objective(run.answer).mean():.6f}" for run in (ours, peer))
    return [*report.comparison(ours, entry.peer_name, peer), means]


def own_calls(name: str) -> versions.Calls:
    return {"path": partial(PROBLEMS[name]().ours, ACCURACY)}


def main() -> None:
    args = options.parser(PROBLEMS, has_against=True).parse_args()
    if args.against:
        versions.compare(own_calls, args.problems, args.against)
        return
    warnings.simplefilter("ignore")
    timing.preload("adelie", "skglm")
    report.header("Problem", "proximal", "Peer", "Ratio", "Mean objectives")
    for name in args.problems:
        report.row(name, *race(PROBLEMS[name]()))


if __name__ == "__main__":
    main()
