"""The Tweedie and negative binomial families, against statsmodels and scikit-learn."""

import pickle

import dask.array as da
import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV, KFold

from data import draw
from proximal_rs import GroupLasso, GroupLassoCV, Model, NegativeBinomial, Tweedie, fit_path

X, COUNTS = draw("poisson", 300)
RNG = np.random.default_rng(1)
Y = np.round(RNG.gamma(COUNTS, 3.0))
ROWS = {"sample_weight": RNG.integers(1, 4, 300).astype(float), "offset": RNG.normal(0, 0.5, 300)}
each_family = pytest.mark.parametrize(
    ("family", "peer"),
    [
        (Tweedie(1.2), sm.families.Tweedie(var_power=1.2)),
        (Tweedie(1.9), sm.families.Tweedie(var_power=1.9)),
        ("tweedie", sm.families.Tweedie(var_power=1.5)),
        (NegativeBinomial(0.4), sm.families.NegativeBinomial(alpha=2.5)),
    ],
)


@each_family
def test_an_unpenalised_fit_is_that_of_statsmodels(family, peer):
    weights, offset = ROWS.values()
    glm = sm.GLM(Y, sm.add_constant(X), peer, offset=offset, freq_weights=weights)
    expected = glm.fit(tol=1e-12, tol_criterion="params", maxiter=500)
    model = fit_path(X, Y, family=family, alphas=[0.0], tol=1e-10, **ROWS)[0]
    assert_allclose(np.r_[model.intercept, model.coef], expected.params, atol=1e-7)
    assert_allclose(2 * weights.sum() * model.objective, expected.deviance, rtol=1e-10)


@each_family
def test_a_path_is_optimal_and_its_gaps_are_bounds(family, peer):
    settings = {"family": family, "standardize": False, "n_alphas": 20}
    tight, loose = (fit_path(X, Y, tol=tol, **settings) for tol in (1e-12, 1e-2))
    for model in tight:
        mean = model.predict(X)
        pull = (Y - mean) * mean / peer.variance(mean) @ X / len(Y)
        bounded = np.clip(pull, -model.alpha, model.alpha)
        assert_allclose(
            pull, np.where(model.coef, model.alpha * np.sign(model.coef), bounded), 0, 1e-6
        )
    assert np.all(loose.objectives - loose.gaps <= tight.objectives + 1e-14)


@each_family
def test_cross_validation_scores_the_deviance_in_memory_and_on_dask(family, peer):
    settings = {"groups": 3, "family": family, "alphas": [0.1, 0.01], "tol": 1e-10}
    expected = [
        [
            peer.deviance(Y[test], fit.predict(X[test])) / len(test)
            for fit in fit_path(X[train], Y[train], **settings)
        ]
        for train, test in KFold(3).split(X)
    ]
    for table in (X, da.from_array(X, chunks=(110, -1))):
        model = GroupLassoCV(cv=KFold(3), **settings).fit(table, Y)
        assert_allclose(model.fold_scores_, expected, rtol=1e-5)
        assert_allclose(model.score(table, Y), model.model_.deviance_explained, rtol=1e-6)


@pytest.mark.parametrize("family", [Tweedie(1.2), NegativeBinomial(0.4)])
def test_the_parameter_is_saved_and_pickled(family, tmp_path):
    fitted = GroupLasso(3, 0.02, family).fit(X, Y)
    fitted.model_.save(tmp_path / "model.json")
    for copy in (Model.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(fitted))):
        assert_array_equal(copy.predict(X), fitted.predict(X))
        assert copy.score(X, Y) == fitted.score(X, Y)


@pytest.mark.parametrize("unit", [1e-30, 1e12])
def test_the_unit_of_an_amount_only_moves_the_intercept(unit):
    plain, scaled = (GroupLassoCV(3, "tweedie", tol=1e-8).fit(X, y) for y in (Y, unit * Y))
    assert_allclose(scaled.coef_, plain.coef_, atol=1e-5)


def test_a_search_reaches_the_parameter():
    search = GridSearchCV(GroupLasso(3, 0.02, Tweedie()), {"family__power": [1.1, 1.9]}).fit(X, Y)
    assert len(set(search.cv_results_["mean_test_score"])) == 2


@pytest.mark.parametrize(
    ("settings", "y", "message"),
    [
        ({"family": Tweedie(2)}, Y, "power is 2, but must be above 1"),
        ({"family": Tweedie("high")}, Y, "power"),
        ({"family": NegativeBinomial(np.nan)}, Y, "theta is NaN"),
        ({"family": Tweedie}, Y, "family must be an instance"),
        ({"family": "tweedie"}, -Y - 1, r"y\[0\] is .*, but must be at least 0"),
        ({"family": "negative_binomial"}, 0 * Y, "y is 0 in every row"),
        ({"alphas": True}, Y, "alphas is True"),
    ],
)
def test_bad_input_is_named(settings, y, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fit_path(X, y, **settings)
