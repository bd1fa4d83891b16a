"""Rough problems under default settings, judged by plain code. `STRESS=start:stop` picks seeds."""

import os

import dask
import numpy as np
import pytest

from plain import Plain
from proximal_rs import LatentGroupLasso, fit_path
from rough import rough_problem

TOL = 1e-4
# One of each rare kind: a vanishing curvature, a flat Huber loss, a wild intercept, nothing left to
# explain, blurred summaries, a long way between supports, and columns dependent up to float32.
RARE = [5146, 6328, 6783, 8132, 16523, 19690, 29427, 42979, 44662, 85867, 92508]
SEEDS = range(*map(int, os.environ.get("STRESS", "0:400").split(":")))


@pytest.mark.parametrize("seed", [*SEEDS, *RARE])
def test_the_defaults_converge_and_the_certificate_is_true(seed):
    problem = rough_problem(seed)
    with dask.config.set(scheduler="sync"):
        path = fit_path(**problem)
    plain, gaps = Plain(path, **problem), np.nan_to_num(path.gaps)
    rounding = 1e-7 * path.objectives + 1e-12 * path.objectives[0] + 1e-25
    rounding += 10 * plain.blur * (plain.size + plain.blur)

    is_latent = isinstance(problem["penalty"], LatentGroupLasso)
    price = path.objectives - plain.loss if is_latent else plain.price()
    rounding += plain.skew * price
    assert path.converged.all() and np.all(gaps <= TOL * path.objectives + rounding)
    assert np.all(np.abs(plain.loss + price - path.objectives) <= gaps / 2 + rounding)

    if np.isnan(path.gaps).any():
        # The path starts at the null model, whose gradient is the scale.
        normalised = plain.gradient / np.where(plain.spreads > 0, plain.spreads, 1)
        limit = 1.01 * TOL * plain.norms(normalised)[0].max() + 1e-11 * np.sqrt(path.objectives[0])
        assert np.all(plain.violation() <= limit + 10 * plain.blur)
        assert (
            np.abs(normalised[..., plain.is_free]).max(initial=0) <= limit + 10 * plain.blur.max()
        )
        return

    slack = 1e3 * plain.blur + 1e-11 * np.sqrt(path.objectives[0])
    free = np.abs(plain.gradient[..., plain.is_free])
    assert np.all(plain.intercept_slope <= slack)
    assert np.all(free <= slack[:, None, None] * plain.spreads[plain.is_free])
    assert np.all(plain.gap(price) <= 1.01 * gaps + rounding)
