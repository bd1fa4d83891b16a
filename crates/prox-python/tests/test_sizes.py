"""Sizes that cannot be served get an error, and a mapped matrix is fitted where it is."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from proximal_rs import GroupLasso, GroupLassoCV, LatentGroupLasso, fit_path

X = np.random.default_rng(0).standard_normal((20, 4))
y = X[:, 0] + X[:, 1] ** 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fit_path(X, y, [[0], [2**60]]), "no column of X"),
        (lambda: fit_path(X, y, [[0], [2**70]], penalty=LatentGroupLasso()), "no column of X"),
        (lambda: fit_path(X, y, n_alphas=10**9), "from 1 to 10000"),
        (lambda: fit_path(X, y, alphas=10**9), "from 1 to 10000"),
        (lambda: fit_path(X, y, n_alphas=10**30), "n_alphas"),
        (lambda: fit_path(X, y, n_threads=10**9), "n_threads"),
        (lambda: fit_path(sp.csr_array((20, 2**40)), y), "limit"),
        (lambda: fit_path(sp.coo_array((2**40, 4)), y), "limit"),
        (lambda: fit_path(sp.csc_array((2**31, 4)), y), "2147483648 rows|no memory"),
        (
            lambda: fit_path(sp.csr_array((20, 2**20)), np.ones((20, 1024)), 2**10),
            "limit|no memory",
        ),
        (lambda: fit_path(X, np.ones((20, 2000))), "responses"),
        (lambda: fit_path(X, y, n_alphas=10_000).predict(sp.csc_array((2**31, 4))), "no memory"),
        (
            lambda: GroupLasso().fit(X, np.ones((20, 1024))).predict(sp.csc_array((2**31, 4))),
            "no memory",
        ),
        (lambda: GroupLassoCV(cv=10**12).fit(X, y), "folds"),
        (lambda: GroupLasso().fit(X, y).selection_frequencies(X, y, n_samples=10**12), "n_samples"),
    ],
)
def test_an_absurd_size_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_mapped_matrix_is_not_copied(tmp_path, order, dtype):
    X = np.random.default_rng(0).standard_normal((400, 2500)).astype(dtype, order)
    np.save(tmp_path / "X.npy", X)
    mapped, model = np.load(tmp_path / "X.npy", mmap_mode="r"), GroupLassoCV(50, n_alphas=3, cv=2)
    expected = model.fit(X, X[:, 0]).predict(X)
    tracemalloc.start()
    found = model.fit(mapped, X[:, 0]).predict(mapped)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 10
    assert_array_equal(found, expected)
