"""Four sums of functions, against PyProximal, CVXPY and scikit-learn.

Every result is judged by the same NumPy objective. Each solver gets the loosest setting that
reaches the accuracy, and PyProximal also the best of several step sizes. That search is not timed.
"Proven" is proximal with the accuracy as its `tol`, where it stops by its own certificate.
"""

import json
import math
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import cvxpy as cp
import numpy as np
import pylops
import pyproximal as pp
import scipy.sparse as sp
from pyproximal.optimization.primal import ADMM
from pyproximal.optimization.primaldual import PrimalDual
from scipy.ndimage import correlate1d
from sklearn.covariance import graphical_lasso

from common import ladder, options, report, rust, timing

MINIMA = Path(__file__).parents[2] / "examples/data/toolbox.json"
#: A peer that needs this many times our time is not waited for.
CUT_OFF_FACTOR = 40
#: These runs are short, so they are repeated for a second, and the first is never the only one.
REPEATS = timing.Repeats(2, math.inf, seconds=1.0)
#: One way to run a peer, which takes a callback for its iterates and their number.
Iterative = Callable[[Callable[[np.ndarray], None] | None, int], object]


def ours(name: str, size: int, tol: float) -> dict:
    """The data, the result and the time, from `sums.rs`, which repeats and times its own runs."""
    start = timing.now()
    found = json.loads(rust.output("sums", name, size, tol))
    timing.count_only(found["seconds"], since=start)
    return found


def differences(size: int, order: int) -> sp.csr_array:
    matrix = sp.eye_array(size, format="csr")
    for _ in range(order):
        matrix = matrix[1:] - matrix[:-1]
    return matrix


class Problem:
    """An example, on the data that it made. `sizes` are its test's, the small and the large."""

    sizes: tuple[int, int, int]
    tol = 1e-6
    #: CVXPY is raced up to this size; beyond, its set-up alone outlasts the cut-off.
    largest_for_cvxpy = np.inf

    def __init__(self, size: int, data: list[float]) -> None:
        self.size, self.data = size, np.array(data)

    def model(self) -> tuple[cp.Problem, cp.Variable]:
        raise NotImplementedError

    def objective(self, x: np.ndarray) -> float:
        raise NotImplementedError

    def pyproximal(self) -> Iterator[Iterative]:
        raise NotImplementedError

    def by_cvxpy(self, solver: str, tol: float, seconds: float = 1e4) -> np.ndarray:
        problem, x = self.model()
        options = {
            "CLARABEL": {"tol_gap_rel": tol, "tol_gap_abs": tol, "time_limit": seconds},
            "SCS": {"eps": tol, "time_limit_secs": seconds},
        }
        problem.solve(solver, **options[solver])
        return x.value.ravel("F")


class Deblur(Problem):
    sizes, tol = (32, 32, 256), 1e-4
    KERNEL = np.array([1, 4, 6, 4, 1]) / 16

    def blur(self, x: np.ndarray) -> np.ndarray:
        image = correlate1d(x.reshape(self.size, -1), self.KERNEL, 0, mode="constant")
        return correlate1d(image, self.KERNEL, 1, mode="constant").ravel()

    def gradient(self) -> pylops.LinearOperator:
        return pylops.Gradient((self.size, self.size), kind="forward")

    def objective(self, x: np.ndarray) -> float:
        x = x.clip(0, 1)
        lengths = np.hypot(*(self.gradient() @ x).reshape(2, -1))
        return np.sum((self.blur(x) - self.data) ** 2) / 2 + 0.01 * lengths.sum()

    def model(self) -> tuple[cp.Problem, cp.Variable]:
        x, one = cp.Variable(self.size**2), sp.eye_array(self.size)
        line = sp.diags_array(self.KERNEL, offsets=range(-2, 3), shape=one.shape)
        step = sp.vstack([differences(self.size, 1), sp.csr_array((1, self.size))])
        slopes = cp.vstack([sp.kron(one, step) @ x, sp.kron(step, one) @ x])
        error = cp.sum_squares(sp.kron(line, line) @ x - self.data) / 2
        total = error + 0.01 * cp.sum(cp.norm(slopes, axis=0))
        return cp.Problem(cp.Minimize(total), [x >= 0, x <= 1]), x

    def pyproximal(self) -> Iterator[Iterative]:
        n = self.size**2
        camera = pylops.FunctionOperator(self.blur, self.blur, n, n)
        for weight, step in [(w, s) for w in (0.15, 0.35) for s in (0.5, 1.5, 5)]:
            # The gradient's weight sets the part of the dual step that each term gets.
            both = pylops.VStack([camera, weight * self.gradient()])
            terms = pp.VStack([pp.L2(b=self.data), pp.L21(2, 0.01 / weight)], nn=[n, 2 * n])
            steps = step, 1 / step / max(1, 8 * weight**2) / 1.02
            run = partial(PrimalDual, pp.Box(0, 1), terms, both, np.zeros(n), *steps)
            yield lambda watch, count, run=run: run(niter=count, callback=watch)


class LowRankPlusSparse(Problem):
    sizes, largest_for_cvxpy = (30, 30, 250), 30

    def weight(self) -> float:
        return (2 * self.size) ** -0.5

    def objective(self, x: np.ndarray) -> float:
        rank = np.linalg.norm(x.reshape(self.size, -1), "nuc")
        return rank + self.weight() * np.abs(self.data - x).sum()

    def model(self) -> tuple[cp.Problem, cp.Variable]:
        x = cp.Variable((2 * self.size, self.size))
        errors = cp.sum(cp.abs(self.data.reshape(x.shape, order="F") - x))
        return cp.Problem(cp.Minimize(cp.normNuc(x) + self.weight() * errors)), x

    def pyproximal(self) -> Iterator[Iterative]:
        terms = pp.Nuclear((self.size, 2 * self.size)), pp.L1(self.weight(), self.data)
        for step in np.sqrt(self.size) * np.array([0.25, 0.5, 1, 2, 4, 8]):
            run = partial(ADMM, *terms, 0 * self.data, step)
            yield lambda watch, count, run=run: run(niter=count, callback=watch)


class GraphicalLasso(Problem):
    sizes, largest_for_cvxpy = (12, 30, 300), 30

    def covariance(self) -> np.ndarray:
        return self.data.reshape(self.size, -1)

    def objective(self, x: np.ndarray) -> float:
        x = x.reshape(self.size, -1)
        edges, spectrum = np.abs(x).sum() - np.trace(x), np.linalg.eigvalsh(x)
        return np.sum(self.covariance() * x) - np.log(spectrum.clip(0)).sum() + 0.1 * edges

    def model(self) -> tuple[cp.Problem, cp.Variable]:
        x = cp.Variable((self.size, self.size), symmetric=True)
        edges = cp.sum(cp.abs(cp.multiply(1 - np.eye(self.size), x)))
        fit = cp.sum(cp.multiply(self.covariance(), x)) - cp.log_det(x)
        return cp.Problem(cp.Minimize(fit + 0.1 * edges)), x

    def pyproximal(self) -> Iterator[Iterative]:
        """It has no log-determinant."""
        return iter([])

    def by_sklearn(self, count: int, tol: float) -> np.ndarray:
        options = {"mode": "cd", "max_iter": count, "tol": 1e-15, "enet_tol": tol}
        return graphical_lasso(self.covariance(), 0.1, **options)[1]


class TrendFilter(Problem):
    sizes = 500, 500, 50_000

    def objective(self, x: np.ndarray) -> float:
        return np.sum((x - self.data) ** 2) / 2 + 200 * np.abs(np.diff(x, 2)).sum()

    def model(self) -> tuple[cp.Problem, cp.Variable]:
        x = cp.Variable(self.size)
        bends = cp.norm1(differences(self.size, 2) @ x)
        return cp.Problem(cp.Minimize(cp.sum_squares(x - self.data) / 2 + 200 * bends)), x

    def pyproximal(self) -> Iterator[Iterative]:
        terms = pp.L2(b=self.data), pp.L1(200.0), pylops.MatrixMult(differences(self.size, 2))
        for step in 1e-4, 1e-3:
            run = partial(PrimalDual, *terms, self.data, step, 1 / step / 16)
            yield lambda watch, count, run=run: run(niter=count, callback=watch)


PROBLEMS = {
    "deblur": Deblur,
    "low_rank_plus_sparse": LowRankPlusSparse,
    "graphical_lasso": GraphicalLasso,
    "trend_filter": TrendFilter,
}


def by_iterations(runs: Iterator[Iterative], is_good: Callable, budget: float) -> float:
    """The time of the run that is good after the fewest iterations, found to within 3%."""
    fewest, best = 10**7, None
    for run in runs:
        count, due, deadline = 0, 1, timing.now() + budget

        def watch(x: np.ndarray, run: Iterative = run, deadline: float = deadline) -> None:
            nonlocal count, due, fewest, best
            count += 1
            if count >= due:
                due = 1.03 * count
                if is_good(x):
                    fewest, best = count, run
            if count >= fewest or timing.now() > deadline:
                raise TimeoutError

        try:
            run(watch, fewest)
        except TimeoutError:
            continue
    return timing.least_time(partial(best, None, fewest), REPEATS) if best else np.inf


def peers_times(problem: Problem, error: Callable, budget: float) -> dict[str, float]:
    def by_settings(solve: Callable, settings: Iterable[float]) -> float:
        run = ladder.time_to(problem.tol, solve, settings, error, budget, repeats=REPEATS)
        return run.seconds if run.goals_met else np.inf

    runs = problem.pyproximal()
    times = {"PyProximal": by_iterations(runs, lambda x: error(x) <= problem.tol, budget)}
    if problem.size <= problem.largest_for_cvxpy:
        tolerances = ladder.tolerances(100 * problem.tol, problem.tol / 1000)
        for solver in "CLARABEL", "SCS":
            solve = partial(problem.by_cvxpy, solver, seconds=budget)
            times[f"CVXPY with {solver}"] = by_settings(solve, tolerances)
    if isinstance(problem, GraphicalLasso):
        times["scikit-learn"] = min(
            by_settings(partial(problem.by_sklearn, tol=tol), range(1, 9))
            for tol in (1e-3, 1e-4, 1e-6)
        )
    return times


def race(name: str, size: int) -> list[str]:
    kind = PROBLEMS[name]
    proven = ours(name, size, kind.tol)
    problem = kind(size, proven["data"])
    least = problem.objective(np.array(ours(name, size, kind.tol / 30)["x"]))

    def error(x: np.ndarray) -> float:
        objective = problem.objective(np.asarray(x))
        return ladder.excess(np.array([objective]), np.array([least]), margin=kind.tol / 20)

    if error(proven["x"]) > kind.tol:
        raise RuntimeError("proximal did not reach the accuracy that it certified")
    tolerances = [tol for tol in kind.tol * 3.0 ** np.arange(8, -1, -1) if tol < 1]
    accurate = ladder.time_to(
        kind.tol, lambda tol: ours(name, size, tol)["x"], tolerances, error, repeats=timing.ONCE
    )
    peers = peers_times(problem, error, max(CUT_OFF_FACTOR * proven["seconds"], 2.0))
    fastest = min(peers, key=peers.get)
    return [
        *(
            f"{own:.2g} s, {peers[fastest] / own:.1f}×"
            for own in (accurate.seconds, proven["seconds"])
        ),
        fastest,
        ", ".join(f"{peer} {seconds:.2g} s" for peer, seconds in peers.items()),
    ]


def minimum(name: str) -> float:
    size = PROBLEMS[name].sizes[0]
    problem = PROBLEMS[name](size, ours(name, size, 1e-2)["data"])
    solver = "SCS" if name == "low_rank_plus_sparse" else "CLARABEL"
    return problem.objective(problem.by_cvxpy(solver, 1e-10))


def main() -> None:
    parser = options.parser(PROBLEMS)
    options.add_selection(parser, "--sizes", ["small", "large"])
    parser.add_argument(
        "--minima", action="store_true", help="write CVXPY's minima for the examples' tests instead"
    )
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    if args.minima:
        MINIMA.write_text(json.dumps({name: minimum(name) for name in PROBLEMS}, indent=1) + "\n")
        return
    report.header("Problem", "Size", "Accurate", "Proven", "Fastest peer", "All peers")
    for name in args.problems:
        _, small, large = PROBLEMS[name].sizes
        for size in map({"small": small, "large": large}.get, args.sizes):
            report.row(name, size, *race(name, size))


if __name__ == "__main__":
    main()
