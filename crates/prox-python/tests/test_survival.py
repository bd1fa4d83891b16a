"""Survival data in the forms that people have it."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from data import survival
from proximal_rs import GroupLasso

X, Y = survival()
TIME, EVENT, STRATUM = Y.T
LONG = STRATUM.astype(np.int64) + 2**62
DAYS = pd.to_timedelta(TIME, unit="D")


def fit(y, x=X, groups=None):
    return GroupLasso(groups, 0.02, "cox", tol=1e-10).fit(x, y).coef_


@pytest.mark.parametrize(
    "y",
    [
        pd.DataFrame({"stratum": STRATUM, "event": EVENT == 1, "time": TIME}),
        pd.DataFrame({"Status": EVENT, "Duration": DAYS, "site": np.where(STRATUM, "a", "b")}),
        pd.DataFrame({"site": np.where(STRATUM, "a", "b"), "event": EVENT, "time": TIME}),
        pd.DataFrame({"weeks": TIME / 7, "arrest": EVENT, "pair": LONG}),
        pd.DataFrame({"time": TIME, "event": pd.array(EVENT == 1), "strata": STRATUM / 10}),
        pl.DataFrame({"event": EVENT == 1, "stop": DAYS.to_numpy(), "stratum": LONG}),
        pd.DataFrame({"event": EVENT, "stop": TIME, "stratum": STRATUM, "start": 0}),
        np.rec.fromarrays([EVENT == 1, TIME, LONG], names="status,survival_in_days,stratum"),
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
        (pd.DataFrame({"time": TIME, "event": EVENT, "age_at_entry": STRATUM}), "entry times"),
        (pd.DataFrame({"time": 0, "time2": TIME, "event": EVENT}), "entry times"),
        (pd.DataFrame({"since": STRATUM, "time": TIME, "event": EVENT}), "entry times"),
        (np.c_[TIME, EVENT, TIME / 3], "entry times"),
        (np.c_[TIME + 40, EVENT, np.arange(80) // 2], "entry times"),
        (pd.DataFrame({"time": TIME, "event": EVENT, "startTime": STRATUM}), "entry times"),
        (pd.DataFrame({"time": TIME, "right_censored": 1 - EVENT}), "its opposite"),
        (pd.DataFrame({"time": TIME, "censored": 1 - EVENT}), "its opposite"),
        (pd.DataFrame({"time": TIME, "stratum": STRATUM}), "time and event"),
        (pd.DataFrame({"time": pd.Timestamp(0) + DAYS, "event": EVENT}), "must be a duration"),
        (pd.DataFrame({"time": DAYS.where(np.arange(80) != 4), "event": EVENT}), "row 4 .* NaT"),
        (np.c_[TIME - 2, EVENT], "a time must be finite and at least 0"),
        (np.c_[TIME, EVENT, LONG], "too long for floats"),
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
    with pytest.raises(ValueError, match="no minimiser exists: the unpenalised column spared"):
        fit(Y, frame, [["dose"]])


def test_a_record_of_a_flag_and_a_time_is_read_by_its_types():
    record = np.rec.fromarrays([EVENT == 1, TIME], names=["fstat", "lenfol"])
    assert_allclose(fit(record), fit(Y[:, :2]))
