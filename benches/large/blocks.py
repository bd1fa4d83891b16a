"""The passes, the time and the traffic of fits on a Dask array, on one thread.

An argument sets the number of rows.
"""

import sys
import time

import dask
import dask.array as da
import numpy as np
from scipy.special import expit

from proximal_rs import GroupLassoCV, _native, fit_path

ROWS = int(sys.argv[1]) if sys.argv[1:] else 320_000
COLUMNS, BLOCK = 100, ROWS // 2


def main() -> None:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((ROWS, COLUMNS))
    link = X[:, :20] @ rng.standard_normal(20) / 4
    y = {"gaussian": link + rng.standard_normal(ROWS), "binomial": rng.binomial(1, expit(link))}
    y |= {"poisson": rng.poisson(np.exp(link)), "gamma": rng.gamma(2, np.exp(link) / 2)}
    y |= {"huber": link + rng.standard_t(3, ROWS)}
    lazy, sizes, answer = da.from_array(X, chunks=(BLOCK, -1)), [], _native.answer

    def counted(*arguments: object) -> bytes:
        sizes.append(len(result := answer(*arguments)))
        return result

    _native.answer = counted
    fits = {
        "least squares": lambda: fit_path(lazy, y["gaussian"], 10),
        "least squares, ten folds": lambda: GroupLassoCV(10).fit(lazy, y["gaussian"]),
        "logistic": lambda: fit_path(lazy, y["binomial"], 10, "binomial"),
        "Poisson": lambda: fit_path(lazy, y["poisson"], 10, "poisson"),
        "Gamma": lambda: fit_path(lazy, y["gamma"], 10, "gamma"),
        "Huber": lambda: fit_path(lazy, y["huber"], 10, "huber"),
        "logistic, five folds": lambda: GroupLassoCV(10, "binomial", cv=5).fit(lazy, y["binomial"]),
    }
    print("| 100 alphas | Passes | Time per row | Sent per block |\n|---|---|---|---|")
    for name, fit in fits.items():
        sizes.clear()
        start = time.process_time()
        with dask.config.set(scheduler="sync"):
            fit()
        each, n_blocks = (time.process_time() - start) / ROWS, ROWS // BLOCK
        sent = sum(sizes) / n_blocks
        print(f"| {name} | {len(sizes) // n_blocks} | {1e6 * each:.3g} µs | {sent / 1e6:.2g} MB |")


if __name__ == "__main__":
    main()
