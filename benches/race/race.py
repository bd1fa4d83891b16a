"""Time to equal accuracy over a 100-value group lasso path, solver against solver.

Tolerances mean different things in different packages, so each solver climbs a
ladder of them. Its time at an accuracy is that of its fastest run whose objective
is proven that close to the optimum, at every lambda, relative to the null model's.
The proof is a dual bound computed here in NumPy, from a far more accurate answer. On real
problems, the optimum is the best objective known, and a peer that beats it ends the race.

"cold" is one fit from zero at a tenth of the largest lambda, to 1e-6.
"cv" is ten-fold cross-validation on the same grid and folds, each solver at its default tolerance.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import math
import multiprocessing
import os
import queue
import signal
import statistics
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import scipy.sparse as sp

import problems
import real
from problems import Problem
from solvers import SOLVERS, Clock

OURS = "proximal"
ACCURACIES = {"1e-6": 1e-6, "1e-9": 1e-9, "cold": 1e-6}
COLUMNS = ["1e-6", "1e-9", "default", "cold", "cv"]
#: Each suite's solvers, columns and seconds for one run, unless others are asked for.
SUITES = {
    "simulated": (problems.PROBLEMS, list(SOLVERS), COLUMNS[:4], 10),
    "real": (real.PROBLEMS, [OURS, "glmnet", "adelie"], ["1e-6", "cv"], 30),
}
#: No real problem counts for more in a mean, so that one rout cannot hide the losses.
CAP = 30
START_UP_S = 180
# For judging a run, and for starting R.
OFF_THE_CLOCK_S = 3
# A run this much slower than the leading peer's slowest cannot win a column, and is cut off.
PATIENCE = 1.5

Row = dict[str, float]


@dataclass(frozen=True)
class Course:
    """A problem, with bounds on its optimum from below and above."""

    problem: Problem
    lower: np.ndarray
    upper: np.ndarray

    @classmethod
    def survey(cls, problem: Problem, accuracy: float, is_real: bool) -> Course:
        fit = dense(SOLVERS[OURS].run(problem, accuracy / 20, os.cpu_count() or 1))
        upper = problem.objective(*fit)
        course = cls(problem, upper if is_real else problem.lower_bound(*fit), upper)
        if course.error(course.upper) > accuracy / 10:
            raise RuntimeError("the optimum is not known well enough to judge the race")
        return course

    def error(self, objective: np.ndarray) -> float:
        return float(np.nan_to_num((objective - self.lower) / self.lower[0], nan=np.inf).max())

    def time(self, solver: str, tol: float, threads: int) -> tuple[float, float]:
        """The seconds and the error of one run."""
        start = Clock.now()
        fit = SOLVERS[solver].run(self.problem, tol, threads)
        seconds = Clock.now() - start
        if fit[0].shape[0] < len(self.upper):
            return seconds, math.inf
        objective = self.problem.objective(*dense(fit))
        if np.any(objective < self.upper - 1e-7 * self.upper[0]):
            raise RuntimeError(f"{solver} has beaten what {OURS} called optimal")
        if solver == OURS and np.any(objective * (1 - tol) > self.upper + 1e-13 * self.upper[0]):
            raise RuntimeError(f"{OURS} is further from the optimum than tol={tol:g} promises")
        return seconds, self.error(objective)


def dense(fit: tuple) -> tuple[np.ndarray, np.ndarray]:
    coefs, intercepts = fit
    return coefs.toarray() if sp.issparse(coefs) else np.asarray(coefs), np.asarray(intercepts)


def ladder(solver: str, course: Course, columns: list[str], threads: int) -> Iterator[Row]:
    """Tighten the tolerance until every column is won, and report after each run.

    A run that wins a column is repeated: the best of up to five that start within two seconds.
    """
    spec = SOLVERS[solver]
    for digits in range(round(-math.log10(spec.loosest)), 18):
        if not columns:
            return
        tol = float(f"1e-{digits}")
        seconds, error = course.time(solver, tol, threads)
        won = [
            c
            for c in columns
            if (tol == spec.default if c == "default" else error <= ACCURACIES[c])
        ]
        columns = [column for column in columns if column not in won]
        times = [seconds]
        yield {
            **dict.fromkeys(won, seconds),
            **({"default error": error} if "default" in won else {}),
        }
        while won and len(times) < 5 and sum(times) < 2:
            times.append(course.time(solver, tol, threads)[0])
            yield dict.fromkeys(won, min(times))


def cross_validation(solver: str, problem: Problem, threads: int) -> Iterator[Row]:
    """The best of up to five runs that start within two seconds."""
    run, times = SOLVERS[solver].cross_validate, []
    while run and len(times) < 5 and sum(times) < 2:
        start = Clock.now()
        run(problem, threads)
        times.append(Clock.now() - start)
        yield {"cv": min(times)}


def climb(
    solver: str, path: Course, cold: Course, args: argparse.Namespace, out: multiprocessing.Queue
) -> None:
    """In a child process, so that a slow run can be ended."""
    os.setpgrp()
    warnings.simplefilter("ignore")
    # A fresh copy is laid out in memory as any array of NumPy's own is.
    X = path.problem.X.copy(order="F") if isinstance(path.problem.X, np.ndarray) else path.problem.X
    path, cold = (replace(course, problem=replace(course.problem, X=X)) for course in (path, cold))
    # Imports and just-in-time compilation stay off the clock.
    spec = SOLVERS[solver]
    spec.run(replace(path.problem, lambdas=path.problem.lambdas[:3]), spec.loosest, args.threads)
    out.put({})
    if args.columns == ["cv"]:
        for row in cross_validation(solver, path.problem, args.threads):
            out.put(row)
    for course in cold, path:
        columns = [c for c in args.columns if c != "cv" and (c == "cold") == (course is cold)]
        for row in ladder(solver, course, columns, args.threads):
            out.put(row)
    out.put(None)


def results(
    solver: str, path: Course, cold: Course, args: argparse.Namespace, budget: float
) -> Row:
    """Seconds, infinite where not reached. A crash ends the race: it is no win for the others."""
    context = multiprocessing.get_context("spawn")
    out = context.Queue()
    child = context.Process(target=climb, args=(solver, path, cold, args, out))
    child.start()
    row = dict.fromkeys(args.columns, math.inf)
    try:
        out.get(timeout=START_UP_S)
        while (news := out.get(timeout=budget + OFF_THE_CLOCK_S)) is not None:
            row.update(news)
    except queue.Empty:
        if child.exitcode:
            raise RuntimeError(f"{solver} crashed") from None
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        child.join()
    return row


def fastest_peer(rows: dict[str, Row], column: str) -> float:
    peers = (row for solver, row in rows.items() if solver != OURS)
    return min((row.get(column, math.inf) for row in peers), default=math.inf)


def race(problem: Problem, args: argparse.Namespace) -> dict[str, Row]:
    is_real = args.suite == "real"
    path = Course.survey(problem, 1e-9 if "1e-9" in args.columns else 1e-7, is_real)
    cold = Course.survey(replace(problem, lambdas=problem.lambdas[:1] / 10), 1e-7, is_real)
    rows: dict[str, Row] = {}
    for solver in (solver for solver in args.solvers if SOLVERS[solver].takes(problem)):
        # Apart, so that running out of time in one job does not forfeit the other.
        for columns in filter(
            None, ([c for c in args.columns if (c == "cv") == cv] for cv in (0, 1))
        ):
            slowest = max(fastest_peer(rows, column) for column in columns)
            job = argparse.Namespace(**vars(args) | {"columns": columns})
            row = results(solver, path, cold, job, min(args.budget, PATIENCE * slowest))
            rows[solver] = rows.get(solver, {}) | row
        print(f"  {solver:12}", *(f"{k}: {v:<9.3g}" for k, v in rows[solver].items()), flush=True)
    return rows


def speed_up(rows: dict[str, Row], column: str, budget: float) -> float:
    """Fastest peer over ours. Where no peer got there within the budget, a lower bound."""
    return min(fastest_peer(rows, column), budget) / rows[OURS][column]


def geometric_mean(ratios: list[float], suite: str) -> float:
    ratios = [min(ratio, CAP) for ratio in ratios] if suite == "real" else ratios
    return statistics.geometric_mean(ratios) if all(r > 0 for r in ratios) else 0.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, add_help=False)
    parser.add_argument("--suite", choices=SUITES, default="simulated")
    names, solvers, columns, budget = SUITES[parser.parse_known_args()[0].suite]
    parser.add_argument("--problems", nargs="+", choices=names, default=list(names))
    parser.add_argument("--solvers", nargs="+", choices=SOLVERS, default=solvers)
    parser.add_argument("--columns", nargs="+", choices=COLUMNS, default=columns)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--budget", type=float, default=budget, help="seconds allowed for one run")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--json", type=Path, help="also write the table here, for report.py")
    parser.add_argument("--help", action="help")
    args = parser.parse_args()
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"):
        os.environ[variable] = str(args.threads)

    table = {}
    for name in args.problems:
        print(name, flush=True)
        problem = real.PROBLEMS[name]() if args.suite == "real" else problems.make(name, args.seed)
        table[name] = race(problem, args)
        if args.json:
            run = {"suite": args.suite, "budget": args.budget, "table": table}
            args.json.write_text(json.dumps(run, indent=1))
    contested = {name: rows for name, rows in table.items() if OURS in rows and len(rows) > 1}
    for column in args.columns if contested else []:
        ratios = {name: speed_up(rows, column, args.budget) for name, rows in contested.items()}
        worst, mean = (
            min(ratios, key=ratios.__getitem__),
            geometric_mean([*ratios.values()], args.suite),
        )
        print(
            f"speed-up at {column}: geometric mean {mean:.2f}, least {ratios[worst]:.2f} ({worst})"
        )


if __name__ == "__main__":
    main()
