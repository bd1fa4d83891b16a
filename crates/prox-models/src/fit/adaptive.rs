//! The adaptive group lasso: Zou 2006, *The adaptive lasso and its oracle properties*, and Wang and Leng
//! 2008, *A note on adaptive group lasso*. Each group's weight is divided by its size in a first fit.
//!
//! That fit is a ridge, which exists also for wide, collinear or separable data. Its strength follows from
//! the rows by a rule, so that a fold needs no folds of its own.

use std::sync::Arc;

use prox_core::vector::norm;

use super::fold::Fold;
use super::problem::Problem;
use super::sample::Sample;
use super::solve::Job;
use super::training::Training;
use crate::error::Result;
use crate::settings::Settings;
use crate::spec::penalty::PenaltyShape;

/// The weights are coefficients, which a gap fixes only to its square root. So a first fit by Newton steps, which may
/// end just inside its tolerance, gets this fraction of it, as far as rounding allows.
const TOL_FRACTION: f64 = 1e-3;
const LEAST_TOL: f64 = 1e-12;

/// For each penalised group, one over the root mean square of its standardised coefficients, on the rows
/// that train a `fold`.
pub fn adaptive_factors(
    sample: &dyn Sample,
    problem: &Problem<'_>,
    fold: Option<usize>,
) -> Result<Arc<[f64]>> {
    // It keeps the signs, so that a coefficient which they forbid does not earn its group a low weight.
    let shape = PenaltyShape::ElasticNet { l1_ratio: 0.0 };
    let mut settings = Settings { custom_penalty: None, ..problem.settings.clone() };
    settings.penalty.shape = shape;
    if !problem.facts().is_quadratic() && problem.family.nonsmooth().is_none() {
        let tol = settings.limits.tol;
        settings.limits.tol = tol.min((TOL_FRACTION * tol).max(LEAST_TOL));
    }
    let factors = |training: &Training<'_>| {
        // The best ridge if signal and noise are equally strong. It fades as the rows grow.
        let alphas = &[training.ridge_alpha()?.unwrap_or(1.0) * training.columns_per_row()];
        let first = training.solve(Job { alphas, fold, is_aside: true, ..Job::default() })?;
        let theta = training.scaled(&first[0].coefficients, &[]);
        let factor =
            |block: &[usize]| (block.len().max(1) as f64).sqrt() / norm(&theta.gather(block));
        Ok(problem.blocks.iter().map(factor).collect())
    };
    Fold::new(sample, &problem.under(&settings), fold).run(factors)
}
