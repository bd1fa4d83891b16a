"""Further families on real tables, each against the fastest peer that has it.

Each is a lasso path on one thread, on a small and a large table with scaled columns. A solver must
come within 1e-6 of the best objective known at every alpha, relative to the first.
"""

# Needs: numpy-1 conda

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import xlogy
from sklearn.linear_model import QuantileRegressor
from sklearn.metrics import mean_pinball_loss, mean_tweedie_deviance

import proximal_rs as px
from common import data, ladder, options, report, solvers, timing, versions
from common.problem import Fit, Problem

ACCURACY, BUDGET_SECONDS = 1e-6, 20
POWER, THETA, QUANTILE = 1.5, 1.0, 0.75


@dataclass(frozen=True)
class Table:
    package: str
    name: str
    #: Lists of columns, separated by spaces: those of y, and those that would give y away.
    response: str
    left_out: str = ""

    def load(self) -> tuple[np.ndarray, np.ndarray]:
        frame = data.table(self.package, self.name).drop(columns=self.left_out.split())
        frame = frame.dropna(axis=1, thresh=len(frame) // 2).dropna()
        response = self.response.split()
        X = pd.get_dummies(frame.drop(columns=response), drop_first=True).to_numpy(float)
        y = frame[response].to_numpy(float, copy=True).squeeze()
        if self == LIVERS:  # On the scale of age, everyone enters late.
            y[:, 1] = y[:, 0] + y[:, 1] / 365.25
        return np.asfortranarray((X - X.mean(axis=0)) / X.std(axis=0)), y


@dataclass(frozen=True)
class Entry:
    family: object
    #: The mean loss, from y and the link.
    loss: Callable[[np.ndarray, np.ndarray], float]
    peer_name: str
    #: Takes X, y, the alphas and a tolerance.
    peer: Callable[[np.ndarray, np.ndarray, np.ndarray, float], Fit]
    small: Table
    large: Table
    n_alphas: int = 100
    peers_loosest: float = 1e-1


def tweedie_loss(y, link):
    return mean_tweedie_deviance(y, np.exp(link), power=POWER) / 2


def negative_binomial_loss(y, link):
    mean = np.exp(link)
    return np.mean(xlogy(y, y / mean) - (y + THETA) * np.log((y + THETA) / (mean + THETA)))


def efron_loss(y, link):
    (start, stop, event), risk, total = y.T, np.exp(link), -link @ y[:, 2]
    for time in np.unique(stop[event == 1]):
        tied = risk[(stop == time) & (event == 1)]
        removed = tied.sum() * np.arange(len(tied)) / len(tied)
        total += np.log(risk[(start < time) & (stop >= time)].sum() - removed).sum()
    return total / len(y)


def root_loss(y, link):
    return np.sqrt(np.mean((y - link) ** 2))


def by_glum(distribution, parameter, X, y, alphas, tol) -> Fit:
    import glum

    settings = {"alpha_search": True, "l1_ratio": 1, "gradient_tol": tol, "max_iter": 1000}
    model = glum.GeneralizedLinearRegressor(
        family=getattr(glum, distribution)(parameter), link="log", alpha=list(alphas), **settings
    ).fit(X, y)
    return model.coef_path_, model.intercept_path_


def by_glmnet(X, y, alphas, tol) -> Fit:
    problem = Problem(X, y, np.ones(X.shape[1], int), alphas, "cox")
    coefs, intercepts = solvers.glmnet(problem, tol, 1)
    return coefs[:, 0], intercepts[:, 0]


def by_skglm(X, y, alphas, tol) -> Fit:
    from skglm.experimental import SqrtLasso

    # X is centred, and its loss is not divided by the root of n.
    model = SqrtLasso(tol=tol, max_iter=1000, fit_intercept=False)
    return model.path(X, y - y.mean(), alphas * np.sqrt(len(y)))[1], np.full(len(alphas), y.mean())


def by_sklearn(X, y, alphas, _tol) -> Fit:
    fits = [QuantileRegressor(quantile=QUANTILE, alpha=alpha).fit(X, y) for alpha in alphas]
    return np.array([fit.coef_ for fit in fits]), np.array([fit.intercept_ for fit in fits])


BOSTON, WAGES = Table("MASS", "Boston", "medv"), Table("AER", "CPS1988", "wage")
LIVERS = Table("survival", "nafld1", "age futime status", "id case.id")
OTHER_COSTS = "drugdol suppdol mentdol inpdol outpdol lnmeddol binexp inpmis totadm"
PROBLEMS = {
    "tweedie": Entry(
        px.Tweedie(POWER),
        tweedie_loss,
        "glum",
        partial(by_glum, "TweedieDistribution", POWER),
        Table("AER", "RecreationDemand", "trips"),
        Table("sampleSelection", "RandHIE", "meddol", OTHER_COSTS),
    ),
    "negative-binomial": Entry(
        px.NegativeBinomial(THETA),
        negative_binomial_loss,
        "glum",
        partial(by_glum, "NegativeBinomialDistribution", 1 / THETA),
        Table("MASS", "quine", "Days"),
        Table("COUNT", "rwm5yr", "docvis", "id"),
    ),
    "cox": Entry(
        "cox",
        efron_loss,
        "glmnet",
        by_glmnet,
        Table("survival", "heart", "start stop event", "id"),
        LIVERS,
        peers_loosest=solvers.SOLVERS["glmnet"].loosest,
    ),
    "sqrt": Entry("sqrt", root_loss, "skglm", by_skglm, BOSTON, WAGES),
    "quantile": Entry(
        px.Quantile(QUANTILE),
        partial(mean_pinball_loss, alpha=QUANTILE),
        "scikit-learn",
        by_sklearn,
        BOSTON,
        WAGES,
        n_alphas=5,
    ),
}


def pose(entry: Entry, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, Callable[[float], Fit]]:
    """The alphas, and our solver."""
    given = pd.DataFrame(y, columns=["start", "stop", "event"]) if entry.family == "cox" else y
    grid = {"n_alphas": entry.n_alphas, "alpha_min_ratio": 0.01}
    alphas = solvers.own_path(X, given, family=entry.family, **grid).alphas
    return alphas, solvers.own_solver(X, given, family=entry.family, alphas=alphas)


def race(entry: Entry, table: Table) -> list[str]:
    X, y = table.load()
    alphas, solve = pose(entry, X, y)

    def objectives(fit: Fit) -> np.ndarray:
        losses = [entry.loss(y, X @ coef + intercept) for coef, intercept in zip(*fit, strict=True)]
        return losses + alphas * np.abs(fit[0]).sum(axis=1)

    best = objectives(solve(1e-9))

    def error(fit: Fit) -> float:
        return ladder.excess(objectives(fit), best)

    # skglm's first run compiles it, so that run must not end the search.
    time = partial(ladder.time_to, ACCURACY, error=error, budget=BUDGET_SECONDS, min_settings=2)
    ours = time(solve, ladder.tolerances(1e-1))
    peer = time(partial(entry.peer, X, y, alphas), ladder.tolerances(entry.peers_loosest))
    return [f"{table.name}, {report.shape(X)}", *report.comparison(ours, entry.peer_name, peer)]


def own_calls(sizes: list[str], name: str) -> versions.Calls:
    entry = PROBLEMS[name]
    tables = [getattr(entry, size) for size in sizes]
    return {table.name: partial(pose(entry, *table.load())[1], ACCURACY) for table in tables}


def main() -> None:
    parser = options.parser(PROBLEMS, has_against=True)
    options.add_selection(parser, "--sizes", ["small", "large"])
    args = parser.parse_args()
    if args.against:
        versions.compare(partial(own_calls, args.sizes), args.problems, args.against)
        return
    warnings.simplefilter("ignore")
    timing.preload("glum", "skglm.experimental")
    report.header("Family", "Table", "proximal", "Peer", "Ratio")
    for name in args.problems:
        for size in args.sizes:
            report.row(name, *race(PROBLEMS[name], getattr(PROBLEMS[name], size)))


if __name__ == "__main__":
    main()
