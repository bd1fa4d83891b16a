"""Input means what it means to pandas and NumPy, or is refused by name."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import cross_val_score

from data import draw
from proximal_rs import GroupLasso, GroupLassoClassifier, GroupLassoCV, fit_path

X, y = draw(p=3)
FRAME = pd.DataFrame(X, columns=["age", "dose", "site"])
MODEL = GroupLasso(alpha=0.05).fit(FRAME, y)
AT_FIVE = np.arange(80) == 5


def coef(*data, groups=None, family="gaussian", **more):
    return GroupLasso(groups, 0.05, family, tol=1e-12).fit(*data, **more).coef_


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize(
    "call",
    [
        lambda hide: coef(hide(X), y),
        lambda hide: coef(X, hide(y)),
        lambda hide: coef(X, hide(X)),
        lambda hide: coef(X, y, sample_weight=hide(y * y)),
        lambda hide: coef(X, y, offset=hide(y)),
        lambda hide: GroupLassoClassifier().fit(X, hide(y > 0)).coef_,
        lambda hide: GroupLassoCV(cv=2).fit(X, y, cv_groups=hide(y > 0)).coef_,
        lambda hide: MODEL.predict(hide(X)),
        lambda hide: MODEL.score(X, hide(y)),
    ],
)
def test_a_masked_entry_is_missing(call):
    assert_array_equal(call(np.ma.array), call(np.asarray))
    with pytest.raises(ValueError, match=r"\[5.*\] is masked"):
        call(lambda it: np.ma.array(it, mask=np.broadcast_to(AT_FIVE, it.T.shape).T))


@pytest.mark.filterwarnings("ignore:pandas.DataFrame with sparse columns")
@pytest.mark.parametrize("fills", [[0, 0, 0], [2, 2, 2], [0, 2, None], [np.nan] * 3])
def test_a_sparse_column_keeps_its_fill_value(fills):
    dense = FRAME.where(FRAME > 0, 0).where(FRAME < 1, 2)
    kinds = [float if fill is None else pd.SparseDtype(float, fill) for fill in fills]
    assert_allclose(coef(dense.astype(dict(zip(dense, kinds, strict=True))), y), coef(dense, y))


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (np.where(AT_FIVE, np.nan, y), r"X\[5, 1\] is NaN, in the column 'dose'"),
        (pd.array(np.where(AT_FIVE, None, 1), "Int64"), r"X\[5, 1\] is NaN, in the column 'dose'"),
        (np.where(AT_FIVE, pd.NA, y), r"X\[5, 1\] is NaN, in the column 'dose'"),
        (pd.arrays.SparseArray(np.where(AT_FIVE, np.nan, y)), "in the column 'dose'"),
        (pd.to_timedelta(y, unit="D"), "the column 'dose' of X holds dates or durations"),
        (
            pd.date_range("2020", periods=80, tz="UTC"),
            "the column 'dose' of X holds dates or durations",
        ),
    ],
)
def test_a_bad_column_is_named(column, message):
    for call in lambda frame: GroupLasso(1).fit(frame, y), MODEL.predict:
        with pytest.raises(ValueError, match=message):
            call(FRAME.assign(dose=column))


@pytest.mark.parametrize(
    "column", [np.where(AT_FIVE, "high", "1.5"), pd.Categorical(np.where(y > 0, "a", "b"))]
)
def test_levels_where_the_fit_had_numbers_are_named(column):
    with pytest.raises(ValueError, match=r"the column 'dose' of X .* hold numbers"):
        MODEL.predict(FRAME.assign(dose=column))


def test_a_bad_column_of_polars_is_named():
    for column in [None, *y[1:]], np.arange(80).astype("datetime64[D]"):
        with pytest.raises(ValueError, match="column 'dose'"):
            GroupLasso(1).fit(pl.DataFrame({"age": y, "dose": column}), y)


@pytest.mark.parametrize("form", [pd.Series, np.asarray, lambda it: pl.Series(it.to_numpy())])
def test_a_duration_has_no_unit_of_its_own(form):
    waits = form(pd.to_timedelta(y + 9, unit="D"))
    for arguments in {"y": waits}, {"y": y, "sample_weight": waits}, {"y": y, "offset": waits}:
        with pytest.raises(ValueError, match="a unit of your choice"):
            fit_path(X, **arguments)


@pytest.mark.parametrize("number", [Decimal, Fraction, float])
def test_numbers_held_as_objects_are_numbers(number):
    shares = np.where(y > 0, "0.75", "0.25")
    held = pd.Series(list(map(number, shares)), dtype=object)
    for family in "gaussian", "binomial":
        assert_array_equal(coef(X, held, family=family), coef(X, np.float64(shares), family=family))
    with pytest.raises(ValueError, match="continuous"):
        GroupLassoClassifier().fit(X, held)


@pytest.mark.parametrize(
    "form",
    [
        lambda labels, order: pd.Categorical(labels, order, ordered=True),
        lambda labels, order: pd.Series(pd.Categorical(labels, order, ordered=True)),
        lambda labels, order: pl.Series(labels, dtype=pl.Enum(order)),
    ],
)
def test_ordered_categories_keep_their_order(form):
    order = ["none", "low", "mid", "high"]
    two, three = np.where(y > 0, "high", "low"), np.array(order)[np.digitize(y, [0, 1]) + 1]
    assert_array_equal(
        coef(X, form(two, order), family="binomial"), coef(X, y > 0, family="binomial")
    )
    assert fit_path(X, form(three, order), family="multinomial").classes.tolist() == order[1:]


def test_a_classifier_sorts_ordered_categories_as_scikit_learns_metrics_do():
    labels = pd.Series(pd.Categorical(np.where(y > 0, "high", "low"), ["low", "high"], True))
    assert cross_val_score(GroupLassoClassifier(), X, labels, scoring="roc_auc").min() > 0.6


@pytest.mark.parametrize(
    "call",
    [
        lambda other: coef(FRAME, other),
        lambda other: coef(FRAME, other.to_frame().assign(second=1.0)),
        lambda other: coef(FRAME, y, sample_weight=other.abs()),
        lambda other: coef(FRAME, y, offset=other),
        lambda other: GroupLassoClassifier().fit(FRAME, other > 0).coef_,
        lambda other: GroupLassoCV(cv=2).fit(FRAME, y, cv_groups=other > 0).coef_,
        lambda other: GroupLassoCV(cv=other > 0).fit(FRAME, y).coef_,
        lambda other: MODEL.predict(FRAME, other),
        lambda other: MODEL.score(FRAME, other),
        lambda other: MODEL.model_.score(FRAME, other),
    ],
)
def test_rows_pair_by_position_unless_the_labels_say_otherwise(call):
    assert_array_equal(call(pd.Series(y, 1000 - np.arange(80))), call(pd.Series(y)))
    with pytest.raises(ValueError, match="index labels of X in another order"):
        call(pd.Series(y).sort_values())


def test_integer_column_names_are_names():
    years = pd.DataFrame(X, columns=[1990, 2000, 2010])
    assert GroupLasso(alpha=0.3).fit(years, X[:, 1]).active_groups_ == [2000]
    expected = coef(X, y, groups=[[0, 2], [1]])
    for groups in [[1990, 2010], [2000]], [[0, 2], [1]], pd.Series([1, 0, 0], [2000, 2010, 1990]):
        assert_allclose(coef(years, y, groups=groups), expected)
    for frame in years, pd.DataFrame(X):
        model = GroupLasso(alpha=0.01).fit(frame, y)
        assert_allclose(model.predict(frame.iloc[:, ::-1]), model.predict(frame), rtol=1e-12)
    with pytest.raises(ValueError, match="names or their positions"):
        coef(pd.DataFrame(X, columns=[1, 2, 3]), y, groups=[[1, 2]])
    with pytest.raises(ValueError, match=r"(several columns|unique column names)[^']*'a'"):
        fit_path(pd.DataFrame(X, columns=list("aab")), y, [["a"]])


def test_the_column_of_a_missing_level_matches_itself():
    levels = pd.get_dummies(pd.Series([1, 2, np.nan, 3] * 20), dummy_na=True)
    model = GroupLasso(alpha=0.01).fit(levels, y)
    assert_allclose(model.predict(levels), levels.to_numpy() @ model.coef_ + model.intercept_)


def test_a_list_of_masked_rows_is_refused():
    with pytest.raises(ValueError, match="is masked"):
        coef(list(np.ma.masked_greater(X, 2)), y)
