"""A penalty written in Python, block by block and in batches, beside the built-in one.

Each fits the same group lasso path, once and on one thread.
"""

from __future__ import annotations

from functools import partial

import numpy as np

import proximal_rs as px
from common import options, report, timing, versions

SIZE = 5
#: Rows, groups, the correlation of all columns, and the family.
PROBLEMS = {
    "wide": (500, 1_000, 0.0, "gaussian"),
    "correlated": (500, 1_000, 0.5, "gaussian"),
    "tall": (5_000, 100, 0.2, "gaussian"),
    "logistic": (500, 400, 0.2, "binomial"),
}


class Blocks(px.BlockPenalty):
    def value(self, x, group):
        return np.sqrt(x @ x)

    def prox(self, x, step, group):
        length = np.sqrt(x @ x)
        return x * (1 - step / length if length > step else 0.0)


class Batches(Blocks):
    def batch_value(self, x, groups):
        return np.sqrt(np.einsum("ij,ij->i", x, x))

    def batch_prox(self, x, steps, groups):
        lengths = np.maximum(self.batch_value(x, groups), 1e-300)
        return x * (np.maximum(lengths - steps, 0) / lengths)[:, None]


PENALTIES = {"Built in": None, "Blocks": Blocks(), "Batches": Batches()}


def simulate(n_rows, n_groups, correlation, family):
    rng = np.random.default_rng(0)
    X = np.sqrt(1 - correlation) * rng.standard_normal((n_rows, n_groups * SIZE))
    X = np.asfortranarray(X + np.sqrt(correlation) * rng.standard_normal((n_rows, 1)))
    signal = X[:, : 10 * SIZE] @ rng.standard_normal(10 * SIZE)
    y = 2 * signal / signal.std() + rng.standard_normal(n_rows)
    return X, (y > 0) * 1.0 if family == "binomial" else y


def paths(name: str) -> versions.Calls:
    _, n_groups, _, family = PROBLEMS[name]
    X, y = simulate(*PROBLEMS[name])
    settings = {"group_weights": np.ones(n_groups), "alpha_min_ratio": 0.01, "n_threads": 1}
    path = partial(px.fit_path, X, y, SIZE, family, **settings)
    return {kind: partial(path, penalty=penalty) for kind, penalty in PENALTIES.items()}


def main() -> None:
    args = options.parser(PROBLEMS, has_against=True).parse_args()
    if args.against:
        versions.compare(paths, args.problems, args.against)
        return
    report.header("Problem", "Shape", *PENALTIES)
    for name in args.problems:
        times, fits = zip(*map(timing.timed, paths(name).values()), strict=True)
        for fit in fits[1:]:
            np.testing.assert_allclose(fit.objectives, fits[0].objectives, rtol=1e-4)
        n_rows, n_groups, *_ = PROBLEMS[name]
        shape = f"{n_rows:,} × {n_groups * SIZE:,}"
        report.row(name, shape, *(f"{seconds:.2g} s" for seconds in times))


if __name__ == "__main__":
    main()
