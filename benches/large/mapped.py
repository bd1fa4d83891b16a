"""Paths on a memory-mapped matrix of 4 GB, with the heap capped at 1 GB. It needs Linux.

A thread plays a page cache of 256 MB: whenever that much of the file is mapped in, it adds the
amount to a total and drops it. `Reads` is that total over the total of one plain pass.
"""

import mmap
import os
import resource
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
from scipy.special import expit

from proximal_rs import fit_path

ENTRIES, HEAP, CACHE = 500_000_000, 10**9, 256 * 2**20
CASES = [
    ((5_000, 100_000), "F", "gaussian"),
    ((5_000, 100_000), "C", "gaussian"),
    ((5_000, 100_000), "F", "binomial"),
    ((1_000, 500_000), "F", "gaussian"),
    ((1_000_000, 500), "F", "gaussian"),
    ((1_000_000, 500), "C", "gaussian"),
]


def resident() -> tuple[int, int]:
    """The bytes in memory that belong to files, and to the heap."""
    _, total, files = map(int, Path("/proc/self/statm").read_text().split()[:3])
    return files * mmap.PAGESIZE, (total - files) * mmap.PAGESIZE


@contextmanager
def small_cache(memory: mmap.mmap):
    memory.madvise(mmap.MADV_DONTNEED)
    seen, others, done = {"bytes": 0, "heap": 0}, resident()[0], threading.Event()

    def watch() -> None:
        while not done.wait(0.001):
            files, heap = resident()
            seen["heap"] = max(seen["heap"], heap)
            if files - others > CACHE:
                memory.madvise(mmap.MADV_DONTNEED)
                seen["bytes"] += files - others
        seen["bytes"] += resident()[0] - others

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield seen
    finally:
        done.set()
        thread.join()


def measure(memory: mmap.mmap, shape: tuple[int, int], order: str, family: str) -> str:
    X, rng = np.ndarray(shape, buffer=memory, order=order), np.random.default_rng(1)
    coef = np.zeros((shape[1] // 10, 10))
    coef[rng.choice(len(coef), 10, replace=False)] = rng.standard_normal((10, 10)) / 10
    with small_cache(memory) as one_pass:
        link = X @ coef.ravel()
    noisy = link + rng.standard_normal(len(X)) / np.sqrt(3)
    y = noisy if family == "gaussian" else rng.binomial(1, expit(2 * link))
    with small_cache(memory) as fit:
        path = fit_path(X, y, 10, family, standardize=False, n_threads=1)
    reads = fit["bytes"] / one_pass["bytes"]
    assert len(path) == 100 and path.converged.all()
    return f"{reads:.1f} | {fit['heap'] / 1e6:.0f} MB"


def main() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (HEAP, HEAP))
    with tempfile.TemporaryFile(buffering=0) as file:
        rng = np.random.default_rng(0)
        for _ in range(ENTRIES // 10**6):
            file.write(rng.standard_normal(10**6))
        memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        print("| X | Stored by | Family | Reads | Peak heap |\n|---|---|---|---|---|")
        for shape, order, family in CASES:
            name, figures = (
                {"F": "columns", "C": "rows"}[order],
                measure(memory, shape, order, family),
            )
            print(f"| {shape[0]:,} × {shape[1]:,} | {name} | {family} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
