"""Stability selection and its bound."""

import numpy as np
import pandas as pd
import pytest

from proximal_rs import GroupLasso, Unpenalized

rng = np.random.default_rng(0)
X = rng.normal(size=(100, 40))
y = X[:, 0] + X[:, 1] + rng.normal(size=100)


@pytest.mark.parametrize("adaptive", [False, True])
@pytest.mark.parametrize("n_true", [0, 2])
def test_false_selections_stay_within_the_bound(n_true, adaptive):
    rng, false, true = np.random.default_rng(1), [], []
    for seed in range(30):
        X = rng.normal(size=(80, 120))
        y = X[:, : 2 * n_true].sum(axis=1) + rng.normal(size=80)
        lasso = GroupLasso(2, adaptive=adaptive, n_threads=1)
        found = lasso.stability_selection(X, y, n_pairs=20, random_state=seed)
        false.append(sum(group >= n_true for group in found.selected))
        true.append(len(found.selected) - false[-1])
    assert np.mean(false) <= found.bound <= 1
    assert np.mean(true) >= 0.9 * n_true


@pytest.mark.parametrize(
    ("settings", "q", "factor"),
    [
        ({}, 6, 1 / 0.98),
        ({"unimodal": False}, 4, 2),
        ({"threshold": 0.9}, 9, 0.44 / 1.02),
        ({"threshold": 0.505, "max_false": 6}, 2, 50),
    ],
)
def test_halves_choose_as_many_as_the_bound_allows(settings, q, factor):
    found = GroupLasso().stability_selection(X, y, **settings)
    assert found.n_per_half == q == pytest.approx(found.frequencies.sum())
    assert found.bound == pytest.approx(factor * q**2 / 40)
    is_stable = found.frequencies >= settings.get("threshold", 0.75)
    assert found.selected == list(found.frequencies.index[is_stable])


def test_only_groups_that_compete_are_counted():
    weights = np.r_[0, np.ones(9), np.full(30, np.inf)]
    found = GroupLasso(group_weights=weights).stability_selection(X, y, max_false=0.2)
    assert (found.selected, found.frequencies.count()) == ([1], 9)
    assert found.bound == pytest.approx(1 / 0.98 / 9)


def test_a_frames_terms_count_once(capsys):
    frame = pd.DataFrame(X[:, :9], columns=list("abcdefghi")).assign(
        site=rng.choice(list("pq"), 100)
    )
    bent = 3 * X[:, 0] + 3 * X[:, 0] ** 2 + 2 * X[:, 1]
    lasso = GroupLasso(terms=["additive", Unpenalized("site")])
    found = lasso.stability_selection(frame, bent, max_false=0.5, progress=True)
    assert found.selected == ["a", "b"] and np.isnan(found.frequencies["site"])
    assert found.frequencies.sum() == pytest.approx(2)
    assert "100/100" in capsys.readouterr().err


@pytest.mark.parametrize(
    "settings",
    [{"max_false": 0.01}, {"max_false": np.nan}, {"threshold": 0.5}, {"n_pairs": 0}],
    ids=str,
)
def test_bad_settings_are_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        GroupLasso().stability_selection(X, y, **settings)
