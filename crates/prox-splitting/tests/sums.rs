//! PD3O and ADMM: against a plain iteration and the other solvers, in any units, and where there is no answer.

use std::ops::ControlFlow;

use faer::Mat;
use prox_core::vector::distance;
use prox_core::*;
use prox_losses::{GlmLoss, LeastSquaresLoss, Logistic, Poisson};
use prox_solvers::*;
use prox_splitting::*;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

type Outcome = Result<(), Box<dyn std::error::Error>>;
const INF: f64 = f64::INFINITY;

fn both(problem: &Composite) -> [Result<Solution, SolveError>; 2] {
    [Pd3o::default().solve(problem), Admm::default().solve(problem)]
}

fn wave(len: usize, seed: usize) -> Vec<f64> {
    (0..len)
        .map(|i| ((i * i + 7 * seed * (i + 1)) as f64 * 0.7).sin() + f64::from(2 * i > len))
        .collect()
}

/// Hands `solve` the random sum of a `seed`, in these units of `x`, of the objective and of the operator.
fn with_random_sum<T>(
    seed: u64,
    [size, cost, gain]: [f64; 3],
    solve: impl FnOnce(&dyn SmoothLoss, &dyn Penalty, &dyn Penalty, &SparseOperator) -> T,
) -> Result<T, Box<dyn std::error::Error>> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let (n, p) = (rng.random_range(5..40), rng.random_range(4..20));
    let x = Mat::from_fn(n, p, |_, _| rng.random_range(-1.0..1.0) / size);
    let y = Vec::from_iter((0..n).map(|_| rng.random_range(-2.0..2.0)));
    let counts = Vec::from_iter(y.iter().map(|y| f64::from(*y > 0.0)));
    let (weights, lambda) = (vec![cost; n], cost / size * rng.random_range(0.05..2.0));
    let losses: [Box<dyn SmoothLoss>; 3] = [
        Box::new(LeastSquaresLoss::new(&x, &y)?.with_weights(&weights)?),
        Box::new(GlmLoss::new(&x, &counts, &Logistic)?.with_weights(&weights)?),
        Box::new(GlmLoss::new(&x, &counts, &Poisson)?.with_weights(&weights)?),
    ];
    let plain: [Box<dyn Penalty>; 5] = [
        Box::new(NormL1::new(lambda, p)?),
        Box::new(Bounds::new(&vec![-size; p], &vec![0.3 * size; p])?),
        Box::new(BallL2::new(size)?),
        Box::new(Simplex::new(size)?),
        Box::new(Regularised::new(Isotonic, lambda / size)?),
    ];
    let order = rng.random_range(1..3);
    let entries = SparseOperator::from(Differences::line(p, order)?);
    let operator = SparseOperator::new(
        p - order,
        p,
        entries.triplets().map(|(i, j, entry)| (i, j, gain * entry)),
    )?;
    let (m, reach) = (p - order, gain * size);
    let composed: [Box<dyn Penalty>; 5] = [
        Box::new(NormL1::new(lambda / gain, m)?),
        Box::new(NormLinf::new(lambda / gain)?),
        Box::new(BallLinf::new(0.1 * reach)?),
        Box::new(Bounds::new(&vec![0.0; m], &vec![INF; m])?),
        Box::new(Translated::new(NormL2::new(lambda / gain)?, &vec![0.1 * reach; m])?),
    ];
    let picks = [3, 5, 5].map(|count| rng.random_range(0..count));
    Ok(solve(&*losses[picks[0]], &*plain[picks[1]], &*composed[picks[2]], &operator))
}

/// The minimum of `f(x) + g(x) + h(Lx)` in units near 1, by the plain iteration of Condat and Vũ. It shares no
/// stopping rule with the solvers.
fn reference(f: &dyn SmoothLoss, g: &dyn Penalty, h: &dyn Penalty, l: &SparseOperator) -> f64 {
    // Differences of up to the second order have ‖L‖² ≤ 16, and these losses a curvature below 100.
    let (primal_step, dual_step) = (1.0 / 150.0, 4.0);
    let (mut x, mut u) = (vec![0.0; l.n_inputs()], vec![0.0; l.n_outputs()]);
    let (mut gradient, mut z) = (x.clone(), u.clone());
    for _ in 0..1_000_000 {
        f.gradient(&x, &mut gradient);
        let adjoint = l.adjoint_image(&u);
        let mut next =
            Vec::from_iter((0..x.len()).map(|j| x[j] - primal_step * (gradient[j] + adjoint[j])));
        g.prox(&mut next, primal_step);
        let ahead = l.image(&Vec::from_iter(next.iter().zip(&x).map(|(next, x)| 2.0 * next - x)));
        z = u.iter().zip(&ahead).map(|(u, ahead)| u / dual_step + ahead).collect();
        h.prox(&mut z, 1.0 / dual_step);
        (0..u.len()).for_each(|i| u[i] += dual_step * (ahead[i] - z[i]));
        let moved = distance(&next, &x) / primal_step + distance(&ahead, &z);
        x = next;
        if moved < 1e-7 {
            return f.value(&x) + g.value(&x) + h.value(&z);
        }
    }
    panic!("the reference has not converged at {x:?}, {z:?}");
}

/// `SUMS=0:3000` runs other seeds.
#[test]
fn random_sums_in_any_units_have_the_minimum_of_a_plain_iteration_in_units_near_one() -> Outcome {
    let seeds = std::env::var("SUMS").unwrap_or("0:60".into());
    let (first, last) = seeds.split_once(':').ok_or("SUMS is first:last")?;
    let mut faults = Vec::new();
    for seed in first.parse()?..last.parse()? {
        let least = with_random_sum(seed, [1.0; 3], reference)?;
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(!seed);
        let raw = [(); 3].map(|()| 10f64.powi(rng.random_range(-1..=1) * rng.random_range(0..7)));
        for units in [[1.0; 3], raw] {
            let results = with_random_sum(seed, units, |loss, plain, composed, operator| {
                both(
                    &Composite::new(loss.n_features())
                        .loss(loss)
                        .penalty(plain)
                        .penalty_of(composed, operator),
                )
            })?;
            for result in results {
                let is_right = result.as_ref().is_ok_and(|Solution { report, .. }| {
                    (report.objective / units[1] - least).abs() <= 1e-4 * least
                        && report.iterations < 50_000
                });
                if !is_right {
                    let found = result.map(|solution| solution.report);
                    faults.push(format!("seed {seed}, units {units:?}: {found:?}, not {least}"));
                }
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    Ok(())
}

#[test]
fn denoising_has_a_gap_and_the_direct_answer() -> Outcome {
    let (signal, jumps, size) = (wave(200, 0), Differences::line(200, 1)?, NormL1::new(0.8, 199)?);
    let mut expected = signal.clone();
    TotalVariation::new(0.8)?.prox(&mut expected, 1.0);
    let (error, free) = (
        SquaredError::to(&signal)?,
        FnOperator::new(199, 200, |x, out| jumps.apply(x, out), |y, out| jumps.adjoint(y, out)),
    );
    for operator in [&jumps as &dyn LinearOperator, &free] {
        for found in both(&Composite::new(200).loss(&error).penalty_of(&size, operator)) {
            let Solution { coefficients, report, .. } = found?;
            assert_eq!(report.certificate, Some(Certificate::DualityGap));
            assert!(distance(&coefficients, &expected).powi(2) / 2.0 <= report.gap.unwrap());
        }
    }
    Ok(())
}

#[test]
fn the_report_says_which_test_was_passed() -> Outcome {
    let x = Mat::from_fn(30, 8, |i, j| wave(30, j)[i]);
    let (loss, jumps) = (LeastSquaresLoss::new(&x, &wave(30, 11))?, Differences::line(8, 1)?);
    let exact =
        InteriorPoint::default().solve(&loss, &GeneralizedLasso::new(0.5, jumps.clone())?)?;
    let (size, rising) = (NormL1::new(0.5, 7)?, Bounds::new(&[0.0; 7], &[INF; 7])?);
    let fused = both(&Composite::new(8).loss(&loss).penalty_of(&size, &jumps));
    // Only ADMM has a dual point that balances without a plain penalty.
    for (found, certificate) in
        fused.into_iter().zip([Certificate::Residuals, Certificate::DualityGap])
    {
        let found = found?;
        assert_eq!(found.report.certificate, Some(certificate));
        assert!(distance(&found.coefficients, &exact.coefficients) < 1e-4);
    }
    let isotonic = Fista::default().solve(&loss, &Isotonic)?;
    for found in both(&Composite::new(8).loss(&loss).penalty_of(&rising, &jumps)) {
        let found = found?;
        assert!(found.report.residuals.unwrap().largest() <= 1e-6);
        assert!(distance(&found.coefficients, &isotonic.coefficients) < 1e-4);
        assert!(found.multipliers[0].iter().all(|&y| y <= 0.0));
    }
    Ok(())
}

#[test]
fn a_start_whose_first_steps_are_lost_in_rounding_is_not_taken_for_the_minimiser() -> Outcome {
    let target = [3e12, 1e12];
    let (faint, far) =
        (Translated::new(NormL2::new(1e-9)?, &target)?, Slab::hyperplane(&[1.0, 1.0], 4e12)?);
    for found in both(&Composite::new(2).penalty(&far).penalty(&faint)) {
        assert!(distance(&found?.coefficients, &target) < 1e8);
    }
    Ok(())
}

#[test]
fn rows_and_columns_may_have_any_units() -> Outcome {
    let diagonal = |a: f64, b: f64| SparseOperator::new(2, 2, [(0, 0, a), (1, 1, b)]);
    let (positive, size) = (Bounds::new(&[0.0; 2], &[INF; 2])?, NormL1::new(1.0, 2)?);
    for unit in [1e2, 1e4, 1e7] {
        let (matrix, ones) = (diagonal(unit, 1.0)?, Bounds::new(&[1.0; 2], &[1.0; 2])?);
        let (error, above) =
            (SquaredError::new(&matrix, &[1.0; 2])?, Bounds::new(&[2.0 * unit, 1.0], &[INF; 2])?);
        for (problem, expected) in [
            (Composite::new(2).loss(&error).penalty(&positive), [1.0 / unit, 1.0]),
            (Composite::new(2).penalty(&size).penalty_of(&ones, &matrix), [1.0 / unit, 1.0]),
            (Composite::new(2).penalty(&size).penalty_of(&above, &matrix), [2.0, 1.0]),
        ] {
            for found in both(&problem) {
                let x = found?.coefficients;
                assert!(
                    (0..2).all(|j| (x[j] / expected[j] - 1.0).abs() < 1e-4),
                    "{problem:?} at {unit}: {x:?}"
                );
            }
        }
        // This penalty has no prox in other units, so the answer may be out of reach, but not wrong.
        let problem = Composite::new(2).loss(&error).penalty(&Isotonic);
        for found in [
            Pd3o::default().max_iter(2000).solve(&problem),
            Admm::default().max_iter(2000).solve(&problem),
        ] {
            match found {
                Err(SolveError::NotConverged { reason: Reason::IterationLimit, .. }) => {}
                found => assert!((found?.coefficients[1] - 1.0).abs() < 1e-3),
            }
        }
    }
    Ok(())
}

#[test]
fn a_large_offset_or_a_far_start_does_not_pass_for_accuracy() -> Outcome {
    let ones = SparseOperator::new(5, 1, (0..5).map(|i| (i, 0, 1.0)))?;
    for offset in [1e6, 1e8] {
        let deviations =
            Translated::new(NormL1::new(1.0, 5)?, &[0.0, 0.1, 0.2, 0.5, 0.9].map(|y| y + offset))?;
        for found in both(&Composite::new(1).penalty_of(&deviations, &ones)) {
            assert!((found?.coefficients[0] - offset - 0.2).abs() < 1e-3);
        }
    }
    let x = Mat::from_fn(30, 8, |i, j| wave(30, j)[i]);
    let (loss, positive) =
        (LeastSquaresLoss::new(&x, &wave(30, 11))?, Bounds::new(&[0.0; 8], &[INF; 8])?);
    let (problem, far) = (Composite::new(8).loss(&loss).penalty(&positive), [1e18; 8]);
    let expected = Fista::default().solve(&loss, &positive)?.coefficients;
    for found in [
        Pd3o::default().warm_start(&far).solve(&problem),
        Admm::default().warm_start(&far).solve(&problem),
    ] {
        assert!(distance(&found?.coefficients, &expected) < 1e-3);
    }
    Ok(())
}

#[test]
fn exact_answers_are_recognised() -> Outcome {
    let column = SparseOperator::new(3, 1, [(0, 0, 1.0), (1, 0, 2.0), (2, 0, 3.0)])?;
    let (line, flat) =
        (SquaredError::new(column, &[1.0, 0.3, 2.0])?, SquaredError::to(&[0.3; 20])?);
    let (jumps, size) = (Differences::line(20, 1)?, NormL1::new(1.0, 19)?);
    for (problem, expected) in [
        (Composite::new(1).loss(&line), 7.6 / 14.0),
        (Composite::new(20).loss(&flat).penalty_of(&size, &jumps), 0.3),
    ] {
        for found in both(&problem) {
            assert!(found?.coefficients.iter().all(|x| (x - expected).abs() < 1e-5));
        }
    }
    // The least variance among portfolios: the loss is flat at zero, which the constraint rules out.
    let risks = SparseOperator::new(2, 2, [(0, 0, 1.0), (1, 1, 2.0)])?;
    let found = Fista::default()
        .solve(&SquaredError::new(risks, &[0.0; 2])?, &Slab::hyperplane(&[1.0; 2], 1.0)?)?;
    assert!(distance(&found.coefficients, &[0.8, 0.2]) < 1e-6);
    Ok(())
}

#[test]
fn fista_finds_stationary_points_of_penalties_that_jump() -> Outcome {
    let x = Mat::from_fn(50, 20, |i, j| wave(50, j)[i] * (1 + j % 3) as f64);
    let loss = LeastSquaresLoss::new(&x, &wave(50, 31))?;
    let all: [&dyn Penalty; 4] = [
        &NormL0::new(1.0)?,
        &NormLq::new(1.0, 0.5)?,
        &CappedL1::new(1.0, 0.05)?,
        &LogPenalty::new(1.0, 0.05)?,
    ];
    for penalty in all {
        let path = Fista::default().path(&loss, penalty, [1e3, 10.0, 0.1, 1e-4])?;
        assert!(path.iter().all(|at| at.report.certificate == Some(Certificate::Stationary)));
        assert!(path[0].active_groups.is_empty() && path[3].coefficients.indices().len() > 10);
    }
    let found = Fista::default().path(&loss, all[0], Grid::geometric(5, 0.1));
    assert!(matches!(found, Err(SolveError::NoLambdaMax { .. })));
    Ok(())
}

#[test]
fn any_part_may_be_left_out() -> Outcome {
    let target = [3.0, -1.0];
    let (error, shifted) =
        (SquaredError::to(&target)?, Translated::new(NormL2::new(1.0)?, &target)?);
    let (half, zero) = (SquaredError::to(&[6.0, -2.0])?, SquaredError::to(&[0.0; 2])?);
    let (across, down) = (Slab::hyperplane(&[1.0, 1.0], 2.0)?, Slab::hyperplane(&[1.0, 0.0], 3.0)?);
    let empty = || Composite::new(2);
    for problem in [
        empty().loss(&error),
        empty().loss(&half).loss(&zero),
        empty().penalty(&shifted),
        empty().loss(&error).penalty(&shifted),
        empty().penalty(&across).penalty(&down),
        empty().penalty(&across).penalty(&down).penalty(&shifted),
    ] {
        for found in both(&problem) {
            assert!(distance(&found?.coefficients, &target) < 1e-2, "{problem:?}");
        }
    }
    both(&empty()).into_iter().try_for_each(|found| found.map(drop))?;
    Ok(())
}

#[test]
fn infeasible_constraints_are_named_and_barely_feasible_ones_are_met() -> Outcome {
    let (error, jumps) = (SquaredError::to(&wave(6, 1))?, Differences::line(6, 1)?);
    let (unit, ball) = (Bounds::new(&[0.0; 6], &[1.0; 6])?, BallL2::new(1.0)?);
    for (margin, is_feasible) in [(0.5, false), (1e-3, false), (-1e-3, true)] {
        let steep = Bounds::new(&[0.2 + margin; 5], &[INF; 5])?;
        let far = Slab::hyperplane(&[1.0, 0.0, 0.0, 0.0, 0.0, 0.0], 1.0 + margin)?;
        for problem in [
            Composite::new(6).loss(&error).penalty(&unit).penalty_of(&steep, &jumps),
            Composite::new(6).penalty(&unit).penalty_of(&steep, &jumps),
            Composite::new(6).loss(&error).penalty(&ball).penalty(&far),
            Composite::new(6).penalty(&ball).penalty(&far),
        ] {
            for found in both(&problem) {
                match found {
                    Err(SolveError::Infeasible { distance }) => {
                        assert!(!is_feasible && distance > margin / 10.0)
                    }
                    found => {
                        assert!(is_feasible && found.is_ok(), "{problem:?} at {margin}: {found:?}")
                    }
                }
            }
        }
    }
    Ok(())
}

#[test]
fn bad_sums_and_limits_are_named() -> Outcome {
    let (error, jumps, size) =
        (SquaredError::to(&wave(6, 1))?, Differences::line(6, 1)?, NormL1::new(0.1, 5)?);
    let (count, broken) = (
        NormL0::new(1.0)?,
        FnOperator::new(5, 6, |_, out| out.fill(f64::NAN), |_, out| out.fill(f64::NAN)),
    );
    for (problem, cause) in [
        (Composite::new(5).loss(&error), "a loss takes 6 entries, but would be given 5"),
        (Composite::new(6).penalty(&size), "penalty 0 takes 5 entries"),
        (Composite::new(5).penalty_of(&size, &jumps), "the operator of penalty 0 takes 6"),
        (Composite::new(6).loss(&error).penalty(&count), "penalty 0 is not convex"),
        (Composite::new(6).loss(&error).penalty_of(&size, &broken), "not finite"),
    ] {
        for found in both(&problem) {
            assert!(
                found.as_ref().is_err_and(|error| error.to_string().contains(cause)),
                "{found:?}"
            );
        }
    }
    let problem = Composite::new(6).loss(&error).penalty_of(&size, &jumps);
    for (found, expected) in [
        (Pd3o::default().max_iter(2).solve(&problem), Reason::IterationLimit),
        (Admm::default().observer(|_| ControlFlow::Break(())).solve(&problem), Reason::Stopped),
    ] {
        assert!(
            matches!(found, Err(SolveError::NotConverged { reason, .. }) if reason == expected)
        );
    }
    let downhill = Tilted::new(NormL2::new(1.0)?, &[2.0, 0.0])?;
    let endless = Composite::new(2).penalty(&downhill).penalty(&Isotonic);
    for found in [
        Pd3o::default().max_iter(5000).solve(&endless),
        Admm::default().max_iter(5000).solve(&endless),
    ] {
        assert!(matches!(found, Err(SolveError::NotConverged { .. })), "{found:?}");
    }
    Ok(())
}
