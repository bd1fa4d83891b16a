"""Small inputs of the kinds that break other packages."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import hadamard
from sklearn.exceptions import ConvergenceWarning

from data import LABELS, draw
from proximal_rs import GroupLasso, GroupLassoClassifier, GroupLassoCV, fit_path

H = hadamard(8).astype(float)
X, Y = H[:, 1:7], H @ [10, 3, 4, 0.6, 0.8, 1.2, -1.6, 0.5]
CORRELATED = X + H[:, 2:] / 2 + H[:, [1]] / 2
GROUPS = list("AABBCC")
REFERENCE = np.array([2.1, 2.8, 0, 0, 0.3, -0.4])


@pytest.fixture(params=[np.asarray, sp.csc_array, sp.csr_matrix])
def fit(request):
    def fit(X=X, y=Y, groups=GROUPS, alpha=1.5, sample_weight=None, **settings):
        settings = {"group_weights": np.ones(len(set(groups))), "tol": 1e-13, **settings}
        settings.setdefault("standardize", False)
        return GroupLasso(groups, alpha, **settings).fit(request.param(X), y, sample_weight)

    return fit


def close(found, expected):
    assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("labels", [[7, 2, 40] * 2, ["b", "a", "c"] * 2, [(1, "x"), 2.5, "z"] * 2])
def test_interleaved_groups(fit, labels):
    order = [0, 2, 4, 1, 3, 5]
    model = fit(X[:, order], groups=labels)
    close(model.coef_, REFERENCE[order])
    assert set(model.active_groups_) == {labels[0], labels[2]}
    close(fit(CORRELATED[:, order], groups=labels).coef_, fit(CORRELATED).coef_[order])


def test_whose_weight_it_is(fit):
    labels = [3, 3, 1, 1, 2, 2]
    for weights in [1, 1, 2], {3: 2, 1: 1, 2: 1}, pd.Series([2, 1, 1], [3, 1, 2]):
        close(fit(groups=labels, group_weights=weights).coef_, [1.2, 1.6, 0, 0, 0.3, -0.4])
    for weights in [1, 1], {3: 2, 1: 1}, {3: 2, 1: 1, 2: 1, 4: 1}:
        with pytest.raises(ValueError, match="group_weights"):
            fit(groups=labels, group_weights=weights)


def test_zero_and_infinite_weights(fit):
    close(fit_path(X, Y, GROUPS, group_weights=[1, 0, 1]).coefs[:, 2:4], [[0.6, 0.8]] * 100)
    least_squares = np.linalg.lstsq(np.c_[CORRELATED, H[:, 0]], Y, rcond=None)[0][:6]
    close(fit(CORRELATED, group_weights=[0, 0, 0]).coef_, least_squares)
    close(fit(CORRELATED, alpha=0).coef_, least_squares)
    model = fit(group_weights=[1, 1, np.inf])
    assert model.active_groups_ == ["A"] and np.isfinite(model.model_.objective)
    for weight in np.nan, -1:
        with pytest.raises(ValueError, match=r"group_weights.*\[2\]"):
            fit(group_weights=[1, 1, weight])


def test_the_callers_grid():
    path = fit_path(CORRELATED, Y, GROUPS, n_alphas=6, tol=1e-13)
    for order in [5, 4, 3, 2, 1, 0], [2, 5, 0, 2, 1]:
        again = fit_path(CORRELATED, Y, GROUPS, alphas=path.alphas[order], tol=1e-13)
        assert_array_equal(again.alphas, path.alphas[order])
        close(again.coefs, path.coefs[order])


@pytest.mark.parametrize("base", [X, CORRELATED])
def test_ties_empty_blocks_and_constant_columns(fit, base):
    wider = np.c_[base, np.zeros((8, 2)), base[:, :2]]
    close(fit(wider, groups=GROUPS + list("DDEE")).predict(wider), fit(base).predict(base))
    model = fit(np.c_[base, H[:, 0], 5 * H[:, :1]], groups=[*GROUPS, "A", "D"], standardize=True)
    assert not model.coef_[6:].any()
    close(model.coef_[:6], fit(base, standardize=True).coef_)


def test_a_constant_response(fit):
    model, path = fit(y=np.full(8, 7)), fit_path(X, np.full(8, 7), GROUPS)
    assert not model.coef_.any() and model.intercept_ == 7
    assert np.isfinite(path.alphas).all() and not path.coefs.any() and path.converged.all()


@pytest.mark.parametrize("count", [1, 3])
def test_a_constant_count(count):
    path = fit_path(CORRELATED, np.full(8, count), GROUPS, "poisson")
    assert not path.coefs.any() and path.converged.all()
    close(path.intercepts, np.log(count))


def test_rank_deficient_groups(fit):
    close(fit(H[:, [1, 1]], 3 * H[:, 1], [0, 0], np.sqrt(2)).coef_, [1, 1])
    close(fit(H[:, [1, 1]] * [1, -1], 3 * H[:, 1], [0, 0], np.sqrt(2)).coef_, [1, -1])
    for block in np.eye(4)[np.arange(8) % 4], draw(n=8, p=20)[0]:
        assert fit(block, groups=[0] * block.shape[1], alpha=0.1).active_groups_ == [0]


@pytest.mark.parametrize("unit", [1e-6, 3, 1e6])
@pytest.mark.parametrize("base", [X, CORRELATED])
def test_units(fit, base, unit):
    close(fit(base, Y * unit, alpha=1.5 * unit).coef_ / unit, fit(base).coef_)
    close(fit(base * unit, alpha=1.5 * unit).coef_ * unit, fit(base).coef_)


def test_an_intercept_with_shifted_columns(fit):
    close(fit(X + 1).intercept_, 5.2)
    close(fit(X + 1e8).coef_, REFERENCE)


@pytest.mark.parametrize("width", [np.int32, np.int64])
def test_unsorted_and_repeated_sparse_entries(width):
    halves = sp.csc_array(
        ((np.r_[X[::-1], X] / 2).T.ravel(), [*range(7, -1, -1), *range(8)] * 6, np.arange(7) * 16)
    )
    halves.indices, halves.indptr = halves.indices.astype(width), halves.indptr.astype(width)
    before = halves.indices.copy()
    close(fit_path(halves, Y, GROUPS, alphas=[1.5], group_weights=[1] * 3).coefs[0], REFERENCE)
    assert_array_equal(halves.indices, before)


def test_a_huge_sparse_matrix_stays_sparse():
    places = np.arange(10) * 7000
    huge = sp.coo_array((np.ones(10), (places, places)), shape=(70_000, 70_000))
    path = fit_path(huge, huge @ np.ones(70_000), 7, n_alphas=3)
    assert_array_equal(path.sparse_coefs[[-1]].indices, places)


def test_row_weights():
    weights = np.array([3, 1, 0, 2, 1, 1, 4, 1])
    rows = np.repeat(np.arange(8), weights)
    repeated = fit_path(CORRELATED[rows], Y[rows], GROUPS, tol=1e-13)
    for scale in 1, 100:
        path = fit_path(CORRELATED, Y, GROUPS, sample_weight=scale * weights, tol=1e-13)
        assert_allclose(path.alphas, repeated.alphas)
        close(path.predict(CORRELATED[rows]), repeated.predict(CORRELATED[rows]))


@pytest.mark.parametrize("classes", [[0, 1], [-1.0, 1.0], ["no", "yes"], [False, True]])
def test_class_labels_and_the_logistic_scale(classes):
    x, y = H[:, [4]], np.array(classes)[[1, 1, 1, 0, 0, 0, 0, 1]]
    close(fit_path(x, y, family="binomial").alphas[0], 0.25)
    model = GroupLassoClassifier(alpha=0.05, tol=1e-13).fit(x, pd.Series(y))
    close([*model.coef_[0], *model.intercept_], [np.log(7 / 3), 0])
    assert model.predict(x).tolist() == [classes[1]] * 4 + [classes[0]] * 4
    with pytest.raises(ValueError, match=f"one class, {classes[1]!r}"):
        model.fit(x[:3], y[:3])


def test_separation():
    x, y = [[-2], [-1], [1], [2]], [0, 0, 1, 1]
    assert np.isfinite(fit_path(x, y, family="binomial", alphas=[1e-2, 1e-8]).coefs).all()
    with pytest.raises(ValueError, match=r"no minimiser exists.*dose"):
        GroupLassoClassifier(["dose"], group_weights=[0]).fit(x, y)


def test_a_rare_class():
    x, y = np.random.default_rng(0).standard_normal((1000, 2)), np.arange(1000) < 2
    alpha_max = fit_path(x, y, family="binomial", n_alphas=1).alphas[0]
    path = fit_path(x, y, family="binomial", alphas=[1.1 * alpha_max, alpha_max / 2])
    close(path.intercepts[0], np.log(2 / 998))
    assert path.converged.all() and path.coefs[1].any()


def test_cross_validation_equals_a_loop_written_by_hand():
    x, y = draw()
    rng, alphas, folds = np.random.default_rng(2), [0.3, 0.1, 0.01], np.arange(80) % 4
    weights, offset = rng.uniform(0.5, 2, 80), rng.standard_normal(80)
    weights[5], y[5], x[7] = 0, 1e12, 1000 * x[7]
    splits = [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(4)]
    settings = {"groups": LABELS, "alphas": alphas, "standardize": True, "tol": 1e-13}
    model = GroupLassoCV(cv=splits, **settings).fit(x, y, weights, offset)
    errors = np.zeros((80, 3))
    for train, test in splits:
        train = train[train != 5]
        rows = {"sample_weight": weights[train], "offset": offset[train]}
        path = fit_path(x[train], y[train], **rows, **settings)
        errors[test] = (y[test, None] - path.predict(x[test], offset[test])) ** 2
    assert model.left_out_.tolist() == [7]
    weights[7] = 0
    assert_allclose(model.cv_scores_, np.average(errors, axis=0, weights=weights), rtol=1e-6)


def test_thin_folds():
    x, y = draw(n=7, p=3)
    x[1:, 0] = 0
    assert np.isfinite(GroupLassoCV(cv=4, standardize=True).fit(x, y).cv_scores_).all()
    with pytest.raises(ValueError, match="folds is 8"):
        GroupLassoCV(cv=8).fit(x, y)


def test_a_fold_that_fails_is_named_and_the_curve_is_whole():
    with pytest.warns(ConvergenceWarning, match="in fold 0: not converged at alpha"):
        model = GroupLassoCV(LABELS, max_iter=2, tol=1e-10).fit(*draw())
    assert len(model.cv_scores_) >= 100 and np.isfinite(model.cv_scores_).all()


def test_warm_starts():
    x, y = draw()
    model = GroupLasso(LABELS, 0.05, standardize=True, tol=1e-12, warm_start=True).fit(x, y)
    cold = model.coef_
    assert model.fit(x, y).n_iter_ == 0
    model.coef_ = np.arange(9.0)
    close(model.fit(x, y).coef_, cold)
    with pytest.raises(ValueError, match="has 9 entries, but must have 4"):
        model.set_params(groups=None).fit(x[:, :4], y)


def unaligned(x):
    return np.frombuffer(b"\0" + x.tobytes(), offset=1).reshape(x.shape)


FORMS = [
    *(lambda x, kind=kind: x.astype(kind) for kind in [np.int8, bool, np.float32, ">f8", object]),
    np.asfortranarray,
    lambda x: np.repeat(x, 2, axis=1)[:, ::2],
    lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
    unaligned,
    pd.DataFrame,
    pl.DataFrame,
    np.ndarray.tolist,
    sp.lil_array,
    lambda x: sp.csr_array(x.astype(np.int8)),
]


@pytest.mark.parametrize("form", FORMS)
def test_array_types(form):
    x, y = draw()
    x = (x > 0).astype(float)
    given = form(x)
    before = given.tobytes() if isinstance(given, np.ndarray) else None
    settings = {"groups": LABELS, "n_alphas": 5, "tol": 1e-13}
    close(fit_path(given, y, **settings).coefs, fit_path(x, y, **settings).coefs)
    assert before is None or given.tobytes() == before


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_floats_are_borrowed(order, kind):
    x, y = draw(n=2000, p=200)
    x = np.array(x, kind, order=order)
    x.flags.writeable = False
    tracemalloc.start()
    GroupLasso(alpha=0.1).fit(x, y).predict(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 4


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_what_is_not_a_number_is_named(fit, bad):
    x, vector = X.copy(), np.where(np.arange(8) == 3, bad, 1)
    x[2, 5] = bad
    for arguments, place in [
        ({"X": x}, r"X\[2, 5\]"),
        ({"y": vector}, r"y\[3\]"),
        ({"y": vector, "family": "binomial"}, r"y\[3\]"),
        ({"sample_weight": vector}, r"sample_weight\[3\]"),
        ({"y": Y[:7]}, "y has 7 entries, but X has 8 rows"),
        ({"X": X[:0], "y": Y[:0]}, "0 sample"),
    ]:
        with pytest.raises(ValueError, match=place):
            fit(**arguments)


def test_an_unreachable_tolerance(fit):
    with pytest.warns(ConvergenceWarning, match="rounding"):
        model = fit(CORRELATED, tol=1e-30)
    close(model.coef_, fit(CORRELATED).coef_)
    assert not model.model_.converged
