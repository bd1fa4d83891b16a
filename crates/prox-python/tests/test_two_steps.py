"""The relaxed and the adaptive group lasso, against the same steps made from plain fits."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from proximal_rs import GroupElasticNet, GroupLasso, GroupLassoCV, GroupMCP, Model, fit_path

rng = np.random.default_rng(0)
X = rng.normal(size=(90, 12)) * rng.uniform(0.5, 5, 12)
SIGNAL = X[:, :3] @ [0.3, -0.2, 0.1]
Y = {"gaussian": SIGNAL + rng.normal(size=90), "binomial": rng.logistic(size=90) < SIGNAL}
GROUPS = np.array([0, 0, 0, 1, 1, 2, 3, 3, 3, 3, 4, 4])
SIZES, FOLDS, ALPHAS = np.bincount(GROUPS), np.arange(90) % 3, [0.1, 0.03, 0.01]
EXACT = {"groups": GROUPS, "standardize": True, "tol": 1e-13}
STEPS = [{"relax": 0.2}, {"adaptive": True}, {"relax": 0.2, "adaptive": True}]


def by_hand(X, y, family, alpha, adaptive=False, relax=1.0):
    def fit(alpha, **more):
        return GroupLasso(alpha=alpha, family=family, **EXACT, **more).fit(X, y)

    weights = np.sqrt(SIZES)
    if adaptive:
        curvature = 1 if family == "gaussian" else y.var()
        strength = curvature * 12 / (SIZES @ weights) * 12 / len(y)
        theta = fit(strength, penalty=GroupElasticNet(0)).coef_ * X.std(axis=0)
        weights = weights / np.sqrt(np.bincount(GROUPS, theta**2) / SIZES)
    is_kept = np.isin(range(5), fit(alpha, group_weights=weights).active_groups_)
    return fit(relax * alpha, group_weights=np.where(is_kept, weights, np.inf))


@pytest.mark.parametrize("steps", STEPS, ids=str)
@pytest.mark.parametrize("family", Y)
def test_each_fold_takes_both_steps_on_its_own_rows(family, steps):
    y = Y[family]
    cv = GroupLassoCV(
        family=family, alphas=ALPHAS, cv=FOLDS, scoring="squared_error", **EXACT, **steps
    ).fit(X, y)
    for index, alpha in enumerate(ALPHAS):
        assert_allclose(
            cv.path_.coefs[index], by_hand(X, y, family, alpha, **steps).coef_, atol=1e-5
        )
        for fold in range(3):
            out = fold == FOLDS
            errors = by_hand(X[~out], y[~out], family, alpha, **steps).predict(X[out]) - y[out]
            assert_allclose(cv.fold_scores_[fold, index], np.mean(errors**2), 1e-4)


@pytest.mark.parametrize("steps", STEPS, ids=str)
def test_a_frames_folds_are_fits_on_their_rows(steps):
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "site": rng.choice(list("pqr"), 90)})
    frame.loc[0, "site"] = "once"
    y, settings = (
        Y["gaussian"] + np.cos(X[:, 0]),
        {"terms": ["additive", "pairs"], "tol": 1e-13, **steps},
    )
    cv = GroupLassoCV(alphas=[0.03], cv=FOLDS, **settings).fit(frame, y)
    alone = GroupLasso(alpha=0.03, **settings).fit(frame[FOLDS != 1], y[FOLDS != 1])
    assert_allclose(cv.out_of_fold_[FOLDS == 1], alone.predict(frame[FOLDS == 1]), atol=1e-4)


@pytest.mark.parametrize("family", Y)
def test_rows_elsewhere(family):
    settings = {"family": family, "alphas": ALPHAS, **EXACT, **STEPS[2], "tol": 1e-10}
    lazy = [da.from_array(it, chunks=30) for it in (X, Y[family], FOLDS)]
    there = GroupLassoCV(cv=lazy[2], **settings).fit(*lazy[:2])
    assert_allclose(
        there.cv_scores_, GroupLassoCV(cv=FOLDS, **settings).fit(X, Y[family]).cv_scores_, 1e-3
    )


def test_a_list_is_chosen_from_and_the_model_keeps_its_steps(tmp_path):
    cv = GroupLassoCV(GROUPS, relax=[1, 0.1], adaptive=True).fit(X, Y["gaussian"])
    assert cv.relax_ == cv.cv_results_.relax[cv.cv_results_.score.idxmin()] == 0.1
    cv.model_.save(tmp_path / "model.json")
    for model in Model.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(cv)).model_:
        assert (model.adaptive, model.relax, model.alpha) == (True, 0.1, cv.alpha_)
        assert_array_equal(model.predict(X), cv.predict(X))


def test_refusals():
    y = Y["gaussian"]
    for share in 0, 1.5, np.nan:
        with pytest.raises(ValueError, match="relax is"):
            fit_path(X, y, relax=share)
    with pytest.raises(ValueError, match="concave"):
        fit_path(X, y, relax=0.5, penalty=GroupMCP())
    with pytest.raises(ValueError, match="degrees of freedom"):
        fit_path(X, y, adaptive=True).criteria()
    with pytest.raises(ValueError, match="pivotal"):
        GroupLasso(family="sqrt", adaptive=True).fit(X, y)
