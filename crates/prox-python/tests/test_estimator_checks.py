"""scikit-learn's own checks."""

import pytest
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks

from proximal_rs import GroupLasso, GroupLassoClassifier, GroupLassoClassifierCV, GroupLassoCV


@parametrize_with_checks(
    [
        GroupLasso(),
        GroupLassoCV(),
        GroupLassoClassifier(),
        GroupLassoClassifierCV(),
        GroupLasso(terms="additive", missing="indicate"),
        GroupLassoClassifier(terms="pairs"),
    ]
)
def test_scikit_learn_accepts_the_estimator(estimator, check):
    # Version 1.6 runs this check whatever the tag says.
    needs_sparse = check.func.__name__ == "check_sample_weight_equivalence_on_sparse_data"
    if needs_sparse and not get_tags(estimator).input_tags.sparse:
        with pytest.raises(ValueError, match="X cannot be sparse"):
            check(estimator)
    else:
        check(estimator)
