"""Survival data in the forms that people have it."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import KFold, cross_val_score

from data import survival
from proximal_rs import GroupLasso, GroupLassoCV, Survival

X, Y = survival()
TIME, EVENT, STRATUM = Y.T
LONG = STRATUM.astype(np.int64) + 2**62
DAYS = pd.to_timedelta(TIME, unit="D")


def fit(y, x=X, groups=None):
    return GroupLasso(groups, 0.02, "cox", tol=1e-10, ungrouped="unpenalized").fit(x, y).coef_


@pytest.mark.parametrize(
    "y",
    [
        pd.DataFrame({"stratum": STRATUM, "event": EVENT == 1, "time": TIME}),
        pd.DataFrame({"status": EVENT, "duration": DAYS, "strata": np.where(STRATUM, "a", "b")}),
        pa.table({"stratum": np.where(STRATUM, "a", "b"), "event": EVENT, "time": TIME}),
        Survival(TIME / 7, EVENT, stratum=LONG),
        Survival(pd.Series(DAYS), pl.Series(EVENT == 1), stratum=pd.Categorical(STRATUM)),
        Survival(TIME.tolist(), EVENT.tolist(), start=np.zeros(80), stratum=STRATUM.tolist()),
        pd.DataFrame({"time": TIME, "event": pd.array(EVENT == 1), "strata": STRATUM / 10}),
        pl.DataFrame({"event": EVENT == 1, "stop": DAYS.to_numpy(), "stratum": LONG}),
        pd.DataFrame({"event": EVENT, "stop": TIME, "stratum": STRATUM, "start": 0}),
        np.rec.fromarrays([EVENT == 1, TIME, LONG], names="status,time,stratum"),
        list(zip(TIME.tolist(), EVENT.tolist(), LONG.tolist(), strict=True)),
        np.c_[(TIME / 10 + np.arange(80) / 7) - np.arange(80) / 7, EVENT, STRATUM],
    ],
)
def test_every_form_gives_the_same_fit(y):
    assert_array_equal(fit(y), fit(Y))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (pd.DataFrame({"start": 1, "stop": TIME, "event": EVENT}), "starts at 1 and stops at 1"),
        (pd.DataFrame({"start": 0, "stop": DAYS, "event": EVENT}), "both be numbers"),
        (pd.DataFrame({"start": 0, "duration": TIME, "event": EVENT}), "not its duration"),
        (pd.DataFrame({"time": TIME, "event": EVENT, "id": STRATUM}), r'"id".*y=Survival\('),
        (pd.DataFrame({"time": 0, "stop": TIME, "event": EVENT}), r"y=Survival\("),
        (pd.DataFrame({"AVAL": TIME, "CNSR": 1 - EVENT}), r'"CNSR".*y=Survival\('),
        (pa.table({"time": TIME, "censored": 1 - EVENT}), r'"censored".*y=Survival\('),
        (pd.DataFrame({"time": TIME, "stratum": STRATUM}), r"y=Survival\("),
        (pd.DataFrame(Y), r"y=Survival\("),
        (np.c_[TIME, EVENT, TIME / 3], "third column of y is the stratum"),
        (np.c_[0 * TIME, TIME + 1, EVENT], "an event must be 0 or 1"),
        (Survival(pd.Timestamp(0) + DAYS, EVENT), "holds dates: subtract"),
        (pd.DataFrame({"time": DAYS.where(np.arange(80) != 4), "event": EVENT}), "row 4 .* NaT"),
        (np.c_[TIME - 2, EVENT], "a time must be finite and at least 0"),
        (np.c_[TIME, EVENT, LONG], "only short whole numbers"),
        (np.c_[TIME, EVENT, np.arange(80)], "a stratum of its own"),
        (np.ma.masked_equal(Y, 1), "masked"),
        (TIME, "the columns time and event"),
    ],
)
def test_what_could_be_misread_is_refused(y, message):
    with pytest.raises(ValueError, match=message):
        fit(y)


@pytest.mark.parametrize("unit", [1e-3, 0.1, 1e5])
def test_a_free_column_that_is_constant_in_each_stratum_gets_zero(unit):
    groups = [[j] for j in range(9)]
    assert_allclose(fit(Y, np.c_[X, unit * STRATUM + 7], groups), [*fit(Y), 0], atol=1e-7)


def test_a_free_level_without_events_is_named():
    frame = pd.DataFrame({"dose": X[:, 0], "spared": (EVENT == 0) & (X[:, 1] > 0)})
    with pytest.raises(ValueError, match="predicted exactly by the unpenalised column spared"):
        fit(Y, frame, [["dose"]])


@pytest.mark.parametrize("names", [["fstat", "lenfol"], ["exit", "tenure"], ["time", "event"]])
def test_scikit_survivals_array_is_the_event_and_then_the_time(names):
    assert_allclose(fit(np.rec.fromarrays([EVENT == 1, TIME], names=names)), fit(Y[:, :2]))


def test_scikit_learn_splits_a_survival():
    model, folds = GroupLassoCV(family="cox", cv=KFold(3)), KFold(2)
    found = cross_val_score(model, X, Survival(TIME, EVENT, stratum=STRATUM), cv=folds)
    assert_array_equal(found, cross_val_score(model, X, Y, cv=folds))


def test_the_columns_of_a_survival_pair_with_the_rows_of_x():
    with pytest.raises(ValueError, match="event has 79 entries, but time has 80"):
        Survival(TIME, EVENT[1:])
    with pytest.raises(ValueError, match="event has the index labels of X in another order"):
        fit(Survival(TIME, pd.Series(EVENT).sort_values()), pd.DataFrame(X))
    with pytest.raises(TypeError, match="picks rows by position"):
        Survival(TIME, EVENT)[pd.Index([3, 1])]
    with pytest.raises(TypeError, match='family="cox"'):
        GroupLasso().fit(X, Survival(TIME, EVENT))


@pytest.mark.parametrize("origin", [1.7e9, 1.7e12])
def test_the_origin_of_time_does_not_matter(origin):
    starts = np.arange(80.0) % 5
    expected = fit(Survival(starts + TIME, EVENT, start=starts))
    assert_allclose(fit(Survival(origin + starts + TIME, EVENT, start=origin + starts)), expected)
