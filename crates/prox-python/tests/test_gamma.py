"""The Gamma family, against statsmodels and against its optimality conditions in plain NumPy."""

import pickle

import dask.array as da
import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import d2_tweedie_score, mean_gamma_deviance
from sklearn.model_selection import KFold

from proximal_rs import GroupLasso, GroupLassoCV, Model, fit_path

N = 300
RNG = np.random.default_rng(0)
X = RNG.standard_normal((N, 9)) + 0.5 * RNG.standard_normal((N, 1))
WEIGHTS, OFFSET = RNG.integers(1, 4, N).astype(float), RNG.normal(0, 0.5, N)
Y = RNG.gamma(4, np.exp(2 + X[:, :3] @ [0.5, -0.4, 0.3]) / 4)
GAMMA = sm.families.Gamma(sm.families.links.Log())


def violation(model, y, fit_intercept=True):
    """How far groups of three, on their own scale, are from the KKT conditions."""
    slopes = (1 - y / model.predict(X)) / N
    worst, level = abs(slopes.sum()) * fit_intercept, model.alpha * np.sqrt(3)
    for gradient, coef in zip((slopes @ X).reshape(-1, 3), model.coef.reshape(-1, 3), strict=True):
        size = np.linalg.norm(coef)
        left = np.linalg.norm(gradient + level * coef / (size or 1))
        worst = max(worst, left if size else left - level)
    return worst


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_an_unpenalised_fit_is_that_of_statsmodels(fit_intercept, is_weighted):
    weights, offset = (WEIGHTS, OFFSET) if is_weighted else (np.ones(N), None)
    design = sm.add_constant(X, prepend=False) if fit_intercept else X
    # Without an intercept, statsmodels diverges unless y is near 1.
    y = Y if fit_intercept else Y / np.exp(2)
    glm = sm.GLM(y, design, GAMMA, offset=offset, freq_weights=weights)
    expected = glm.fit(tol=1e-12, tol_criterion="params", maxiter=500)
    rows = {"sample_weight": weights, "offset": offset, "fit_intercept": fit_intercept}
    path = fit_path(X, y, family="gamma", alphas=[0.0], tol=1e-10, **rows)
    found = np.r_[path[0].coef, path[0].intercept][: design.shape[1]]
    assert_allclose(found, expected.params, atol=1e-7)
    assert_allclose(2 * weights.sum() * path.objectives[0], expected.deviance, rtol=1e-10)
    assert_allclose(path.criteria().dispersion, expected.deviance / expected.df_resid, rtol=1e-6)
    if fit_intercept:
        explained = 1 - expected.deviance / expected.null_deviance
        assert_allclose(path.deviance_explained, explained, rtol=1e-6)


def test_a_path_is_optimal_and_its_gaps_are_bounds():
    settings = {"groups": 3, "family": "gamma", "standardize": False, "n_alphas": 20}
    tight, loose = (fit_path(X, Y, tol=tol, **settings) for tol in (1e-12, 1e-2))
    assert max(violation(model, Y) for model in tight) < 1e-6
    assert tight.active_groups[:2] == [[], [0]]
    assert np.all(loose.objectives - loose.gaps <= tight.objectives + 1e-14)


def test_the_null_intercept_has_its_closed_form():
    path = fit_path(X, Y, family="gamma", sample_weight=WEIGHTS, offset=OFFSET, n_alphas=2)
    assert_allclose(path.intercepts[0], np.log(np.average(Y / np.exp(OFFSET), weights=WEIGHTS)))


@pytest.mark.parametrize("unit", [1e-60, 1e-8, 1e12, 1e60])
def test_the_unit_of_y_only_moves_the_intercept(unit):
    plain, scaled = (GroupLassoCV(3, "gamma").fit(X, y) for y in (Y, unit * Y))
    assert_allclose(scaled.alpha_, plain.alpha_)
    assert_allclose(scaled.coef_, plain.coef_, atol=1e-6)
    assert_allclose(scaled.intercept_ - np.log(unit), plain.intercept_, atol=1e-6)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(("unit", "outlier"), [(1e-8, 1), (1e12, 1), (1, 1e9), (1, 1e-12)])
def test_raw_units_and_outliers_converge_under_the_defaults(unit, outlier, fit_intercept):
    y = unit * np.r_[outlier * Y[0], Y[1:]]
    model = GroupLassoCV(3, "gamma", fit_intercept=fit_intercept).fit(X + 3, y)
    assert model.path_.converged.all() and np.isfinite(model.fold_scores_).all()


@pytest.mark.parametrize("unit", [1e-8, 1e12])
def test_without_an_intercept_the_grid_lets_a_column_take_up_the_unit(unit):
    ones = np.c_[np.ones(N), X]
    for table in (ones, da.from_array(ones, chunks=(150, -1))):
        model = GroupLassoCV(family="gamma", fit_intercept=False, alphas=40, cv=3)
        assert model.fit(table, unit * Y).score(ones, unit * Y) > 0.69


@pytest.mark.parametrize("value", [0.0, -1.0])
def test_a_response_that_is_not_positive_is_refused_by_place(value):
    y = np.where(np.arange(N) == 207, value, Y)
    for table in (X, da.from_array(X, chunks=(100, -1))):
        with pytest.raises(ValueError, match=r"y\[207\] is .*, but must be above 0"):
            fit_path(table, y, family="gamma")


def test_cross_validation_scores_the_gamma_deviance():
    settings = {"groups": 3, "family": "gamma", "alphas": [0.1, 0.01], "tol": 1e-10}
    model = GroupLassoCV(cv=KFold(3), **settings).fit(X, Y)
    for scores, (train, test) in zip(model.fold_scores_, KFold(3).split(X), strict=True):
        path = fit_path(X[train], Y[train], **settings)
        expected = [mean_gamma_deviance(Y[test], fit.predict(X[test])) for fit in path]
        assert_allclose(scores, expected, rtol=1e-6)
    assert_allclose(model.score(X, Y), d2_tweedie_score(Y, model.predict(X), power=2))


def test_it_is_saved_and_pickled(tmp_path):
    fitted = GroupLasso(3, alpha=0.02, family="gamma").fit(X, Y)
    fitted.model_.save(tmp_path / "model.json")
    for copy in (Model.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(fitted))):
        assert_array_equal(copy.predict(X), fitted.predict(X))
        assert copy.score(X, Y) == fitted.score(X, Y)


@pytest.mark.parametrize("unit", [1e-8, 1.0, 1e12])
def test_dask_gives_the_fit_in_memory(unit):
    lazy, y = da.from_array(X, chunks=(110, -1)), unit * Y
    found, expected = (
        GroupLassoCV(3, "gamma", alphas=6, cv=KFold(3), tol=1e-8).fit(
            table, y, sample_weight=WEIGHTS, offset=OFFSET
        )
        for table in (lazy, X)
    )
    assert_allclose(found.fold_scores_, expected.fold_scores_, rtol=1e-4)
    assert_allclose(found.coef_, expected.coef_, atol=1e-4)
    assert_allclose(found.score(lazy, y, offset=OFFSET), expected.score(X, y, offset=OFFSET), 1e-4)
