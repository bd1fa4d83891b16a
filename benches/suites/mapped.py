"""Paths on a memory-mapped matrix of 4 GB, with the heap capped at 1 GB.

A thread imitates a page cache of 256 MB: whenever that much of the file is mapped in, it adds the
amount to a total and drops the pages. "Reads" is that total over the total of one plain pass.
"""

import mmap
import resource
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from scipy.special import expit

from common import options, report
from proximal_rs import fit_path

N_ENTRIES, HEAP_BYTES, CACHE_BYTES = 500_000_000, 10**9, 256 * 2**20
#: The shape, the memory order and the family.
PROBLEMS = {
    "wide": ((5_000, 100_000), "F", "gaussian"),
    "wide-by-rows": ((5_000, 100_000), "C", "gaussian"),
    "wide-logistic": ((5_000, 100_000), "F", "binomial"),
    "very-wide": ((1_000, 500_000), "F", "gaussian"),
    "tall": ((1_000_000, 500), "F", "gaussian"),
    "tall-by-rows": ((1_000_000, 500), "C", "gaussian"),
}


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
            if files - others > CACHE_BYTES:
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


def measure(memory: mmap.mmap, shape: tuple[int, int], order: str, family: str) -> list[str]:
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
    stored_by = {"F": "columns", "C": "rows"}[order]
    return [report.shape(X), stored_by, family, f"{reads:.1f}", f"{fit['heap'] / 1e6:.0f} MB"]


def main() -> None:
    args = options.parser(PROBLEMS).parse_args()
    resource.setrlimit(resource.RLIMIT_DATA, (HEAP_BYTES, HEAP_BYTES))
    with tempfile.TemporaryFile(buffering=0) as file:
        rng = np.random.default_rng(0)
        for _ in range(N_ENTRIES // 10**6):
            file.write(rng.standard_normal(10**6))
        memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        report.header("X", "Stored by", "Family", "Reads", "Peak heap")
        for name in args.problems:
            report.row(*measure(memory, *PROBLEMS[name]))


if __name__ == "__main__":
    main()
