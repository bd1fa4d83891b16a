"""proximal against itself: memory order, threads, memory, folds and size.

The problems are those of the suite `simulated`, at the default tolerance, and three larger jobs
that are timed against one path.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import scipy.sparse as sp

import proximal_rs
from common import options, report, timing
from common.problem import Problem
from common.processes import megabytes
from common.simulation import autoregressive, even, simulate
from common.solvers import own_path
from suites import simulated

Call = Callable[[], object]

TURNS = timing.Repeats(3, 50, seconds=3.0)


def path(p: Problem, threads: int = 1) -> Call:
    settings = {"groups": p.labels, "family": p.family, "alphas": p.lambdas}
    return partial(own_path, p.X, p.y, threads=threads, **settings)


def ratios(*calls: Call) -> list[float]:
    """The least time of each later call over that of the first."""
    measurements = [partial(timing.least_time, call, timing.ONCE) for call in calls]
    first, *others = timing.in_turns(measurements, TURNS)
    return [seconds / first for seconds in others]


def extra_megabytes(call: Call) -> float:
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = megabytes("VmHWM")
    call()
    return megabytes("VmHWM") - before


def variations(p: Problem) -> list[str]:
    by_rows = p.X.tocsr() if sp.issparse(p.X) else np.ascontiguousarray(p.X)
    size = p.X.data.nbytes + p.X.indices.nbytes if sp.issparse(p.X) else p.X.nbytes
    memory = extra_megabytes(path(p))
    rows, threads = ratios(path(p), path(replace(p, X=by_rows)), path(p, 2))
    return [f"{rows:.2f}", f"{threads:.2f}", f"{memory:.0f} MB", f"{size / 1e6:.0f} MB"]


def ten_folds(_rng: np.random.Generator) -> tuple[Call, Call]:
    tall = simulated.make("tall")
    cv = proximal_rs.GroupLassoCV(tall.labels, alphas=tall.lambdas, standardize=False, n_threads=1)
    return path(tall), partial(cv.fit, tall.X, tall.y)


def more_rows(rng: np.random.Generator) -> tuple[Call, Call]:
    tall = simulated.make("tall")
    larger = simulate(rng, autoregressive(rng, 500_000, 500, 0.7), tall.sizes, 10, 1e-3)
    return path(tall), path(larger)


def more_columns(rng: np.random.Generator) -> tuple[Call, Call]:
    larger = simulate(rng, rng.standard_normal((500_000, 500)).T, even(500_000, 10), 10, 0.01)
    return path(simulated.make("wide")), path(larger)


#: Each gives one path, and the larger job. They draw from one generator, in this order.
CHANGES = {
    "tall-ten-folds": ten_folds,
    "tall-10x-rows": more_rows,
    "wide-10x-columns": more_columns,
}


def main() -> None:
    chosen = options.parser([*simulated.PROBLEMS, *CHANGES]).parse_args().problems
    if names := [name for name in simulated.PROBLEMS if name in chosen]:
        report.header("Problem", "Row-major", "Two threads", "Extra memory", "X")
        for name in names:
            report.row(name, *variations(simulated.make(name)))
        print()
    if names := [name for name in CHANGES if name in chosen]:
        report.header("Change", "Time, over one path")
        rng = np.random.default_rng(0)
        for name in names:
            report.row(name, f"{ratios(*CHANGES[name](rng))[0]:.1f}")


if __name__ == "__main__":
    main()
