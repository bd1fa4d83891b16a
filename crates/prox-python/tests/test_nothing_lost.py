"""Files, data that changes, signals, memory and threads."""

import datetime as dt
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

import proximal_rs as px
from data import draw

X, y = draw(p=2)


def run(*lines):
    """In a process of its own, since it changes limits or may end it."""
    program = "\n".join(["import numpy as np, proximal_rs as px", *lines])
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize(
    "labels",
    [
        [2, 10],
        ["10", "2"],
        [False, True],
        [-1.0, 1.0],
        [2**70, 2**70 + 1],
        [Decimal(1), Decimal(5)],
        [("a", 1), ("a", 2)],
        [dt.date(2020, 1, 1), dt.date(2021, 1, 1)],
        list(pd.date_range("2020", periods=2)),
        list(pd.interval_range(0, 2)),
        list(pd.period_range("2020", periods=2, freq="M")),
    ],
    ids=str,
)
def test_labels_keep_their_type_in_a_file(tmp_path, labels):
    frame, classes = pd.DataFrame(X, columns=labels), pd.Series(labels)[(y > 0).astype(int)].array
    model = px.fit_path(
        frame,
        classes,
        dict(zip(labels, [0, 1], strict=True)) if labels[0] != 2 else None,
        "binomial",
    )[-1]
    model.save(tmp_path / "model.json")
    loaded = px.Model.load(tmp_path / "model.json")
    assert repr(loaded.active_groups) == repr(labels)
    assert repr(loaded.classes.tolist()) == repr(model.classes.tolist())
    assert loaded.score(frame, classes) == model.score(frame, classes)


def test_a_file_of_each_version_keeps_opening():
    """The files are never made again."""
    folder = Path(__file__).parents[2] / "prox-models" / "tests" / "models"
    assert px.Model.load(folder / "version-1.json").converged
    second = px.Model.load(folder / "version-2.json")
    assert second.classes.tolist() == [2, 10] and second.active_groups == [("dose", 1)]
    chances = second.predict(pd.DataFrame([[1, 0]], columns=[2020, 2021]))
    assert chances == pytest.approx([0.7], abs=1e-6)


def test_a_save_that_fails_leaves_the_file_and_its_folder_alone(tmp_path):
    file = tmp_path / "model.json"
    file.write_text("before")
    failure = run(
        "import resource, signal",
        "signal.signal(signal.SIGXFSZ, signal.SIG_IGN)",
        "model = px.fit_path([[1.0], [2.0]], [0, 1])[-1]",
        "resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))",
        f"try: model.save({str(file)!r})",
        "except OSError as error: print(error)",
    )
    assert (
        "too large" in failure and file.read_text() == "before" and [*tmp_path.iterdir()] == [file]
    )


def test_a_save_goes_through_a_link_and_keeps_the_permissions(tmp_path):
    file, link = tmp_path / "model.json", tmp_path / "latest.json"
    file.touch(0o600)
    link.symlink_to(file)
    px.fit_path(X, y)[-1].save(link)
    assert (
        link.is_symlink() and px.Model.load(file).converged and file.stat().st_mode & 0o777 == 0o600
    )


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("store", [np.array, sp.csc_array])
@pytest.mark.parametrize("change", [np.negative, lambda it: it[::-1], lambda it: it + 1e-6])
def test_a_path_refuses_an_x_that_has_changed(store, change, fit_intercept):
    x, response = store(X), y.copy()
    path = px.fit_path(x, response, fit_intercept=fit_intercept)
    expected = path.at(0.1).coef
    response[:] = 0
    assert_array_equal(path.at(0.1).coef, expected)
    entries = x.data if sp.issparse(x) else x[:, 1]
    entries[10:12] = change(entries[10:12].copy())
    for call in lambda: path.at(0.1), path.criteria:
        with pytest.raises(ValueError, match="have changed"):
            call()


def test_no_thread_outlives_ctrl_c():
    threads = run(
        "import os, signal, threading",
        "signal.signal(signal.SIGINT, signal.default_int_handler)",
        "X = np.random.default_rng(0).standard_normal((2000, 4000))",
        "count = lambda: len(os.listdir('/proc/self/task'))",
        "before, timer = count(), threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))",
        "timer.start()",
        "try: px.GroupLassoCV(500, cv=500, standardize='orthonormal').fit(X, X[:, 0])",
        "except KeyboardInterrupt: timer.join(); print(count() - before)",
    )
    assert threads == "0"


@pytest.mark.parametrize(
    "fit",
    [
        "px.GroupLassoClassifierCV().fit(np.ones((10**5, 2)), np.arange(10**5) % 900)",
        "px.fit_path(np.ones((10**5, 2)), np.ones((10**5, 500), np.float32))",
        "px.fit_path(scipy.sparse.csr_array((5, 2**28)), np.arange(5.0))",
    ],
)
def test_a_problem_too_large_for_memory_is_an_error(fit):
    refusal = run(
        "import resource, scipy.sparse",
        "resource.setrlimit(resource.RLIMIT_AS, (5 << 30,) * 2)",
        f"try: {fit}",
        "except ValueError as error: print(error)",
    )
    assert refusal.startswith("there is no memory for a fit")


@pytest.mark.parametrize("store", [np.asarray, np.asfortranarray, sp.csc_array])
def test_threads_change_no_bit(store):
    x, response = draw("binomial", n=45_000, p=53)
    settings = {"groups": np.arange(53) % 9, "family": "binomial", "alphas": [0.05, 0.04, 1e-3]}
    one, *others = (px.fit_path(store(x), response, n_threads=k, **settings) for k in (1, 2, 7))
    for other in others:
        assert_array_equal(other.coefs, one.coefs)


def test_a_multinomial_warm_start_on_raw_columns_only_gains():
    rng = np.random.default_rng(0)
    x = rng.lognormal(size=(300, 12)) * np.geomspace(0.1, 1e6, 12)
    labels = np.digitize(x[:, 0] + x[:, 5] / 150, [0.2, 0.4, 0.8])
    model = px.GroupLassoClassifier(alpha=1e-3, standardize=False, warm_start=True).fit(x, labels)
    before = model.model_.objective
    assert_allclose(model.fit(x, labels).model_.objective, before, rtol=1e-9)
    with pytest.warns(match="iteration limit"):
        model.set_params(alpha=1e-9, max_iter=3).fit(x, labels)
    assert model.model_.objective <= before
