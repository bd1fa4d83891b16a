"""Paths, choosing alpha, and using a model."""

import matplotlib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.linear_model import LinearRegression, lasso_path
from sklearn.model_selection import GroupKFold, RepeatedKFold, StratifiedKFold, TimeSeriesSplit

from data import LABELS, draw
from proximal_rs import (
    GroupLasso,
    GroupLassoClassifier,
    GroupLassoClassifierCV,
    GroupLassoCV,
    fit_path,
)

matplotlib.use("agg")


def test_the_lasso_path_is_scikit_learns():
    X, y = draw()
    path = fit_path(X, y, fit_intercept=False, standardize=False, tol=1e-13)
    alphas, coefs, _ = lasso_path(X, y, eps=1e-4, tol=1e-13)
    assert_allclose(path.alphas, alphas)
    assert_allclose(path.coefs, coefs.T, atol=1e-6)
    assert_allclose(path.criteria().df, np.count_nonzero(path.coefs, axis=1), atol=1e-5)
    direct = GroupLasso(alpha=0.0123, fit_intercept=False, standardize=False, tol=1e-13).fit(X, y)
    assert_allclose(path.at(0.0123).coef, direct.coef_, atol=1e-6)
    assert [len(k) >= 3 for k in fit_path(X, y, max_active_groups=3).active_groups][-2:] == [0, 1]


def test_offsets_go_to_fit_predict_and_score():
    X, y = draw("poisson")
    offset = np.linspace(-1, 1, len(y))
    model = GroupLasso(LABELS, 0.05, "poisson").fit(X, y, offset=offset)
    mean = np.exp(offset + model.intercept_ + X @ model.coef_)
    assert_allclose(model.predict(X, offset=offset), mean)
    assert_allclose(np.exp(model.contributions(X).sum(axis=1) + offset), mean)
    null = np.exp(offset) * y.sum() / np.exp(offset).sum()
    share = 1 - metrics.mean_poisson_deviance(y, mean) / metrics.mean_poisson_deviance(y, null)
    assert model.score(X, y, offset=offset) == pytest.approx(share)
    with pytest.raises(ValueError, match="needs offsets"):
        model.predict(X)
    for method in model.refit, model.selection_frequencies:
        with pytest.raises(ValueError, match="offset"):
            method(X, y)


def test_the_gaussian_score_is_r2_and_a_refit_is_least_squares():
    X, y = draw()
    model, weights = GroupLasso(LABELS, 0.2).fit(X, y), np.arange(len(y))
    r2 = metrics.r2_score(y, model.predict(X), sample_weight=weights)
    assert model.score(X, y, weights) == pytest.approx(r2)
    kept = X[:, model.coef_ != 0]
    assert 0 < kept.shape[1] < 9
    assert_allclose(model.refit(X, y).predict(X), LinearRegression().fit(kept, y).predict(kept))
    assert model.score(X, y, weights) == pytest.approx(r2)


@pytest.mark.parametrize(
    "cv", [RepeatedKFold(n_splits=3, random_state=0), TimeSeriesSplit(3), GroupKFold(4), 4]
)
def test_any_splitter(cv):
    (X, y), sites = draw(), np.arange(80) % 8
    sites = sites if isinstance(cv, GroupKFold | int) else None
    model = GroupLassoCV(LABELS, alphas=[0.1], cv=cv, tol=1e-12).fit(X, y, cv_groups=sites)
    plain, errors = GroupLasso(LABELS, 0.1, tol=1e-12), []
    for train, test in (GroupKFold(4) if cv == 4 else cv).split(X, y, sites):
        errors.extend((y[test] - plain.fit(X[train], y[train]).predict(X[test])) ** 2)
    assert model.cv_scores_[0] == pytest.approx(np.mean(errors), rel=1e-6)


def test_auc_is_averaged_over_the_folds():
    X, y = draw("binomial")
    cv = StratifiedKFold(4)
    model = GroupLassoClassifierCV(LABELS, cv=cv, scoring="auc", rule="1se").fit(X, y)
    aucs = [metrics.roc_auc_score(y[test], model.out_of_fold_[test]) for _, test in cv.split(X, y)]
    assert model.cv_scores_[model.alphas_ == model.alpha_] == pytest.approx(np.mean(aucs))
    assert model.alpha_ == model.alpha_1se_ >= model.alpha_best_


def test_an_integer_counts_alphas():
    assert len(fit_path(*draw(), alphas=7)) == 7


def test_threads_do_not_change_the_result():
    one, two = (GroupLassoCV(LABELS, n_threads=count).fit(*draw()) for count in (1, 2))
    assert_array_equal(one.fold_scores_, two.fold_scores_)


def test_columns_in_another_order_are_matched():
    X, y = draw("binomial", p=2)
    frame = pd.DataFrame(X, columns=["a", "b"])
    for model in GroupLassoClassifier().fit(frame, y), fit_path(frame, y):
        shuffled = frame[["b", "a"]].assign(c="x")
        assert_allclose(model.predict(shuffled), model.predict(frame), rtol=1e-12)
        with pytest.raises(ValueError, match="'a' was in the fit, but is not in X"):
            model.predict(frame.rename(columns={"a": "c"}))


def test_names_in_plots_stay_text():
    X, y = draw(p=3)
    names = ["_hidden", r"$\bad{$", "plain"]
    model = GroupLassoCV(names, alphas=[0.3, 1e-3, 1e-4], cv=3).fit(X, y + X[:, 2])
    levels = pd.DataFrame({"plain": np.where(X[:, 2] > 0, r"$\up{$", "down")})
    path, curve, parts = model.plot_path(), model.plot_cv(), model.plot_contributions(X, levels)
    for figure in path.figure, curve.figure, parts:
        figure.canvas.draw()
    assert {text.get_text() for text in path.get_legend().get_texts()} == set(names)
    assert {ax.get_title() for ax in parts.axes} == set(names)
    assert_array_equal(curve.lines[0].get_ydata(), model.cv_scores_[::-1])
