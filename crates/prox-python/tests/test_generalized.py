"""The generalized lasso as a model."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.model_selection import KFold

import proximal_rs as px
from data import draw

D = np.diff(np.eye(9), axis=0)


def test_the_identity_gives_the_lasso_in_the_callers_units():
    X, y = draw(n=80, p=9)
    X = X * np.arange(1, 10)
    expected = px.fit_path(X, y, standardize=False, tol=1e-12)
    path = px.fit_path(X, y, penalty=px.GeneralizedLasso(np.eye(9)))
    assert_allclose(path.alphas, expected.alphas, rtol=1e-9)
    assert path.active_groups == expected.active_groups
    assert_allclose(path[50].coef, expected[50].coef, atol=1e-7)


def test_the_form_of_d_does_not_matter_and_fused_coefficients_are_equal():
    X, y = draw(n=80, p=9)
    forms = D, D.astype(int).tolist(), sp.csr_matrix(D), sp.lil_array(D), pd.DataFrame(D), -D[::-1]
    first, *others = (
        px.GroupLasso(alpha=0.3, penalty=px.GeneralizedLasso(it)).fit(X, y) for it in forms
    )
    assert 1 < len(set(first.coef_)) < 9
    for other in *others, pickle.loads(pickle.dumps(first)), clone(first).fit(X, y):
        assert_allclose(other.predict(X), first.predict(X), atol=1e-9)


def test_each_response_is_fused_on_its_own():
    X, y = draw(n=80, p=9)
    model = px.GroupLasso(alpha=0.2, penalty=px.GeneralizedLasso(D), tol=1e-9)
    both = clone(model).fit(X, np.c_[y, y[::-1]])
    for coef, own in zip(both.coef_, (y, y[::-1]), strict=True):
        assert_allclose(coef, model.fit(X, own).coef_, atol=1e-7)


def test_cross_validation_denoises_a_signal_and_scores_what_each_fold_would_fit():
    rng, truth = np.random.default_rng(0), np.repeat([0.0, 3, 1, 4], 50) + 1e6
    X, y = sp.identity(200, format="csr"), truth + rng.normal(size=200) / 2
    penalty = px.GeneralizedLasso(np.diff(np.eye(200), axis=0))
    model = px.GroupLassoCV(penalty=penalty).fit(X, y)
    assert np.std(model.predict(X) - truth) < 0.2

    (X, y), folds = draw(n=80, p=9), KFold(3)
    options = {"penalty": px.GeneralizedLasso(D), "tol": 1e-9}
    model = px.GroupLassoCV(alphas=[0.5, 0.1], cv=folds, **options).fit(X, y)
    for (train, test), scores in zip(folds.split(X), model.fold_scores_, strict=True):
        own = px.GroupLasso(alpha=0.1, **options).fit(X[train], y[train])
        assert scores[1] == pytest.approx(np.mean((y[test] - own.predict(X[test])) ** 2), 1e-6)


@pytest.mark.parametrize("alpha", [0.0, 1e-12, 1e12])
def test_extreme_strengths_give_least_squares_on_all_columns_or_on_their_sum(alpha):
    X, y = draw(n=80, p=9)
    columns = np.c_[np.ones(80), X.sum(axis=1) if alpha > 1 else X]
    model = px.GroupLasso(alpha=alpha, penalty=px.GeneralizedLasso(D)).fit(X, y)
    assert_allclose(
        model.predict(X), columns @ np.linalg.lstsq(columns, y, rcond=None)[0], atol=1e-8
    )


def test_a_perfect_fit_and_a_matrix_of_zeros_are_solved():
    X, y = draw(n=80, p=9)
    for matrix, target in (D, X.sum(axis=1)), (D, 0 * y + 3), (0 * D, X[:, 0]):
        model = px.GroupLassoCV(penalty=px.GeneralizedLasso(matrix)).fit(X, target)
        assert_allclose(model.predict(X), target, atol=1e-9)


@pytest.mark.parametrize("matrix", [np.eye(4), np.diff(np.eye(4), axis=0)])
def test_a_shift_that_all_classes_share_does_not_derail_a_fit(matrix):
    X, y = load_iris(return_X_y=True)
    for alpha in np.geomspace(1e-4, 1, 40):
        model = px.GroupLassoClassifier(alpha=alpha, penalty=px.GeneralizedLasso(matrix)).fit(X, y)
        assert model.dual_gap_ <= 1e-4 and np.abs(model.coef_).max() < 100


def test_what_it_cannot_do_is_named():
    X, y = draw(n=80, p=9)
    for matrix, options, cause in [
        (D[:, 1:], {}, "D has 8 columns"),
        (D * np.nan, {}, "D contains NaN"),
        (D, {"terms": "additive"}, "a curve has several coefficients"),
        (D, {"positive": True}, "its solver takes no constraints"),
    ]:
        with pytest.raises(ValueError, match=cause):
            px.GroupLasso(alpha=0.1, penalty=px.GeneralizedLasso(matrix), **options).fit(X, y)
