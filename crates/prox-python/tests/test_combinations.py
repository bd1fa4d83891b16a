"""Groups, terms, weights, signs and penalties together, against CVXPY and closed forms."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.base import clone

import proximal_rs as px

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:cvxpy")

RNG, N_ROWS, GENES = np.random.default_rng(0), 120, list("abcdef")
X = RNG.standard_normal((N_ROWS, 6)) * [1, 2, 1, 0.5, 3, 1]
SITE = RNG.choice(["u", "v", "w"], N_ROWS)
FRAME = pd.DataFrame(X, columns=GENES).assign(site=SITE)
INDICATORS = pd.get_dummies(SITE).to_numpy(float)
LINK = X[:, 0] + X[:, 1] - 0.4 * X[:, 4] + (SITE == "u")
Y, CLASSES = LINK + RNG.standard_normal(N_ROWS), RNG.binomial(1, expit(LINK))
PATHWAYS = {"repair": ["a", "b", "c"], "growth": ["c", "d"], "death": ["e", "f"]}
ADJUSTED = {"terms": [px.Unpenalized("site")], "tol": 1e-8}
RANKS, D, ALPHA = np.linspace(2, 0.5, 6), np.diff(np.eye(6), axis=0), 0.05

LOSSES = {
    "gaussian": (Y, lambda link: cp.sum_squares(Y - link) / 2 / N_ROWS),
    "binomial": (CLASSES, lambda link: (cp.sum(cp.logistic(link)) - CLASSES @ link) / N_ROWS),
    "sqrt": (Y, lambda link: cp.norm(Y - link) / np.sqrt(N_ROWS)),
    "quantile": (Y, lambda link: cp.norm1(Y - link) / 2 / N_ROWS),
}
each_family = pytest.mark.parametrize("family", LOSSES)


def check_minimum(family, settings, coef, penalty, constraints=()):
    """The frame's fit attains the minimum in which the site is free."""
    y, loss = LOSSES[family]
    link = X @ coef + INDICATORS @ cp.Variable(3)
    problem = cp.Problem(cp.Minimize(loss(link) + ALPHA * penalty), list(constraints))
    minimum = problem.solve(solver="CLARABEL")
    model = px.GroupLasso(alpha=ALPHA, family=family, **ADJUSTED, **settings).fit(FRAME, y).model_
    assert model.objective == pytest.approx(minimum, abs=1e-6)
    if family != "quantile":  # Its minimiser need not be unique.
        assert_allclose(model.predict(FRAME, link=True), link.value, atol=3e-3)


@each_family
@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.parametrize("l1_ratio", [0, 0.4])
def test_overlapping_pathways_beside_a_clinical_factor(family, positive, l1_ratio):
    places = [[GENES.index(gene) for gene in genes] for genes in PATHWAYS.values()]
    parts = [cp.Variable(len(own), nonneg=positive) for own in places]
    theta = sum(np.eye(6)[:, own] @ part for own, part in zip(places, parts, strict=True))
    norms = sum(np.sqrt(part.size) * cp.norm(part) for part in parts)
    penalty = (1 - l1_ratio) * norms + l1_ratio * sum(map(cp.norm1, parts))
    settings = {"groups": px.Overlapping(PATHWAYS), "positive": positive}
    settings["penalty"] = px.SparseGroupLasso(l1_ratio) if l1_ratio else None
    check_minimum(family, settings, theta / X.std(axis=0), penalty)


@each_family
@pytest.mark.parametrize("positive", [False, True])
def test_slope_with_weights_signs_and_an_unpenalised_factor(family, positive):
    coef, weights = cp.Variable(6, nonneg=positive), np.array([1, 2, 0.5, 1, 1, 3])
    penalty = cp.dotsort(cp.abs(cp.multiply(weights * X.std(axis=0), coef)), RANKS)
    settings = {"penalty": px.Slope(RANKS), "positive": positive, "group_weights": [*weights, 1]}
    check_minimum(family, settings, coef, penalty)


@each_family
def test_the_generalized_lasso_beside_an_unpenalised_factor(family):
    coef = cp.Variable(6)
    check_minimum(family, {"penalty": px.GeneralizedLasso(D)}, coef, cp.norm1(D @ coef))


def test_a_refit_of_the_fused_lasso_is_least_squares_on_its_segments():
    model = px.GroupLasso(alpha=0.5, penalty=px.GeneralizedLasso(D), tol=1e-10).fit(X, Y)
    segments = pd.get_dummies(np.r_[0, np.cumsum(np.abs(D @ model.coef_) > 1e-9)]).to_numpy(float)
    assert 1 < segments.shape[1] < 6
    expected = sm.OLS(Y, sm.add_constant(X @ segments)).fit().fittedvalues
    assert_allclose(model.refit(X, Y).predict(X), expected, atol=1e-6)


@pytest.mark.parametrize("penalty", [px.GeneralizedLasso(D), px.Slope(RANKS)], ids=["D", "slope"])
def test_degrees_of_freedom_are_the_divergence_of_the_fit(penalty):
    def fit(y):
        return px.fit_path(FRAME, y, alphas=[0.3], penalty=penalty, **{**ADJUSTED, "tol": 1e-12})

    step, base = 1e-3, fit(Y).predict(FRAME)[:, 0]
    moved = [fit(Y + step * unit).predict(FRAME)[i, 0] for i, unit in enumerate(np.eye(N_ROWS))]
    assert fit(Y).criteria().df[0] == pytest.approx(np.sum(moved - base) / step, abs=0.02)


def test_groups_of_variables_are_the_groups_of_their_imputed_columns():
    frame = FRAME.drop(columns="site").assign(c=np.where(np.arange(N_ROWS) < 3, np.nan, X[:, 2]))
    settings = {"groups": 2, "alpha": ALPHA, "tol": 1e-10}
    imputed = frame.fillna(frame.mean())
    expected = px.GroupLasso(**settings).fit(imputed, Y).predict(imputed)
    found = px.GroupLasso(missing="indicate", **settings).fit(frame, Y).predict(frame)
    assert_allclose(found, expected, atol=1e-6)


def test_a_term_names_a_column_of_an_array_by_its_position():
    model = px.GroupLasso(3, alpha=100, terms=px.Unpenalized(1)).fit(X, Y)
    assert model.active_groups_ == ["column 1"]
    assert_allclose(model.predict(X), sm.OLS(Y, sm.add_constant(X[:, 1])).fit().fittedvalues)


def test_labelled_parameters_of_a_penalty_are_matched_by_name():
    mixed, weights = list("dafbec"), pd.Series(np.arange(1.0, 7), GENES)
    named = pd.DataFrame(D, columns=GENES)
    for by_name, by_position, settings in [
        (px.GeneralizedLasso(named), px.GeneralizedLasso(D), ADJUSTED),
        (px.SparseGroupLasso(0.5, weights), px.SparseGroupLasso(0.5, weights.to_numpy()), {}),
    ]:
        rest, settings = ["site"] if settings else [], settings | {"alpha": ALPHA, "tol": 1e-10}
        plain = px.GroupLasso(penalty=by_position, **settings).fit(FRAME[GENES + rest], Y)
        shuffled = px.GroupLasso(penalty=by_name, **settings).fit(FRAME[rest + mixed], Y)
        assert_allclose(shuffled.predict(FRAME), plain.predict(FRAME), atol=1e-4)

    for penalty, cause in [
        (px.GeneralizedLasso(named.rename(columns={"a": "z"})), "D has the label 'z'"),
        (px.GeneralizedLasso(named.rename(columns={"a": "site"})), "entries for column 6 of X"),
        (px.SparseGroupLasso(0.5, weights), "no weight for the column 'site'"),
    ]:
        with pytest.raises(ValueError, match=cause):
            px.GroupLasso(alpha=ALPHA, penalty=penalty, **ADJUSTED).fit(FRAME, Y)


@pytest.mark.parametrize("penalty", [px.GeneralizedLasso(D), px.Slope(), None])
def test_the_levels_of_an_unpenalised_factor_sum_to_zero(penalty):
    model = px.GroupLasso(alpha=ALPHA, penalty=penalty, **ADJUSTED).fit(FRAME, Y)
    levels = model.coef_table().coef.loc["site"]
    assert abs(levels.sum()) < 1e-9 < 0.3 < levels["u"]


@pytest.mark.parametrize("frame", [FRAME[GENES], FRAME])
def test_the_shares_of_a_gene_in_its_pathways_add_up(frame):
    groups = px.Overlapping({"one": ["a", "b"], "two": ["b", "e"], "rest": ["c", "d", "f"]})
    model = px.GroupLasso(groups, alpha=ALPHA, ungrouped="unpenalized").fit(frame, Y)
    shares = model.coef_table().coef.xs("b", level="level")
    assert list(shares.index) == ["one", "two"] and shares.min() > 0.01
    assert_allclose(model.predict(frame.assign(b=frame.b + 1)) - model.predict(frame), shares.sum())


def test_effects_of_pathways_are_plotted_from_the_widest():
    groups = {"all": ["f", "d", "c", "e", "b", "a"]}
    model = px.GroupLasso(groups, alpha=0.01, ungrouped="unpenalized").fit(FRAME, Y)
    assert [ax.get_title() for ax in model.plot_effects(max_groups=1).axes] == ["b"]


def test_slope_does_not_drop_the_sign_of_a_group_without_weight():
    model = px.GroupLasso(penalty=px.Slope(), positive=True, group_weights=[1, 1, 1, 1, 0, 1])
    with pytest.raises(px.UnsupportedError, match="weight 0"):
        model.fit(X, Y)


def test_multinomial_spreads_are_those_of_the_contributions():
    y = pd.qcut(Y, 3, labels=False)
    model = px.GroupLassoClassifier(**ADJUSTED).fit(FRAME, y)
    for fit in [model, clone(model).fit(FRAME, y).refit(FRAME, y)]:
        squares = sum(fit.contributions(FRAME, k).var(ddof=0) for k in range(3))
        spreads = fit.summary().spread
        assert_allclose(spreads, np.sqrt(squares[spreads.index]), atol=1e-9)


def test_a_multinomial_refit_keeps_what_each_class_has_fused():
    y = pd.qcut(Y, 3, labels=False)
    model = px.GroupLassoClassifier(alpha=0.02, penalty=px.GeneralizedLasso(D)).fit(X, y)
    is_fused = np.abs(np.diff(model.coef_)) < 1e-12
    assert np.any(is_fused.any(axis=0) & ~is_fused.all(axis=0))
    assert np.abs(np.diff(model.refit(X, y).coef_))[is_fused].max() < 1e-9
