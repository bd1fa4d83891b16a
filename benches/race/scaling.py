"""proximal against itself: memory order, threads, memory, folds and size. It needs Linux."""

from __future__ import annotations

import ctypes
import re
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import scipy.sparse as sp

import problems
import proximal_rs
from problems import Problem


def path(p: Problem, threads: int = 1) -> Callable[[], object]:
    labels = p.labels
    return lambda: proximal_rs.fit_path(
        p.X, p.y, labels, p.family, p.lambdas, standardize=False, n_threads=threads
    )


def ratios(*runs: Callable[[], object]) -> np.ndarray:
    """The best time of each later run over the first's. They take turns, to share any noise."""
    best, total = np.full(len(runs), np.inf), 0.0
    for turn in range(50):
        for place, run in enumerate(runs):
            start = time.perf_counter()
            run()
            seconds = time.perf_counter() - start
            best[place], total = min(best[place], seconds), total + seconds
        if turn >= 2 and total > 3:
            break
    return best[1:] / best[0]


def extra_megabytes(run: Callable[[], object]) -> float:
    def peak() -> float:
        return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1e3

    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = peak()
    run()
    return peak() - before


def main() -> None:
    print("| Problem | Row-major | Two threads | Extra memory | X |\n|---|---|---|---|---|")
    for name in problems.PROBLEMS:
        p = problems.make(name)
        by_rows = p.X.tocsr() if sp.issparse(p.X) else np.ascontiguousarray(p.X)
        size = p.X.data.nbytes + p.X.indices.nbytes if sp.issparse(p.X) else p.X.nbytes
        memory = extra_megabytes(path(p))
        rows, threads = ratios(path(p), path(replace(p, X=by_rows)), path(p, 2))
        print(f"| {name} | {rows:.2f} | {threads:.2f} | {memory:.0f} MB | {size / 1e6:.0f} MB |")

    rng, tall = np.random.default_rng(0), problems.make("tall")
    cv = proximal_rs.GroupLassoCV(tall.labels, alphas=tall.lambdas, standardize=False, n_threads=1)
    print(f"ten folds of tall: {ratios(path(tall), lambda: cv.fit(tall.X, tall.y))[0]:.1f} paths")
    larger = problems.simulate(
        rng, problems.autoregressive(rng, 500_000, 500, 0.7), tall.sizes, 10, 1e-3
    )
    print(f"ten times the rows of tall: {ratios(path(tall), path(larger))[0]:.1f} times the time")
    larger = problems.simulate(
        rng, rng.standard_normal((500_000, 500)).T, problems.even(500_000, 10), 10, 0.01
    )
    wide = problems.make("wide")
    print(
        f"ten times the columns of wide: {ratios(path(wide), path(larger))[0]:.1f} times the time"
    )


if __name__ == "__main__":
    main()
