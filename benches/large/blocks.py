"""The passes, the time and the traffic of fits on a Dask array, on one thread."""

import time

import dask
import dask.array as da
import numpy as np
from scipy.special import expit

from proximal_rs import GroupLassoCV, _native, fit_path

ROWS, COLUMNS, BLOCK = 320_000, 100, 160_000


def main() -> None:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((ROWS, COLUMNS))
    link = X[:, :20] @ rng.standard_normal(20) / 4
    y = {"gaussian": link + rng.standard_normal(ROWS), "binomial": rng.binomial(1, expit(link))}
    lazy, sizes, answer = da.from_array(X, chunks=(BLOCK, -1)), [], _native.answer

    def counted(*arguments: object) -> bytes:
        sizes.append(len(result := answer(*arguments)))
        return result

    _native.answer = counted
    fits = {
        "least squares": lambda: fit_path(lazy, y["gaussian"], 10),
        "least squares, ten folds": lambda: GroupLassoCV(10).fit(lazy, y["gaussian"]),
        "logistic": lambda: fit_path(lazy, y["binomial"], 10, "binomial"),
    }
    print("| 100 alphas | Passes | Time per row | Sent per block |\n|---|---|---|---|")
    for name, fit in fits.items():
        sizes.clear()
        start = time.perf_counter()
        with dask.config.set(scheduler="sync"):
            fit()
        each, n_blocks = (time.perf_counter() - start) / ROWS, ROWS // BLOCK
        sent = sum(sizes) / n_blocks
        print(f"| {name} | {len(sizes) // n_blocks} | {1e6 * each:.3g} µs | {sent / 1e6:.2g} MB |")


if __name__ == "__main__":
    main()
