"""Weights of classes, against scikit-learn's."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.utils.class_weight import compute_sample_weight

from data import draw
from proximal_rs import GroupLassoClassifier, GroupLassoClassifierCV

X, COUNTS = draw("poisson", 300)
WEIGHTS = 1.0 + np.arange(300) % 3
TWO, THREE = (
    np.where(COUNTS > 3, "many", "few"),
    np.array(["few", "few", "some", "many"])[COUNTS.clip(0, 3)],
)


@pytest.mark.parametrize("y", [TWO, THREE])
@pytest.mark.parametrize("class_weight", ["balanced", {"many": 7.5}])
def test_the_fit_is_that_of_scikit_learn(y, class_weight):
    peer = LogisticRegression(C=1e12, class_weight=class_weight, tol=1e-12, max_iter=10_000)
    model = GroupLassoClassifier(alpha=0, class_weight=class_weight, tol=1e-10)
    found, expected = (it.fit(X, y).predict_proba(X) for it in (model, peer))
    assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("table", [X, da.from_array(X, chunks=(110, -1))])
def test_balance_counts_the_weights_of_all_rows(table):
    settings = {"alphas": [0.1, 0.01], "cv": KFold(3), "tol": 1e-10}
    totals = {label: WEIGHTS[label == TWO].sum() for label in ("few", "many")}
    by_hand = WEIGHTS / compute_sample_weight(totals, TWO)
    found = GroupLassoClassifierCV(class_weight="balanced", **settings).fit(table, TWO, WEIGHTS)
    expected = GroupLassoClassifierCV(**settings).fit(X, TWO, by_hand)
    assert_allclose(found.fold_scores_, expected.fold_scores_, rtol=1e-4)
    assert_allclose(found.coef_, expected.coef_, atol=1e-4)


@pytest.mark.parametrize(
    ("class_weight", "message"),
    [
        ("auto", 'must be "balanced" or a dict'),
        ({"meny": 2}, "names 'meny', but the classes are"),
        ({"many": -1}, "the weight of class 1 is -1"),
        ({"few": 0, "many": 0}, "every class has a weight of 0"),
    ],
)
def test_bad_weights_are_named(class_weight, message):
    with pytest.raises(ValueError, match=message):
        GroupLassoClassifier(class_weight=class_weight).fit(X, TWO)
