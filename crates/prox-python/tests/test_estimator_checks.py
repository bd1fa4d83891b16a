"""scikit-learn's own checks."""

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
    check(estimator)
