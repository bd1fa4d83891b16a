"""Saying which columns belong together, and reading results by name."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, SplineTransformer

from data import draw, survey
from proximal_rs import GroupLasso, GroupLassoCV, by_variable, fit_path

NAMES = ["a_1", "a_2", "b_1", "b_2", "c"]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    "groups",
    [
        2,
        np.array(list("aabbc")),
        pd.Series(list("cbbaa"), NAMES[::-1]),
        pd.Categorical(list("aabbc")),
        [[0, 1], range(2, 4), np.array([4])],
        [(0, 1), (2, 3), (4,)],
        {"z": ["a_2", 0], "y": ("b_1", "b_2"), "x": "c"},
        by_variable("abc"[k] for k in range(3)),
        lambda name: name[0],
    ],
)
def test_every_form_gives_the_same_fit(groups, frame):
    X, y = draw(p=5)
    settings = {"alpha": 0.05, "group_weights": [3, 1, 0.5], "tol": 1e-13}
    expected = GroupLasso([0, 0, 1, 1, 2], **settings).fit(X, y).coef_
    named = frame(dict(zip(NAMES, X.T, strict=True)))
    assert_allclose(GroupLasso(groups, **settings).fit(named, y).coef_, expected, atol=1e-6)


def test_a_column_in_no_group_needs_a_rule():
    X, y = draw(p=5)
    X, listed = pd.DataFrame(X, columns=list("abcde")), {"pair": ["c", "d"]}
    with pytest.raises(ValueError, match=r'"a", "b", "e" are in no group.*ungrouped="single"'):
        fit_path(X, y, listed)
    with pytest.raises(ValueError, match="ungrouped is"):
        fit_path(X, y, listed, ungrouped="ignore")
    every, options = {**listed, "a": "a", "b": "b", "e": "e"}, {"alphas": [0.05], "tol": 1e-12}
    for rule, weight in ("unpenalized", 0), ("single", 1), ("drop", np.inf):
        found = fit_path(X, y, listed, ungrouped=rule, **options)
        expected = fit_path(X, y, every, group_weights=[2**0.5, *[weight] * 3], **options)
        assert_allclose(found.coefs, expected.coefs, atol=1e-6)
    single = fit_path(X, y, listed, ungrouped="single", **options)[0]
    assert set(single.summary().index) == set(every) and "a" in single.active_groups


def test_an_overlap_is_named():
    X = pd.DataFrame(draw(p=3)[0], columns=["MYC", "TP53", "EGFR"])
    with pytest.raises(
        ValueError, match=r'"TP53" is in the groups "death" and "repair".*Overlapping'
    ):
        fit_path(X, X.MYC, {"death": ["MYC", "TP53"], "repair": ["TP53", "EGFR"]})


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ([0, 1], "2 labels, but X has 3 columns"),
        ([0, np.nan, 1], 'column "1" is in no group'),
        ([[0, 1], [1, 2]], 'column "1" is in the groups "0" and "1"'),
        ([[0], []], "group 1 is empty"),
        ([[0, 2**70]], "no column of X"),
        ([[-1]], "holds -1"),
        ([[0.5]], "holds 0.5"),
        ([[True, False, True]], "holds True"),
        ({"size": ["height"]}, "'size' holds 'height'"),
        (0, "block size"),
        ("abc", "groups must be"),
        (by_variable(["a"]), "need column names"),
    ],
)
def test_bad_groups_are_named(groups, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fit_path(*draw(p=3), groups=groups)


def pipeline(frame, drop=None):
    levels = OneHotEncoder(sparse_output=False, handle_unknown="ignore", drop=drop)
    encoder = make_column_transformer(
        (SplineTransformer(), ["age"]), (levels, ["city", "age_group"]), remainder="passthrough"
    )
    lasso = GroupLassoCV(by_variable(frame.columns), standardize="orthonormal", rule="1se")
    return make_pipeline(encoder.set_output(transform="pandas"), lasso)


def test_a_pipeline_selects_variables_whatever_their_units_or_reference_level():
    frame, y = survey()
    plain = pipeline(frame).fit(frame, y)
    assert plain[-1].active_groups_ == ["age", "city"]
    sizes = {"age": 7, "age_group": 2, "city": 4, "income": 1}
    assert plain[-1].summary().n_columns.to_dict() == sizes

    rescaled = frame.assign(age=12 * frame.age, income=frame.income / 1e6)
    other = pipeline(frame, drop="first").fit(rescaled, y)
    assert other[-1].alpha_ == pytest.approx(plain[-1].alpha_)
    assert_allclose(other.predict(rescaled), plain.predict(frame), atol=1e-3)


def test_a_rare_level_changes_the_columns_from_fold_to_fold():
    frame, y = survey()
    assert cross_val_score(pipeline(frame), frame, y, cv=3, error_score="raise").min() > 0.5


@pytest.mark.parametrize(
    ("variables", "columns", "expected"),
    [
        ("house house_size", "house_size house_flat house_size_a", "house_size house house"),
        ("age age_group", "s__age_sp_0 s__age_group_sp_0 s__age^2", "age age_group age"),
        ("a a_b", "r__a_b o__a_b o__a_c", "a_b a a"),
        (
            "heat heat_qc",
            "heat_gas heat_oil heat_qc_fair heat_qc_good",
            "heat heat heat_qc heat_qc",
        ),
        ("heat heat_qc x", "heat_gas x heat_qc_fair", "heat x heat_qc"),
        ("city sex kind__city", "city__sex_f city__city_Oslo r__kind__city", "sex city kind__city"),
    ],
)
def test_by_variable_reads_the_columns_together(variables, columns, expected):
    assert by_variable(variables.split()).all(columns.split()) == expected.split()


@pytest.mark.parametrize(
    ("variables", "columns", "message"),
    [
        ("age dose", ["age", "dose", "age dose"], "interaction"),
        ("age dose", ["age_sp_1:dose^2"], "interaction"),
        ("house house_size", ["house_size_a"], "any of the variables"),
        ("house house_size", ["house_flat", "house_size_a"], "any of the variables"),
        ("a a_b", ["a_a", "a_b_z", "a_b_x", "a_b_y"], "any of the variables"),
        ("age", ["agent"], "none of the variables"),
    ],
)
def test_by_variable_does_not_guess(variables, columns, message):
    with pytest.raises(ValueError, match=message):
        by_variable(variables.split()).all(columns)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_by_variable_learns_the_levels_from_a_frame(frame):
    raw = {"a": ["b_x", "old age"], "a_b": ["y", "z"], "age": [1.0, 2.0]}
    columns = pd.get_dummies(pd.DataFrame(raw)).columns
    assert list(map(by_variable(frame(raw)), columns)) == ["age", "a", "a", "a_b", "a_b"]
