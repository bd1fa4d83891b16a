"""The race of the suites `simulated` and `real`: every solver on every group lasso path.

Each solver climbs the ladder in a process of its own, so that a slow run can be ended. An error is
the largest excess of the objective over the optimum along the path, relative to the null model's.
"""

from __future__ import annotations

import argparse
import json
import math
import os
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from common import ladder, options, timing, versions
from common.problem import Fit, Problem, dense
from common.processes import in_process
from common.results import OURS, Results, Times, fastest_peer
from common.solvers import SOLVERS

COLUMNS = ["1e-6", "1e-9", "default", "cold", "cv"]
COLUMNS_HELP = """The columns: "1e-6" and "1e-9" are the path to that error, "default" is the path
at each solver's default tolerance, "cold" is one fit from zero at a tenth of the largest lambda,
to 1e-6, and "cv" is ten-fold cross-validation on the same grid and folds at the default tolerance.
"""
ACCURACIES = {"1e-6": 1e-6, "1e-9": 1e-9, "cold": 1e-6}
START_UP_SECONDS = 180
#: The allowance beside a run's budget, for judging the run and for starting R.
UNTIMED_SECONDS = 3
#: A run that takes this many times the leading peer's longest cannot win a column, and is ended.
CUT_OFF_FACTOR = 1.5


@dataclass(frozen=True)
class Suite:
    problems: list[str]
    #: Builds a problem from its name and a seed.
    make: Callable[[str, int], Problem]
    #: The defaults of the options with these names.
    solvers: list[str]
    columns: list[str]
    budget: float
    #: Whether errors are measured from a dual bound, or else from the best objective known.
    has_dual_bound: bool = False
    #: No problem counts for more in a mean, so that one large win cannot hide the losses.
    max_ratio: float = math.inf


@dataclass(frozen=True)
class Reference:
    """A problem, with bounds on its optimum from below and above."""

    problem: Problem
    lower: np.ndarray
    upper: np.ndarray

    @classmethod
    def solve(cls, problem: Problem, accuracy: float, has_dual_bound: bool) -> Reference:
        fit = dense(SOLVERS[OURS].run(problem, accuracy / 20, os.cpu_count() or 1))
        upper = problem.objective(*fit)
        lower = problem.lower_bound(*fit) if has_dual_bound else upper
        if ladder.excess(upper, lower) > accuracy / 10:
            raise RuntimeError("the optimum is not known well enough to judge the race")
        return cls(problem, lower, upper)

    def error(self, fit: Fit) -> float:
        if fit[0].shape[0] < len(self.upper):
            return math.inf
        objective = self.problem.objective(*dense(fit))
        ladder.excess(objective, self.upper)  # Raises if this fit refutes the reference.
        return ladder.excess(objective, self.lower)

    def check_certificate(self, run: ladder.Run) -> None:
        objective = self.problem.objective(*dense(run.answer))
        if np.any(objective * (1 - run.setting) > self.upper + 1e-13 * self.upper[0]):
            raise RuntimeError(f"{OURS} is further from the optimum than tol={run.setting} allows")


def cold_fit(problem: Problem) -> Problem:
    return replace(problem, lambdas=problem.lambdas[:1] / 10)


def climb(solver: str, reference: Reference, columns: list[str], threads: int) -> Iterator[Times]:
    """Yields the times of the columns that each run settles."""
    spec = SOLVERS[solver]
    goals = {column: ladder.within(accuracy) for column, accuracy in ACCURACIES.items()}
    goals["default"] = lambda run: run.setting == spec.default
    checked_tol = None
    for run in ladder.climb(
        lambda tol: spec.run(reference.problem, tol, threads),
        ladder.tolerances(spec.loosest),
        reference.error,
        {column: goals[column] for column in columns},
    ):
        if solver == OURS and run.setting != checked_tol:
            reference.check_certificate(run)
            checked_tol = run.setting
        times = dict.fromkeys(run.goals_met, run.seconds)
        yield times | {"default error": run.error} if "default" in times else times


def measure(
    solver: str, path: Reference, cold: Reference, columns: list[str], threads: int
) -> Iterator[Times]:
    """The work of one solver's process. It yields after every run, to show that it is alive."""
    warnings.simplefilter("ignore")
    # A fresh copy is laid out in memory as any array of NumPy's own is.
    X = path.problem.X.copy(order="F") if isinstance(path.problem.X, np.ndarray) else path.problem.X
    path, cold = (replace(each, problem=replace(each.problem, X=X)) for each in (path, cold))
    # Imports and just-in-time compilation stay off the clock.
    spec = SOLVERS[solver]
    spec.run(replace(path.problem, lambdas=path.problem.lambdas[:3]), spec.loosest, threads)
    yield {}
    if "cv" in columns and spec.cross_validate:
        for seconds in timing.repeat(partial(spec.cross_validate, path.problem, threads)):
            yield {"cv": seconds}
    if "cold" in columns:
        yield from climb(solver, cold, ["cold"], threads)
    yield from climb(solver, path, [c for c in columns if c not in ("cv", "cold")], threads)


def race(problem: Problem, suite: Suite, args: argparse.Namespace) -> dict[str, Times]:
    """Each solver's seconds, infinite where it ran out of time."""
    path = Reference.solve(problem, 1e-9 if "1e-9" in args.columns else 1e-7, suite.has_dual_bound)
    cold = Reference.solve(cold_fit(problem), 1e-7, suite.has_dual_bound)
    # Cross-validation runs apart, so that a solver that is too slow in one job can win the other.
    jobs = [[c for c in args.columns if c != "cv"], [c for c in args.columns if c == "cv"]]
    table: dict[str, Times] = {}
    for solver in (name for name in args.solvers if SOLVERS[name].takes(problem)):
        times = dict.fromkeys(args.columns, math.inf)
        for columns in filter(None, jobs):
            longest = max(fastest_peer(table, column)[0] for column in columns)
            timeout = min(args.budget, CUT_OFF_FACTOR * longest) + UNTIMED_SECONDS
            work = partial(measure, solver, path, cold, columns, args.threads)
            try:
                for measured in in_process(work, timeout, first_timeout=START_UP_SECONDS):
                    times.update(measured)
            except TimeoutError:
                pass
            except ChildProcessError:
                raise RuntimeError(f"{solver} crashed, which is no win for the others") from None
        table[solver] = times
        print(f"  {solver:12}", *(f"{key}: {times[key]:<9.3g}" for key in times), flush=True)
    return table


def own_calls(suite: Suite, args: argparse.Namespace, name: str) -> versions.Calls:
    """Two versions of proximal mean the same by a tolerance, so they need no ladder."""
    problem, spec = suite.make(name, args.seed), SOLVERS[OURS]
    calls = {"cv": partial(spec.cross_validate, problem, args.threads)}
    for column, tol in (ACCURACIES | {"default": spec.default}).items():
        posed = cold_fit(problem) if column == "cold" else problem
        calls[column] = partial(spec.run, posed, tol, args.threads)
    return {column: calls[column] for column in args.columns}


def parse(suite: Suite) -> argparse.Namespace:
    parser = options.parser(suite.problems, has_against=True)
    parser.epilog = COLUMNS_HELP
    options.add_selection(parser, "--solvers", SOLVERS, suite.solvers)
    options.add_selection(parser, "--columns", COLUMNS, suite.columns)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--budget", type=float, default=suite.budget, help="seconds for one run")
    parser.add_argument("--seed", type=int, default=0, help="of the simulated data")
    parser.add_argument("--json", type=Path, metavar="FILE", help="save the times")
    parser.add_argument("--load", type=Path, metavar="FILE", help="report saved times; run nothing")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the ratios")
    return parser.parse_args()


def main(suite: Suite) -> None:
    args = parse(suite)
    # The solvers' processes read these when they start.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"):
        os.environ[variable] = str(args.threads)
    if args.against:
        versions.compare(partial(own_calls, suite, args), args.problems, args.against)
        return

    if args.load:
        saved = json.loads(args.load.read_text())
    else:
        saved = {"budget": args.budget, "table": {}}
        for name in args.problems:
            print(name, flush=True)
            saved["table"][name] = race(suite.make(name, args.seed), suite, args)
            if args.json:
                args.json.write_text(json.dumps(saved, indent=1))
    # A ratio needs proximal and at least one peer.
    table = {name: rows for name, rows in saved["table"].items() if OURS in rows and len(rows) > 1}
    if table:
        columns = [c for c in COLUMNS if all(c in rows[OURS] for rows in table.values())]
        results = Results(table, columns, saved["budget"], suite.max_ratio)
        results.print()
        if args.chart:
            results.draw(args.chart)
