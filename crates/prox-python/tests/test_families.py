"""Several responses, survival times, and penalties beyond the group lasso."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.linear_model import MultiTaskLasso
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, KFold

import proximal_rs as px
from data import LABELS, draw, responses, survival
from test_hard_cases import GROUPS, X, Y


def test_non_negative():
    model = px.GroupLasso(GROUPS, 0.5, group_weights=[1] * 3, positive=True, tol=1e-12).fit(X, Y)
    assert_allclose(model.coef_, [2.7, 3.6, 0.3, 0.4, 0.7, 0], atol=1e-8)
    assert_allclose(model.refit(X, Y).coef_, [3, 4, 0.6, 0.8, 1.2, 0], atol=1e-8)
    path = px.fit_path(X, Y, GROUPS, group_weights=[1, 1, 0], positive=True)
    assert_allclose(path.coefs[0], [0, 0, 0, 0, 1.2, 0], atol=1e-8)


def test_weights_within_a_group():
    penalty = px.SparseGroupLasso(0.5, [2, 0, 2, 2, 2, 2])
    model = px.GroupLasso(GROUPS, 1.0, group_weights=[1] * 3, penalty=penalty, tol=1e-12).fit(X, Y)
    assert_allclose(model.coef_, [1.776, 3.553, 0, 0, 0.042, -0.126], atol=1e-3)


SLOPES = [
    (px.GroupMCP(3), lambda t, level: max(level - t / 3, 0)),
    (px.GroupSCAD(3.7), lambda t, level: np.clip((3.7 * level - t) / 2.7, 0, level)),
]


@pytest.mark.parametrize(("penalty", "slope"), SLOPES)
@pytest.mark.parametrize("unit", [1, 0.1])
@pytest.mark.parametrize("groups", [LABELS, np.arange(9)])
@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_a_concave_fit_is_stationary(penalty, slope, unit, groups, family):
    x, y = draw(family)
    x = unit * x
    settings = {"penalty": penalty, "standardize": False, "tol": 1e-9}
    path = px.fit_path(x, y, groups, family, n_alphas=20, **settings)
    assert path.stationary.all() and np.isnan(path.gaps).all()
    for model in path:
        pull = x.T @ (y - model.predict(x)) / len(y)
        for members in (groups == k for k in set(groups)):
            length = np.linalg.norm(model.coef[members])
            limit = slope(length, model.alpha * np.sqrt(members.sum()))
            if length:
                assert_allclose(pull[members], limit * model.coef[members] / length, atol=1e-7)
            assert np.linalg.norm(pull[members]) <= limit + 1e-7
    backwards = px.fit_path(x, y, groups, family, path.alphas[::-1], **settings)
    assert_allclose(backwards.coefs[::-1], path.coefs, atol=1e-5)


def test_several_responses_are_scikit_learns_multi_task_lasso():
    x, y = responses()
    ours, theirs = (
        px.GroupLasso(alpha=0.1, standardize=False, tol=1e-13).fit(x, y),
        MultiTaskLasso(alpha=0.1, tol=1e-13).fit(x, y),
    )
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-6)
    assert_allclose(ours.predict(x), theirs.predict(x), atol=1e-6)
    assert ours.score(x, y) == pytest.approx(theirs.score(x, y))
    assert_allclose(ours.contributions(x, response=2).sum(axis=1), ours.predict(x)[:, 2])
    assert ours.set_params(warm_start=True, tol=1e-4).fit(x, y).n_iter_ == 0


@pytest.mark.parametrize("standardize", [False, "orthonormal"])
def test_many_classes(standardize):
    x, y = responses()
    x, y = x + 5, np.array(list("abc"))[y.argmax(axis=1)]
    settings = {"standardize": standardize, "group_weights": [1, 1, 1, 0], "alphas": [0.1, 0.01]}
    model = px.GroupLassoClassifierCV(LABELS, cv=KFold(2), **settings).fit(x, y)
    assert_allclose(model.predict_proba(x), softmax(x @ model.coef_.T + model.intercept_, axis=1))
    assert_allclose([model.intercept_.sum(), *model.coef_[:, 6:8].sum(axis=0)], 0, atol=1e-12)
    assert model.cv_scores_.min() == pytest.approx(2 * log_loss(y, model.out_of_fold_))
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(x), model.predict_proba(x))
    model.set_params(scoring="misclassification").fit(x, y)
    assert model.cv_scores_.min() == np.mean(model.classes_[model.out_of_fold_.argmax(axis=1)] != y)


def test_unpenalised_columns_that_separate_classes_are_named():
    x, y = responses()
    y = y.argmax(axis=1)
    x[:, 8] = y == 2
    with pytest.raises(ValueError, match="unpenalised column 8"):
        px.GroupLassoClassifier([range(8)], ungrouped="unpenalized").fit(x, y)


def test_cox_selects_scores_and_ignores_the_origin():
    x, y = survival(300)
    model = px.GroupLassoCV(family="cox", rule="1se").fit(x, y)
    assert {0, 1} <= set(model.active_groups_) and model.intercept_ == pytest.approx(0, abs=1e-12)
    assert model.score(x, y) == pytest.approx(model.model_.deviance_explained)
    assert_allclose(
        pickle.loads(pickle.dumps(model)).predict(x), np.exp((x - x.mean(axis=0)) @ model.coef_)
    )
    moved = px.GroupLasso(None, model.alpha_, "cox").fit(x + 1e6, y)
    assert_allclose(moved.predict(x + 1e6), model.predict(x), rtol=1e-2)
    with pytest.raises(ValueError, match="event must be 0 or 1"):
        model.fit(x, y + 1)


def test_overlapping_groups_select_unions_and_survive_saving():
    x, y = draw()
    groups = {"first": [0, 1], "middle": [1, 2, 3], "rest": range(3, 9)}
    model = px.GroupLassoCV(
        groups, penalty=px.LatentGroupLasso(), rule="1se", standardize=True
    ).fit(x, y)
    assert model.active_groups_ == ["first"] and np.flatnonzero(model.coef_).tolist() == [0, 1]
    last = pickle.loads(pickle.dumps(model.path_))[-1]
    assert_allclose(last.predict(x), x @ last.coef + last.intercept)


def test_a_search_reaches_a_penalty_and_bad_ones_are_named():
    estimator = px.GroupLasso(LABELS, 0.1, penalty=px.SparseGroupLasso())
    assert GridSearchCV(estimator, {"penalty__l1_ratio": [0, 1]}).fit(*draw()).best_score_ > 0
    for penalty, message in (
        (px.GroupMCP(1), "gamma is 1"),
        (px.GroupElasticNet(2), "l1_ratio is 2"),
    ):
        with pytest.raises(ValueError, match=message):
            px.fit_path(*draw(), penalty=penalty)


def test_a_concave_path_ends_only_at_an_alpha_that_was_asked_for():
    path = px.fit_path(*draw(), alphas=[0.01, 0.001], penalty=px.GroupMCP(), max_active_groups=2)
    assert path.alphas.tolist() == [0.01]


def test_tuples_are_columns_where_groups_may_overlap():
    path = px.fit_path(*draw(p=3), [(0,), (0, 1), (0, 1, 2)], penalty=px.LatentGroupLasso())
    assert path.summary().n_columns.to_dict() == {0: 1, 1: 2, 2: 3}


def test_hubers_criteria_do_not_depend_on_units():
    x, y = draw()
    small, large = (
        px.fit_path(x, k * y, family="huber", huber_delta=k, tol=1e-10) for k in (1, 1e3)
    )
    assert_allclose(small.criteria().bic, large.criteria().bic, rtol=1e-3)


def test_errors_name_rows_and_responses():
    x, y = responses()
    with pytest.raises(ValueError, match="79 entries for each response, but must have 80"):
        px.fit_path(x, y[1:])
    with pytest.raises(ValueError, match="a column for each class"):
        px.fit_path(x, y.argmax(axis=1), family="multinomial", offset=x[:, 0])
    y[5, 2] = np.nan
    with pytest.raises(ValueError, match=r"y\[5, 2\] is NaN"):
        px.fit_path(x, y)


def test_a_multinomial_score_on_rows_that_lack_a_class():
    X = np.random.default_rng(0).standard_normal((90, 3))
    y = X.argmax(axis=1)
    model, kept = px.GroupLassoClassifier(alpha=0.05).fit(X, y).model_, y < 2
    own = -np.log(model.predict(X[kept])[np.arange(kept.sum()), y[kept]]).mean()
    shares = np.bincount(y[kept]) / kept.sum()
    assert model.score(X[kept], y[kept]) == pytest.approx(1 + own / (shares @ np.log(shares)))
