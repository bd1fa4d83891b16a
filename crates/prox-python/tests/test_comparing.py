"""Lists of l1_ratio, and the grid of a ridge."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge

from proximal_rs import (
    GroupElasticNet,
    GroupLasso,
    GroupLassoClassifierCV,
    GroupLassoCV,
    SparseGroupLasso,
    fit_path,
)

rng = np.random.default_rng(0)
X = rng.normal(size=(80, 30))
SPARSE, DENSE = (signal + rng.normal(size=80) for signal in (3 * X[:, 0], X.sum(axis=1) / 4))


@pytest.mark.parametrize("penalty", [GroupElasticNet, SparseGroupLasso])
def test_each_curve_is_that_of_its_ratio_alone(penalty):
    ratios = [0.0, 1.0, 0.5]
    cv = GroupLassoCV(3, penalty=penalty(ratios)).fit(X, SPARSE)
    alone = {it: GroupLassoCV(3, penalty=penalty(it)).fit(X, SPARSE) for it in ratios}
    for ratio, fit in alone.items():
        assert_array_equal(cv.cv_results_[cv.cv_results_.l1_ratio == ratio].score, fit.cv_scores_)
    assert cv.l1_ratio_ == min(ratios, key=lambda it: alone[it].cv_scores_.min()) != ratios[0]
    assert_array_equal(cv.coef_, alone[cv.l1_ratio_].coef_)
    frequencies = pickle.loads(pickle.dumps(cv)).selection_frequencies(X, SPARSE, n_samples=4)
    assert frequencies.equals(alone[cv.l1_ratio_].selection_frequencies(X, SPARSE, n_samples=4))


def test_a_score_that_rises_chooses_its_highest():
    cv = GroupLassoClassifierCV(
        penalty=GroupElasticNet([0, 1]), scoring="auc", class_weight={True: 2}
    )
    assert cv.fit(X, SPARSE > 0).cv_scores_.max() == cv.cv_results_.score.max()


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_a_ridges_grid_runs_from_nothing_to_least_squares(unit):
    path = fit_path(X, unit * DENSE, penalty=GroupElasticNet(0), standardize=False, tol=1e-12)
    assert path.deviance_explained[0] < 0.01
    assert_allclose(path.deviance_explained[-1], Ridge(0).fit(X, DENSE).score(X, DENSE), 1e-4)
    assert_allclose(
        path.coefs[50] / unit, Ridge(80 * path.alphas[50]).fit(X, DENSE).coef_, atol=1e-5
    )


@pytest.mark.parametrize("family", ["gaussian", "huber", "sqrt", "quantile"])
def test_a_wide_ridge_has_a_grid(family):
    y = np.append(DENSE[:24], 50)
    path = fit_path(X[:25], y, family=family, penalty=GroupElasticNet(0))
    assert path.deviance_explained[0] < 0.01 < path.deviance_explained[-1]


def test_bad_lists():
    with pytest.raises(TypeError, match="CV estimator"):
        GroupLasso(penalty=GroupElasticNet([0.5, 1])).fit(X, DENSE)
    for ratios in [[], [0.5, 2]]:
        with pytest.raises(ValueError, match="l1_ratio"):
            GroupLassoCV(penalty=GroupElasticNet(ratios)).fit(X, DENSE)
