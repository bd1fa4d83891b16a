"""The group lasso written in Python, block by block and in batches, beside the built-in one.

Each fits the same path on one thread. Times are the processor's.
"""

from __future__ import annotations

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import time

import numpy as np

import proximal_rs as px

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


def simulate(n_rows, n_groups, correlation, family):
    rng = np.random.default_rng(0)
    X = np.sqrt(1 - correlation) * rng.standard_normal((n_rows, n_groups * SIZE))
    X = np.asfortranarray(X + np.sqrt(correlation) * rng.standard_normal((n_rows, 1)))
    signal = X[:, : 10 * SIZE] @ rng.standard_normal(10 * SIZE)
    y = 2 * signal / signal.std() + rng.standard_normal(n_rows)
    return X, (y > 0) * 1.0 if family == "binomial" else y


def race(n_rows, n_groups, correlation, family) -> str:
    X, y = simulate(n_rows, n_groups, correlation, family)
    settings = {"family": family, "group_weights": np.ones(n_groups), "n_threads": 1}
    cells, objectives = [], []
    for penalty in (None, Blocks(), Batches()):
        start = time.process_time()
        path = px.fit_path(X, y, SIZE, penalty=penalty, alpha_min_ratio=0.01, **settings)
        cells.append(f"{time.process_time() - start:.2g} s")
        objectives.append(path.objectives)
    np.testing.assert_allclose(objectives[1:], [objectives[0]] * 2, rtol=1e-4)
    return " | ".join([f"{n_rows:,} × {X.shape[1]:,}", *cells])


if __name__ == "__main__":
    print("| Problem | Shape | Built in | Blocks | Batches |\n|---|---|---|---|---|")
    for name, problem in PROBLEMS.items():
        print(f"| {name} | {race(*problem)} |", flush=True)
