"""SLOPE against CVXPY and plain NumPy."""

import pickle

import cvxpy as cp
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, KFold

from data import FAMILIES, LABELS, draw, responses, survey, survival
from proximal_rs import (
    GroupLasso,
    GroupLassoCV,
    Interaction,
    LeftOutWarning,
    Quantile,
    Slope,
    Spline,
    fit_path,
)
from test_cvxpy import mean_loss


def default_weights(count, fdr=0.1):
    return norm.ppf(1 - fdr * np.arange(1, count + 1) / (2 * count))


def sorted_norm(coef, weights):
    return cp.dotsort(cp.abs(coef), weights)


def n_clusters(coef):
    return len(np.unique(np.abs(coef[coef != 0])))


def assert_minimal(objective, found, reported):
    """`found` maps the variables to our values."""
    minimum = cp.Problem(cp.Minimize(objective)).solve(solver="CLARABEL")
    for variable, value in found:
        variable.value = value
    assert objective.value == pytest.approx(minimum, rel=1e-6)
    assert objective.value == pytest.approx(reported, rel=1e-10)


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("family", FAMILIES)
def test_wide_weighted_fits_with_offsets(family, storage):
    X, y = draw(family, n=30, p=45)
    rng = np.random.default_rng(1)
    X = np.where(np.abs(X) > 0.8, X, 0) * rng.uniform(0.3, 3, 45)
    weights, offset = rng.uniform(0, 2, 30), rng.normal(0, 0.3, 30)
    scales = np.sqrt(np.cov(X.T, aweights=weights, bias=True).diagonal())
    estimator = GroupLasso(alpha=0.02, family=family, penalty=Slope(fdr=0.3), tol=1e-10)
    fit = estimator.fit(storage(X), y, sample_weight=weights, offset=offset)

    coef, intercept = cp.Variable(45), cp.Variable()
    objective = mean_loss(family, y, offset + intercept + X @ coef, weights)
    objective += 0.02 * sorted_norm(cp.multiply(scales, coef), default_weights(45, 0.3))
    assert_minimal(
        objective, [(coef, fit.coef_), (intercept, fit.intercept_)], fit.model_.objective
    )


@pytest.mark.parametrize("family", ["sqrt", Quantile(0.3)], ids=["sqrt", "quantile"])
def test_nonsmooth_losses(family):
    X, y = draw()
    weights, coef, intercept = np.linspace(2, 0, 9), cp.Variable(9), cp.Variable()
    fit = GroupLasso(alpha=0.02, family=family, penalty=Slope(weights), standardize=False, tol=1e-8)
    fit.fit(X, y)
    r = y - intercept - X @ coef
    loss = cp.norm(r) / np.sqrt(80) if family == "sqrt" else cp.mean(cp.maximum(0.3 * r, -0.7 * r))
    objective = loss + 0.02 * sorted_norm(coef, weights)
    assert_minimal(
        objective, [(coef, fit.coef_), (intercept, fit.intercept_)], fit.model_.objective
    )


@pytest.mark.parametrize("family", ["gaussian", "multinomial"])
def test_all_responses_share_one_order(family):
    X, Y = responses()
    y = Y if family == "gaussian" else Y.argmax(axis=1)
    model = fit_path(X, y, None, family, [0.02], penalty=Slope(), standardize=False, tol=1e-10)[0]
    coef, intercept = cp.Variable((3, 9)), cp.Variable((1, 3))
    link = X @ coef.T + np.ones((80, 1)) @ intercept
    if family == "gaussian":
        loss = cp.sum_squares(Y - link) / 2
    else:
        loss = cp.sum(cp.log_sum_exp(link, axis=1)) - cp.sum(cp.multiply(np.eye(3)[y], link))
    objective = loss / 80 + 0.02 * sorted_norm(coef, default_weights(27))
    found = [(coef, model.coef), (intercept, model.intercept[None])]
    assert_minimal(objective, found, model.objective)


@pytest.mark.parametrize(
    ("family", "data"), [("cox", survival()), ("huber", draw()), ("gaussian", draw(n=2000))]
)
def test_equal_weights_give_the_lasso(family, data):
    lasso = fit_path(*data, family=family, n_alphas=20, tol=1e-9)
    slope = fit_path(*data, family=family, n_alphas=20, tol=1e-9, penalty=Slope(np.ones(9)))
    assert_allclose(slope.alphas, lasso.alphas)
    assert_allclose(slope.coefs, lasso.coefs, atol=1e-5)


@pytest.mark.parametrize(
    ("load", "family"),
    [
        (lambda **it: load_diabetes(scaled=False, **it), "gaussian"),
        (load_breast_cancer, "binomial"),
    ],
    ids=["diabetes", "cancer"],
)
def test_real_tables_in_raw_units_meet_the_optimality_conditions(load, family):
    X, y = load(return_X_y=True)
    path = fit_path(X, y, family=family, penalty=Slope(), standardize=False, tol=1e-9)
    assert not path.coefs[0].any() and path.coefs[1].any()
    for model in path:
        pulls, weights = (
            X.T @ (y - model.predict(X)) / len(y),
            model.alpha * default_weights(X.shape[1]),
        )
        dual_norm = np.max(np.cumsum(np.sort(np.abs(pulls))[::-1]) / np.cumsum(weights))
        assert dual_norm == pytest.approx(1, abs=1e-4)
        assert pulls @ model.coef == pytest.approx(
            np.sort(np.abs(model.coef))[::-1] @ weights, rel=1e-4
        )


def test_no_penalty_is_least_squares():
    X, y = draw()
    fit = GroupLasso(alpha=0, penalty=Slope(), tol=1e-10).fit(X, y)
    assert_allclose(fit.coef_, LinearRegression().fit(X, y).coef_, atol=1e-8)


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_dask_agrees_with_rows_at_hand(family):
    X, y = draw(family, n=300)
    settings = {
        "family": family,
        "penalty": Slope(),
        "n_alphas": 8,
        "alpha_min_ratio": 0.01,
        "tol": 1e-8,
    }
    local = fit_path(X, y, **settings)
    remote = fit_path(da.from_array(X, (100, -1)), da.from_array(y, 100), **settings)
    assert_allclose(remote.coefs, local.coefs, atol=1e-4)
    assert_allclose(remote.criteria().df, local.criteria().df, atol=1e-3)


def test_cross_validation_scores_what_a_search_would():
    (X, y), alphas, folds = draw(p=30), [0.3, 0.1, 0.03], KFold(4)
    cv = GroupLassoCV(penalty=Slope(fdr=0.2), alphas=alphas, cv=folds, tol=1e-10).fit(X, y)
    grid = {"alpha": alphas, "penalty__fdr": [0.2]}
    search = GridSearchCV(
        GroupLasso(penalty=Slope(), tol=1e-10), grid, cv=folds, scoring="neg_mean_squared_error"
    )
    assert_allclose(cv.cv_scores_, -search.fit(X, y).cv_results_["mean_test_score"], rtol=1e-5)
    assert_array_equal(pickle.loads(pickle.dumps(cv)).predict(X), cv.predict(X))


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_the_degrees_of_freedom_count_clusters(family):
    X, y = draw(family, n=60, p=200)
    path = fit_path(X, y, family=family, penalty=Slope(), n_alphas=10, alpha_min_ratio=0.1)
    clusters = np.array([n_clusters(np.round(coef * X.std(axis=0), 12)) for coef in path.coefs])
    assert clusters[-1] < np.count_nonzero(path.coefs[-1])
    assert_allclose(path.criteria().df, clusters + 1, atol=1e-3)


def test_groups_only_name_and_are_counted_and_refitted():
    X, y = draw()
    plain = fit_path(X, y, penalty=Slope(), tol=1e-8)
    short = fit_path(X, y, LABELS, penalty=Slope(), tol=1e-8, max_active_groups=3)
    assert_allclose(short.coefs, plain.coefs[: len(short)], atol=1e-6)
    assert len(short[-2].active_groups) < 3 <= len(short[-1].active_groups)

    fit = GroupLasso(LABELS, short.alphas[-2], penalty=Slope(), tol=1e-10).fit(X, y)
    kept = np.isin(LABELS, fit.active_groups_)
    refit = fit.refit(X, y)
    assert_allclose(refit.coef_[kept], LinearRegression().fit(X[:, kept], y).coef_, atol=1e-7)
    assert not refit.coef_[~kept].any()
    loss = np.mean((y - fit.predict(X)) ** 2)
    assert fit.model_.deviance_explained == pytest.approx(1 - loss / y.var())


def test_stability_selection_finds_the_signal():
    X, y = draw(n=400, p=30)
    stable = GroupLasso(penalty=Slope()).stability_selection(X, y + 2 * X[:, 0] - 2 * X[:, 1])
    assert list(stable.selected) == [0, 1]


def test_a_frame_is_fitted_as_its_indicators_and_an_identifier_is_left_out():
    frame, y = survey()
    dummies = pd.get_dummies(frame).astype(float)
    settings = {"alpha": 0.01, "penalty": Slope(), "standardize": False, "tol": 1e-10}
    frame = frame.assign(name=[f"row {i}" for i in range(len(y))])
    expected = GroupLasso(**settings).fit(dummies, y).predict(dummies)
    with pytest.warns(LeftOutWarning, match="'name'"):
        assert_allclose(GroupLasso(**settings).fit(frame, y).predict(frame), expected, atol=1e-5)
    cv = GroupLassoCV(penalty=Slope(), terms=[Spline("age")]).fit(frame.drop(columns="name"), y)
    assert {"age", "city"} <= set(cv.active_groups_)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"standardize": "orthonormal"}, "orthonormal"),
        ({"penalty": Slope(np.ones(8))}, "weights has 8"),
        ({"penalty": Slope(np.arange(1.0, 10))}, "descending"),
        ({"penalty": Slope(np.full(9, np.nan))}, "weights"),
        ({"penalty": Slope(fdr=1)}, "fdr"),
    ],
)
def test_refusals(settings, cause):
    with pytest.raises(ValueError, match=cause):
        GroupLasso(**{"penalty": Slope(), **settings}).fit(*draw())


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"terms": [Interaction("age", "city")]}, "interactions"),
        ({"penalty": Slope(np.ones(7))}, "weights has 7"),
    ],
)
def test_refusals_for_frames(settings, cause):
    with pytest.raises(ValueError, match=cause):
        GroupLasso(**{"penalty": Slope(), **settings}).fit(*survey())


def test_clusters_beyond_the_rank_are_merged_in_few_iterations():
    rng = np.random.default_rng(0)
    X = np.cumsum(rng.standard_normal((100, 300)), axis=1)
    y = np.c_[np.exp(X[:, 3] + rng.standard_normal(100)), rng.random(100) < 0.8]
    settings = {"penalty": Slope(np.linspace(1, 0.01, 300)), "standardize": False, "tol": 1e-8}
    path = fit_path(X, y, family="cox", n_alphas=2, alpha_min_ratio=1e-4, max_iter=5000, **settings)
    assert path.converged.all()
