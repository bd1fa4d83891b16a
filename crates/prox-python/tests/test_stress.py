"""Rough problems under default settings, judged by plain code. `STRESS=start:stop` picks seeds."""

import os

import dask
import numpy as np
import pytest

from plain import Plain, is_nonsmooth
from plain_frames import as_matrix, saved_curves
from proximal_rs import LatentGroupLasso, fit_path
from rival import rival_objective
from rough import rough_problem

TOL = 1e-4
# One of each rare kind: a vanishing curvature, a flat Huber loss, a wild intercept, nothing left to
# explain, blurred summaries, a long way between supports, and columns dependent up to float32.
RARE = [5146, 6328, 6783, 8132, 16523, 19690, 29427, 42979, 44662, 85867, 92508]
# The kinds of problem take turns, so that a range of seeds covers them all.
KINDS = ["common", "special", "frame", "common", "slope", "special", "frame", "generalized"]
SEEDS = range(*map(int, os.environ.get("STRESS", "0:400").split(":")))
# The generalized lasso with columns in mixed units, with signs that leave its system singular, and
# with a Huber loss that crawls or cycles.
RARE_GENERALIZED = [22, 27, 35, 298, 306, 387, 487, 1063, 1121]
CASES = [(KINDS[seed % len(KINDS)], seed) for seed in SEEDS] + [("common", seed) for seed in RARE]
CASES += [("generalized", seed) for seed in RARE_GENERALIZED]


def check_kkt_conditions(path, plain):
    # The path starts at the null model, whose gradient is the scale.
    normalised = plain.gradient / np.where(plain.spreads > 0, plain.spreads, 1)
    limit = 1.01 * TOL * plain.norms(normalised)[0].max() + 1e-11 * np.sqrt(path.objectives[0])
    assert np.all(plain.violation() <= limit + 10 * plain.blur)
    assert np.abs(normalised[..., plain.is_free]).max(initial=0) <= limit + 10 * plain.blur.max()


def check_duality_gap(path, plain, penalty, rounding):
    slack, free = 1e3 * plain.blur + 1e-11 * np.sqrt(path.objectives[0]), plain.free_directions()
    assert np.all(plain.intercept_slope <= slack)
    limits = slack[:, None, None] * (np.abs(free) @ plain.spreads)
    assert np.all(np.abs(plain.gradient @ free.T) <= limits)
    assert np.all(plain.gap(penalty) <= 1.01 * path.gaps + rounding)


@pytest.mark.filterwarnings(
    "ignore::proximal_rs.LeftOutWarning", "ignore:Solution may be inaccurate"
)
@pytest.mark.parametrize(("kind", "seed"), CASES)
def test_the_defaults_converge_and_the_certificate_is_true(kind, seed, tmp_path):
    problem = rough_problem(kind, seed)
    with dask.config.set(scheduler="sync"):
        path = fit_path(**problem)
    if kind == "frame":
        problem = as_matrix(problem, saved_curves(path[0], tmp_path / "model.json"))
    plain, gaps = Plain(path, **problem), np.nan_to_num(path.gaps)
    penalty = plain.penalty_value(plain.beta)
    rounding = 1e-7 * path.objectives + 1e-12 * path.objectives[0] + 1e-25
    rounding += plain.penalty_rounding(penalty)
    rounding += 10 * plain.blur * (1 if is_nonsmooth(plain.family) else plain.size + plain.blur)

    assert path.converged.all() and np.all(gaps <= TOL * path.objectives + rounding)
    # Overlapping groups may split the same coefficients better than the fit did, within its gap.
    excess = path.objectives - plain.loss - penalty
    allowed = gaps if isinstance(plain.penalty, LatentGroupLasso) else gaps / 2
    assert np.all((-gaps / 2 - rounding <= excess) & (excess <= allowed + rounding))

    if is_nonsmooth(plain.family):
        index = np.random.default_rng(seed).integers(len(path))
        bound = path.objectives - path.gaps - rounding
        assert bound[index] <= rival_objective(plain, index)
    elif np.isnan(path.gaps).any():
        check_kkt_conditions(path, plain)
    else:
        check_duality_gap(path, plain, penalty, rounding)
