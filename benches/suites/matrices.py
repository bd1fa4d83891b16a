"""The time and the peak memory of genotypes and factors, against the same data in floats.

Each fit runs on one thread in a process of its own. Its memory is the peak of that process, X
included, over what the imports took.
"""

# Needs: debian

import pickle
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.special import expit

from common import data, options, report, timing
from common.processes import in_process, megabytes
from proximal_rs import BedFile, CategoricalMatrix, Genotypes, GroupLassoCV, SideBySide, fit_path

#: Each storage of genotypes, and the one that it is compared with.
GENOTYPES = {
    "f64": "f64",
    "int8": "f64",
    "bed": "f64",
    "f64 by rows": "f64 by rows",
    "int8 by rows": "f64 by rows",
}
FACTORS = {"sparse": "sparse", "codes": "sparse"}


def response(link: np.ndarray, family: str) -> np.ndarray:
    rng, link = np.random.default_rng(1), (link - link.mean()) / link.std()
    noisy = link + rng.standard_normal(len(link))
    return noisy if family == "gaussian" else rng.binomial(1, expit(2 * link))


def markers(folder: Path, name: str | None) -> tuple[np.ndarray, int]:
    """Writes every storage of a PLINK data set, or of random calls. Returns a link and groups."""
    rng = np.random.default_rng(0)
    if name is None:
        n, p = 5_000, 40_000
        bits = rng.choice(np.arange(4, dtype=np.uint8), (p, n // 4, 4), p=[0.09, 0.01, 0.4, 0.5])
        packed = (bits << np.arange(0, 8, 2, dtype=np.uint8)).sum(2, dtype=np.uint8)
        (folder / "x.bed").write_bytes(b"\x6c\x1b\x01" + packed.tobytes())
        (folder / "x.fam").write_text("f i 0 0 1 -9\n" * n)
        (folder / "x.bim").write_text("1 rs 0 1 A C\n" * p)
    else:
        data.unpack_plink(name, folder)
    bed = BedFile(folder / "x.bed")
    floats = np.asarray(bed)
    calls = np.asarray(BedFile(folder / "x.bed", np.full(bed.shape[1], -1))).astype(np.int8)
    for kind, X in ("f64", floats), ("int8", calls):
        np.save(folder / f"{kind}.npy", np.asfortranarray(X))
        np.save(folder / f"{kind} by rows.npy", np.ascontiguousarray(X))
    return floats[:, rng.choice(bed.shape[1], 30)] @ rng.standard_normal(30), 10


def factors(folder: Path, is_real: bool) -> tuple[np.ndarray, np.ndarray]:
    """The same for the lecture ratings of lme4, or for a million rows with 10,000 levels."""
    rng = np.random.default_rng(0)
    if is_real:
        frame = data.table("lme4", "InstEval")
        link, numbers = frame.y.to_numpy(float), np.empty((len(frame), 0))
        codes = [pd.factorize(frame[name])[0] for name in frame.columns.drop("y")]
    else:
        codes = [rng.integers(0, size, 10**6) for size in (10_000, 50, 12, 5)]
        numbers = np.asfortranarray(rng.standard_normal((10**6, 3)))
        link = numbers[:, 0] + sum(
            rng.standard_normal(column.max() + 1)[column] for column in codes[:3]
        )
    parts = [CategoricalMatrix(column, column.max() + 1) for column in codes]
    X = SideBySide(parts + [numbers] * bool(numbers.size))
    rows = np.arange(len(link), dtype=np.int32)
    hot = [
        sp.csc_array((np.ones(len(column)), (rows, column.astype(np.int32)))) for column in codes
    ]
    (folder / "codes").write_bytes(pickle.dumps(X))
    (folder / "sparse").write_bytes(pickle.dumps(sp.hstack([*hot, sp.csc_array(numbers)], "csc")))
    return link, X.groups


def small_factors(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """The same for 200,000 rows with 12 factors of 25 levels."""
    rng, n = np.random.default_rng(0), 200_000
    codes = rng.integers(0, 25, (12, n), np.int32)
    X = SideBySide([CategoricalMatrix(column, 25) for column in codes])
    hot = [sp.csc_array((np.ones(n), (np.arange(n, dtype=np.int32), column))) for column in codes]
    (folder / "codes").write_bytes(pickle.dumps(X))
    (folder / "sparse").write_bytes(pickle.dumps(sp.hstack(hot, "csc")))
    return sum(
        rng.standard_normal(25)[column] / (1 + k) for k, column in enumerate(codes)
    ), X.groups


PATHS = ["gaussian path", "binomial path"]
PROBLEMS = {
    "mice": (lambda folder: markers(folder, "mouse_hs1940"), GENOTYPES, [*PATHS, "gaussian CV"]),
    "liver": (lambda folder: markers(folder, "HLC"), GENOTYPES, PATHS),
    "random-calls": (lambda folder: markers(folder, None), GENOTYPES, PATHS[:1]),
    "ratings": (lambda folder: factors(folder, True), FACTORS, [*PATHS, "gaussian CV"]),
    "small-factors": (small_factors, FACTORS, [*PATHS, "gaussian CV"]),
    "million": (lambda folder: factors(folder, False), FACTORS, PATHS[:1]),
}


def fit(folder: Path, storage: str, task: str) -> Iterator[tuple[float, float, float]]:
    """Yields the seconds, the megabytes and a number that all storages should agree on."""
    (link, groups), family = pickle.loads((folder / "problem").read_bytes()), task.split()[0]
    y, before = response(link, family), megabytes("VmRSS")
    if storage in FACTORS:
        with (folder / storage).open("rb") as file:
            X = pickle.load(file)
    elif storage != "bed":
        X = np.load(folder / f"{storage}.npy")
    start = timing.now()
    if storage not in FACTORS and "f64" not in storage:
        X = BedFile(folder / "x.bed") if storage == "bed" else Genotypes(X, missing=-1)
    if task.endswith("CV"):
        result = GroupLassoCV(groups, family=family, cv=5, n_threads=1).fit(X, y).alpha_
    else:
        result = fit_path(X, y, groups, family, n_threads=1).alphas[0]
    yield timing.now() - start, megabytes("VmHWM") - before, result


def compare_storages(name: str, folder: Path, n_runs: int) -> None:
    write, storages, tasks = PROBLEMS[name]
    (folder / "problem").write_bytes(pickle.dumps(write(folder)))
    for task in tasks:
        found = {}
        for storage, reference in storages.items():
            work = partial(fit, folder, storage, task)
            runs = [figures for _ in range(n_runs) for figures in in_process(work)]
            seconds, size, _ = found[storage] = np.min(runs, axis=0)
            ratios = found[storage] / found[reference]
            assert np.isclose(ratios[2], 1), "the storages give different fits"
            cells = f"{seconds:.2f}", f"{ratios[0]:.2f}", f"{size:.0f}", f"{ratios[1]:.2f}"
            report.row(name, task, storage, *cells)


def main() -> None:
    parser = options.parser(PROBLEMS)
    parser.add_argument("--runs", type=int, default=3, help="the least of this many counts")
    args = parser.parse_args()
    report.header("Problem", "Task", "Storage", "Seconds", "Ratio", "MB", "Ratio")
    for name in args.problems:
        with tempfile.TemporaryDirectory() as folder:
            compare_storages(name, Path(folder), args.runs)


if __name__ == "__main__":
    main()
