//! `Ok` means near the minimum, also where the types allow something odd.

mod common;

use common::assert_close;
use faer::Mat;
use prox_core::vector::dot;
use prox_core::*;
use prox_losses::{BlockLoss, Cox, GlmLoss, LeastSquaresLoss, LossError, Poisson};
use prox_solvers::{BlockCd, Certificate, Fista, Reason, Solution, SolveError, lambda_max};

type Outcome = Result<(), Box<dyn std::error::Error>>;

fn waves(n_rows: usize, n_cols: usize) -> Mat<f64> {
    Mat::from_fn(n_rows, n_cols, |i, j| (0.7 * (i + 2) as f64 * (j + 1) as f64).cos())
}

fn by_both(
    loss: &(impl BlockLoss + SmoothLoss),
    penalty: &dyn BlockPenalty,
    tol: f64,
) -> [Result<Solution, SolveError>; 2] {
    let fista = Fista::default().tol(tol).solve(loss, &Separable(penalty));
    [BlockCd::default().tol(tol).solve(loss, penalty), fista]
}

/// A penalty that tells only its value and its prox, and so gets the KKT test.
struct Terse<P>(P);

impl<P: BlockPenalty> BlockPenalty for Terse<P> {
    fn groups(&self) -> &Groups {
        self.0.groups()
    }
    fn block_value(&self, k: usize, x: &[f64]) -> f64 {
        self.0.block_value(k, x)
    }
    fn block_prox(&self, k: usize, x: &mut [f64], step: f64) {
        self.0.block_prox(k, x, step);
    }
}

/// Poisson's loss less a constant.
struct Lowered(f64);

impl Family for Lowered {
    fn evaluate(&self, rows: Rows, eta: &[f64], slope: &mut [f64], curvature: &mut [f64]) -> f64 {
        Poisson.evaluate(rows, eta, slope, curvature) - self.0
    }
}

#[test]
fn a_family_that_turns_negative_is_refused_by_blocks_and_solved_by_fista() -> Outcome {
    let (x, penalty) = (waves(30, 3), NormL1::new(1.0, 3)?);
    let y = Vec::from_iter((0..30).map(|i| (2.0 * x[(i, 0)]).exp().round()));
    let loss = GlmLoss::new(&x, &y, &Poisson)?;
    let right = BlockCd::default().solve(&loss, &penalty)?.coefficients;
    // Negative from the start, and only on the way.
    for constant in [1e3, 0.9 * loss.value(&[0.0; 3])] {
        let family = Lowered(constant);
        let [blocks, fista] = by_both(&GlmLoss::new(&x, &y, &family)?, &penalty, 1e-8);
        assert!(matches!(blocks, Err(SolveError::Loss(LossError::Negative(_)))), "{blocks:?}");
        assert_close(&fista?.coefficients, &right, 1e-5);
    }
    Ok(())
}

#[test]
fn steps_that_may_not_be_negative() -> Outcome {
    // Alone, total variation gives (0, −2, 3). It is known that clipping that is right.
    let (x, variation) = (Mat::<f64>::identity(3, 3), TotalVariation::new(1.0)?);
    let loss = LeastSquaresLoss::new(&x, &[1.0, -4.0, 4.0])?;
    for found in by_both(&loss, &NonNegative::new(SingleBlock::new(&variation, 3)?), 1e-10) {
        assert_close(&found?.coefficients, &[0.0, 0.0, 3.0], 1e-8);
    }
    Ok(())
}

#[test]
fn a_huge_mean_gives_the_same_fit_or_says_that_rounding_prevents_it() -> Outcome {
    let mut x = waves(50, 5);
    x.col_mut(0).fill(1.0);
    let y = Vec::from_iter((0..50).map(|i| (24.0 * x[(i, 2)] + (i % 5) as f64).round() / 8.0));
    let lasso = GroupNormL2::new(0.7, Groups::from_indices(5, [[1], [2], [3], [4]])?)?;
    let least = BlockCd::default().solve(&LeastSquaresLoss::new(&x, &y)?, &lasso)?.report.objective;
    for mean in [1e6, 1e10, 1e12, 1e13, 1e14, 1e15] {
        let loss = LeastSquaresLoss::new(&x, &Vec::from_iter(y.iter().map(|y| y + mean)))?;
        for found in
            [&lasso as &dyn BlockPenalty, &Terse(lasso.clone())].map(|g| by_both(&loss, g, 1e-4))
        {
            for found in found {
                match found {
                    Ok(found) => {
                        assert!(found.report.objective < 1.05 * least, "{mean:e}: {found:?}")
                    }
                    Err(SolveError::NotConverged { reason: Reason::Stalled, .. }) if mean > 1e6 => {
                    }
                    Err(error) => panic!("{mean:e}: {error}"),
                }
            }
        }
    }
    Ok(())
}

#[test]
fn the_kkt_test_holds_out_at_a_small_strength() -> Outcome {
    let x = Mat::from_fn(15, 30, |i, j| ((i * i + 1) as f64 * (j + 1) as f64).sin());
    let loss = LeastSquaresLoss::new(&x, &Vec::from_iter((0..15).map(|i| (i % 4) as f64)))?;
    let lasso = NormL1::new(1e-3, 30)?;
    let least = BlockCd::default().solve(&loss, &lasso)?.report.objective;
    for found in by_both(&loss, &Terse(lasso), 1e-4) {
        let report = found?.report;
        assert_eq!(report.certificate, Some(Certificate::KktResidual));
        assert!(report.objective <= 1.001 * least, "{report} is above {least}");
    }
    Ok(())
}

#[test]
fn cox_is_proven_by_a_gap_at_a_small_strength() -> Outcome {
    let x = waves(25, 40);
    let times = Vec::from_iter((0..25).map(|i| (x[(i, 1)] + (i % 3) as f64).exp().round()));
    let cox = Cox::new(&times, &Vec::from_iter((0..25).map(|i| i % 5 > 0)), None)?;
    let (loss, lasso) = (GlmLoss::new(&x, &times, &cox)?, NormL1::new(1e-4, 40)?);
    let least = BlockCd::default().tol(1e-9).solve(&loss, &lasso)?.report.objective;
    let report = BlockCd::default().tol(1e-3).solve(&loss, &lasso)?.report;
    assert_eq!(report.certificate, Some(Certificate::DualityGap));
    assert!(report.objective - report.gap.unwrap() <= least && report.objective <= 1.001 * least);
    Ok(())
}

#[test]
fn cox_names_free_columns_that_have_no_minimiser() -> Outcome {
    let times = Vec::from_iter((0..60).map(|i| (0.37 * i as f64).sin().powi(2)));
    let events = Vec::from_iter((0..60).map(|i| i % 4 > 0));
    let (cox, lasso) = (Cox::new(&times, &events, None)?, NormL1::new(1.0, 3)?);
    let lasso = lasso.with_weights([1.0, 0.0, 0.0])?;
    // The time itself, being early, and a level without events.
    let columns: [&dyn Fn(usize) -> f64; 3] =
        [&|i| times[i], &|i| f64::from(times[i] < 0.3), &|i| f64::from(i % 12 == 0)];
    for column in columns {
        let mut x = waves(60, 3);
        (0..60).for_each(|i| x[(i, 2)] = column(i));
        for found in by_both(&GlmLoss::new(&x, &times, &cox)?, &lasso, 1e-6) {
            let is_named = |columns: &[usize]| columns.contains(&2);
            assert!(
                matches!(&found, Err(SolveError::NoMinimiser { columns }) if is_named(columns)),
                "{found:?}"
            );
        }
        // One event out of order is enough for a minimiser.
        x[(13, 2)] = 1.0 - x[(13, 2)];
        BlockCd::default().solve(&GlmLoss::new(&x, &times, &cox)?, &lasso)?;
    }
    Ok(())
}

/// `½‖β‖²`, by a prox that rounds to zero under a long step.
struct RoundedRidge(Groups);

impl BlockPenalty for RoundedRidge {
    fn groups(&self) -> &Groups {
        &self.0
    }
    fn block_value(&self, _: usize, x: &[f64]) -> f64 {
        dot(x, x) / 2.0
    }
    fn block_prox(&self, _: usize, x: &mut [f64], step: f64) {
        x.iter_mut().for_each(|x| *x -= *x * (step / (1.0 + step)));
    }
}

#[test]
fn only_a_nonsmooth_penalty_has_a_lambda_max() -> Outcome {
    let x = waves(20, 4);
    for unit in [1e-8, 1.0, 1e8] {
        let loss = LeastSquaresLoss::new(&x, &Vec::from_iter((0..20).map(|i| unit * x[(i, 1)])))?;
        let smooth = lambda_max(&loss, &RoundedRidge(Groups::from_sizes([2, 2])?));
        assert!(matches!(smooth, Err(SolveError::NoLambdaMax { group: 0 })), "{smooth:?}");
        let lasso = NormL1::new(1.0, 4)?;
        assert_close(
            &[lambda_max(&loss, &lasso)? / lambda_max(&loss, &Terse(lasso))?],
            &[1.0],
            1e-12,
        );
    }
    Ok(())
}
