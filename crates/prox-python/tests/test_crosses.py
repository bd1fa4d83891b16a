"""Each cross of a family, a penalty, an input and a task fits, or the table of refusals has it.

`CROSSES=start:stop` picks seeds. `python test_crosses.py` writes the table into docs/refusals.md.
"""

import os
from collections import Counter
from pathlib import Path

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.special import expit

import proximal_rs as px
from proximal_rs import _native
from test_custom import Norms

SEEDS = range(*map(int, os.environ.get("CROSSES", "0:600").split(":")))
PAGE = Path(__file__).parents[3] / "docs" / "refusals.md"
HEADING = "| These features | do not combine, because | Instead |\n|---|---|---|\n"
N_ROWS, GENES = 150, list("abcdef")

# Each choice has a weight: the common ones are drawn more often than the rare ones.
FAMILIES = {
    **{"gaussian": 4, "binomial": 3, "poisson": 2, "multinomial": 1, "tasks": 1, "cox": 1},
    **dict.fromkeys(["gamma", "tweedie", "negative_binomial", "huber", "sqrt", "quantile"], 1),
}
PENALTIES = {
    **{"group lasso": 4, "sparse": 2, "elastic net": 2},
    **dict.fromkeys(["positive", "mcp", "scad", "overlapping", "slope", "generalized", "own"], 1),
}
INPUTS = {
    **{"dense": 4, "sparse": 2, "frame": 2},
    **dict.fromkeys(["curves", "pathways", "dask array", "dask frame"], 1),
}
TASKS = {
    **{"fit": 2, "path": 2, "cross-validation": 4},
    **dict.fromkeys(["criteria", "refit", "stability", "adaptive", "relaxed"], 1),
}


def draw_cross(rng):
    def pick(weights):
        chances = np.array(list(weights.values()))
        return str(rng.choice(list(weights), p=chances / chances.sum()))

    return tuple(map(pick, (FAMILIES, PENALTIES, INPUTS, TASKS)))


def response(rng, family, link):
    noise = rng.standard_normal(N_ROWS)
    if family == "cox":
        return np.c_[rng.exponential(np.exp(-link)), rng.random(N_ROWS) < 0.8]
    if family in ("poisson", "tweedie", "negative_binomial"):
        return rng.poisson(np.exp(link))
    return {
        "binomial": rng.binomial(1, expit(link)),
        "multinomial": np.digitize(link + 2 * noise, [-0.7, 0.7]),
        "tasks": np.c_[link + noise, noise[::-1] - link],
        "gamma": np.exp(link + noise / 2),
    }.get(family, link + noise)


def pose(rng, family, penalty, kind):
    """X, y and the settings."""
    X = rng.standard_normal((N_ROWS, len(GENES)))
    y = response(rng, family, 0.8 * X[:, 0] + 0.5 * X[:, 1] - 0.4 * X[:, 4])
    lists = [[0, 1, 2], [2, 3], [4, 5]] if penalty == "overlapping" else [[0, 1], [2, 3], [4, 5]]
    settings = {"family": "gaussian" if family == "tasks" else family}
    settings["positive"] = penalty == "positive"
    settings["penalty"] = {
        "sparse": px.SparseGroupLasso(),
        "elastic net": px.GroupElasticNet(),
        "mcp": px.GroupMCP(),
        "scad": px.GroupSCAD(),
        "overlapping": px.LatentGroupLasso(),
        "slope": px.Slope(),
        "generalized": px.GeneralizedLasso(np.diff(np.eye(len(GENES)), axis=0)),
        "own": Norms(),
    }.get(penalty)
    if kind in ("dense", "sparse", "dask array"):
        store = {"sparse": sp.csc_array, "dask array": lambda X: da.from_array(X, (75, -1))}
        return store.get(kind, np.asarray)(X), y, {**settings, "groups": lists}

    frame = pd.DataFrame(X, columns=GENES).assign(site=rng.choice(["u", "v", "w"], N_ROWS))
    if kind == "pathways" or penalty == "overlapping":
        settings["groups"] = {f"set {k}": [GENES[j] for j in own] for k, own in enumerate(lists)}
    # D compares the numbers, so the factor stays out of it.
    is_adjusted = "groups" in settings or penalty == "generalized"
    settings["terms"] = [px.Unpenalized("site")] * is_adjusted + ["additive"] * (kind == "curves")
    if kind == "pathways":
        frame.loc[:3, "c"], settings["missing"] = np.nan, "indicate"
    if kind == "dask frame":
        return dd.from_pandas(frame, npartitions=2), da.from_array(y, (75, -1)[: y.ndim]), settings
    return frame, y, settings


def run(task, X, y, settings):
    """The numbers that the task gives."""
    grid = {"n_alphas": 5, "alpha_min_ratio": 0.05}
    if task in ("path", "criteria"):
        path = px.fit_path(X, y, **grid, **settings)
        return path.criteria().bic if task == "criteria" else path.predict(X)
    if task == "cross-validation":
        return px.GroupLassoCV(cv=3, **grid, **settings).fit(X, y).cv_scores_
    steps = {"adaptive": task == "adaptive", "relax": 0.3 if task == "relaxed" else 1.0}
    model = px.GroupLasso(alpha=0.03, **steps, **settings)
    if task == "stability":
        return model.stability_selection(X, y, n_pairs=5, max_false=2).frequencies.dropna()
    model.fit(X, y)
    return (model.refit(X, y) if task == "refit" else model).predict(X)


def test_a_cross_fits_or_is_in_the_table_and_few_are_refused():
    listed, refused = {tuple(features) for features, *_ in _native.refusals()}, Counter()
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        *problem, task = cross = draw_cross(rng)
        try:
            with dask.config.set(scheduler="sync"):
                assert np.isfinite(np.asarray(run(task, *pose(rng, *problem)))).all()
        except px.UnsupportedError as error:
            assert error.features in listed
            refused[error.features] += 1
        except Exception as error:
            raise AssertionError(f"the seed {seed} draws {cross}") from error
    assert 0 < refused.total() <= 0.08 * len(SEEDS), refused.most_common()


def table_of_refusals():
    rows = [(" + ".join(features), *words) for features, *words in _native.refusals()]
    return HEADING + "".join(f"| {' | '.join(row)} |\n" for row in rows)


def test_the_manual_has_the_table_of_refusals():
    assert PAGE.read_text("utf-8").endswith(table_of_refusals())


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text("utf-8").split(HEADING)[0] + table_of_refusals(), "utf-8")
