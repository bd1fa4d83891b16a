"""Penalties that are written in Python."""

import pickle
from collections import Counter

import cvxpy as cp
import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_diabetes
from sklearn.model_selection import GridSearchCV

from data import FAMILIES, LABELS, draw, responses, survey
from proximal_rs import (
    BlockPenalty,
    GroupLasso,
    GroupLassoCV,
    GroupMCP,
    Spline,
    check_penalty,
    fit_path,
)
from test_cvxpy import mean_loss

ONES = np.ones(4)


class Norm(BlockPenalty):
    def __init__(self, scale=1.0):
        self.scale = scale

    def value(self, x, group):
        return self.scale * np.linalg.norm(x)

    def prox(self, x, step, group):
        length = np.linalg.norm(x)
        x *= 1 - self.scale * step / length if length > self.scale * step else 0
        return x


class Norms(Norm):
    def batch_value(self, x, groups):
        return self.scale * np.linalg.norm(x, axis=1)

    def batch_prox(self, x, steps, groups):
        lengths = np.maximum(np.linalg.norm(x, axis=1), 1e-300)
        return np.asfortranarray(
            x * (np.maximum(lengths - self.scale * steps, 0) / lengths)[:, None]
        )


class Boxed(BlockPenalty):
    """A lasso whose weight grows with the group, between 0 and 0.4."""

    constraint = "bounds"

    def value(self, x, group):
        return (group + 1) * x.sum() if 0 <= x.min() <= x.max() <= 0.4 else np.inf

    def prox(self, x, step, group):
        return np.clip(x - (group + 1) * step, 0, 0.4)


class Boxes(Boxed):
    def batch_prox(self, x, steps, groups):
        return np.clip(x - ((groups + 1) * steps)[:, None], 0, 0.4)


class Mcp(BlockPenalty):
    concavity = 1 / 3

    def value(self, x, group):
        length = min(np.linalg.norm(x), 3)
        return length - length**2 / 6

    def prox(self, x, step, group):
        length = np.linalg.norm(x)
        inner = np.clip((length - step) / (1 - step / 3), 0, 3) if step < 3 else 0
        best = min(
            inner, max(length, 3), key=lambda t: step * self.value(t, 0) + (t - length) ** 2 / 2
        )
        return x * best / length if length else x


both = pytest.mark.parametrize("penalty", [Norm(), Norms()], ids=["blocks", "batches"])


@both
@pytest.mark.parametrize("family", FAMILIES)
def test_a_norm_gives_the_built_in_path(penalty, family):
    X, y = draw(family, n=60, p=92)
    settings = {"family": family, "n_alphas": 10, "alpha_min_ratio": 0.1, "tol": 1e-9}
    own = fit_path(X, y, 3, penalty=penalty, **settings)
    built_in = fit_path(X, y, 3, group_weights=np.ones(31), **settings)
    assert_allclose(own.alphas, built_in.alphas)
    assert_allclose(own.coefs, built_in.coefs, atol=1e-5)
    assert_allclose(own.criteria().df, built_in.criteria().df, atol=0.01)


@both
@pytest.mark.parametrize(
    "settings",
    [{"group_weights": [0, 2, np.inf, 0.5]}, {"adaptive": True}, {"relax": 0.3}, {"alpha": 0}],
    ids=str,
)
def test_weights_and_two_steps_keep_their_meaning(penalty, settings):
    built_in = GroupLasso(LABELS, 0.2, group_weights=ONES, tol=1e-10).set_params(**settings)
    own = clone(built_in).set_params(penalty=penalty)
    for data in (draw(), responses()):
        assert_allclose(own.fit(*data).coef_, built_in.fit(*data).coef_, atol=1e-6)
        assert_allclose(own.refit(*data).coef_, built_in.refit(*data).coef_, atol=1e-6)


@pytest.mark.parametrize("penalty", [Boxed(), Boxes()], ids=["blocks", "batches"])
@pytest.mark.parametrize("family", FAMILIES)
def test_a_constraint_stays_in_raw_units(penalty, family):
    X, y = draw(family, p=18)
    X = X * np.linspace(0.5, 3, 18)
    fit = GroupLasso(2, 0.002, family, penalty=penalty, tol=1e-9).fit(X, y)
    coef, intercept = cp.Variable(18), cp.Variable()
    loss = mean_loss(family, y, intercept + X @ coef, np.ones(len(y)))
    objective = loss + 0.002 * (np.arange(18) // 2 + 1) @ coef
    cp.Problem(cp.Minimize(objective), [coef >= 0, coef <= 0.4]).solve(solver="CLARABEL")
    assert_allclose(fit.coef_, coef.value, atol=1e-4)
    assert fit.coef_.max() == 0.4


@both
def test_signs_and_curves_are_those_of_the_built_in_norm(penalty):
    settings = {"alpha": 0.05, "tol": 1e-10}
    own = GroupLasso(LABELS, penalty=penalty, positive=True, **settings).fit(*draw())
    built_in = GroupLasso(LABELS, group_weights=ONES, positive=True, **settings).fit(*draw())
    assert_allclose(own.coef_, built_in.coef_, atol=1e-6)
    assert own.coef_.min() == 0 < own.coef_.max()
    curved = GroupLasso(penalty=penalty, terms=[Spline("age")], **settings).fit(*survey())
    assert curved.summary().form["age"] == "curve"


def test_a_concave_penalty_reaches_a_stationary_point():
    X, y = draw()
    # At an alpha of 1, a multiple of the penalty is the built-in one.
    settings = {"groups": LABELS, "alpha": 1, "group_weights": ONES, "tol": 1e-9}
    own = GroupLasso(penalty=Mcp(), **settings).fit(X, 3 * y)
    assert own.model_.stationary and own.coef_.any()
    assert_allclose(
        own.coef_, GroupLasso(penalty=GroupMCP(3), **settings).fit(X, 3 * y).coef_, atol=1e-6
    )


@both
def test_frames_dask_and_a_real_table(penalty):
    X, y = load_diabetes(return_X_y=True, scaled=False)
    blocks = da.from_array(X, (150, -1)), da.from_array(y, 150)
    for groups, data, count in [(2, (X, y), 5), (2, blocks, 5), (None, survey(), 4)]:
        settings = {"groups": groups, "cv": 3, "alphas": 8, "tol": 1e-8}
        own = GroupLassoCV(penalty=penalty, relax=[0.5, 1], **settings).fit(*data)
        built_in = GroupLassoCV(group_weights=np.ones(count), relax=[0.5, 1], **settings).fit(*data)
        assert_allclose(own.cv_results_.score, built_in.cv_results_.score, rtol=1e-3)


def test_it_is_cloned_searched_and_pickled():
    X, y = draw()
    search = GridSearchCV(GroupLasso(LABELS, 0.05, penalty=Norm()), {"penalty__scale": [100, 1]})
    best = search.fit(X, y).best_estimator_
    assert best.penalty.scale == 1
    assert_array_equal(pickle.loads(pickle.dumps(best)).fit(X, y).coef_, best.coef_)


def test_a_path_keeps_the_parameters_that_it_was_fitted_with():
    penalty = Norm()
    path = fit_path(*draw(), LABELS, penalty=penalty, n_alphas=3)
    before = path.at(0.1).coef
    penalty.set_params(scale=100)
    assert_array_equal(path.at(0.1).coef, before)


def test_batches_take_far_fewer_calls():
    calls = Counter()

    def counted(base):
        def count(name):
            def method(self, *arguments):
                calls[base] += 1
                return getattr(base, name)(self, *arguments)

            return method

        names = {"value", "prox"} | {"batch_value", "batch_prox"} & vars(base).keys()
        return type("Counted", (base,), {name: count(name) for name in names})()

    for base in (Norm, Norms):
        fit_path(*draw(n=150, p=600), 3, penalty=counted(base), alpha_min_ratio=0.1)
    assert 4 * calls[Norms] < calls[Norm]


@pytest.mark.parametrize("method", ["value", "prox", "batch_value", "batch_prox"])
@pytest.mark.parametrize("after", [0, 100, 3000])
@pytest.mark.parametrize("error", [KeyError("mine"), KeyboardInterrupt()], ids=repr)
def test_an_exception_comes_back_as_itself(method, after, error):
    calls = []

    def failing(self, *arguments):
        calls.append(method)
        if len(calls) > after:
            raise error
        return getattr(Norms, method)(self, *arguments)

    penalty = type("Failing", (Norms,), {method: failing})()
    with pytest.raises(type(error)) as caught:
        GroupLassoCV(2, penalty=penalty).fit(*draw(p=40))
    assert caught.value is error and len(calls) == after + 1
    assert any(entry.name == "failing" for entry in caught.traceback)


def altered(base, **methods):
    return type("Altered", (base,), methods)()


WRONG = {
    "prox optimality": altered(Norm, prox=lambda _, x, t, k: Norm().prox(x, 1.1 * t, k)),
    "prox optimality fails": altered(Norm, value=lambda _, x, k: np.abs(x).sum()),
    "non-expansiveness": altered(Mcp, concavity=0.0),
    "batch against block": altered(
        Norms, batch_prox=lambda _, x, t, k: Norms().batch_prox(x, t[0], k)
    ),
    "batch against block fails": altered(Norms, batch_value=lambda _, x, k: np.abs(x).sum(axis=1)),
    r"prox returned the shape \(0,\)": altered(Norm, prox=lambda _, x, t, k: x[:0]),
    r"batch_value returned the shape \(\)": altered(Norms, batch_value=lambda _, x, k: 1.0),
    r"prox returned \[NaN": altered(Norm, prox=lambda _, x, t, k: x * np.nan),
    "value returned NaN": altered(Norm, value=lambda _, x, k: np.nan),
    "prox returned NoneType": altered(Norm, prox=lambda _, x, t, k: None),
    "prox returned float32": altered(Norm, prox=lambda _, *given: np.float32(Norm().prox(*given))),
    "value returned str": altered(Norm, value=lambda _, x, k: "one"),
    "concavity is -1": altered(Norm, concavity=-1),
}


@pytest.mark.parametrize("cause", WRONG)
def test_a_wrong_penalty_is_named_by_the_check_and_by_a_fit(cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        check_penalty(WRONG[cause])
    with pytest.raises((ValueError, TypeError), match=cause):
        GroupLasso(LABELS, 0.1, penalty=WRONG[cause]).fit(*draw())


@pytest.mark.parametrize("penalty", [Norm(2), Norms(), Boxed(), Boxes(), Mcp()], ids=repr)
def test_a_right_penalty_passes(penalty):
    check_penalty(penalty, [3, 1])


@pytest.mark.parametrize("factor", [0.9, 1.1, 1000])
@pytest.mark.parametrize("base", [Norm, Norms])
def test_a_prox_that_is_wrong_in_one_middle_group_is_caught(base, factor):
    methods = {"prox": lambda _, x, t, k: Norm().prox(x, t * (factor if k == 7 else 1), k)}
    if base is Norms:
        methods["batch_prox"] = lambda _, x, t, k: Norms().batch_prox(
            x, t * np.where(k == 7, factor, 1), k
        )
    X, y = draw(p=40)
    with pytest.raises(ValueError, match="on group 7"):
        GroupLasso(2, 0.1, penalty=altered(base, **methods)).fit(X, y + X[:, 14])


@pytest.mark.parametrize("unit", [1e-8, 1, 1e8])
def test_a_value_that_cancels_raises_no_false_alarm(unit):
    class Cancelling(BlockPenalty):
        def value(self, x, group):
            return np.sum(np.abs(x) + ((1 + x) ** 2 - 1 - 2 * x) / 2)

        def prox(self, x, step, group):
            return np.sign(x) * np.maximum(np.abs(x) - step, 0) / (1 + step)

    X, y = draw()
    assert fit_path(X, unit * y, LABELS, penalty=Cancelling(), n_alphas=5).coefs[-1].any()


def test_refusals():
    with pytest.raises(ValueError, match='set constraint = "bounds"'):
        fit_path(*draw(), 3, penalty=altered(Boxed, constraint=None))
    with pytest.raises(ValueError, match="conjugate"):
        GroupLasso(penalty=Norm(), family="sqrt", alpha=0.1).fit(*draw())
    with pytest.raises(ValueError, match="sizes"):
        check_penalty(Norm(), [2, 0])
    with pytest.raises(TypeError, match="prox"):
        type("Half", (BlockPenalty,), {"value": Norm.value})()
