"""The defaults, on columns and responses in their own units."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LassoCV
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer, StandardScaler

from data import LABELS, draw, survival
from proximal_rs import GroupElasticNet, GroupLasso, GroupLassoCV, GroupMCP, fit_path


def test_a_raw_table_gets_the_lasso_of_its_scaled_columns():
    X, y = load_diabetes(return_X_y=True, scaled=False)
    X, folds = X * np.geomspace(1e-6, 1e6, 10), KFold(5)
    ours = GroupLassoCV(cv=folds).fit(X, y)
    theirs = make_pipeline(StandardScaler(), LassoCV(cv=folds)).fit(X, y)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=0.02 * y.std())


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "huber", "cox"])
def test_units_change_no_prediction(family):
    X, y = survival() if family == "cox" else draw(family.replace("huber", "gaussian"))
    other, model = X * np.geomspace(1e-8, 1e8, 9) + 1e-3, GroupLassoCV(LABELS, family, tol=1e-9)
    assert_allclose(model.fit(other, y).predict(other), model.fit(X, y).predict(X), atol=1e-3)


def test_a_constant_with_rounding_errors_is_not_scaled_up():
    X, y = draw()
    X[:, 8] = np.where(y > 0, 0.1 + 0.2, 0.3)
    assert GroupLasso(alpha=0.01).fit(X, y).coef_[8] == 0


@pytest.mark.parametrize("standardize", ["auto", "orthonormal"])
@pytest.mark.parametrize("include_bias", [True, False])
def test_splines_of_skewed_variables_are_safe_and_are_scored_as_they_are(standardize, include_bias):
    rng = np.random.default_rng(0)
    raw = rng.lognormal(size=(250, 2))
    raw[:2] = [[70, 1], [1, 120]]
    X = SplineTransformer(n_knots=6, include_bias=include_bias).fit_transform(raw)
    y, folds = np.sqrt(raw[:, 0].clip(max=9)) + rng.normal(0, 0.2, 250), KFold(5)
    settings = {"groups": X.shape[1] // 2, "standardize": standardize, "tol": 1e-10}
    model = GroupLassoCV(cv=folds, **settings).fit(X, y)
    plain = cross_val_predict(GroupLasso(alpha=model.alpha_, **settings), X, y, cv=folds)
    assert_allclose(model.out_of_fold_, plain, atol=1e-4)
    assert np.abs(plain - y).max() < 5 and model.score(X, y) > 0.8


@pytest.mark.parametrize("unit", [1e-7, 1e7])
def test_the_unit_of_y_does_not_matter(unit):
    X, y = draw()
    huber = GroupLassoCV(family="huber", tol=1e-9)
    assert_allclose(huber.fit(X, unit * y).coef_ / unit, huber.fit(X, y).coef_, atol=1e-4)
    net = GroupLassoCV(penalty=GroupElasticNet(0.2))
    assert net.fit(X, unit * y).score(X, unit * y) > GroupLassoCV().fit(X, y).score(X, y) - 0.03


@pytest.mark.parametrize("outlier", [1e3, -999_999_999])
@pytest.mark.parametrize("settings", [{}, {"huber_delta": 1.0}, {"scoring": "absolute_error"}])
def test_outliers_leave_a_robust_choice_alone(outlier, settings):
    X, y = draw(n=300)
    clean = GroupLassoCV(family="huber", rule="1se", **settings).fit(X, y)
    y[[3, 40]] = outlier
    model = GroupLassoCV(family="huber", rule="1se", **settings).fit(X, y)
    assert_allclose(model.coef_, clean.coef_, atol=0.15)
    path = fit_path(X, y, family="huber")
    assert {0, 1} <= set(path[path.criteria().bic.idxmin()].active_groups)


@pytest.mark.parametrize(
    "respond", [lambda y: np.maximum(y - 1.5, 0), np.round, np.zeros_like, lambda y: y - y % 100]
)
def test_huber_takes_a_response_that_is_mostly_ties(respond):
    X, y = draw(n=200)
    assert GroupLassoCV(family="huber").fit(X, respond(y)).path_.converged.all()


def test_huber_recovers_an_exact_fit_among_outliers():
    X, _ = draw(n=200)
    y = X[:, 0] - 2 * X[:, 3] + 50 * (np.arange(200) % 10 == 0)
    model = GroupLassoCV(family="huber").fit(X, y)
    assert_allclose(model.coef_, [1, 0, 0, -2, 0, 0, 0, 0, 0], atol=0.01)


def test_an_outlier_that_drowns_the_scores_is_refused():
    X, y = draw()
    with pytest.raises(ValueError, match="robust standard deviations from the median"):
        GroupLassoCV(family="huber").fit(X, np.r_[9.97e36, y[1:]])


def test_among_many_columns_the_grid_ends_before_the_fit_follows_an_outlier():
    rng = np.random.default_rng(4)
    X = rng.standard_normal((60, 200))
    y = np.r_[999_999_999, 2 * X[1:, 0] + rng.standard_normal(59)]
    model = GroupLassoCV(family="huber").fit(X, y)
    assert np.abs(model.path_.coefs).max() < 3 and model.coef_[0] > 1.3


def test_the_origin_of_y_does_not_matter_to_huber():
    X, y = draw()
    huber = GroupLassoCV(family="huber")
    assert_allclose(huber.fit(X, y + 1e10).coef_, huber.fit(X, y).coef_, atol=1e-3)


@pytest.mark.parametrize("family", ["gaussian", "huber"])
def test_a_flat_penalty_does_not_let_all_the_levels_of_a_factor_drift(family):
    rng = np.random.default_rng(0)
    levels = [np.eye(2)[rng.integers(2, size=200)] for _ in range(3)]
    X = np.column_stack([*levels, rng.normal(size=(200, 1)) + 0.1 * rng.normal(size=(200, 12))])
    y = X[:, [0, 2, 4, 6]].sum(axis=1) + rng.normal(size=200)
    path = fit_path(X, y, [0, 0, 1, 1, 2, 2, *range(3, 15)], family, penalty=GroupMCP())
    assert np.abs(path.coefs[:, :6:2] + path.coefs[:, 1:6:2]).max() < 1e-2
