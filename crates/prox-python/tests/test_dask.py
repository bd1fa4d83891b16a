"""Dask arrays and data frames, against the same fits in memory."""

import os
import pickle

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.base import clone
from sklearn.model_selection import KFold, ShuffleSplit, StratifiedKFold

from proximal_rs import (
    GroupLasso,
    GroupLassoClassifier,
    GroupLassoClassifierCV,
    GroupLassoCV,
    GroupMCP,
    LatentGroupLasso,
    SparseGroupLasso,
    _native,
    fit_path,
)

N, CHUNKS = 1200, (500, 0, 1, 699)
FAMILIES = ["gaussian", "binomial", "poisson", "huber"]


def draw(family, n=N, p=9):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, p)) + 0.5 * rng.standard_normal((n, 1))
    link = X[:, :3] @ [0.5, -0.4, 0.3]
    y = {"binomial": rng.binomial(1, expit(2 * link)), "poisson": rng.poisson(np.exp(link))}
    return X, y.get(family, link + rng.standard_normal(n))


def split(values):
    return da.from_array(values, chunks=(CHUNKS, *values.shape[1:]))


def counted(X, reads):
    def read(block):
        reads.append(len(block))
        return block

    return da.from_array(X, chunks=(len(X) // 4, -1)).map_blocks(read, meta=X[:0])


def assert_same_path(path, expected):
    assert path.converged.all() and np.all(np.nan_to_num(path.gaps) <= 1e-4 * path.objectives)
    assert_allclose(path.alphas, expected.alphas, rtol=1e-7)
    assert_allclose(path.objectives, expected.objectives, rtol=1e-6)
    assert_allclose(path.coefs, expected.coefs, atol=1e-3)
    assert_allclose(path.deviance_explained, expected.deviance_explained, atol=1e-4)
    assert_array_equal(np.isnan(path.gaps), np.isnan(expected.gaps))


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    "settings",
    [
        {"groups": 3, "standardize": "orthonormal"},
        {
            "groups": [[0, 1], [4, 5]],
            "ungrouped": "unpenalized",
            "fit_intercept": False,
            "positive": True,
        },
        {"groups": 3, "penalty": SparseGroupLasso(), "standardize": True},
        {"groups": 3, "penalty": GroupMCP(30)},
        {"groups": [[0, 1, 2], [2, 3, 4], [4, 5, 6, 7, 8]], "penalty": LatentGroupLasso()},
    ],
)
def test_a_path_is_that_in_memory(family, settings):
    X, y = draw(family)
    X[:, 1] += 1e8 * settings.get("fit_intercept", True)
    weights, offset = np.arange(N) % 3.0 * (np.arange(N) != 500), np.sin(np.arange(N))
    settings = {"family": family, "tol": 1e-6, "n_alphas": 6, "alpha_min_ratio": 0.02, **settings}
    path = fit_path(split(X), split(y), sample_weight=split(weights), offset=offset, **settings)
    expected = fit_path(X, y, sample_weight=weights, offset=offset, **settings)
    assert_same_path(path, expected)
    assert_allclose(
        path.predict(split(X), offset).compute(), expected.predict(X, offset), atol=1e-2
    )
    assert_allclose(path.summary().spread, expected.summary().spread, atol=1e-3)
    assert_allclose(path.criteria(), expected.criteria(), rtol=1e-3)
    score = path[3].score(split(X), split(y), weights, offset)
    assert score == pytest.approx(expected[3].score(X, y, weights, offset), abs=1e-4)


@pytest.mark.parametrize("standardize", [False, "orthonormal"])
def test_least_squares_takes_one_pass_with_cross_validation(standardize):
    reads = []
    X = counted(draw("gaussian")[0], reads)
    y = X[:, 0] + da.random.default_rng(0).standard_normal(N, chunks=N // 4)
    model = GroupLassoCV(3, standardize=standardize, rule="1se").fit(X, y)
    assert sum(reads) == N and model.active_groups_ == [0] and model.out_of_fold_ is None


def test_a_data_frame_is_read_once_and_keeps_its_names():
    X, y = draw("gaussian")
    frame, reads = pd.DataFrame(X, columns=list("abcdefghi")).assign(y=y), []

    def read(start):
        reads.append(start)
        return frame[start : start + 400]

    lazy = dd.from_map(read, [0, 400, 800], meta=frame[:0])
    groups = {"signal": ["a", "b", "c"], "noise": list("defghi")}
    model = GroupLassoCV(groups, rule="1se").fit(lazy.drop(columns="y"), lazy["y"])
    assert sorted(reads) == [0, 400, 800] and model.active_groups_ == ["signal"]
    assert list(model.feature_names_in_) == list("abcdefghi")
    expected = model.predict(frame.drop(columns="y"))
    assert_allclose(model.predict(lazy.drop(columns="y")).compute(), expected)
    assert model.score(lazy.drop(columns="y"), lazy["y"]) == pytest.approx(
        model.score(frame.drop(columns="y"), y)
    )


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_a_family_takes_fewer_passes_than_alphas_and_its_folds_share_them(family):
    (X, y), reads = draw(family), []
    fit_path(counted(X, reads), y, 3, family, n_alphas=30)
    alone = sum(reads) / N
    assert alone < 30
    GroupLassoCV(3, family, alphas=np.geomspace(0.1, 1e-5, 30), cv=5).fit(counted(X, reads), y)
    assert sum(reads) / N - alone <= 2.5 * alone


def test_only_summaries_travel(monkeypatch):
    sizes, merge = [], _native.merge
    monkeypatch.setattr(_native, "merge", lambda all: sizes.extend(map(len, all)) or merge(all))
    X, y = draw("binomial", n=40_000)
    fit_path(da.from_array(X, chunks=(20_000, 4)), y, 3, "binomial", n_alphas=3)
    assert 0 < max(sizes) <= 8 * 10 * 14 + 1  # The last byte counts the nearly constant columns.


@pytest.mark.parametrize(
    ("model", "family"),
    [
        (GroupLassoCV(3, cv=KFold(3, shuffle=True, random_state=0), standardize=True), "gaussian"),
        (GroupLassoCV(3, cv=KFold(3), standardize="orthonormal"), "gaussian"),
        (GroupLassoCV(3, cv=KFold(3), scoring="absolute_error"), "gaussian"),
        (GroupLassoCV(3, "poisson", cv=KFold(3), standardize="orthonormal"), "poisson"),
        (GroupLassoClassifierCV(3, cv=StratifiedKFold(3), scoring="misclassification"), "binomial"),
    ],
)
def test_the_same_folds_give_the_same_curve(model, family):
    X, y = draw(family)
    # A held-out row far outside the training rows, and a column that is constant in one fold.
    X[:, 7], X[:, 8] = 1e-6 * X[:, 7] + (np.arange(N) == 3), np.arange(N) == 5
    y = np.array(["no", "yes"])[y] if family == "binomial" else y
    model.set_params(alphas=[0.2, 0.05, 0.01], tol=1e-7)
    expected, model = clone(model).fit(X, y), model.fit(split(X), split(y))
    assert_allclose(model.fold_scores_, expected.fold_scores_, rtol=1e-4)
    assert model.alpha_ == expected.alpha_
    assert model.score(split(X), split(y)) == pytest.approx(expected.score(X, y), rel=1e-4)
    refit = pickle.loads(pickle.dumps(model.refit(split(X), split(y), ridge=0.1)))
    assert_allclose(refit.coef_, expected.refit(X, y, ridge=0.1).coef_, rtol=1e-3, atol=1e-4)


def test_rows_of_one_cv_group_stay_in_one_fold():
    # Each pair of twins has a column of its own, which only helps if the other twin trains.
    twins = np.arange(N) % 200
    X, y = np.eye(200)[twins], np.random.default_rng(0).standard_normal(200)[twins]
    model = GroupLassoCV(alphas=[1e-5], cv=4)
    assert model.fit(split(X), y).cv_scores_[0] < 0.1
    assert model.fit(split(X), y, cv_groups=split(twins.astype(str))).cv_scores_[0] > 0.8


def test_a_few_cv_groups_get_the_folds_that_they_get_in_memory():
    (X, y), sites = draw("gaussian"), np.array(list("abcde"))[np.int64(np.arange(N) ** 0.23 % 5)]
    model = GroupLassoCV(3, alphas=[0.1], cv=4)
    expected = clone(model).fit(X, y, cv_groups=sites).fold_scores_
    assert_allclose(
        model.fit(split(X), y, cv_groups=split(sites)).fold_scores_, expected, rtol=1e-4
    )
    assert len(model.fit(split(X), y, cv_groups=split(sites == "c")).fold_scores_) == 2
    with pytest.raises(ValueError, match="groups of rows is 1, but must be at least 2"):
        model.fit(split(X), y, cv_groups=split(sites == "z"))
    with pytest.raises(ValueError, match=r"cv_groups\[600\] is missing"):
        model.fit(split(X), y, cv_groups=split(np.where(np.arange(N) == 600, np.nan, y)))


def test_r_squared_with_an_offset_is_that_in_memory():
    (X, y), offset = draw("gaussian"), 5 * np.sin(np.arange(N))
    model = GroupLasso(3, 0.05).fit(X, y + offset, offset=offset)
    expected = model.score(X, y + offset, offset=offset)
    assert model.score(split(X), y + offset, offset=offset) == pytest.approx(expected)


@pytest.mark.parametrize("kind", ["boolean", "bool[pyarrow]", "Int64", "category", "string"])
def test_labels_of_any_pandas_type(kind):
    X, y = draw("binomial")
    frame = pd.DataFrame(X).assign(y=pd.Series(y == 1).astype(kind))
    lazy = dd.from_pandas(frame, npartitions=3)
    model = GroupLassoClassifier(3).fit(lazy[list(range(9))], lazy["y"])
    expected = GroupLassoClassifier(3).fit(X, frame["y"])
    assert repr(model.classes_) == repr(expected.classes_)
    assert model.score(lazy[list(range(9))], lazy["y"]) == expected.score(X, frame["y"].to_numpy())


def test_a_classifier_predicts_lazily():
    X, y = draw("binomial")
    y = np.array(["no", "yes"], dtype=object)[np.sort(y)]
    X = X[np.argsort(draw("binomial")[1], kind="stable")]
    model = GroupLassoClassifier(3).fit(split(X), split(y))
    assert list(model.classes_) == ["no", "yes"]
    for method in model.predict, model.predict_proba, model.decision_function:
        lazy = method(split(X))
        assert isinstance(lazy, da.Array) and lazy.shape == method(X).shape
    assert_array_equal(model.predict(split(X)).compute(), model.predict(X))
    assert_allclose(model.predict_proba(split(X)).compute(), model.predict_proba(X))


@pytest.mark.parametrize("family", ["gaussian", "multinomial"])
def test_several_responses_with_weights_and_offsets(family):
    X, y = draw("gaussian")
    # The block of one row has no weight, and the first block lacks the last class.
    weights, offset = np.arange(N) % 3.0 * (np.arange(N) != 500), np.sin(X[:, 3:6] * 9)
    classes = (y > 0) + (np.arange(N) > 500) * (y > 1) * 1
    y = np.c_[y, X[:, 4] - y, X[:, 0] ** 2] if family == "gaussian" else classes
    settings = {"groups": 3, "family": family, "tol": 1e-8, "n_alphas": 4, "alpha_min_ratio": 0.1}
    lazy_y = split(y).rechunk({-1: 1}) if family == "gaussian" else split(y)
    path = fit_path(split(X), lazy_y, sample_weight=weights, offset=split(offset), **settings)
    expected = fit_path(X, y, sample_weight=weights, offset=offset, **settings)
    assert_same_path(path, expected)
    lazy = path.predict(split(X), offset)
    assert_allclose(lazy.compute(), expected.predict(X, offset), atol=1e-3)
    score = path[3].score(split(X), lazy_y, weights, offset)
    assert score == pytest.approx(expected[3].score(X, y, weights, offset), abs=1e-5)


def test_several_responses_and_the_square_root_take_one_pass():
    (X, y), reads = draw("gaussian"), []
    for model, response in [(GroupLassoCV(3), np.c_[y, X[:, 4]]), (GroupLassoCV(3, "sqrt"), y)]:
        reads.clear()
        model.set_params(cv=KFold(3), n_alphas=5, tol=1e-7).fit(counted(X, reads), response)
        assert sum(reads) == N
        expected = clone(model).fit(X, response)
        assert_allclose(model.fold_scores_, expected.fold_scores_, rtol=1e-4)
        score = model.score(split(X), response)
        assert score == pytest.approx(expected.score(X, response), abs=1e-5)


def test_contributions_of_an_array_are_lazy():
    (X, y), reads = draw("gaussian"), []
    model = GroupLasso(3, 0.05).fit(X, np.c_[y, X[:, 4]])
    lazy = model.contributions(counted(X, reads), 1)
    assert not reads
    pd.testing.assert_frame_equal(lazy.compute(), model.contributions(X, 1))


def test_sparse_blocks_and_proportions_of_successes():
    X, y = draw("gaussian")
    X, y = X * (X > 1), np.r_[np.zeros(500), expit(y[500:])]
    path = fit_path(split(X).map_blocks(sp.csr_matrix), y, 3, "binomial", n_alphas=4)
    assert_same_path(path, fit_path(X, y, 3, "binomial", n_alphas=4))


def test_a_fit_beyond_the_digits_of_the_moments_takes_more_passes():
    X, y = draw("gaussian")
    X[:, 4], y = X[:, 3], X[:, 0] + 1e-9 * y
    path, expected = (fit_path(x, y, 3, alphas=[1e-3, 1e-13, 0]) for x in (split(X), X))
    assert path.converged.all()
    assert_allclose(path.objectives, expected.objectives, rtol=1e-4)


def test_separation_by_unpenalised_columns_is_named():
    X, _ = draw("gaussian")
    with pytest.raises(ValueError, match=r"no minimiser exists.*column 0"):
        fit_path(
            split(X), X[:, 0] > 0, [[1, 2, 3, 4, 5, 6, 7, 8]], "binomial", ungrouped="unpenalized"
        )


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        (lambda X, y: fit_path(da.tile(X, 500), y > 0, 3, "binomial"), "4096.*memory-mapped"),
        (
            lambda X, y: GroupLassoCV().fit(da.tile(X, 400), y),
            "folds is 10, but must be from 2 to 5",
        ),
        (lambda X, y: fit_path(X, y, family="cox"), "one machine"),
        (lambda X, y: fit_path(X, y, family="quantile"), "one machine"),
        (lambda X, y: fit_path(X, y, sample_weight=X[:, :2]), "sample_weight has too many"),
        (lambda X, y: fit_path(X, y, family="multinomial", offset=y), "a column for each class"),
        (lambda X, y: fit_path(X, y[1:]), "1199 entries, but X has 1200 rows"),
        (lambda X, y: fit_path(X[y > 0], np.zeros(5)), "same blocks"),
        (lambda X, y: fit_path(X, y, tol=2), "tol is 2"),
        (lambda X, y: GroupLassoCV(cv=ShuffleSplit()).fit(X, y), "hold out each row once"),
        (lambda X, y: GroupLassoClassifierCV(scoring="auc").fit(X, y > 0), "deviance"),
        (lambda X, y: GroupLasso().fit(*draw("gaussian")).plot_contributions(X), "X.compute"),
    ],
)
def test_what_is_not_supported_is_refused_before_any_pass(fit, message):
    reads = []
    X = counted(draw("gaussian")[0], reads)
    with pytest.raises(ValueError, match=message):
        fit(X, X[:, 0])
    assert not reads


def test_bad_data_is_named():
    X, y = draw("gaussian")
    with pytest.raises(ValueError, match="a family for as many classes"):
        fit_path(split(X), np.arange(N) % 3, family="binomial")
    with pytest.raises(ValueError, match="more than 1024 classes"):
        GroupLassoClassifier().fit(split(X), np.arange(N))
    with pytest.raises(ValueError, match=r"in block 3, counting from its first row: y\[9, 1\]"):
        fit_path(split(X), np.c_[y, np.where(np.arange(N) == 510, np.nan, y)])
    with pytest.raises(ValueError, match="y is 0 in every row"):
        fit_path(split(X), 0 * y, family="poisson")
    X[700, 2] = np.nan
    with pytest.raises(ValueError, match=r"X\[700, 2\] is NaN"):
        fit_path(split(X), y)


@pytest.fixture
def client():
    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **addresses) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.mark.parametrize(("family", "fatal_read"), [("gaussian", 2), ("binomial", 40)])
def test_two_worker_processes_give_the_same_bits_even_if_one_ends(
    client, tmp_path, family, fatal_read
):
    def read(block):
        for count in range(1, 10_000):
            try:
                (tmp_path / str(count)).touch(exist_ok=False)
            except FileExistsError:
                continue
            return os._exit(1) if count == fatal_read else block

    X, y = (da.from_array(values, chunks=300) for values in draw(family))
    model = GroupLassoCV(3, family, alphas=[0.1, 0.01], cv=3)
    with dask.config.set(scheduler="sync"):
        expected, before = clone(model).fit(X, y), set(client.run(os.getpid).values())
    persisted = clone(model).fit(*client.persist([X, y]))
    model.fit(X.map_blocks(read, meta=np.empty((0, 0))), y)
    client.wait_for_workers(2, timeout=120)
    assert len(before) == 2 and len(before - set(client.run(os.getpid).values())) == 1
    for fit in persisted, model:
        assert_array_equal(fit.cv_scores_, expected.cv_scores_)
        assert_array_equal(fit.path_.coefs, expected.path_.coefs)
