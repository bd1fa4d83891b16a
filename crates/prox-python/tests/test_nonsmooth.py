"""The square-root and quantile losses, against linear programmes and closed forms."""

import pickle

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog
from scipy.stats import norm
from sklearn.linear_model import QuantileRegressor
from sklearn.metrics import d2_pinball_score, mean_pinball_loss, root_mean_squared_error
from sklearn.model_selection import KFold

from data import draw
from proximal_rs import GroupLasso, GroupLassoCV, GroupMCP, Model, Quantile, fit_path

X, Y = draw(n=150)
WEIGHTS, OFFSET = np.arange(150) % 4.0, np.sin(np.arange(150))
each_family = pytest.mark.parametrize("family", ["sqrt", Quantile(0.8)])


@pytest.mark.parametrize("q", [0.02, 0.5, 0.9])
@pytest.mark.parametrize("y", [Y, np.round(Y).clip(0)], ids=["distinct", "tied"])
@pytest.mark.parametrize("tol", [1e-3, 1e-9])
def test_the_gap_of_a_quantile_brackets_the_linear_programme(q, y, tol):
    rows = {"sample_weight": WEIGHTS, "offset": OFFSET.round(), "standardize": False}
    for model in fit_path(X, y, None, Quantile(q), [0.1, 0.01, 0.0], tol=tol, **rows):
        left = y - OFFSET.round()
        peer = QuantileRegressor(quantile=q, alpha=model.alpha).fit(X, left, WEIGHTS)
        own, least = (
            mean_pinball_loss(left, X @ coef + level, alpha=q, sample_weight=WEIGHTS)
            + model.alpha * np.abs(coef).sum()
            for coef, level in [(model.coef, model.intercept), (peer.coef_, peer.intercept_)]
        )
        assert_allclose(model.objective, own, rtol=1e-12)
        assert own - least - 1e-13 <= model.gap <= tol * own


def test_a_square_root_fit_is_least_squares_at_a_scaled_alpha():
    rows = {"groups": 3, "sample_weight": WEIGHTS, "offset": OFFSET, "tol": 1e-12}
    for model in fit_path(X, Y, family="sqrt", n_alphas=6, **rows):
        sigma = root_mean_squared_error(Y, model.predict(X, OFFSET), sample_weight=WEIGHTS)
        same = fit_path(X, Y, alphas=[model.alpha * sigma], **rows)[0]
        assert_allclose(model.coef, same.coef, atol=1e-6)
        assert_allclose(model.objective, same.objective / sigma + sigma / 2)


def test_a_square_root_fit_without_a_residual_is_basis_pursuit():
    x, y = draw(n=20, p=60)
    least = 1e-3 * linprog(np.ones(120), A_eq=np.c_[x, -x], b_eq=y).fun
    settings = {"fit_intercept": False, "standardize": False, "tol": 1e-8}
    model = GroupLasso(None, 1e-3, "sqrt", **settings).fit(x, y).model_
    assert_allclose(model.predict(x), y, atol=1e-8)
    assert -1e-15 <= model.objective - least <= model.gap + 1e-15 <= 1e-8 * least


@pytest.mark.parametrize("unit", [1e-9, 1.0, 1e9])
def test_the_pivotal_alpha_finds_the_signal_at_any_noise(unit):
    rng = np.random.default_rng(0)
    x, noise = rng.standard_normal((400, 300)), rng.standard_normal(400)
    y = unit * (x[:, :3].sum(axis=1) + noise)
    lasso, grouped = (GroupLasso(groups, family="sqrt").fit(x, y) for groups in (None, 3))
    assert lasso.active_groups_ == [0, 1, 2] and grouped.active_groups_ == [0]
    # The paper's closed form is nearly exact for independent columns.
    assert_allclose(lasso.model_.alpha, 1.1 * norm.isf(0.025 / 300) / 20, rtol=0.05)
    assert grouped.model_.alpha < lasso.model_.alpha


@each_family
@pytest.mark.parametrize("groups", [3, [[0, 1], [2, 3, 4]]])
def test_a_path_starts_where_the_first_group_enters(family, groups):
    top = fit_path(X, Y, groups, family, n_alphas=1, ungrouped="unpenalized")[0]
    below = fit_path(X, Y, groups, family, [0.98 * top.alpha], tol=1e-9, ungrouped="unpenalized")[0]
    assert not top.active_groups and below.objective < top.objective - top.gap


@each_family
def test_cross_validation_scores_twice_the_loss(family):
    def loss(y, found):
        is_root = family == "sqrt"
        return (
            root_mean_squared_error(y, found) if is_root else mean_pinball_loss(y, found, alpha=0.8)
        )

    settings = {"groups": 3, "family": family, "alphas": [0.1, 0.01], "tol": 1e-11}
    model = GroupLassoCV(cv=KFold(3), **settings).fit(X, Y)
    for scores, (train, test) in zip(model.fold_scores_, KFold(3).split(X), strict=True):
        path = fit_path(X[train], Y[train], **settings)
        assert_allclose(scores, [2 * loss(Y[test], fit.predict(X[test])) for fit in path], 1e-4)


@each_family
def test_it_is_saved_and_pickled(family, tmp_path):
    fitted = GroupLasso(3, 0.02, family).fit(X, Y)
    fitted.model_.save(tmp_path / "model.json")
    for copy in (Model.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(fitted))):
        assert_array_equal(copy.predict(X), fitted.predict(X))
        assert_allclose(copy.score(X, Y), fitted.model_.deviance_explained)


def test_a_quantile_scores_as_in_scikit_learn_and_ignores_how_far_an_outlier_is():
    near, far = (GroupLasso(3, 0.02, Quantile(0.8)).fit(X, np.r_[it, Y[1:]]) for it in (50, 1e7))
    assert_allclose(near.score(X, Y), d2_pinball_score(Y, near.predict(X), alpha=0.8), 1e-3)
    assert_allclose(far.coef_, near.coef_, atol=0.02)


@each_family
@pytest.mark.parametrize("y", [0 * Y + 3.7, X[:, 0] + 1e6])
def test_a_perfect_fit_is_certified(family, y):
    for alpha in (0.0, 0.01):
        assert_allclose(GroupLasso(None, alpha, family).fit(X, y).predict(X), y, 0, 1e-4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fit_path(X, Y, family=Quantile(1)), "q is 1, but must be above 0 and below 1"),
        (lambda: fit_path(X, Y, family="sqrt", penalty=GroupMCP()), "needs convexity"),
        (lambda: fit_path(X, Y, family="quantile", n_alphas=2).criteria(), "loss's Hessian"),
        (lambda: fit_path(da.from_array(X), Y, family="quantile"), "on one machine"),
    ],
)
def test_what_it_cannot_do_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("noise", [1.0, 1e-6, 0.0])
def test_a_square_root_path_from_moments_is_that_of_the_rows(noise):
    y, rows = X[:, 0] + noise * Y, {"sample_weight": WEIGHTS, "offset": OFFSET}
    settings = {"groups": 3, "family": "sqrt", "alphas": [0.3, 0.01], "cv": KFold(3)}
    # Below a tolerance of 1e-9, moments are not used.
    found, exact = (
        GroupLassoCV(tol=tol, **settings).fit(X, y + OFFSET, **rows) for tol in (1e-8, 1e-10)
    )
    excess = found.path_.objectives - exact.path_.objectives
    assert np.all((-exact.path_.gaps <= excess) & (excess <= found.path_.gaps))
    # Folds are certified at 1e-6, and a score is twice the loss.
    assert_allclose(found.fold_scores_, exact.fold_scores_, 1e-3, 2e-6)
