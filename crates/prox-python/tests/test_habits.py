"""What Python programs expect: pickles, searches, signals, forks and exceptions."""

import multiprocessing
import os
import pickle
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV

from data import LABELS, draw
from proximal_rs import GroupLasso, GroupLassoClassifierCV, GroupLassoCV, Model, fit_path


def test_pickles_and_files_hold_the_versioned_format(tmp_path):
    X, y = draw("binomial")
    model = GroupLassoClassifierCV(LABELS, cv=3).fit(X, np.array(["no", "yes"])[y])
    saved = pickle.dumps(model)
    loaded = pickle.loads(saved)
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert_array_equal(loaded.path_.coefs, model.path_.coefs)
    assert loaded.summary().equals(model.summary())
    with pytest.raises(ValueError, match="format version 9"):
        pickle.loads(saved.replace(b'"version":1', b'"version":9'))

    model.model_.save(tmp_path / "model.json")
    from_file = Model.load(tmp_path / "model.json")
    assert_array_equal(from_file.predict(X), model.predict_proba(X)[:, 1])
    assert from_file.classes.tolist() == ["no", "yes"]


def test_a_pickled_path_leaves_its_data_behind():
    X, y = draw(n=5000)
    saved = pickle.dumps(fit_path(X, y, n_alphas=3))
    assert len(saved) < X.nbytes / 10
    with pytest.raises(ValueError, match="no longer has its data"):
        pickle.loads(saved).criteria()


def test_a_grid_search():
    search = GridSearchCV(GroupLasso(LABELS), {"alpha": [10, 0.05]}, n_jobs=2).fit(*draw())
    assert search.best_params_ == {"alpha": 0.05}


def test_a_progress_bar_on_request(capsys):
    GroupLassoCV(cv=3, alphas=[0.1, 0.2]).fit(*draw())
    assert capsys.readouterr() == ("", "")
    GroupLassoCV(cv=3, alphas=[0.1, 0.2], progress=True).fit(*draw())
    assert "8/8" in capsys.readouterr().err


@pytest.fixture
def terminal_sigint():
    """A background job inherits SIGINT as ignored, and Python then installs no handler."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.mark.parametrize(
    ("shape", "settings", "delay"),
    [((500, 5000), {"cv": 500}, 0.3), ((3000, 500), {"terms": "pairs"}, 1.5)],
)
def test_ctrl_c_ends_a_fit_that_has_released_the_gil(terminal_sigint, shape, settings, delay):
    X, y = draw("gaussian", *shape)
    sent = []

    def interrupt():
        sent.append(time.monotonic())
        os.kill(os.getpid(), signal.SIGINT)

    threading.Timer(delay, interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        GroupLassoCV(**settings).fit(X, y)
    assert time.monotonic() - sent[0] < 1


def best_alpha():
    return GroupLassoCV(LABELS, n_threads=2).fit(*draw()).alpha_


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_fits_after_its_parent():
    expected = best_alpha()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(best_alpha).get(60) == expected


JUNK = [-1, 10**30, np.nan, "junk", [[1, 2], [-3]], object(), 1j]
SETTINGS = "groups family alphas n_alphas alpha_min_ratio max_active_groups cv scoring rule"
SETTINGS += " random_state group_weights fit_intercept standardize tol max_iter n_threads"
SETTINGS += " penalty positive ungrouped"


@pytest.mark.parametrize("setting", SETTINGS.split())
def test_junk_is_refused(setting):
    for junk in JUNK:
        with pytest.raises((ValueError, TypeError)):
            GroupLassoCV(**{setting: junk}).fit(*draw(n=12, p=4))


def test_a_corrupt_sparse_matrix_is_refused():
    X, y = draw()
    X = sp.csc_array(X)
    X.indices[3] = 10**6
    with pytest.raises(ValueError, match=r"indices\[3\]"):
        fit_path(X, y)


def test_the_first_releases_pickle_keeps_opening():
    """The file is never made again."""
    model = pickle.loads((Path(__file__).parent / "pickles" / "version-1.pickle").read_bytes())
    assert model.predict([[1, 0], [-1, 0]]).tolist() == ["well", "ill"]
    assert model.predict_proba([[1, 0]])[0, 1] == pytest.approx(0.7, abs=1e-6)
    assert model.active_groups_ == ["dose"] and model.path_[0].summary().index[0] == "dose"


@pytest.mark.parametrize(("version", "far"), [(2, 161.50953429148453), (3, 17.90492284234762)])
def test_a_pickle_of_a_frame_keeps_its_own_curve(version, far):
    """The files are never made again. Since version 3 a curve levels off."""
    file = Path(__file__).parent / "pickles" / f"version-{version}.pickle"
    model = pickle.loads(file.read_bytes())
    new = pd.DataFrame({"age": [50.0, 500.0], "flag": [True, False], "zone": ["02", "01"]})
    assert model.predict(new) == pytest.approx([9.19478376757726, far], rel=1e-12)
    assert model.l1_ratio_ == 0.9 and model.get_params()["terms"] == "additive"
    assert len(model.coef_) == 12 if version == 2 else not hasattr(model, "coef_")
