"""Structured matrices give the fits of the same numbers in floats."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.model_selection import cross_val_score

from proximal_rs import (
    BedFile,
    CategoricalMatrix,
    Genotypes,
    GroupLasso,
    GroupLassoCV,
    LatentGroupLasso,
    SideBySide,
    fit_path,
)

KINDS = ["int8", "int8 by rows", "missing", "missing by rows", "bed", "factor", "parts"]


def write_bed(path, calls):
    n, p = calls.shape
    bits = np.zeros((p, -(-n // 4) * 4), np.uint8)
    bits[:, :n] = np.array([1, 3, 2, 0])[calls.T + 1]
    packed = (bits.reshape(p, -1, 4) << [0, 2, 4, 6]).sum(2).astype(np.uint8)
    path.write_bytes(b"\x6c\x1b\x01" + packed.tobytes())
    path.with_suffix(".fam").write_text("f i 0 0 1 -9\n" * n)
    path.with_suffix(".bim").write_text("1\trs\t0\t1\tA\tC\n" * p)
    return path


def build(kind, folder, n=203, p=24):
    """A matrix, its floats, and groups."""
    rng = np.random.default_rng(0)
    calls = rng.choice(np.arange(-1, 3, dtype=np.int8), (n, p), p=[0.05, 0.5, 0.3, 0.15])
    calls = calls if "by rows" in kind else np.asfortranarray(calls)
    if "int8" in kind:
        return calls, calls.astype(float), 3
    if kind not in ("factor", "parts"):
        means = np.where(calls < 0, 0, calls).sum(0) / (calls >= 0).sum(0)
        X = BedFile(write_bed(folder / "x.bed", calls)) if kind == "bed" else Genotypes(calls, -1)
        return X, np.where(calls < 0, means, calls), 3
    # The last level never occurs, and another factor has a level in most rows.
    codes, skewed = rng.integers(-1, p - 1, n), rng.choice(3, n, p=[0.9, 0.07, 0.03])
    factor, hot = CategoricalMatrix(codes, p), 1.0 * (codes[:, None] == np.arange(p))
    if kind == "factor":
        return factor, hot, None
    dense = 100 + rng.standard_normal((n, 3))
    sparse = rng.standard_normal((n, 4)) * (rng.random((n, 4)) < 0.2)
    parts = [dense, CategoricalMatrix(skewed, 3), sp.csr_array(sparse), factor, calls[:, :2]]
    X = SideBySide(parts)
    return X, np.c_[dense, np.eye(3)[skewed], sparse, hot, calls[:, :2]], X.groups


def response(floats, family):
    rng, n = np.random.default_rng(1), len(floats)
    link = (floats - floats.mean(0))[:, :12] @ rng.standard_normal(12) / 2
    return {
        "binomial": rng.binomial(1, expit(link)),
        "poisson": rng.poisson(np.exp(link / 2)),
        "gamma": rng.gamma(2, np.exp(link / 2)),
        "multinomial": np.digitize(link + rng.standard_normal(n), [-0.5, 0.5]),
        "cox": np.c_[rng.exponential(np.exp(-link)), rng.random(n) < 0.7],
    }.get(family, link + rng.standard_normal(n))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "family", ["gaussian", "binomial", "poisson", "gamma", "huber", "multinomial", "cox"]
)
def test_paths_match_those_on_floats(kind, family, tmp_path):
    X, floats, groups = build(kind, tmp_path)
    y, weights = response(floats, family), np.arange(len(floats)) % 4
    for standardize in ["auto", "orthonormal", False]:
        options = {"n_alphas": 5, "alpha_min_ratio": 0.1, "tol": 1e-10, "standardize": standardize}
        found, expected = (
            fit_path(it, y, groups, family, sample_weight=weights, **options) for it in (X, floats)
        )
        assert_allclose(found.alphas, expected.alphas, rtol=1e-6)
        assert_allclose(found.predict(X), expected.predict(floats), rtol=1e-3, atol=1e-3)
        assert_allclose(found.predict(X), found.predict(floats), rtol=1e-10, atol=1e-10)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize("shape", [(301, 400), (3001, 30)])
def test_cross_validation_matches_on_any_number_of_threads(kind, family, shape, tmp_path):
    X, floats, groups = build(kind, tmp_path, *shape)
    y, options = response(floats, family), {"alpha_min_ratio": 0.2, "n_alphas": 6, "tol": 1e-8}
    one, three, expected = (
        GroupLassoCV(groups, family=family, cv=3, n_threads=n_threads, **options).fit(it, y)
        for it, n_threads in [(X, 1), (X, 3), (floats, 1)]
    )
    assert_array_equal(one.coef_, three.coef_)
    assert one.alpha_ == pytest.approx(expected.alpha_)
    assert_allclose(one.predict(X), expected.predict(floats), atol=1e-3)


@pytest.mark.parametrize("kind", ["int8 by rows", "missing", "bed"])
def test_passes_that_threads_share_keep_their_bits(kind, tmp_path):
    X, floats, _ = build(kind, tmp_path, 501, 4300)
    y = response(floats, "gaussian")
    one, three = (GroupLasso(10, alpha=0.08, n_threads=count).fit(X, y) for count in (1, 3))
    assert one.coef_.any()
    assert_array_equal(one.coef_, three.coef_)


@pytest.mark.parametrize("kind", KINDS[2:])
def test_they_act_as_matrices(kind, tmp_path):
    X, floats, groups = build(kind, tmp_path)
    y = response(floats, "gaussian")
    assert X.shape == floats.shape
    assert_allclose(np.asarray(pickle.loads(pickle.dumps(X))), floats)
    for rows in [slice(5, 50, 2), [7, 3, 3], y > 0]:
        assert_allclose(np.asarray(X[rows]), floats[rows])
    with pytest.raises(IndexError, match="only picks rows"):
        X[:, :2]
    model = GroupLasso(groups, alpha=0.01, tol=1e-10)
    assert_allclose(cross_val_score(model, X, y), cross_val_score(model, floats, y), atol=1e-4)
    model.fit(X, y)
    assert_allclose(model.contributions(X), model.contributions(floats), atol=1e-10)
    assert_allclose(model.refit(X, y).predict(X), model.refit(floats, y).predict(floats), atol=1e-4)
    overlapping = [list(range(15)), list(range(10, X.shape[1]))]
    model.set_params(groups=overlapping, penalty=LatentGroupLasso())
    assert_allclose(model.fit(X, y).predict(X), model.fit(floats, y).predict(floats), atol=1e-4)


@pytest.mark.parametrize("order", "CF")
def test_a_mapped_matrix_of_int8_keeps_its_values_and_is_not_copied(order, tmp_path):
    calls = np.random.default_rng(0).integers(-128, 128, (1000, 2000), np.int8)
    np.save(tmp_path / "x.npy", np.asarray(calls, order=order))
    X, y = np.load(tmp_path / "x.npy", mmap_mode="r"), calls[:, 0] / 100
    tracemalloc.start()
    model = GroupLasso(alpha=0.1).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2
    assert_allclose(model.predict(X[::-2]), model.predict(calls[::-2].astype(float)), atol=1e-12)


def test_new_samples_can_take_the_training_means():
    training = Genotypes(np.array([[0, 9], [9, 9], [1, 9]], np.int8), missing=9)
    assert_array_equal(training.means, [0.5, 0])
    new = Genotypes(np.array([[9, 2]], np.int8), 9, training.means)
    assert_array_equal(np.asarray(new), [[0.5, 2]])


def test_bad_files_are_refused_by_name(tmp_path):
    path = write_bed(tmp_path / "x.bed", np.zeros((5, 3), np.int8))
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(ValueError, match=r"x\.bed has 8 bytes, .* need 9: it is truncated"):
        BedFile(path)
    path.with_suffix(".bim").unlink()
    with pytest.raises(FileNotFoundError, match=r"x\.bim could not be read"):
        BedFile(path)


BYTES, FACTOR = np.zeros((2, 2), np.int8), CategoricalMatrix([0, 1], 2)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: Genotypes(np.zeros((2, 2)), -1), TypeError, "array of int8"),
        (lambda: Genotypes(BYTES, 255), ValueError, "missing == 255"),
        (lambda: Genotypes(BYTES, -1, [0.0]), ValueError, "means has 1 entries"),
        (lambda: Genotypes(BYTES, -1, [0.0, np.nan]), ValueError, r"means\[1\] is NaN"),
        (lambda: np.ma.masked_equal(BYTES, 0), ValueError, r"X\[0, 0\] is masked"),
        (lambda: CategoricalMatrix([0, 2], 2), ValueError, r"codes\[1\] is 2"),
        (lambda: CategoricalMatrix([0, 2**32], 2), ValueError, r"codes\[1\] is 4294967296"),
        (lambda: CategoricalMatrix([0.0, 1.0], 2), TypeError, "vector of integers"),
        (lambda: CategoricalMatrix(pd.Categorical([1, 2]), 3), TypeError, "pass their codes"),
        (lambda: SideBySide([]), ValueError, "parts is empty"),
        (lambda: SideBySide(BYTES), TypeError, "list of matrices"),
        (lambda: SideBySide([FACTOR, np.ones((3, 1))]), ValueError, r"parts\[1\] has 3 rows"),
        (lambda: SideBySide([FACTOR, [[1.0], [np.nan]]]), ValueError, r"X\[1, 2\] is NaN"),
    ],
)
def test_bad_input_is_refused(make, error, message):
    with pytest.raises(error, match=message):
        GroupLasso().fit(make(), [0.0, 1.0])
