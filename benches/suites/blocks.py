"""The passes, the time and the traffic of fits on a Dask array in two blocks of rows.

Each fit has 100 alphas, and Dask runs its tasks on one thread.
"""

import math
from functools import partial

import dask
import dask.array as da
import numpy as np
from scipy.special import expit

from common import options, report, timing
from proximal_rs import GroupLassoCV, _native, fit_path

N_COLUMNS, N_BLOCKS, GROUP_SIZE = 100, 2, 10
#: The family, and the number of folds if the fit is a cross-validation.
PROBLEMS = {
    "gaussian": ("gaussian", None),
    "gaussian-ten-folds": ("gaussian", 10),
    "logistic": ("binomial", None),
    "poisson": ("poisson", None),
    "gamma": ("gamma", None),
    "huber": ("huber", None),
    "logistic-five-folds": ("binomial", 5),
}


def draw(n_rows: int) -> tuple[da.Array, dict[str, np.ndarray]]:
    """X, and a response for each family."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, N_COLUMNS))
    link = X[:, :20] @ rng.standard_normal(20) / 4
    return da.from_array(X, chunks=(math.ceil(n_rows / N_BLOCKS), -1)), {
        "gaussian": link + rng.standard_normal(n_rows),
        "binomial": rng.binomial(1, expit(link)),
        "poisson": rng.poisson(np.exp(link)),
        "gamma": rng.gamma(2, np.exp(link) / 2),
        "huber": link + rng.standard_t(3, n_rows),
    }


def record_answers() -> list[int]:
    """Returns a list that gets the size of each answer that a block sends from now on."""
    sizes, answer = [], _native.answer

    def recorded(*arguments: object) -> bytes:
        result = answer(*arguments)
        sizes.append(len(result))
        return result

    _native.answer = recorded
    return sizes


def main() -> None:
    parser = options.parser(PROBLEMS)
    parser.add_argument("--rows", type=int, default=320_000)
    args = parser.parse_args()
    (X, responses), sizes = draw(args.rows), record_answers()
    dask.config.set(scheduler="sync")
    report.header("Fit", "Passes", "Time per row", "Sent per block")
    for name in args.problems:
        family, n_folds = PROBLEMS[name]
        if n_folds:
            fit = GroupLassoCV(GROUP_SIZE, family, cv=n_folds, n_threads=1).fit
        else:
            fit = partial(fit_path, groups=GROUP_SIZE, family=family, n_threads=1)
        sizes.clear()
        seconds, _ = timing.timed(partial(fit, X, responses[family]))
        per_row, sent = 1e6 * seconds / args.rows, sum(sizes) / N_BLOCKS / 1e6
        report.row(name, len(sizes) // N_BLOCKS, f"{per_row:.3g} µs", f"{sent:.2g} MB")


if __name__ == "__main__":
    main()
