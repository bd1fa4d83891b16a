//! Coordinate descent on the clusters of SLOPE: Larsson, Klopfenstein, Massias and Wallin (2023),
//! *Coordinate descent for SLOPE*. They split clusters by a proximal gradient step. Here a cluster is split as
//! the shortest such step would, and each piece then moves on its own, so no step size is needed.
//! From the outside in:
//!
//! - `stages` walks the strengths, each on a working set chosen by `screening`;
//! - `subproblem` solves one strength on that set, by proximal Newton iterations;
//! - `sweep` and `newton` each lower the quadratic model of one such iteration;
//! - `columns` keeps that model's gradient current, and `clusters` the order of the coefficients.

mod clusters;
mod columns;
mod newton;
mod screening;
mod stages;
mod subproblem;
mod sweep;

use prox_core::SlopeBlock;
use prox_losses::BlockLoss;

use crate::block_cd::{Batches, DEFAULT_MAX_SWEEPS};
use crate::driver::{Call, DEFAULT_TOL, Grid, PathRun, Settings, Solver, impl_settings};
use crate::results::{Path, Result, Solution};
use stages::Stages;

/// Coordinate descent for least squares or a generalised linear model `f`, and the sorted ℓ1 norm:
///
/// ```text
/// minimise  f(β) + λ Σᵢ wᵢ |β|₍ᵢ₎
/// ```
///
/// Coefficients of equal magnitude form a *cluster*, and move as one. Its settings and their defaults are
/// those of [`BlockCd`](crate::BlockCd). The penalty has one group, so
/// [`max_active_groups`](Self::max_active_groups) needs [`counted_groups`](Self::counted_groups).
///
/// ```
/// use prox_core::{Slope, SlopeBlock};
/// use prox_design::faer::mat;
/// use prox_losses::LeastSquaresLoss;
/// use prox_solvers::SlopeCd;
///
/// let x = mat![[1.0, 0.0], [0.0, 1.0]];
/// let loss = LeastSquaresLoss::new(&x, &[-3.0, 3.5])?;
/// let penalty = SlopeBlock::new(Slope::new(1.0, &[2.0, 1.0])?)?;
/// let beta = SlopeCd::default().solve(&loss, &penalty)?.coefficients;
/// assert!(beta[0] == -beta[1] && (beta[1] - 1.75).abs() < 1e-6);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct SlopeCd<'a> {
    settings: Settings<'a>,
}

impl_settings!(SlopeCd, DEFAULT_TOL, DEFAULT_MAX_SWEEPS);

impl<'a> SlopeCd<'a> {
    /// Minimises `loss + penalty`.
    pub fn solve(&self, loss: &dyn BlockLoss, penalty: &SlopeBlock) -> Result<Solution> {
        self.call(loss, penalty)?.solve()
    }

    /// Solves at each strength of `grid`, as [`BlockCd::path`](crate::BlockCd::path) does.
    pub fn path(
        &self,
        loss: &dyn BlockLoss,
        penalty: &SlopeBlock,
        grid: impl Into<Grid>,
    ) -> Result<Path> {
        self.start(loss, penalty, grid)?.finish()
    }

    /// Begins a path that the caller advances.
    pub fn start(
        &self,
        loss: &'a dyn BlockLoss,
        penalty: &'a SlopeBlock,
        grid: impl Into<Grid>,
    ) -> Result<PathRun<'a>> {
        PathRun::new(self.call(loss, penalty)?, grid.into())
    }

    fn call(&self, loss: &'a dyn BlockLoss, penalty: &'a SlopeBlock) -> Result<Call<'a>> {
        let n_features = loss.curvature().design.n_cols();
        Call::new(n_features, penalty, &self.settings, move |first, start, tol| {
            // At the strengths 0 and ∞ nothing is sorted, and only unpenalised columns move.
            let is_sorted = !first.is_unpenalised(0) && first.radial_slope(0, 0.0).is_none();
            Ok::<Box<dyn Solver>, _>(if is_sorted {
                Box::new(Stages::new(loss, penalty, first, &start.to_vec(), tol)?)
            } else {
                Box::new(Batches::new(loss, first, start, tol, None)?)
            })
        })
    }
}
