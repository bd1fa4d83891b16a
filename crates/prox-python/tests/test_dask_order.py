"""A Dask frame's rows and columns stay paired, whatever order its partitions come in."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import KFold, PredefinedSplit

from data import draw
from proximal_rs import GroupLasso, GroupLassoClassifier, GroupLassoCV, fit_path

X, y = draw(n=1500, p=2)
NAMES = ["a", "b"]
TABLE = pd.DataFrame({"key": np.arange(1500), "a": X[:, 0], "b": X[:, 1], "y": y})
TABLE = TABLE.assign(weight=1 + (y > 0), offset=np.sin(y), site=TABLE.key % 3)


@pytest.fixture(params=["disk", "tasks"])
def merged(request):
    left, right = dd.from_pandas(TABLE.drop(columns="b"), 5), dd.from_pandas(TABLE[["key", "b"]], 4)
    return left.merge(right, on="key", shuffle_method=request.param)


def test_fits_and_scores_after_a_merge_are_those_in_memory(merged):
    def results(frame):
        x, more = frame[NAMES], (frame["weight"], frame["offset"])
        model = GroupLasso(alpha=0.01, tol=1e-9).fit(x, frame["y"], *more)
        labels = GroupLassoClassifier(tol=1e-9).fit(x, frame["y"] > 0, *more)
        scores = model.score(x, frame["y"], *more), labels.score(x, frame["y"] > 0, *more)
        return (
            *model.coef_,
            *labels.coef_[0],
            *scores,
            labels.model_.score(x, frame["y"] > 0, *more),
        )

    assert_allclose(results(merged), results(TABLE), rtol=1e-4)


def test_every_pass_draws_the_same_folds_after_a_merge(merged):
    model = GroupLassoCV(family="poisson", alphas=[0.1], cv=3)
    first = model.fit(merged[NAMES], merged["weight"]).fold_scores_
    assert_array_equal(model.fit(merged[NAMES], merged["weight"]).fold_scores_, first)


@pytest.mark.parametrize(
    "apart",
    [
        lambda frame: (frame[NAMES].persist(), frame["y"]),
        lambda frame: (frame[NAMES], frame["y"].persist()),
        lambda frame: (frame[NAMES].persist(), frame["y"].persist()),
        lambda frame: (frame[NAMES].to_dask_array(), frame["y"].to_dask_array()),
        lambda frame: (frame[NAMES].to_dask_array(lengths=True), y),
        lambda frame: (frame[NAMES], dd.from_pandas(TABLE["y"], 5)),
        lambda frame: (frame[NAMES].compute(), frame["y"]),
        lambda frame: (frame[NAMES].persist().values, frame["y"].persist().values),
        lambda frame: (frame[NAMES].values.persist(), frame["y"].values),
    ],
)
def test_parts_that_were_shuffled_apart_are_refused(merged, apart):
    with pytest.raises(ValueError, match="may have their rows in different orders"):
        fit_path(*apart(merged))


@pytest.fixture(params=["local", "distributed"])
def scheduler(request):
    if request.param == "local":
        yield
    else:
        with Client(processes=False, threads_per_worker=2, dashboard_address="127.0.0.1:0"):
            yield


def assert_paired(x, response):
    expected = GroupLasso(alpha=0.01, tol=1e-9).fit(X, y)
    model = GroupLasso(alpha=0.01, tol=1e-9).fit(x, response)
    assert_allclose(model.coef_, expected.coef_, atol=1e-4)
    assert_allclose(model.score(x, response), expected.score(X, y), atol=1e-4)


@pytest.mark.usefixtures("scheduler")
def test_parts_that_were_persisted_together_are_accepted():
    # Neither has known divisions, which would pair the rows by themselves.
    plain = dd.from_pandas(TABLE, 5).clear_divisions()
    merged = plain.drop(columns="b").merge(dd.from_pandas(TABLE[["key", "b"]], 4), on="key")
    for frame in plain, merged:
        assert_paired(*dask.persist(frame[NAMES], frame["y"]))
        assert_paired(*dask.persist(frame[NAMES].fillna(0), frame[["y"]] + 0))
        assert_paired(*(part.values for part in dask.persist(frame[NAMES], frame["y"])))
    for frame in plain, merged.persist():
        for lengths in None, True:
            arrays = frame[NAMES].to_dask_array(lengths), frame["y"].to_dask_array(lengths)
            assert_paired(*dask.persist(*arrays))


def test_parts_that_were_never_shuffled_may_be_persisted_apart():
    frame = dd.from_pandas(TABLE, 5).clear_divisions()
    assert_paired(frame[NAMES].persist(), frame["y"].persist())
    assert_paired(frame[NAMES], frame["y"].persist())
    assert_paired(frame[NAMES].to_dask_array(lengths=True).persist(), y)
    assert_paired(TABLE[NAMES], frame["y"].persist())


def test_the_index_betrays_parts_that_were_persisted_in_different_orders():
    frame = dd.from_pandas(TABLE, 5).clear_divisions()
    for mixed in frame.shuffle("site"), frame.map_partitions(lambda part: part[::-1]):
        with pytest.raises(ValueError, match="index labels of X in another order"):
            fit_path(frame[NAMES].persist(), mixed["y"].persist())


def test_the_labels_of_x_in_another_order_are_refused():
    mixed = TABLE.sample(frac=1, random_state=0)
    for x, response in [
        (dd.from_pandas(mixed[NAMES], 1), mixed["y"]),
        (dd.from_pandas(TABLE[NAMES], 4), dd.from_pandas(mixed["y"], 4, sort=False)),
        (mixed[NAMES], dd.from_pandas(mixed["y"], 4)),
    ]:
        with pytest.raises(ValueError, match="index labels of X in another order"):
            fit_path(x, response)


def test_a_splitter_is_refused_after_a_shuffle(merged):
    whole = merged[[*NAMES, "y"]].to_dask_array(lengths=True)
    with pytest.raises(ValueError, match="different orders"):
        GroupLassoCV(cv=KFold(3)).fit(whole[:, :2], whole[:, 2])


def test_parts_pair_if_they_share_a_persisted_frame_or_a_unique_index(merged):
    kept, indexed = merged.persist(), merged.set_index("key")
    expected = GroupLasso(alpha=0.01).fit(X, y).coef_
    for x, response in [
        (kept[NAMES], kept["y"]),
        (kept[NAMES].to_dask_array(lengths=True), kept["y"]),
        dask.persist(indexed[NAMES], indexed["y"]),
    ]:
        assert_allclose(GroupLasso(alpha=0.01).fit(x, response).coef_, expected, atol=1e-4)
    repeated = merged.set_index("site")
    with pytest.raises(ValueError, match="the index does not show"):
        fit_path(repeated[NAMES].persist(), repeated["y"])


def test_partitions_are_read_by_column_name():
    def frame(second):
        parts = [TABLE[:700][NAMES], TABLE[700:][second]]
        return dd.from_map(lambda part: part, parts, meta=parts[0][:0], enforce_metadata=False)

    response = dd.from_map(lambda rows: TABLE.y[rows], [slice(700), slice(700, None)])
    model = GroupLasso(alpha=0.01).fit(frame(["b", "a"]), response)
    assert_allclose(model.predict(frame(["b", "a"])).compute(), model.predict(TABLE[NAMES]))
    assert_allclose(model.coef_, GroupLasso(alpha=0.01).fit(X, y).coef_, atol=1e-4)
    with pytest.raises(ValueError, match="must have"):
        model.fit(frame(["a", "y"]), response)


def test_fold_labels_and_ordered_categories():
    grade = pd.Categorical(np.where(y > 0, "high", "low"), ["low", "high"], ordered=True)
    frame, settings = dd.from_pandas(TABLE.assign(grade=grade), 3), {"alphas": [0.1, 0.01]}
    expected = GroupLassoCV(cv=PredefinedSplit(TABLE.site), **settings).fit(X, y).cv_scores_
    model = GroupLassoCV(cv=frame["site"], **settings).fit(frame[NAMES], frame["y"])
    assert_allclose(model.cv_scores_, expected, rtol=1e-4)
    lazy = da.from_array(X, chunks=500)
    for folds in TABLE.site, da.from_array(TABLE.site.to_numpy(), chunks=500):
        assert_allclose(model.set_params(cv=folds).fit(lazy, y).cv_scores_, expected, rtol=1e-4)
    path = fit_path(frame[NAMES], frame["grade"], family="binomial", alphas=[0.01])
    assert path.classes.tolist() == ["low", "high"] and path.coefs[0, 0] > 0


def test_huber_and_a_single_event_are_cross_validated_as_in_memory():
    wild, lazy = np.where(np.arange(1500) == 7, 1e6, y), da.from_array(X, chunks=500)
    for family, response in ("huber", wild), ("binomial", wild > 1e5):
        model = GroupLassoCV(family=family, alphas=[0.3, 1e-3], cv=KFold(3), tol=1e-9)
        expected = model.fit(X, response).cv_scores_, model.cv_standard_errors_
        found = model.fit(lazy, response).cv_scores_, model.cv_standard_errors_
        assert_allclose(found, expected, rtol=1e-3, atol=1e-15)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_a_path_refuses_partitions_that_have_changed(family):
    table = TABLE.copy()
    frame = dd.from_map(lambda start: table[start : start + 500], [0, 500, 1000])
    path = fit_path(frame[NAMES], frame["weight"], family=family, n_alphas=2)
    assert path.at(0.1).converged
    table["weight"] = table["weight"].to_numpy()[::-1]
    with pytest.raises(ValueError, match="have changed"):
        path.at(0.1)


@pytest.mark.parametrize(
    "estimator", [GroupLasso(), GroupLassoClassifier(), GroupLassoCV(cv=KFold(2))]
)
def test_a_lazy_vector_beside_a_local_x_is_computed_once(estimator):
    reads = []

    def lazy(values):
        read = dask.delayed(lambda: reads.append(None) or values)
        return da.from_delayed(read(), values.shape, values.dtype)

    labels, ones = (y > 0).astype(float), np.ones(len(y))
    estimator.fit(X, lazy(labels), lazy(ones), lazy(ones))
    assert len(reads) == 3
    estimator.score(X, lazy(labels), lazy(ones), lazy(ones))
    assert len(reads) == 6
