"""Folds, rare classes, and information criteria."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.model_selection import KFold, PredefinedSplit, RepeatedKFold

import proximal_rs as px
from data import draw, responses


def test_repeats_of_the_folds_bring_no_new_evidence():
    (X, y), settings = draw(n=200), {"alphas": [0.3, 0.1, 0.01]}
    folds = list(KFold(4).split(X))
    once, thrice, redrawn = (
        px.GroupLassoCV(cv=cv, **settings).fit(X, y).cv_standard_errors_
        for cv in (folds, 3 * folds, RepeatedKFold(n_splits=4, n_repeats=25, random_state=0))
    )
    assert_allclose(thrice, once)
    # The variance of the mean of 200 squared standard normals is 2 / 200.
    assert redrawn[-1] == pytest.approx(0.1, rel=0.3)


@pytest.mark.parametrize(
    "form", [np.asarray, list, pd.Series, np.float32, lambda k: np.array(list("abc"))[k]]
)
def test_one_fold_label_per_row(form):
    (X, y), folds = draw(), np.arange(80) ** 2 % 7 % 3
    expected = px.GroupLassoCV(cv=PredefinedSplit(folds), n_alphas=5).fit(X, y).fold_scores_
    assert_array_equal(px.GroupLassoCV(cv=form(folds), n_alphas=5).fit(X, y).fold_scores_, expected)


def test_the_fold_label_minus_one_always_trains_and_a_wrong_length_is_named():
    (X, y), folds = draw(), np.arange(80) % 3 - 1
    assert_array_equal(np.isnan(px.GroupLassoCV(cv=folds).fit(X, y).out_of_fold_), folds < 0)
    with pytest.raises(ValueError, match="cv has 79 labels, but X has 80 rows"):
        px.GroupLassoCV(cv=folds[1:]).fit(X, y)


@pytest.mark.parametrize("settings", [{}, {"fit_intercept": False}, {"scoring": "squared_error"}])
def test_a_class_with_one_row_hardly_moves_the_choice(settings):
    X, y = responses(200)
    y, model = y.argmax(axis=1), px.GroupLassoClassifierCV(rule="1se", n_alphas=30, **settings)
    expected = model.fit(X, y).score(X, y)
    y[0] = 3
    assert model.fit(X, y).score(X, y) > expected - 0.05 and model.classes_.tolist() == [0, 1, 2, 3]
    assert model.selection_frequencies(X, y, n_samples=4)[0] == 1


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_a_single_event_does_not_end_cross_validation(family):
    model = px.GroupLassoCV(family=family, n_alphas=10).fit(draw()[0], np.arange(80) == 9)
    assert (
        np.isfinite(model.cv_scores_).all() and np.isnan(model.fold_scores_).any(axis=1).sum() == 1
    )


@pytest.mark.parametrize("kind", [px.GroupLassoClassifier, px.GroupLassoClassifierCV])
def test_a_class_without_weight_is_no_class(kind):
    X, y = responses(120)
    y = y.argmax(axis=1)
    with pytest.raises(ValueError, match="only one class"):
        kind().fit(X, y > 0, y == 0)
    y = np.where(np.arange(120) < 5, 3, y)
    model = kind(tol=1e-10)
    found = model.fit(X, y, y < 3).predict_proba(X)
    assert_allclose(found, model.fit(X[5:], y[5:]).predict_proba(X), atol=1e-4)


def test_a_sparse_group_lasso_at_its_ends_has_their_degrees_of_freedom():
    X, y = draw()
    for l1_ratio, groups in (0, 3), (1, None):
        sparse = px.fit_path(X, y, 3, penalty=px.SparseGroupLasso(l1_ratio), n_alphas=9, tol=1e-10)
        plain = px.fit_path(X, y, groups, n_alphas=9, tol=1e-10)
        assert_allclose(sparse.criteria().df[1:], plain.criteria().df[1:], atol=1e-4)


@pytest.mark.parametrize("penalty", [None, px.GroupMCP(), px.GroupSCAD()])
@pytest.mark.parametrize("seed", range(3))
def test_bic_finds_a_few_signals_among_many_columns(penalty, seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((90, 1500))
    path = px.fit_path(X, X[:, :3] @ [2, -2, 2] + rng.standard_normal(90), penalty=penalty)
    criteria = path.criteria()
    chosen = path[criteria.bic.idxmin()].active_groups
    assert chosen[:3] == [0, 1, 2] and len(chosen) <= 6 and 0.4 < criteria.dispersion[0] < 2


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "huber"])
def test_whole_weights_count_observations(family):
    (X, y), counts = draw(family.replace("huber", "gaussian")), np.arange(80) % 5
    settings = {"family": family, "alphas": [0.2, 0.05, 0.01], "tol": 1e-11}
    weighted = px.fit_path(X, y, sample_weight=counts, **settings).criteria()
    repeated = px.fit_path(X.repeat(counts, axis=0), y.repeat(counts), **settings).criteria()
    assert_allclose(weighted, repeated, rtol=1e-4)


def test_shares_of_trials_have_the_bic_of_the_trials_up_to_a_constant():
    X = draw(n=20, p=3)[0]
    wins = np.round(50 * expit(X[:, 0]))
    settings = {"family": "binomial", "alphas": [0.1, 0.01, 0], "tol": 1e-11}
    cells = px.fit_path(X, wins / 50, sample_weight=50, **settings)
    trials = px.fit_path(X.repeat(50, axis=0), (np.arange(50) < wins[:, None]).ravel(), **settings)
    assert_allclose(np.diff(cells.criteria().bic), np.diff(trials.criteria().bic), rtol=1e-3)


def test_fractional_weights_are_precisions_or_are_refused():
    (X, y), weights = draw("poisson"), np.linspace(0.1, 1, 80)
    one, other = (px.fit_path(X, y, sample_weight=k * weights).criteria().bic for k in (1, 0.01))
    assert_allclose(one, other, rtol=1e-4)
    with pytest.raises(ValueError, match="weights that are whole numbers"):
        px.fit_path(X, y, family="poisson", sample_weight=weights).criteria()


def test_a_fold_in_which_a_free_column_separates_is_left_out():
    (X, y), is_rare = draw("binomial"), np.arange(80) < 3
    y = np.r_[1, 1, 0, y[3:]]
    model = px.GroupLassoCV(
        [[0, 1], [2, 3]], "binomial", cv=np.arange(80) % 5, ungrouped="unpenalized"
    )
    model.fit(np.c_[X[:, :4], is_rare], y)
    assert np.isfinite(model.cv_scores_).all()
    assert np.array_equal(np.isnan(model.out_of_fold_), np.arange(80) % 5 == 2)


def overfitted(family):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((150, 100)) + rng.standard_normal((150, 1))
    link = X[:, 0] - X[:, 1] + X[:, 2] / 2
    noise = rng.logistic(size=150)
    return X, link + noise if family == "gaussian" else 1.0 * (2 * link + noise > 0)


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_the_default_grid_stops_well_past_the_best_alpha(family):
    X, y = overfitted(family)
    short = px.GroupLassoCV(family=family).fit(X, y)
    whole = px.GroupLassoCV(family=family, alpha_min_ratio=1e-4, tol=1e-8).fit(X, y)
    listed = px.GroupLassoCV(family=family, alphas=whole.alphas_).fit(X, y)
    count = len(short.alphas_)
    assert count < 80 and len(whole.alphas_) == len(listed.alphas_) == 100
    assert short.alpha_ == pytest.approx(whole.alpha_) and not short.at_edge_
    # A threshold may fall between two neighbours on the grid.
    assert short.alpha_1se_ == pytest.approx(whole.alpha_1se_, rel=0.1)
    # Folds are looser than the models, but not so that a choice could see it.
    moved = (short.cv_scores_ - whole.cv_scores_[:count]) / whole.cv_standard_errors_[:count]
    assert np.abs(moved).max() < 0.1
    assert np.all(short.path_.gaps <= 1e-4 * short.path_.objectives)


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize(("n", "apart"), [(200, 0.01), (200, 0.001), (2000, 0.001)])
def test_a_curve_that_rises_and_falls_again_is_followed(family, n, apart):
    rng = np.random.default_rng(0)
    X, difference = rng.standard_normal((2 * n, 30)), rng.standard_normal(2 * n)
    X[:, 1] = X[:, 0] + apart * difference
    y = difference + 0.3 * rng.standard_normal(2 * n)
    if family == "binomial":
        y = 1.0 * (y + rng.standard_normal(2 * n) / 2 > 0)
    assert px.GroupLassoCV(family=family).fit(X[:n], y[:n]).score(X[n:], y[n:]) > 0.25


def test_a_curve_that_stays_flat_is_followed_to_its_end():
    X, y = draw(n=5000)
    assert len(px.GroupLassoCV().fit(X, y).alphas_) >= 100


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_tall_folds_that_lack_a_rare_level_score_as_fits_of_their_own(fit_intercept):
    rng = np.random.default_rng(0)
    X, folds = np.c_[rng.standard_normal((2000, 6)), np.eye(2000, 3) + np.r_[0, 0, 7]], KFold(4)
    y, alphas = X[:, 0] + 5 * X[:, 6] + rng.standard_normal(2000), [0.1, 0.01, 0.001]
    settings = {"alphas": alphas, "fit_intercept": fit_intercept, "tol": 1e-9}
    found = px.GroupLassoCV(cv=folds, scoring="squared_error", **settings).fit(X, y)
    for scores, (train, test) in zip(found.fold_scores_, folds.split(X), strict=True):
        path = px.fit_path(X[train], y[train], **settings)
        errors = [np.mean((model.predict(X[test]) - y[test]) ** 2) for model in path]
        assert_allclose(scores, errors, rtol=1e-5)


def test_a_fall_that_a_few_held_out_rows_would_hide_is_followed():
    for seed in range(40):
        rng = np.random.default_rng(seed)
        X, difference = rng.standard_normal((200, 50)), rng.standard_normal(200)
        X[:, 1] = X[:, 0] + 0.003 * difference
        y = difference + rng.standard_normal(200)
        whole = px.GroupLassoCV(alpha_min_ratio=1e-4).fit(X, y)
        assert px.GroupLassoCV().fit(X, y).cv_scores_.min() <= 1.001 * whole.cv_scores_.min()


@pytest.mark.parametrize(
    ("family", "scoring"), [("gaussian", "deviance"), ("binomial", "deviance"), ("binomial", "auc")]
)
def test_interpolated_folds_keep_the_curve(family, scoring):
    X, y = draw(family, n=150, p=300)
    loose = px.GroupLassoCV(family=family, scoring=scoring, alpha_min_ratio=0.03).fit(X, y)
    exact = px.GroupLassoCV(family=family, scoring=scoring, alphas=loose.alphas_, tol=1e-9)
    moved = (loose.cv_scores_ - exact.fit(X, y).cv_scores_) / exact.cv_standard_errors_
    assert np.abs(moved).max() < 0.1


def test_absurd_lists_of_settings_are_refused():
    X, y = draw()
    many = list(np.linspace(0.01, 1, 3000))
    with pytest.raises(ValueError, match="settings to compare is 9000000"):
        px.GroupLassoCV(penalty=px.SparseGroupLasso(many), relax=many).fit(X, y)
    with pytest.raises(ValueError, match="alphas over all settings is 200000"):
        px.GroupLassoCV(relax=many[:20], n_alphas=10_000).fit(X, y)
