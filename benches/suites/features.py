"""Every feature against the plain group lasso path on the same data, in Python and in Rust.

Each runs on one thread. `features.rs` gets the same data, and times the same features.
"""

import math
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import expit

import proximal_rs as px
from common import options, report, rust, timing, versions

PROBLEMS = {"small": (200, 100), "wide": (1000, 10_000), "tall": (20_000, 300)}
GROUP, CORRELATION, RATIO, N_CLASSES = 10, 0.3, 0.01, 3
REPEATS = timing.Repeats(1, math.inf, seconds=0.2)


def draw(n: int, p: int) -> dict[str, Any]:
    """Matrices are stored by columns. A quarter of the groups carry the signal, or at most ten."""
    rng, used = np.random.default_rng(0), GROUP * min(10, p // GROUP // 4)
    X = np.sqrt(1 - CORRELATION) * rng.standard_normal((p, n)).T
    X += np.sqrt(CORRELATION) * rng.standard_normal((n, 1))
    links = X[:, :used] @ rng.normal(0.3, 1, (used, N_CLASSES))
    links /= links.std(axis=0)
    link, tasks = links[:, 0], links + rng.standard_normal(links.shape) / np.sqrt(3)
    return {
        "X": X,
        "gaussian": tasks[:, 0].copy(),
        "binomial": rng.binomial(1, expit(2 * link)),
        "poisson": rng.poisson(np.exp(link)),
        "gamma": rng.gamma(3, np.exp(link) / 3),
        "huber": link + rng.standard_t(3, n) / 3,
        "multinomial": (2 * links + rng.gumbel(size=links.shape)).argmax(axis=1),
        "cox": np.column_stack([rng.exponential(np.exp(-link)), rng.random(n) < 0.7]),
        "tasks": tasks,
        "weights": rng.integers(1, 4, n),
        "offsets": rng.standard_normal(n) / 10,
    }


def features(data: dict[str, Any], folder: Path) -> versions.Calls:
    X, y, p = data["X"], data["gaussian"], data["X"].shape[1]
    shared = {"groups": GROUP, "standardize": False, "n_threads": 1}

    def path(X: Any = X, y: Any = y, **changes: Any) -> Callable[[], px.Path]:
        return partial(px.fit_path, X, y, alpha_min_ratio=RATIO, **(shared | changes))

    plain = path()()
    middle = px.GroupLasso(alpha=plain.alphas[50], **shared).fit(X, y)
    overlapping = [list(range(j, min(j + 3 * GROUP // 2, p))) for j in range(0, p, GROUP)]
    families = ["binomial", "poisson", "gamma", "huber", "multinomial", "cox"]
    return {
        "plain": path(),
        **{family: path(y=data[family], family=family) for family in families},
        "multi-task": path(y=data["tasks"]),
        "lasso": path(groups=None),
        "sparse group lasso": path(penalty=px.SparseGroupLasso(0.5)),
        "elastic net": path(penalty=px.GroupElasticNet(0.5)),
        "MCP": path(penalty=px.GroupMCP(3.0)),
        "SCAD": path(penalty=px.GroupSCAD(3.7)),
        "positive": path(positive=True),
        "overlap": path(groups=overlapping, penalty=px.LatentGroupLasso()),
        "scaled: auto": path(standardize="auto"),
        "scaled: columns": path(standardize=True),
        "scaled: groups": path(standardize="groups"),
        "scaled: orthonormal": path(standardize="orthonormal"),
        "weights": path(sample_weight=data["weights"]),
        "offsets": path(offset=data["offsets"]),
        "sparse storage": path(sp.csc_matrix(X)),
        "f32": path(X.astype(np.float32)),
        "row-major": path(np.ascontiguousarray(X)),
        "ten folds": partial(px.GroupLassoCV(cv=10, alpha_min_ratio=RATIO, **shared).fit, X, y),
        "criteria": plain.criteria,
        "refit": partial(middle.refit, X, y),
        "stability, 20 samples": partial(middle.selection_frequencies, X, y, n_samples=20),
        "predict": partial(plain.predict, X),
        "save and load": lambda: (plain[99].save(folder / "m"), px.Model.load(folder / "m")),
    }


def selected(calls: versions.Calls, names: list[str] | None) -> versions.Calls:
    if unknown := set(names or ()) - set(calls):
        raise SystemExit(f"there is no feature {min(unknown)!r}; the features are {list(calls)}")
    return {name: calls[name] for name in ["plain", *(names or calls)]}


def through_rust(data: dict[str, Any], folder: Path, names: list[str]) -> dict[str, float]:
    for name, values in data.items():
        values.astype(float).T.tofile(folder / name)
    lines = rust.output("features", folder, *names).splitlines()
    return {name: float(seconds) for name, seconds in (line.split("\t") for line in lines)}


def own_calls(folder: Path, names: list[str] | None, problem: str) -> versions.Calls:
    return selected(features(draw(*PROBLEMS[problem]), folder), names)


def main(folder: Path) -> None:
    parser = options.parser(PROBLEMS, has_against=True)
    parser.add_argument("--features", nargs="+", metavar="NAME", help="by default all")
    parser.add_argument("--no-rust", action="store_true", help="time only the Python package")
    args = parser.parse_args()
    if args.against:
        versions.compare(partial(own_calls, folder, args.features), args.problems, args.against)
        return
    columns = {}
    for problem in args.problems:
        data = draw(*PROBLEMS[problem])
        calls = selected(features(data, folder), args.features)
        times = {name: timing.least_time(call, REPEATS) for name, call in calls.items()}
        columns[f"{problem}, Python"] = times
        if not args.no_rust:
            columns[f"{problem}, Rust"] = through_rust(data, folder, list(calls))
    report.header("Feature", *columns)
    report.row("plain", *(f"{1e3 * times['plain']:.3g} ms" for times in columns.values()))
    for name in list(calls)[1:]:
        report.row(name, *(f"{times[name] / times['plain']:.2f}" for times in columns.values()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
